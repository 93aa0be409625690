"""The least that a relay can do: one thread a direction, and splice. Usage: relay.py PORT. It prints its own port."""

import contextlib
import fcntl
import os
import socket
import sys
import threading
from collections.abc import Callable

PIPE_SIZE = 1 << 20
# Debian 12's mypy does not know this one.
splice: Callable[[int, int, int], int] = getattr(os, "splice")


def pump(source: socket.socket, sink: socket.socket) -> None:
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
    with contextlib.suppress(OSError):
        while waiting := splice(source.fileno(), writer, PIPE_SIZE):
            while waiting:
                waiting -= splice(reader, sink.fileno(), waiting)
        sink.shutdown(socket.SHUT_WR)
    os.close(reader)
    os.close(writer)


def main(port: int) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    while True:
        ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
        for direction in (ends, ends[::-1]):
            threading.Thread(target=pump, args=direction).start()


if __name__ == "__main__":
    main(int(sys.argv[1]))
