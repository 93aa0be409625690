"""A client that sends exactly the bytes it is given, from a sandbox or the host, and a server that sends chunks."""

import json
from collections import namedtuple

from internet import Recorder

Reply = namedtuple("Reply", "status headers body")

PROGRAM = """
import http.client, json, os, socket, ssl, sys
context = ssl.create_default_context()

def connect(host, port, secure):
    global link
    link = socket.create_connection((host, port))
    if secure:
        link = context.wrap_socket(link, server_hostname=host)

def send(text):
    global reply
    link.sendall(text.encode("latin-1"))
    reply = http.client.HTTPResponse(link, method=text.split(" ")[0])
    reply.begin()
    return reply.status, dict(reply.getheaders())

def hang_up():
    reply.close()
    link.close()

read = lambda: reply.read().decode("latin-1")
line = lambda: reply.readline().decode("latin-1")
rest = lambda: reply.fp.read().decode("latin-1")
variable = os.environ.get
for order in sys.stdin:
    name, *arguments = json.loads(order)
    print(json.dumps(globals()[name](*arguments)), flush=True)
"""


def request(method, path, host, headers=(), body=None):
    """Bytes are written as Latin-1 text."""
    lines = [f"{method} {path} HTTP/1.1", f"Host: {host}", *headers]
    if body is not None:
        lines.append(f"Content-Length: {len(body)}")
    return "\r\n".join([*lines, "", body or ""])


class Client:
    """With options, it runs in a task. With none, it runs on the host."""

    def __init__(self, world, host, *options, port=443, secure=True, command=None):
        self.host, self.port, self.secure = host, port, secure
        command = command or (["run", *options] if options else [])
        self.running = world.start([*([world.program, *command, "--"] if command else []), "python3", "-c", PROGRAM])

    def call(self, *order):
        self.running.send(json.dumps(order) + "\n")
        output = self.running.process.stdout.readline() if order[0] == "read" else self.running.line()
        assert output, f"the client ended early: {self.running.finish()}"
        return json.loads(output)

    def connect(self):
        self.call("connect", self.host, self.port, self.secure)

    def again(self, text):
        """Uses the connection that is open."""
        return Reply(*self.call("send", text), self.call("read"))

    def raw(self, text):
        self.connect()
        return self.again(text)

    def ask(self, method, path, headers=(), body=None):
        host = self.host if self.port in (80, 443) else f"{self.host}:{self.port}"
        return self.raw(request(method, path, host, headers, body))

    def finish(self):
        done = self.running.finish()
        assert done.status == 0, done
        return done


class Chunker(Recorder):
    def begin_chunks(self):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()

    def chunk(self, piece):
        """An empty piece ends the reply."""
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
