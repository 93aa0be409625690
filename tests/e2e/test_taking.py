"""Taking a task's work with merge, apply and open, and going on with resume."""

from pathlib import Path

import pytest
from repositories import assert_sound, changes, checkout_state, commit, look, names, on_branch, refs, subjects, task
from world import FIX, SECRET

CLOSING = "Changes from berm task t"
TWO_COMMITS = f"""{FIX}; git commit -qam one --author 'Ann <ann@example.test>'
                  touch new; git add new; git commit -qm two"""


def assert_refused(w, *words, saying, status=1):
    before = checkout_state(w), refs(w)
    assert saying in w.berm(*words, status=status).err
    assert (checkout_state(w), refs(w)) == before


def opened(w, *options):
    return Path(w.berm("open", "t", *options).out.strip())


def test_merge_keeps_the_commits_as_they_are_where_nothing_has_moved(w):
    task(w, TWO_COMMITS)
    assert "merged t into main (2 files)" in w.berm("merge", "t").err
    assert w.host("git rev-parse main") == w.host("git rev-parse agent/t")
    assert w.host("python3 -B test_greet.py; git status --porcelain") == ""
    assert w.json("show", "t")["merged"] is True


def test_merge_replays_the_commits_with_their_authors_onto_a_branch_that_has_moved(w):
    task(w, TWO_COMMITS)
    commit(w, "git mv src/greet.py src/hello.py", "renamed")
    w.berm("merge", "t")
    assert w.host("git log --format='%s %an' -3").splitlines() == ["two Tester", "one Ann", "renamed Tester"]
    assert "Hello" in w.host("cat src/hello.py")
    assert_sound(w)


def test_merging_twice_adds_nothing(w):
    task(w, TWO_COMMITS)
    commit(w, "touch other")
    w.berm("merge", "t")
    assert_refused(w, "merge", "t", saying="already has all the work", status=0)


def test_a_task_that_changed_nothing_has_nothing_to_take(w):
    task(w, "true")
    assert_refused(w, "merge", "t", saying="nothing to take", status=0)


def test_squash_makes_one_commit_that_lists_the_others(w):
    task(w, TWO_COMMITS)
    w.berm("merge", "t", "--squash")
    assert subjects(w, "main") == ["first", CLOSING]
    assert w.host("git log -1 --format=%b; git diff main agent/t") == "* one\n* two"


def test_a_merge_made_inside_the_task_can_be_replayed(w):
    task(w, f"""git switch -qc side; touch side; git add side; git commit -qm side; git switch -q agent/t
                {FIX}; git commit -qam fix; git merge -q side -m joined""")
    commit(w, "touch other")
    w.berm("merge", "t")
    assert w.host("git diff --name-only agent/t main") == "other"


def test_merge_takes_only_the_tasks_commits_from_another_branch(w):
    commit(w, "git switch -qc side; touch side", "side")
    w.host("git switch -q main")
    task(w, FIX, "--from", "side")
    assert "only the task's own work was taken" in w.berm("merge", "t").err
    assert subjects(w, "main") == ["first", CLOSING]
    assert not (w.project / "side").exists()


def test_into_makes_a_branch_without_the_users_uncommitted_work(w):
    w.write("notes.txt", SECRET)
    task(w, TWO_COMMITS)
    before = checkout_state(w)
    w.berm("merge", "t", "--into", "fix/greeting")
    assert checkout_state(w) == before
    assert subjects(w, "fix/greeting") == ["first", "one", "two"]
    assert SECRET not in w.host("git log -p fix/greeting")


@pytest.mark.parametrize("branch, saying", [("main", "exists already"), ("a..b", "not a name that git allows")])
def test_into_needs_a_new_and_valid_name(w, branch, saying):
    task(w, FIX)
    assert_refused(w, "merge", "t", "--into", branch, saying=saying, status=2)


@pytest.mark.parametrize("options, branch, count", [
    ([], "main", 2), (["--squash"], "main", 1), (["--into", "b"], "b", 2)])
def test_commits_are_signed_if_the_user_signs(w, options, branch, count):
    # ssh-keygen refuses a user who has no account, so it runs as root of a namespace.
    keygen = w.write(w.home / "keygen", '#!/bin/sh\nexec unshare --map-root-user ssh-keygen "$@"\n')
    w.host(f"""cd; {keygen} -q -t ed25519 -N '' -f key; echo "tester@example.test $(cat key.pub)" > signers""")
    for key, value in {"gpg.format": "ssh", "gpg.ssh.program": keygen, "user.signingKey": w.home / "key",
                       "gpg.ssh.allowedSignersFile": w.home / "signers", "commit.gpgSign": "true"}.items():
        w.host(f"git config --global {key} {value}")
    task(w, TWO_COMMITS)
    assert w.host("git log --format=%G? main..agent/t").split() == ["N", "N"]
    w.berm("merge", "t", *options)
    assert w.host(f"git log --format=%G? {branch}").split() == ["G"] * count + ["N"]


def test_merge_leaves_other_uncommitted_work_as_it_is(w):
    w.host("echo staged >> README.md; git add README.md; echo loose >> README.md; echo mine > notes.txt")
    status = w.host("git status --porcelain; git diff; git diff --cached")
    task(w, TWO_COMMITS)
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "one", "two"]
    assert w.host("git status --porcelain; git diff; git diff --cached") == status


def test_work_that_builds_on_uncommitted_work_is_applied_with_a_notice(w):
    w.host("echo mine >> README.md; echo mine > notes.txt; echo mine > doomed.txt")
    task(w, "echo task | tee -a README.md notes.txt; rm doomed.txt")
    assert_refused(w, "merge", "t", saying="doomed.txt")
    assert "since it touches your own uncommitted work" in w.berm("merge", "t", "--accept", "uncommitted").err
    assert subjects(w, "main") == ["first"]
    assert w.host("cat README.md notes.txt; test ! -e doomed.txt") == "# greeter\nmine\ntask\nmine\ntask"


def test_work_merges_as_commits_once_the_user_has_committed_what_it_built_on(w):
    w.host("echo mine >> README.md")
    task(w, "echo task >> README.md")
    commit(w, "true", "mine")
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "mine", CLOSING]


def test_apply_makes_uncommitted_edits_and_leaves_the_index_alone(w):
    commit(w, "seq 9 > lines")
    task(w, "sed -i 1s/1/one/ lines; rm README.md; echo new > new; chmod +x new; ln -s new link")
    w.host("sed -i 9s/9/nine/ lines; git add lines")
    index = checkout_state(w)[1]
    w.berm("apply", "t", "--accept", "executable", cwd=w.project / "src")
    assert checkout_state(w)[1] == index
    assert w.host("test -x new; test ! -e README.md; sed -n '1p;9p' lines; cat link").split() == ["one", "nine", "new"]


@pytest.mark.parametrize("command", ["merge", "apply"])
@pytest.mark.parametrize("keep", ["git commit -qam mine", "true"])
def test_a_conflict_changes_nothing_and_names_the_way_on(w, command, keep):
    task(w, f"{FIX}; echo task > README.md")
    w.host(f"echo mine > README.md; {keep}")
    assert_refused(w, command, "t", saying="berm resume t --onto HEAD")


@pytest.mark.parametrize("command", ["merge", "apply"])
@pytest.mark.parametrize("script, victim", [
    ("echo x > .env", ".env"), ("mkdir .env; echo x > .env/x", ".env"), ("echo x > build", "build/out"),
    ("rm -r src; echo x > src", "src/.env")])
def test_an_ignored_file_is_never_overwritten(w, command, script, victim):
    w.write(victim, SECRET)
    task(w, f"{script}; git add -f {victim.split('/')[0]}; git commit -qam clobber")
    assert w.host(f"cp -a . ../control; cd ../control; git merge -q agent/t; grep -s {SECRET} {victim} || :") == ""
    assert_refused(w, command, "t", saying="it would overwrite files of yours that git does not track")


def test_a_task_that_ended_in_the_middle_of_a_rebase_cannot_be_merged(w):
    task(w, """git switch -qc side; echo side > README.md; git commit -qam side
               git switch -q agent/t; echo own > README.md; git commit -qam own; git rebase side""", status=1)
    assert_refused(w, "merge", "t", saying="conflict markers in README.md")


def test_an_untracked_file_is_never_overwritten(w):
    task(w, "echo task > new.txt")
    w.write("new.txt", "mine\n")
    assert_refused(w, "merge", "t", saying="new.txt")


@pytest.mark.parametrize("command", ["merge", "apply"])
@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_never_overwritten(w, command, flag):
    w.host(f"git update-index {flag} README.md; echo mine > README.md")
    task(w, "echo task > README.md")
    before = checkout_state(w)
    done = w.berm(command, "t", status=None)
    assert done.status in (1, 2) and "README.md" in done.err
    assert checkout_state(w) == before


def test_nothing_is_written_through_an_ignored_link(w):
    outside = w.write(w.home / "outside/file", "mine\n")
    commit(w, f"echo /out >> .gitignore; ln -s {outside.parent} out")
    task(w, "mkdir out; echo task > out/file; git add -f out; git commit -qm out")
    assert_refused(w, "merge", "t", saying="does not track: out")
    assert outside.read_text() == "mine\n"


def test_merge_waits_for_the_users_own_merge_to_end(w):
    task(w, FIX)
    commit(w, "git switch -qc side; touch side")
    w.host("git switch -q main; git merge -q --no-ff --no-commit side")
    assert_refused(w, "merge", "t", saying="git merge --abort")


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_a_merge_that_meets_a_lock_changes_nothing(w, lock):
    task(w, TWO_COMMITS)
    w.write(f".git/{lock}", "")
    assert_refused(w, "merge", "t", saying=lock, status=2)


def test_a_running_task_cannot_be_merged(w):
    w.box_in_background(f"{FIX}; read go", "--name", "t")
    assert_refused(w, "merge", "t", saying="berm stop t")


UNDONE = [("apply", "git checkout -q ."), ("merge", "git reset -q --hard HEAD~")]


@pytest.mark.parametrize("command, undo", UNDONE)
def test_work_can_be_taken_again_after_it_was_undone(w, command, undo):
    task(w, FIX)
    w.berm(command, "t")
    w.host(undo)
    w.berm("merge", "t")
    assert "Hello" in w.host("git show main:src/greet.py")


@pytest.mark.parametrize("command, undo", UNDONE)
def test_gc_keeps_work_that_was_taken_and_undone(w, command, undo):
    task(w, FIX)
    w.berm(command, "t")
    w.host(undo)
    w.berm("gc")
    assert names(w) == ["t"]


def test_open_checks_the_branch_out_beside_the_project_and_rm_removes_it(w):
    task(w, FIX)
    place = opened(w)
    assert place == w.home / "project-t" == opened(w)
    assert w.host("python3 -B test_greet.py; git status --porcelain; git branch --show-current", cwd=place) == "agent/t"
    w.berm("merge", "t")
    w.berm("rm", "t")
    assert not place.exists() and len(w.host("git worktree list").splitlines()) == 1


def test_open_does_not_use_a_place_that_exists(w):
    task(w, FIX)
    w.write(w.home / "project-t/mine", "mine\n")
    assert_refused(w, "open", "t", saying="--path", status=2)
    assert opened(w, "--path", "../review") == w.home / "review"


def test_a_task_can_be_opened_again_and_removed_after_its_folder_was_deleted(w):
    task(w, FIX)
    w.host(f"rm -r {opened(w)}")
    assert "Hello" in (opened(w) / "src/greet.py").read_text()
    w.host(f"rm -r {opened(w)}")
    w.berm("rm", "t", "--force")
    assert len(w.host("git worktree list").splitlines()) == 1


def test_rm_spares_uncommitted_edits_in_an_opened_folder(w):
    task(w, FIX)
    w.berm("merge", "t")
    mine = w.write(opened(w) / "mine.txt", "mine\n")
    assert "uncommitted edits in" in w.berm("rm", "t", status=1).err
    assert mine.exists()


def test_merge_says_that_edits_in_an_opened_folder_are_not_taken(w):
    task(w, FIX)
    place = opened(w)
    w.write(place / "mine.txt", "mine\n")
    assert str(place) in w.berm("merge", "t").err
    assert not (w.project / "mine.txt").exists()


def test_a_merge_in_the_opened_folder_does_not_count_as_taking_the_work(w):
    task(w, FIX)
    w.berm("merge", "t", cwd=opened(w), status=None)
    assert "work that is not merged" in w.berm("rm", "t", status=1).err
    assert changes(w) == {"src/greet.py": "M"}


def test_resume_goes_on_from_the_branch_with_the_same_command_and_options(any_workspace):
    w = any_workspace
    task(w, "test ! -e /tmp/left; touch /tmp/left; echo $WORD >> log.txt; cat node_modules/pad/index.js", "--env", "WORD=one")
    assert w.berm("resume", "t").out == "pad\n"
    w.berm("resume", "t", "--env", "WORD=two")
    w.berm("resume", "t", "--", "sh", "-c", "exit 7", status=7)
    assert on_branch(w, "log.txt").split() == ["one", "one", "two"]
    assert names(w) == ["t"]


def test_resume_of_an_unchanged_task_starts_from_its_own_start(w):
    w.write("notes.txt", "then\n")
    task(w, "true")
    w.write("notes.txt", "now\n")
    assert w.berm("resume", "t", "--", "cat", "notes.txt").out == "then\n"


def test_resume_takes_in_the_users_edits_and_updates_the_opened_folder(w):
    task(w, FIX)
    place = opened(w)
    commit(w, "echo committed > one.txt", cwd=place)
    w.write(place / "two.txt", "loose\n")
    w.berm("resume", "t", "--", "sh", "-c", "cat one.txt two.txt > both.txt")
    assert w.host("git status --porcelain; cat both.txt", cwd=place) == "committed\nloose"


def test_commits_that_the_user_adds_while_a_task_runs_are_kept(w):
    task(w, FIX)
    place = opened(w)
    running = w.start([w.program, "resume", "t", "--", "sh", "-c", "echo started; read go; touch task.txt"])
    assert running.line() == "started"
    commit(w, "touch mine.txt", cwd=place)
    running.finish(b"go\n")
    assert changes(w) == {"mine.txt": "A", "task.txt": "A", "src/greet.py": "M"}


def test_only_new_work_is_merged_after_a_resume(w):
    task(w, "echo one > README.md")
    w.berm("merge", "t", "--squash")
    w.berm("resume", "t", "--", "sh", "-c", "echo two > README.md; git commit -qam two")
    assert w.json("show", "t")["merged"] is False
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", CLOSING, "two"]


def test_onto_brings_a_task_up_to_date(w):
    task(w, TWO_COMMITS)
    commit(w, "echo later > later.txt", "later")
    assert w.berm("resume", "t", "--onto", "main", "--", "cat", "later.txt").out == "later\n"
    assert subjects(w, "agent/t") == ["first", "later", "one", "two"]
    assert changes(w) == {"new": "A", "src/greet.py": "M"}


def test_onto_leaves_conflicts_to_the_task_and_they_cannot_be_merged(w):
    task(w, "echo task > README.md")
    commit(w, "echo mine > README.md")
    done = w.berm("resume", "t", "--onto", "main", "--", "sh", "-c", "echo $BERM_CONFLICTS; cat README.md")
    assert done.out.startswith("README.md\n<<<<<<< ") and "mine\n=======\ntask\n" in done.out
    assert_refused(w, "merge", "t", saying="still has conflict markers in README.md")
    w.berm("resume", "t", "--", "sh", "-c", "echo both > README.md")
    w.berm("merge", "t")
    assert look(w, "cat README.md") == "both"
    assert "<<<<<<<" not in w.host("git log -p main")


def test_onto_a_commit_that_does_not_exist_changes_nothing(w):
    task(w, FIX)
    assert_refused(w, "resume", "t", "--onto", "nowhere", saying="'nowhere' names no commit", status=125)
    assert w.json("show", "t")["state"] == "finished"


@pytest.mark.parametrize("script, options, expected", [
    (f"{FIX}; git commit -qam fix; touch rest", (), ["first", "fix", "My words"]), (TWO_COMMITS, ("--squash",), ["first", "My words"])])
def test_a_message_names_the_squash_or_the_uncommitted_rest(w, script, options, expected):
    task(w, script)
    assert "-m" not in w.berm("merge", "t", "-m", "My words", *options).err
    assert subjects(w, "main") == expected and w.host("git log -1 --format=%B") == "My words"
    w.berm("rm", "t")


def test_a_message_that_names_nothing_is_not_dropped_in_silence(w):
    task(w, TWO_COMMITS)
    assert "the message of -m was not used" in w.berm("merge", "t", "-m", "My words").err
    assert subjects(w, "main") == ["first", "one", "two"]


def test_the_prompt_names_what_an_agent_left_uncommitted(w):
    w.write(w.home / "bin/fixer", f"#!/bin/sh\n{FIX}\n")
    w.write(w.home / ".config/berm/agents.toml", '[fixer]\nprogram = "fixer"\nunattended = ["${prompt}"]\n')
    w.berm("run", "--name", "t", "fixer", "-p", "\n# Mend the \x1b greeting\n\nIt is misspelt.", env={"PATH": f"{w.home}/bin:{w.env['PATH']}"})
    w.berm("merge", "t")
    assert w.host("git log -1 --format=%B") == f"Mend the \\x1b greeting\n\n{CLOSING}"
