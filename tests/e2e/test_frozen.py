"""Frozen paths: read-only inside, and refused by the gate where that was not enough."""

import pytest
from gates import held_back, kinds
from repositories import add_submodule, commit
from world import FIX, fails

FREEZE = ("--freeze", "src/deep/")
READ_ONLY, BUSY = "Read-only file system", "Device or resource busy"


@pytest.mark.parametrize("script, refusal", [
    ("echo x >> src/deep/data.txt", READ_ONLY),
    ("touch src/deep/new", READ_ONLY),
    ("rm src/deep/data.txt", READ_ONLY),
    ("chmod +x test_greet.py", READ_ONLY),
    ("sed -i s/Hello/Helo/ test_greet.py", BUSY),
    ("mv src/deep src/other", BUSY),
    ("ln test_greet.py alias; echo >> alias", "Invalid cross-device link"),
])
def test_a_frozen_path_cannot_be_written(any_workspace, script, refusal):
    w = any_workspace
    w.box(script, "--name", "free")
    assert w.host("git diff --name-only HEAD agent/free -- src/deep test_greet.py")
    done = w.box(script, "--name", "t", *FREEZE, "--freeze", "test_*.py", status=None)
    assert done.status != 0 and refusal in done.err, done
    assert w.json("show", "t")["files"] == []


def test_the_parent_of_a_frozen_path_cannot_be_moved(w):
    w.box("mv src lib", "--rm")
    assert BUSY in w.box("mv src lib", "--name", "t", *FREEZE, status=1).err
    assert w.json("show", "t")["files"] == []


def test_git_works_beside_frozen_paths(w):
    w.box(f"{FIX}; git stash -q; git stash pop -q; git mv src/greet.py greet.py; git commit -qam moved",
          "--name", "t", *FREEZE, "--freeze", "@tests")
    w.berm("merge", "t")
    assert "Hello" in w.host("cat greet.py")


@pytest.mark.parametrize("script, path", [("mkdir a; echo x > a/conftest.py", "a/conftest.py"), ("ln -s src tests", "tests")])
def test_a_new_path_under_a_frozen_name_is_taken_only_when_accepted(w, script, path):
    w.box(script, "--name", "free")
    assert kinds(w, "free") <= {"weakened-test"}
    w.box(script, "--name", "t", "--freeze", "@tests")
    for command in ("merge", "apply", "open"):
        said = held_back(w, command, "t")
        assert f" {path}: it is frozen\n" in said and "nothing was changed: t is held back" in said
    w.berm("merge", "t", "--accept", "frozen,weakened-test")
    assert w.host("git diff --name-only HEAD~").split() == [path]


@pytest.mark.parametrize("script", ["echo more >> src/deep/data.txt", "rm -r src/deep", "git mv src/deep/data.txt moved",
                                    "chmod +x src/deep/data.txt"])
def test_the_gate_refuses_any_change_that_was_written_all_the_same(w, script):
    w.box(script, "--name", "t")
    w.write(w.home / ".config/berm/config.toml", 'freeze = ["src/deep/"]\n')
    assert "src/deep/data.txt: it is frozen" in held_back(w, "merge", "t")


def test_a_task_cannot_thaw_a_path_by_editing_the_file(w):
    commit(w, """echo 'freeze = ["src/deep/"]' > berm.toml""")
    w.box("rm berm.toml", "--name", "t")
    assert READ_ONLY in w.berm("resume", "t", "--", "touch", "src/deep/new", status=1).err


def test_a_later_pattern_thaws(w):
    w.box("echo more >> src/deep/data.txt", "--name", "t", "--freeze", "src/*", "--freeze", "!deep/")
    w.berm("merge", "t")
    assert w.host("tail -1 src/deep/data.txt") == "more"


def test_the_users_own_uncommitted_edit_is_frozen_too_and_no_finding(w):
    w.write("src/deep/data.txt", "mine\n")
    w.box(f"{FIX}; grep -q mine src/deep/data.txt; ! touch src/deep/data.txt", "--name", "t", *FREEZE)
    w.berm("merge", "t")


def test_what_was_frozen_when_the_task_ran_or_is_now_holds(w):
    commit(w, """echo 'freeze = ["*.lock"]' > berm.toml""")
    w.box("touch a.lock; echo x >> src/deep/data.txt", "--name", "t")
    commit(w, """echo 'freeze = ["src/deep/"]' > berm.toml""")
    assert ": frozen: " in w.berm("explain", "--path", "src/deep/data.txt").out
    said = held_back(w, "merge", "t")
    assert "a.lock: it is frozen" in said and "src/deep/data.txt: it is frozen" in said


def test_a_resumed_task_can_undo_its_frozen_change_and_no_more(w):
    w.box(f"{FIX}; touch conftest.py", "--name", "t", "--freeze", "@tests")
    w.berm("resume", "t", "--", "sh", "-ec", "rm conftest.py; ! touch test_greet.py")
    w.berm("merge", "t")


@pytest.mark.parametrize("pattern", ["lib/lib.txt", "/lib/"])
def test_a_path_in_a_submodule_is_frozen(w, pattern):
    add_submodule(w)
    assert READ_ONLY in w.box("echo two >> lib/lib.txt", "--rm", "--freeze", pattern, status=2).err
    w.box("echo two >> lib/lib.txt", "--name", "t")
    w.write("berm.toml", f'freeze = ["{pattern}"]\n')
    assert "lib/lib.txt: it is frozen" in held_back(w, "merge", "t")


def test_past_the_mounts_the_gate_decides(w):
    commit(w, "mkdir many; cd many; seq -f test_%04g.py 1 600 | xargs touch")
    w.box(f"{fails('touch many/test_0001.py')}; echo x > many/test_0600.py", "--name", "t", "--freeze", "@tests")
    assert "many/test_0600.py: it is frozen" in held_back(w, "merge", "t")


def test_an_unknown_preset_is_an_error(w):
    assert "there is no preset @test, only @tests" in w.box("true", "--freeze", "@test", status=125).err


def test_a_name_that_the_checkout_lacks_is_pointed_out(w):
    said = w.box("true", *FREEZE, "--freeze", "test/", "--freeze", "conftest.py").err
    assert "berm: --freeze names what the checkout does not have, from its top: test/\n" in said


@pytest.mark.parametrize("folder", ["qa", "'{q,a}'"])
def test_what_a_frozen_link_leads_to_is_frozen_and_so_is_the_link(w, folder):
    commit(w, f"mkdir {folder}; echo false > {folder}/a.sh; ln -s {folder} tests")
    w.box("echo true > tests/a.sh", "--rm")
    done = w.box(f"{fails('(echo true > tests/a.sh)')}; rm tests", "--name", "t", "--freeze", "tests/")
    assert READ_ONLY in done.err and kinds(w) == {"frozen"}


def test_a_merge_cannot_reach_a_frozen_path_through_a_rename(w):
    commit(w, "seq 20 > check.sh")
    w.box("echo exit 7 >> check.sh", "--name", "t", *FREEZE)
    commit(w, "git mv check.sh src/deep")
    assert "changes what is frozen: src/deep/check.sh" in held_back(w, "merge", "t")
    w.berm("merge", "t", "--accept", "frozen")


@pytest.mark.parametrize("freeze, status", [((), 0), (FREEZE, 1)])
def test_attributes_cannot_change_the_bytes_of_a_frozen_file(w, freeze, status):
    w.box("echo 'data.txt text eol=crlf' > .gitattributes", "--name", "t", "--verify", "od -c src/deep/data.txt | grep r", *freeze)
    w.berm("verify", "t", status=status)


def test_a_resumed_task_keeps_its_gates_when_the_file_is_gone(w):
    w.write("berm.toml", 'freeze = ["src/deep/"]\nverify = "false"\n')
    w.box(FIX, "--name", "t")
    w.host("rm berm.toml")
    assert READ_ONLY in w.berm("resume", "t", "--", "touch", "src/deep/data.txt", status=1).err
    assert kinds(w) == {"unverified"}
