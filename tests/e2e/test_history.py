"""`merge` agrees with git, whatever the task or the user did to the history."""

import pytest
from gates import TEST, held_back, kinds
from repositories import assert_sound, commit, look, on_branch, refs, subjects, task
from world import FIX


def opened(w):
    return w.berm("open", "t").out.strip()


@pytest.mark.parametrize("scratch", [False, True])
@pytest.mark.parametrize("resolve", ["git merge main || true; git checkout --ours README.md; git commit -qam resolved",
                                     "git rebase main || true; git checkout --theirs README.md; git add -u; GIT_EDITOR=: git rebase --continue"])
def test_a_conflict_that_the_user_resolved_on_the_branch_merges(w, resolve, scratch):
    if scratch:
        w.write("scratch.txt", "mine\n")
    task(w, "echo task > README.md")
    w.host("echo mine > README.md; git commit -qam mine")
    held_back(w, "merge", "t")
    w.host(resolve, cwd=opened(w))
    w.berm("merge", "t")
    assert w.host("git show HEAD:README.md; git status --porcelain") == "task" + "\n?? scratch.txt" * scratch
    assert "mine" in subjects(w, "main") and "scratch.txt" not in w.host("git log -m --stat main")
    assert_sound(w)


def test_the_users_own_commits_on_the_branch_are_not_reviewed_as_the_tasks(w):
    task(w, FIX)
    commit(w, "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml")
    w.host("git merge -q --no-edit main", cwd=opened(w))
    assert kinds(w) == set() and "ci.yml" not in w.berm("diff", "t").out


def test_a_merge_inside_the_task_stays_a_merge_on_a_moved_head(w):
    task(w, f"""git switch -qc side; touch side; git add side; git commit -qm side --author 'Ann <ann@example.test>'
                git switch -q agent/t; {FIX}; git commit -qam fix; git merge -q side -m joined; git commit -q --allow-empty -m empty""")
    commit(w, "touch other", "other")
    w.berm("merge", "t")
    assert w.host("git log --format='%s %an' --first-parent; git log -1 --format='%s %an' HEAD~^2").splitlines() == [
        "empty Tester", "joined Tester", "fix Tester", "other Tester", "first Tester", "side Ann"]
    assert refs(w, "refs/berm-replay") == []
    assert_sound(w)


def test_commits_stay_apart_where_only_a_step_on_the_way_conflicts(w):
    task(w, f"echo task > README.md; git commit -qam try; git revert --no-edit HEAD; {FIX}; git commit -qam fix")
    commit(w, "echo mine > README.md", "mine")
    w.berm("merge", "t")
    assert w.host("git rev-parse HEAD^2") == w.host("git rev-parse agent/t")
    assert w.host(f"cat README.md; {TEST}") == "mine"


@pytest.mark.parametrize("script, asks", [
    ("git checkout README.md", True), ("git reset -q --hard", True), ("git stash -qu", True), ("rm notes.txt", True), ("echo other > notes.txt", True),
    ("git checkout README.md; echo task >> README.md", True), ("echo more | tee -a README.md notes.txt", False)])
@pytest.mark.parametrize("command", ["merge", "apply"])
def test_uncommitted_work_is_never_removed_without_a_yes(w, command, script, asks):
    w.host("echo mine >> README.md; echo notes > notes.txt")
    task(w, script)
    if asks:
        assert "it removes your uncommitted work" in held_back(w, command, "t")
    w.berm(command, "t", *(["--accept", "uncommitted"] if asks else []))
    assert w.host("git diff --name-only agent/t -- README.md") == ""


def test_merges_take_turns(w):
    names = [f"t{number}" for number in range(5)]
    for name in names:
        task(w, f"touch {name}", name=name)
    merges = [w.start([w.program, "merge", name]) for name in names]
    assert [merge.finish().status for merge in merges] == [0] * len(names)
    assert w.host("git status --porcelain") == "" and w.host("git ls-files 't?'").split() == names


def test_a_loop_that_cannot_resolve_a_move_leaves_its_branch_as_it_was(w):
    w.berm("loop", "--name", "t", "--verify", TEST, "--", "sh", "-c", f"test $BERM_ROUND != 1 || {{ {FIX}; echo task > README.md; }}")
    green = w.host("git rev-parse agent/t")
    commit(w, "echo mine > README.md")
    assert "is where it was before" in w.berm("resume", "t", "--onto", "main", status=1).err
    assert w.host("git rev-parse agent/t") == green and on_branch(w, "README.md") == "task"
    assert w.json("show", "t")["verdict"] == "passed"
    w.host("git reset -q --hard HEAD~")
    w.berm("merge", "t")


def behind_main(w):
    """Leaves the user on a feature branch, with a colleague's commit on main and origin/main."""
    w.host("""git branch feature; echo c > colleague; git add colleague; git commit -qm colleague --author 'Cy <cy@example.test>'
              git update-ref refs/remotes/origin/main main; git switch -qc private; git switch -q feature""")
    commit(w, "echo f > mine", "mine")


BRANCHES = "git for-each-ref --format='%(refname:short)' | grep -v agent/ || true"


@pytest.mark.parametrize("options, seen", [
    ([], "feature main origin/main"), (["--branch", "priv*"], "feature main private origin/main"), (["--from", "HEAD"], ""),
    (["--untrusted", "--isolation", "native"], "feature"), (["--hide", "colleague"], "feature")])
def test_the_base_branch_is_inside(w, options, seen):
    behind_main(w)
    done = w.box(f"{BRANCHES}; git cat-file --batch-all-objects --batch | grep -ac '^author Cy' || true", "--rm", *options)
    assert done.out.split() == [*seen.split(), str(int("main" in seen))]
    assert ("their history has hidden files: refs/heads/main, refs/remotes/origin/main" in done.err) == ("--hide" in options)


def test_the_base_branch_is_the_remotes_default_and_follows_a_fetch(w):
    w.host("git branch -m trunk; git clone -q . ../clone")
    origin, w.project = w.project, w.home / "clone"
    w.host("git switch -qc feature")
    assert look(w, BRANCHES).split() == ["feature", "trunk", "origin/HEAD", "origin/trunk"]
    commit(w, "touch later", "later", cwd=origin)
    w.host("git fetch -q")
    assert look(w, "git log -1 --format=%s origin") == "later"
    assert "matches no local branch" in w.box("true", "--rm", "--branch", "nothing", status=125).err


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("merge", ["git merge -q --no-edit origin/main", "git merge -q --no-commit origin/main"])
def test_a_merge_of_main_stays_a_merge(w, merge, moved):
    behind_main(w)
    w.write("scratch.txt", "mine\n")
    task(w, f"{merge}; {FIX}")
    if moved:
        w.host("touch moved; git add moved; git commit -qm moved")
    w.berm("merge", "t")
    assert w.host("git merge-base --is-ancestor origin/main HEAD; git log --format=%an -- colleague; git status --porcelain") == "Cy\n?? scratch.txt"
    assert "scratch" not in w.host(f"{TEST}; git log -m --stat")


def test_a_loop_keeps_a_merge_of_main(w):
    behind_main(w)
    w.berm("loop", "--name", "t", "--verify", TEST, "--", "sh", "-c", f"git merge -q --no-edit main; {FIX}")
    w.berm("merge", "t")
    assert w.host("git log --format=%an -- colleague") == "Cy"


@pytest.mark.parametrize("scratch", [False, True])
@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("switch", ["true", "git switch -qc other"])
def test_a_rebase_stays_a_rebase_once_it_is_accepted(w, switch, moved, scratch):
    behind_main(w)
    if scratch:
        w.write("scratch.txt", "mine\n")
    task(w, f"{switch}; {FIX}; git commit -qam fix; git rebase -q origin/main")
    if moved:
        w.host("touch moved; git add moved; git commit -qm moved")
    assert "merging rewrites or drops 1 commit of your branch" in held_back(w, "merge", "t")
    w.berm("merge", "t", "--accept", "history")
    assert subjects(w, "feature") == ["first", "colleague", "mine", "fix"] + ["moved"] * moved
    assert w.host("git status --porcelain") == "?? scratch.txt" * scratch
    assert "already has all the work" in w.berm("merge", "t").err
    w.berm("rm", "t")


def test_an_amended_commit_of_the_users_needs_a_yes(w):
    commit(w, "touch second", "second")
    task(w, f"{FIX}; git commit -qa --amend -m amended")
    assert kinds(w) == {"history"}
    w.berm("merge", "t", "--accept", "history")
    assert subjects(w, "main") == ["first", "amended"]


@pytest.mark.parametrize("script", [
    f"git checkout -qb fix main; {FIX}", f"git stash -qu; {FIX}; git commit -qam fix; git stash pop -q", f"{FIX}; git commit -qam fix"])
def test_uncommitted_work_stays_the_users_wherever_the_task_went(w, script):
    w.host("echo mine > README.md; echo notes > notes.txt")
    task(w, script)
    w.berm("merge", "t")
    assert w.host(f"{TEST}; cat README.md notes.txt; git diff --name-only HEAD~ HEAD; git status --porcelain") == "mine\nnotes\nsrc/greet.py\n M README.md\n?? notes.txt"


def test_work_that_began_on_main_adds_to_the_users_branch(w):
    behind_main(w)
    task(w, f"git checkout -qb fix main; {FIX}; git commit -qam fix")
    w.berm("merge", "t")
    assert w.host("git rev-parse HEAD^2") == w.host("git rev-parse agent/t")
    assert w.host(f"{TEST}; cat mine colleague") == "f\nc"


def test_a_merge_that_drops_what_it_merged_needs_a_yes(w):
    behind_main(w)
    task(w, f"git merge -q --no-edit -s ours main; {FIX}")
    assert "undoes its changes to colleague" in held_back(w, "merge", "t")


@pytest.mark.parametrize("has_moved", [False, True])
def test_commits_that_undo_each_other_are_work_and_merge(w, has_moved):
    task(w, "echo idea > idea; git add idea; git commit -qm idea; git revert --no-edit HEAD")
    if has_moved:
        commit(w, "echo later > later")
    assert "work that is not merged" in w.berm("rm", "t", status=1).err
    w.berm("merge", "t")
    assert "already has all the work" in w.berm("merge", "t").err
    assert subjects(w, "HEAD")[1 + has_moved:] == ["idea", 'Revert "idea"']
    w.berm("rm", "t")


@pytest.mark.parametrize("tasks, users", [(r"printf '\0task' > README.md", r"printf '\0mine' > README.md"), ("rm README.md", "echo mine > README.md")])
def test_a_conflict_that_markers_cannot_show_moves_nothing(w, tasks, users):
    task(w, tasks)
    commit(w, users)
    tip = w.host("git rev-parse agent/t")
    assert "markers cannot show its conflicts in README.md" in w.berm("resume", "t", "--onto", "main", "--", "true", status=125).err
    assert w.host("git rev-parse agent/t") == tip
    w.berm("resume", "t", "--", "sh", "-c", "git merge main; echo both > README.md; git commit -qam merged")
    w.berm("merge", "t")
    assert w.host("cat README.md") == "both"


def test_an_opened_task_goes_on_after_its_repository_has_moved(w):
    task(w, FIX)
    opened = w.berm("open", "t").out.strip()
    w.project = w.project.rename(w.home / "moved")
    w.berm("resume", "t", "--", "touch", "new")
    assert w.host("ls new; git status --porcelain", cwd=opened) == "new"


def test_an_edit_that_git_overlooks_is_not_overwritten(w):
    task(w, "echo task > README.md")
    w.host("git update-index --assume-unchanged README.md; echo mine > README.md")
    assert "it would overwrite an edit of yours" in w.berm("merge", "t", status=1).err
    assert w.host("cat README.md") == "mine"
