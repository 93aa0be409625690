"""Measures the gateway against a server on loopback."""

import contextlib
import resource
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import BinaryIO

from figures import Row, Table, Target, duration
from rig import Rig, Way, await_line, own_megabytes, take_turns

DOWNLOAD_BYTES = 1 << 30
BLOCK = bytes(16 << 20)
ROUNDS = 15
CONNECTIONS = 1000

HOLDER = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
held = []
for _ in range(int(sys.argv[2])):
    held.append(socket.create_connection(("127.0.0.1", int(sys.argv[1]))))
    held[-1].sendall(b"ping\\n")
    assert held[-1].recv(5) == b"ping\\n"
print(flush=True)
sys.stdin.readline()
"""


def answer(connection: socket.socket, block: BinaryIO, tls: ssl.SSLContext) -> None:
    """Answers a GET with the download, from memory, with or without TLS. It echoes anything else."""
    secure = connection.recv(1, socket.MSG_PEEK) == b"\x16"
    with tls.wrap_socket(connection, server_side=True) if secure else connection as client, contextlib.suppress(OSError):
        while request := client.recv(4096):
            if not request.startswith(b"GET"):
                client.sendall(request)
                continue
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % DOWNLOAD_BYTES)
            for _ in range(DOWNLOAD_BYTES // len(BLOCK)):
                if secure:
                    client.sendall(BLOCK)
                else:
                    client.sendfile(block, 0, len(BLOCK))


def make_certificate(folder: Path) -> Path:
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=bench "
                   "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem".split(),
                   cwd=folder, check=True, capture_output=True)
    return folder / "server.pem"


def start_server(certificate: Path) -> int:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    listener = socket.create_server(("127.0.0.1", 0), backlog=CONNECTIONS)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    block = tempfile.TemporaryFile()
    block.write(BLOCK)
    block.flush()

    def accept() -> None:
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0], block, tls), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


def downloading(rig: Rig, scheme: str, port: int) -> Row:
    def curl(before: list[str], at: int) -> Way:
        def once() -> float:
            size, seconds = rig.run([*before, "curl", "-sSf", "-o", "/dev/null", "-w", "%{size_download} %{time_total}",
                                     f"{scheme}://127.0.0.1:{at}/"]).split()
            assert int(size) == DOWNLOAD_BYTES
            return float(seconds)

        return once

    allowed = ["--allow-private", f"127.0.0.1:{port}"]
    with subprocess.Popen([sys.executable, Path(__file__).with_name("relay.py"), str(port)], stdout=subprocess.PIPE) as relay:
        try:
            assert relay.stdout is not None
            direct, relayed, tunnelled, read = take_turns(dict(enumerate([
                curl([], port), curl([], int(relay.stdout.readline())), curl(rig.throwaway(*allowed), port),
                curl(rig.throwaway(*allowed, "--allow-read", f"127.0.0.1:{port}"), port)])), ROUNDS, warm_up=0).values()
        finally:
            relay.kill()
    return [scheme.upper(), duration(direct), f"{relayed / direct:.2f}", Target(tunnelled / direct, 1.25), Target(read / direct, 1.3) if scheme == "https" else f"{read / direct:.2f}"]


def megabytes_with_tunnels(rig: Rig, port: int) -> float:
    with rig.start([*rig.throwaway("--allow-private", f"127.0.0.1:{port}"), "python3", "-c", HOLDER, str(port), str(CONNECTIONS)]) as task:
        await_line(task)
        time.sleep(1.5)
        size = own_megabytes(task.pid)
        task.communicate(b"\n")
    return size


def measure(rig: Rig) -> list[Table]:
    certificate = make_certificate(rig.home)
    port = start_server(certificate)
    project = rig.new_project("project").with_variables(SSL_CERT_FILE=str(certificate), CURL_CA_BUNDLE=str(certificate))
    return [Table("download", ["", "Direct", "Over that: a bare relay", "An allowed host", "A download-only host"],
                  [downloading(project, scheme, port) for scheme in ("https", "http")]),
            Table("tunnels", ["Open tunnels", "The task, in MB"], [[f"{CONNECTIONS:,}", Target(megabytes_with_tunnels(project, port), 64)]])]
