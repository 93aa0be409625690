"""Namespaces in which the registries' names lead to a mirror, and no other host can be reached."""

import contextlib
import os
import socket
import ssl
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from .mirror import REGISTRIES, Handler, Mirror

ADDRESS = "203.0.113.10"  # of a documentation range, which berm counts as public
SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
JAVA_STORE = "/etc/ssl/certs/java/cacerts"

SET_UP = """
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip route add local 203.0.113.0/24 dev lo
while [ "$1" != -- ]; do mount --bind "$1" "$2"; shift 2; done
shift
exec "$@"
"""
LISTEN = f"""
import socket
link = socket.socket(fileno=0)
listener = socket.create_server(("{ADDRESS}", 443), backlog=1024)
socket.send_fds(link, [b"!"], [listener.fileno()])
link.recv(1)
"""


def make_certificates(folder: Path) -> None:
    """Makes authority.pem, a store for Java that holds it, and server.pem for the registries' names."""
    if (folder / "server.pem").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)

    def make(name: str, *more: str) -> None:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "3650",
                        "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *more],
                       cwd=folder, check=True, capture_output=True)

    make("authority", "-addext", "keyUsage=keyCertSign")
    if os.path.exists(JAVA_STORE):
        subprocess.run(["keytool", "-importcert", "-noprompt", "-file", "authority.pem", "-keystore", "java", "-storetype", "JKS",
                        "-storepass", "changeit"], cwd=folder, check=True, capture_output=True)
    make("server", "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:" + ",DNS:".join(REGISTRIES),
         "-CA", "authority.pem", "-CAkey", "authority.key")


def serve(listener: socket.socket, certificates: Path, mirror: Mirror) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "server.pem", certificates / "server.key")

    def answer(connection: socket.socket) -> None:
        with contextlib.suppress(OSError), context.wrap_socket(connection, server_side=True) as secured:
            Handler(secured, mirror)

    with contextlib.suppress(OSError):  # the listener was closed
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0],), daemon=True).start()


@contextlib.contextmanager
def mirrored(folder: Path, home: Path, certificates: Path, mirror: Mirror) -> Iterator[list[str]]:
    """Yields the words that run a command inside. The mirror's threads stay outside, with a socket that was made inside."""
    files = {
        "hosts": f"127.0.0.1 localhost {socket.gethostname()}\n" + "".join(f"{ADDRESS} {name}\n" for name in REGISTRIES),
        "resolv.conf": "nameserver 203.0.113.53\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
        "passwd": f"root:x:0:0::/root:/bin/sh\nuser:x:{os.getuid()}:{os.getgid()}::{home}:/bin/sh\n",  # Java finds the home here
    }
    mounts: list[str | Path] = []
    for name, text in files.items():
        (folder / name).write_text(text)
        mounts += [folder / name, f"/etc/{name}"]
    if mirror.records:  # berm needs SSL_CERT_FILE alone, but not every client reads that
        mounts += [certificates / "authority.pem", SYSTEM_BUNDLE]
        mounts += [certificates / "java", JAVA_STORE] if (certificates / "java").exists() else []
    ours, theirs = socket.socketpair()
    command: list[str | Path] = ["unshare", "--map-current-user", "--keep-caps", "--net", "--mount",
                                 "sh", "-ec", SET_UP, "sh", *mounts, "--", sys.executable, "-c", LISTEN]
    with theirs:
        holder = subprocess.Popen(command, stdin=theirs.fileno())
    with holder, ours:
        descriptors = socket.recv_fds(ours, 1, 1)[1]
        if not descriptors:
            raise SystemExit("replay: cannot make a network namespace. `berm doctor` says how to allow user namespaces")
        with socket.socket(fileno=descriptors[0]) as listener:
            listener.set_inheritable(False)
            threading.Thread(target=serve, args=(listener, certificates, mirror), daemon=True).start()
            try:
                yield ["nsenter", f"--target={holder.pid}", "--user", "--net", "--mount", "--preserve-credentials"]
            finally:
                listener.shutdown(socket.SHUT_RDWR)
