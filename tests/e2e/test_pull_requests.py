"""`merge --into BRANCH --pr`, with the real `gh` and a mock forge. `glab` is the real one only where it is on PATH."""

import shutil

import pytest
from forges import HOSTILE, TOKEN, Forge, Rendered
from gates import TEST
from registries import basic
from repositories import checkout_state, commit, refs, subjects, task
from world import FIX, SECRET

PROPOSE = ("merge", "t", "--into", "fix", "--pr")
URL = "https://github.com/acme/library/pull/1"
GLAB_STAND_IN = """#!/bin/sh
[ "$1" = api ] || exit 1
exec curl -sSf -H "Private-Token: $GITLAB_TOKEN" -X "${3#*=}" ${5:+--data-binary @-} "https://${2#*=}/api/v4/$4"
"""


@pytest.fixture
def forge(w, net):
    w.env["GH_TOKEN"] = TOKEN
    return Forge(w, net)


def verified_task(w, script=f"{FIX}; git commit -qam 'Fix the greeting'"):
    task(w, script, "--verify", TEST)
    w.berm("verify", "t")


def refused(w, forge, *words, status=2):
    """Runs a command that must change nothing, here or at the forge. Returns what it said."""
    def state():
        return checkout_state(w), refs(w, "refs/heads"), forge.git("for-each-ref"), repr(forge.pulls)

    before = state()
    said = w.berm(*words, status=status).err
    assert state() == before
    return said


def test_the_work_is_pushed_and_proposed_with_its_evidence(w, forge):
    w.write("notes.txt", SECRET)
    verified_task(w)
    w.host("git tag -am private private; git config --global push.followTags true")
    before = checkout_state(w)
    assert w.berm(*PROPOSE).out == URL + "\n"
    assert checkout_state(w) == before and w.host("git rev-parse --abbrev-ref fix@{upstream}") == "origin/fix"
    assert forge.git("log", "--format=%s", "fix") == "Fix the greeting\nfirst" and forge.git("tag") == ""
    assert SECRET not in forge.git("log", "-p", "--all")
    (pull,) = forge.pulls
    assert (pull["title"], pull["head"], pull["base"], pull["draft"]) == ("Fix the greeting", "acme:fix", "main", False)
    assert "berm: passed, and no finding holds it back" in pull["body"] and f"'{TEST}' passed" in pull["body"]
    assert f"`fix` at `{forge.git('rev-parse', 'fix')[:10]}`" in pull["body"] and "1 file changed, +1 -1" in pull["body"]
    assert any(URL in event["subject"] for event in w.events("t"))
    w.berm("rm", "t")
    assert refs(w, "refs/berm") == []


def test_later_work_updates_the_request_and_keeps_what_people_wrote(w, forge):
    verified_task(w)
    commit(w, "echo later > NEWS")
    w.host("git push -q origin main")
    w.berm(*PROPOSE, "--title", "@team: --web", "--draft")
    (pull,) = forge.pulls
    pull["body"] = f"Above.\r\n{pull['body']}\r\nBelow."
    assert "the branch fix already has all the work of t" in w.berm(*PROPOSE).err

    w.berm("resume", "t", "--", "sh", "-ec", "echo bye > BYE; git add BYE; git commit -qm Farewell")
    assert "is held back" in refused(w, forge, *PROPOSE, status=1)
    w.berm("verify", "t")
    done = w.berm(*PROPOSE)
    assert "added the later work of t to fix (1 file)" in done.err and f"updated the pull request {URL}" in done.err
    assert forge.git("log", "--format=%s", "main..fix") == "Farewell\nFix the greeting" and forge.pulls == [pull]
    assert (pull["title"], pull["draft"]) == ("@team: --web", True)
    assert pull["body"].startswith("Above.") and pull["body"].endswith("Below.")
    assert pull["body"].count("berm: passed") == 1 and "2 files changed" in pull["body"]


def test_a_reviewers_commits_are_kept_and_verified_with_the_later_work(w, forge):
    verified_task(w)
    w.berm(*PROPOSE)
    forge.commit("fix", "test_greet.py", "import os; assert not os.path.exists('BYE')\n")
    w.berm("resume", "t", "--", "touch", "BYE")
    w.berm("verify", "t")
    assert "origin has commits on fix that yours lacks" in refused(w, forge, *PROPOSE, status=1)
    w.host("git fetch -q origin fix:fix")
    assert f"`{TEST}` failed" in refused(w, forge, *PROPOSE, status=1)
    w.berm(*PROPOSE, "--accept", "unverified")
    text = forge.pulls[0]["body"]
    assert "berm: failed" in text and "unverified (accepted)" in text and "weakened-test in `test_greet.py`" in text and "Traceback" not in text
    assert subjects(w, "main..fix")[:2] == ["Fix the greeting", "fix"]


def test_held_back_work_is_not_published_and_an_accepted_finding_is_named(w, forge):
    verified_task(w, f"{FIX}; echo 'echo hi' > .envrc; git add -f .envrc")
    assert "`--accept auto-run` takes it all the same" in refused(w, forge, *PROPOSE, status=1)
    w.berm(*PROPOSE, "--accept", "auto-run")
    assert "**ask** auto-run (accepted) in `.envrc`" in forge.pulls[0]["body"]


def test_the_text_claims_no_verdict_on_files_that_were_not_verified(w, forge):
    verified_task(w)
    commit(w, "echo later > NEWS")
    w.host("git push -q origin main")
    w.berm(*PROPOSE, "--accept", "unverified")
    assert "berm: unverified" in forge.pulls[0]["body"] and "passed" not in forge.pulls[0]["body"]


def test_the_tasks_text_is_inert_and_its_commands_stay_private(w, forge):
    script = f"""mkdir "$1"; echo 'FROM scratch' > "$1/Dockerfile"; git add -A; git commit -qm "$1"; sudo {SECRET} || npm publish {SECRET} || true"""
    w.berm("run", "--name", "t", "--", "sh", "-ec", script, "sh", HOSTILE)
    assert SECRET in w.berm("review", "t", status=1).out
    done = w.berm(*PROPOSE, "--accept", "infrastructure,hidden-text")
    (pull,) = forge.pulls
    page = Rendered(pull["body"])
    assert page.is_inert() and "@octocat" in page.code and pull["title"] == "fix" and "\x1b" not in done.err
    assert "berm refused the task a host or a command" in page.code and SECRET not in pull["body"]


def test_a_squash_publishes_none_of_the_tasks_messages(w, forge):
    task(w, f"{FIX}; git commit -qam 'Fixes #12'")
    w.berm(*PROPOSE, "--squash", "-m", "My words")
    assert forge.git("log", "--format=%B", "main..fix") == forge.pulls[0]["title"] == "My words"


def test_the_users_unpushed_commits_are_not_published(w, forge):
    commit(w, f"echo {SECRET} > private.txt")
    verified_task(w)
    assert "main has commits that origin lacks, and the pull request would publish them" in refused(w, forge, *PROPOSE, status=1)
    w.host("git push -q origin HEAD:main")
    w.berm(*PROPOSE)


@pytest.mark.parametrize("is_made", [False, True])
def test_no_branch_of_the_remotes_gets_the_work_without_a_review(w, forge, is_made):
    verified_task(w)
    forge.git("branch", "fix", "main")
    if is_made:
        w.berm("merge", "t", "--into", "fix")
    w.host("git push -q --dry-run origin agent/t:fix")
    assert "origin has a branch fix already" in refused(w, forge, *PROPOSE)


@pytest.mark.parametrize("script, words, saying", [
    ("true", ("merge", "t", "--pr"), "--pr needs a branch to push"),
    ("true", ("merge", "t", "--into", "fix", "--draft"), "--draft is for a pull request"),
    ("true", (*PROPOSE, "--title", " "), "--title is empty"),
    ("true", ("merge", "t", "--into", "a:b", "--pr"), "not a name that git allows"),
    ("true", (*PROPOSE, "--remote", "other"), "no remote named other"),
    ("git branch fix", PROPOSE, "the branch fix exists already, and was not made from t"),
    ("git switch -q --detach", PROPOSE, "this checkout is on no branch"),
    ("git remote remove origin", PROPOSE, "this repository has no remote"),
    ("git remote set-url origin /srv/library.git", PROPOSE, "is not the address of a project at GitHub or GitLab"),
    ("git config credential.helper '!touch ran'", PROPOSE, "own git configuration sets credential.helper"),
])
def test_a_wrong_request_changes_nothing(w, forge, script, words, saying):
    task(w, FIX)
    w.host(script)
    assert saying in refused(w, forge, *words)


def test_a_branch_from_an_earlier_merge_is_proposed_unless_it_is_checked_out(w, forge):
    task(w, FIX)
    w.berm("merge", "t", "--into", "fix")
    w.host("git switch -q fix")
    assert f"fix is checked out in {w.project}" in refused(w, forge, *PROPOSE)
    w.host("git switch -q main")
    assert w.berm(*PROPOSE).out == URL + "\n"


def test_work_in_a_second_repository_is_not_proposed(w, forge):
    w.host("git clone -q . ../other")
    task(w, f"{FIX}; touch ../other/new", "--with", w.home / "other")
    assert "--pr opens one pull request, and t has work in" in refused(w, forge, *PROPOSE)


def test_work_that_the_target_has_is_not_proposed(w, forge):
    task(w, FIX)
    w.host("git merge -q agent/t; git push -q origin main")
    assert "main already has all this work" in refused(w, forge, *PROPOSE, status=1)


@pytest.mark.parametrize("token, saying", [("", "gh auth login"), ("wrong", "Bad credentials")])
def test_nothing_is_pushed_without_a_login(w, forge, token, saying):
    task(w, FIX)
    w.env["GH_TOKEN"] = token
    assert saying in refused(w, forge, *PROPOSE)


def test_the_same_command_goes_on_after_a_failure(w, forge):
    task(w, FIX)
    hook = w.write(forge.repository / "hooks/pre-receive", "#!/bin/sh\necho closed for the night; exit 1\n")
    said = w.berm(*PROPOSE, status=2).err
    assert "closed for the night" in said and "The work is safe on fix" in said and forge.branches() == ["main"]
    hook.unlink()
    forge.refusal = "Drafts are not supported"
    assert "Drafts are not supported" in w.berm(*PROPOSE, status=2).err and forge.pulls == []
    forge.refusal = None
    assert w.berm(*PROPOSE).out == URL + "\n" and forge.git("rev-list", "--count", "main..fix") == "1"


def test_the_push_has_the_users_login_and_runs_nothing_of_the_projects(w, forge):
    mark = w.home / "ran"
    script = f"#!/bin/sh\ntouch {mark}\n"
    task(w, FIX)
    forge.authorization = basic("tester", TOKEN)
    w.host(f"git config --global credential.helper '!f() {{ echo username=tester; echo password={TOKEN}; }}; f'")
    w.write(".git/hooks/pre-push", script)
    w.env["PATH"] = f"{w.write('node_modules/.bin/gh', script).parent}:{w.env['PATH']}"
    w.host(f"git push -q origin main:control; rm {mark}; gh; rm {mark}")
    w.berm(*PROPOSE)
    assert not mark.exists() and "fix" in forge.branches()


def test_the_push_goes_to_no_folder(w, forge):
    task(w, FIX)
    mark = w.home / "ran"
    w.host("git init -q --bare .git/inner; git config remote.origin.pushurl .git/inner")
    w.write(".git/inner/hooks/pre-receive", f"#!/bin/sh\ntouch {mark}\n")
    w.host(f"git push -q origin main; rm {mark}")
    assert "transport 'file' not allowed" in w.berm(*PROPOSE, status=2).err and not mark.exists()


def test_large_files_go_along(w, forge):
    commit(w, "git lfs install --skip-repo; git lfs track '*.bin'")
    w.host(f"git push -q --no-verify {forge.repository} main")
    task(w, "echo large > model.bin")
    w.berm(*PROPOSE)
    assert list(forge.large_files.values()) == [b"large\n"]


def test_a_fork_gets_the_branch_and_its_upstream_the_request(w, forge):
    w.host("""git remote rename origin upstream; git remote add origin https://github.com/fork/library.git
              git fetch -q upstream; git switch -q -c local --track upstream/main""")
    task(w, FIX)
    w.berm(*PROPOSE)
    assert forge.branches() == ["main"] and "POST /repos/acme/library/pulls" in forge.calls
    assert (forge.pulls[0]["head"], forge.pulls[0]["base"]) == ("fork:fix", "main")
    assert w.host(f"git -C {forge.fork} rev-parse fix") == w.host("git rev-parse fix")


def test_an_alias_for_ssh_leads_to_its_host(w, forge):
    ssh = w.write(w.root / "bin/ssh", f"""#!/bin/sh
[ "$1" != -G ] || exec printf 'user git\\nhostname github.com\\n'
for last; do :; done; cd {forge.folder}; exec sh -c "$last"
""")
    w.env["PATH"] = f"{ssh.parent}:{w.env['PATH']}"
    w.host("git remote set-url origin git@work:acme/library.git")
    task(w, FIX)
    assert w.berm(*PROPOSE).out == URL + "\n"


def test_another_host_gets_no_token_until_the_user_has_logged_in_there(w, net):
    forge = Forge(w, net, "git.example.test")
    w.env["GH_ENTERPRISE_TOKEN"] = TOKEN
    task(w, FIX)
    assert "neither `gh` nor `glab` is logged in at git.example.test" in refused(w, forge, *PROPOSE) and forge.calls == []
    w.host("gh api --hostname git.example.test user")
    assert forge.calls == ["GET /api/v3/user"]
    w.write(w.home / ".config/gh/hosts.yml", f"git.example.test:\n  user: tester\n  oauth_token: {TOKEN}\n")
    w.berm(*PROPOSE)
    assert "POST /api/v3/repos/acme/library/pulls" in forge.calls


@pytest.mark.parametrize("source, number", [("acme", 11), ("fork", 12)])
def test_gitlab(w, net, source, number):
    forge = Forge(w, net, "gitlab.com")
    task(w, FIX)
    folder = w.root / "bin"
    w.env |= {"PATH": f"{folder}:/usr/bin:/bin", "GITLAB_TOKEN": TOKEN, "GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false"}
    real = shutil.which("glab")
    w.write(folder / "glab", f'#!/bin/sh\nexec {real} "$@"\n' if real else GLAB_STAND_IN)
    w.host(f"git fetch -q; git branch -qu origin/main; git remote add mine https://gitlab.com/{source}/library.git")
    forge.pulls.append({"iid": 1, "web_url": "other", "source_branch": "fix", "target_branch": "main", "source_project_id": 99})
    for _ in range(2):
        assert w.berm(*PROPOSE, "--remote", "mine", "--draft").out == "https://gitlab.com/acme/library/pull/2\n"
    assert [call for call in forge.calls if not call.startswith("GET")] == [
        f"POST /api/v4/projects/{number}/merge_requests", "PUT /api/v4/projects/11/merge_requests/2"]
    pull = forge.pulls[1]
    assert (pull["title"], pull["target_project_id"]) == ("Draft: Changes from berm task t", 11) and "berm: unverified" in pull["description"]
