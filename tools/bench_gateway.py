"""Measures the gateway against a server on this machine's loopback. Part of bench.py."""

import resource
import socket
import statistics
import subprocess
import tempfile
import threading
from typing import BinaryIO

DOWNLOAD_BYTES = 1 << 30
ROUNDS = 9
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


def answer(connection: socket.socket, block: BinaryIO, size: int) -> None:
    """Answers a GET with the download, from memory, and echoes anything else."""
    with connection:
        while request := connection.recv(4096):
            if not request.startswith(b"GET"):
                connection.sendall(request)
                continue
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % DOWNLOAD_BYTES)
            for _ in range(DOWNLOAD_BYTES // size):
                connection.sendfile(block, 0, size)


def start_server() -> int:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    listener = socket.create_server(("127.0.0.1", 0), backlog=CONNECTIONS)
    block = tempfile.TemporaryFile()
    size = block.write(bytes(16 << 20))
    block.flush()

    def accept() -> None:
        while True:
            threading.Thread(target=answer, args=(listener.accept()[0], block, size), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


def through_gateway(berm: str, port: int) -> list[str]:
    return [berm, "run", "--rm", "--allow-private", f"127.0.0.1:{port}", "--"]


def download_seconds(berm: str, port: int, environment: dict[str, str]) -> tuple[float, float]:
    """curl's own median times, direct and in a sandbox. They take turns."""
    curl = ["curl", "-sSf", "-o", "/dev/null", "-w", "%{size_download} %{time_total}", f"http://127.0.0.1:{port}/"]

    def once(command: list[str]) -> float:
        done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        size, seconds = done.stdout.split()
        assert int(size) == DOWNLOAD_BYTES
        return float(seconds)

    direct, boxed = zip(*((once(curl), once([*through_gateway(berm, port), *curl])) for _ in range(ROUNDS)))
    return statistics.median(direct), statistics.median(boxed)


def holding_connections(berm: str, port: int) -> list[str]:
    """A command that prints a line once it holds them, and ends on a line of input."""
    return [*through_gateway(berm, port), "python3", "-c", HOLDER, str(port), str(CONNECTIONS)]
