"""A laptop and a rig as near to real as one kernel allows: two users, a veth pair, and an sshd that listens as root."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from internet import Internet
from world import World, wait_until

RIG_ADDRESS = "192.0.2.1"
# sshd needs /run/sshd, which must not be made on the machine itself.
OWN_RUN_FOLDER = """resolver=$(readlink -f /etc/resolv.conf); text=$(cat /etc/resolv.conf); mount -t tmpfs -o mode=755 none /run
    mkdir /run/sshd; [ -e "$resolver" ] || { mkdir -p "${resolver%/*}"; echo "$text" > "$resolver"; }"""


class Machine(World):
    """A world whose commands run as `user`, in the made-up internet `net`. Nobody else can enter its folder."""

    def __init__(self, root, program, user, number):
        self.number = 0
        super().__init__(root, program)
        self.net, self.number, self.env["USER"] = Internet(self), number, user
        self.entry = self.prefix
        self.prefix = [*self.entry, "setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups"]
        passwd = self.write(self.root / "passwd", f"root:*:0:0::/root:/bin/sh\nsshd:*:61240:65534::/run/sshd:/bin/false\n"
                                                  f"{user}:*:{number}:{number}::{self.home}:/bin/bash\n")
        self.as_root(f"mount --bind {passwd} /etc/passwd; chown -R {number}:{number} {self.root}")

    def as_root(self, script):
        subprocess.run([*self.entry, "sh", "-ec", script], check=True, env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})

    def write(self, name, content):
        path = super().write(name, content)
        for made in (path, *path.parents):
            if made.is_relative_to(self.root):
                os.chown(made, self.number, self.number)
        return path

    def own_processes(self):
        """All in this machine's network too, since ssh and sshd write over their environments."""
        network, found = os.readlink(f"/proc/{self.net.holder.pid}/ns/net"), set(super().own_processes())
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(folder / "ns/net") == network:
                    found.add(int(folder.name))
        return list(found - {self.net.holder.pid})

    def close(self):
        super().close()
        self.net.close()


class Server(Machine):
    def __init__(self, root, program):
        super().__init__(root, program, "worker", 61242)
        shutil.rmtree(self.project)
        (self.home / ".gitconfig").unlink()
        self.project = self.home
        self.host(f"mkdir -p .local/bin; ln -s {program} .local/bin/berm")
        self.as_root(f"{OWN_RUN_FOLDER}; ssh-keygen -q -t ed25519 -N '' -f {self.root}/host")
        settings = self.write(self.root / "sshd_config", f"HostKey {self.root}/host\nPasswordAuthentication no\nPidFile /run/sshd.pid\nLogLevel ERROR\n")
        self.sshd = subprocess.Popen([*self.entry, "/usr/sbin/sshd", "-D", "-e", "-f", settings])
        wait_until(lambda: self.host("ss -Htln"), "sshd listens")

    def close(self):
        self.sshd.kill()
        self.sshd.wait()
        super().close()


class Laptop(Machine):
    """Its configuration sends every command to the rig."""

    def __init__(self, root, program, rig):
        super().__init__(root, program, "tester", 61241)
        self.as_root(f"ip link add name wifi type veth peer name cable netns {rig.net.holder.pid}")
        rig.as_root(f"ip address add {RIG_ADDRESS}/24 dev cable; ip link set cable up")
        self.join_network("192.0.2.2")
        self.write(self.home / ".ssh/config", f"Host rig\nHostName {RIG_ADDRESS}\nUser worker\n")
        self.write(self.home / ".ssh/known_hosts", f"{RIG_ADDRESS} {(rig.root / 'host.pub').read_text()}")
        self.host("ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519")
        rig.write(".ssh/authorized_keys", (self.home / ".ssh/id_ed25519.pub").read_text())
        self.write(self.home / ".config/berm/config.toml", 'on = "rig"\n')

    def leave_network(self):
        self.as_root("ip link set wifi down; ip address flush dev wifi")

    def join_network(self, address):
        self.as_root(f"ip address add {address}/24 dev wifi; ip link set wifi up")
