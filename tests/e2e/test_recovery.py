"""Commits and uncommitted files survive every way in which a task can end."""

import os
import signal
from pathlib import Path

import pytest
from repositories import assert_sound, changes, commit, names, on_branch, refs, subjects, task
from small_disk import SmallDisk
from world import FIX, wait_until

WORK = f"{FIX}; git commit -qam fix; echo loose > loose.txt"


def at_work(w, *options, then="exec sleep 600"):
    """A task that has made a commit and a loose file, and waits."""
    running = w.box_in_background(f"{WORK}; echo ready; {then}", "--name", "t", *options)
    assert running.line() == "ready"
    return running


def supervisor_of(running):
    front = running.process.pid
    (supervisor,) = Path(f"/proc/{front}/task/{front}/children").read_text().split()
    return int(supervisor)


def wait_for_the_end(w):
    wait_until(lambda: w.json("ls")[0]["state"] != "running", "the task ended")


def kill_all_of_berm(w, running):
    supervisor = supervisor_of(running)
    # Stopped first, so that it cannot act on the death of the other.
    os.kill(supervisor, signal.SIGSTOP)
    running.process.kill()
    os.kill(supervisor, signal.SIGKILL)
    running.finish()
    wait_for_the_end(w)


def assert_work_is_back(w):
    assert subjects(w, "-2 agent/t") == ["fix", "Changes from berm task t"]
    assert changes(w) == {"loose.txt": "A", "src/greet.py": "M"}
    assert_sound(w)
    wait_until(lambda: not w.own_processes(), "nothing of the task is left running")


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -9 $$", 137), ("sleep 600 & exit 0", 0)])
def test_work_survives_the_commands_own_end(w, ending, status):
    task(w, f"{WORK}; {ending}", status=status)
    assert_work_is_back(w)


def test_work_survives_the_time_limit(w):
    done = at_work(w, "--timeout", "2s").finish()
    assert done.status == 124 and "reached its time limit" in done.err
    assert_work_is_back(w)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_work_survives_a_signal(w, number):
    running = at_work(w)
    os.killpg(running.process.pid, number)
    assert running.finish().status == 128 + number
    assert_work_is_back(w)


def test_what_a_command_writes_as_it_is_stopped_comes_back(w):
    running = at_work(w, then="trap 'echo last > last.txt; exit 0' TERM; echo armed; while :; do sleep 0.05 || :; done")
    assert running.line() == "armed"
    w.berm("stop", "t")
    assert on_branch(w, "last.txt") == "last"


def test_a_command_that_ignores_the_request_to_stop_is_killed(w):
    running = at_work(w, then="trap '' TERM; echo armed; sleep 600")
    assert running.line() == "armed"
    running.process.terminate()
    assert running.finish().status == 137
    assert_work_is_back(w)


def test_an_export_that_stalls_is_started_again(w):
    # This git runs while the export is open, and has the same parent.
    w.write(w.root / "shim/git", f"""#!/bin/sh
        if case "$*" in *unpack-objects*) ;; *) false;; esac && mkdir {w.root}/once 2>/dev/null; then pkill -STOP --parent $PPID guest; fi
        exec /usr/bin/git "$@"\n""")
    task(w, WORK, env={"PATH": f"{w.root}/shim:{w.env['PATH']}"})
    assert "the export stalled, and was started again" in [event["subject"] for event in w.events("t")]
    assert_work_is_back(w)


def test_work_survives_a_reader_that_goes_away(w):
    w.host(f"{w.program} run --name t -- sh -c '{WORK}; yes' | head -1")
    wait_for_the_end(w)
    assert_work_is_back(w)


def test_work_comes_back_unasked_after_kill_9_of_the_front_process(any_workspace):
    w = any_workspace
    at_work(w).process.kill()
    wait_for_the_end(w)
    assert_work_is_back(w)
    assert w.json("show", "t")["state"] == "interrupted"


def test_work_survives_a_request_that_the_supervisor_end(w):
    running = at_work(w)
    os.kill(supervisor_of(running), signal.SIGTERM)
    assert "t was stopped" in running.finish().err
    assert_work_is_back(w)


def test_work_survives_kill_9_of_the_supervisor(any_workspace):
    w = any_workspace
    running = at_work(w)
    os.kill(supervisor_of(running), signal.SIGKILL)
    done = running.finish()
    assert done.status == 125 and "berm diff t" in done.err
    wait_for_the_end(w)
    assert "its work has been recovered" in w.berm("diff", "t").err
    assert_work_is_back(w)


@pytest.mark.parametrize("command", ["diff t", "show t", "stop t", "open t", "merge t", "gc", "resume t -- true"])
def test_the_next_command_recovers_work_after_kill_9_of_both(w, command):
    kill_all_of_berm(w, at_work(w))
    assert w.json("ls")[0]["state"] == "interrupted"
    assert "its work has been recovered" in w.berm(*command.split()).err
    assert_work_is_back(w)


def test_rm_recovers_interrupted_work_and_then_refuses_to_lose_it(w):
    kill_all_of_berm(w, at_work(w))
    assert "work that is not merged" in w.berm("rm", "t", status=1).err
    assert_work_is_back(w)


def test_several_commands_at_once_recover_the_work_once(w):
    kill_all_of_berm(w, at_work(w))
    for reader in [w.start([w.program, "diff", "t"]) for _ in range(4)]:
        assert "+loose" in reader.finish().out
    assert [event["subject"] for event in w.events("t")].count("recovered") == 1
    assert_work_is_back(w)


def test_a_killed_throwaway_task_keeps_nothing_and_spares_a_branch_of_its_name(w):
    mine = commit(w, "git switch -qc agent/t; echo mine > mine.txt")
    w.host("git switch -q main")
    running = w.start([w.program, "run", "--rm", "--name", "t", "--", "sh", "-c", f"{WORK}; echo ready; sleep 600"])
    assert running.line() == "ready"
    kill_all_of_berm(w, running)
    w.berm("gc")
    assert names(w) == []
    assert w.host("git rev-parse agent/t") == mine


@pytest.mark.parametrize("killed", [False, True])
def test_work_survives_the_user_rewriting_history_and_collecting_garbage(w, killed):
    commit(w, "echo doomed > doomed.txt")
    w.write("notes.txt", "mine\n")
    running = at_work(w, then="read go; git fsck --no-dangling; git status >&2; cat notes.txt")
    if killed:
        kill_all_of_berm(w, running)
    w.host("rm notes.txt; git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    if not killed:
        assert running.finish(b"go\n").out == "mine\n"
    w.berm("merge", "t")
    assert_work_is_back(w)
    assert subjects(w, "main") == ["first", "fix", "Changes from berm task t"]


def test_a_running_task_keeps_its_layers_through_berms_own_gc(w):
    running = at_work(w, then="read go; cat README.md node_modules/pad/index.js")
    commit(w, "echo later > later.txt; touch node_modules/new")
    w.box("true", "--rm")
    w.berm("gc", "--all", "--force")
    assert running.finish(b"go\n").out == "# greeter\npad\n"
    assert_work_is_back(w)


def test_work_is_saved_when_the_branch_cannot_be_moved(w):
    running = at_work(w, then="read go")
    w.write(".git/refs/heads/agent/t.lock", "")
    assert "agent/t could not be moved" in running.finish(b"go\n").err
    (saved,) = refs(w, "refs/berm/t/saved")
    assert w.host(f"git show {saved}:loose.txt") == "loose"
    assert "commits that are only in" in w.berm("rm", "t", status=1).err


def test_work_waits_for_a_repository_that_was_away_at_the_end(w):
    running = at_work(w, then="read go")
    away = w.project.rename(w.home / "away")
    done = running.finish(b"go\n")
    assert done.status == 125 and "the work is safe in" in done.err
    away.rename(w.project)
    w.berm("diff", "t")
    assert_work_is_back(w)


def test_a_full_disk_starts_nothing_and_says_how_to_mend_it(w):
    disk = SmallDisk(w, w.data)
    disk.fill()
    done = task(w, "echo ran", status=125)
    assert done.out == "" and "is full" in done.err and "BERM_DATA_DIR" in done.err
    disk.free()
    task(w, WORK)
    assert on_branch(w, "loose.txt") == "loose"


def test_a_project_too_large_for_the_disk_starts_nothing_and_leaves_nothing(w):
    SmallDisk(w, w.data)
    w.write("node_modules/large", b"x" * (50 << 20))
    done = task(w, "echo ran", status=125)
    assert done.out == "" and "space" in done.err
    w.host("rm node_modules/large")
    task(w, WORK)
    assert on_branch(w, "loose.txt") == "loose"


@pytest.mark.parametrize("full", ["data", "repository"])
def test_work_survives_a_disk_that_is_full_at_the_end(w, full):
    if full == "data":
        disk = SmallDisk(w, w.data)
    else:
        disk = SmallDisk(w, w.project / ".git", before="cp -a .git ../seed", after="cp -a ../seed/. .git")
    running = at_work(w, then="read go")
    # Or berm may see the disk filling, and end the task while there is still room for its work.
    os.kill(supervisor_of(running), signal.SIGSTOP)
    disk.fill()
    os.kill(supervisor_of(running), signal.SIGCONT)
    done = running.finish(b"go\n")
    assert done.status == 125 and "the work is safe in" in done.err, done
    assert "is safe in" in w.berm("merge", "t", status=2).err
    disk.free()
    w.berm("merge", "t")
    assert w.host(f"{disk.enter} git log -2 --format=%s; cat loose.txt").splitlines() == [
        "Changes from berm task t", "fix", "loose"]
