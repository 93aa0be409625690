"""A loop's queue of steps, and its report in the morning."""

import os
import signal

from test_loop import loop, subjects, words
from vendor import ASK, KEYED, Vendor, answer
from world import FIX, wait_until

PLAN = """# Greetings

Keep to the house style.

- [x] Choose a name
- [ ] Mend the greeting
  ```py
  greet("you")
  ```
- [ ] Add a file

  Verify: `test -f wanted`

---
"""


def plan(w, text):
    return "--steps", w.write(w.root / "plan.md", text)


def test_a_markdown_plan_is_printed_and_each_step_gets_its_prose_and_its_command(w):
    script = f'cat "$BERM_PROMPT_FILE"; echo ===; case $BERM_ROUND in 1) {FIX};; 2) touch other;; 3) touch wanted;; esac'
    done = loop(w, script, *plan(w, PLAN))
    assert ("plan.md has 2 steps, beside 1 ticked, and prose that each step is given:\nberm:   1. Mend the greeting\n"
            "berm:   2. Add a file (verified by `test -f wanted` too)\n") in done.err
    first, second, third, _ = done.out.split("===")
    assert first.startswith('Mend the greeting\n```py\ngreet("you")\n```\n') and "house style" in first and "Choose" not in first
    assert "Earlier rounds" not in second and "- Round 2 changed other: `test -f wanted` failed with status 1." in third
    assert subjects(w) == ["Mend the greeting", "Add a file"] and "house style" not in w.host("git log agent/t")


def test_steps_may_be_headings_and_a_verify_line_that_is_no_command_is_named(w):
    done = loop(w, f"{FIX}; touch $BERM_STEP", *plan(w, "## Step 1: Mend\n- kindly\n## Step 2: Add\nVerify: it is there\n## Out of scope\n- Rust\n"))
    assert subjects(w) == ["Step 1: Mend", "Step 2: Add"] and "2. Step 2: Add\nberm:      berm will not run its Verify line" in done.err


def test_a_steps_own_command_does_not_excuse_a_broken_suite(w):
    done = loop(w, f"case $BERM_STEP in 1) {FIX};; 2) touch wanted; echo oops >> src/greet.py;; esac", *plan(w, PLAN), "--max-rounds", 1, status=1)
    assert "1 of 2 steps done, in 2 rounds" in done.err


STUCK = f"case $BERM_STEP in 1) {FIX};; 2) grep -q hint $BERM_PROMPT_FILE && touch two || echo '<oops>' >> src/greet.py;; 3) touch three;; esac"


def test_a_stuck_step_is_passed_over_reported_and_tried_again_by_resume(w, net):
    Vendor(w, net).usual = answer("All <script>done</script>\x1b[2J")
    done = loop(w, f"{ASK} >/dev/null; {STUCK}", *KEYED, *plan(w, "One\nTwo\nThree\n"), "--keep-going", "--max-rounds", 1, status=1)
    assert "passing over step 2, since the cap of 1 round was reached" in done.err and "not green: 1 step stayed red" in done.err
    assert subjects(w) == ["One", "Three"] and "2 of 3" in w.berm("ls").out
    ref = w.host("git for-each-ref --format='%(refname)' refs/berm/t/saved")
    assert "+<oops>" in w.host(f"git show {ref}") and "`berm resume t` goes on with the rest" in done.err
    assert "+<oops>" in w.host(w.berm("diff", "t", "--attempt", status=2).err.split("`")[1])

    page = w.root / "page.html"
    text = w.berm("review", "t", "--html", page).out
    assert text.startswith("2 of 3 steps done, in 3 rounds\nstopped: 1 step stayed red\nused 3k tokens in 3 requests")
    assert "  2. stuck: Two\n" in text and ref in text and "the agent said: All <script>" in text and "\x1b" not in text
    assert [step["state"] for step in w.json("review", "t")["loop"]["steps"]] == ["done", "stuck", "done"]
    html = page.read_text()
    assert "<h1>Not finished: 2 of 3 steps done</h1>" in html and "Ready to merge" not in html and html.count("<rect") == 3
    assert "+&lt;oops&gt;" in html and "&lt;script&gt;done" in html and "<script" not in html
    assert "started in a" not in html and "passing over step 2" in html

    assert "`berm resume t` goes on with the steps that are not done" in w.berm("merge", "t").err
    assert ref in w.berm("rm", "t", status=1).err
    assert "step 2 of 3, round 1 of 1: Two" in w.berm("resume", "t", "-p", "A hint").err
    w.berm("merge", "t")
    w.host("ls two three")
    w.berm("rm", "t")


def test_without_keep_going_the_report_tells_the_failed_step_from_those_not_begun(w):
    loop(w, STUCK, *plan(w, "One\nTwo\nThree\n"), "--max-rounds", 1, status=1)
    report = w.json("review", "t")["loop"]
    assert [step["state"] for step in report["steps"]] == ["done", "unfinished", "not begun"]
    assert report["stop_reason"] == "the cap of 1 round was reached"


def test_the_page_has_the_attempts_side_by_side(w):
    loop(w, f"touch $BERM_ATTEMPT; [ $BERM_ATTEMPT = 1 ] || {FIX}", "--attempts", 2, "--max-rounds", 1)
    assert "1. done" in w.berm("review", "t", "--html", w.root / "page.html").out
    table = (w.root / "page.html").read_text().split('id="attempts"')[1].split("</table>")[0]
    assert table.count("<tr>") == 3 and table.index("* t.2") < table.index("t.1")


SYSTEMCTL = """#!/bin/sh
echo "$*" >> {0}/calls
case $* in *show-environment) cat {0}/environment;; *is-system-running) cat {0}/state;; esac
"""


def stand_in_for_systemd(w):
    folder = w.root / "systemd"
    w.write(folder / "systemctl", SYSTEMCTL.format(folder))
    w.write(folder / "environment", "HOME=/\n")
    w.write(folder / "state", "running\n")
    w.env["PATH"] = f"{folder}:{w.env['PATH']}"
    return folder


def test_a_loop_that_may_restart_has_a_unit_for_as_long_as_it_is_unfinished(w):
    systemd = stand_in_for_systemd(w)
    units = lambda: list(w.data.glob("repositories/*/tasks/t/*.service"))
    task = w.start([w.program, *words(f"echo started; [ $BERM_ROUND != 1 ] || sleep 600; {FIX}", "--restart")], env={"BERM_NOTE": '5% "a"'})
    assert task.line() == "started"
    [unit] = units()
    text = unit.read_text()
    assert f'resume t --on none --repo "{w.project}"\n' in text and 'Environment="BERM_NOTE=5%% \\x22a\\x22"\n' in text
    assert f"--user enable {unit}" in (systemd / "calls").read_text()

    w.write(systemd / "state", "stopping\n")
    os.kill(task.process.pid, signal.SIGTERM)
    task.finish()
    assert units() == [unit]
    w.write(systemd / "state", "running\n")
    w.berm("resume", "t", "--repo", w.project, cwd=w.home)
    assert units() == [] and f"--user disable {unit.name}" in (systemd / "calls").read_text()


def test_restart_is_refused_where_the_key_would_be_gone(w, net):
    systemd = stand_in_for_systemd(w)
    Vendor(w, net)
    assert "OPENAI_API_KEY would be gone after a restart" in loop(w, FIX, *KEYED, "--restart", status=2).err and w.json("ls") == []
    w.write(systemd / "environment", "OPENAI_API_KEY=kept-by-systemd\n")
    loop(w, FIX, *KEYED, "--restart")


def test_a_loop_that_was_killed_says_so(w):
    task = w.start([w.program, *words("echo started; sleep 600")])
    assert task.line() == "started"
    os.kill(task.process.pid, signal.SIGKILL)
    wait_until(lambda: w.json("show", "t")["state"] == "interrupted", "the end")
    assert "stopped: berm was killed, or the machine went down" in w.berm("review", "t", status=None).out
