"""berm remembers git's status of a checkout. No change may hide behind that."""

import shutil

import pytest
from repositories import add_submodule, commit, look
from world import wait_until

SEEN = "git rev-parse HEAD^{tree}; git status --porcelain; find . -name .git -prune -o -type f -exec cksum {} + | sort"
CHANGES = {
    "an edit that keeps size and time": "cp -p README.md ../old; echo '# GREETER' 1<> README.md; touch -r ../old README.md",
    "an edit of an untracked file": "echo more >> notes.txt",
    "a new file": "echo new > src/deep/new.txt",
    "a file in a folder that was empty": "echo new > empty/new.txt",
    "a deletion": "rm src/deep/data.txt",
    "a mode": "chmod +x README.md",
    "an ignored file that is staged": "git add -f out.log",
    "a file that leaves the index and is ignored": "git rm -q --cached kept.log",
    "a branch that moves": "git update-ref refs/heads/main HEAD~",
    "another branch": "git symbolic-ref HEAD refs/heads/earlier",
    "an ignore rule": "echo notes.txt >> .gitignore",
    "an exclude rule": "echo notes.txt >> .git/info/exclude",
    "a personal rule": "mkdir -p ~/.config/git; echo notes.txt > ~/.config/git/ignore",
    "a setting": "git config core.excludesFile ~/rules",
    "a folder that becomes a repository": "git init -q loose",
}


@pytest.fixture
def asks_git(w):
    """Runs a task, and says whether it took a whole `git status`."""
    calls = w.root / "calls"
    w.write(w.root / "spy/git", f'#!/bin/sh\necho "$*" >> {calls}\nexec {shutil.which("git")} "$@"\n')

    def run(*options):
        calls.write_text("")
        look(w, "true", *options, env={"PATH": f"{w.root}/spy:{w.env['PATH']}"})
        return "--untracked-files=all" in calls.read_text()
    return run


def make_large(w):
    """Few files with long names make as large an index as many files do."""
    w.host("name=$(printf %0200d 0); mkdir -p $name/$name/$name; cd $name/$name/$name; touch $(seq -f $name%g 200)")


def forget(w):
    (memos,) = w.data.glob("repositories/*/layers/.memos")
    shutil.rmtree(memos)


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_a_task_sees_the_change_as_it_would_with_nothing_remembered(w, asks_git, change, is_large):
    if is_large:
        make_large(w)
    commit(w, "git branch earlier; touch kept.log; git add kept.log; echo '*.log' >> .gitignore")
    w.host("mkdir empty loose; echo x | tee notes.txt out.log loose/file; echo notes.txt > ~/rules")
    assert asks_git()
    wait_until(lambda: not asks_git(), "the status was remembered")
    before = look(w, f"git log --oneline; {SEEN}")
    w.host(CHANGES[change])
    after = look(w, f"git log --oneline; {SEEN}")
    forget(w)
    assert before != after == look(w, f"git log --oneline; {SEEN}")


def test_with_from_only_a_change_of_names_asks_git_again(w, asks_git):
    make_large(w)
    commit(w, "true")
    wait_until(lambda: not asks_git("--from", "HEAD"), "the status was remembered")
    w.host("echo more >> README.md")
    assert not asks_git("--from", "HEAD")
    w.write("build/out.o", "built\n")
    assert asks_git("--from", "HEAD")


def test_a_submodules_new_commit_is_seen(w):
    library = add_submodule(w)
    assert look(w, "cat lib/lib.txt") == look(w, "cat lib/lib.txt") == "one"
    commit(w, "echo two > lib.txt", cwd=library)
    assert look(w, "cat lib/lib.txt") == "two"


def test_a_damaged_memo_is_not_believed(w, asks_git):
    w.write("notes.txt", "mine\n")
    wait_until(lambda: not asks_git(), "the status was remembered")
    (memo,) = (file for file in w.data.glob("repositories/*/layers/.memos/*") if b"notes.txt" in file.read_bytes())
    memo.write_bytes(memo.read_bytes().replace(b"? notes.txt", b"! notes.txt"))
    assert look(w, "cat notes.txt") == "mine"
