"""A made-up internet, in network and mount namespaces of the test's own. Nothing here can reach a real host.

Servers run in the test's process, on sockets that were made inside. The documentation ranges count as public for berm.
"""

import http.server
import os
import socket
import ssl
import struct
import subprocess
import sys
import threading

FAR, FAR_6, RESOLVER = "203.0.113.10", "2001:db8::10", "203.0.113.53"

# Local routes make the ranges reachable without making them this machine's own addresses.
SET_UP = """
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip route add local 203.0.113.0/24 dev lo
ip -6 route add local 2001:db8::/64 dev lo
echo 1 > /proc/sys/net/ipv6/ip_nonlocal_bind
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
mount --bind "$1/resolv.conf" /etc/resolv.conf
mount --bind "$1/nsswitch.conf" /etc/nsswitch.conf
exec "$2" -c "$3"
"""
SOCKET_MAKER = """
import socket
link = socket.socket(fileno=0)
link.send(b"!")
while order := link.recv(2):
    with socket.socket(*order) as made:
        socket.send_fds(link, [b"!"], [made.fileno()])
"""


def in_background(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Recorder(http.server.BaseHTTPRequestHandler):
    """Records each request in `server.requests`. Override `respond`."""

    protocol_version = "HTTP/1.1"

    def __getattr__(self, name):
        if not name.startswith("do_"):
            raise AttributeError(name)
        return self.take

    def take(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        while self.headers.get("Transfer-Encoding") == "chunked":
            size = int(self.rfile.readline(), 16)
            self.body += self.rfile.read(size + 2)[:-2]
            if size == 0:
                break
        self.server.requests.append({"method": self.command, "path": self.path, "headers": self.headers, "body": self.body})
        self.respond()

    def respond(self):
        self.reply(b"far\n")

    def reply(self, body, status=200, headers=()):
        self.send_response(status)
        for name, value in (*dict(headers).items(), ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server:
    """Calls `handle(connection, server)` on a thread for each connection."""

    def __init__(self, listener, handle):
        self.port, self.requests, self.connections = listener.getsockname()[1], [], 0
        in_background(self.accept, listener, handle)

    def accept(self, listener, handle):
        def serve(connection):
            with connection:
                try:
                    handle(connection, self)
                except OSError:
                    pass

        try:
            while True:
                connection, _ = listener.accept()
                self.connections += 1
                in_background(serve, connection)
        except OSError:
            pass

    def paths(self):
        return [request["path"] for request in self.requests]


class Internet:
    """Puts all of a world's commands inside. Every name is FAR, unless `addresses` says otherwise."""

    def __init__(self, world):
        self.world, self.folder = world, world.root / "internet"
        self.addresses, self.lookups, self.sockets, self.lock = {}, [], [], threading.Lock()
        self.folder.mkdir()
        (self.folder / "resolv.conf").write_text(f"nameserver {RESOLVER}\n")
        (self.folder / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files dns\n")
        self.link, theirs = socket.socketpair()
        as_user = os.geteuid() != 0
        self.holder = subprocess.Popen(
            ["unshare", *(["--map-current-user", "--keep-caps"] if as_user else []), "--net", "--mount",
             "sh", "-ec", SET_UP, "sh", self.folder, sys.executable, SOCKET_MAKER], stdin=theirs)
        theirs.close()
        assert self.link.recv(1), "the namespaces could not be made"
        world.prefix = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--preserve-credentials",
                        *(["--user"] if as_user else [])]

        if world.cluster:
            world.cluster.listen(self.socket())
            self.sockets.pop()  # the world needs it to end its tasks, after this has closed
        resolver = self.socket(kind=socket.SOCK_DGRAM)
        resolver.bind((RESOLVER, 53))
        in_background(self.resolve, resolver)
        self.authority = self.certificate("authority")
        world.env["SSL_CERT_FILE"] = world.env["CURL_CA_BUNDLE"] = str(self.authority)

    def socket(self, family=socket.AF_INET, kind=socket.SOCK_STREAM):
        with self.lock:
            self.link.send(bytes([family, kind]))
            self.sockets.append(socket.socket(fileno=socket.recv_fds(self.link, 1, 1)[1][0]))
            self.sockets[-1].set_inheritable(False)
            return self.sockets[-1]

    def certificate(self, *names, signed=True):
        """The path of a certificate for these names. Its key is beside it, with the suffix .key."""
        path = self.folder / f"{len(list(self.folder.iterdir()))}.pem"
        if names == ("authority",):
            more = ["-addext", "keyUsage=keyCertSign"]
        else:
            more = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=DNS:" + ",DNS:".join(names)]
            more += ["-CA", self.authority, "-CAkey", self.authority.with_suffix(".key")] if signed else []
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                        "-subj", f"/CN={names[0]}", "-keyout", path.with_suffix(".key"), "-out", path, *more],
                       check=True, capture_output=True)
        return path

    def serve(self, handle, port, address=FAR):
        listener = self.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
        listener.bind((address, port))
        listener.listen(4096)
        return Server(listener, handle)

    def serve_http(self, handler=Recorder, port=80, address=FAR):
        return self.serve(lambda connection, server: handler(connection, ("", 0), server), port, address)

    def serve_https(self, *names, handler=Recorder, port=443, address=FAR, signed=True):
        certificate = self.certificate(*names, signed=signed)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))

        def handle(connection, server):
            with context.wrap_socket(connection, server_side=True) as secured:
                handler(secured, ("", 0), server)

        return self.serve(handle, port, address)

    def resolve(self, resolver):
        while True:
            try:
                query, sender = resolver.recvfrom(1500)
            except OSError:
                return
            if not query:
                return
            end, labels = 12, []
            while length := query[end]:
                labels.append(query[end + 1:end + 1 + length].decode(errors="replace").lower())
                end += length + 1
            self.lookups.append(".".join(labels))
            known = self.addresses.get(self.lookups[-1], [FAR])
            kind = struct.unpack_from(">H", query, end + 1)[0]
            packed = [socket.inet_pton(socket.AF_INET6 if ":" in one else socket.AF_INET, one)
                      for one in known if kind == (28 if ":" in one else 1)]
            records = b"".join(struct.pack(">3HIH", 0xC00C, kind, 1, 0, len(one)) + one for one in packed)
            counts = struct.pack(">5H", 0x8180 if known else 0x8183, 1, len(packed), 0, 0)
            resolver.sendto(query[:2] + counts + query[12:end + 5] + records, sender)

    def close(self):
        for made in self.sockets:
            try:
                made.shutdown(socket.SHUT_RDWR)  # wakes the thread that waits on it
            except OSError:
                pass
            made.close()
        self.link.close()
        self.holder.kill()
        self.holder.wait()
