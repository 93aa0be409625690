"""--secret: the task holds a placeholder, and the key goes only to its own host."""

import base64
import gzip
import re
import threading
from urllib.parse import quote

import pytest
from internet import Recorder
from raw_http import Chunker, Client, request
from world import PATIENCE

HOST, OTHER = "api.example", "other.example"
KEY = "dummy-key/5f0c+91aa7e3b6d24"
OPTION = ("--secret", f"API_KEY@{HOST}")


@pytest.fixture(autouse=True)
def key_on_the_host(w):
    w.env["API_KEY"] = KEY


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def start(w, *options, **how):
    client = Client(w, HOST, *OPTION, *options, **how)
    return client, client.call("variable", "API_KEY")


def bearer(key):
    return [f"Authorization: Bearer {key}"]


class Echo(Chunker):
    """Sends the Authorization header back."""

    def respond(self):
        given = self.headers.get("Authorization", "")
        if self.path == "/bytes":
            self.begin_chunks()
            for byte in f"{given}, dummy-k".encode():
                self.chunk(bytes([byte]))
            self.chunk(b"")
        elif self.path == "/gzip":
            self.reply(gzip.compress(given.encode()), headers={"Content-Encoding": "gzip"})
        elif self.path == "/first":
            self.reply(self.server.requests[0]["headers"]["Authorization"].encode())
        else:
            self.reply(given.encode(), headers={"X-Echo": given})


def test_the_key_is_nowhere_inside_or_in_berms_records(w, net):
    server = net.serve_https(HOST, handler=Echo)
    script = f"""env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc/berm/* 2>/dev/null || true
                 curl -fsS -H "Authorization: Bearer $API_KEY" "https://{HOST}/?key=$API_KEY" | tee reply"""
    done = w.box(script, "--name", "t", *OPTION)
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"
    assert re.search(r"^API_KEY=berm-placeholder-[0-9a-f]{32}$", done.out, re.M)
    shown = [done.out, done.err, w.host("git show agent/t"), w.berm("log", "t", "--json").out,
             w.berm("show", "t", "--json").out]
    assert f"GET {HOST}/" in shown[3]
    kept = [path.read_bytes().decode("latin-1") for path in w.data.rglob("*") if path.is_file()]
    assert kept and not any(form in text for text in shown + kept for form in (KEY, quote(KEY, safe="")))
    assert KEY in w.box(script, "--rm", "--env", "API_KEY", "--allow", HOST).out


def test_the_key_is_put_in_wherever_clients_send_one(w, net):
    server = net.serve_https(HOST)
    client, placeholder = start(w)
    forms = [("Authorization", lambda key: f"Bearer {key}"), ("Authorization", lambda key: f"token {key}"),
             ("x-api-key", str), ("X-Goog-Api-Key", str), ("PRIVATE-TOKEN", str),
             ("Authorization", lambda key: "Basic " + encoded(f"x-access-token:{key}")),
             ("Authorization", lambda key: "Basic " + encoded(f"{key}:"))]
    client.connect()
    for name, form in forms:
        assert client.again(request("GET", "/", HOST, [f"{name}: {form(placeholder)}"])).status == 200
        assert server.requests[-1]["headers"][name] == form(KEY)
    assert client.ask("GET", f"/?a=1&api_key={placeholder}&page_token=next").status == 200
    assert server.paths()[-1] == f"/?a=1&api_key={quote(KEY, safe='')}&page_token=next"


def test_the_key_is_not_put_where_the_server_might_publish_it(w, net):
    server = net.serve_https(HOST)
    client, placeholder = start(w)
    path = f"/{placeholder}?title={placeholder}"
    assert client.ask("POST", path, [*bearer(placeholder), f"User-Agent: {placeholder}"], placeholder).status == 200
    [seen] = server.requests
    assert seen["headers"]["Authorization"] == f"Bearer {KEY}"
    assert (seen["path"], seen["headers"]["User-Agent"], seen["body"]) == (path, placeholder, placeholder.encode())


def test_the_key_is_not_sent_over_plain_http(w, net):
    server = net.serve_http()
    client, placeholder = start(w, "--allow", HOST, port=80, secure=False)
    for path, headers in [("/", bearer(placeholder)), (f"/?key={placeholder}", []),
                          ("/", ["Authorization: Basic " + encoded(f"me:{placeholder}")])]:
        reply = client.ask("GET", path, headers)
        assert (reply.status, reply.body) == (403, f"berm: refused GET {HOST}/: API_KEY is sent only over TLS\n")
    assert client.ask("GET", "/no-key").status == 200
    assert server.paths() == ["/no-key"]


@pytest.mark.parametrize("option", ["--allow", "--allow-read"])
def test_another_host_gets_only_the_placeholder(w, net, option):
    server = net.serve_https(HOST, OTHER, "sub." + HOST)
    client, placeholder = start(w, option, OTHER, option, "sub." + HOST)
    reply = client.raw(request("GET", "/", OTHER, bearer(placeholder)))
    assert (reply.status, reply.body) == (403, f"berm: refused GET {HOST}/: its Host header names another host\n")
    for client.host in (HOST, OTHER, "sub." + HOST):
        assert client.ask("GET", "/", bearer(placeholder)).status == 200
    assert [seen["headers"]["Authorization"].split()[1] for seen in server.requests] == [KEY, placeholder, placeholder]


@pytest.mark.parametrize("name, signed, reason", [(HOST, False, "self-signed certificate"),
                                                  (OTHER, True, "hostname mismatch")])
def test_the_key_is_not_sent_to_an_unverified_server(w, net, name, signed, reason):
    server = net.serve_https(name, signed=signed)
    script = f'curl -ksS -H "Authorization: Bearer $API_KEY" https://{HOST}/'
    assert w.box(script, *OPTION).out == f"berm: cannot reach {HOST}:443: its certificate is not trusted ({reason})\n"
    assert server.requests == []
    assert w.host(script) == "far"
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"


def test_the_key_is_taken_out_of_replies(w, net):
    server = net.serve_https(HOST, handler=Echo)
    assert Client(w, HOST).ask("GET", "/bytes", bearer(KEY)).body == f"Bearer {KEY}, dummy-k"
    client, placeholder = start(w)
    for form in (lambda key: f"Bearer {key}", lambda key: "Basic " + encoded(f"me:{key}")):
        headers = [f"Authorization: {form(placeholder)}"]
        reply = client.ask("GET", "/", headers)
        assert reply.body == reply.headers["X-Echo"] == form(placeholder)
        assert client.again(request("GET", "/bytes", HOST, headers)).body == form(placeholder) + ", dummy-k"
        assert client.raw(request("GET", "/", HOST, headers).replace("1.1", "1.0")).body == form(placeholder)
        assert [seen["headers"]["Authorization"] for seen in server.requests[-3:]] == [form(KEY)] * 3


def test_a_basic_pair_that_a_later_reply_shows_is_taken_out(w, net):
    server = net.serve_https(HOST, handler=Echo)
    client, placeholder = start(w)
    for user in ("me", "you", "them"):  # each shifts the key within base64's groups
        server.requests.clear()
        assert client.ask("GET", "/", ["Authorization: Basic " + encoded(f"{user}:{placeholder}")]).status == 200
        real = encoded(f"{user}:{KEY}")
        assert server.requests[0]["headers"]["Authorization"] == f"Basic {real}"
        shown = client.ask("GET", "/first").body
        assert shown.startswith("Basic ") and real[12:-8] not in shown


def test_a_key_is_taken_out_in_its_escaped_forms(w, net):
    forms = [quote(KEY, safe=""), encoded(KEY), quote(KEY, safe="").lower(), KEY.replace("/", "\\/"),
             KEY.replace("+", "\\u002B")]

    class Escapes(Recorder):
        def respond(self):
            self.reply(" ".join(forms).encode())

    net.serve_https(HOST, handler=Escapes)
    assert Client(w, HOST, "--allow", HOST).ask("GET", "/").body.split() == forms
    client, placeholder = start(w)
    assert client.ask("GET", "/").body.split() == [placeholder] * len(forms)


def test_a_compressed_reply_is_not_asked_for_and_not_passed_on(w, net):
    server = net.serve_https(HOST, handler=Echo)
    control = Client(w, HOST).ask("GET", "/gzip", bearer(KEY))
    assert KEY.encode() in gzip.decompress(control.body.encode("latin-1"))
    client, placeholder = start(w)
    reply = client.ask("GET", "/gzip", [*bearer(placeholder), "Accept-Encoding: gzip"])
    assert (reply.status, reply.body) == (
        502, f"berm: refused GET {HOST}/gzip: the reply is compressed, so a key could not be taken out of it\n")
    assert server.requests[-1]["headers"].get_all("Accept-Encoding") == ["identity"]


def test_other_keys_are_refused(w, net):
    server = net.serve_https(HOST)
    client, own = start(w)
    foreign = "dummy-key-of-another-account"
    cases = [("/", bearer(foreign)), ("/", [f"x-api-key: {foreign}"]), ("/", bearer(own + "x")),
             ("/", bearer(own) + bearer(foreign)), ("/", [*bearer(own), f"X_API_KEY: {foreign}"]),
             ("/", [f"Authorization: {foreign} {own}"]), ("/", ["Authorization: Basic !"]),
             *[("/", ["Authorization: Basic " + encoded(pair)])
               for pair in (f"me:{foreign}", f"{foreign}:{own}", f"{own}:{foreign}")],
             *[(f"/?{name}={foreign}", bearer(own)) for name in ("key", "a=1;access_token", "%6Bey")]]
    reason = "it carries a key that is not the task's own. Only $API_KEY may be sent to this host"
    for path, headers in cases:
        reply = client.ask("GET", path, headers)
        assert (reply.status, reply.body) == (403, f"berm: refused GET {HOST}/: {reason}\n"), (path, headers)
    assert client.ask("TRACE", "/", bearer(own)).body.endswith(": TRACE would send the key back\n")
    assert server.requests == []
    assert client.ask("GET", "/", [f"Cookie: account={foreign}"]).status == 200
    assert "Cookie" not in server.requests[0]["headers"]
    control = Client(w, HOST, "--allow", HOST)
    assert [control.ask("GET", *case).status for case in cases] == [200] * len(cases)


def test_a_key_does_not_open_a_download_only_host_for_uploads(w, net):
    server = net.serve_https(HOST)
    client, placeholder = start(w, "--allow-read", HOST)
    assert client.ask("GET", "/read", bearer(placeholder)).status == 200
    assert client.ask("POST", "/up", bearer(placeholder), "data").body.endswith("and this is an upload\n")
    assert [(seen["path"], seen["headers"]["Authorization"]) for seen in server.requests] == [
        ("/read", f"Bearer {KEY}")]


def test_a_stream_stays_live_and_a_key_split_across_a_pause_is_taken_out(w, net):
    go_on = threading.Event()

    class Events(Chunker):
        def respond(self):
            self.begin_chunks()
            self.chunk(f"data: one\n{KEY[:12]}".encode())
            go_on.wait(2 * PATIENCE)
            self.chunk(f"{KEY[12:]}\n".encode())
            self.chunk(b"")

    net.serve_https(HOST, handler=Events)
    client, placeholder = start(w)
    client.connect()
    client.call("send", request("GET", "/", HOST, bearer(placeholder)))
    assert client.call("line") == "data: one\n"
    go_on.set()
    assert client.call("read") == placeholder + "\n"


def test_a_websocket_gets_the_key_and_its_frames_keep_their_length(w, net):
    class Socket(Recorder):
        def respond(self):
            self.close_connection = True
            self.wfile.write(b"HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
            self.wfile.write(bytes([0x81, len(KEY) + 1]) + KEY.encode() + b"\n")

    server = net.serve_https(HOST, handler=Socket)
    client, placeholder = start(w)
    headers = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
               "Sec-WebSocket-Extensions: permessage-deflate"]
    client.connect()
    assert client.call("send", request("GET", "/", HOST, headers + bearer(placeholder)))[0] == 101
    assert client.call("rest") == f"\x81{len(KEY) + 1:c}{'*' * len(KEY)}\n"
    seen = server.requests[0]["headers"]
    assert (seen["Authorization"], seen["Connection"].lower(), seen["Upgrade"], seen["Sec-WebSocket-Extensions"]) == (
        f"Bearer {KEY}", "upgrade", "websocket", None)


def test_each_key_goes_only_to_its_own_host(w, net):
    w.env["OTHER_KEY"] = "dummy-second-key"
    server = net.serve_https(HOST, OTHER)
    client, placeholder = start(w, "--secret", f"OTHER_KEY@{OTHER}")
    client.host = OTHER
    assert client.ask("GET", "/", bearer(placeholder)).body.endswith("Only $OTHER_KEY may be sent to this host\n")
    assert client.ask("GET", "/", bearer(client.call("variable", "OTHER_KEY"))).status == 200
    assert [seen["headers"]["Authorization"] for seen in server.requests] == ["Bearer dummy-second-key"]


def test_resume_takes_the_key_from_the_host_again(w, net):
    server = net.serve_https(HOST)
    script = f'echo $API_KEY | tee -a work; curl -fsS -H "x-api-key: $API_KEY" https://{HOST}/'
    w.box(script, "--name", "t", *OPTION)
    done = w.berm("resume", "t", "--", "sh", "-ec", script, env={"API_KEY": "dummy-newer-key"})
    assert done.out.startswith("berm-placeholder-")
    del w.env["API_KEY"]
    assert "is not set on the host (API_KEY)" in w.berm("resume", "t", "--", "sh", "-ec", script, status=125).err
    assert [seen["headers"]["x-api-key"] for seen in server.requests] == [KEY, "dummy-newer-key"]


@pytest.mark.parametrize("word, value, reason", [
    ("API_KEY", KEY, "give NAME@HOST"), ("API_KEY@", KEY, "give NAME@HOST"),
    (f"API_KEY={KEY}@{HOST}", KEY, "never from a file or the command line"),
    (f"UNSET@{HOST}", KEY, "is not set on the host (UNSET)"),
    (f"API_KEY@{HOST}", "q7z", "is shorter than 8 characters"),
    (f"API_KEY@{HOST}", f"{KEY}\r\nX-More: 1", "has control characters")])
def test_a_bad_secret_stops_the_task_and_is_not_shown(w, net, word, value, reason):
    done = w.box("echo ran", "--secret", word, env={"API_KEY": value}, status=125)
    assert reason in done.err and done.out == ""
    assert value.split()[0] not in done.err
