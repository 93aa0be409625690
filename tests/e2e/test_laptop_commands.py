"""Commands typed on a laptop run on the rig, and feel local."""

import os

from terminals import PROMPT, Terminal
from world import FIX, SECRET, wait_until


def test_a_task_runs_on_the_rig_and_its_work_is_merged_on_the_laptop(w, rig):
    done = rig.box_on(f"{FIX}; echo out; echo err >&2; exit 3", "--name", "fix", status=3)
    assert done.out == "out\n" and "err\n" in done.err and "left out of the sandbox: .env" in done.err
    assert "Hello" in w.host("git show agent/fix:src/greet.py")
    assert not (w.data / "repositories").exists() and not rig.has_anywhere(SECRET)
    assert [(task["name"], task["merged"]) for task in rig.json_on("ls")] == [("fix", False)]
    # berm's hints name no machine, and need none.
    assert '+    return "Hello' in w.berm("diff", "fix").out
    assert "merged fix into main (1 file)" in w.berm("merge", "fix").err
    assert w.host("git status --porcelain; git log -1 --format=%ae") == "tester@example.test"
    assert "Hello" in (w.project / "src/greet.py").read_text() and w.json("ls")[0]["merged"]
    w.berm("rm", "fix")
    assert w.host("git for-each-ref --format='%(refname)'; git fsck --no-dangling") == "refs/heads/main"


def test_streams_pass_byte_for_byte_and_input_is_left_alone_unless_it_is_read(w, rig):
    noise = bytes(range(256)) * 4000
    assert rig.on("run", "--rm", "--", "cat", stdin=noise).raw == noise
    assert w.host(f"printf 'a\\nb\\n' | while read -r line; do {w.program} --on rig ls >/dev/null; echo $line; done") == "a\nb"
    assert w.host(f"{w.program} run --on=rig --rm -- yes 2>/dev/null | head -1") == "y"
    assert w.host(f"{w.program} --on rig run --rm -- sh -c 'cat; pwd' </dev/null", cwd=w.project / "src").endswith("/project/src")


def test_the_users_configuration_may_name_the_rig_and_a_project_may_not(w, rig):
    w.write("berm.toml", 'on = "rig"\n')
    refusal = "berm.toml:1: on sends your project to another machine, so a project cannot set it"
    assert refusal in w.berm("run", "--", "true", status=125, program=rig.program).err
    assert refusal in rig.on("run", "--", "true", status=125).err and not (rig.data / "laptops").exists()
    (w.project / "berm.toml").unlink()
    w.write(w.home / ".config/berm/config.toml", '\ufeff# my rig\r\non = "rig"\r\n')
    w.box("true", "--name", "there")
    w.box("true", "--name", "here", "--on", "none", program=rig.program)
    assert [task["name"] for task in w.json("ls")] == ["there"]
    assert w.json("show", "here", program=rig.program)["name"] == "here"


def test_a_command_that_only_looks_does_not_send_the_project(w, rig):
    assert rig.json_on("ls") == [] and rig.json_on("approvals") == []
    assert "no task" in rig.on("diff", "t", status=2).err
    assert not rig.has_anywhere("Helo")
    rig.box_on("true", "--rm")
    assert rig.has_anywhere("Helo")


def test_a_rig_that_cannot_be_used_is_named_with_the_remedy(w, rig):
    assert "'-oProxyCommand=x' is not a host" in w.berm("ls", "--on=-oProxyCommand=x", status=2).err
    assert "ssh cannot reach nowhere" in w.berm("--on", "nowhere", "ls", status=2).err
    rig.replace_berm(None)
    assert "`berm --on rig doctor` can install one" in rig.on("run", "--", "true", status=125).err
    rig.replace_berm("#!/bin/sh\nprintf '\\nberm serves 9.9.9/1\\n'\n")
    assert "rig has berm 9.9.9/1, and this is" in rig.on("ls", status=2).err


def test_a_start_that_fails_says_on_which_machine(w, rig):
    assert "on rig: Codex is not installed" in rig.on("run", "codex", "-p", "hi", status=125).err


def test_the_rigs_login_profile_counts_and_may_print(w, rig):
    rig.write(rig.home / ".profile", "echo welcome; printf 'no newline'; printf 'x\\033]52;c;AA\\007\\n' >&2\n")
    done = rig.box_on("echo $PATH | tr : '\\n' | sort | uniq -d; echo ran", "--rm")
    assert done.out == "ran\n" and "rig: x" in done.err and "\033" not in done.err


def test_the_rig_gets_no_ssh_agent_even_where_the_user_forwards_one(w, rig):
    socket = w.root / "agent"
    w.start(["ssh-agent", "-D", "-a", str(socket)])
    wait_until(socket.exists, "the agent listens")
    rig.configure_ssh("ForwardAgent yes")
    rig.write(rig.home / ".profile", 'echo "${SSH_AUTH_SOCK:-none}" > ~/agent\n')
    w.env["SSH_AUTH_SOCK"] = str(socket)
    w.host("ssh rig sh -lc true")
    assert os.path.isabs((rig.home / "agent").read_text())
    rig.on("ls")
    assert (rig.home / "agent").read_text() == "none\n"


def test_a_rig_cannot_reach_past_the_laptops_screen(w, rig, request):
    clipboard = "\\033]52;c;QUFBQQ==\\007"
    rig.box_on(FIX, "--name", "t")
    rig.write(rig.home / ".profile", f"export PAGER=\"printf 'be{clipboard}fore'; cat >/dev/null\"\n")
    assert "\033]52" in rig.host(". ./.profile; echo | sh -c \"$PAGER\"")
    terminal = Terminal(w)
    request.addfinalizer(terminal.close)
    terminal.start(f"{w.program} diff t")
    terminal.expect("before")
    terminal.expect(PROMPT)
