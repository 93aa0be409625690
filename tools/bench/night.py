"""What metering adds to a model's first token, and whether a long loop grows."""

import contextlib
import os
import socket
import statistics
import threading
from pathlib import Path

from figures import Table, Target
from rig import Rig

REQUESTS = 500
ROUNDS = 1000
EVENTS = b'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\ndata: {"usage": {"prompt_tokens": 9000, "completion_tokens": 100}}\n\n'
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(EVENTS), EVENTS)

# Asks on a route that is counted and on one that is not, in turns. Both pass through the same filter of the gateway.
CLIENT = """
import http.client, json, sys, time
body = json.dumps({"model": "m", "messages": [{"role": role, "content": "word " * 400} for role in ("assistant", "user") * int(sys.argv[3])]})
link = http.client.HTTPConnection("127.0.0.1", int(sys.argv[1]))
for path in ["/v1/chat/completions", "/tokenize"] * int(sys.argv[2]):
    began = time.perf_counter()
    link.request("POST", path, body.encode())
    reply = link.getresponse()
    reply.read(1)
    print(time.perf_counter() - began)
    reply.read()
    time.sleep(0.002)
"""


def answer(connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as requests, contextlib.suppress(OSError):
        while first := requests.readline():
            headers = dict(line.lower().partition(b":")[::2] for line in iter(requests.readline, b"\r\n"))
            requests.read(int(headers.get(b"content-length", 0)))
            connection.sendall(REPLY if first.startswith(b"POST") else b'HTTP/1.1 200 OK\r\nContent-Length: 23\r\n\r\n{"data": [{"id": "m"}]}')


def serve(listener: socket.socket) -> None:
    while True:
        threading.Thread(target=answer, args=[listener.accept()[0]], daemon=True).start()


def first_token(project: Rig, model: list[str], port: int, turns: int) -> list[str | Target]:
    command = [project.berm, "run", *model, "--max-tokens", "1000M", "--", "python3", "-c", CLIENT, str(port), str(REQUESTS), str(turns)]
    times = [float(line) * 1000 for line in project.run(command).split()]
    counted, plain = statistics.median(times[::2]), statistics.median(times[1::2])
    return [f"{turns * 4} KB", f"{plain:.2f}", f"{counted:.2f}", Target(counted - plain, 1)]


def long_loop(project: Rig, model: list[str], port: int) -> list[str | Target]:
    script = f"curl -so /dev/null -d {{}} http://127.0.0.1:{port}/v1/chat/completions; echo $BERM_ROUND > round; echo"
    loop = project.start([project.berm, "loop", *model, "--verify", "test ! -f round", "--max-rounds", str(ROUNDS), "--", "sh", "-c", script])
    assert loop.stdout is not None and loop.stderr is not None
    threading.Thread(target=loop.stderr.read, daemon=True).start()
    sizes = [int(Path(f"/proc/{loop.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6 for _ in loop.stdout]
    loop.wait()
    assert len(sizes) == ROUNDS, f"the loop ended after {len(sizes)} rounds"
    early, late = max(sizes[50:100]), max(sizes[-50:])
    return [f"{early:.1f} MB", f"{late:.1f} MB", Target(late / early, 1.05)]


def measure(rig: Rig) -> list[Table]:
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=serve, args=[listener], daemon=True).start()
    port = listener.getsockname()[1]
    model = ["--local-model", "m", "--model-url", f"http://127.0.0.1:{port}"]
    project = rig.new_project("project")
    return [Table("metering", ["Request", "Not counted, in ms", "Counted, in ms", "Added, in ms"],
                  [first_token(project, model, port, turns) for turns in (10, 200)]),
            Table("rounds", ["After 100 rounds", "After 1,000", "Ratio"], [long_loop(project, model, port)])]
