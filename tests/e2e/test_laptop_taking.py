"""Work is taken on the laptop, past the rig's gate, and the user's own commits are never lost."""

import pytest

from forges import TOKEN, Forge
from repositories import checkout_state
from tampering import tamper
from world import FIX, SECRET, wait_until

VERIFY = ("--verify", "python3 test_greet.py")


def test_the_gate_holds_and_a_conflict_changes_nothing(w, rig):
    rig.box_on("echo no > other.txt", "--name", "red", *VERIFY)
    rig.box_on(FIX, "--name", "t", *VERIFY)
    before = w.host("git rev-parse HEAD")
    w.berm("verify", "red", status=1)
    w.berm("merge", "red", status=1)
    w.berm("verify", "t")
    w.host("sed -i s/Helo/Hi/ src/greet.py")
    assert "conflicts with your checkout in src/greet.py" in w.berm("merge", "t", status=1).err
    assert w.host("git rev-parse HEAD; git status --porcelain") == f"{before}\n M src/greet.py"
    w.host("git checkout -q src; echo later >> README.md; git commit -qam later")
    w.berm("merge", "t", "--squash", "-m", "Greet well")
    assert w.host("git log --format=%s; python3 test_greet.py") == "Greet well\nlater\nfirst"


def test_apply_takes_a_running_task_and_into_makes_a_branch(w, rig):
    task = rig.box_on_in_background(f"{FIX}; echo fixed; read -r go; echo more > more.txt", "--name", "t")
    assert task.line() == "fixed"
    w.berm("apply", "t")
    assert w.host("git status --porcelain") == "M src/greet.py"
    assert task.finish(b"go\n").status == 0
    w.berm("merge", "t", "--into", "fix")
    assert w.host("git diff --name-only main fix; git status --porcelain") == "more.txt\nsrc/greet.py\n M src/greet.py"
    assert w.json("ls")[0]["merged"]


def test_a_merge_runs_no_hook_and_is_refused_in_the_mirror(w, rig):
    for hook in ("post-merge", "post-checkout", "reference-transaction", "post-index-change"):
        w.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch {w.home}/ran\n")
    rig.box_on(FIX, "--name", "t")
    assert "Type the command on the laptop" in rig.berm("merge", "t", cwd=rig.mirror(), status=2).err
    w.berm("open", "t")
    w.berm("merge", "t")
    assert not (w.home / "ran").exists()
    w.host("git branch control")
    assert (w.home / "ran").exists()


def test_an_opened_worktree_gives_its_edits_and_moves_only_through_the_gate(w, rig):
    rig.box_on(FIX, "--name", "t")
    place = w.home / "project-t"
    assert w.berm("open", "t").out == f"{place}\n"
    (place / "mine.txt").write_text("mine\n")
    assert "`berm open t` brings it up to date" in w.berm("resume", "t", "--", "cp", "mine.txt", "copy.txt").err
    assert not (place / "copy.txt").exists() and w.host("git status --porcelain", cwd=place) == ""
    w.berm("open", "t")
    assert w.host("cat copy.txt; git status --porcelain", cwd=place) == "mine"
    w.berm("merge", "t")
    w.berm("rm", "t")
    assert not place.exists() and w.host("git for-each-ref --format='%(refname)'") == "refs/heads/main"


def test_rm_spares_a_worktree_with_the_users_files(w, rig):
    rig.box_on(FIX, "--name", "t")
    w.berm("open", "t", "--path", "../look")
    w.write(w.home / "look/.env", "mine")
    assert "agent/t stays, since it is checked out" in w.berm("rm", "t", "--force").err
    assert (w.home / "look/.env").read_text() == "mine"


@pytest.mark.parametrize("file", ["mine.txt", "task.txt"])
def test_commits_that_the_user_makes_while_the_task_goes_on_are_kept(w, rig, file):
    rig.box_on(FIX, "--name", "t")
    task = rig.start_on("resume", "t", "--", "sh", "-c", "echo started; read -r go; echo task > task.txt")
    assert task.line() == "started"
    w.host(f"git switch -q agent/t; echo mine > {file}; git add {file}; git commit -qm mine; git switch -q main")
    assert "agent/t has commits of yours" in task.finish(b"go\n").err
    if file == "task.txt":
        done = w.berm("merge", "t", status=1)
        assert "conflict with what the task has done since" in done.err
        theirs = done.err.split("`git merge ")[1].split("`")[0]
        w.host(f"git switch -q agent/t; git merge -q -X ours --no-edit {theirs}; git switch -q main")
    w.berm("merge", "t")
    assert w.host(f"cat {file}; ls task.txt") == "mine\ntask.txt"


def test_what_a_task_saved_beside_its_branch_returns_too(w, rig):
    done = rig.box_on(f"git switch -qc idea; echo idea > idea; git add idea; git commit -qm idea; git switch -q agent/t; {FIX}", "--name", "t")
    (ref,) = w.host("git for-each-ref --format='%(refname)' refs/berm/t").split()
    assert "refs/berm/t/saved/" in done.err and w.host(f"git show {ref}:idea") == "idea"
    w.berm("rm", "t", "--force")
    assert w.host("git for-each-ref refs/berm refs/berm-rigs") == ""


def test_a_task_that_ends_while_the_laptop_is_away_arrives_with_the_next_command(w, rig):
    rig.on("run", "--detach", "--name", "t", "--", "sh", "-c", FIX)
    wait_until(lambda: rig.json("ls", cwd=rig.mirror())[0]["state"] == "finished", "the task ends")
    rig.on("log", "t")
    assert "Hello" in w.host("git show agent/t:src/greet.py")


def test_a_pull_request_is_opened_with_the_laptops_login(w, net, rig):
    w.env["GH_TOKEN"] = TOKEN
    forge = Forge(w, net)
    rig.box_on(FIX, "--name", "t", *VERIFY)
    w.berm("verify", "t")
    assert "opened the pull request" in w.berm("merge", "t", "--into", "fix", "--pr").err
    w.berm("resume", "t", "--", "touch", "more")
    w.berm("verify", "t")
    assert "updated the pull request" in w.berm("merge", "t", "--into", "fix", "--pr").err
    (request,) = forge.pulls
    assert "passed" in request["body"] and w.host("git diff --name-only main origin/fix") == "more\nsrc/greet.py"
    assert not rig.has_anywhere(TOKEN)


def test_a_lock_that_a_switched_off_laptop_left_on_the_branch_is_cleared(w, rig):
    w.write(".git/refs/heads/agent/t.lock", "")
    rig.box_on(FIX, "--name", "t")
    assert "Hello" in w.host("git show agent/t:src/greet.py")


def test_a_prune_while_the_task_runs_only_delays_its_branch(w, rig):
    w.write("notes.txt", "uncommitted\n")
    task = rig.box_on_in_background(f"read -r go; {FIX}", "--name", "t")
    w.host("git gc -q --prune=now")
    assert "the work comes with the next command" in task.finish(b"go\n").err
    w.berm("merge", "t")
    assert w.host("git diff --name-only HEAD~ HEAD; git fsck --no-dangling") == "src/greet.py"


@pytest.mark.parametrize("verb", ["merge", "apply", "open"])
def test_a_rig_changes_no_checkout_unless_that_was_typed(w, rig, verb):
    rig.box_on(FIX, "--name", "t")
    tamper(rig, out=f"swap(frame, 'show', {verb!r})")
    before = checkout_state(w), w.host("git worktree list")
    assert "rig asked for something that `berm show` does not call for, so berm hung up" in w.berm("show", "t", status=2).err
    assert (checkout_state(w), w.host("git worktree list")) == before
    w.berm(verb, "t")
    assert (checkout_state(w), w.host("git worktree list")) != before


def plant(rig, entry, packed):
    """A hostile rig puts a commit with this tree entry on a task's branch, and packs only that tree, the commit and `packed`."""
    rig.host(f"""blob=$(echo x | git hash-object -w --stdin); folder=$(printf '100644 blob %s\\tconfig\\n' $blob | git mktree)
        tree=$(printf '{entry}\\n' | sed "s/BLOB/$blob/; s/FOLDER/$folder/" | git mktree --missing)
        commit=$(git commit-tree -p main -m planted $tree); git update-ref refs/heads/agent/t $commit
        printf '%s\\n' $commit $tree {packed} | git pack-objects -q --stdout > ~/planted.pack""", cwd=rig.mirror())
    rig.write(rig.home / ".local/bin/git", '#!/bin/sh\ncase "$*" in *pack-objects*--thin*) exec cat ~/planted.pack;; esac\nexec /usr/bin/git "$@"\n')


@pytest.mark.parametrize("entry, packed, refusal", [
    ("100644 blob BLOB\\tplain", "$blob", None),
    ("040000 tree FOLDER\\t.GIT", "$blob $folder", "hasDotgit"),
    ("100644 blob STASHED\\tstolen", "", "which was neither given nor sent"),
])
def test_what_a_rig_returns_is_checked_as_a_tasks_work_is(w, rig, entry, packed, refusal):
    stashed = w.host(f"echo {SECRET} > README.md; git stash -q; git rev-parse stash:README.md")
    rig.box_on("true", "--name", "t")
    plant(rig, entry.replace("STASHED", stashed), packed)
    done = rig.on("log", "t", status=2 if refusal else 0)
    planted = rig.host("/usr/bin/git rev-parse agent/t", cwd=rig.mirror())
    assert (w.attempt(f"git cat-file -e {planted}").status == 0) == (refusal is None)
    assert refusal is None or ("refused the work that rig sent, and took none of it" in done.err and refusal in done.err)
