"""--allow opens the named hosts and ports to any client, as a direct connection would, and nothing else."""

import base64
import hashlib
import json
import socket
import threading

import pytest
from internet import FAR, FAR_6, Recorder, in_background
from world import PATIENCE, SECRET, wait_until

CLIENT = f"PATIENCE = {PATIENCE}" + r'''
import errno, hashlib, json, os, socket, ssl, subprocess, sys, time

def dial(host, port):
    return socket.create_connection((host, port), PATIENCE)

def rest(link):
    with link:
        return b"".join(iter(lambda: link.recv(1 << 16), b"")).decode("latin-1")

def talk(host, port, data=b""):
    link = dial(host, port)
    link.sendall(data)
    return rest(link)

def request(host, path="/", close=True):
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{'Connection: close' if close else 'X: y'}\r\n\r\n".encode()

def body(reply):
    return reply.rpartition("\r\n\r\n")[2].strip()

def get(host, port=80, path="/"):
    return body(talk(host, port, request(host, path)))

def get_tls(host, port=443, name=""):
    context = ssl.create_default_context()
    context.check_hostname = name is not None
    link = context.wrap_socket(dial(host, port), server_hostname=None if name is None else name or host)
    link.sendall(request(host))
    return body(rest(link))

def until(link, end):
    taken = b""
    while not taken.endswith(end):
        taken += link.recv(1) or sys.exit(f"it ended early: {taken}")
    return taken.decode()

def outcome(work, *arguments):
    try:
        return work(*arguments)
    except socket.gaierror:
        return "no such name"
    except (ConnectionResetError, BrokenPipeError, ssl.SSLEOFError):
        return "cut off"
    except OSError as error:
        return errno.errorcode.get(error.errno, repr(error))

print("ready", flush=True)
for line in sys.stdin:
    *steps, last = json.loads(line)
    print(json.dumps(outcome(lambda: exec("\n".join(steps), globals()) or eval(last))), flush=True)
'''
NO_NAME, CUT_OFF = "no such name", "cut off"


class Client:
    """A Python program that does as it is told, in the task `mine` or outside any sandbox."""

    def __init__(self, w, *options, boxed=True, **where):
        front = [w.program, "run", "--name", "mine", *map(str, options), "--"] if boxed else []
        self.running = w.start([*front, "python3", "-c", CLIENT], **where)
        assert self.running.line() == "ready"

    def __call__(self, *lines):
        """Runs the lines, and returns the value of the last, or what stopped them."""
        self.running.send(json.dumps(lines) + "\n")
        return json.loads(self.running.line())

    def finish(self):
        """Returns berm's closing words."""
        done = self.running.finish()
        assert done.status == 0, done
        return done.err


def outside(w, *lines):
    return Client(w, boxed=False)(*lines)


def decisions(w, decision):
    return [event["subject"] for event in w.events("mine")
            if event["kind"] == "network" and event.get("decision") == decision]


def echo(connection, server):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def read_to_end(connection):
    return b"".join(iter(lambda: connection.recv(1 << 16), b""))


@pytest.fixture(params=["socket", "stream"])
def either_way(request, w):
    """Connections reach the gateway as descriptors or, as from tiers that cannot pass those, on the stream."""
    w.env["BERM_CONNECTIONS"] = request.param


def test_only_the_allowed_name_is_reached_and_the_summary_says_how_to_allow_another(w, net, either_way):
    plain, secure = net.serve_http(), net.serve_https("far.test", "other.test")
    visits = "[outcome(how, host) for host in ('far.test', 'other.test') for how in (get, get_tls)]"
    assert outside(w, visits) == ["far"] * 4
    box = Client(w, "--allow", "far.test")
    assert box(visits) == ["far", "far", NO_NAME, NO_NAME]
    assert ("refused other.test: it is not an allowed host. To allow it: `berm resume mine --allow other.test`"
            in box.finish())
    assert (plain.connections, secure.connections) == (3, 3)
    assert decisions(w, "allow") == ["GET far.test/", "far.test:443"]
    assert decisions(w, "deny") == ["other.test: it is not an allowed host"]


def test_letter_case_and_a_final_dot_do_not_matter(w, net):
    plain, secure = net.serve_http(), net.serve_https("far.test")
    box = Client(w, "--allow", "FAR.Test.")
    assert box("[get('far.test'), get('fAr.TEST'), get('far.test.'), get_tls('FAR.test')]") == ["far"] * 4
    assert (len(plain.requests), len(secure.requests)) == (3, 1)


def test_names_and_wildcards_match_on_label_boundaries(w, net):
    server = net.serve_http()
    allowed = ["a.far.test", "a.b.far.test", "exact.test"]
    others = ["far.test", "afar.test", "a.far.test.other.test", "a.far.tests", "a.exact.test", "inexact.test"]
    visits = f"[outcome(get, host) for host in {allowed + others}]"
    assert outside(w, visits) == ["far"] * 9
    assert Client(w, "--allow", "*.far.test", "--allow", "exact.test")(visits) == ["far"] * 3 + [NO_NAME] * 6
    assert [request["headers"]["Host"] for request in server.requests[9:]] == allowed


def test_a_port_opens_only_itself_and_only_for_its_host(w, net, either_way):
    servers = [net.serve_http(port=port) for port in (8080, 80, 9090)]
    visits = "[outcome(get, host, port) for host in ('far.test', 'web.test') for port in (8080, 80, 9090)]"
    assert outside(w, visits) == ["far"] * 6
    box = Client(w, "--allow", "far.test:8080", "--allow", "web.test")
    assert box(visits) == ["far", CUT_OFF, "ECONNREFUSED", "ECONNREFUSED", "far", "ECONNREFUSED"]
    assert ("refused far.test:80: it is not an allowed host and port. To allow it: `berm resume mine --allow far.test`"
            in box.finish())
    assert [server.connections for server in servers] == [3, 3, 2]


def test_look_ups_never_reach_the_resolver(w, net, tier):
    names = ["payload.other.test", "far.test", "payload.wild.test"]
    look_up = f"[outcome(socket.gethostbyname, name) for name in {names}]"
    directly = ("link = socket.socket(type=socket.SOCK_DGRAM)", "link.connect(('203.0.113.53', 53))",
                r"link.send(b'id\1\0\0\1\0\0\0\0\0\0\6direct\4test\0\0\1\0\1')", "len(link.recv(512)) > 0")
    assert (outside(w, look_up), outside(w, *directly)) == ([FAR] * 3, True)
    assert net.lookups == [*names, "direct.test"]
    box = Client(w, "--allow", "far.test", "--allow", "*.wild.test")
    refused, *made_up = box(look_up)
    assert refused == NO_NAME and all(address.startswith("127.") for address in made_up)
    assert box(*directly) == ("EHOSTUNREACH" if tier == "gvisor" else "ENETUNREACH")
    box.finish()
    assert net.lookups == [*names, "direct.test"]


@pytest.mark.parametrize("port", [443, 8443])
def test_a_tls_hello_must_name_the_host(w, net, port):
    server = net.serve_https("far.test", "other.test", port=port)
    visits = f"[outcome(get_tls, 'far.test', {port}, name) for name in ('far.test', 'other.test', None)]"
    assert outside(w, visits) == ["far"] * 3
    box = Client(w, "--allow", f"far.test:{port}")
    assert box(visits) == ["far", CUT_OFF, CUT_OFF]
    box.finish()
    assert len(server.requests) == 4
    assert decisions(w, "deny") == [f"far.test:{port}: its TLS hello names another host, other.test",
                                    f"far.test:{port}: its TLS hello names no host"]


def test_a_request_cannot_slip_past_the_checks_as_a_greeting_of_ssh(w, net):
    server = net.serve_http()
    visit = "outcome(talk, 'far.test', 80, b'SSH-2.0-x' + request('other.test', '/in')[3:])"
    assert "far" in str(outside(w, visit))
    box = Client(w, "--allow", "far.test")
    assert box(visit) == CUT_OFF
    box.finish()
    assert server.paths() == ["/in"]
    assert decisions(w, "deny") == ["far.test:80: it speaks neither TLS nor HTTP"]


def test_a_later_request_on_a_connection_cannot_name_another_host(w, net, either_way):
    server = net.serve_http()
    visit = "body(talk('far.test', 80, request('far.test', '/one', False) + request('other.test', '/two')))"
    assert outside(w, visit) == "far"
    assert Client(w, "--allow", "far.test")(visit) == (
        "berm: refused GET far.test/two: its Host header names another host")
    assert server.paths() == ["/one", "/two", "/one"]


@pytest.mark.parametrize("head", ["GET http://other.test/ HTTP/1.1\r\nHost: far.test",
                                  "GET .other.test/ HTTP/1.1\r\nHost: far.test",
                                  "CONNECT other.test:443 HTTP/1.1\r\nHost: far.test",
                                  "GET / HTTP/1.1\r\nHost: far.test\r\nHost: other.test"])
def test_a_request_cannot_name_another_host_in_another_place(w, net, head):
    server = net.serve_http()
    visit = "body(talk('far.test', 80, %r))" % f"{head}\r\nConnection: close\r\n\r\n".encode()
    assert outside(w, visit) == "far"
    assert Client(w, "--allow", "far.test")(visit).startswith("berm: refused far.test:80: the request is malformed: ")
    assert server.connections == 1


@pytest.mark.parametrize("addresses", [["127.0.0.1"], ["::ffff:127.0.0.1"], [FAR, "127.0.0.1"]])
def test_a_name_at_loopback_needs_allow_private(w, net, addresses):
    net.addresses["near.test"] = addresses
    plain, secure = net.serve_http(address="127.0.0.1"), net.serve_https("near.test", address="127.0.0.1")
    visits = "[get('near.test'), outcome(get_tls, 'near.test')]"
    box = Client(w, "--rm", "--allow", "near.test")
    assert box(visits) == ["berm: cannot reach near.test:80: it is at a private address", CUT_OFF]
    assert "it is at a private address. To allow it: `berm run --allow-private near.test ...`" in box.finish()
    assert (plain.connections, secure.connections) == (0, 0)
    assert Client(w, "--allow-private", "near.test")(visits) == ["far", "far"]


@pytest.mark.parametrize("address, word, other", [(FAR, FAR, "203.0.113.11"), (FAR_6, f"[{FAR_6}]", "2001:db8::11")])
def test_an_address_is_reached_only_if_it_is_allowed_itself(w, net, address, word, other):
    net.addresses["far.test"] = [other]
    named, unnamed = net.serve_http(address=address), net.serve_http(address=other)
    visits = f"[outcome(lambda: body(talk(host, 80, request({word!r})))) for host in {[address, other]}]"
    assert outside(w, visits) == ["far", "far"]
    assert Client(w, "--allow", word, "--allow", "far.test")(visits) == ["far", "ENETUNREACH"]
    assert (named.connections, unnamed.connections) == (2, 1)


def test_ipv6_a_dead_address_and_an_address_that_changes_are_followed(w, net):
    servers = [net.serve_http(address=address) for address in (FAR_6, FAR, "203.0.113.11")]
    box = Client(w, "--allow", "far.test")
    for step, addresses in enumerate([[FAR_6], [FAR], ["2001:db8::99", "203.0.113.99", "203.0.113.11"]]):
        net.addresses["far.test"] = addresses
        assert box(f"get('far.test', 80, '/{step}')") == "far"
    assert [server.paths() for server in servers] == [["/0"], ["/1"], ["/2"]]
    net.addresses["far.test"] = ["127.0.0.1"]
    assert box("get('far.test')") == "berm: cannot reach far.test:80: it is at a private address"


def test_a_host_that_is_down_or_unknown_is_not_called_refused(w, net):
    net.addresses["gone.test"] = []
    box = Client(w, "--allow", "far.test", "--allow", "gone.test")
    assert box("get_tls('far.test')") == CUT_OFF
    assert "the host cannot look gone.test up" in box("get('gone.test')")
    summary = box.finish()
    assert "far.test:443: could not be reached: " in summary and "Connection refused" in summary
    assert decisions(w, "deny") == []


def test_either_side_can_stop_writing_and_go_on_reading(w, net, either_way):
    data, heard = bytes(range(256)) * 20000, []

    def listen_first(connection, server):
        connection.sendall(hashlib.sha256(read_to_end(connection)).hexdigest().encode())

    def speak_first(connection, server):
        connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)
        heard.append(read_to_end(connection).decode())

    net.serve(listen_first, 7001)
    net.serve(speak_first, 7002)
    digest = hashlib.sha256(data).hexdigest()
    box = Client(w, "--allow", "far.test:7001", "--allow", "far.test:7002")
    assert box("link = dial('far.test', 7001)", "link.sendall(bytes(range(256)) * 20000)",
               "link.shutdown(socket.SHUT_WR)", "rest(link)") == digest
    box("link = dial('far.test', 7002)", "data = rest(link.dup()).encode('latin-1')",
        "link.sendall(hashlib.sha256(data).hexdigest().encode())")
    box.finish()
    assert wait_until(lambda: heard, "the last words arrived") == [digest]


def test_a_server_can_speak_first(w, net, either_way):
    def greet(connection, server):
        connection.sendall(b"220 ready\r\n")
        echo(connection, server)

    net.serve(greet, 25)
    box = Client(w, "--allow", "far.test:25")
    assert box("link = dial('far.test', 25)", r"until(link, b'\n')") == "220 ready\r\n"
    assert box(r"link.sendall(b'EHLO box\r\n')", r"until(link, b'\n')") == "EHLO box\r\n"


@pytest.mark.parametrize("message", [b"PING\r\n", b"no line end", b"\x16\x01\0\0 a length of 278",
                                     b'{"path": "src/http/client.py"}\n'], ids=["line", "word", "length", "json"])
def test_other_protocols_pass_on_other_ports(w, net, message):
    net.serve(echo, 7000)
    box = Client(w, "--allow", "far.test:7000")
    assert box("link = dial('far.test', 7000)", f"link.sendall({message})", "link.recv(100).hex()") == message.hex()


def test_a_client_that_pauses_before_its_request_reaches_a_server_that_takes_one_connection_at_a_time(w, net):
    turn = threading.Lock()

    def one_at_a_time(connection, server):
        if turn.acquire(timeout=5):
            Recorder(connection, ("", 0), server)
            turn.release()

    server = net.serve(one_at_a_time, 8080)
    box = Client(w, "--allow", "far.test:8080")
    box("link = dial('far.test', 8080)", "None")
    wait_until(turn.locked, "the server took the connection")
    assert box("link.sendall(request('far.test:8080'))", "body(rest(link))") == "far"
    assert server.paths() == ["/"]


def test_a_websocket_carries_frames_both_ways(w, net, either_way):
    class Upgrading(Recorder):
        def respond(self):
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
                             b"\x01\x05first")
            echo(self.connection, self.server)
            self.close_connection = True

    server = net.serve_http(Upgrading)
    upgrade = b"GET /live HTTP/1.1\r\nHost: far.test\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
    box = Client(w, "--allow", "far.test")
    reply = box("link = dial('far.test', 80)", f"link.sendall({upgrade})", "until(link, b'first')")
    assert reply.startswith("HTTP/1.1 101 ") and reply.endswith("\r\n\r\n\x01\x05first")
    assert box(r"link.sendall(b'\0\4more')", "link.shutdown(socket.SHUT_WR)", "rest(link)") == "\0\4more"
    assert server.requests[0]["headers"]["Upgrade"] == "websocket"


def test_a_redirect_to_an_unlisted_host_is_named_with_a_command_that_works(w, net):
    class Redirecting(Recorder):
        def respond(self):
            self.reply(b"file\n", *([302, {"Location": "https://cdn.test/file"}] if self.path == "/" else []))

    server = net.serve_https("far.test", "cdn.test", handler=Redirecting)
    fetch = "curl -sSL https://far.test/"
    done = w.box(fetch, "--name", "mine", "--allow", "far.test", status=6)
    assert "refused cdn.test: it is not an allowed host. To allow it: `berm resume mine --allow cdn.test`" in done.err
    assert server.paths() == ["/"]
    assert w.berm("resume", "mine", "--allow", "cdn.test").out == "file\n"


@pytest.mark.parametrize("own_first", [True, False])
@pytest.mark.parametrize("family, port", [("AF_INET", 80), ("AF_INET6", 8080)])
def test_the_projects_own_server_can_listen_on_an_allowed_port(w, net, family, port, own_first):
    server = net.serve_http(port=port)
    listen = f"own = socket.socket(socket.{family}); own.bind(('', {port})); own.listen()"
    visit = f"reply = get('far.test', {port})"
    box = Client(w, "--allow", f"far.test:{port}")
    assert box(*([listen, visit] if own_first else [visit, listen]), f"[reply, get('far.test', {port})]") == ["far"] * 2
    assert box(f"link = dial('127.0.0.1', {port})", "own.accept()[0].sendall(b'own')", "rest(link)") == "own"
    assert server.connections == 2


PROXY = "203.0.113.80"
PROXY_URL = f"http://tester:{SECRET}%40@{PROXY}:3128"
PROXY_TOKEN = base64.b64encode(f"tester:{SECRET}@".encode()).decode()


def serve_proxy(net):
    class Proxy(Recorder):
        def respond(self):
            if self.path.endswith("/broken"):
                return self.reply(f"This request failed:\n{self.headers}".encode(), 503)
            if self.command != "CONNECT":
                return self.reply(b"proxied\n")
            far = net.socket()
            far.connect((FAR, 443))
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            in_background(pump, self.connection, far)
            pump(far, self.connection)
            self.close_connection = True

    def pump(source, sink):
        try:
            while data := source.recv(1 << 16):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            pass

    return net.serve_http(Proxy, 3128, PROXY)


def test_the_hosts_proxy_is_followed_and_its_password_stays_outside(w, net):
    proxy, plain, secure = serve_proxy(net), net.serve_http(), net.serve_https("far.test", "a.direct.test")
    net.addresses["far.test"] = []  # only the proxy knows it
    env = {"HTTPS_PROXY": PROXY_URL, "HTTP_PROXY": PROXY_URL, "NO_PROXY": "r.test, .direct.test"}
    box = Client(w, "--allow", "far.test", "--allow", "*.direct.test", env=env)
    assert box("[outcome(how, host) for host in ('far.test', 'a.direct.test', 'no.test') for how in (get, get_tls)]"
               ) == ["proxied", "far", "far", "far", NO_NAME, NO_NAME]
    assert proxy.paths() == ["http://far.test/", "far.test:443"]
    assert [request["headers"]["Proxy-Authorization"] for request in proxy.requests] == [f"Basic {PROXY_TOKEN}"] * 2
    assert [request["headers"]["Proxy-Authorization"] for request in plain.requests + secure.requests] == [None] * 3
    seen = box("subprocess.getoutput('cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline')")
    assert "HOME=" in seen
    assert SECRET not in seen + box.finish() + w.berm("log", "mine").out
    assert w.attempt(f"grep -rlF {SECRET}%40 {w.data}").out == ""


def test_a_proxy_that_quotes_the_request_does_not_give_its_password_away(w, net):
    proxy = serve_proxy(net)
    assert PROXY_TOKEN in w.host("curl -s http://far.test/broken", env={"http_proxy": PROXY_URL})
    done = w.box("curl -si http://far.test/broken", "--allow", "far.test", env={"http_proxy": PROXY_URL})
    assert proxy.paths() == ["http://far.test/broken"] * 2
    assert done.out.startswith("HTTP/1.1 503") and PROXY_TOKEN not in done.out


def test_a_proxy_that_is_down_or_unusable_is_named_and_never_passed_by(w, net):
    server = net.serve_http()
    done = w.box("curl -s http://far.test/", "--allow", "far.test", env={"http_proxy": PROXY_URL})
    assert done.out.startswith("berm: cannot reach far.test:80: the host's proxy: ")
    unusable = w.box("true", "--allow", "far.test", env={"ALL_PROXY": PROXY_URL.replace("http", "socks5")}, status=125)
    assert "name a proxy that berm cannot use" in unusable.err
    assert SECRET not in done.out + done.err + unusable.err and server.connections == 0


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"])
def test_a_company_authority_reaches_the_box_without_its_key(w, net, variable):
    server = net.serve_https("far.test")
    key = net.authority.with_suffix(".key").read_text()
    bundle = w.write(w.home / "company.pem", key + net.authority.read_text())
    del w.env["SSL_CERT_FILE"], w.env["CURL_CA_BUNDLE"]
    w.box("curl -sS https://far.test/", "--allow", "far.test", status=60)
    done = w.box(f'curl -sS https://far.test/; cat "${variable}" /etc/berm/*.pem; ! cat {bundle}',
                 "--allow", "far.test", env={variable: str(bundle)})
    assert done.out.startswith("far\n") and net.authority.read_text() in done.out
    assert key.splitlines()[1] not in done.out and server.paths() == ["/"]


@pytest.mark.parametrize("option, value, reason", [
    ("--allow", "", "is not a host name"),
    ("--allow", "a..test", "is not a host name"),
    ("--allow", "bücher.test", "goes in its xn-- form"),
    ("--allow", "https://far.test", "not a URL or a range"),
    ("--allow", "203.0.113.0/24", "not a URL or a range"),
    ("--allow", "*", "a wildcard stands only in front of a domain"),
    ("--allow", "*far.test", "a wildcard stands only in front of a domain"),
    ("--allow", f"*.{FAR}", "an address takes no wildcard"),
    ("--allow", "far.test:0", "port"),
    ("--allow", "far.test:65536", "port"),
    ("--allow", "far.test:", "port"),
    ("--allow", "127.1", "an unusual spelling"),
    ("--allow", "0x7f000001", "an unusual spelling"),
    ("--allow", "127.0.0.1", "is a private address. Use --allow-private"),
    ("--allow", "[::ffff:127.0.0.1]", "is a private address. Use --allow-private"),
    ("--allow", "localhost:8080", "is a private address. Use --allow-private"),
    ("--allow-private", "@npm", "a preset is for downloads"),
    ("--publish", "0.0.0.0:8080", "the host's loopback only"),
    ("--publish", "8080:", "port"),
])
def test_a_bad_value_is_refused_before_anything_runs(w, net, option, value, reason):
    done = w.box("echo ran", option, value, status=125)
    assert done.out == "" and done.err.startswith("berm: ") and reason in done.err
    assert w.json("ls") == []
