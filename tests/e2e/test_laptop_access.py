"""Questions, notices, ssh, sync and MCP, from the laptop."""

import shlex

from registries import with_mounts
from rig import AS_ACCOUNT
from tampering import tamper
from terminals import PROMPT, Terminal
from test_approval_terminal import Screen
from test_mcp_server import Raw
from world import wait_until

HOOK = """notify = 'echo "$BERM_EVENT $BERM_TASK $BERM_APPROVAL $BERM_SUBJECT" >>{}'\n"""


def listen(world):
    """Returns a function that gives the notifications so far."""
    heard = world.write(world.root / "heard", "")
    world.write(world.home / ".config/berm/config.toml", HOOK.format(heard))
    return lambda: heard.read_text().splitlines()


def test_a_question_notifies_both_machines_and_its_hint_works_as_printed(w, rig):
    here, there = listen(w), listen(rig)
    w.write("berm.toml", '[commands]\nask = ["touch guarded*"]\n')
    task = rig.box_on_in_background("read x; touch 'guarded$(touch pwned)'; echo done", "--name", "t", "--ask-timeout", "5m")
    rig.start_on("log", "t", "--follow").line()  # a second berm raises no second notification
    task.send()
    question = wait_until(here, "the laptop was notified")[0].split()[2]
    assert question in w.berm("approvals").out
    w.berm("approve", question, cwd="/")
    assert task.line() == "done" and f"`berm approve {question}`" in task.finish().err
    assert here() == wait_until(there, "the rig was notified") == [f"question t {question} touch 'guarded$(touch pwned)'"]


def test_a_question_is_answered_in_the_laptops_terminal(w, rig):
    w.write("berm.toml", '[commands]\nask = ["touch guarded*"]\n')
    screen = Screen(w)
    try:
        screen.press("berm --on rig run -- sh -c 'touch guarded; echo status $?'", "Enter")
        screen.answer("y")
        screen.expect("status 0")
    finally:
        screen.tmux("kill-server")


def test_the_next_command_tells_once_what_ended_meanwhile(w, rig):
    here, there = listen(w), listen(rig)
    rig.box_on("until test -e /tmp/go; do sleep 0.05; done", "--name", "night", "--detach")
    rig.berm("exec", "night", "--", "touch", "/tmp/go", cwd=rig.mirror(), status=None)
    wait_until(there, "the task ended")
    assert rig.on("ls").err.startswith("berm: meanwhile on rig: night ended\n")
    assert "meanwhile" not in rig.on("ls").err and here() == []


def test_a_rigs_notice_is_only_data_to_the_desktops_notifier(w, rig):
    w.write(w.root / "bin/notify-send", f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{w.root}/sent.tmp; mv {w.root}/sent.tmp {w.root}/sent\n")
    for name in ("one", "two"):
        rig.box_on("until test -e /tmp/go; do sleep 0.05; done", "--name", name, "--detach")
    tamper(rig, back="swap(frame, 'it exited with status 0', '--icon=<a href=x>$(id)\\x1b')")
    following = rig.start_on("log", "two", "--follow")
    following.line()
    rig.berm("exec", "one", "--", "touch", "/tmp/go", cwd=rig.mirror(), status=None)
    wait_until((w.root / "sent").exists, "the laptop was notified")
    assert (w.root / "sent").read_text().splitlines() == ["--app-name=berm", "--", "one has ended", "--icon=&lt;a href=x&gt;$(id)\\\\x1b"]


def test_ssh_scp_and_rsync_reach_a_task_from_any_folder(w, rig):
    rig.box_on_in_background("cat", "--name", "Mine", "--env", "COLOUR=green")
    lines = rig.on("ssh", "--config", cwd="/").out
    assert f"ProxyCommand {w.program} --on rig ssh --proxy '%h'" in lines
    rig.configure_ssh(lines)
    done = w.attempt("ssh Mine.berm 'echo $COLOUR; cat; exit 7' <<E\ntyped\nE", cwd="/")
    assert (done.status, done.out) == (7, "green\ntyped\n")
    w.host(f"rsync -r src/ Mine.berm:/tmp/src; ssh Mine.berm cat /tmp/src/deep/data.txt >{w.home}/back")
    as_account = shlex.join(map(str, with_mounts({"/etc/passwd": w.root / "passwd"}, *AS_ACCOUNT)))
    w.host(f"{as_account} scp -F {w.home}/.ssh/config Mine.berm:/tmp/src/deep/data.txt {w.home}/copied")
    assert (w.home / "copied").read_text() == (w.home / "back").read_text() == "data\n"
    assert rig.on("ssh", "Mine", "--", "echo $COLOUR").out == "green\n"
    w.write("README.md", "edited later\n")
    rig.on("sync", "Mine")
    assert rig.on("exec", "Mine", "--", "cat", "README.md").out == "edited later\n"


def test_the_pager_gets_the_laptops_keys(w, rig):
    rig.env["PAGER"] = "sh -c 'cat; read word </dev/tty; echo got $word'"
    rig.box_on("echo more >>README.md", "--name", "t")
    terminal = Terminal(w)
    terminal.start("berm diff t")
    terminal.expect("+more")
    terminal.type("keys\r")
    assert "got keys" in terminal.expect(PROMPT)
    terminal.close()


def test_each_mcp_task_starts_from_the_laptops_checkout_and_survives_a_lost_link(w, rig):
    client = Raw(w, "--on", "rig", task=None)
    w.write("README.md", "edited after the server started\n")
    client.ok("start_task", name="mine")
    assert client.ok("read_file", path=str(w.project / "README.md")) == "edited after the server started\n"
    rig.wire.cut()
    client.ok("write_file", path="~/note", content="home\n")
    assert client.run("cat ~/note; echo new >new.txt") == "home\n[exit status 0]"
    assert "new.txt" in client.ok("show_review")
    client.ok("finish_task")
    assert w.host("git show agent/mine:new.txt") == "new" and rig.json_on("ls")[0]["state"] == "finished"
