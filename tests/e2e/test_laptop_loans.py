"""A laptop lends its configuration, and the files and keys that the user names, and nothing else."""

import pytest
from oci_images import busybox, layout
from terminals import PROMPT, Terminal
from test_agent_context import commit, home, ignore, show
from test_agent_presets import KEY, stand_in
from world import FIX, SECRET

VALUE = "laptops-key-73d1c0a9"
GONE = "came from the laptop, and the rig does not store it"


def configure(world, text):
    world.write(world.home / ".config/berm/config.toml", text)


def is_on_disk(rig, text):
    return rig.has_anywhere(text) or rig.host(f"grep -rlsF -D skip {text} {rig.root} --exclude='sshd_config*' || true") != ""


# Keys


def test_a_key_goes_only_when_named_and_never_to_the_rigs_disk(w, rig):
    server = rig.net.serve_https("api.example")
    w.env |= {"MINE": VALUE, "PLAIN": VALUE + "b", "UNNAMED": SECRET}
    w.write("vars.txt", f"FILED={VALUE}c\n")
    script = 'curl -so /dev/null -H "Authorization: $MINE" https://api.example/; echo ${#PLAIN} ${#FILED} ${UNNAMED:-none} > seen; cat seen'
    task = rig.box_on_in_background(f"{script}; read -r line", "--name", "t", "--secret", "MINE@api.example", "--env", "PLAIN",
                                    "--env-file", "vars.txt", "--env", "CONTROL=typed-in-full")
    assert task.line() == "21 21 none" and server.requests[0]["headers"]["Authorization"] == VALUE
    assert is_on_disk(rig, "typed-in-full") and not is_on_disk(rig, VALUE)
    task.finish(b"\n")
    rig.on("ls")
    assert not is_on_disk(rig, VALUE) and not is_on_disk(rig, SECRET) and w.host(f"grep -rlF {VALUE} {w.data} || true") == ""


def test_later_commands_lend_again_what_their_task_was_started_with(w, rig):
    rig.env["MINE"] = "the-rigs-own"
    w.env["MINE"] = VALUE
    w.write(".env", "FILED=one\n")
    rig.box_on(FIX, "--name", "t", "--env", "MINE", "--env-file", ".env", "--verify", "[ ${#MINE}$FILED = 20one ]")
    rig.box_on("true", "--name", "other")
    assert rig.on("resume", "t", "--env", "MORE", "--", "printenv", "MINE", "FILED", env={"MORE": "more"}).out == f"{VALUE}\none\n"
    assert rig.on("resume", "other", "--env", "TERM", "--", "sh", "-c", "echo ${MINE:-none}").out == "none\n"
    assert f"MORE {GONE}" in rig.on("resume", "t", "--", "true", status=125).err
    w.env["MORE"] = "more"
    assert GONE in rig.berm("resume", "t", "--", "true", status=125, cwd=rig.mirror()).err
    rig.on("verify", "t")
    w.write(".env", "FILED=two\n")
    rig.on("merge", "t", status=1)
    w.write(".env", "FILED=one\n")
    rig.on("merge", "t")


def test_a_name_that_only_the_rig_has_is_the_rigs_and_berm_says_so(rig):
    rig.env["THEIRS"] = "the-rigs-own"
    done = rig.box_on("echo $THEIRS", "--rm", "--env", "THEIRS")
    assert done.out == "the-rigs-own\n" and "not set on this laptop, so rig's own is used: THEIRS" in done.err
    assert "NOWHERE is not set on the host" in rig.box_on("true", "--env", "NOWHERE", status=125).err
    refusal = rig.on("loop", "--restart", "--verify", "false", "--env", "MINE", "--", "true", env={"MINE": VALUE}, status=2)
    assert "--restart: the laptop's keys and variables would be gone after a restart" in refusal.err


def test_the_agent_has_the_rigs_key_unless_the_laptops_is_named(w, rig):
    server = rig.net.serve_https("api.anthropic.com")
    stand_in(rig, "claude")
    rig.env["ANTHROPIC_API_KEY"], w.env["ANTHROPIC_API_KEY"] = KEY, VALUE
    ask = 'curl -so /dev/null -d {} -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/v1/messages; echo $ANTHROPIC_API_KEY'
    for options in ((), ("--env", "ANTHROPIC_API_KEY")):
        assert "placeholder" in rig.on("run", *options, "claude", "-p", ask).out
    assert [request["headers"]["x-api-key"] for request in server.requests] == [KEY, VALUE] and not is_on_disk(rig, VALUE)


def test_an_attempt_may_name_a_key_of_its_own(w, rig):
    server = rig.net.serve_https("api.example")
    rig.on("loop", "--verify", "[ -e done ]", "--attempt-with", "--secret MINE@api.example", "--", "sh", "-c",
           'curl -so done -H "Authorization: $MINE" https://api.example/', env={"MINE": VALUE})
    assert server.requests[0]["headers"]["Authorization"] == VALUE and not is_on_disk(rig, VALUE)


# Files


def test_named_files_go_to_their_task_alone_and_no_longer_than_it_lasts(w, rig):
    ignore(w, "out/")
    w.write("out/tool", "#!/bin/sh\necho builtoutput\n")
    w.write("out/private.txt", SECRET + "h")
    home(w, "data/a.txt", "lentdata\n")
    (w.home / "data/link").symlink_to("a.txt")
    w.write(w.root / "far.txt", "far\n")
    home(rig, "data/a.txt", "the rig's\n")
    w.write(".env", "lentenv\n")
    look = show("~/data/link", f"{w.home}/data/a.txt {w.root}/far.txt .env out/private.txt")
    done = rig.box_on(f"out/tool; {look}; git status --short", "--name", "t", "--carry", "out", "--hide", "private.txt", "--copy", ".env",
                      "--copy", w.home / "data", "--copy", w.root / "far.txt", "--verify", "grep lent .env ~/data/a.txt && [ ! -e out ]")
    assert done.out == "builtoutput\nlentdata\nlentdata\nfar\nlentenv\nabsent\n" and not rig.has_anywhere(SECRET)
    assert not (rig.mirror() / "out").exists() and not (rig.mirror() / ".env").exists()
    assert rig.box_on(f"{look}; ls out 2>/dev/null || true", "--rm").out == "absent\n" * 5

    w.host("echo changed > out/new; rm out/tool")
    assert rig.on("resume", "t", "--", "sh", "-c", f"{FIX}; ls out").out == "new\n"
    rig.on("verify", "t")
    assert w.host("git diff --name-only main agent/t") == "src/greet.py" and rig.has_anywhere("lentdata")
    rig.on("rm", "--force", "t")
    assert not any(map(rig.has_anywhere, ("lentdata", "lentenv", "builtoutput")))


def test_a_path_never_means_the_rigs_own_file(w, rig):
    home(rig, "only.txt", "the rig's\n")
    assert f"--copy: {w.home}/only.txt does not exist" in rig.box_on("true", "--copy", w.home / "only.txt", status=125).err
    assert "Name a smaller folder" in rig.box_on("true", "--copy", w.home, status=125).err
    configure(w, 'copy = ["~/only.txt"]')
    assert f"{w.home}/only.txt does not exist" in rig.box_on("true", status=125).err
    home(w, "only.txt", "mine\n")
    assert rig.box_on("cat ~/only.txt", "--rm").out == "mine\n"


@pytest.mark.unsanitized("a guest with ASan is not static, so it cannot start in an image")
def test_steps_an_image_and_an_ignored_devcontainer_come_from_the_laptop(w, rig):
    home(w, "plan.md", "- first\n- second\n")
    rig.on("loop", "--name", "t", "--steps", w.home / "plan.md", "--verify", "true", "--", "sh", "-c", "head -1 $BERM_PROMPT_FILE >> log")
    assert w.host("git show agent/t:log") == "first\nsecond"
    layout(w.home / "image", busybox())
    assert rig.box_on("cat /etc/release", "--rm", "--image", "oci:../image:1").out == "one\n"
    ignore(w, "mine.json")
    w.write("mine.json", '{"containerEnv": {"FROM": "mine"}}')
    assert rig.box_on("echo $FROM", "--rm", "--devcontainer", w.project / "mine.json").out == "mine\n"
    w.write("plan.md", "- hidden\n")
    done = rig.on("loop", "--steps", "plan.md", "--hide", "plan.md", "--verify", "true", "--", "true", status=2)
    assert "plan.md is hidden, so it stays on the laptop" in done.err


@pytest.mark.parametrize("folder", [".git/hooks", ".husky/_", "~/hooks"])
def test_the_laptops_git_hooks_check_the_tasks_commits(w, rig, folder):
    ignore(w, ".husky/_/")
    w.write(folder.replace("~", str(w.home)) + "/pre-commit", f"#!/bin/sh\nAPI_TOKEN={SECRET}\necho checked >&2; exit 1\n")
    if folder != ".git/hooks":
        w.host(f"git config {'--global' if '~' in folder else ''} core.hooksPath {folder}")
    done = rig.box_on(f"{FIX}; git commit -qam fix 2>&1 || echo refused", "--name", "t")
    assert not rig.has_anywhere(SECRET)
    assert done.out == "checked\nrefused\n" and "was removed from these git hooks" in done.err


# The laptop's config.toml


def test_the_laptops_rules_hold_between_the_rigs_and_the_projects(w, rig):
    configure(rig, 'verify = "rigs"\nenv = ["A=rig", "B=rig"]\n[limits]\npids = 500')
    configure(w, f'verify = "laptops"\nenv = ["B=laptop"]\nfreeze = ["src"]\nnotify = "echo {SECRET}"\nenv_file = [".env"]\n'
                 '[commands]\nnever = ["touch"]\n[limits]\npids = 20')
    w.write(".env", "C=filed\n")
    done = rig.box_on("echo $A $B $C; (echo > src/greet.py) 2>/dev/null || echo frozen; touch a || echo refused", "--name", "t")
    assert done.out == "rig laptop filed\nfrozen\nrefused\n" and "the laptop's ~/.config/berm/config.toml:7 forbids `touch`" in done.err
    assert "the rig's own limits hold, and not the laptop's limits.pids" in done.err and not rig.has_anywhere(SECRET)
    rows = {row["key"]: (row["value"], row["source"]) for row in rig.json_on("explain")["plan"]}
    assert rows["verify"] == ("laptops", "the laptop's ~/.config/berm/config.toml:1")
    assert rows["limits.pids"] == ("500", "~/.config/berm/config.toml:4") and rows["env_file"][0] == str(w.project / ".env")
    (w.project / ".env").unlink()
    assert rig.on("resume", "t", "--", "sh", "-c", "echo ${C:-none}").out == "none\n"
    assert rig.berm("resume", "t", "--", "sh", "-c", "touch a || echo $B", cwd=rig.mirror()).out == "laptop\n"


def test_stronger_isolation_on_the_laptop_is_a_floor_for_the_rig(w, rig):
    configure(rig, 'isolation = "native"')
    configure(w, 'isolation = "auto"')
    assert rig.box_on("echo started", "--rm").out == "started\n"
    configure(w, 'isolation = "vm"')
    done = rig.box_on("echo started", status=125)
    assert done.out == "" and "`min_isolation` asks for vm" in done.err


# Trust


@pytest.fixture
def greedy(w):
    home(w, "private.txt", "privatefile\n")
    w.env["MINE"] = VALUE
    commit(w, {"berm.toml": 'copy = ["~/private.txt"]\nenv = ["MINE"]\n'})
    return show("~/private.txt") + "; echo ${MINE:-none}"


def test_a_project_makes_the_laptop_send_nothing_until_it_is_trusted_there(w, rig, greedy):
    assert rig.box_on(greedy, "--rm").out == "absent\nnone\n"
    assert "lets tasks read ~/private.txt" in rig.on("trust", status=1).out
    # The rig's word does not count.
    rig.berm("trust", "--yes", cwd=rig.mirror())
    assert rig.box_on(greedy, "--name", "t").out == "absent\nnone\n" and not rig.has_anywhere("privatefile")
    rig.on("trust", "--yes")
    assert rig.box_on(greedy, "--rm").out == f"privatefile\n{VALUE}\n"
    w.host("echo '# edited' >> berm.toml")
    assert rig.box_on(greedy, "--rm").out == "absent\nnone\n"


def test_an_untrusted_project_cannot_pass_an_ignored_file_off_as_its_devcontainer(w, rig):
    ignore(w, "private.json")
    w.write("private.json", '{"name": "privatefile"}')
    commit(w, {"berm.toml": 'devcontainer = "private.json"'})
    rig.box_on("true", "--name", "t")
    assert not rig.has_anywhere("privatefile")
    rig.box_on("true", "--name", "named", "--devcontainer", "private.json")
    assert rig.has_anywhere("privatefile")


def test_a_trusted_project_adds_another_repository_of_the_laptops(w, rig):
    w.host("git clone -q . ../library")
    commit(w, {"berm.toml": 'with = ["../library"]'})
    assert rig.box_on("ls -d ../library/src || true", "--rm").out == "" and not rig.mirror(w.home / "library").exists()
    rig.on("trust", "--yes")
    assert rig.box_on("ls -d ../library/src", "--name", "t").out == "../library/src\n"


def test_the_laptop_itself_asks_for_trust(w, rig, greedy):
    terminal = Terminal(w)
    for answer, status, seen in (("n", 1, "absent\nnone\n"), ("y", 0, f"privatefile\n{VALUE}\n")):
        terminal.start("berm --on rig trust")
        terminal.expect("Trusted on rig, it:")
        terminal.expect("Trust this exact text")
        terminal.type(answer + "\r")
        terminal.expect(PROMPT)
        assert terminal.status() == status and rig.box_on(greedy, "--rm").out == seen
    terminal.close()
