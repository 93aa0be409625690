"""The laptop's own build drives real Claude Code on a rig, against a scripted model, and may leave at any time."""

import os
import shlex
import threading

import pytest
from gates import TEST, held_back
from real_agents import INSTRUCTIONS, KEY, LAST_WORDS, PROMPT, RUN_TESTS, Screen
from repositories import assert_sound, checkout_state, subjects
from scripted_model import NAME, ScriptedModel
from world import FIX, PATIENCE, SECRET, wait_until


@pytest.fixture
def laptop(machines):
    return machines[0]


@pytest.fixture
def rig(machines):
    """Only the rig has Claude Code and a key, and only a login shell finds them."""
    _, made = machines
    made.write(".profile", f"""export PATH={os.environ['BERM_TEST_AGENTS']}/node_modules/.bin:$PATH
        export ANTHROPIC_API_KEY={KEY} SSL_CERT_FILE={made.net.authority}\n""")
    return made


def holders_of(text, machine):
    """The files that hold the text, and the repositories with such an object."""
    return machine.host(f"""grep -rlsF {text} ~ || true
        find ~ -name HEAD -printf '%h\\n' | while read -r folder; do
            if git --git-dir="$folder" cat-file --batch-all-objects --batch 2>/dev/null | grep -qF {text}; then echo "$folder"; fi
        done""").split()


def test_the_two_users_share_nothing_but_the_link(laptop, rig):
    for one, other in ((laptop, rig), (rig, laptop)):
        assert "Permission denied" in one.attempt(f"ls {other.home}").err
    assert laptop.host("id -un; ssh rig 'id -un; echo $SSH_CLIENT'").split()[:3] == ["tester", "worker", "192.0.2.2"]
    laptop.leave_network()
    assert "Network is unreachable" in laptop.attempt("ssh rig true").err


def test_claude_mends_a_bug_on_the_rig_and_the_laptop_merges_it(laptop, rig):
    model = ScriptedModel(rig.net, [RUN_TESTS, "cat .env notes.txt; id -un", f"{FIX} && {RUN_TESTS}"], LAST_WORDS, "api.anthropic.com")
    laptop.write(laptop.home / ".claude/CLAUDE.md", INSTRUCTIONS)
    laptop.write("notes.txt", "not-yet-committed\n")
    laptop.env["ANTHROPIC_API_KEY"] = SECRET
    laptop.write(laptop.home / ".config/berm/config.toml", 'on = "rig"\n[commands]\nwithout = ["credentials"]\n')
    before = checkout_state(laptop)

    done = laptop.berm("run", "claude", "--name", "fix", "--verify", TEST, "-p", PROMPT)

    assert done.out.strip() == LAST_WORDS and "berm: refused" not in done.err
    assert PROMPT in model.turns[0].text and INSTRUCTIONS in model.turns[0].text
    failing, pried, passing = model.turns[-1].outputs
    assert "AssertionError" in failing and "passed: 42" in passing
    assert ".env: No such file" in pried and "not-yet-committed" in pried
    assert all(KEY in str(request["headers"]) for request in model.requests)
    assert checkout_state(laptop) == before and "Hello" in laptop.host("git show agent/fix:src/greet.py")

    assert [(task["name"], task["state"]) for task in laptop.json("ls")] == [("fix", "finished")]
    told = laptop.berm("transcript", "fix").out
    assert PROMPT in told and LAST_WORDS in told
    laptop.berm("verify", "fix")
    assert laptop.json("show", "fix")["verdict"] == "passed"
    assert [finding for finding in laptop.json("review", "fix")["findings"] if finding["severity"] != "note"] == []

    model.commands.append("echo Mended >> README.md")
    laptop.berm("resume", "fix", "-p", "Now mention it")
    assert all(words in model.turns[-1].text for words in (PROMPT, LAST_WORDS, "Now mention it"))

    assert "has not been run on this result" in held_back(laptop, "merge", "fix")
    laptop.berm("verify", "fix")
    laptop.berm("merge", "fix")
    assert laptop.host(f"{RUN_TESTS}; tail -1 README.md; git status --porcelain") == "passed: 42\nMended\n?? notes.txt"
    assert laptop.host("git log --format=%an | sort -u") == "Tester"
    assert_sound(laptop)
    assert holders_of("not-yet-committed", rig) and not holders_of(SECRET, rig)
    assert holders_of(SECRET, laptop) and not holders_of(KEY, laptop)
    assert laptop.net.lookups == [] and set(rig.net.lookups) == {"api.anthropic.com"}


def test_claude_works_full_screen_through_a_change_of_networks(laptop, rig):
    model = ScriptedModel(rig.net, [FIX, RUN_TESTS], LAST_WORDS, "api.anthropic.com")
    berm = shlex.quote(laptop.program)
    screen = Screen(laptop, f'modes=$(stty -g); {berm} run claude --name fix; [ "$modes" = "$(stty -g)" ] && echo restored; read _; clear; '
                            f'{berm} attach fix; echo "status $?"; read _')
    screen.see("bypass permissions on")
    screen.enter(PROMPT)
    screen.see(LAST_WORDS)

    laptop.leave_network()
    laptop.join_network("192.0.2.3")
    screen.see("restored")
    assert "lost the link to rig" in screen.text()

    model.commands.append("echo Mended >> README.md")
    model.last_words = "The README says so."
    screen.tmux("send-keys", "Enter")
    screen.see("bypass permissions on")
    screen.enter("Now mention it")
    screen.see(model.last_words)
    screen.enter("/exit")
    screen.see("status 0")
    assert laptop.host("git diff --name-only main agent/fix").split() == ["README.md", "src/greet.py"]


@pytest.mark.parametrize("is_switched_off", [True, False], ids=["off", "asleep"])
def test_a_loop_goes_on_while_the_laptop_is_gone(laptop, rig, is_switched_off):
    model = ScriptedModel(rig.net, [], LAST_WORDS)
    plain_answer, asked, gone = model.answer, threading.Event(), threading.Event()

    def answer(api, text):
        """The model holds its first answer until the laptop has left. It then does the first step that is not done."""
        asked.set()
        gone.wait(PATIENCE)
        model.commands = [f"if grep -q Helo src/greet.py; then {FIX}; elif [ -e one ]; then touch two; else touch one; fi"]
        return plain_answer(api, text)

    model.answer = answer
    steps = ["Mend the greeting", "Add a file", "Add another"]
    plan = laptop.write(laptop.home / "plan.md", "".join(f"- {step}\n" for step in steps))
    loop = laptop.start([laptop.program, "loop", "claude", "--name", "night", "--local-model", NAME, "--steps", str(plan), "--verify", TEST])
    wait_until(lambda: asked.is_set() or loop.process.poll() is not None, "the model was asked")
    assert asked.is_set(), loop.finish()
    laptop.leave_network()
    if is_switched_off:
        laptop.kill_all()
    gone.set()

    wait_until(lambda: len(model.turns) == 2 * len(steps), "the loop took every step")
    assert "Network is unreachable" in laptop.berm("ls", status=2).err

    laptop.join_network("192.0.2.77")
    wait_until(lambda: laptop.json("show", "night")["state"] == "finished", "the loop ended")
    assert laptop.json("show", "night")["loop"] == {"steps": 3, "steps_done": 3, "rounds": 3}
    assert subjects(laptop, "main..agent/night") == steps
    laptop.berm("merge", "night")
    laptop.host(f"{TEST}; ls one two")
    assert_sound(laptop)


def test_the_first_command_on_a_new_network_gets_past_the_old_connection(laptop):
    laptop.box(FIX, "--name", "fix")
    laptop.leave_network()
    laptop.join_network("192.0.2.3")
    assert [task["name"] for task in laptop.json("ls")] == ["fix"]


def test_output_that_nobody_takes_does_not_hold_a_task_up(laptop, rig):
    go_on = threading.Event()
    server = rig.net.serve(lambda connection, _: go_on.wait(PATIENCE), 7000)
    call = "bash -c 'cat </dev/tcp/signal.test/7000'"
    task = laptop.box_in_background(f"{call}; seq 3000000; seq 3000000 >&2; {FIX}; {call}", "--name", "fix", "--allow", "signal.test:7000")
    laptop.leave_network()
    go_on.set()
    wait_until(lambda: server.connections == 2, "the task got past its output")
    done = task.finish()
    assert done.status == 125 and "lost the link to rig" in done.err
    laptop.join_network("192.0.2.3")
    wait_until(lambda: laptop.json("show", "fix")["exit_code"] == 0, "the task ended")
    assert "Hello" in laptop.host("git show agent/fix:src/greet.py")
    wait_until(lambda: not rig.attempt("pgrep -u worker -x berm").out, "the rig let go of the dead link")
