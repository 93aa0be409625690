"""Machines that are restored from a saved state."""

import subprocess
import time

import pytest
from machines import MACHINES, MICRO, QEMU, SMALL, with_monitor
from world import SECRET

pytestmark = pytest.mark.machine

RESTORED = "restored from a saved state"
# What the kernel gives a program as it starts, and later. The last line is the clock.
OWN = """cat /proc/sys/kernel/random/boot_id /proc/sys/kernel/random/uuid; head -c 16 /dev/urandom | od -An -tx8 | tr -d ' '
    stat -f -c %i /tmp; grep -m 1 -o '^[0-9a-f]*' /proc/self/maps; date +%s.%N"""


def states_of(w):
    return sorted(w.data.glob("images/machine_*/state"))


def start_of(w, *options):
    task = w.box_in_background("echo ready; read go", "--rm", "--name", "t", *options)
    assert task.line() == "ready"
    start = w.json("show", "t")["features"]["machine"]
    task.finish(b"\n")
    return start


@pytest.mark.parametrize("machine", [MACHINES[0], pytest.param(MACHINES[1], marks=pytest.mark.slow)])
def test_two_restores_of_one_state_share_no_clock_randomness_or_identity(w, machine):
    w.write("kept-out", SECRET)
    seen, states = [], []
    for _ in range(2):
        before = time.time()
        *own, clock = w.box(f"grep -q {SECRET} kept-out; {OWN}", "--rm", "--isolation", machine, *SMALL).out.split()
        assert before <= float(clock) <= time.time()
        seen.append(own)
        states.append([(state, state.stat().st_ino, state.stat().st_mtime_ns) for state in states_of(w)])
    assert len(states[0]) == 1 and states[0] == states[1]
    assert len(seen[0]) == 5 and all(one != other for one, other in zip(*seen)), seen
    # The state is plain memory, and has nothing of the task that caused it to be saved.
    found = [subprocess.run(["grep", "-qF", text, states[0][0][0]]).returncode == 0 for text in ("BERM_SAVED=1", SECRET, str(w.project))]
    assert found == [True, False, False]


@pytest.mark.slow
def test_a_monitor_cannot_change_the_state_that_it_restores(w):
    with_monitor(w, f"""#!/bin/sh
case "$*" in *-incoming*)
    for place in /vm/state /proc/self/fd/4; do if echo spoilt >> $place || ! test -s $place; then exit 1; fi; done
    echo writable >> /tmp/control || echo writable >> /run/control || exit 1
esac
exec {QEMU} "$@"
""")
    assert start_of(w, *MICRO) == RESTORED
    assert not states_of(w)[0].read_bytes().endswith(b"spoilt\n")


@pytest.mark.slow
def test_a_damaged_state_is_given_up_and_the_machine_boots(w):
    assert start_of(w, *MICRO) == RESTORED
    with states_of(w)[0].open("r+b") as state:
        state.truncate(1 << 20)
    assert start_of(w, *MICRO) == "booted" and states_of(w) == []
    assert start_of(w, *MICRO) == "booted"
    w.berm("gc", "--all", "--force")
    assert start_of(w, *MICRO) == RESTORED


@pytest.mark.slow
def test_a_restored_machine_has_its_own_tasks_disk(w):
    sizes = [int(w.box("stat -f -c '%b' /tmp", "--rm", "--disk", size, *MICRO).out) * 4096 for size in ("64M", "8G")]
    assert sizes[0] <= 64 << 20 and 7 << 30 < sizes[1] <= 8 << 30 and len(states_of(w)) == 1


def test_a_branch_takes_no_machine_just_to_read_the_disk(w):
    # Each level is one more exchange with the exporter, and so one more chance for it to miss its input.
    deep = "d/" * 100 + "file"
    w.box(f"mkdir -p $(dirname {deep}); echo deep > {deep}; echo shut > shut; chmod 0 shut; echo kept > ~/note; sleep 600 &", "--name", "t", *MICRO)
    assert w.host(f"git cat-file blob agent/t:{deep}; git cat-file blob agent/t:shut") == "deep\nshut"
    assert next(w.data.rglob("kept/home/note")).read_text() == "kept\n"
    # A machine that only reads is smaller, and would have left a state of its own.
    assert len(states_of(w)) == 1


@pytest.mark.slow
def test_a_fresh_machine_reads_the_disk_of_a_task_that_was_root(w):
    w.box("true", "--rm", "--root", *MICRO)
    (own,) = states_of(w)
    w.box("touch new", "--name", "t", "--root", *MICRO)
    (other,) = set(states_of(w)) - {own}
    assert other.stat().st_size < own.stat().st_size and w.host("git diff --name-only HEAD agent/t") == "new"
