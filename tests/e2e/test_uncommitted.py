"""The user's uncommitted work shows inside as uncommitted, and is committed only where that was the task's job."""

import random

import pytest
from gates import TEST, held_back, kinds
from repositories import assert_sound, changes, commit, look, on_terminal, refs, subjects, task
from world import FIX, SECRET

STATUS = "git status --porcelain; git diff; git diff --cached; git rev-parse HEAD"
HIDE = ("--hide", "private.txt")


def edit(w):
    w.host("echo mine >> README.md; echo notes > notes.txt")


def test_status_and_both_diffs_are_as_on_the_host(any_workspace):
    w = any_workspace
    w.host("""echo staged >> README.md; echo new > added.txt; git add README.md added.txt; echo loose >> README.md
              echo notes > notes.txt; git rm -q test_greet.py; rm src/deep/data.txt; chmod +x src/greet.py""")
    assert look(w, STATUS) == w.host(STATUS)


def test_looking_at_the_work_changes_and_saves_nothing(w):
    w.host("echo staged >> README.md; git add README.md; echo loose >> README.md; echo notes > notes.txt")
    done = task(w, "git status; git add -N notes.txt; git reset -q notes.txt")
    assert "nothing changed" in done.err and refs(w, "refs/berm/t/saved refs/heads/agent") == []
    assert w.berm("resume", "t", "--", "git", "status", "--porcelain").out == " M README.md\n?? notes.txt\n"


def test_hidden_files_are_in_no_version_and_the_rest_is_uncommitted(w):
    commit(w, f"echo {SECRET} > private.txt")
    w.host(f"echo staged-{SECRET} > private.txt; git add private.txt; echo loose-{SECRET} > private.txt")
    edit(w)
    assert SECRET in look(w, "git diff --cached")
    assert look(w, "git status --porcelain", *HIDE) == "M README.md\n?? notes.txt"
    assert SECRET not in look(w, "git cat-file --batch --batch-all-objects", *HIDE)


@pytest.mark.parametrize("options", [(), HIDE])
def test_review_and_commit_my_changes(w, options):
    commit(w, "echo one > private.txt")
    w.host("echo two > private.txt; echo scratch > scratch.txt")
    edit(w)
    done = task(w, "echo better >> notes.txt; git add README.md notes.txt; git commit -qm 'My notes'", *options)
    assert "committed uncommitted work of yours" in done.err
    assert w.berm("diff", "t", "--stat").out.split()[:3] == ["+1", "-0", "notes.txt"]
    assert "merged t into main (2 files)" in w.berm("merge", "t").err
    assert subjects(w, "main") == ["first", "more", "My notes"]
    assert w.host("git show HEAD:notes.txt HEAD:private.txt; git status --porcelain") == "notes\nbetter\none\n M private.txt\n?? scratch.txt"
    w.berm("rm", "t")
    assert_sound(w)


@pytest.mark.parametrize("staging", ["echo staged >> README.md; git add README.md; echo loose >> README.md",
                                     "git rm -q --cached README.md; echo loose >> .gitignore"], ids=["partly staged", "untracked in the index"])
def test_commits_that_sweep_up_the_index_keep_their_messages_and_none_of_it(w, staging):
    w.host(staging)
    before = w.host("git status --porcelain")
    task(w, "for name in one two; do echo $name > $name; git add $name; git commit -qm $name; done")
    w.berm("merge", "t")
    assert w.host("git log --format=%s --name-status HEAD~2..").split() == ["two", "A", "two", "one", "A", "one"]
    assert w.host("git status --porcelain") == before


def test_only_what_was_staged_is_committed(w):
    w.host("echo staged >> README.md; git add README.md; echo loose >> README.md")
    task(w, "git commit -qm staged")
    assert "not merged" in w.berm("rm", "t", status=1).err
    w.berm("merge", "t")
    assert w.host("git show HEAD:README.md; git status --porcelain; cat README.md") == "# greeter\nstaged\n M README.md\n# greeter\nstaged\nloose"


@pytest.mark.parametrize("options, branch, expected", [
    ((), "main", ["first", "mine", "Changes from berm task t"]), (("--squash", "-m", "all"), "main", ["first", "all"]),
    (("--into", "b"), "b", ["first", "mine", "Changes from berm task t"])])
def test_the_tasks_own_edits_follow_the_commit_of_the_users(w, options, branch, expected):
    edit(w)
    task(w, f"git commit -qam mine; {FIX}")
    w.berm("merge", "t", *options)
    assert subjects(w, branch) == expected
    assert w.host(f"git diff --name-only {branch}~{len(expected) - 1} {branch}").split() == ["README.md", "src/greet.py"]
    assert w.host("git status --porcelain").split("\n")[-1] == "?? notes.txt"


def test_a_resumed_task_goes_on_committing(w):
    edit(w)
    task(w, "git commit -qam one")
    assert w.berm("resume", "t", "--", "sh", "-c", "git status --porcelain; git add -A; git commit -qm two").out == "?? notes.txt\n"
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "one", "two"] and w.host("git status --porcelain") == ""


@pytest.mark.parametrize("options", [(), HIDE])
def test_an_unattended_sweep_does_not_commit_the_users_work(w, options):
    commit(w, "echo one > private.txt")
    edit(w)
    task(w, f"{FIX}; git add -A; git commit -qm fix", *options)
    assert changes(w) == {"src/greet.py": "M"}
    w.berm("merge", "t")
    assert w.host("git log -1 --format=%s --name-only; git status --porcelain") == "fix\n\nsrc/greet.py\n M README.md\n?? notes.txt"


def test_a_commit_that_the_user_directed_stays_whole(w):
    edit(w)
    assert on_terminal(w, "run", "--name", "t", "--", "sh", "-c", f"{FIX}; git add -A; git commit -qm all")[0] == 0
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "all"] and w.host(f"{TEST}; git status --porcelain") == ""


def test_what_the_review_did_not_show_never_stays_at_head(w):
    edit(w)
    task(w, "cp README.md /tmp; echo planted > README.md; git commit -qam mine; cp /tmp/README.md .; echo more >> notes.txt")
    assert "planted" not in w.berm("diff", "t").out
    w.berm("merge", "t")
    assert "planted" not in w.host("git show HEAD:README.md; cat README.md")


def test_a_commit_that_replaces_the_users_work_needs_a_yes(w):
    edit(w)
    task(w, "echo other > notes.txt; git add notes.txt; git commit -qm notes")
    assert "it removes your uncommitted work" in held_back(w, "merge", "t")


def test_ignoring_an_untracked_file_of_the_users_does_not_delete_it(w):
    edit(w)
    task(w, "echo notes.txt >> .gitignore; git add .gitignore")
    assert changes(w) == {".gitignore": "M"} and kinds(w) == set()


def test_work_that_git_carried_to_another_branch_is_still_the_users(w):
    w.host("git switch -qc feature")
    commit(w, "touch feature")
    edit(w)
    task(w, f"git switch -qc fix main; {FIX}")
    assert changes(w) == {"src/greet.py": "M"}


FILES = "for f in a b c d; do echo $f $(cat $f 2>/dev/null || echo gone); done"


def random_steps(choose, who, count, with_commits):
    steps = []
    for number in range(count):
        name = choose.choice("abcd")
        edits = [f"echo {who}{number} >> {name}"] * 3 + [f"rm -f {name}", f"git add -A -- {name} 2>/dev/null || true"]
        history = ["git commit -qm c || true", "git commit -qam a || true", "git add -A", "git reset -q", "git status",
                   f"git checkout -q -- {name} || true", "git stash -q && git stash pop -q || true"]
        steps.append(choose.choice(edits + history * with_commits))
    return "\n".join(steps)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_a_task_does_with_it_the_merge_leaves_the_tasks_files(w, seed):
    choose = random.Random(seed)
    commit(w, "echo a > a; echo b > b; echo h > private.txt")
    w.host(random_steps(choose, "user", 5, False))
    steps = random_steps(choose, "task", 7, True)
    inside = task(w, f"({steps}) >&2; {FILES}", *(HIDE if seed % 3 == 0 else ())).out.strip()
    w.berm("merge", "t", "--accept", "uncommitted")
    assert w.host(FILES) == inside, steps
    assert w.host("git show HEAD:private.txt; git status --porcelain private.txt") == "h"
    assert_sound(w)
