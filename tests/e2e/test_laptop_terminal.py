"""A task on the rig has the laptop's terminal, as it would locally, and a lost link leaves both in order."""

import pytest
from terminals import PROMPT, Terminal
from world import wait_until

CTRL_C, CTRL_D, CTRL_Z, DETACH = "\x03", "\x04", "\x1a", "\x1dd"
ECHO = "echo ready; while read word; do echo got $word; done"


@pytest.fixture
def t(w, rig):
    terminal = Terminal(w)
    yield terminal
    terminal.close()


def take_keyboard(t, line, sign):
    t.start(line)
    t.expect(sign)
    wait_until(t.is_raw, "berm took the keyboard")


def start(w, t, script):
    w.write("script", f"#!/bin/sh\n{script}\n")
    take_keyboard(t, "berm --on rig run --name mine -- ./script", "ready")


def assert_answers(t, word):
    t.type(f"{word}\r")
    t.expect(f"got {word}")


def test_the_size_and_each_resize_reach_the_task_and_ctrl_c_brings_its_work_back(w, t):
    t.resize(31, 97)
    modes = t.modes()
    start(w, t, "stty size > kept; trap 'stty size' WINCH; echo ready; while :; do sleep 1000 & wait; done")
    for rows, columns in ((50, 132), (10, 40)):
        t.resize(rows, columns)
        t.expect(f"{rows} {columns}")
    t.type(CTRL_C)
    t.expect(PROMPT)
    assert t.status() == 130 and t.modes() == modes
    assert w.host("git show agent/mine:kept") == "31 97"


def test_ctrl_z_gives_the_laptops_shell_back_and_fg_goes_on_at_the_new_size(w, t):
    modes = t.modes()
    start(w, t, f"{ECHO}; stty size")
    for word in ("one", "two"):
        t.type(CTRL_Z)
        assert "Stopped" in t.expect(PROMPT)
        assert t.modes() == modes
        t.resize(40, 100)
        t.start("fg")
        wait_until(t.is_raw, "berm took the keyboard again")
        assert_answers(t, word)
    t.type(CTRL_D)
    assert "40 100" in t.expect(PROMPT)
    assert t.status() == 0


@pytest.mark.parametrize("leaving", ["detach", "cut"])
def test_the_terminal_is_restored_on_leaving_and_attach_goes_on(w, rig, t, leaving):
    modes = t.modes()
    start(w, t, rf"printf '\033[?1049h\033[?25l\033[?1000h'; {ECHO}; echo work > kept; exit 4")
    assert_answers(t, "one")
    if leaving == "detach":
        t.type(DETACH)
    else:
        rig.wire.cut()
    said = t.expect(PROMPT)
    assert ("attach mine" if leaving == "detach" else "lost the link to rig") in said
    assert all(undo in said for undo in ("\033[?1049l", "\033[?25h", "\033[?1000l")), said
    assert t.modes() == modes and rig.json_on("show", "mine")["state"] == "running"

    take_keyboard(t, "berm --on rig attach mine", "got one")
    assert_answers(t, "two")
    t.type(CTRL_D)
    assert "mine exited with status 4" in t.expect(PROMPT)
    assert w.host("git show agent/mine:kept") == "work"


def test_a_laptop_with_a_new_address_takes_the_terminal_over_from_its_own_dead_link(w, rig, t):
    start(w, t, ECHO)
    assert_answers(t, "one")
    rig.wire.change_address()
    t.expect(PROMPT)
    take_keyboard(t, "berm --on rig attach mine", "got one")
    assert_answers(t, "two")
