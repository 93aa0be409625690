"""--host-port opens one port of the host's loopback, and behaves like a direct connection."""

import hashlib
import random
import socket
import struct
import threading

import pytest
from probes import Server, greet, inside, outside, python, read_to_end, visit
from world import PATIENCE, wait_until


def echo(connection):
    while data := connection.recv(1 << 16):
        connection.sendall(data)


def dial(server):
    return f"socket.create_connection(('127.0.0.1', {server.port}))"


def test_only_the_named_port_is_open_and_the_log_shows_its_use(w, tier):
    with Server(greet) as named, Server(greet) as other:
        probes = [visit(socket.AF_INET, ("127.0.0.1", server.port)) for server in (named, other)]
        assert [outside(w, probe) for probe in probes] == ["hello", "hello"]
        done = w.berm("run", "--name", "mine", "--host-port", named.port, "--", *python("".join(probes)))
        assert done.out.split() == ['"hello"', '"ECONNREFUSED"']
        assert (named.accepted, other.accepted) == (2, 1)
    # Only seccomp notification, which gVisor lacks, shows a connection that failed.
    missed = [] if tier == "gvisor" else [(f"localhost:{other.port}: that server is on the host, and not in the sandbox", "deny")]
    assert [(event["subject"], event["decision"]) for event in w.events("mine") if event["kind"] == "network"] == [
        (f"localhost:{named.port}", "allow"), *missed]


def test_the_port_is_not_open_to_another_task(w):
    with Server(greet) as server:
        probe = visit(socket.AF_INET, ("127.0.0.1", server.port))
        w.box_in_background("read go", "--name", "mine", "--host-port", server.port)
        assert w.berm("exec", "mine", "--", *python(probe)).out == '"hello"\n'
        assert inside(w, probe) == "ECONNREFUSED"
        assert server.accepted == 1


@pytest.mark.parametrize("name", ["localhost", "host.docker.internal"])
def test_the_port_answers_to_the_usual_names(w, name):
    with Server(greet) as server:
        probe = f"report(socket.create_connection(({name!r}, {server.port})).recv(5).decode())"
        assert inside(w, probe, "--host-port", server.port) == "hello"


def test_a_server_on_ipv6_alone_is_reached_by_either_family(w):
    try:
        server = Server(greet, ("::1", 0), socket.AF_INET6)
    except OSError as error:
        pytest.skip(f"this machine has no IPv6 loopback: {error}")
    with server:
        for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
            assert inside(w, visit(family, (host, server.port)), "--host-port", server.port) == "hello"


def test_a_reply_streams_piece_by_piece(w):
    seen = threading.Semaphore(0)

    def trickle(connection):
        for number in range(3):
            connection.sendall(f"token {number}\n".encode())
            seen.acquire(timeout=PATIENCE)

    with Server(trickle) as server:
        probe = f"for line in {dial(server)}.makefile(): print(line, end='', flush=True)"
        task = w.start([w.program, "run", "--host-port", str(server.port), "--", *python(probe)])
        for number in range(3):
            assert task.line() == f"token {number}"
            seen.release()
        assert task.finish().status == 0


def test_a_large_body_passes_both_ways_at_once(w):
    with Server(echo) as server:
        digest = inside(w, f"""
            import hashlib, random, threading
            client = {dial(server)}
            def send():
                client.sendall(random.Random(1).randbytes(30_000_000))
                client.shutdown(socket.SHUT_WR)
            threading.Thread(target=send).start()
            report(hashlib.sha256(client.makefile("rb").read()).hexdigest())
        """, "--host-port", server.port)
    assert digest == hashlib.sha256(random.Random(1).randbytes(30_000_000)).hexdigest()


def test_the_task_can_finish_sending_and_still_hear_the_answer(w):
    with Server(lambda connection: connection.sendall(read_to_end(connection).upper())) as server:
        assert inside(w, f"""
            client = {dial(server)}
            client.sendall(b"question")
            client.shutdown(socket.SHUT_WR)
            report(client.makefile().read())
        """, "--host-port", server.port) == "QUESTION"


def test_the_server_can_finish_sending_and_still_hear_the_task(w):
    def listen_on(connection):
        connection.shutdown(socket.SHUT_WR)
        return read_to_end(connection)

    with Server(listen_on) as server:
        probe = f"client = {dial(server)}; client.sendall(client.recv(1) + b'late'); client.close(); input()"
        task = w.start([w.program, "run", "--host-port", str(server.port), "--", *python(probe)])
        assert wait_until(lambda: server.results, "the server heard the end") == [b"late"]
        assert task.finish(b"\n").status == 0


def test_what_a_command_sends_as_it_exits_still_arrives(w):
    # The exit races with the delivery, so once is not enough.
    with Server(lambda connection: len(read_to_end(connection))) as server:
        for size in [3, 1_000_000] * 4:
            w.berm("run", "--rm", "--host-port", server.port, "--", "bash", "-c",
                   f"head -c {size} /dev/zero > /dev/tcp/127.0.0.1/{server.port}")
            assert wait_until(lambda: server.results, "the connection arrived").pop() == size


def test_a_reset_is_not_taken_for_the_end_of_a_reply(w):
    def crash(connection):
        connection.recv(1)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))

    with Server(crash) as server:
        probe = f"client = {dial(server)}; client.send(b'x'); report(outcome(client.recv, 1))"
        assert outside(w, probe) == inside(w, probe, "--host-port", server.port) == "ECONNRESET"


def test_hundreds_of_connections_are_open_at_once_under_the_usual_descriptor_limit(w):
    with Server(echo) as server:
        probe = python(f"""
            clients = [{dial(server)} for _ in range(600)]
            for number, client in enumerate(clients):
                client.sendall(b"%03d" % number)
            report([int(client.recv(3)) for client in clients] == list(range(600)))
        """)
        command = ["prlimit", "--nofile=1024:", w.program, "run", "--host-port", str(server.port), "--", *probe]
        done = w.start(command).finish()
        assert done.out == "true\n", done


def test_closed_connections_do_not_count_against_later_ones(w):
    with Server(greet) as server:
        probe = f"report(sum({dial(server)}.recv(5) == b'hello' for _ in range(1200)))"
        assert inside(w, probe, "--host-port", server.port) == 1200


def test_a_stalled_connection_holds_up_no_other(w):
    with Server(echo) as server:
        assert inside(w, f"""
            stalled = {dial(server)}
            stalled.settimeout(0.2)
            try:
                for _ in range(200):
                    stalled.sendall(bytes(1 << 20))
            except TimeoutError:
                other = {dial(server)}
                other.send(b"x")
                report(other.recv(1).decode())
        """, "--host-port", server.port) == "x"


def test_a_closed_port_fails_the_connection_and_is_named_and_may_open_later(w):
    # Bound but not listening, so that nothing else can take the port.
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        server.settimeout(PATIENCE)
        port = server.getsockname()[1]
        task = w.start([w.program, "run", "--host-port", str(port), "--", *python(f"""
            for _ in range(2):
                try:
                    print(socket.create_connection(("127.0.0.1", {port})).recv(5).decode() or "failed", flush=True)
                except ConnectionError:
                    print("failed", flush=True)
                sys.stdin.readline()
        """)])
        assert task.line() == "failed"
        server.listen()
        task.send()
        with server.accept()[0] as connection:
            greet(connection)
        assert task.line() == "hello"
        assert f"port {port} of the host, and nothing was listening there" in task.finish().err


@pytest.mark.parametrize("port", ["0", "65536", "http", "localhost:80"])
def test_a_bad_port_is_explained_and_starts_nothing(w, port):
    done = w.box("echo ran", "--host-port", port, status=125)
    assert done.err.startswith("berm: --host-port: ") and port in done.err and done.out == ""
    assert w.json("ls") == []
