"""A running task's network: changing it, the gateway's own life, and clients that misbehave."""

import os
import signal
import socket
from pathlib import Path

import pytest
from terminals import Terminal
from test_allow import CUT_OFF, NO_NAME, Client, decisions, echo, either_way  # noqa: F401
from world import PATIENCE, wait_until

PING = (r"link.sendall(b'ping\n')", r"link.recv(5).decode()")


def status_of(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def gateways(w):
    """A gateway has no environment, so it is known by its parent."""
    parents = {str(pid) for pid in (*w.own_processes(), *(one.pid for one in w.started if one.poll() is None))}
    statuses = (status_of(folder.name) for folder in Path("/proc").glob("[0-9]*"))
    return [int(one["Pid"]) for one in statuses
            if one.get("Name") == "berm-gateway" and one["PPid"] in parents and not one["State"].startswith("Z")]


def serve_echo(net, port):
    """Its `requests` gets an entry when a connection ends."""

    def handle(connection, server):
        try:
            echo(connection, server)
        finally:
            server.requests.append("ended")

    return net.serve(handle, port)


def test_allow_and_revoke_change_a_running_task_and_are_logged(w, net, either_way):
    server = net.serve_http()
    box = Client(w)
    assert box("get('far.test')") == NO_NAME
    assert w.berm("allow", "mine", "far.test").err == "berm: allowed far.test\n"
    assert box("address = socket.gethostbyname('far.test')", "get('far.test')") == "far"
    assert w.berm("revoke", "mine", "far.test").err == "berm: revoked far.test, and ended its open connections\n"
    assert box("[outcome(get, 'far.test'), outcome(talk, address, 80, request('far.test'))]") == [NO_NAME, CUT_OFF]
    assert server.connections == 1
    w.berm("allow", "mine", "far.test")
    assert box("get('far.test')") == "far"
    box.finish()
    assert "no network but far.test, allowed while it ran" in w.berm("show", "mine").out
    assert decisions(w, "allow") == ["allowed far.test", "GET far.test/"] * 2
    assert decisions(w, "deny") == ["far.test: it is not an allowed host", "revoked far.test",
                                    "far.test: it is not an allowed host",
                                    "far.test:80: it is not an allowed host and port"]


def test_revoke_ends_that_hosts_connections_and_no_others(w, net, either_way):
    server = serve_echo(net, 7000)
    box = Client(w, "--allow", "*.far.test:7000")
    assert box("kept = link = dial('kept.far.test', 7000)", *PING) == "ping\n"
    assert box("link = dial('lost.far.test', 7000)", *PING) == "ping\n"
    w.berm("revoke", "mine", "lost.far.test")
    wait_until(lambda: server.requests, "the server saw the connection end")
    assert box("rest(link)") == CUT_OFF  # a clean end would make a cut download look whole
    assert box("link = kept", *PING) == "ping\n"
    assert box("dial('lost.far.test', 7000)") == NO_NAME
    assert (server.connections, server.requests) == (2, ["ended"])


def test_an_allowance_runs_out_and_leaves_a_lasting_one_alone(w, net):
    brief, lasting = serve_echo(net, 7000), serve_echo(net, 7001)
    box = Client(w, "--allow", "far.test:7001")
    w.berm("allow", "mine", "far.test:7001", "--for", "1s")
    assert box("kept = link = dial('far.test', 7001)", *PING) == "ping\n"

    def connect_in_time():
        assert "allowed far.test:7000 for 1s" in w.berm("allow", "mine", "far.test:7000", "--for", "1s").err
        return box("link = dial('far.test', 7000)", *PING) == "ping\n"

    wait_until(connect_in_time, "the allowance was used")
    assert box("rest(link)") == CUT_OFF
    wait_until(lambda: len(brief.requests) == brief.connections, "the server saw the connection end")
    assert box("talk('far.test', 7000)") == CUT_OFF
    assert box("link = kept", *PING) == "ping\n" and lasting.requests == []
    assert "far.test:7000 was allowed for a time, which has run out" in decisions(w, "deny")


def test_a_private_address_can_be_allowed_later(w, net):
    net.addresses["near.test"] = ["127.0.0.1"]
    server = net.serve_http(address="127.0.0.1")
    box = Client(w, "--allow", "near.test")
    assert box("get('near.test')") == "berm: cannot reach near.test:80: it is at a private address"
    w.berm("allow", "mine", "near.test", "--private")
    assert box("get('near.test')") == "far" and server.connections == 1


def test_a_change_that_cannot_be_made_says_why_and_changes_nothing(w, net):
    server = net.serve_http()
    box = Client(w, "--allow", "far.test")
    for words, status, reason in [
        (["allow", "https://other.test"], 2, "not a URL or a range"),
        (["allow", "other.test", "--for", "soon"], 2, "--for: "),
        (["allow", "other.test", "--for", "0s"], 2, "--for: "),
        (["allow", "other.test", "--read"], 2, "needs a certificate authority"),
        (["allow", "203.0.113.10"], 2, "an address can be opened only when a sandbox starts"),
        (["revoke", "other.test"], 1, "no rule of mine allows other.test"),
        (["publish", "0.0.0.0:8080"], 2, "the host's loopback only"),
    ]:
        assert reason in w.berm(words[0], "mine", *words[1:], status=status).err
    assert box("[outcome(get, host) for host in ('far.test', 'other.test')]") == ["far", NO_NAME]
    box.finish()
    assert "not running" in w.berm("allow", "mine", "other.test", status=1).err
    assert server.connections == 1


def test_revoking_a_port_that_was_never_open_does_not_claim_success(w, net):
    Client(w, "--allow", "far.test")
    assert "nothing to revoke" in w.berm("revoke", "mine", "far.test:8080", status=1).err


def test_a_task_cannot_allow_itself_a_host(w, net):
    server = net.serve_http()
    box = Client(w)
    assert box(f"subprocess.getstatusoutput('{w.program} allow mine far.test')[0]") != 0
    assert box("get('far.test')") == NO_NAME and server.connections == 0
    w.berm("allow", "mine", "far.test")
    assert box("get('far.test')") == "far"


@pytest.mark.parametrize("later", [False, True])
def test_a_published_port_is_on_the_hosts_loopback_only_until_the_task_ends(w, net, later):
    def knock(address, port):
        link = net.socket()
        link.settimeout(PATIENCE)
        link.connect((address, port))
        return link

    box = Client(w, *([] if later else ["--publish", "8081:3000"]))
    box("own = socket.create_server(('127.0.0.1', 3000))", "None")
    if later:
        assert w.berm("publish", "mine", "8081:3000").err == "berm: port 3000 of mine is at 127.0.0.1:8081\n"
    link = knock("127.0.0.1", 8081)
    link.sendall(b"in\n")
    assert box("link = own.accept()[0]", "link.sendall(b'out')", r"until(link, b'\n')") == "in\n"
    assert link.recv(3, socket.MSG_WAITALL) == b"out"
    net.serve(echo, 8082, "0.0.0.0")
    knock("203.0.113.10", 8082)  # a listener on every address would be found
    for closed in [("203.0.113.10", 8081), ("127.0.0.1", 3000)]:
        with pytest.raises(ConnectionRefusedError):
            knock(*closed)
    assert "Choose another port of the host, as in 8081:3000" in w.berm("publish", "mine", "8082:3000", status=2).err
    box.finish()
    with pytest.raises(ConnectionRefusedError):
        knock("127.0.0.1", 8081)
    assert decisions(w, "allow") == ["published port 3000 as 127.0.0.1:8081"]


def test_the_gateway_starts_at_the_first_connection_confined_and_ends_with_the_task(w, net):
    net.serve_http()
    box = Client(w, "--allow", "far.test")
    assert box("get('other.test')") == NO_NAME and gateways(w) == []
    assert box("get('far.test')") == "far"
    (gateway,) = gateways(w)
    status = status_of(gateway)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert int(status["Seccomp_filters"]) > int(status_of("self")["Seccomp_filters"])
    assert int(status["CapEff"], 16) == int(status["CapPrm"], 16) == 0
    assert "0" not in status["Uid"].split() + status["Gid"].split() + status["Groups"].split()
    # The files of a process that cannot be dumped do not belong to its user.
    assert os.stat(f"/proc/{gateway}/mem").st_uid != int(status["Uid"].split()[0])
    box.finish()
    wait_until(lambda: status_of(gateway).get("State", "Z").startswith("Z"), "the gateway ended")


def test_without_its_gateway_a_task_has_no_network_and_the_user_is_told(w, net, either_way):
    server = serve_echo(net, 7000)
    box = Client(w, "--allow", "far.test:7000")
    assert box("address = socket.gethostbyname('far.test')", "link = dial(address, 7000)", *PING) == "ping\n"
    (gateway,) = gateways(w)
    os.kill(gateway, signal.SIGKILL)
    wait_until(lambda: any("the gateway has ended" in line for line in decisions(w, "deny")), "the loss was logged")
    assert box("rest(link)") in ("", CUT_OFF)
    assert box("[outcome(talk, host, 7000) for host in ('far.test', address)]") == [NO_NAME, CUT_OFF]
    assert "the task's gateway has ended" in w.berm("allow", "mine", "far.test", status=2).err
    assert gateways(w) == [] and server.connections == 1
    assert "so the task has no network from here on" in box.finish()


def test_ctrl_c_spares_the_gateway(w, net):
    server = net.serve_http()
    w.write("wait.sh", "trap 'curl -s http://far.test/after; exit' INT\ncurl -s http://far.test/before\n"
                       "while :; do sleep 0.05; done\n")
    terminal = Terminal(w)
    try:
        # With its streams redirected, berm leaves the terminal to send the signal to the whole job.
        for streams in ("", "</dev/null 2>&1 | (trap '' INT; cat)"):
            terminal.start(f"{' '.join(w.prefix)} env -C {w.project} berm run --allow far.test -- sh wait.sh {streams}")
            terminal.expect("far\r")
            terminal.type("\x03")
            terminal.expect("far\r")
            assert "the gateway has ended" not in terminal.expect("<host-prompt>")
    finally:
        terminal.close()
    assert server.paths() == ["/before", "/after"] * 2


def test_malformed_openings_are_refused_and_the_gateway_goes_on(w, net):
    server = net.serve_https("far.test")
    openings = [b"\x16\x03\x01\xff\xff", b"\x16\x03\x01\0\0", b"\x16\x03\x01\0\4\1\xff\xff\xff",
                b"\x16\x03\x01\0\6\1\0\0\2\3\3", b"\x16\x03\x01\0\4\2\0\0\0", b"\0\1\2\3", b"x" * 100000]
    box = Client(w, "--allow", "far.test")
    assert box(f"[outcome(talk, 'far.test', 443, opening) for opening in {openings}]") == [CUT_OFF] * len(openings)
    assert box("get_tls('far.test')") == "far" and server.connections == 1
    box.finish()
    assert decisions(w, "deny") == [f"far.test:443: {reason}" for reason in (
        "its TLS hello is malformed", "it speaks neither TLS nor HTTP", "its first message is too long")]


def test_slow_clients_are_turned_away_and_hold_up_nobody(w, net):
    plain, secure = net.serve_http(), net.serve_https("far.test")
    box = Client(w, "--allow", "far.test")
    assert box("slow = [dial('far.test', port) for port in (443, 443, 80)]", r"slow[1].sendall(b'\x16\3\1\1\0\1')",
               r"slow[2].sendall(b'GET / HTTP/1.1\r\nHost: far')", "[get('far.test'), get_tls('far.test')]"
               ) == ["far", "far"]
    assert box("[body(outcome(rest, link)) for link in slow]") == [
        "", CUT_OFF, "berm: refused far.test:80: the request is malformed: it took too long"]
    assert (plain.connections, secure.connections) == (1, 1)
    box.finish()
    assert "far.test:443: its TLS hello was cut short, or too slow" in decisions(w, "deny")


def test_a_flood_of_look_ups_leaves_a_bounded_log_and_summary(w, net):
    net.serve_http()
    box = Client(w, "--allow", "far.test")
    assert box("list({outcome(get, f'{number}.flood.test') for number in range(3000)})") == [NO_NAME]
    assert net.lookups == [] and box("get('far.test')") == "far"
    summary = box.finish()
    assert summary.count("refused ") <= 13 and "more was refused: see `berm log mine`" in summary
    assert decisions(w, "deny")[2000:] == ["more than 2000 such decisions; the rest are not logged"]
    assert decisions(w, "allow") == ["GET far.test/"]


def test_malformed_look_ups_are_dropped_and_leave_nothing_on_the_terminal(w, net):
    net.serve_http()
    head = b"id\1\0\0\1\0\0\0\0\0\0"
    packets = [b"", b"x", head, head + b"\xc0\x0c\0\1\0\1", head + b"\x3fshort", head + b"\0\0\1\0\1",
               head + b"\6\x1b[2J\xff\0\4test\0\0\1\0\1", head + b"\1a" * 600]
    box = Client(w, "--allow", "far.test")
    assert box("resolver = open('/etc/resolv.conf').read().split('nameserver')[1].split()[0]",
               f"for packet in {packets}: socket.socket(type=socket.SOCK_DGRAM).sendto(packet, (resolver, 53))",
               "get('far.test')") == "far"
    assert "\x1b" not in box.finish()
    assert decisions(w, "deny") == [] and set(net.lookups) == {"far.test"}


def test_the_user_is_told_when_a_wildcard_runs_out_of_addresses(w, net):
    net.serve_http()
    box = Client(w, "--allow", "*.far.test")
    answers = box("[outcome(socket.gethostbyname, f'{number}.far.test') for number in range(1030)]")
    assert answers.index(NO_NAME) == 1024 and box("get('0.far.test')") == "far"
    assert "1024" in box.finish()


MANY_FILES = "import resource; resource.setrlimit(7, [resource.getrlimit(7)[1]] * 2)"


def test_a_burst_of_first_connections_is_served(w, net, either_way):
    server = net.serve_http()
    box = Client(w, "--allow", "far.test")
    assert box("address = socket.gethostbyname('far.test')", "links = [dial(address, 80) for _ in range(400)]",
               "[outcome(lambda: link.sendall(request('far.test')) or body(rest(link))) for link in links]"
               ) == ["far"] * 400
    assert len(server.requests) == 400


def test_a_flood_of_connections_is_refused_past_a_limit_and_the_network_recovers(w, net):
    server = net.serve_http()
    box = Client(w, "--allow", "far.test")
    assert box(MANY_FILES, "get('far.test')") == "far"
    box("address = socket.gethostbyname('far.test')", "links = [outcome(dial, address, 80) for _ in range(2200)]", "0")
    refusal = "far.test:80: 2048 connections are open already"
    wait_until(lambda: decisions(w, "deny"), "the flood was refused")
    assert server.connections == 1
    box("links.clear()")
    wait_until(lambda: box("get('far.test')") == "far", "the network recovered")
    box.finish()
    assert decisions(w, "deny") == [refusal]
