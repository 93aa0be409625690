"""Clean-room verdicts, and the gate before merge, apply and open."""

import json
from pathlib import Path

import pytest
from gates import TEST, held_back, kinds, verdict
from repositories import commit
from terminals import PROMPT, Terminal
from world import FIX, SECRET, wait_until

VERIFY = ("--name", "t", "--verify", TEST)


def verifications(w):
    return [event["decision"] for event in w.events("t") if event["kind"] == "verify"]


def test_work_merges_only_once_it_has_passed(w):
    assert "`berm verify t`" in w.box("echo more >> README.md", *VERIFY).err
    assert verdict(w) == "unverified" and kinds(w) == {"unverified"}
    assert f"`{TEST}` has not been run on this result" in held_back(w, "merge", "t")

    done = w.berm("verify", "t", status=1)
    assert "AssertionError" in done.out and f"t failed: in a clean room, `{TEST}` failed with status 1" in done.err
    assert verdict(w) == w.json("ls")[0]["verdict"] == "failed"
    for command in ("merge", "apply"):
        assert "failed with status 1" in held_back(w, command, "t")

    w.berm("resume", "t", "--", "sh", "-c", FIX)
    assert verdict(w) == "unverified"
    assert w.json("verify", "t")["verdict"] == verdict(w) == "passed"
    w.berm("review", "t")
    w.berm("merge", "t")
    w.host(TEST)
    assert verifications(w) == ["deny", "allow"]


def test_without_a_verify_command_there_is_no_verdict_to_wait_for(w):
    w.box(FIX, "--name", "t")
    assert "no verify command is set" in w.berm("verify", "t", status=2).err
    assert kinds(w) == set()
    w.berm("verify", "t", "--verify", TEST)
    assert verdict(w) == "passed"


def test_a_verdict_lapses_with_the_command_and_follows_the_tree(w):
    w.write("berm.toml", f'verify = "{TEST}"\n')
    w.box(FIX, "--name", "t")
    w.berm("verify", "t")
    w.host("git branch -f agent/t $(git commit-tree -p agent/t~ -m reworded agent/t^{tree})")
    assert verdict(w) == "passed"
    w.write("berm.toml", 'verify = "false"\n')
    assert verdict(w) == "unverified"
    held_back(w, "merge", "t")


def test_a_task_cannot_choose_its_own_verify_command(w):
    commit(w, f"""echo 'verify = "{TEST}"' > berm.toml""")
    w.box("""echo 'verify = "true"' > berm.toml""", "--name", "t")
    w.berm("verify", "t", status=1)
    assert kinds(w) == {"unverified", "auto-run"}


@pytest.mark.parametrize("rig, check, options", [
    ("echo rigged > node_modules/pad/index.js", "grep -q rigged node_modules/pad/index.js", ()),
    ("mkdir -p build; touch build/passed", "test -f build/passed", ()),
    ("touch ~/passed", "test -f ~/passed", ()),
    ("true", "test -f build/old", ("--carry", "build")),
    ("true", "test -f build/old", ("--copy", "build")),
    ("touch conftest.py", "test -f conftest.py", ("--freeze", "@tests")),
])
def test_the_clean_room_has_nothing_but_the_result(w, rig, check, options):
    w.write("build/old", "")
    w.box(f"{rig}; touch new; {check}", "--name", "t", "--verify", check, *options)
    w.berm("verify", "t", status=1)
    w.berm("verify", "t", "--verify", "test -f new && test -f node_modules/pad/index.js")


def test_the_clean_room_is_offline_and_has_no_key(w, net):
    server = net.serve_http()
    w.env["KEY"] = SECRET
    w.box("curl -s http://allowed.test/task; touch new", "--name", "t", "--allow", "allowed.test", "--secret", "KEY@allowed.test",
          "--env-file", ".env", "--verify", "echo $KEY; curl -s http://allowed.test/verify")
    done = w.berm("verify", "t", status=1)
    assert done.out.startswith("berm-placeholder\nberm: refused allowed.test: it is not an allowed host\nberm: the cause may be")
    assert server.paths() == ["/task"]


def test_what_verification_writes_is_thrown_away_and_frozen_files_hold_there(w):
    w.box(FIX, "--name", "t", "--freeze", "@tests", "--verify", "echo x > written; git commit -qam x; ! touch test_greet.py")
    tip = w.host("git rev-parse agent/t")
    w.berm("verify", "t")
    assert w.host("git rev-parse agent/t; git status --short") == tip


def test_a_verification_that_is_ended_never_passes(w):
    w.box(FIX, "--name", "t", "--verify", "trap 'exit 0' TERM; echo started; sleep 1000 & wait")
    running = w.start([w.program, "verify", "t"])
    assert running.line() == "started"
    assert w.json("show", "t")["state"] == "running"
    assert "t is being verified, and nothing may change that sandbox" in w.berm("exec", "t", "--", "true", status=125).err
    assert "nothing may change that sandbox" in w.berm("allow", "t", "a.test", status=2).err
    w.berm("stop", "t")
    assert running.finish().status == 2 and verdict(w) == "unverified"
    assert "ran out of time" in w.berm("verify", "t", "--verify-timeout", "1s", status=1).err
    assert verdict(w) == "failed"


def test_a_killed_verification_leaves_the_task_as_it_was(w):
    w.box(FIX, "--name", "t", "--verify", "echo started; sleep 1000")
    before = w.json("show", "t")
    running = w.start([w.program, "verify", "t"])
    assert running.line() == "started"
    running.process.kill()
    wait_until(lambda: not w.own_processes(), "the clean room ended")
    assert w.json("show", "t") == before


@pytest.mark.parametrize("words", [["merge"], ["apply"], ["merge", "--into", "new"]])
def test_a_target_that_has_moved_is_verified_again(w, words):
    w.box(FIX, *VERIFY)
    w.berm("verify", "t")
    commit(w, """echo 'assert greet("me") == "Helo, me"' >> test_greet.py""")
    said = held_back(w, *words, "t")
    assert "AssertionError" in said and "joined with your checkout" in said and "--onto HEAD" in said
    assert verdict(w) == "passed"
    commit(w, "sed -i s/Helo/Hello/ test_greet.py")
    w.berm(*words, "t")
    assert verifications(w) == ["allow", "deny", "allow"]


def test_uncommitted_work_counts_only_where_the_result_depends_on_it(w):
    w.write("new_test.py", "import test_greet\n")
    w.box(FIX, "--name", "t", "--verify", "python3 new_test.py")
    w.berm("verify", "t")
    w.berm("merge", "t")
    assert verifications(w) == ["allow"]
    commit(w, "true")
    w.box("touch other", "--name", "u", "--verify", TEST)
    w.berm("verify", "u")
    w.write("src/greet.py", "half written(")
    assert "Verifying" not in w.berm("merge", "u").err


RISKY = "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml"


def test_each_kind_must_be_accepted_and_the_log_has_it(w):
    w.box(RISKY, *VERIFY)
    assert "`--accept unverified,ci` takes it" in held_back(w, "merge", "t")
    assert "`--accept ci,unverified` takes it" in held_back(w, "merge", "t", "--accept", "ci")
    assert "there is no kind 'cl'" in w.berm("merge", "t", "--accept", "cl", status=2).err
    assert "`--accept ci` takes it" in held_back(w, "open", "t")
    w.berm("merge", "t", "--accept", "CI", "--accept", "unverified")
    assert "the user accepted ci, unverified" in [event["subject"] for event in w.events("t")]


def test_on_a_terminal_only_lesser_findings_are_a_question(w):
    w.box(RISKY, "--name", "t")
    w.box(RISKY, "--name", "blocked", "--verify", TEST)
    terminal = Terminal(w)
    try:
        assert "[y/N]" not in terminal.run("berm merge blocked") and terminal.status() == 1
        for answer, status in (("n", 1), ("y", 0)):
            terminal.start("berm merge t")
            assert ".github/workflows/ci.yml" in terminal.expect("[y/N]")
            terminal.type(answer + "\n")
            terminal.expect(PROMPT)
            assert terminal.status() == status
            assert (w.project / ".github").exists() == (answer == "y")
    finally:
        terminal.close()


def test_a_review_has_what_the_task_was_refused(w):
    w.box(f"{FIX}; getent hosts other.test || git push || true", "--name", "t")
    findings = json.loads(w.berm("review", "t", "--json").out)["findings"]
    assert [(one["kind"], one["severity"]) for one in findings] == [("refused", "note")] * 2
    assert "other.test" in findings[0]["message"] and "git push" in findings[1]["message"]


def test_rewriting_the_script_that_verifies_is_a_finding(w):
    commit(w, f"echo '{TEST}' > check.sh")
    w.box("echo true > check.sh", "--name", "t", "--verify", "CI=1 sh -e check.sh src/greet.py")
    w.berm("verify", "t")
    assert "check.sh: the verify command runs this file" in held_back(w, "merge", "t")


def test_a_command_typed_in_a_folder_is_verified_there(w):
    commit(w, "echo true > check.sh; echo false > src/check.sh")
    w.box("touch new", "--name", "t", "--verify", "sh check.sh", cwd=w.project / "src")
    assert "cd ./src" in w.berm("verify", "t", status=1).err
    w.berm("verify", "t", "--verify", "sh check.sh")


def test_a_verdict_lapses_with_an_env_file(w):
    w.box(FIX, *VERIFY, "--env-file", ".env")
    w.berm("verify", "t")
    w.write(".env", "MODE=other\n")
    assert verdict(w) == "unverified"


def test_accepted_changes_to_frozen_files_are_verified_as_they_land(w):
    w.box(f"{FIX}; echo 'assert False' > test_new.py", "--name", "t", "--freeze", "@tests",
          "--verify", "for file in test_*.py; do python3 $file || exit; done")
    w.berm("verify", "t")
    assert "AssertionError" in held_back(w, "merge", "t", "--accept", "frozen")


def test_resume_brings_nothing_risky_into_an_opened_worktree(w):
    w.box(FIX, "--name", "t")
    opened = Path(w.berm("open", "t").out.strip())
    w.berm("resume", "t", "--", "touch", "plain")
    assert (opened / "plain").exists()
    assert "was left as it is, off the branch" in w.berm("resume", "t", "--", "sh", "-c", RISKY).err
    held_back(w, "open", "t")
    assert not (opened / ".github").exists()
    w.host("git commit -q --allow-empty -m mine", cwd=opened)
    assert "has commits that are on no branch" in w.berm("open", "t", "--accept", "ci", status=1).err
    w.host("git reset -q HEAD~", cwd=opened)
    assert w.berm("open", "t", "--accept", "ci").out.strip() == str(opened)
    assert w.host("git status --short --branch; ls .github", cwd=opened) == "## agent/t\nworkflows"
