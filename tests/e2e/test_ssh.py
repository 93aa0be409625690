"""`berm ssh`, with OpenSSH's own ssh, scp and sftp, and with rsync."""

import os
import shlex
import socket

import pytest
from probes import PYTHON
from registries import with_mounts
from terminals import PROMPT, Terminal
from world import PATIENCE, SECRET, wait_until

LARGE = os.urandom(1 << 16) * 100  # larger than the windows of ssh and of berm
ECHO_SERVER = """
import socket, threading
def echo(peer):
    with peer:
        while data := peer.recv(1 << 16):
            peer.sendall(data)
server = socket.create_server(("127.0.0.1", 8123))
print("ready", flush=True)
while True:
    threading.Thread(target=echo, args=(server.accept()[0],)).start()
"""


@pytest.fixture
def ssh(w):
    """The task `Mine` runs. Puts an ssh on PATH that has berm's lines, and after them a user's careless ones."""
    w.write("server.py", ECHO_SERVER)
    assert w.box_in_background(f"exec {PYTHON} server.py", "--name", "Mine", "--env", "COLOUR=green").line() == "ready"
    config = w.write(w.home / "ssh_config", w.berm("ssh", "--config").out + "ForwardAgent yes\nForwardX11 yes\nSendEnv *\n")
    # OpenSSH refuses to run without an account, and the tests' user may have none.
    passwd = w.write(w.root / "passwd", f"tester:x:4242:4242::{w.home}:/bin/sh\n")
    as_account = shlex.join(with_mounts({"/etc/passwd": passwd}, "--map-user=4242", "--map-group=4242"))
    for name in ("ssh", "scp", "sftp", "ssh-keygen"):
        options = "" if name == "ssh-keygen" else f"-F {config}"
        w.write(w.root / "bin" / name, f'#!/bin/sh\nexec {as_account} /usr/bin/{name} {options} "$@"\n')
    w.env["PATH"] = f"{w.root}/bin:{w.env['PATH']}"


def test_a_command_has_the_tasks_environment_streams_and_status(w, ssh):
    done = w.attempt("ssh Mine.berm 'echo $COLOUR $PWD $TOKEN; echo wrong >&2; exit 7'", cwd="/", env={"TOKEN": SECRET})
    assert (done.status, done.out, done.err) == (7, f"green {w.home}\n", "wrong\n")
    # A small limit makes the two sides change their keys on the way.
    assert w.start(["ssh", "-o", "RekeyLimit=1M", "mine.berm", "cat"]).finish(LARGE).raw == LARGE
    assert w.berm("ssh", "Mine", "--", "echo $COLOUR $PWD |", "cat; exit 3", status=3).out == f"green {w.project}\n"
    assert "ssh cat" in [event["subject"] for event in w.events("Mine")]


def test_scp_sftp_and_rsync_copy_both_ways(w, ssh):
    w.write(w.home / "in/large", LARGE)
    w.host(f"""scp -r in Mine.berm:one; echo 'rename one two' | sftp -b - Mine.berm; rsync -a Mine.berm:two/ back
               rsync -a back/ Mine.berm:{w.project}/build; scp Mine.berm:{w.project}/build/large last""", cwd=w.home)
    assert (w.home / "last").read_bytes() == LARGE
    assert not (w.home / "two").exists() and not (w.project / "build").exists()


def test_one_connection_carries_commands_and_forwards_as_an_editor_needs(w, ssh):
    way, master = w.root / "way", w.root / "master"
    w.start(["ssh", "-N", "-M", "-S", master, "-L", f"{way}:localhost:8123", "Mine.berm"])
    wait_until(lambda: way.exists() and master.exists(), "ssh connected")
    with socket.socket(socket.AF_UNIX) as first, socket.socket(socket.AF_UNIX) as second:
        for peer in (first, second):
            peer.settimeout(PATIENCE)
            peer.connect(str(way))
        assert w.host(f"echo 'echo $COLOUR' | ssh -T -S {master} Mine.berm") == "green"
        for peer, word in ((second, b"two"), (first, b"one")):
            peer.sendall(word)
            peer.shutdown(socket.SHUT_WR)
            assert peer.makefile("rb").read() == word
    assert [event["subject"] for event in w.events("Mine")].count("ssh, forwarding to port 8123") == 1


def test_a_shell_has_a_terminal_and_cannot_use_the_clipboard(w, ssh):
    w.write(w.home / "copy", r"printf '\033]52;c;eA==\007'; echo shown$((1 + 1))")
    w.berm("cp", w.home / "copy", "Mine:/tmp/")
    terminal = Terminal(w)
    try:
        assert "]52;" in terminal.run("sh ~/copy")
        for command in ("ssh Mine.berm", "berm ssh Mine"):
            terminal.resize(24, 80)
            terminal.start(command)
            wait_until(terminal.is_raw, "the client took the keyboard")
            terminal.type("echo $(stty size) $TERM $PWD; sh /tmp/copy\r")
            seen = terminal.expect("shown2")
            assert f"24 80 xterm {w.project}" in seen and "]52;" not in seen
            terminal.resize(30, 90)
            terminal.type('until [ "$(stty size)" = "30 90" ]; do sleep 0.05; done; exit 5\r')
            terminal.expect(PROMPT)
            assert terminal.status() == 5
    finally:
        terminal.close()


def test_nothing_leads_towards_the_host_whatever_the_client_asks_for(w, ssh):
    w.host("for name in key host; do ssh-keygen -q -t ed25519 -N '' -f $name; done", cwd=w.home)
    agent = w.env["SSH_AUTH_SOCK"] = str(w.root / "agent")
    w.start(["ssh-agent", "-D", "-a", agent])
    wait_until(lambda: os.path.exists(agent), "the agent listens")
    w.host("ssh-add -q ~/key")
    settings = w.write(w.home / "sshd_config", f"HostKey {w.home}/host\nAuthorizedKeysFile {w.home}/key.pub\nStrictModes no\n")
    sshd = f"-o 'ProxyCommand=/usr/sbin/sshd -i -f {settings}'"
    careless = "-A -o IdentityAgent=SSH_AUTH_SOCK -o PubkeyAuthentication=yes -o ExitOnForwardFailure=yes"
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        tunnel = f"-R 0:127.0.0.1:{port}"
        assert "ED25519" in w.host(f"ssh {careless} {sshd} {tunnel} Mine.berm ssh-add -l")
        for forward in (tunnel, f"-R /tmp/back:127.0.0.1:{port}"):
            assert "remote port forwarding failed" in w.attempt(f"ssh {careless} {forward} Mine.berm true").err
        # This is the sandbox's loopback, where nothing has that port.
        assert w.host(f"ssh -W 127.0.0.1:{port} Mine.berm") == ""
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "stdio forwarding failed" in w.attempt("ssh -W far.test:80 Mine.berm").err
    done = w.attempt(f"ssh -v {careless} Mine.berm 'echo $SSH_AUTH_SOCK; ssh-add -l'")
    assert "Requesting authentication agent forwarding" in done.err and "Could not open a connection to your authentication agent" in done.err
    assert done.out == "\n" and "Offering public key" not in done.err
    assert {"forwardagent no", "forwardx11 no", "identityagent none", "pubkeyauthentication false"} <= set(w.host("ssh -G Mine.berm").splitlines())
    assert "forwardagent yes" in w.host("ssh -G far.test")
    assert "proxycommand" not in w.attempt("""ssh -G "a'b.berm" """).out


def test_a_host_is_one_running_task_of_any_repository(w, ssh):
    assert "other.berm is no running task. These are: Mine.berm" in w.attempt("ssh other.berm true").err
    w.host("git clone -q . ../second")
    w.box_in_background("read end", "--name", "mine", cwd=w.home / "second")
    said = w.attempt("ssh mine.berm true").err
    assert "several running tasks have that name" in said
    host = said.partition(f" for {w.project}/")[0].split()[-1]
    waiting = w.start(["ssh", host, "echo $COLOUR; exec sleep 1000"])
    assert waiting.line() == "green"
    w.berm("stop", "Mine")
    assert waiting.finish().status != 0
    assert "Mine is not running" in w.berm("ssh", "Mine", status=125).err
