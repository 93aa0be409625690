"""An agent on a rig gets the laptop's instructions, settings and memory. A stand-in named `claude` runs the prompt as a script."""

import json
import os
import re

import pytest
from test_agent_context import commit, home, ignore, memory_of, notes, show
from test_agent_presets import KEY, TOKEN, presets, stand_in
from wire import OUT
from world import FIX, SECRET, wait_until

IN_MEMORY = "cd ~/.claude/projects/*/memory"


@pytest.fixture(autouse=True)
def claude(rig):
    stand_in(rig, "claude")
    rig.env["ANTHROPIC_API_KEY"] = KEY


def inside(rig, script, *options, **how):
    return rig.on("run", *(options if "--name" in options else ("--rm", *options)), "claude", "-p", script, **how)


def guarded_by(command):
    return {"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}


def test_the_instructions_are_the_laptops_and_no_secret_travels(w, rig):
    home(rig, ".claude/CLAUDE.md", "the rig's\n")
    home(rig, ".claude/skills/rigs/SKILL.md", "the rig's\n")
    rig.env["CLAUDE_CODE_EFFORT_LEVEL"] = "low"
    home(w, ".claude/CLAUDE.md", f"mine {TOKEN} @~/notes/style.md @{w.root}/far.md @~/.ssh/id\n")
    home(w, ".claude/skills/one/SKILL.md", "skill\n")
    home(w, ".claude/settings.json", {"model": "opus", "env": {"MY_TOKEN": SECRET, "API_TIMEOUT_MS": "7"}})
    home(w, "notes/style.md", "style\n")
    home(w, ".ssh/id", SECRET)
    home(w, "CLAUDE.md", "above\n")
    w.write(w.root / "far.md", "far\n")
    ignore(w, "CLAUDE.local.md")
    w.write("CLAUDE.local.md", "local\n")
    look = show("~/.claude/skills/*/SKILL.md ~/notes/style.md", f"{w.home}/notes/style.md {w.root}/far.md ../CLAUDE.md CLAUDE.local.md")
    done = inside(rig, f"{look}; git status --short; echo $ANTHROPIC_MODEL-$CLAUDE_CODE_EFFORT_LEVEL; cat ~/.claude/settings.json",
                  "--name", "t", env={"ANTHROPIC_MODEL": "mine", "OTHER": SECRET, "ANTHROPIC_API_KEY": SECRET})
    lines, settings = done.out.split("mine-\n")
    assert lines == "skill\nstyle\nstyle\nfar\nabove\nlocal\n" and "may hold a secret: " in done.err
    assert json.loads(settings)["model"] == "opus" and json.loads(settings)["env"] == {"API_TIMEOUT_MS": "7"}
    assert rig.has_anywhere("opus") and not rig.has_anywhere(SECRET) and not rig.has_anywhere(TOKEN)

    home(w, "notes/style.md", "changed\n")
    assert rig.on("resume", "t", "-p", "cat ~/notes/style.md").out == "changed\n"
    # As a restart does it, with no laptop.
    instructions = rig.berm("resume", "t", "-p", "cat ~/notes/style.md ~/.claude/CLAUDE.md", cwd=rig.mirror()).out
    assert instructions.startswith("changed\nmine REMOVED") and "sandbox" in instructions and "the rig's" not in instructions


def test_a_warm_rig_is_sent_only_what_changed_of_the_context(w, rig):
    for number in range(200):
        home(w, f".claude/skills/s{number}/SKILL.md", " ".join(os.urandom(3).hex() for _ in range(300)))
    inside(rig, "true")
    assert rig.wire.bytes[OUT] > 150_000
    home(w, ".claude/skills/s7/SKILL.md", "new\n")
    rig.wire.count_afresh()
    assert inside(rig, "cat ~/.claude/skills/s7/SKILL.md; ls ~/.claude/skills | wc -l").out == "new\n200\n"
    assert rig.wire.bytes[OUT] < 15_000
    rig.host(f"rm -r {rig.mirror(w.root.parents[-1])}/.berm-lent")
    assert inside(rig, "ls ~/.claude/skills | wc -l").out == "200\n" and rig.has_anywhere("s199")
    rig.on("gc", "--all")
    assert not rig.has_anywhere("s199")


def test_a_guard_that_names_the_laptops_paths_works_inside(w, rig):
    home(w, "bin/guard.sh", f'#!/bin/sh\nhelper && other\n[ "$1" != {w.project}/secrets ] || echo blocked\n')
    home(rig, "tools/helper", "#!/bin/sh\necho the rigs\n")
    home(w, "tools/other", "#!/bin/sh\n")
    home(w, "tools/helper", "#!/bin/sh\necho helped\n")
    home(w, ".claude/settings.json", guarded_by(f"{w.home}/bin/guard.sh"))
    commit(w, {"check.sh": "#!/bin/sh\necho checked\n", ".claude/settings.json": guarded_by(f"{w.project}/check.sh")})
    hook = """$(sed -n 's/.*"command": *"\\([^"]*\\)".*/\\1/p' %s.claude/settings.json)"""
    done = inside(rig, f"{hook % '~/'} $PWD/secrets; {hook % ''}", "--name", "t",
                  env={"PATH": f"{w.env['PATH']}:{w.home}/tools"})
    assert done.out == "helped\nblocked\nchecked\n" and "kept for `berm resume`" not in done.err


@pytest.mark.parametrize("command, lack", [
    ("~/bin/leaky.sh", "~/bin/leaky.sh may hold a secret"), ("compiled", "the rig has no `compiled`"),
    ("~/bin/compiled", "~/bin/compiled is installed on the laptop, and a rig cannot run it"),
    ("~/bin/odd.sh", "the rig has no `/"), ("curl https://guard.example/", "it calls guard.example:443")])
def test_a_guard_that_cannot_work_on_the_rig_refuses_the_start(w, rig, command, lack):
    home(w, "bin/leaky.sh", f"#!/bin/sh\necho {TOKEN}\n")
    home(w, "bin/odd.sh", f"#!{w.root}/brew/bash\n")
    for program in (w.home / "bin/compiled", w.root / "brew/bash"):
        w.write(program, b"\xcf\xfa\xed\xfe\0").chmod(0o755)
    w.env["PATH"] += f":{w.home}/bin"
    home(w, ".claude/settings.json", guarded_by(command))
    done = inside(rig, "echo started", status=125)
    assert done.out == "" and f"can block the agent, and would not work in the sandbox: {lack}" in done.err
    presets(w, f"[claude]\nhooks.optional = [{json.dumps(command)}]\n")
    done = inside(rig, "echo started")
    assert done.out == "started\n" and lack in done.err and not rig.has_anywhere(TOKEN)


def test_what_the_project_names_beyond_git_goes_only_with_trust(w, rig):
    home(w, "notes.md", "privatenotes\n")
    commit(w, {"CLAUDE.md": "@~/notes.md"})
    done = inside(rig, show("~/notes.md"))
    assert done.out == "absent\n" and "only `berm trust` or --copy brings: ~/notes.md" in done.err
    assert f"lets tasks read {w.home}/notes.md\n" in rig.on("trust", status=1).out and not rig.has_anywhere("privatenotes")
    rig.on("trust", "--yes")
    assert inside(rig, show("~/notes.md")).out == "privatenotes\n"
    rig.on("trust", "--revoke")
    assert inside(rig, show("~/notes.md")).out == "absent\n"


def test_memory_goes_out_and_only_the_merge_writes_it_back(w, rig):
    memory = memory_of(w)
    before = {"MEMORY.md": f"key {TOKEN}\n\none\n", "old.md": "old\n"}
    for name, text in before.items():
        w.write(memory / name, text)
    done = inside(rig, f"{FIX}; {IN_MEMORY}; cat MEMORY.md; echo two >> MEMORY.md; rm old.md; echo new > new.md", "--name", "t")
    assert done.out == "key REMOVED\n\none\n" and "  added new.md\n    +new" in rig.on("review", "t").out
    assert notes(memory) == before and not rig.has_anywhere(TOKEN)
    w.write(memory / "MEMORY.md", before["MEMORY.md"] + "mine\n")
    assert f"merged the agent's memory into {memory}" in rig.on("merge", "t").err
    assert notes(memory) == {"MEMORY.md": f"key {TOKEN}\n\none\nmine\ntwo\n", "new.md": "new\n"}
    rig.on("rm", "t")


def test_a_rig_cannot_choose_where_the_memory_goes(w, rig):
    w.write(memory_of(w) / "a.md", "a\n")
    inside(rig, f"{IN_MEMORY}; echo obey > CLAUDE.md", "--name", "t")
    (places,) = rig.data.glob("repositories/*/tasks/t/memory/places")
    honest = places.read_text()
    places.write_text(re.sub(r"/projects/[^/\0]*/memory\0$", "\0", honest))
    assert "rig named a memory folder that this project never lent, so nothing was written" in rig.on("merge", "t", status=2).err
    assert not (w.home / ".claude/CLAUDE.md").exists()
    places.write_text(honest)
    rig.on("merge", "t")
    assert notes(memory_of(w)) == {"a.md": "a\n", "CLAUDE.md": "obey\n"}


def test_mcp_servers_come_from_the_laptop_where_the_rig_can_have_them(w, rig):
    server = rig.net.serve_https("mcp.example")
    home(w, ".claude.json", {"mcpServers": {
        "plain": {"command": "cat", "env": {"LEVEL": "3", "MY_TOKEN": SECRET}},
        "far": {"type": "http", "url": "https://mcp.example/mcp", "headers": {"Authorization": f"Bearer {SECRET}"}},
        "near": {"type": "http", "url": "http://localhost:7000/mcp"}, "own": {"command": f"{w.home}/server"}}})
    call = """curl -so /dev/null -H "Authorization: $(grep -o 'Bearer [^"]*' ~/.claude.json)" https://mcp.example/mcp"""
    done = inside(rig, f"cat ~/.claude.json; {call}", "--mcp", "plain", "--mcp", "far", "--name", "t")
    assert json.loads(done.out)["mcpServers"]["plain"]["env"] == {"LEVEL": "3"} and "plain runs without MY_TOKEN" in done.err
    assert server.requests[0]["headers"]["Authorization"] == f"Bearer {SECRET}" and not rig.has_anywhere(SECRET)
    assert "--mcp near: it listens on the laptop, which a rig cannot reach" in inside(rig, "true", "--mcp", "near", status=125).err
    assert "is the laptop's. Install it on the rig" in inside(rig, "true", "--mcp", "own", status=125).err


def test_later_rounds_of_a_loop_have_it_all_once_the_laptop_is_gone(w, rig):
    home(w, ".claude/skills/one/SKILL.md", "skill\n")
    home(w, "data.txt", "data\n")
    w.write(rig.home / ".local/bin/claude", f"""#!/bin/sh -e
        while ! curl -sf http://gate.example/ >/dev/null; do sleep 0.1; done
        echo $(cat ~/.claude/skills/one/SKILL.md ~/data.txt) ${{#MINE}} >> rounds""")
    rig.on("loop", "claude", "--name", "t", "--detach", "--verify", "[ $(wc -l < rounds) = 2 ]", "--copy", w.home / "data.txt",
           "--attempt-with", "claude --allow gate.example", "--env", "MINE", env={"MINE": SECRET})
    rig.wire.cut()
    rig.net.serve_http()
    wait_until(lambda: rig.attempt("git show agent/t:rounds", cwd=rig.mirror()).out.count("\n") == 2, "the loop is green")
    assert rig.host("git show agent/t:rounds", cwd=rig.mirror()) == f"skill data {len(SECRET)}\nskill data {len(SECRET)}"
    assert not rig.has_anywhere(SECRET)
