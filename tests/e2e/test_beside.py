"""`apply`, `open`, `verify` and `sync` work while a task runs."""

import pytest
from gates import TEST, held_back, verdict
from repositories import assert_sound, changes, commit, refs, subjects, task
from world import FIX, SECRET

LOOK = "git status --porcelain; git log --format=%s; cat README.md"


def running(w, script="true", *options):
    started = w.box_in_background(f"{script}; echo done; read go", "--name", "t", *options)
    assert started.line() == "done"
    return started


def inside(w, script):
    return w.berm("exec", "t", "--", "sh", "-ec", script).out.strip()


def finish(started):
    done = started.finish(b"go\n")
    assert done.status == 0, done
    return done


def test_apply_takes_each_change_once(w):
    started = running(w, "echo one > README.md")
    w.berm("apply", "t")
    inside(w, "echo two > README.md; echo new > new.txt; git add -A; git commit -qm two")
    w.berm("apply", "t")
    assert w.host("cat README.md new.txt") == "two\nnew"
    assert "`berm apply t` takes its work so far" in held_back(w, "merge", "t")
    inside(w, "echo three > README.md; rm new.txt")
    finish(started)
    w.host("git gc -q --prune=now")
    w.berm("merge", "t")
    assert w.host("cat README.md; git status --porcelain") == "three"
    assert subjects(w, "main") == ["first", "two", "Changes from berm task t"]
    w.berm("rm", "t")
    assert refs(w, "refs/berm") == []


def test_a_task_whose_last_snapshot_was_applied_holds_no_work(w):
    started = running(w, f"{FIX}; git commit -qam fix; touch more")
    w.berm("apply", "t")
    finish(started)
    w.berm("rm", "t")


@pytest.mark.parametrize("own_edit, status", [("true", ""), ("echo mine > notes.txt", "?? notes.txt")])
def test_a_merge_commits_what_was_applied_too(w, own_edit, status):
    started = running(w, "echo one > lib.py")
    w.berm("apply", "t")
    w.host(own_edit)
    inside(w, "echo two > main.py")
    finish(started)
    assert "merged t into main (2 files)" in w.berm("merge", "t", "-m", "Feature").err
    assert w.host("git log -1 --format=%s --name-only") == "Feature\n\nlib.py\nmain.py" and w.host("git status --porcelain") == status


def test_a_merge_says_that_applied_work_beside_the_users_own_stays_uncommitted(w):
    w.write("README.md", "mine\n")
    task(w, "echo task >> README.md")
    w.berm("apply", "t")
    assert "It stays uncommitted" in w.berm("merge", "t").err
    assert w.host("git status --porcelain") == "M README.md"


@pytest.mark.parametrize("commits", ["true", "git commit -qam task"])
def test_throwing_an_applied_copy_away_takes_nothing_from_the_task(w, commits):
    started = running(w, f"echo task > README.md; {commits}; echo work > new")
    w.berm("apply", "t")
    assert "already has all" in w.berm("sync", "t").err
    w.write("notes.txt", "mine\n")
    w.berm("sync", "t")
    inside(w, "test -e notes.txt; echo again > new")
    w.berm("apply", "t")
    assert w.host("cat new") == "again"
    w.host("git checkout -q .; git clean -qf")
    w.berm("sync", "t")
    assert inside(w, "test ! -e notes.txt; cat README.md new") == "task\nagain"
    finish(started)
    w.berm("merge", "t")
    assert w.host("git show HEAD:README.md HEAD:new; git status --porcelain") == "task\nagain"


def test_applied_work_that_the_user_committed_is_no_conflict(w):
    started = running(w, "echo one > README.md")
    w.berm("apply", "t")
    w.host("git commit -qam taken")
    inside(w, "echo two > README.md")
    w.berm("sync", "t")
    assert inside(w, LOOK) == "M README.md\ntaken\nfirst\ntwo"
    finish(started)
    w.berm("merge", "t")
    assert w.host("git show HEAD:README.md; git status --porcelain") == "two"


def test_an_edit_of_applied_lines_goes_in_by_the_way_that_sync_names(w):
    running(w, "echo task > README.md")
    w.berm("apply", "t")
    w.write("README.md", "better\n")
    assert "Hand those files in with `berm cp` and apply again" in w.berm("sync", "t", status=1).err
    w.berm("cp", "README.md", "t:README.md")
    w.berm("apply", "t")
    w.berm("sync", "t")
    assert inside(w, "cat README.md") == w.host("cat README.md") == "better"


def test_apply_verifies_the_snapshot_that_it_takes(w):
    running(w, "echo x > other.txt", "--verify", TEST)
    assert "--accept unverified" in held_back(w, "apply", "t")
    inside(w, FIX)
    assert "verifying a snapshot" in w.berm("apply", "t").err
    w.host(TEST)


def test_a_verdict_on_a_snapshot_outlasts_the_sandbox_and_disturbs_nothing(w):
    started = running(w)
    w.berm("verify", "t", "--verify", TEST, status=1)
    inside(w, FIX)
    w.berm("verify", "t")
    assert inside(w, "echo reached") == "reached"
    finish(started)
    assert verdict(w) == "passed"
    assert [event["decision"] for event in w.events("t") if event["kind"] == "verify"] == ["deny", "allow"]


def test_an_opened_snapshot_follows_the_task_and_joins_its_branch(w):
    started = running(w, FIX)
    place = w.berm("open", "t").out.strip()
    w.host(f"{TEST}; echo mine > mine.txt", cwd=place)
    inside(w, "echo later > README.md")
    assert w.berm("open", "t").out.strip() == place
    assert w.host("cat README.md mine.txt", cwd=place) == "later\nmine"
    inside(w, "echo last > README.md")
    finish(started)
    assert changes(w) == {"README.md": "M", "src/greet.py": "M"}
    assert w.berm("open", "t").out.strip() == place
    assert w.host("cat README.md; git branch --show-current", cwd=place) == "last\nagent/t"


def test_a_snapshot_passes_the_gate_and_goes_with_its_task(w):
    started = running(w, "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml")
    held_back(w, "open", "t")
    inside(w, "rm -r .github")
    place = w.berm("open", "t").out.strip()
    finish(started)
    w.berm("rm", "t")
    assert w.attempt(f"test -e {place}").status == 1


def test_an_opened_worktree_runs_its_own_code_with_the_users_dependencies(w):
    w.host("""echo .venv/ >> .git/info/exclude; python3 -m venv --without-pip .venv
              echo "$PWD/src" > "$(echo .venv/lib/*/site-packages)/greeter.pth"
              printf '#!%s/.venv/bin/python\\nimport greet; print(greet.greet("you"))\\n' "$PWD" > .venv/bin/greet; chmod +x .venv/bin/greet""")
    task(w, FIX)
    place = w.berm("open", "t").out.strip()
    assert w.host(".venv/bin/greet") == "Helo, you"
    assert w.host(".venv/bin/greet; cat node_modules/pad/index.js; git status --porcelain; test ! -e .env", cwd=place) == "Hello, you\npad"
    w.host("echo changed > node_modules/pad/index.js", cwd=place)
    assert w.host("cat node_modules/pad/index.js") == "pad"
    w.berm("merge", "t")
    w.berm("rm", "t")


def test_a_generated_version_module_is_a_dependency(w):
    commit(w, "echo _version.py >> .gitignore; echo 'from ._version import number' > src/__init__.py; echo 'number = 1' > src/_version.py")
    task(w, f"{FIX}; {TEST}", "--verify", TEST)
    w.berm("verify", "t")
    w.host(TEST, cwd=w.berm("open", "t").out.strip())


def test_a_link_of_the_tasks_does_not_lead_dependencies_out_of_the_worktree(w):
    commit(w, "mkdir -p web/node_modules/a ../elsewhere; touch web/index.js web/node_modules/a/index.js")
    task(w, "touch web/other.js", name="control")
    w.host("test -e web/node_modules/a/index.js", cwd=w.berm("open", "control").out.strip())
    task(w, f"rm -r web; ln -s {w.home}/elsewhere web")
    w.berm("open", "t", "--accept", "link")
    assert w.host("ls ../elsewhere") == ""


@pytest.mark.parametrize("options", [(), ("--hide", "private.txt")])
@pytest.mark.parametrize("is_dirty", [False, True])
def test_sync_brings_commits_and_edits_beneath_the_tasks_own(w, options, is_dirty):
    commit(w, "echo one > private.txt")
    if is_dirty:
        w.write("early.txt", "early\n")
    started = running(w, f"{FIX}; git commit -qam fix; echo loose > loose.txt", *options)
    commit(w, r"printf '\0\1' > binary; git rm -q src/deep/data.txt; echo two > private.txt", "later")
    w.write("README.md", "edited\n")
    assert "brought 1 commit and changes to" in w.berm("sync", "t").err
    assert inside(w, f"{TEST}; test -e binary; test ! -e src/deep; git status --porcelain; git log -1 --format=%s") == "M README.md\n?? loose.txt\nfix"
    assert "already has all" in w.berm("sync", "t").err
    w.write("README.md", "edited again\n")
    w.berm("sync", "t")
    assert [file["path"] for file in w.json("diff", "t")["files"]] == ["loose.txt", "src/greet.py"]
    w.host("git gc -q --prune=now")
    finish(started)
    assert changes(w) == {"loose.txt": "A", "src/greet.py": "M"}
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "more", "later", "fix", "Changes from berm task t"]
    assert w.host("cat README.md private.txt; git status --porcelain") == "edited again\ntwo\n M README.md"
    w.berm("rm", "t")
    assert_sound(w)


def test_sync_alone_makes_no_branch(w):
    started = running(w)
    commit(w, "echo later > README.md", "later")
    w.berm("sync", "t")
    assert inside(w, f"{LOOK}; git diff main") == "later\nfirst\nlater"
    assert "nothing changed" in finish(started).err and refs(w, "refs/heads/agent") == []


def test_sync_moves_a_resumed_tasks_earlier_work_too(w):
    task(w, f"{FIX}; git commit -qam fix")
    started = w.start([w.program, "resume", "t", "--", "sh", "-c", "echo more > more.txt; echo done; read go"])
    assert started.line() == "done"
    commit(w, "echo later > README.md", "later")
    w.berm("sync", "t")
    assert inside(w, LOOK) == "?? more.txt\nfix\nlater\nfirst\nlater"
    finish(started)
    w.berm("merge", "t")
    assert subjects(w, "main") == ["first", "later", "fix", "Changes from berm task t"]


@pytest.mark.parametrize("script, options, saying", [
    ("echo task > README.md", (), "conflict with those of t in README.md"),
    ("echo task > README.md; git commit -qam task; git revert --no-edit HEAD >&2", (), "in one of its commits"),
    ("true", ("--freeze", "README.md"), "cannot take a change to a frozen path")])
def test_a_sync_that_cannot_be_whole_changes_nothing(w, script, options, saying):
    running(w, script, *options)
    before = inside(w, LOOK), w.berm("diff", "t").out
    commit(w, "echo mine > README.md; echo fine > fine.txt")
    assert saying in w.berm("sync", "t", status=1).err
    assert (inside(w, LOOK), w.berm("diff", "t").out) == before


@pytest.mark.parametrize("option", [None, "--hide", "--hold-out"])
def test_sync_brings_nothing_hidden_in_files_or_in_history(w, option):
    running(w, "true", *([option, "private*"] if option else []))
    commit(w, f"echo committed-{SECRET} > private.txt")
    commit(w, "git rm -q private.txt; echo later > README.md")
    w.host(f"echo loose-{SECRET} > private-notes.txt; echo KEY=env-{SECRET} > .env.local")
    w.berm("sync", "t")
    seen = inside(w, "cat README.md private* .env* 2>&1 || true; git cat-file --batch --batch-all-objects")
    assert seen.startswith("later") and f"env-{SECRET}" not in seen
    assert (f"committed-{SECRET}" in seen, f"loose-{SECRET}" in seen) == (not option, not option)


def test_sync_names_the_way_for_a_task_that_has_ended(w):
    task(w, FIX)
    assert "`berm resume t --onto HEAD`" in w.berm("sync", "t", status=1).err
