"""On a terminal, a task gets a private one that behaves like the user's."""

import os
import signal

import pytest
from machines import STARTING
from probes import processes_named, status_of
from terminals import PROMPT, Terminal
from world import wait_until

CTRL_C, CTRL_D, CTRL_Z, DETACH = "\x03", "\x04", "\x1a", "\x1dd"
ECHO = "echo ready; while read word; do echo got $word; done"


@pytest.fixture
def t(w):
    terminal = Terminal(w)
    yield terminal
    terminal.close()


def task(w, script, options=""):
    """The command line that runs `script` as the task `mine`."""
    w.write("script", f"#!/bin/sh\n{script}\n")
    return f"berm run --name mine {options} -- ./script"


def start(w, t, script):
    t.start(task(w, script))
    t.expect("ready")
    wait_until(t.is_raw, "berm took the keyboard")


def assert_answers(t, word):
    t.type(f"{word}\r")
    t.expect(f"got {word}")


def state(w):
    return w.json("show", "mine")["state"]


def test_the_task_has_a_terminal_but_not_the_users(w, t):
    script = "test -t 0 -a -t 1 -a -t 2 && echo controlling > /dev/tty; stat -Lc 'device %d.' /proc/self/fd/0"
    line = task(w, script)
    ours = f"device {os.fstat(t.slave).st_dev}."
    assert ours in t.run("./script")
    seen = t.run(line)
    assert "controlling\r\ndevice " in seen and ours not in seen


def test_the_task_starts_with_the_users_size_and_modes(w, t):
    t.resize(31, 97)
    t.run("stty erase ^H -ixon")
    assert STARTING.sub("", t.run(task(w, "stty size; stty -g"))).startswith("31 97\r\n" + t.run("stty -g"))


def test_a_resize_reaches_the_task(w, t):
    start(w, t, "trap 'stty size' WINCH; echo ready; while :; do sleep 1000 & wait; done")
    for rows, columns in ((50, 132), (10, 40)):
        t.resize(rows, columns)
        t.expect(f"{rows} {columns}")


def test_a_full_screen_program_gets_every_key_unchanged(w, t):
    keys = "\x03\x1a\x1c\x04\x13\r\x1b[A\x1dx\x7fé"
    start(w, t, f"stty raw -echo; echo ready; head -c {len(keys.encode())} | od -An -tx1 -w99")
    t.type(keys)
    assert keys.encode().hex(" ") in t.expect(PROMPT)


def test_ctrl_c_ends_the_command_and_keeps_its_work(w, t):
    start(w, t, "echo work > kept; echo ready; exec sleep 1000")
    t.type(CTRL_C)
    t.expect(PROMPT)
    assert t.status() == 130
    assert w.host("git show agent/mine:kept") == "work"


def test_ctrl_c_ends_a_command_that_waits_for_input(w, t):
    start(w, t, "echo ready; read never")
    t.type(CTRL_C)
    t.expect(PROMPT)
    assert t.status() == 130


def test_ctrl_d_sends_a_begun_line_and_ends_the_input_at_the_start_of_one(w, t):
    waits_first = "import os, select; select.select([0], [], []); print('select gave', os.read(0, 99))"
    start(w, t, f"""stty -echo; echo ready; tr a-z A-Z; echo first ended; read word; echo "read gave $? for $word"
                    python3 -c "{waits_first}"; cat; cat; echo both ended; read word; echo got $word
                    stty raw; echo raw; head -c 2 | od -An -tx1""")
    t.type(f"one\rtw{CTRL_D}o\r{CTRL_D}")
    assert t.expect("first ended").split() == ["ONE", "TWO"]
    t.type(f"half{CTRL_D}{CTRL_D}")
    t.expect("read gave 1 for half\r\n")
    t.type(CTRL_D)
    t.expect("select gave b''\r\n")
    t.type(CTRL_D * 2)
    assert t.expect("both ended") == ""
    assert_answers(t, "more")
    t.expect("raw")
    t.type(CTRL_D * 2)
    assert "04 04" in t.expect(PROMPT)


def test_a_command_that_catches_ctrl_c_goes_on_however_often_it_comes(w, t):
    start(w, t, "trap 'echo caught' INT; echo ready; while :; do sleep 0.05; done")
    for _ in range(3):
        t.type(CTRL_C)
        t.expect("caught")
    assert state(w) == "running"


def test_with_output_piped_a_second_ctrl_c_ends_a_command_that_ignores_the_first(w, t):
    t.start(task(w, "trap 'echo caught >&2' INT; echo ready >&2; while :; do sleep 0.05; done") + " > /dev/null")
    t.expect("ready")
    t.type(CTRL_C)
    t.expect("caught")
    t.type(CTRL_C)
    assert "mine was stopped" in t.expect(PROMPT)


def test_ctrl_z_stops_the_task_and_fg_goes_on_at_the_new_size(w, t):
    modes = t.modes()
    start(w, t, f"{ECHO}; stty size")
    for word in ("one", "two"):
        t.type(CTRL_Z)
        assert "Stopped" in t.expect(PROMPT)
        assert t.modes() == modes
        assert "T" in [status_of(pid)["State"][0] for pid in processes_named(w, "script")]
        t.resize(40, 100)
        t.start("fg")
        wait_until(t.is_raw, "berm took the keyboard again")
        assert_answers(t, word)
    t.type(CTRL_D)
    assert "40 100" in t.expect(PROMPT)
    assert t.status() == 0


@pytest.mark.parametrize("redirection", ["> /dev/null", "> /dev/null 2>&1", "< /dev/null"])
def test_ctrl_z_and_fg_work_with_streams_redirected(w, t, redirection):
    t.start(f"{task(w, 'exec sleep 1000')} {redirection}")
    (command,) = wait_until(lambda: processes_named(w, "sleep"), "the command started")
    t.type(CTRL_Z)
    assert "Stopped" in t.expect(PROMPT)
    wait_until(lambda: status_of(command)["State"][0] == "T", "the command stopped")
    t.start("fg")
    wait_until(lambda: status_of(command)["State"][0] == "S", "the command went on")
    t.type(CTRL_C)
    t.expect(PROMPT)
    assert t.status() == 130


def test_a_shell_inside_has_job_control_of_its_own(w, t):
    t.start("berm shell --name mine")
    t.expect("berm:mine")
    t.type("sleep 1000\r")
    (job,) = wait_until(lambda: processes_named(w, "sleep"), "the job started")
    t.type(CTRL_Z)
    t.expect("Stopped")
    t.expect("berm:mine")
    t.type("fg\r")
    wait_until(lambda: status_of(job)["State"][0] == "S", "the job went on")
    t.type(CTRL_C)
    t.expect("berm:mine")
    t.type("exit 5\r")
    t.expect("berm: mine exited with status 5")


@pytest.mark.parametrize("ending", ["exit 0", "kill -KILL $$"])
def test_modes_and_screen_are_restored_whatever_the_command_left(w, t, ending):
    modes = t.modes()
    seen = t.run(task(w, rf"stty raw -echo; printf '\033[?1049h\033[?25l\033[?1000h\033[31mdrawn'; {ending}"))
    before, _, after = seen.partition("drawn")
    assert before == "\033[?1049h\033[?25l\033[?1000h\033[31m"
    assert all(undo in after.partition("berm:")[0] for undo in ("\033[?1049l", "\033[?25h", "\033[?1000l", "\033[0m"))
    assert t.modes() == modes


def test_modes_are_restored_when_berm_is_told_to_end(w, t):
    modes = t.modes()
    start(w, t, ECHO)
    os.kill(os.tcgetpgrp(t.master), signal.SIGTERM)
    assert "mine was stopped" in t.expect(PROMPT)
    assert t.modes() == modes


DANGEROUS = {
    "clipboard write": r"\033]52;c;ZXZpbA==\007",
    "clipboard read": r"\033]52;c;?\033\\",
    "leading zero": r"\033]052;c;ZXZpbA==\007",
    "tmux passthrough": r"\033Ptmux;\033\033]52;c;ZXZpbA==\007\033\\",
    "file transfer": r"\033]1337;File=name=eA==:eA==\007",
    "title report": r"\033[21t",
    "printer": r"\033[5i",
    "screen checksum": r"\033[1;1;1;1;1;1*y",
}


@pytest.mark.parametrize("sequence", DANGEROUS.values(), ids=DANGEROUS)
def test_sequences_that_reach_past_the_screen_are_dropped(w, t, sequence):
    line = task(w, f"printf '<{sequence}>'; printf '<{sequence}>' >&2")
    assert t.run("./script").startswith("<\033")
    # A lone string terminator does nothing.
    assert t.run(line).replace("\033\\", "").startswith("<><>")
    assert t.run("berm log mine --output").count("\033]") == 0


def test_a_clipboard_sequence_in_pieces_or_in_eight_bits_is_dropped(w, t):
    line = task(w, r"printf '<\033]5'; sleep 0.1; printf '2;c;eA==\007>\302\23552;\23552;'")
    assert t.run("./script") == "<\033]52;c;eA==\a>\x9d52;\\x9d52;"
    assert t.run(line).startswith("<>52;\ufffd52;")


def test_colours_titles_links_and_text_pass_unchanged(w, t):
    line = task(w, r"printf '\033[1;38;2;1;2;3mé漢🙂\033[0m\033]0;title\007\033]8;;file:///x\033\\\033[2J\033[H\n'")
    assert t.run(line).startswith(t.run("./script"))


def test_the_last_of_much_output_reaches_the_terminal(w, t):
    lines = t.run(task(w, "seq 100000")).split("\r\n")
    assert lines[:100000] == [str(number) for number in range(1, 100001)]


def test_redirected_output_is_exact_while_errors_stay_on_the_terminal(w, t):
    assert "terminal" in t.run(task(w, r"printf 'a\n\033]52;c;eA==\007'; test -t 2 && echo terminal >&2") + " > ~/out")
    assert (w.home / "out").read_bytes() == b"a\n\033]52;c;eA==\007"


def test_piped_input_reaches_a_command_whose_output_is_the_terminal(w, t):
    assert t.run("echo piped | " + task(w, "test -t 1 && cat")).startswith("piped\r")


def test_detaching_leaves_the_task_running_and_attach_goes_on(w, t):
    modes = t.modes()
    start(w, t, f"{ECHO}; exit 4")
    assert_answers(t, "one")
    t.type(DETACH)
    assert "berm attach mine" in t.expect(PROMPT)
    assert t.modes() == modes and state(w) == "running"

    t.start("berm attach mine")
    t.expect("got one")
    wait_until(t.is_raw, "berm took the keyboard")
    assert_answers(t, "two")
    t.type(CTRL_D)
    assert "mine exited with status 4" in t.expect(PROMPT)


def test_a_detached_task_outlives_its_terminal_and_one_that_attached(w, t):
    t.run(task(w, ECHO, "--detach"))
    t.start("berm attach mine")
    wait_until(t.is_raw, "berm took the keyboard")
    assert_answers(t, "one")
    watcher = os.tcgetpgrp(t.master)
    t.close()
    wait_until(lambda: watcher not in w.own_processes(), "the attached berm ended")
    assert w.berm("exec", "mine", "--", "echo", "alive").out == "alive\n"


def test_exec_gets_a_terminal_of_its_own_and_its_ctrl_c_spares_the_task(w, t):
    w.box_in_background("read go", "--name", "mine")
    t.start("berm exec mine -- sh -c 'tty; exec sleep 1000'")
    t.expect("/dev/pts/")
    wait_until(t.is_raw, "berm took the keyboard")
    t.type(CTRL_C)
    t.expect(PROMPT)
    assert t.status() == 130 and state(w) == "running"


def test_a_background_job_leaves_the_keyboard_alone_until_fg(w, t):
    modes = t.modes()
    t.start(task(w, ECHO) + " &")
    t.expect("ready")
    assert t.modes() == modes
    t.start("echo $((6 * 7)); jobs")
    t.expect("42")
    t.expect("Running")
    t.start("fg")
    wait_until(t.is_raw, "berm took the keyboard")
    assert_answers(t, "one")


def test_a_background_job_finishes_without_being_brought_forward(w, t):
    t.start(task(w, "echo work > kept") + " & wait $!; echo status $?")
    t.expect("\nstatus 0")
    assert w.host("git show agent/mine:kept") == "work"


def test_a_closed_terminal_ends_the_task_and_keeps_its_work(w, t):
    start(w, t, "trap 'echo tidied >> kept; exit' HUP; echo work > kept; echo ready; sleep 1000 & wait")
    t.close()
    wait_until(lambda: state(w) == "finished", "the task ended")
    assert w.host("git show agent/mine:kept") == "work\ntidied"
    wait_until(lambda: not w.own_processes(), "berm ended")


def test_under_nohup_a_closed_terminal_ends_nothing(w, t):
    t.start("nohup " + task(w, "until test -e go; do sleep 0.05; done; echo done") + " > ~/out")
    wait_until(lambda: processes_named(w, "sleep"), "the command started")
    t.close()
    w.berm("exec", "mine", "--", "touch", "go", status=None)
    wait_until(lambda: not w.own_processes(), "berm ended")
    assert "done\nberm: mine exited with status 0" in (w.home / "out").read_text()
