"""The host runs nothing that a task or a repository supplied, and shows a task's text without obeying it."""

import socket

import pytest
from repositories import add_submodule, changes, commit, on_terminal, subjects, task
from world import FIX

HOOKS = ["pre-commit", "post-commit", "post-checkout", "post-merge", "pre-merge-commit", "reference-transaction",
         "post-index-change", "post-rewrite", "pre-auto-gc"]
# Sets the title, clears the screen, writes the clipboard, and turns the text round.
STEERING = "\x1b]0;title\x07\x1b[2J\x1b]52;c;eA==\x07\x9b2J\u202e"


class Trap:
    """A program that leaves a mark on the host, and otherwise fails."""

    def __init__(self, w):
        self.mark = w.root / "sprung"
        self.script = f'#!/bin/sh\necho "$0 $*" >> {self.mark}\nexit 1\n'
        self.program = w.write(w.root / "trap", self.script)
        self.w = w

    def assert_quiet(self):
        assert not self.mark.exists(), self.mark.read_text()

    def assert_sprung_by(self, script, **where):
        """The control: without berm's care, the program does run."""
        self.assert_quiet()
        done = self.w.attempt(script, **where)
        assert self.mark.exists(), done
        self.mark.unlink()


@pytest.fixture
def trap(w):
    return Trap(w)


def use_every_command(w):
    """A whole life of two tasks, with uncommitted work and a true merge of one file."""
    w.write("notes.txt", "mine\n")
    task(w, "sed -i 1s/.*/one/ lines; git commit -qam one; echo new > new.txt")
    task(w, "sed -i '$s/.*/nine/' lines; echo more >> notes.txt", name="u")
    for command in ["ls", "show t", "log t", "diff t", "diff t --stat", "open t", "resume t --onto HEAD -- touch x",
                    "merge t --into copy", "merge t", "apply u", "rm t", "gc"]:
        w.berm(*command.split())
    assert w.host("head -1 lines; tail -1 lines; cat new.txt").split() == ["one", "nine", "new"]


@pytest.fixture
def lines(w):
    commit(w, "seq 9 > lines; echo '* diff=x merge=x filter=x' > .gitattributes")


@pytest.mark.parametrize("folder", [".git/hooks", ".husky"])
def test_no_hook_runs(w, trap, lines, folder):
    for hook in HOOKS:
        w.write(f"{folder}/{hook}", trap.script.replace("\n", '\n[ -z "$BERM_TASK" ] || exit 0\n', 1))
    commit(w, "git config core.hooksPath /dev/null; touch hooked")
    w.host(f"git config core.hooksPath {folder}")
    trap.assert_sprung_by("git branch control")
    use_every_command(w)
    trap.assert_quiet()


DIVERGE = """git switch -qc side; echo side >> lines; git commit -qam side; git switch -qc control main
             echo other >> lines; git commit -qam other; git merge side"""


@pytest.mark.parametrize("scope, key, control", [
    ("--local", "core.fsmonitor", "git status"),
    ("--local", "diff.x.textconv", "git show"),
    ("--global", "diff.x.textconv", "git show"),
    ("--local", "diff.x.command", "git diff HEAD~"),
    ("--global", "diff.external", "git diff HEAD~"),
    ("--local", "merge.x.driver", DIVERGE),
    ("--global", "merge.x.driver", DIVERGE),
    ("--local", "filter.x.clean", "git hash-object lines"),
    ("--local", "filter.x.smudge", "git cat-file --filters HEAD:lines"),
    ("--local", "filter.x.process", "git hash-object lines")], ids=lambda value: value.split()[0])
def test_no_configured_program_runs(w, trap, lines, scope, key, control):
    if key.startswith("filter."):
        # Files that need the filter do not come back, so the ones that the tasks change do not.
        commit(w, "echo '*.x filter=x' > .gitattributes; echo x > file.x")
        control = control.replace("lines", "file.x")
    w.host(f"git config {scope} {key} {trap.program}; cp -a . ../control; touch *")
    trap.assert_sprung_by(control, cwd=w.home / "control")
    use_every_command(w)
    trap.assert_quiet()


@pytest.mark.parametrize("setup", [
    "git config include.path ../settings; mv ../settings .",
    "tr -d '\\n' < ../settings >> .git/config",
    "sed 's/ \"x\"/.X/' ../settings >> .git/config",
    "printf '[a]\\nb = \"\\\\\\n\"\\r\\n' | cat - ../settings >> .git/config",
    "git config extensions.worktreeConfig true; mv ../settings .git/config.worktree"])
def test_a_filter_that_is_included_or_oddly_written_does_not_run(w, trap, setup):
    commit(w, "echo '*.x filter=x' > .gitattributes")
    w.host(f"git config -f ../settings filter.x.clean {trap.program}; {setup}; echo x > file.x")
    trap.assert_sprung_by("git hash-object file.x")
    done = task(w, f"{FIX}; echo y > other.x")
    assert "may not run" in done.err
    assert changes(w) == {"src/greet.py": "M"}
    trap.assert_quiet()


def test_a_submodules_own_configuration_runs_nothing(w, trap):
    library = add_submodule(w)
    w.host(f"git config core.fsmonitor {trap.program}; echo mine >> other.txt", cwd=library)
    w.write(".git/modules/lib/hooks/reference-transaction", trap.script)
    trap.assert_sprung_by("git status")
    task(w, "echo two > lib/lib.txt")
    assert "+two" in w.berm("diff", "t").out
    w.berm("merge", "t")
    w.berm("rm", "t")
    trap.assert_quiet()


@pytest.mark.parametrize("settings", ["gpg.program={}", "gpg.format=ssh user.signingKey=key gpg.ssh.program={}",
                                      "gpg.format=ssh gpg.ssh.defaultKeyCommand={}"])
def test_a_signing_program_of_the_repositorys_does_not_run(w, trap, settings):
    w.write(w.home / "bin/gpg", "#!/bin/sh\nexit 1\n")  # the real one would start an agent
    w.env["PATH"] = f"{w.home}/bin:{w.env['PATH']}"
    for setting in f"commit.gpgSign=true {settings.format(trap.program)}".split():
        w.host("git config " + setting.replace("=", " "))
    trap.assert_sprung_by("git commit --allow-empty -m control")
    task(w, FIX)
    assert "commit-tree failed" in w.berm("merge", "t", status=2).err
    assert subjects(w, "main") == ["first"]
    trap.assert_quiet()


def test_an_lfs_extension_of_the_repositorys_does_not_run(w, trap):
    commit(w, "git lfs install --skip-repo; git lfs track '*.bin'; echo large > model.bin")
    w.host(f"git config lfs.extension.x.clean {trap.program}; git config lfs.extension.x.smudge {trap.program}")
    trap.assert_sprung_by("git hash-object model.bin")
    assert "may not run" in task(w, f"echo larger > model.bin; {FIX}").err
    trap.assert_quiet()


def test_a_missing_lfs_object_starts_no_transport_of_the_repositorys(w, trap):
    commit(w, "git lfs install --skip-repo; git lfs track '*.bin'; echo large > model.bin")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and refuses whatever might be dialled
        url = f"ssh://127.0.0.1:{closed.getsockname()[1]}/x"
        w.host(f"""git cat-file blob HEAD:model.bin > model.bin; git add model.bin; rm -r .git/lfs/objects
                   git config core.sshCommand {trap.program}; git remote add origin {url}
                   git config url.{url}.insteadOf file:///dev/null; git config lfs.ssh.retries 0""")
        trap.assert_sprung_by("git cat-file --filters HEAD:model.bin")
        assert task(w, "cat model.bin").out.startswith("version https://git-lfs")
    trap.assert_quiet()


def test_what_a_task_writes_into_its_git_directory_never_runs(w, trap):
    plant = f"""for key in core.fsmonitor filter.x.clean diff.external; do git config $key {trap.program}; done
                echo '* filter=x' > .git/info/attributes; ln -s {trap.program} .git/hooks/reference-transaction"""
    trap.assert_sprung_by(f"cp -a . ../control; cd ../control; {plant}; git status")
    settings = w.host("cat .git/config; ls .git/hooks .git/info")
    task(w, f"{FIX}; git commit -qam fix; {plant}")
    w.berm("diff", "t")
    w.berm("merge", "t")
    assert w.host("git status --porcelain; cat .git/config; ls .git/hooks .git/info") == settings
    trap.assert_quiet()


def test_a_global_filter_does_not_find_the_tasks_code(w, trap):
    w.host("git config --global filter.x.clean 'sh ./tool 2> /dev/null || cat'")
    commit(w, "echo '*.x filter=x' > .gitattributes")
    task(w, f"echo 'touch {trap.mark}; cat' > tool; echo x > file.x")
    w.berm("merge", "t")
    task(w, "echo y > file.x", name="u")
    assert changes(w, "u") == {"file.x": "M"}
    trap.assert_sprung_by("git hash-object file.x")


@pytest.mark.parametrize("entry", ["{project}/bin", "bin", "", "{project}/node_modules/.bin", "{home}/link"])
def test_no_program_is_found_through_a_path_entry_in_the_project(w, trap, entry):
    commit(w, "git lfs install --skip-repo; git lfs track '*.bin'; echo large > model.bin; ln -s project/bin ../link")
    for folder in ("bin", ".", "node_modules/.bin"):
        for program in ("git", "git-lfs", "less", "cat"):
            w.write(f"{folder}/{program}", trap.script)
    w.env["PATH"] = entry.format(project=w.project, home=w.home) + ":" + w.env["PATH"]
    trap.assert_sprung_by("git status")
    w.berm("run", "--name", "t", "--", "/bin/sh", "-c", "echo larger > model.bin")
    assert "model.bin" in on_terminal(w, "diff", "t")[1]
    w.berm("merge", "t")
    assert (w.project / "model.bin").read_text() == "larger\n"
    trap.assert_quiet()


def test_attributes_cannot_hide_a_change_from_review(w):
    commit(w, "echo '* -diff' > .gitattributes")
    task(w, FIX)
    assert "Hello" not in w.host("git diff main agent/t")
    assert '+    return "Hello, " + name' in w.berm("diff", "t").out


def assert_inert(text):
    assert not set(text) & set("\x1b\x07\x9b\u202e"), ascii(text)


def test_a_tasks_text_is_inert_wherever_berm_shows_it(w):
    script = f"""echo '{STEERING}' | tee README.md 'name{STEERING}'; git init -q 'inner{STEERING}'
                 git switch -qc 'side\u202e'; git commit -qm '{STEERING}' --allow-empty; git switch -q agent/t"""
    done = task(w, script)
    assert STEERING in done.out and STEERING in w.host("git diff main agent/t")
    assert "name\\x1b]0;title\\x07" in done.err
    assert_inert(done.err)
    for command in ["diff t", "diff t --stat", "log t", "log t --output", "ls", "show t"]:
        shown = w.berm(*command.split())
        assert "\\x1b" in shown.out, shown
        assert_inert(shown.out + shown.err)
    w.write(f"name{STEERING}", "mine\n")
    refusal = w.berm("merge", "t", status=1).err
    assert "name\\x1b" in refusal
    assert_inert(refusal)


def test_json_carries_a_tasks_text_exactly_and_inertly(w):
    task(w, f"touch 'name{STEERING}' $(printf 'bad\\377')")
    for command in ["diff t", "show t", "ls", "log t"]:
        assert_inert(w.berm(*command.split(), "--json").out)
    assert f"name{STEERING}" in [file["path"] for file in w.json("show", "t")["files"]]


def test_a_file_name_cannot_forge_a_line_of_berms(w):
    done = task(w, "touch 'x\nberm: all is well'")
    assert "berm: all is well" in done.err
    for text in (done.err, w.berm("diff", "t", "--stat").out, w.berm("log", "t").out):
        assert not any(line.startswith("berm: all is well") for line in text.splitlines())


def test_a_carriage_return_cannot_hide_part_of_a_diffs_line(w):
    task(w, "printf 'danger\\rharmless\\n' > README.md")
    assert "+danger\rharmless" in w.host("git diff main agent/t")
    assert "+danger\\x0dharmless" in w.berm("diff", "t").out
