"""Work outlasts a git that fails, a repository that moves, and the other accidents of a day."""

import os
import signal

import pytest
from repositories import add_submodule, assert_sound, commit, look, names, on_branch, refs, task
from world import FIX, wait_until

FAILING_GIT = """#!/bin/sh
echo >> {calls}
[ "$(wc -l < {calls})" = "$FAIL_AT" ] && {{ echo 'fatal: Out of memory' >&2; exit 128; }}
exec /usr/bin/git "$@"
"""
COMMANDS = {
    "gc": ["gc"], "rm": ["rm", "t"], "merge": ["merge", "t"], "apply": ["apply", "t"], "open": ["open", "t"],
    "squash": ["merge", "t", "--squash"], "into": ["merge", "t", "--into", "new"], "review": ["review", "t"],
    "resume": ["resume", "t", "--", "sh", "-c", "echo later > later.txt; echo ran"],
    "onto": ["resume", "t", "--onto", "main", "--", "sh", "-c", "echo later > later.txt; echo ran"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_nothing_is_lost_whichever_git_call_fails(w, request, name):
    """`./dev test faults` fails every call. The sample is every call of the commands that delete, and each seventh of the rest."""
    calls = w.root / "calls"
    w.write(w.root / "failing/git", FAILING_GIT.format(calls=calls))
    w.write("notes.txt", "mine\n")
    task(w, f"{FIX}; git commit -qam fix; echo stashed > README.md; git stash -q; echo loose > loose.txt")
    w.host("echo moved > moved.txt; git add moved.txt; git commit -qm moved")
    w.host(f"cp -a {w.home} {w.root}/before")
    stride = 1 if request.config.getoption("all_faults") or name in ("gc", "rm") else 7
    for number in range(1, 1000, stride):
        w.host(f"chmod -R u+rwX {w.home}; rm -rf {w.home}; cp -a {w.root}/before {w.home}; : > {calls}", cwd=w.root)
        done = w.berm(*COMMANDS[name], status=None, env={"PATH": f"{w.root}/failing:{w.env['PATH']}", "FAIL_AT": str(number)})
        where = f"call {number}\n{done}"
        assert done.status < 128 and names(w) == ["t"], where
        patch = w.berm("diff", "t").out
        assert "+loose" in patch and "Hello" in patch, where
        held = w.host("git log -p -m --glob=refs/berm/t/saved agent/t")
        assert "+stashed" in held and ("+later" in held) == ("ran" in done.out), where
        assert w.host("cat notes.txt moved.txt; git diff --cached --name-only") == "mine\nmoved", where
        landed = [(w.project / "loose.txt").exists(), "Hello" in w.host("cat src/greet.py")]
        assert landed[0] == landed[1] and (landed[0] or done.status != 0 or name not in ("merge", "squash", "apply")), where
        if len(calls.read_text()) < number:
            break
    assert number > 1
    assert_sound(w)


def test_a_damaged_branch_is_not_taken_for_no_work(w):
    task(w, FIX)
    w.write(".git/refs/heads/agent/t", "")
    assert "git cannot read refs/heads/agent/t" in w.berm("gc").err
    assert len(list(w.data.glob("repositories/*/tasks/t/task.json"))) == 1


@pytest.mark.parametrize("move", ["mv project moved", "cp -a project moved; rm -rf project", "mv project moved; git clone -q moved project"])
def test_a_moved_repository_keeps_its_tasks(w, move):
    task(w, FIX)
    w.host(move, cwd=w.home)
    old, w.project = w.project, w.home / "moved"
    assert names(w) == ["t"]
    w.berm("resume", "t", "--", "touch", "later")
    w.berm("merge", "t")
    assert "Hello" in w.host("cat src/greet.py later")
    assert not old.exists() or names(w, cwd=old) == []


def test_a_copy_of_a_repository_does_not_take_its_tasks(w):
    task(w, FIX)
    w.host("cp -a . ../copy")
    assert (names(w, cwd=w.home / "copy"), names(w)) == ([], ["t"])


def test_a_store_that_is_half_made_is_not_taken_for_a_moved_one(w):
    w.box("true", "--rm")
    (note,) = w.data.glob("repositories/*/repository")
    note.unlink()
    assert "has moved" not in w.box("touch new", "--name", "t").err
    w.berm("merge", "t")


def test_a_task_can_be_stopped_after_its_repository_has_moved(w):
    w.box_in_background(f"{FIX}; touch done; sleep 600", "--name", "t")
    wait_until(lambda: "done" in w.berm("diff", "t", "--stat").out, "the task has made its edit")
    w.project = w.project.rename(w.home / "moved")
    w.berm("stop", "t")
    assert "Hello" in w.berm("diff", "t").out and "Hello" in on_branch(w, "src/greet.py")


@pytest.mark.parametrize("made, is_kept", [(".env", True), ("build/notes", True), ("src/__pycache__/a.pyc", False), ("node_modules/a/b.js", False)])
def test_rm_spares_ignored_files_that_the_user_made_in_an_opened_folder(w, made, is_kept):
    task(w, FIX)
    file = w.write(f"{w.berm('open', 't').out.strip()}/{made}", "mine\n")
    w.berm("merge", "t")
    done = w.berm("rm", "t", status=int(is_kept))
    assert file.exists() == is_kept == ("ignored files in" in done.err)


def test_gc_spares_commits_that_were_saved_in_a_submodule(w):
    library = add_submodule(w)
    task(w, "cd lib; git switch -qc side; echo side > lib.txt; git commit -qam side; git switch -q agent/t")
    w.berm("gc")
    assert [w.host(f"git show {ref}:lib.txt", cwd=library) for ref in refs(w, "refs/berm/t/saved", cwd=library)] == ["side"]


def test_a_stopped_viewer_does_not_hold_up_the_task(w):
    w.berm("run", "--detach", "--name", "t", "--", "sh", "-c", "echo ready; until test -e /tmp/go; do sleep 0.05; done; head -c 9000000 /dev/zero")
    viewer = w.start([w.program, "attach", "t"])
    assert viewer.line() == "ready"
    viewer.process.send_signal(signal.SIGSTOP)
    w.berm("exec", "t", "--", "touch", "/tmp/go", status=None)
    wait_until(lambda: w.json("show", "t")["state"] == "finished", "the task finished")
    assert w.json("show", "t")["exit_code"] == 0


def test_an_edit_deep_in_a_dependency_is_seen(w):
    file = w.write("node_modules/pad/lib/deep.js", "one\n")
    assert look(w, f"cat {file}") == "one"
    times = file.stat()
    file.write_text("two\n")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert look(w, f"cat {file}") == "two"


@pytest.mark.unprivileged
def test_gc_in_another_pid_namespace_spares_a_live_clean_room(w):
    task(w, FIX)
    verifying = w.start([w.program, "verify", "t", "--verify", "touch waits; sleep 600"])
    (mark,) = wait_until(lambda: list(w.data.glob("repositories/*/scratch/*/sandbox/changes/waits")), "the clean room started")
    stale = w.write(mark.parents[3] / "1-stale/file", "")
    w.host(f"unshare --map-current-user --pid --fork {w.program} gc")
    assert mark.exists() and not stale.exists()
    verifying.process.terminate()


def test_work_that_is_only_looked_at_does_not_make_the_repository_grow(w):
    w.box_in_background("head -c 99999 /dev/urandom > made; sleep 600", "--name", "t")
    w.write("data.db", os.urandom(1 << 20))
    before = w.host("git count-objects -v")
    assert look(w, "wc -c < data.db") == str(1 << 20)
    wait_until(lambda: "made" in w.berm("diff", "t", "--stat").out, "the file is in the diff")
    w.berm("review", "t", status=None)
    w.berm("verify", "--start", "--verify", "true")
    assert w.host("git count-objects -v") == before


def test_setup_is_kept_between_throwaway_runs_on_uncommitted_work(w):
    commit(w, "echo one > input")
    for text, runs_setup in (("one", True), ("two", False)):
        w.write("README.md", text)
        assert ("setting up" in w.box("true", "--rm", "--setup", "cp input made").err) == runs_setup
