"""`berm loop`: rounds, steps, caps, and going on."""

import os
import signal

import pytest
from gates import TEST, held_back, verdict
from repositories import commit
from world import FIX, wait_until


def words(script, *options):
    return ["loop", "--name", "t", "--verify", TEST, *map(str, options), "--", "sh", "-c", script]


def loop(w, script, *options, status=0):
    return w.berm(*words(script, *options), status=status)


def subjects(w):
    return w.host("git log --reverse --format=%s main..agent/t").splitlines()


def test_each_round_is_a_new_sandbox_that_is_told_the_last_failure(w):
    script = ('cat "$BERM_PROMPT_FILE"; ls /tmp/mark; touch /tmp/mark; echo ===; case $BERM_ROUND in'
              f" 1) echo 'oops(' >> src/greet.py; git commit -qam 'A first try';; 2) sed -i /oops/d src/greet.py; {FIX};; esac")
    done = loop(w, script, "-p", "Mend the greeting")
    first, second, _ = done.out.split("===")
    assert first.startswith("Mend the greeting\n") and "AssertionError" in first
    assert second.startswith("\nMend the greeting\n") and "SyntaxError" in second and "AssertionError" not in second
    assert "/tmp/mark" not in done.out
    assert "berm: round 2 of 5: Mend the greeting" in done.err and "berm: green after 2 rounds" in done.err
    assert subjects(w) == ["Mend the greeting"] and "* A first try" in w.host("git log -1 agent/t")
    shown = w.json("show", "t")
    assert (shown["state"], shown["verdict"], shown["loop"]) == ("finished", "passed", {"steps": 1, "steps_done": 1, "rounds": 2})
    assert "Verifying" not in w.berm("merge", "t").err
    w.host(TEST)


def test_at_the_cap_the_attempt_is_on_no_branch_and_can_be_seen_and_resumed(w):
    done = loop(w, f"echo $BERM_ROUND >> rounds; if [ $BERM_ROUND = 3 ]; then {FIX}; fi", "--max-rounds", 2, status=1)
    assert "not green: the cap of 2 rounds was reached" in done.err and "`berm resume t`" in done.err
    assert w.host("git branch --list 'agent/*'") == "" and verdict(w) == "failed"
    assert "+1\n+2\n" in w.berm("diff", "t").out
    held_back(w, "merge", "t")
    assert "work that is not merged" in w.berm("rm", "t", status=1).err
    assert w.json("gc")["kept"] == ["t"]
    w.berm("resume", "t")
    assert w.host("git show agent/t:rounds").split() == ["1", "2", "3"] and verdict(w) == "passed"


STEPS = "\ufeff# The plan\r\n\r\n1. Mend the greeting\r\n   It has a typo.\r\n2. Add a file\r\n- [ ] Add another\r\n"
BY_STEP = f"case $BERM_STEP in 1) {FIX};; 2) touch one;; 3) touch two; grep -q hint $BERM_PROMPT_FILE && sed -i /oops/d src/greet.py || echo oops >> src/greet.py;; esac"


def test_each_green_step_is_a_commit_and_the_branch_ends_at_the_last(w):
    done = loop(w, BY_STEP, "--steps", w.write(w.root / "steps.md", STEPS), "--max-rounds", 1, status=1)
    assert "step 3 of 3, round 1 of 1: Add another" in done.err
    assert subjects(w) == ["Mend the greeting", "Add a file"] and verdict(w) == "passed"
    assert "oops" not in w.berm("diff", "t").out and "+oops" in w.berm("diff", "t", "--attempt").out
    assert "the step that failed was not taken" in w.berm("merge", "t").err
    assert "a failed attempt that is on no branch" in w.berm("rm", "t", status=1).err

    commit(w, "touch mine")
    w.berm("resume", "t", "--onto", "HEAD", "-p", "A hint")
    assert subjects(w) == ["Add another"]
    w.berm("merge", "t")
    w.host(f"{TEST}; ls one two mine")


def test_the_users_edits_to_the_branch_stay_under_the_attempt(w):
    loop(w, BY_STEP, "--steps", w.write(w.root / "steps.md", STEPS), "--max-rounds", 1, status=1)
    opened = w.berm("open", "t").out.strip()
    w.host("echo mine > mine", cwd=opened)
    w.berm("resume", "t", "-p", "A hint")
    assert subjects(w)[2:] == ["Edits made between runs of the task", "Add another"]
    assert w.host(f"{TEST}; cat mine two; git status --short", cwd=opened) == "mine"


def test_rounds_that_change_nothing_end_it(w):
    done = loop(w, "echo ran", status=1)
    assert done.out == "ran\n" * 2 and "2 rounds in a row changed nothing" in done.err
    assert "no step of t is green" in held_back(w, "merge", "t")


@pytest.mark.parametrize("script", ["exit 1", "true"])
def test_a_step_that_changes_nothing_is_not_green_though_the_start_was(w, script):
    commit(w, FIX)
    assert "changed nothing" in loop(w, script, status=1).err
    assert "green after" in w.berm(*words("touch new", "--name", "u")).err


def test_a_green_loop_that_is_moved_need_not_change_again(w):
    loop(w, FIX)
    commit(w, "touch mine")
    assert "green after" in w.berm("resume", "t", "--onto", "HEAD").err
    assert verdict(w) == "passed"


def test_green_work_that_changes_what_is_frozen_gets_another_round(w):
    done = loop(w, f"{FIX}; if grep refused $BERM_PROMPT_FILE; then rm conftest.py; else touch conftest.py; fi", "--freeze", "@tests")
    assert done.out == "The work so far was refused, as it changes what is frozen: conftest.py. Undo that.\n"
    w.berm("merge", "t")


def test_the_time_limit_is_for_the_whole_loop_and_keeps_the_work(w):
    done = loop(w, "echo $BERM_ROUND >> rounds; sleep 1000", "--timeout", "2s", status=1)
    assert "the time limit of 2s was reached" in done.err and "round 2" not in done.err
    assert "+1\n" in w.berm("diff", "t").out


@pytest.mark.parametrize("options, message", [
    (["--verify", "no-such-runner"], "no round was run, since on the start `no-such-runner` failed with status 127"),
    (["--setup", "exit 9"], "the setup `exit 9` failed with status 9"),
    (["--max-rounds", "0"], "--max-rounds: "),
    (["--steps", "absent"], "absent does not exist"),
    (["--steps", "README.md"], "README.md has no steps"),
])
def test_a_loop_that_cannot_work_never_starts(w, options, message):
    done = loop(w, "echo ran", *options, status=2)
    assert message in done.err and done.out == "" and w.json("ls") == []


def test_a_loop_needs_a_verify_command_and_a_command_that_runs(w):
    assert "a loop needs a command that tells green from red" in w.berm("loop", "--", "true", status=2).err
    assert "the round could not run (status 127)" in w.berm("loop", "--verify", TEST, "--", "no-such-agent", status=2).err


WAITS_ONCE = f"echo $BERM_ROUND >> rounds; if [ $BERM_ROUND = 2 ]; then echo waiting; sleep 1000; elif [ $BERM_ROUND = 3 ]; then {FIX}; fi"


@pytest.mark.parametrize("how", ["stop", "ctrl-c", "power cut"])
def test_a_loop_that_was_ended_goes_on_with_resume(w, how):
    running = w.start([w.program, *words(WAITS_ONCE)])
    assert running.line() == "waiting"
    if how == "stop":
        w.berm("stop", "t")
    elif how == "ctrl-c":
        running.process.send_signal(signal.SIGINT)
    else:
        for number in (signal.SIGSTOP, signal.SIGKILL):
            w.attempt(f"kill -{number} {' '.join(map(str, w.own_processes()))}")
    done = running.finish()
    if how == "power cut":
        w.wait_until_interrupted()
    else:
        assert done.status == 1 and "t was stopped" in done.err and w.json("ls")[0]["state"] == "finished"
    w.berm("merge", "t", status=1)
    w.berm("resume", "t")
    assert w.host("git show agent/t:rounds").split() == ["1", "2", "3"] and len(subjects(w)) == 1
    assert "the loop t is green" in w.berm("resume", "t", status=125).err


def test_a_detached_loop_keeps_the_machine_awake_until_it_ends(w):
    held = w.root / "held"
    w.write(w.root / "bin/systemd-inhibit", f'#!/bin/sh\necho "$1 $3" > {held}; echo $$ > {held}.pid; shift 3; exec "$@"\n')
    w.env["PATH"] = f"{w.root}/bin:{w.env['PATH']}"
    script = f"echo round $BERM_ROUND; until [ -f /tmp/go ]; do sleep 0.05; done; touch $BERM_ROUND; [ $BERM_ROUND = 1 ] || {FIX}"
    assert loop(w, script, "--detach").out == "t\n"
    for round in ("round 1", "round 2"):
        wait_until(lambda: round in w.berm("log", "t", "--output").out, round)
        if round == "round 1":
            watcher = w.start([w.program, "attach", "t"])
        wait_until(lambda: watcher.line() == round, f"attach showed {round}")
        assert w.json("ls")[0]["state"] == "running" and "still running" in w.berm("merge", "t", status=1).err
        inhibitor = int(held.with_suffix(".pid").read_text())
        assert os.path.exists(f"/proc/{inhibitor}")
        w.berm("exec", "t", "--", "touch", "/tmp/go", status=None)
    assert "the loop has ended" in watcher.finish().err
    assert held.read_text() == "--what=idle:sleep --why=the loop t is running\n"
    assert verdict(w) == "passed" and not os.path.exists(f"/proc/{inhibitor}")
    assert "green after 2 rounds" in [event["subject"] for event in w.events("t")]


def test_a_commit_that_the_user_makes_during_verification_is_kept(w):
    loop(w, f"{FIX}; touch $BERM_ROUND")
    opened = w.berm("open", "t").out.strip()
    running = w.start([w.program, "resume", "t", "-p", "More", "--verify", "sleep 2"])
    wait_until(lambda: "is being verified" in w.berm("exec", "t", "--", "true", status=None).err, "verification began")
    w.host("echo mine > mine; git add mine; git commit -qm mine", cwd=opened)
    assert running.finish().status == 0
    assert subjects(w)[1:] == ["More", "mine"] and w.host("cat mine; git status --short", cwd=opened) == "mine"


def test_an_attempt_stays_one_after_a_command_has_run_on_it(w):
    loop(w, "echo $BERM_ROUND >> rounds", "--max-rounds", 1, status=1)
    w.berm("resume", "t", "--", "true")
    w.berm("resume", "t", status=1)
    assert w.host("git branch --list 'agent/*'") == "" and "+1\n+2\n" in w.berm("diff", "t").out


def test_a_test_that_the_user_adds_to_the_branch_counts_in_later_steps(w):
    loop(w, FIX, "--freeze", "@tests")
    w.host("echo 'assert False' >> test_greet.py", cwd=w.berm("open", "t").out.strip())
    assert "AssertionError" in w.berm("resume", "t", "-p", "Make my test pass", status=1).err


def test_a_verification_that_the_time_limit_cut_is_run_again(w):
    loop(w, "touch ok", "--verify", "test -f ok && sleep 3", "--timeout", "2s", status=1)
    w.berm("resume", "t", "--timeout", "1m")


def test_a_start_that_cannot_run_names_an_untrusted_file(w):
    w.write("berm.toml", 'setup = "echo true > runner"\n')
    assert "`berm trust`" in loop(w, "true", "--verify", "./runner", status=2).err
