"""The project's git hooks run in the task's sandbox and nowhere else, and `merge` says which commits missed them."""

import shutil

import pytest
from repositories import changes, commit, look, subjects, task
from runners import installed
from world import FIX, SECRET

REFUSING = "#!/bin/sh\necho refused by $(basename $0)\nexit 1\n"
MISSED = "not every commit has been through the project's git hooks"
TRY = "git commit -q --allow-empty -m try 2>&1 || echo status $?"


@pytest.mark.parametrize("placing", [
    "cp ~/hook .git/hooks/pre-commit",
    "cp ~/hook check; git add check; git commit -qm check; ln -s ../../check .git/hooks/pre-commit",
    "mkdir hooks; cp ~/hook hooks/pre-commit; git add hooks; git commit -qm hooks; git config core.hooksPath $PWD/hooks",
    "mkdir hooks; cp ~/hook hooks/pre-commit; rm -r .git/hooks; ln -s ../hooks .git/hooks",
    "mkdir -p build/hooks; cp ~/hook build/hooks/pre-commit; git config core.hooksPath build/hooks",
    "mkdir ~/hooks; ln -s ~/hook ~/hooks/pre-commit; git config --global core.hooksPath '~/hooks'"])
def test_a_hook_refuses_a_commit_inside_as_it_does_outside(w, placing):
    w.write(w.home / "hook", REFUSING)
    w.host(placing)
    assert w.host(TRY) == look(w, TRY) == "refused by pre-commit\nstatus 1"


def test_a_linked_worktree_has_the_hooks_and_a_changed_hook_reaches_the_next_task(any_workspace):
    w = any_workspace
    w.host("git worktree add -q ../second")
    w.write(".git/hooks/commit-msg", REFUSING)
    assert look(w, TRY, cwd=w.home / "second") == "refused by commit-msg\nstatus 1"
    w.host("chmod -x .git/hooks/commit-msg")
    assert "refused" not in look(w, TRY, cwd=w.home / "second")


def test_hooks_run_only_for_the_tasks_own_commits(w):
    for name in "pre-commit", "post-commit", "post-index-change", "reference-transaction":
        w.write(f".git/hooks/{name}", f"#!/bin/sh\necho {name} >> ~/ran\n")
    w.write(".git/hooks/commit-msg", '#!/bin/sh\necho hooked > "$1"\n')
    done = task(w, f"{FIX}; git commit -qam fix; cat ~/ran; touch left", "--verify", 'test -z "$(ls .git/hooks)"')
    assert "pre-commit" in done.out and "post-commit" in done.out
    w.berm("verify", "t")
    w.berm("merge", "t")
    assert not (w.home / "ran").exists()
    assert subjects(w, "main")[1] == "hooked" != subjects(w, "main")[2]
    assert look(w, "ls .git/hooks", "--untrusted", "--isolation", "native") == ""


def test_a_hook_comes_without_its_secrets(w):
    w.write(".git/hooks/pre-commit", f"""#!/bin/sh\nexport SONAR_TOKEN="{SECRET}"\nKEY=$HOME
        : https://me:{SECRET}@example.test/ 'https://chat.example.test/{"a1" * 14}'\necho "$SONAR_TOKEN" $KEY\n""")
    w.write(".git/hooks/.env", SECRET)
    assert w.host(TRY) == f"{SECRET} {w.home}"
    done = task(w, f"{TRY}; grep -rl -e {SECRET} -e a1a1a1a1 .git/hooks || true")
    assert done.out == f"REMOVED {w.home}\n"
    assert "what looks like a secret was removed from these git hooks: .git/hooks/pre-commit" in done.err


def test_the_repositorys_setting_brings_no_other_files_and_nothing_from_outside_untrusted(w):
    w.write("build/notes", SECRET)
    w.host("git config core.hooksPath build")
    assert look(w, "cat build/notes 2>/dev/null || true") == ""
    w.write(w.home / "hooks/pre-commit", REFUSING)
    w.host("git config core.hooksPath ../hooks")
    done = task(w, f"{FIX}; git commit -qam fix; test ! -e ../hooks")
    assert "left out: ~/hooks (from core.hooksPath)" in done.err
    assert f"{MISSED}: the task did not have them" in w.berm("merge", "t").err
    w.berm("trust", "--yes")
    assert look(w, TRY) == "refused by pre-commit\nstatus 1"


def test_huskys_hooks_run_and_its_files_stay_off_the_branch(w):
    shutil.copytree(installed("node_modules/husky"), w.project / "node_modules/husky")
    commit(w, "node node_modules/husky/bin.js; echo 'grep -q Hello src/greet.py' > .husky/pre-commit; export HUSKY=0")
    refusal = "husky - pre-commit script failed (code 1)\nstatus 1"
    assert w.host(TRY) == refusal
    assert task(w, f"{TRY}; git status --porcelain").out == refusal + "\n"
    w.berm("resume", "t", "--", "sh", "-ec", f"test -e .husky/_/h; {FIX}; git add -A; git commit -qm fix")
    assert changes(w) == {"src/greet.py": "M"}
    assert "hooks" not in w.berm("merge", "t").err


def test_pre_commit_runs_from_its_cache_without_the_rest_of_it(w):
    w.host("/usr/bin/python3 -m venv --without-pip ~/apps/env")
    packages = next((w.home / "apps/env/lib").iterdir()) / "site-packages"
    for name in "pre_commit", "pre_commit-*", "cfgv.py", "identify", "yaml":
        w.host(f"cp -r {installed('python')}/{name} {packages}")
    w.write(w.home / "bin/pre-commit", f"#!{w.home}/apps/env/bin/python\nfrom pre_commit.main import main\nexit(main())\n")
    w.env["PATH"] = f"{w.home}/bin:{w.env['PATH']}"
    w.write(w.home / "checks/.pre-commit-hooks.yaml", "- {id: nay, name: refuser, entry: refuse, language: script, always_run: true}\n")
    w.write(w.home / "checks/refuse", REFUSING)
    revision = commit(w, "git init -q", cwd=w.home / "checks")
    w.write(".pre-commit-config.yaml", f"repos:\n- {{repo: {w.home}/checks, rev: '{revision}', hooks: [{{id: nay}}]}}\n")
    # This is the folder that pre-commit makes for a hook of `repo: local` with packages of its own.
    local = w.write(w.home / ".cache/pre-commit/repolocal/py_env/installed", "installed\n")
    commit(w, "true")
    w.host("pre-commit install --install-hooks; rm -rf ~/checks")
    w.write(w.home / ".cache/pre-commit/patch1-1", SECRET)
    assert "refused by refuse" in w.host(TRY)
    done = task(w, f"{TRY}; cat ~/.cache/pre-commit/patch* || true")
    assert "refused by refuse" in done.out and "status 1" in done.out and SECRET not in done.out
    assert "outside the project" not in done.err and "git hooks" not in done.err
    assert look(w, f"cat {local} || true") == ""
    commit(w, "echo '- {repo: local, hooks: []}' >> .pre-commit-config.yaml; rm .git/hooks/pre-commit")
    assert look(w, f"cat {local}") == "installed"


@pytest.mark.parametrize("script, options, reason", [
    ("git commit -qam note", [], None),
    ("git commit -qamnote; git init -q /tmp/x; git -C /tmp/x commit -qn --allow-empty -m x", [], None),
    ("true", [], "berm committed what the task left uncommitted"),
    ("git commit -qam note", ["--squash"], "berm made the squashed commit"),
    ("git commit --no-verify -qam note", [], "the task ran `git commit --no-verify -qam note`"),
    ("for n in $(seq 40); do /bin/true; done; git commit -qanm note", [], "the task ran `git commit -qanm note`"),
    ("HUSKY=0 git commit -qam note", [], "the task ran `git commit -qam note`")])
def test_merge_says_when_commits_missed_the_hooks(w, script, options, reason):
    w.write(".git/hooks/pre-commit", "#!/bin/sh\n")
    task(w, f"{FIX}; {script}")
    said = w.berm("merge", "t", *options).err
    assert f"{MISSED}: {reason}." in said if reason else "hooks" not in said


def test_merge_is_silent_about_hooks_once_the_task_has_committed_anew_or_where_there_are_none(w):
    task(w, "touch a; git add a; git commit -qnm a; touch b", name="plain")
    assert "hooks" not in w.berm("merge", "plain").err
    w.write(".git/hooks/pre-commit", "#!/bin/sh\n")
    task(w, FIX)
    w.berm("resume", "t", "--", "git", "commit", "--amend", "-qm", "checked")
    assert "hooks" not in w.berm("merge", "t").err
