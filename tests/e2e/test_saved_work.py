"""Whatever the task's git holds is saved and named, and none of the task's git settings runs."""

import pytest
from repositories import add_submodule, assert_sound, changes, commit, kept_layer, on_branch, refs, subjects, task
from world import FIX, wait_until


def held_in(w, kind):
    return w.host(f"git log -p -m --glob=refs/berm/t/{kind} --not main")


@pytest.mark.parametrize("script", [
    "git switch -q --detach; git commit -qam lone; git switch -q agent/t",
    "git switch -qc gone; git commit -qam gone; git switch -q agent/t; git branch -qD gone",
    "git update-ref refs/odd/place $(git stash create); git checkout -q .",
    "git tag -am note keep $(git stash create); git checkout -q .",
    "git notes add -F README.md; git checkout -q .",
    "git add README.md; git show HEAD:README.md > README.md",
    "git add README.md; rm README.md",
    "git stash -q; git switch -qc side; touch a; git add a; git commit -qm a; git switch -q agent/t; git stash pop -q; git merge -q --autostash --no-ff --no-commit side",
])
def test_work_that_is_on_no_branch_is_saved_and_holds_up_removal(w, script):
    done = task(w, f"echo WORK > README.md; {script}")
    assert "+WORK" in held_in(w, "saved") and "were saved" in done.err
    w.berm("merge", "t")
    assert "commits that are only in refs/berm/t/saved/" in w.berm("rm", "t", status=1).err
    assert_sound(w)


@pytest.mark.parametrize("redo", ["git commit -qa --amend -m fix", "git reset -q HEAD~; git commit -qam fix"])
def test_superseded_commits_are_saved_and_hold_nothing_up(w, redo):
    task(w, f"echo WORK > README.md; git commit -qam try; git checkout -q HEAD~ README.md; {FIX}; {redo}")
    assert "+WORK" in held_in(w, "superseded") and subjects(w, "main..agent/t") == ["fix"]
    w.berm("merge", "t")
    w.berm("rm", "t")


@pytest.mark.parametrize("place", ["../second", "/tmp/second", ".trees/second", "build/second"])
def test_edits_in_the_tasks_own_worktree_are_saved(w, place):
    done = task(w, f"git worktree add -q {place}; {FIX}; echo WORK > {place}/README.md; echo NEW > {place}/new")
    assert "+WORK" in held_in(w, "saved") and "+NEW" in held_in(w, "saved") and "the worktree second as refs/berm/t/saved/" in done.err
    assert changes(w) == {"src/greet.py": "M"}


def test_a_worktree_on_a_branch_with_no_commit_is_saved(w):
    task(w, "git worktree add -q --detach .trees/pages; cd .trees/pages; git switch -q --orphan pages; echo WORK > index.html")
    assert "+WORK" in held_in(w, "saved")


def test_a_worktree_whose_work_was_merged_leaves_nothing(w):
    task(w, f"git worktree add -q .trees/f; (cd .trees/f; {FIX}; git commit -qam fix); git merge -q f")
    assert subjects(w, "main..agent/t") == ["fix"] and refs(w, "refs/berm/t/saved") == []


def test_a_staged_file_comes_back(any_workspace):
    w = any_workspace
    task(w, "mkdir build; echo WORK > build/tool; touch build/not; git add -f build/tool")
    assert changes(w) == {"build/tool": "A"}


def test_a_file_that_only_left_the_index_stays(w):
    task(w, f"git rm -q --cached README.md; {FIX}")
    assert changes(w) == {"src/greet.py": "M"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_comes_back(w, flag):
    task(w, f"git update-index {flag} README.md; echo WORK > README.md")
    assert on_branch(w, "README.md") == "WORK"


def test_commits_come_back_among_thousands_of_refs(w):
    task(w, f"""seq 3000 | sed 's,.*,create refs/heads/a& HEAD,' | git update-ref --stdin; {FIX}; git commit -qam mine
                git switch -qc zz; echo WORK > README.md; git commit -qam last; git switch -q agent/t""")
    assert subjects(w, "main..agent/t") == ["mine"] and "+WORK" in held_in(w, "saved")


def test_a_task_that_ends_on_a_look_at_an_old_commit_keeps_its_branch(w):
    task(w, f"{FIX}; git commit -qam fix; git switch -q --detach main")
    assert subjects(w, "main..agent/t") == ["fix"]


@pytest.mark.parametrize("then", ["git commit -qam older", "true"])
def test_a_submodule_stays_where_the_task_pinned_it(w, then):
    library = add_submodule(w)
    commit(w, "echo two > lib.txt", cwd=library)
    commit(w, "true")
    task(w, f"git -C lib checkout -q HEAD~; {then}")
    assert w.host("git rev-parse agent/t:lib") == w.host("git rev-parse HEAD~", cwd=library)


def test_no_hook_monitor_or_filter_of_the_tasks_runs_when_its_work_is_collected(w):
    plant = r"""printf '#!/bin/sh\necho ran\nexit 1\n' > .git/bad; chmod +x .git/bad; cp .git/bad .git/hooks/post-index-change
        git config filter.mine.clean 'echo changed'; git config core.fsmonitor .git/bad
        echo '*.md filter=mine' > .git/info/attributes; echo WORK > README.md"""
    assert w.host(f"git clone -q . ../control; cd ../control; {plant}; git add -A 2>/dev/null; git show :README.md") == "changed"
    task(w, plant)
    assert on_branch(w, "README.md") == "WORK"


def test_a_named_pipe_that_git_would_read_holds_nothing_up(w):
    task(w, f"{FIX}; mkfifo src/.gitignore src/.gitattributes; touch src/new")
    assert changes(w) == {"src/greet.py": "M", "src/new": "A"}


def test_a_rename_that_is_cut_short_is_undone(w):
    commit(w, "for n in $(seq 60); do mkdir -p big/$n; (cd big/$n; seq 100 | xargs touch); done")
    w.berm("run", "--name", "t", "--detach", "--", "sh", "-c",
           f"{FIX}; rm big/1/1; mv big moved & until test -n \"$(find .berm-move-* -type f 2>/dev/null | head -1)\" -o -d moved; do :; done; kill -KILL -1")
    wait_until(lambda: w.json("show", "t")["state"] == "finished", "the task ended")
    files = w.host("git ls-tree -r --name-only agent/t").split()
    assert not [name for name in files if "berm-move" in name] and "Hello" in on_branch(w, "src/greet.py")
    assert sum(name.startswith("big/") for name in files) in (0, 5999) and sum(name.startswith(("big/", "moved/")) for name in files) == 5999


def test_gc_spares_a_task_whose_only_commit_was_reset_away(w):
    task(w, "echo WORK > README.md; git commit -qam try; git reset -q --hard HEAD~")
    w.berm("gc")
    assert "+WORK" in held_in(w, "superseded")


def test_work_in_a_submodule_that_was_moved_is_kept_and_named(w):
    add_submodule(w)
    done = task(w, "git mv lib moved; git commit -qm move; echo WORK > moved/new")
    assert "that the task added or moved is not on the branch: moved" in done.err and (kept_layer(done) / "moved/new").exists()
    assert changes(w) == {".gitmodules": "M", "lib": "D", "moved": "A"}
    w.berm("rm", "t", status=1)


@pytest.mark.parametrize("has_commit", [False, True])
def test_a_submodule_that_was_emptied_loses_no_file(w, has_commit):
    library = add_submodule(w)
    done = task(w, f"{FIX}; {'git -C lib commit -qm WORK --allow-empty;' * has_commit} git submodule -q deinit -f lib")
    assert changes(w) == {"src/greet.py": "M"} and refs(w, "refs/heads/agent", cwd=library) == []
    assert ("a submodule's commits are only in .git/modules" in done.err) == has_commit


def test_an_annotated_tag_is_saved_until_the_user_has_it(w):
    w.host("git tag -am old v1")
    done = task(w, f"{FIX}; git commit -qam fix; git tag -am WORK v2")
    (ref,) = refs(w, "refs/berm/t/saved")
    assert f"the tag v2 as {ref}" in done.err
    w.berm("merge", "t")
    assert f"`git tag NAME {ref}` keeps it" in w.berm("rm", "t", status=1).err
    w.host(f"git tag v2 {ref}")
    w.berm("rm", "t")
    assert w.host("git tag -n v2").split() == ["v2", "WORK"]


def test_a_bisect_with_edits_keeps_the_branch(w):
    task(w, "for n in 1 2 3 4; do echo $n > $n; git add $n; git commit -qm $n; done; git bisect start HEAD main; echo WORK > README.md")
    assert subjects(w, "main..agent/t") == ["1", "2", "3", "4"] and "+WORK" in held_in(w, "saved")


def test_a_rebase_that_stopped_is_named(w):
    done = task(w, f"""{FIX}; git commit -qam fix; echo WORK > README.md; git commit -qam later
                       GIT_SEQUENCE_EDITOR='sed -i 1s/pick/edit/' git rebase -i main""")
    assert "in the middle of a rebase" in done.err and "+WORK" in held_in(w, "saved")


def test_patches_that_git_am_has_not_applied_are_kept(w):
    done = task(w, r"printf 'From: A <a@example.test>\nSubject: p\n\n---\n--- a/README.md\n+++ b/README.md\n@@ -1 +1 @@\n-other\n+WORK\n' | git am || true")
    assert "in the middle of `git am`" in done.err and "+WORK" in (kept_layer(done) / ".git/rebase-apply/0001").read_text()


def test_ignored_files_of_a_worktree_are_named(w):
    done = task(w, "git worktree add -q /tmp/second; mkdir /tmp/second/build; echo x > /tmp/second/build/report")
    assert "ignored, so not saved with the worktree second: build\n" in done.err
