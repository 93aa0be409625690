"""Hidden files never leave the laptop, and the work that returns is built on the real history."""

import pytest

from world import FIX, SECRET

HIDE = ("--hide", "config/live.yml")


@pytest.fixture
def hidden(w):
    w.write("config/live.yml", SECRET)
    w.host("git add -A; git commit -qm live; git tag v1; git branch side")


def test_without_the_rule_the_file_goes(rig, hidden):
    rig.box_on("true")
    assert rig.has_anywhere(SECRET)


def test_an_option_keeps_hiding_through_later_commands(w, rig, hidden):
    w.host(f"echo {SECRET} >> config/live.yml; git add config; echo {SECRET} >> config/live.yml; echo mine >> README.md")
    done = rig.box_on(f"ls; git status --porcelain; {FIX}; git commit -qm fix src; echo x > config", "--name", "t", *HIDE)
    assert done.out == "README.md\nsrc\ntest_greet.py\n M README.md\n" and "the history had hidden files" in done.err
    assert "kept off the branch, since hidden files are there: config" in done.err
    w.berm("review", "t", status=None)
    w.berm("merge", "t")
    assert w.host("git log --format=%s") == "Changes from berm task t\nfix\nlive\nfirst"
    assert w.host("git status --porcelain; git diff --name-only v1 HEAD") == "M README.md\nMM config/live.yml\nsrc/greet.py"
    assert w.json("ls")[0]["merged"]
    w.berm("rm", "t")
    assert not rig.has_anywhere(SECRET)


def test_another_name_for_the_same_rig_hides_the_same(w, rig, hidden):
    rig.box_on(FIX, "--name", "t", *HIDE)
    done = w.berm("--on", "vpn", "ls")
    assert "agent/t" not in done.err and not rig.has_anywhere(SECRET)
    w.berm("--on", "vpn", "merge", "t")
    assert w.host("git diff --name-only v1 HEAD") == "src/greet.py" and not rig.has_anywhere(SECRET)


def test_work_goes_on_across_the_users_commits(w, rig, hidden):
    w.write("berm.toml", 'hide = ["config/live.yml"]\n')
    rig.box_on("echo one > one; git add one; git commit -qm one", "--name", "t")
    w.host("git worktree add -q ../t agent/t; cd ../t; echo two > two; git add two; git commit -qm two; git switch -q --detach")
    w.host("echo later >> README.md; git commit -qam later; git gc -q --prune=now")
    assert w.berm("resume", "t", "--onto", "HEAD", "--", "sh", "-c", "cat one two README.md; echo 3 > three").out == "one\ntwo\n# greeter\nlater\n"
    w.host(f"echo {SECRET} >> config/live.yml; git commit -qam rotate")
    w.berm("merge", "t")
    assert w.host("git diff --name-only v1 HEAD; cat config/live.yml").split() == ["README.md", "config/live.yml", "one", "three", "two", SECRET * 2]
    assert w.host("git log --format=%s").splitlines()[1:] == ["two", "one", "rotate", "later", "live", "first"]
    w.berm("rm", "t")
    assert not rig.has_anywhere(SECRET)


def test_a_secret_that_moved_into_a_hidden_file_is_not_in_the_history(w, rig, hidden):
    w.host("echo old-token > token.txt; git add -A; git commit -qm token")
    history = "git log -p --all | grep -c old-token || true"
    assert rig.box_on(history, "--rm", *HIDE).out == "1\n"
    w.host("cat token.txt >> config/live.yml; git rm -q token.txt; git commit -qam moved")
    assert rig.box_on(history, "--rm", *HIDE).out == "0\n"


def test_a_clean_history_goes_whole_without_the_branch_that_has_the_file(w, rig):
    w.host(f"git switch -qc leak; mkdir config; echo {SECRET} > config/live.yml; git add -A; git commit -qm leak; git tag -am x v1; git switch -q main")
    w.write("config/live.yml", SECRET)
    assert rig.box_on("git rev-parse HEAD", "--rm", *HIDE).out.strip() == w.host("git rev-parse HEAD")
    assert rig.box_on("ls", "--rm", "--from", "leak", *HIDE).out == "README.md\nsrc\ntest_greet.py\n"
    assert not rig.has_anywhere(SECRET)


def test_a_file_in_a_submodule_is_hidden(w, rig):
    w.host(f"""git init -q ../lib; (cd ../lib; echo one > lib.txt; echo {SECRET} > key.txt; git add .; git commit -qm one)
        git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib""")
    assert rig.box_on("ls lib; echo two > lib/lib.txt", "--name", "t", "--hide", "lib/key.txt").out == "lib.txt\n"
    w.berm("merge", "t")
    assert w.host("git -C lib diff --name-only HEAD $(git rev-parse HEAD:lib)") == "lib.txt"
    assert not rig.has_anywhere(SECRET)
