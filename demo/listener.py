"""Stands in for a service on the user's machine. Prints its port, and notes each caller in the file that is named."""

import socket
import sys


def main() -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        print(server.getsockname()[1], flush=True)
        while True:
            connection, _ = server.accept()
            # The file closes first, so the note is there by the time that the caller goes on.
            with connection, open(sys.argv[1], "a", encoding="utf-8") as calls:
                calls.write("called\n")


if __name__ == "__main__":
    main()
