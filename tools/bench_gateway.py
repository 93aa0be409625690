"""Measures the gateway against a server on this machine's loopback. Part of bench.py."""

import contextlib
import resource
import socket
import ssl
import statistics
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import BinaryIO, NamedTuple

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


class Download(NamedTuple):
    """curl's own median times, in seconds."""

    direct: float
    bare_relay: float
    tunnel: float
    download_only: float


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


def through_gateway(berm: str, port: int, *options: str) -> list[str]:
    return [berm, "run", "--rm", "--allow-private", f"127.0.0.1:{port}", *options, "--"]


def measure_download(berm: str, scheme: str, port: int, environment: dict[str, str]) -> Download:
    """The ways take turns."""

    def curl(at: int) -> list[str]:
        return ["curl", "-sSf", "-o", "/dev/null", "-w", "%{size_download} %{time_total}", f"{scheme}://127.0.0.1:{at}/"]

    def once(command: list[str]) -> float:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        size, seconds = done.stdout.split()
        assert int(size) == DOWNLOAD_BYTES
        return float(seconds)

    relay_program = Path(__file__).with_name("bench_relay.py")
    with subprocess.Popen([sys.executable, relay_program, str(port)], stdout=subprocess.PIPE) as relay:
        try:
            assert relay.stdout is not None
            ways = [curl(port), curl(int(relay.stdout.readline())), through_gateway(berm, port) + curl(port),
                    through_gateway(berm, port, "--allow-read", f"127.0.0.1:{port}") + curl(port)]
            rounds = [[once(way) for way in ways] for _ in range(ROUNDS)]
        finally:
            relay.kill()
    return Download(*(statistics.median(times[way] for times in rounds) for way in range(len(ways))))


def holding_connections(berm: str, port: int) -> list[str]:
    """A command that prints a line once it holds them, and ends on a line of input."""
    return [*through_gateway(berm, port), "python3", "-c", HOLDER, str(port), str(CONNECTIONS)]
