"""Merging where git's merge-tree cannot work out a merge, as before 2.38. A script gives this machine's git that lack."""

import pytest
from world import FIX

OLD_GIT = """#!/bin/sh
case " $* " in *" merge-tree "*) echo >> ~/refused; echo 'usage: git merge-tree <base-tree> <branch1> <branch2>' >&2; exit 129;; esac
exec /usr/bin/git "$@"
"""
LINES = "seq 20 > list; echo one > log; echo 'log merge=union' > .gitattributes; git add -A; git commit -qm lines"


@pytest.fixture(params=["new", "old"])
def any_git(request, w):
    if request.param == "old":
        w.write(w.root / "old/git", OLD_GIT)
        w.env["PATH"] = f"{w.root}/old:{w.env['PATH']}"
    w.host(LINES)
    yield w
    assert (w.home / "refused").exists() == (request.param == "old")
    assert list(w.data.glob("scratch/*")) == []


def test_commits_are_moved_across_a_rename_and_by_the_projects_attributes(any_git):
    w = any_git
    w.box(f"{FIX}; git commit -qam greeting; sed -i 1d list; echo task >> log; git commit -qam list", "--name", "t")
    w.host("git mv src lib; sed -i '$d' list; echo user >> log; git commit -qam moved")
    w.berm("merge", "t")
    assert w.host("git log -3 --format=%s").split() == ["list", "greeting", "moved"]
    assert "Hello" in w.host("cat lib/greet.py") and w.host("cat list") == w.host("seq 2 19")
    assert w.host("cat log").split() == ["one", "user", "task"] and w.host("git status --porcelain") == ""


def test_a_conflict_is_named_and_reaches_the_task_with_its_markers(any_git):
    w = any_git
    w.box("sed -i s/^5/task/ list", "--name", "t")
    w.host("sed -i s/^5/user/ list; git commit -qam mine")
    assert "list" in w.berm("merge", "t", status=1).err
    assert w.host("git status --porcelain") == ""
    shown = w.berm("resume", "t", "--onto", "main", "--", "cat", "list").out
    assert "\nuser\n=======\ntask\n>>>>>>> " in shown


def test_work_comes_back_where_only_the_systems_git_is_too_old(w):
    own = w.root / "tools/bin"
    w.host(f"mkdir -p {own}; cp /usr/bin/git {own}")
    old = w.write(w.root / "old-git", '#!/bin/sh\n[ "$1" = version ] && echo "git version 2.30.2"\n')
    w.env["PATH"] = f"{own}:{w.env['PATH']}"
    berm = f"unshare -U --map-user=1000 --map-group=1000 {w.program} run --name t -- touch new"
    w.host(f"unshare -rm sh -c 'mount --bind {old} /usr/bin/git; {berm}'")
    assert w.host("git diff --name-only main agent/t") == "new"
