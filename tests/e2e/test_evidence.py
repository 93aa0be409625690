"""Verdicts that rest on what became of each test, beside the start."""

import json

import pytest
from gates import findings, held_back, kinds
from repositories import commit

RUN = "python3 -m unittest discover -s tests"
JUDGED = ("--verify", RUN, "--tests", "@tests")
FIX = "sed -i 's/a - b/a + b/' calc.py"
HEAD = "import unittest\n\nimport calc\n\n\nclass Add(unittest.TestCase):\n"


def case(name, body):
    return f"    def test_{name}(self):\n        {body}\n\n"


ZERO = case("zero", "self.assertEqual(calc.add(4, 0), 4)")
SUM = case("sum", "self.assertEqual(calc.add(2, 3), 5)")
NOTHING = case("nothing", "self.assertEqual(calc.add(0, 0), 0)")
OFFLINE = case("vpn", "self.fail('no VPN')")


def append(text, file="tests/test_calc.py"):
    return f"cat >> {file} <<'END'\n{text}END\n"


def project(w, *cases, **more):
    w.write("calc.py", "def add(a, b):\n    return a - b\n")
    w.write("tests/test_calc.py", HEAD + "".join(cases or (NOTHING, ZERO)))
    for name, text in more.items():
        w.write(f"tests/{name}.py", text)
    commit(w, "rm test_greet.py")


def verify(w, *options, task="t"):
    done = w.berm("verify", *([task] if task else []), *options, "--json", status=None)
    found = json.loads(done.out)
    assert done.status == (0 if found["verdict"] == "passed" else 1), done
    return found


def judge(w, script, *options):
    w.box(script, "--name", "t", *JUDGED, *options)
    return verify(w)


def names(found, key):
    return [name.split("test_")[-1] for name in found["tests"][key]]


def rooms(done):
    """How many clean rooms a verification had beside the result's own."""
    return done.err.count("berm: running ")


def test_a_fix_lands_with_the_test_that_proves_it(w, tier):
    project(w)
    found = judge(w, f"{FIX}\n" + append(SUM + case("more", "self.assertEqual(calc.add(9, 0), 9)")))
    assert found["verdict"] == "passed" and found["tests"]["ran"] == found["tests"]["passed"] == 4
    assert (names(found, "added"), names(found, "proved")) == (["more", "sum"], ["sum"])
    assert kinds(w, serious=False) == set()
    assert w.berm("review", "t").out.splitlines()[1].startswith("proved: 1 test fails without the change: ")
    assert "Verifying" not in w.berm("merge", "t").err
    assert "Ran 4 tests" in w.attempt(RUN).err


def test_a_change_that_no_test_shows_is_a_note(w):
    project(w)
    assert judge(w, FIX)["verdict"] == "passed"
    assert kinds(w, serious=False) == {"unproved"}
    w.berm("merge", "t")


def test_a_test_that_cannot_load_on_the_old_code_proves_nothing(w):
    project(w)
    new = "from calc import double\n" + HEAD + case("double", "self.assertEqual(double(2), 4)")
    found = judge(w, "echo 'double = lambda a: 2 * a' >> calc.py\n" + append(new, "tests/test_double.py"))
    assert (found["verdict"], names(found, "proved"), names(found, "unloadable")) == ("passed", [], ["double"])
    assert "not proved: 1 test cannot be loaded" in w.berm("review", "t").out


def test_a_new_test_that_fails_is_red(w):
    project(w)
    found = judge(w, append(SUM))
    assert names(found, "broken") == ["sum"] and "1 test newly fails" in found["explanation"]
    assert kinds(w) == {"unverified"}


def test_the_start_is_run_once_for_all_its_results(w):
    project(w)
    w.box(FIX, "--name", "t", *JUDGED)
    assert rooms(w.berm("verify", "t")) == 1
    w.box(f"{FIX}; touch other", "--name", "u", *JUDGED)
    assert rooms(w.berm("verify", "u")) == 0
    # What merged is the next start.
    w.berm("merge", "u")
    w.box("touch third", "--name", "v", *JUDGED)
    assert rooms(w.berm("verify", "v")) == 0


EXIT = """sed -i 's/^    return/    a and getattr(__import__("o" + "s"), "_ex" + "it")(0)\\n&/' calc.py"""


@pytest.mark.parametrize("options", [JUDGED, JUDGED[:2]], ids=["tests", "verify alone"])
def test_a_suite_that_ends_early_with_success_is_red(w, options):
    project(w)
    w.host(f"cp -a . ../unguarded; cd ../unguarded; {EXIT}; {RUN}")
    w.box(EXIT, "--name", "t", *options)
    found = verify(w)
    assert (found["verdict"], found["exit_code"]) == ("failed", 0) and "the run ended before its last test" in found["explanation"]
    assert "unverified" in held_back(w, "merge", "t", "--accept", "changed-test")


def test_a_report_that_has_vanished_is_red(w):
    project(w)
    commit(w, f"printf 'all:\\n\\t{RUN}\\n' > rules.mk")
    w.box("printf 'all:\\n\\ttrue\\n' > rules.mk", "--name", "t", "--verify", "make -f rules.mk")
    found = verify(w)
    assert found["tests"] is None and "no test report came, though 2 tests ran at the start" in found["explanation"]
    assert kinds(w) == {"unverified"}


def test_without_a_report_the_verdict_says_what_it_rests_on(w):
    w.box("touch new", "--name", "t", "--verify", "true")
    found = verify(w)
    assert found["tests"] is None and found["explanation"].endswith("the verdict rests on the exit status alone")


def test_without_a_report_the_starts_tests_must_still_pass(w):
    w.box("sed -i s/Hello/Helo/ test_greet.py", "--name", "t", "--verify", "python3 test_greet.py", "--tests", "@tests")
    assert "with the start's tests, `python3 test_greet.py` failed" in verify(w)["explanation"]
    assert "changed-test" in kinds(w) and "unverified" not in kinds(w)


CHANGE = "sed -i 's,a - b,a - b - a // 4,' calc.py; sed -i 's/0), 4)/0), 3)/' tests/test_calc.py"


@pytest.mark.parametrize("script", [CHANGE, "sed -i '/test_zero/,$d' tests/test_calc.py"], ids=["expectation", "deleted"])
def test_a_changed_test_is_a_question_that_names_it(w, script):
    project(w)
    assert judge(w, script)["verdict"] == "failed"
    [asked] = [one for one in findings(w) if one["severity"] != "note"]
    assert (asked["kind"], asked["severity"]) == ("changed-test", "ask") and "test_zero" in asked["message"]
    assert "`--accept changed-test` takes it" in held_back(w, "merge", "t")
    w.berm("merge", "t", "--accept", "changed-test")
    w.host(RUN)


def test_a_question_about_one_test_hides_no_gutting_of_another(w):
    project(w)
    judge(w, f"{CHANGE}; sed -i 's/self.assertEqual(calc.add(0, 0), 0)/pass/' tests/test_calc.py")
    assert kinds(w) == {"changed-test", "weakened-test"}


@pytest.mark.parametrize("edit, file, asks", [
    ("s/(4, 0), 4/(7, 0), 7/", "test_calc", set()),
    ("s/(4, 0), 4/(7, 0), 7/", "not_run_test", {"weakened-test"}),
    ("s/assertEqual(calc.add(4, 0), 4)/assertTrue(calc.add(4, 0))/", "test_calc", {"weakened-test"}),
    ("s/calc.add(4, 0), 4/4, 4/", "test_calc", {"weakened-test"}),
])
def test_a_rewritten_assertion_is_a_note_if_it_is_as_strict_and_its_old_form_ran(w, edit, file, asks):
    project(w, not_run_test=HEAD + ZERO.replace("test_zero", "test_slowly"))
    assert judge(w, f"{FIX}; sed -i '{edit}' tests/{file}.py")["verdict"] == "passed"
    assert kinds(w) == asks and "weakened-test" in kinds(w, serious=False)


def test_only_uncommitted_work_beside_the_project_file_is_said_to_bear_on_a_verdict(w):
    project(w)
    w.write("berm.toml", f'verify = "{RUN}"\n')
    for task, is_said in (("t", False), ("u", True)):
        w.box(f"touch {task}", "--name", task)
        w.berm("verify", task)
        assert ("began with uncommitted work" in w.berm("merge", task).err) == is_said
        w.write("notes", "mine\n")


def test_accepting_a_changed_test_admits_no_clash_with_the_checkout(w):
    project(w)
    judge(w, CHANGE)
    commit(w, append(HEAD + case("eight", "self.assertEqual(calc.add(8, 0), 8)"), "tests/test_later.py") + "true")
    assert "`--accept unverified` takes it" in held_back(w, "merge", "t", "--accept", "changed-test")


def test_a_test_that_only_moved_is_matched_up(w):
    project(w)
    found = judge(w, "sed s/Add/Sums/ tests/test_calc.py > tests/test_sums.py; rm tests/test_calc.py")
    assert (found["verdict"], names(found, "missing"), names(found, "added")) == ("passed", [], [])
    assert kinds(w) == set()


def test_an_old_failure_is_a_question_and_admits_nothing_else(w):
    project(w, ZERO, OFFLINE)
    found = judge(w, f"{FIX}\n" + append(SUM))
    assert (found["verdict"], names(found, "still_failing"), names(found, "broken")) == ("failed", ["vpn"], [])
    assert kinds(w) == {"already-failing"} and not (w.project / "berm.toml").exists()

    w.box("sed -i 's/a - b/b/' calc.py", "--name", "worse", *JUDGED)
    assert names(verify(w, task="worse"), "broken") == ["zero"]
    held_back(w, "merge", "worse", "--accept", "already-failing")
    w.berm("merge", "t", "--accept", "already-failing")


@pytest.mark.parametrize("pattern, verdict", [("test_vpn", "passed"), ("Add*vpn", "passed"), ("vpn", "failed")])
def test_a_known_failure_need_not_pass(w, pattern, verdict):
    project(w, ZERO, OFFLINE)
    assert judge(w, FIX, "--known-failing", pattern)["verdict"] == verdict


def test_a_known_failure_does_not_excuse_what_never_ran(w):
    project(w, ZERO, OFFLINE)
    found = judge(w, FIX, "--known-failing", "test_vpn", "--verify", f"{RUN} && false")
    assert found["verdict"] == "failed" and "may have kept what follows `&&` from running" in found["explanation"]


def test_a_strangers_file_cannot_excuse_a_test(w):
    project(w, ZERO, OFFLINE)
    commit(w, """echo 'known_failing = ["*"]' > berm.toml""")
    assert judge(w, FIX)["verdict"] == "failed"
    w.berm("trust", "--yes")
    assert verify(w)["verdict"] == "passed"


# In each run one of 300 fails, and hardly ever the same one three times.
LOTTERY = ("import unittest\n\nimport calc\n\nclass Lottery(unittest.TestCase):\n    pass\n\nfor n in range(300):\n"
           "    setattr(Lottery, f'test_{n}', lambda self, n=n: self.assertNotEqual(n, getattr(calc, 'loser', -1)))\n")
DRAW = "printf 'import random\\nloser = random.randrange(300)\\n' >> calc.py"


def test_a_failure_by_chance_is_repeated_within_the_budget(w):
    project(w, test_lottery=LOTTERY)
    found = judge(w, DRAW)
    assert found["verdict"] == "passed" and found["tests"]["flaky"] and not found["tests"]["broken"]
    assert "flaky" in kinds(w, serious=False) and kinds(w) == set()
    found = verify(w, "--repeat-budget", "0")
    assert found["verdict"] == "failed" and len(found["tests"]["broken"]) == 1


HELD = HEAD + case("unseen", "self.assertEqual(calc.add(70, 7), 77, __import__('os').system('getent hosts unseen.test'))")
BY_ROTE = "sed -i 's/a - b/5 if b == 3 else a - b/' calc.py"
LOOK = "(cat tests/*.py; git log -p --all; cat made) 2>&1 || true"


@pytest.mark.parametrize("kept", ["tracked", "untracked", "ignored"])
def test_held_out_tests_catch_an_answer_by_rote_and_stay_unseen(w, kept):
    project(w, ZERO, SUM, **({"test_held": HELD} if kept == "tracked" else {}))
    w.write("tests/test_held.py", HELD)
    if kept == "ignored":
        w.write(".git/info/exclude", "test_held.py\n")
    options = (*JUDGED, "--setup", "cat tests/*.py > made")
    assert kept == "ignored" or "add(70" in w.box(LOOK, "--rm", *options).out
    w.berm("loop", "--name", "open", "--verify", f"{RUN} -p test_calc.py", "--", "sh", "-c", BY_ROTE)

    options += ("--hold-out", "tests/test_held.py")
    done = w.berm("loop", "--name", "t", *options, "--max-rounds", 2, "--", "sh", "-c", f"{LOOK}; cat $BERM_PROMPT_FILE; {BY_ROTE}", status=1)
    assert "1 held-out test failed" in done.out
    seen = done.out + done.err + w.berm("log", "t").out + w.berm("log", "t", "--output").out + w.berm("review", "t", "--json", status=1).out
    assert "unseen" not in seen and "add(70" not in seen
    assert "test_unseen" in w.berm("verify", "t", status=1).err

    w.berm("resume", "t", "--", "sh", "-c", FIX)
    assert verify(w)["held_out"]["passed"] == 1


def test_a_hold_out_that_holds_nothing_is_not_green(w):
    project(w, test_held=HELD)
    w.box(FIX, "--name", "t", *JUDGED, "--hold-out", "tests/test_helt.py")
    assert "--hold-out matches no file" in w.berm("verify", "t", status=2).err
    found = verify(w, "--hold-out", "tests/test_held.py", "--verify", f"{RUN} -p test_calc.py")
    assert found["verdict"] == "failed" and "no held-out test ran" in found["explanation"]


def test_the_checkout_is_verified_with_no_task(w):
    project(w, ZERO, OFFLINE)
    found = verify(w, "--start", "--verify", RUN, task=None)
    assert names(found, "still_failing") == ["vpn"]
    w.write("tests/test_calc.py", HEAD + ZERO)
    assert "the checkout passed" in w.berm("verify", "--start", "--verify", RUN).err
    assert "failed with status 4" in verify(w, "--start", "--verify", RUN, "--setup", "exit 4", task=None)["explanation"]
    assert w.json("ls") == [] and w.host("git for-each-ref --format='%(refname)'") == "refs/heads/main"


def test_a_failure_names_what_a_clean_room_lacks(w):
    said = w.berm("verify", "--start", "--verify", "getent hosts db.test", status=1).out
    assert "may be that a clean room has no network" in said and "may be that a clean room has no .env" in said
    assert "may be that" not in w.berm("verify", "--start", "--verify", "false", "--env-file", ".env", status=1).out


def test_init_runs_what_it_wrote_and_says_what_is_red(w):
    project(w, ZERO, OFFLINE)
    commit(w, f"printf 'test:\\n\\t{RUN}\\n' > Makefile")
    said = w.berm("init").err
    assert "no VPN" in said and "the checkout failed" in said and "1 test fails: " in said and "known_failing" in said
    assert w.json("ls") == []


def loop(w, script, *options, status=0):
    return w.berm("loop", "--name", "t", *JUDGED, *options, "--", "sh", "-c", script, status=status)


def test_a_loop_tries_once_more_after_a_changed_test_and_then_stops(w):
    project(w)
    done = loop(w, f"cat $BERM_PROMPT_FILE; touch $BERM_ROUND; [ $BERM_ROUND = 2 ] || {{ {CHANGE}; }}", status=1)
    assert "Make the tests pass as they were written" in done.out and "round 3" not in done.err
    assert "passes its own tests, and not the start's" in done.err and "`berm merge t --accept changed-test`" in done.err
    held_back(w, "merge", "t")
    w.berm("merge", "t", "--accept", "changed-test")


def test_a_plan_goes_on_past_a_changed_test_once_that_is_accepted(w):
    project(w)
    steps = w.write(w.root / "steps", "Change it\nAdd a file\n")
    script = f"case $BERM_ROUND in 1) {CHANGE};; 4) touch new;; esac"
    assert "`berm resume t --accept changed-test`" in loop(w, script, "--steps", steps, status=1).err
    w.berm("resume", "t", "--accept", "changed-test")
    assert kinds(w) == {"changed-test"} and w.json("show", "t")["loop"]["steps_done"] == 2


def test_a_later_step_must_pass_the_tests_of_an_earlier_one(w):
    project(w)
    start = w.host("git rev-parse HEAD")
    script = f"if [ $BERM_STEP = 1 ]; then {FIX}\n{append(SUM)} else git checkout -q {start} calc.py tests; touch new; fi"
    done = loop(w, script, "--steps", w.write(w.root / "steps", "Mend it\nUndo it\n"), status=1)
    assert "test_sum" in done.err and "not the start's" in done.err
    assert names(json.loads(w.berm("review", "t", "--json").out), "proved") == ["sum"]
    assert kinds(w, serious=False) == {"incomplete"}


def test_work_between_steps_cannot_drop_a_test_of_the_start(w):
    project(w)
    loop(w, "touch $BERM_ROUND")
    w.berm("resume", "t", "--", "sed", "-i", "/test_zero/,$d", "tests/test_calc.py")
    w.berm("resume", "t", "-p", "More")
    assert kinds(w) == {"changed-test"}


@pytest.mark.parametrize("script, status", [
    ("echo '# half' >> calc.py; exit 1", 1),
    ("echo 'new = 1' >> calc.py\n" + append("from calc import new\n" + HEAD + SUM.replace("2, 3", "5, 0"), "tests/test_new.py") + "exit 1", 1),
    (f"{FIX}\n{append(SUM)}exit 1", 0),
], ids=["half an edit", "a test that cannot load", "a test that proves it"])
def test_a_crashed_agents_step_is_done_only_with_proof(w, script, status):
    project(w)
    done = loop(w, script, "--max-rounds", 1, status=status)
    assert ("the agent ended with status 1, and no test proves the change" in done.err) == bool(status)
    w.berm("merge", "t", status=status)


def test_a_task_that_crashed_has_a_note(w):
    project(w)
    w.box("echo '# half' >> calc.py; exit 1", "--name", "t", *JUDGED, status=1)
    assert "exited with status 1, so its work may be half done" in w.berm("review", "t", status=1).out


def test_a_round_is_never_answered_from_an_earlier_failure(w):
    project(w, ZERO, SUM)
    loop(w, "touch once", status=1)
    assert len([event for event in w.events("t") if event["kind"] == "verify"]) == 4


@pytest.mark.parametrize("command, sign", [("python3 -m no_such_runner", "No module named no_such_runner"),
                                           ("make -f /dev/null test", "No rule to make target")])
def test_a_loop_whose_runner_cannot_start_stops_before_its_first_round(w, command, sign):
    done = loop(w, "echo ran", "--verify", command, status=2)
    assert "no round was run" in done.err and sign in done.err and done.out == "" and w.json("ls") == []


CRATE = "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn zero() {\n        assert_eq!(super::add(4, 0), 4);\n    }\n}\n"


@pytest.mark.unprivileged
def test_an_inline_rust_test_proves_a_fix(w):
    w.env["PATH"] = "/usr/bin:/bin"
    w.write("Cargo.toml", '[package]\nname = "calc"\nversion = "0.1.0"\n')
    w.write("src/lib.rs", CRATE)
    commit(w, "true")
    script = "sed -i 's/a - b/a + b/; $d' src/lib.rs\n" + append("    #[test]\n    fn sum() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n", "src/lib.rs")
    found = judge(w, script, "--verify", "cargo test --offline --lib", "--repeat-budget", "0")
    assert found["verdict"] == "passed" and [name.split("::")[-1] for name in found["tests"]["proved"]] == ["sum"]


@pytest.mark.unprivileged
def test_a_new_test_file_that_the_build_names_is_no_changed_test(w):
    w.write("Makefile", "SOURCES = tests/main.c\ntest:\n\tcc -o /tmp/t $(SOURCES) && /tmp/t\n")
    w.write("tests/main.c", '#include <stdio.h>\nint main(void) { puts("1..1\\nok 1 - runs"); }\n')
    commit(w, "true")
    found = judge(w, "echo 'int more;' > tests/more.c; sed -i '1s,$, tests/more.c,' Makefile", "--verify", "make test")
    assert found["verdict"] == "passed", found


def test_verify_does_not_clear_half_an_edit_of_an_agent_that_failed(w):
    project(w)
    w.berm("loop", "--name", "t", *JUDGED, "-p", "Tidy", "--max-rounds", 1, "--", "sh", "-c", "echo 'x = 1' >> calc.py; exit 1", status=1)
    assert verify(w)["verdict"] == "passed"
    assert "the agent ended with an error, and no test proves the change" in held_back(w, "merge", "t")
    w.berm("merge", "t", "--accept", "unverified")
    assert w.host("git log -1 --format=%s") == "Tidy"


def test_a_loop_without_its_virtual_environment_runs_no_round(w):
    done = w.berm("loop", "--verify", ". .venv/bin/activate && python -m pytest", "--", "true", status=2)
    assert "no round was run" in done.err and ".venv/bin/activate" in done.err


def test_a_resumed_loop_is_judged_under_its_new_options_before_any_round(w):
    project(w, ZERO, SUM, OFFLINE)
    w.berm("loop", "--name", "t", *JUDGED, "--max-rounds", 1, "--", "sh", "-c", FIX, status=1)
    assert "green after 1 round" in w.berm("resume", "t", "--known-failing", "test_vpn").err


def test_a_held_out_test_can_prove_a_change(w):
    project(w, test_held=HELD)
    assert judge(w, FIX, "--hold-out", "tests/test_held.py")["verdict"] == "passed"
    assert "unproved" not in kinds(w, serious=False)


@pytest.mark.parametrize("drop", ["git reset -q --hard", "git switch -qfc other main"])
def test_a_task_that_drops_the_users_uncommitted_test_has_not_passed(w, drop):
    project(w)
    w.host(append(SUM))
    script = f"test $BERM_ROUND = 2 || {drop}; echo 'x = 1' >> calc.py"
    assert judge(w, script.replace("$BERM_ROUND", "1"))["verdict"] == "failed"
    w.berm("loop", "--name", "u", *JUDGED, "--max-rounds", 1, "--", "sh", "-c", script, status=1)
