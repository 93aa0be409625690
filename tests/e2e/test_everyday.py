"""Ordinary programs behave inside as they do outside."""

import random
import signal

import pytest
from machines import STARTING
from probes import PYTHON, inside, python
from world import wait_until


def test_streams_pass_byte_for_byte(w):
    data = bytes(range(256)) + b"\033]52;c;eA==\a\r\n\x1dd" + random.Random(1).randbytes(6_000_000)
    assert w.berm("run", "--", "cat", stdin=data).raw == data
    w.write(w.home / "input", data)
    w.host(f"{w.program} run -- sh -c 'cat >&2' < ~/input 2> ~/errors")
    errors = STARTING.sub("", (w.home / "errors").read_bytes().decode("latin-1")).encode("latin-1")
    assert errors[:len(data)] == data
    assert all(line.startswith(b"berm: ") for line in errors[len(data):].splitlines())


def test_a_command_that_ends_amid_endless_input_keeps_its_output_and_status(w):
    script = "exec 3<&0; cat <&3 >/dev/null & head -c 2000000 /dev/zero; exit 3"
    # The end races with the input, so once is not enough.
    for _ in range(6):
        done = w.attempt(f"{w.program} run --rm -- sh -c '{script}' < /dev/zero")
        assert (done.status, len(done.raw)) == (3, 2_000_000), done.err


def test_output_and_errors_on_one_pipe_keep_their_order(w):
    lines = w.host(f"{w.program} run -- sh -c 'for n in $(seq 200); do echo $n; echo $n >&2; done' 2>&1").splitlines()
    assert lines[:400] == [str(number) for number in range(1, 201) for _ in range(2)]


def test_arguments_arrive_unchanged(w):
    words = ["", "two words", "--name", "--", "$HOME", "*", "line\nbreak", "é"]
    assert w.berm("run", "--", "printf", "%s\\0", *words).out.split("\0")[:-1] == words


def test_output_arrives_while_the_command_runs(w):
    task = w.box_in_background("while read word; do echo got $word; done")
    for word in ("one", "two"):
        task.send(f"{word}\n")
        assert task.line() == f"got {word}"
    assert task.finish().status == 0


def test_exec_and_attach_pass_large_output_whole(w):
    task = w.box_in_background("read go; seq 300000", "--name", "mine")
    numbers = "".join(f"{number}\n" for number in range(1, 300001))
    assert w.berm("exec", "mine", "--", "cat", stdin=numbers.encode()).out == numbers
    watcher = w.start(["sh", "-c", f"{w.program} attach mine > ~/watched"])
    watched = w.home / "watched"
    wait_until(lambda: watched.exists() and watched.read_text(), "attach showed the earlier output")
    assert task.finish(b"go\n").out == numbers
    assert watcher.finish().status == 0 and watched.read_text() == "started\n" + numbers


def test_a_reader_that_starts_after_the_task_has_ended_loses_nothing(w):
    task = w.box_in_background("head -c 200000 /dev/zero", "--name", "mine")
    wait_until(lambda: w.json("show", "mine")["state"] == "finished", "the task ended")
    assert task.finish().raw == bytes(200000)


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 3", 3), ("exit 255", 255), ("kill -TERM $$", 143),
                                            ("kill -KILL $$", 137), ("kill -SEGV $$", 139)])
def test_the_status_is_the_commands(w, script, status):
    w.box(script, "--name", "mine", status=status)
    shown = w.json("show", "mine")
    assert (shown["exit_code"], shown["branch"]) == (status, None)


def test_a_missing_or_unrunnable_command_gives_a_shells_status(w):
    assert "berm: no-such-program: command not found" in w.berm("run", "--", "no-such-program", status=127).err
    assert "cannot be run: Permission denied" in w.berm("run", "--", "./README.md", status=126).err


def test_a_closed_output_pipe_ends_the_writer_and_keeps_its_work(w):
    done = w.attempt(f"({w.program} run --name mine -- sh -c 'touch new; exec yes' || echo status $? >&2) | head -n 1")
    assert done.out == "y\n" and done.err.endswith("status 141\n")
    assert w.host("git diff --name-only main agent/mine") == "new"


def test_output_that_cannot_be_written_is_an_error(w):
    assert w.attempt("/bin/echo hello > /dev/full").status == 1
    done = w.attempt(f"{w.program} run -- echo hello > /dev/full")
    assert done.status != 0 and "No space left on device" in done.err


def test_input_that_is_closed_or_never_read_holds_nothing_up(w):
    assert w.host(f"{w.program} run -- sh -c 'cat; echo done' <&-") == "done"
    assert w.host(f"yes | {w.program} run -- head -n 1") == "y"
    assert w.host(f"{w.program} run -- echo done < /dev/zero") == "done"


def test_a_background_process_that_holds_the_output_holds_nothing_up(w):
    assert w.box("sleep 1000 & echo done").out == "done\n"


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_to_berm_reaches_the_commands_handler(w, name):
    task = w.box_in_background(f"trap 'echo caught; exit 9' {name}; echo ready; sleep 1000 & wait")
    assert task.line() == "ready"
    task.process.send_signal(signal.Signals[f"SIG{name}"])
    done = task.finish()
    assert (done.status, done.out) == (9, "caught\n")


def test_no_signal_is_blocked_or_ignored_at_the_start(w):
    listing = "env --list-signal-handling true 2>&1"
    assert "USR1" in w.host(f"trap '' USR1; {listing}")
    assert w.box(listing).out == ""


def test_the_working_folder_and_umask_are_the_users(w):
    assert w.host(f"cd src/deep; umask 027; {w.program} run -- sh -c 'pwd; umask'") == f"{w.project}/src/deep\n0027"


def test_orphans_are_reaped(w):
    script = "pid=$(sh -c 'sleep 0.05 & echo $!'); while [ -e /proc/$pid ]; do sleep 0.02; done; echo gone"
    assert w.box(script).out == "gone\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_process_pools_and_shared_memory_work(w, method):
    assert inside(w, f"""
        import multiprocessing
        from multiprocessing.shared_memory import SharedMemory
        SharedMemory(create=True, size=1 << 20).unlink()
        with multiprocessing.get_context({method!r}).Pool(2) as pool:
            report(pool.map(abs, [-1, -2, -3]))
    """) == [1, 2, 3]


def test_private_sockets_and_servers_work(any_workspace):
    assert inside(any_workspace, """
        import asyncio
        asyncio.run(asyncio.sleep(0))
        results = []
        for address in ["/tmp/s", "/run/s", "s", "src/s", os.path.expanduser("~/s"), "\\0s", ("127.0.0.1", 80),
                        ("0.0.0.0", 8080)]:
            family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
            with socket.create_server(address, family=family), socket.socket(family) as client:
                results.append(outcome(client.connect, address))
        report(results)
    """) == ["ok"] * 8


def test_localhost_and_the_sandboxs_own_name_resolve(w):
    assert inside(w, """
        report([socket.getaddrinfo(name, 80, socket.AF_INET, flags=socket.AI_ADDRCONFIG)[0][4][0]
                for name in ("localhost", socket.gethostname())])
    """) == ["127.0.0.1"] * 2


def test_a_background_server_lives_until_the_task_ends(w):
    task = w.box_in_background("read go", "--name", "mine")
    w.berm("exec", "mine", "--", *python("""
        server = socket.create_server(("127.0.0.1", 8000))
        if os.fork() == 0:
            print("written after its command has ended", flush=server.accept()[0].send(b"hello"))
            server.accept()[0].send(b"again")
    """))
    fetch = python("print(socket.create_connection(('127.0.0.1', 8000)).recv(5).decode())")
    assert [w.berm("exec", "mine", "--", *fetch).out for _ in range(2)] == ["hello\n", "again\n"]
    assert task.finish(b"go\n").status == 0


def test_a_compiled_program_can_be_debugged_and_traced(w):
    w.write("main.c", "int twice(int n) { return 2 * n; }\nint main(void) { return twice(21) - 42; }\n")
    done = w.box("cc -g -o /tmp/main main.c; gdb -batch -ex 'break twice' -ex run -ex continue /tmp/main; "
                 "strace -f -o /tmp/trace mv src lib; cat /tmp/trace")
    assert "twice (n=21)" in done.out and "exited normally" in done.out
    assert any('"lib"' in line and "rename" in line and line.endswith("= 0") for line in done.out.splitlines())


def test_temporary_files_can_be_made_run_and_locked(w):
    done = w.box("for folder in /tmp /var/tmp /dev/shm ~; do file=$(mktemp -p $folder); cp /bin/echo $file; "
                 "chmod +x $file; flock $folder $file ran; done")
    assert done.out == "ran\n" * 4


def test_the_temporary_folders_have_the_usual_mode(w):
    assert w.box("stat -c %a /tmp /var/tmp /dev/shm").out == "1777\n" * 3


def test_the_standard_devices_and_process_substitution_work(w):
    script = "cat /dev/stdin <(echo two) > /dev/stdout; head -c 4 /dev/urandom | wc -c; echo three > /dev/stderr"
    done = w.berm("run", "--", "bash", "-ec", script, stdin=b"one\n")
    assert done.out == "one\ntwo\n4\n" and STARTING.sub("", done.err).startswith("three\n")


def test_a_command_can_open_terminals_of_its_own(w):
    assert w.berm("run", "--", PYTHON, "-c", "import pty; pty.spawn('tty')").out == "/dev/pts/0\r\n"


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_login_shell_keeps_the_users_path(w, shell):
    w.write(w.home / ".cargo/bin/tool", "#!/bin/sh\necho tool ran\n")
    w.env["PATH"] = f"{w.home}/.cargo/bin:{w.env['PATH']}"
    assert w.berm("run", "--", shell, "-lc", "echo $PATH; tool").out == f"{w.env['PATH']}\ntool ran\n"


def test_the_user_has_a_name_and_a_home(w):
    assert w.box('test "$(id -un)" = "$USER"; getent passwd "$USER" | cut -d: -f6').out == f"{w.home}\n"
