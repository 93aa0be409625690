"""`berm loop --attempts` and `berm compare`: the ranking, the choice, and the life of a task that has attempts."""

import os
import shlex
import signal

import pytest
from gates import TEST, held_back, kinds, verdict
from repositories import add_submodule, commit
from test_agent_context import memory_of
from test_agent_presets import KEY, stand_in
from test_strangers import STEAL, UNTRUSTED
from world import FIX, wait_until

JUDGED = ("--verify", "python3 -B -m unittest discover -s tests", "--tests", "@tests")
CASE = "import unittest\nfrom calc import *\n\nclass Calc(unittest.TestCase):\n    def test_{}(self):\n        assert {}\n"
# Small enough that three attempts run at once on any machine.
AT_ONCE = ("--memory", "256M")


def words(scripts, *options):
    cases = " ".join(f"{number}) {script};;" for number, script in enumerate(scripts, 1))
    judged = () if "--verify" in options else ("--verify", TEST)
    return ["loop", "--name", "t", "--attempts", str(len(scripts)), *judged, *map(str, options), "--",
            "sh", "-c", f"case $BERM_ATTEMPT in {cases} esac"]


def loop(w, scripts, *options, status=0):
    return w.berm(*words(scripts, "--max-rounds", 1, *options), status=status)


def order(w):
    return [(row["number"], row["behind_on"]) for row in w.json("compare", "t")["attempts"]]


def states(w):
    return {line.split()[0]: line.split()[1] for line in w.berm("ls").out.splitlines()[1:]}


def refs(w):
    return w.host("git for-each-ref refs/heads/agent refs/berm")


def calc(w):
    w.write("calc.py", "def double(n):\n    return 0\n")
    w.write("tests/test_zero.py", CASE.format("zero", "double(0) == 0"))
    w.host("git add -A && git commit -qm calc")


def attempt(code, name=None, check=None):
    script = f"printf %s {shlex.quote(code)} > calc.py"
    return script + (f"; printf %s {shlex.quote(CASE.format(name, check))} > tests/test_{name}.py" if name else "")


def waiting(then):
    """The first round writes a file and waits. A later one finishes."""
    return f"if [ $BERM_ROUND = 1 ]; then echo $BERM_ATTEMPT > begun; echo waiting; sleep 600; fi; {then}"


def await_rounds(w, *names):
    wait_until(lambda: all("waiting" in w.berm("log", name, "--output", status=None).out for name in names), "the rounds began")


def test_the_attempt_that_passes_the_others_tests_wins_and_merges(w):
    calc(w)
    done = loop(w, [attempt("def double(n):\n    return n * n\n", "two", "double(2) == 4"),
                    attempt("def double(n):\n    return 0 * n\n"),
                    attempt("def double(n):\n    twice = n + n\n    return twice\n", "three", "double(3) == 6"),
                    attempt("def double(n):\n    return 1\n")], *JUDGED)
    assert "running the new tests of t.3 on t.1" in done.err and "t has attempt 3, the best" in done.err
    compared = w.berm("compare")
    assert compared.out.splitlines()[1].split()[:11] == "* t.3 green - - 1 1 of 1 pass 3".split() and "running" not in compared.err
    assert order(w) == [(3, ""), (1, "others-tests"), (2, "proof"), (4, "verdict")]
    assert list(states(w)) == ["t", "t.1", "t.2", "t.3", "t.4"]
    assert "work that is not merged" in w.berm("rm", "t", status=1).err and w.json("gc")["removed"] == []
    assert "Verifying" not in w.berm("merge").err
    assert "twice" in w.host("cat calc.py")
    assert w.json("gc")["removed"] == ["t", "t.1", "t.2", "t.3", "t.4"] and refs(w) == ""


def test_a_test_of_an_attempts_own_names_counts_against_nobody(w):
    calc(w)
    private = attempt("def double(n):\n    return twice(n)\ndef twice(n):\n    return 2 * n\n", "two", "double(2) == 4")
    loop(w, [private + "; sed -i 's/import \\*/import double, twice/' tests/test_two.py",
             attempt("def double(n):\n    return 2 * n\n")], *JUDGED)
    assert [row["others_tests"] for row in w.json("compare", "t")["attempts"]] == [0, 0]


def test_held_out_tests_and_findings_come_before_size(w):
    calc(w)
    w.write("tests/test_secret.py", CASE.format("secret", "double(5) == 10"))
    w.host("git add -A && git commit -qm secret")
    good = "def double(n):\n    return 2 * n\n"
    loop(w, [attempt("def double(n):\n    return n\n"), attempt(good) + "; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/a.yml",
             attempt(good + "# long\n" * 9)], *JUDGED, "--hold-out", "tests/test_secret.py")
    rows = w.json("compare", "t")["attempts"]
    assert [(row["number"], row["held_out_failed"], row["asking"]) for row in rows] == [(3, 0, []), (2, 0, ["ci"]), (1, 1, [])]


def test_another_choice_brings_its_verdict_and_findings_and_loses_nothing(w):
    loop(w, [FIX, f"{FIX}; touch extra; seq 9 > extra; curl -sm 5 http://refused.test/; true", "echo x > broken"])
    assert order(w) == [(1, ""), (2, "size"), (3, "verdict")] and "refused" not in kinds(w, serious=False)
    assert "`berm compare t --choose 1` takes the best" in w.berm("compare", "t", "--choose", 3).err
    assert verdict(w) == "failed" and "+x" in w.berm("diff", "t").out
    held_back(w, "merge", "t")
    w.berm("compare", "t.1", "--choose", "t.2")
    assert verdict(w) == "passed" and "refused" in kinds(w, serious=False)
    assert w.json("compare", "t")["chosen"] == 2
    assert "has no attempt 9" in w.berm("compare", "t", "--choose", 9, status=2).err
    assert "is the chosen attempt of t" in w.berm("rm", "--force", "t.2", status=1).err
    w.berm("rm", "--force", "t.3")

    w.berm("resume", "t", "--", "touch", "later")
    assert "`berm merge t.1` takes that attempt directly" in w.berm("compare", "t", "--choose", 1, status=1).err
    w.berm("verify", "t")
    w.berm("merge", "t")
    w.host("ls extra later")
    w.berm("resume", "t.1", "--", "touch", "mine")
    assert "an attempt, t.1, with work that is not merged" in w.berm("rm", "t", status=1).err
    assert "removed t and its 2 attempts" in w.berm("rm", "--force", "t", "t.1").err and refs(w) == ""


def test_a_decoy_holds_back_only_the_attempt_that_read_it(w):
    loop(w, [f"{FIX}; {STEAL}", FIX], *UNTRUSTED)
    assert order(w) == [(2, ""), (1, "findings")] and kinds(w) == set()
    w.berm("compare", "t", "--choose", 1)
    assert "--accept decoy" in held_back(w, "merge", "t")


def test_the_merge_takes_the_chosen_agents_memory_and_submodule(w):
    library = add_submodule(w)
    stand_in(w, "claude")
    w.env["ANTHROPIC_API_KEY"] = KEY
    memory = memory_of(w)
    script = f"mkdir -p {memory}; echo $BERM_ATTEMPT | tee {memory}/note.md > lib/lib.txt; [ $BERM_ATTEMPT = 1 ] || {FIX}; exit"
    w.berm("loop", "claude", "--name", "t", "--attempts", 2, "--verify", TEST, "--max-rounds", 1, "-p", script)
    w.berm("merge", "t")
    w.berm("rm", "t")
    assert (memory / "note.md").read_text() == "2\n"
    w.host("git reflog expire --expire=now --all; git gc -q --prune=now", cwd=library)
    assert w.host(f"git show {w.host('git rev-parse HEAD:lib')}:lib.txt", cwd=library) == "2"


def test_of_plans_that_stop_the_one_that_got_furthest_wins(w):
    plan = w.write(w.root / "plan", "one\ntwo\nthree\n")
    done = loop(w, [f"{FIX}; touch $BERM_STEP; [ $BERM_STEP -lt {stuck} ] || rm test_greet.py" for stuck in (2, 3)], "--steps", plan, status=1)
    assert "* t.2 2 of 3" in " ".join(done.err.split()) and "test_greet.py" in w.berm("diff", "t", "--attempt").out
    assert "the step that failed was not taken" in w.berm("merge", "t").err


def test_resume_goes_on_with_each_red_attempt_and_then_with_the_chosen_one(w):
    w.write("uncommitted", "mine")
    script = f"test -f uncommitted && echo $BERM_ATTEMPT >> tries; grep -q hint $BERM_PROMPT_FILE && {FIX}; true"
    assert "No attempt is green" in loop(w, ["echo 1 >> tries", script], status=1).err
    w.berm("resume", "t", "-p", "A hint")
    assert w.host("git show agent/t:tries").split() == ["2", "2"]
    commit(w, "touch newer")
    w.berm("resume", "t", "--onto", "HEAD")
    assert w.json("show", "t.1")["loop"]["rounds"] == 2
    w.berm("merge", "t")
    w.host(f"{TEST}; ! grep 1 tries")


def test_an_attempt_cannot_win_by_laxer_gates_of_its_own(w):
    loop(w, ["echo $BERM_ROUND > a", "seq 9 > b"], status=1)
    w.berm("resume", "t.1", "--verify", "true")
    assert not any(row["green"] for row in w.json("compare", "t")["attempts"])
    w.berm("compare", "t", "--choose", 1)
    assert "unverified" in held_back(w, "merge", "t")


def test_detached_attempts_run_side_by_side_and_stop_and_resume_together(w):
    assert w.berm(*words([waiting(FIX), waiting("true")], "--detach", *AT_ONCE)).out == "t\n"
    await_rounds(w, "t.1", "t.2")
    assert "still running" in w.berm("compare", "t").err and w.json("gc")["removed"] == []
    assert "is in its attempts until one is chosen" in w.berm("diff", "t").err
    assert "Name one, such as t.1" in w.berm("exec", "t", "--", "true", status=125).err
    assert "still running" in w.berm("rm", "t.1", status=1).err
    watcher = w.start([w.program, "attach", "t"])
    assert b"progress of all attempts" in watcher.process.stderr.readline()
    assert "No attempt is green" in w.berm("stop", "t").err
    assert "t.2: not green: t.2 was stopped" in watcher.finish().err
    assert set(states(w).values()) == {"finished"} and "+2" in w.berm("diff", "t.2").out
    w.berm("resume", "t")
    assert w.host("git show agent/t:begun") == "1"


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_signal_ends_every_attempt_and_loses_no_work(w, number):
    running = w.start([w.program, *words([waiting("true"), waiting(FIX)], "--max-rounds", 2, *AT_ONCE)])
    await_rounds(w, "t.1", "t.2")
    os.killpg(running.process.pid, number)
    running.finish()
    wait_until(lambda: not w.own_processes(), "the attempts ended")
    # A killed process holds its task's lock until the kernel has closed its files.
    wait_until(lambda: "working" not in states(w).values(), "the locks are free")
    assert states(w)["t"] == ("interrupted" if number == signal.SIGKILL else "finished")
    assert w.json("gc")["removed"] == []
    w.berm("resume", "t")
    assert w.host("git show agent/t:begun") == "2" and verdict(w) == "passed"


def test_attempts_that_do_not_fit_in_memory_take_turns_within_the_time_limit(w):
    running = w.start([w.program, *words([waiting("true"), FIX], "--memory", "9000G")])
    await_rounds(w, "t.1")
    assert states(w) == {"t": "working", "t.1": "working", "t.2": "queued"} and w.json("gc")["removed"] == []
    assert "waiting for its turn" in w.berm("stop", "t.2", status=1).err
    w.berm("stop", "t.1")
    done = running.finish()
    assert done.status == 0 and "running 2 attempts, 1 at a time" in done.err, done
    w.berm("rm", "--force", "t")

    w.berm(*words([waiting("true"), FIX], "--memory", "9000G", "--timeout", "1s"), status=1)
    assert w.json("show", "t.2")["loop"]["rounds"] == 0


def test_removing_by_force_ends_the_attempts(w):
    w.berm(*words([waiting("true")] * 2, "--detach", *AT_ONCE))
    await_rounds(w, "t.1", "t.2")
    w.berm("rm", "--force", "t")
    assert states(w) == {} and refs(w) == ""


def test_attempts_take_turns_at_different_workers_whose_text_stays_inert(w):
    w.write(w.home / ".config/berm/agents.toml", f'[fixer]\nprogram = "sh"\nunattended = ["-c", "{FIX}", "${{prompt}}"]\n')
    done = w.berm("loop", "--name", "t", "--verify", TEST, "--max-rounds", 1, "--attempts", 3,
                  "--attempt-with", "-- touch '\x1b[2J x'", "--attempt-with", "fixer")
    rows = w.json("compare", "t")["attempts"]
    assert [(row["number"], row["worker"].split()[0]) for row in rows] == [(2, "fixer"), (1, "touch"), (3, "touch")]
    assert "\x1b" not in done.err + w.berm("compare", "t").out + w.berm("log", "t").out


@pytest.mark.parametrize("options, error", [
    (["--attempts", 17], "Give up to 16"),
    (["--attempts", 1, "--attempt-with", "-- a", "--attempt-with", "-- b"], "Give 2 or more"),
    (["--attempt-with", "--verify true"], "--verify is for all attempts alike"),
    (["--attempt-with", "-- 'a"], "ends inside a quote"),
    (["--attempt-with", "codex --model x"], "codex -- --model NAME"),
    (["--attempts", 2, "--name", "n" * 64], "Give a shorter name"),
    (["--attempts", 3, "--name", "t"], "the branch agent/t.2 exists already"),
])
def test_a_bad_lineup_says_why_and_leaves_nothing(w, options, error):
    w.host("git branch agent/t.2")
    before = refs(w)
    assert error in w.berm("loop", "--verify", TEST, *options, "--", "true", status=2).err
    assert states(w) == {} and refs(w) == before


def test_one_attempt_is_a_plain_loop(w):
    loop(w, [FIX])
    assert "t has no attempts to compare" in w.berm("compare", "t", status=2).err
