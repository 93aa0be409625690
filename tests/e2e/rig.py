"""A laptop and a rig, joined by the real ssh and a real sshd under the host name `rig`. No port is opened."""

import os
import shlex
import shutil
import socket
import subprocess
import sys

from internet import Internet
from registries import with_mounts
from wire import Wire
from world import World

ACCOUNT_ID = 4242
AS_ACCOUNT = (f"--map-user={ACCOUNT_ID}", f"--map-group={ACCOUNT_ID}")
HAND_OVER_SOCKET = """
import socket, sys
wire = socket.socket(socket.AF_UNIX)
wire.connect(sys.argv[1])
socket.send_fds(socket.socket(fileno=1), [b"!"], [wire.fileno()])
"""


class Rig(World):
    """The rig is a world of its own, so `berm`, `host` and the rest are typed on the rig. `on` is typed on the `laptop`.

    The rig has no project, and lives in the made-up internet `net`, with its own loopback. `wire` is the link.
    A change to `env` reaches the logins after the next `wire.cut()`, or all of them if there was none yet.
    """

    def __init__(self, laptop, root):
        super().__init__(root, os.environ["BERM_PROGRAM"])
        shutil.rmtree(self.project)
        # A rig that is only ever driven from afar has no git identity.
        (self.home / ".gitconfig").unlink()
        self.project, self.laptop, self.servers = self.home, laptop, []
        self.sshd_settings = "KexAlgorithms curve25519-sha256"  # the default takes a tenth of a second
        self.installed = self.home / ".local/bin/berm"
        self.installed.parent.mkdir(parents=True)
        self.installed.symlink_to(self.program)
        self.net = Internet(self)
        self.make_account()
        for name in ("host", "user"):
            self.host(f"ssh-keygen -q -t ed25519 -N '' -f {self.root}/{name}")
        self.wire = Wire(self.root / "wire", self.start_sshd)
        laptop.program = os.environ.get("BERM_LAPTOP_PROGRAM") or laptop.program
        self.give_laptop_ssh()
        self.configure_ssh("")

    def make_account(self):
        """OpenSSH refuses to run without an account, and the tests' user may have none. All on the rig shares one user namespace."""
        self.passwd = self.root / "passwd"
        self.use_shell("/bin/sh")
        holder = self.start([*with_mounts({"/etc/passwd": self.passwd}, *AS_ACCOUNT), "sh", "-c", "echo made; exec env -i cat"])
        assert holder.line() == "made"
        self.prefix += ["nsenter", f"--target={holder.process.pid}", "--user", "--mount", "--preserve-credentials"]
        self.env["USER"] = "worker"

    def use_shell(self, path):
        self.passwd.write_text(f"worker:x:{ACCOUNT_ID}:{ACCOUNT_ID}::{self.home}:{path}\n")

    def give_laptop_ssh(self):
        laptop = self.laptop
        passwd = laptop.write(laptop.root / "passwd", f"tester:x:{ACCOUNT_ID}:{ACCOUNT_ID}::{laptop.home}:/bin/sh\n")
        as_account = shlex.join(map(str, with_mounts({"/etc/passwd": passwd}, *AS_ACCOUNT)))
        laptop.write(laptop.root / "bin/ssh", f'#!/bin/sh\nexec {as_account} /usr/bin/ssh -F {laptop.home}/.ssh/config "$@"\n')
        laptop.write(laptop.root / "proxy.py", HAND_OVER_SOCKET)
        laptop.write(laptop.home / ".ssh/known_hosts", f"rig {(self.root / 'host.pub').read_text()}")
        laptop.env["PATH"] = f"{laptop.root}/bin:{laptop.env['PATH']}"

    def configure_ssh(self, lines):
        """Puts `lines` first in the laptop's ~/.ssh/config. `vpn` is another name for `rig`, and any other host fails without being dialled."""
        self.laptop.write(self.laptop.home / ".ssh/config", f"""{lines}
            Host rig vpn\nHostKeyAlias rig\nUser worker\nIdentityFile {self.root}/user\nProxyUseFdpass yes
            ProxyCommand {sys.executable} -IS {self.laptop.root}/proxy.py {self.root}/wire
            Host *\nProxyCommand false\n""").chmod(0o600)

    def start_sshd(self):
        variables = " ".join(f'"{name}={value}"' for name, value in self.env.items() if name != "TERM")
        settings = self.write(self.root / f"sshd_config{len(self.servers)}", f"""
            HostKey {self.root}/host\nAuthorizedKeysFile {self.root}/user.pub\nStrictModes no\nPasswordAuthentication no
            LogLevel QUIET\n{self.sshd_settings}\nSetEnv {variables}\n""")
        ours, theirs = socket.socketpair()
        with theirs:
            self.servers.append(subprocess.Popen([*self.prefix, "/usr/sbin/sshd", "-i", "-e", "-f", settings], cwd="/", env=self.env,
                                                 stdin=theirs, stdout=theirs, start_new_session=True))
        return ours

    def on(self, *words, **how):
        """`berm --on rig ...` on the laptop."""
        return self.laptop.berm("--on", "rig", *words, **how)

    def json_on(self, *words, **how):
        return self.laptop.json("--on", "rig", *words, **how)

    def box_on(self, script, *options, **how):
        return self.on("run", *options, "--", "sh", "-ec", script, **how)

    def start_on(self, *words, **where):
        """The same as `on`, in the background."""
        return self.laptop.start([self.laptop.program, "--on", "rig", *map(str, words)], **where)

    def box_on_in_background(self, script, *options, **where):
        """Returns once the script has started."""
        task = self.start_on("run", *options, "--", "sh", "-ec", f"echo started; {script}", **where)
        assert task.line() == "started"
        return task

    def mirror(self, folder=None):
        """The rig's copy of a folder of the laptop's: by default, the project."""
        (root,) = (self.data / "laptops").glob("[0-9a-f]" * 8)
        return root / (folder or self.laptop.project).relative_to("/")

    def has_anywhere(self, text):
        """Whether any file of berm's on the rig holds the text, or any git object there does."""
        script = f"""grep -rlF {text} . || true
            find . -type d -name objects | while read -r objects; do
                git --git-dir="${{objects%/*}}" cat-file --batch-all-objects --batch 2>/dev/null | grep -aF {text} || true
            done"""
        return self.host(script, cwd=self.data) != ""

    def replace_berm(self, script):
        """Plays a hostile, old or broken rig: `script` runs in place of berm, and may call the real one, `program`. None removes berm."""
        self.installed.unlink(missing_ok=True)
        if script is not None:
            self.write(self.installed, script)

    def close(self):
        # ssh's control masters and sshd end when their connections do.
        self.wire.close()
        for server in self.servers:
            server.kill()
            server.wait()
        self.net.close()
        super().close()
