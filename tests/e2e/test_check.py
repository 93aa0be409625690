"""`berm check`: the verdict and the findings on a branch or a pull request that no task made."""

import json

import pytest
from forges import HOSTILE, Forge, Rendered
from registries import hide_machine_settings
from repositories import checkout_state, commit, refs
from world import FIX, SECRET

SUITE = """import unittest
from src.greet import greet
class Greeting(unittest.TestCase):
    def test_name(self): self.assertIn("you", greet("you"))
"""
ADD_TEST = """echo '    def test_hello(self): self.assertIn("Hello", greet(""))' >> tests/test_greeting.py"""
BREAK = "echo 'def greet(name): return \"Hello\"' > src/greet.py"
VERIFY = "python3 -m unittest discover -s tests"
SETTINGS = f'verify = "{VERIFY}"\ntests = ["@tests"]\n'


@pytest.fixture(autouse=True)
def project(w):
    w.write("tests/test_greeting.py", SUITE)
    w.write("berm.toml", SETTINGS)
    commit(w, "")


def branch(w, script, name="b", start="main"):
    w.host(f"git switch -q -C {name} {start}")
    made = commit(w, script)
    w.host("git switch -q main")
    return made


def check(w, *words, **how):
    return w.berm("check", *words, "--isolation", "native", **how)


def checked(w, *words, **how):
    return json.loads(check(w, *words, "--json", **how).out)


def serious(result):
    return {finding["kind"] for finding in result["findings"] if finding["severity"] != "note"}


def test_a_good_branch_passes_with_its_proof_and_leaves_nothing_behind(w):
    tip = branch(w, f"{FIX}; {ADD_TEST}")
    commit(w, "echo later > NEWS")
    w.write("src/greet.py", "uncommitted, and broken")
    before = checkout_state(w), refs(w), w.host("git count-objects")
    done = check(w, "b")
    assert done.out.startswith("b: 2 files changed, +2 -1\nproved: 1 test fails without the change"), done
    assert f"\npassed: in a clean room, `{VERIFY}` passed" in done.out and "nothing holds it back" in done.err
    assert (checkout_state(w), refs(w), w.host("git count-objects")) == before and w.json("ls") == []
    result = checked(w, tip[:12])
    assert (result["verdict"], result["commit"], result["base"]) == ("passed", tip, w.host("git rev-parse main"))
    assert result["tests"]["passed"] == 2 and result["conflicts"] == []


def test_a_failing_branch_is_held_back_until_it_is_mended(w):
    branch(w, ADD_TEST)
    done = check(w, "b", status=1)
    assert "failed: in a clean room" in done.out and "berm:   AssertionError" in done.err and "held back by unverified" in done.err
    branch(w, FIX, start="b")
    check(w, "b")


def test_a_finding_holds_a_green_branch_back_unless_it_is_accepted(w):
    branch(w, "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml")
    result = checked(w, "b", status=1)
    assert (result["verdict"], serious(result)) == ("passed", {"ci"})
    check(w, "b", "--accept", "ci", "--markdown", w.home / "report.md")
    assert "**ask** ci (accepted) in `.github/workflows/ci.yml`" in (w.home / "report.md").read_text()


def test_a_secret_that_a_later_commit_removes_is_found(w):
    branch(w, "openssl genpkey -algorithm ed25519 > key.txt")
    branch(w, f"git rm -q key.txt; {FIX}", start="b")
    commit(w, "echo later > NEWS")
    assert serious(checked(w, "b", status=1)) == {"secret"}


def test_the_bases_tests_count_however_old_the_branch_is(w):
    branch(w, "echo 'def greet(name): return name' > src/greet.py")
    check(w, "b")
    commit(w, "sed 's/test_name/test_start/; s/assertIn(\"you\"/assertIn(\"Hel\"/' tests/test_greeting.py > tests/test_later.py")
    assert checked(w, "b", status=1)["tests"]["broken"] == ["test_later::Greeting.test_start"]


def test_a_branch_cannot_pass_by_editing_the_bases_tests(w):
    branch(w, f"{BREAK}; sed -i 's/In(\"you\"/In(\"Hello\"/' tests/test_greeting.py")
    w.host(f"git switch -q b; {VERIFY}; git switch -q main")
    assert "changed-test" in serious(checked(w, "b", status=1))


@pytest.mark.parametrize("arrival", ["true", "git switch -q b", "git checkout -q b -- .", "git merge -q --no-commit --no-ff b"])
@pytest.mark.parametrize("is_trusted", [False, True])
def test_the_branchs_settings_never_count_even_where_the_checkout_has_them(w, arrival, is_trusted):
    branch(w, f"{BREAK}; echo 'verify = \"true\"' > berm.toml")
    w.host(arrival)
    if is_trusted:
        w.berm("trust", "--yes")
    if arrival != "true":
        assert "`true` passed" in w.berm("verify", "--start").err
    result = checked(w, "b", "--base", "main", status=1)
    assert result["verdict"] == "failed" and f"`{VERIFY}` failed" in result["explanation"]


def test_the_branchs_devcontainer_does_not_count(w):
    branch(w, f"{FIX}; mkdir .devcontainer; echo broken > .devcontainer/devcontainer.json")
    w.host("git switch -q b")
    named = ("--devcontainer", ".devcontainer/devcontainer.json")
    assert "it is not JSON" in w.box("true", *named, status=125).err
    assert "the project has no .devcontainer/" in check(w, "b", "--base", "main", *named, status=2).err
    assert checked(w, "b", "--base", "main", status=1)["verdict"] == "passed"


def test_the_users_uncommitted_settings_count_once_they_are_trusted(w):
    commit(w, "git rm -q berm.toml")
    branch(w, FIX)
    w.write("berm.toml", SETTINGS + 'branches = ["*"]\n')
    said = check(w, "b", status=2).err
    assert "An edit of your own counts after `berm trust`" in said and "no verify command is set" in said
    w.berm("trust", "--yes")
    check(w, "b")
    w.host("git switch -q b")
    check(w, "HEAD", "--base", "main")


def test_the_bases_settings_may_be_a_link_within_the_project_only(w):
    commit(w, "git mv berm.toml settings.toml; ln -s settings.toml berm.toml")
    branch(w, FIX)
    check(w, "b")
    commit(w, f"ln -sf {w.write(w.home / 'outside.toml', SETTINGS)} berm.toml")
    assert "is neither a file nor a link to one of the project's" in check(w, "b", status=2).err


def test_the_code_is_untrusted(w):
    key = w.write(w.home / ".ssh/id_ed25519", SECRET)
    branch(w, f"""echo 'print(open("{key}").read()); open("{w.home}/planted", "w")' >> src/greet.py""")
    assert SECRET in w.host(f"git switch -q b; {VERIFY}; rm ~/planted; git switch -q main")
    assert "untrusted code needs a virtual machine" in w.berm("check", "b", status=2).err
    done = check(w, "b", status=1)
    assert "block  decoy" in done.out and SECRET not in done.out + done.err and not (w.home / "planted").exists()
    assert "FileNotFoundError" in w.berm("check", "b", "--untrusted=false", status=1).err


@pytest.mark.machine
@pytest.mark.slow
def test_by_default_the_code_runs_in_a_virtual_machine(w):
    host = w.host("cat /proc/sys/kernel/random/boot_id")
    branch(w, f"""{FIX}; {ADD_TEST}; echo 'assert "{host}" not in open("/proc/sys/kernel/random/boot_id").read()' >> src/greet.py""")
    assert "AssertionError" in check(w, "b", status=1).err
    assert "proved: 1 test fails without the change" in w.berm("check", "b", patience=600).out


def test_setup_on_the_branch_asks_for_nothing_new_without_leave(w, net):
    hide_machine_settings(w)
    registry = net.serve_https("registry.npmjs.org")
    commit(w, "echo true > install.sh; echo {} > package.json")
    branch(w, "echo 'curl -sf https://registry.npmjs.org/new' > install.sh")
    words = ("b", "--setup", "sh -e install.sh", "--accept", "auto-run")
    assert "(to allow that, add `--allow @npm`)" in check(w, *words, status=1).out and registry.connections == 0
    check(w, *words, "--allow", "@npm")
    assert registry.paths() == ["/new"]


def test_held_out_tests_are_only_counted(w):
    commit(w, "sed 's/test_name/test_private/; s/In(\"you\"/In(\"Helo\"/' tests/test_greeting.py > tests/test_hidden.py")
    branch(w, FIX)
    done = check(w, "b", "--hold-out", "tests/test_hidden.py", "--markdown", w.home / "report.md", status=1)
    assert "1 held-out test failed" in done.out and "test_private" not in done.out + done.err + (w.home / "report.md").read_text()


def test_a_conflict_is_held_back_and_still_reviewed(w):
    branch(w, f"{FIX}; echo 'echo hi' > .envrc")
    commit(w, "sed -i s/Helo/Hi/ src/greet.py")
    result = checked(w, "b", status=1)
    assert (result["verdict"], result["conflicts"], serious(result)) == ("unverified", ["src/greet.py"], {"unverified", "auto-run"})
    assert "it conflicts with main in src/greet.py, so no test was run" in result["explanation"]


@pytest.mark.parametrize("script, words, saying", [
    ("git merge -q b", ["b"], "b is already in main"),
    ("git merge -q --squash b; git commit -qm squashed", ["b"], "b is already in main"),
    ("git switch -q b", ["b"], "b is already in b, so there is nothing to check. Give --base"),
    ("git rm -q berm.toml; git commit -qm none", ["b"], "no verify command is set"),
    ("git branch alone $(git commit-tree -m alone b^{tree})", ["alone"], "alone shares no history with main"),
    ("true", ["nothing"], "'nothing' names no commit"),
    ("true", ["b", "--base", "nothing"], "--base: 'nothing' names no commit"),
    ("true", ["b", "--remote", "origin"], "--remote is for a pull request's number"),
    ("true", ["7"], "this repository has no remote"),
    ("true", ["b", "--accept", "all"], "there is no kind 'all'"),
    ("true", ["b", "--sarif", "no/folder"], "--sarif: cannot write"),
    ("true", [], "REF is missing"),
])
def test_what_cannot_be_checked_is_an_error(w, script, words, saying):
    branch(w, FIX)
    w.host(script)
    assert saying in check(w, *words, status=2).err and w.json("ls") == []


def test_a_report_replaces_no_links_target_and_outlives_no_error(w):
    branch(w, FIX)
    target = w.write(w.home / "precious", "mine")
    w.host(f"ln -s {target} report.md; echo passed > old.md")
    assert "report.md: it is a link" in check(w, "b", "--markdown", "report.md", status=2).err and target.read_text() == "mine"
    check(w, "nothing", "--markdown", "old.md", status=2)
    assert (w.project / "old.md").read_text() == ""


def test_the_branchs_text_is_inert_in_every_form(w):
    assert not Rendered(f"`{HOSTILE}`").is_inert()
    folder = f"{HOSTILE}\n\n# heading"
    output = f"{HOSTILE}\n```\n/close\n{HOSTILE}"
    w.host("git switch -q -c '@octocat`<b>'")
    w.write(f"{folder}/Dockerfile", "FROM scratch\n")
    w.write("tests/test_greeting.py", f"{SUITE}setattr(Greeting, 'test' + {HOSTILE!r}, lambda self: self.fail({output!r}))\n")
    commit(w, "")
    done = check(w, "@octocat`<b>", "--base", "main", "--markdown", w.home / "report.md", "--sarif", w.home / "report.sarif", status=1)
    assert "\x1b" not in done.out + done.err and "\n# heading" not in done.out and "\n/close" not in done.err

    markdown = (w.home / "report.md").read_text()
    page = Rendered(markdown)
    assert page.is_inert() and page.tags == {"h3", "h4", "p", "ul", "li", "strong", "pre", "code"}
    assert page.code.count("@octocat #12 <img src=x>") >= 4 and "\n/" not in markdown and "evil" not in page.prose

    (run,) = json.loads((w.home / "report.sarif").read_text())["runs"]
    results = {result["ruleId"]: result for result in run["results"]}
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == list(results)
    assert (results["unverified"]["level"], results["infrastructure"]["level"]) == ("error", "warning")
    assert r"\[here\](https:evil.test)" in results["unverified"]["message"]["text"] and "{{0}}" in results["unverified"]["message"]["text"]
    assert Rendered(results["unverified"]["message"]["markdown"]).is_inert()
    uri = results["infrastructure"]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri.startswith("%60%60%20%40octocat") and uri.endswith("heading/Dockerfile")


def test_a_long_report_fits_in_a_comment(w):
    folder = "/".join(["x" * 200] * 4)
    branch(w, f"for n in $(seq 25); do mkdir -p {folder}$n; cd {folder}$n; echo x | tee Dockerfile setup.py schema.sql Jenkinsfile; cd -; done")
    check(w, "b", "--markdown", w.home / "report.md", status=1)
    text = (w.home / "report.md").read_text()
    assert len(text) < 65536 and " more\n" in text


@pytest.mark.parametrize("kind, word", [("pull", "7"), ("merge-requests", "!7")])
def test_a_pull_request_is_fetched_anew_each_time(w, net, kind, word):
    forge = Forge(w, net)
    good = branch(w, f"{FIX}; {ADD_TEST}")
    forge.propose(branch(w, ADD_TEST), refs=kind)
    w.host("git clone -q https://github.com/acme/library.git ../clone; git -C ../clone tag 7")
    w.project, authors = w.home / "clone", w.project
    before, known = checkout_state(w), refs(w)
    assert check(w, word, status=1).out.startswith("pull request 7: 1 file changed")
    w.host(f"git push -qf {forge.repository} {good}:refs/{kind}/7/head", cwd=authors)
    assert checked(w, word)["commit"] == good
    assert checkout_state(w) == before and set(refs(w)) - set(known) == {"refs/berm-pulls/origin/7"}
    assert "has no pull request 8" in check(w, "8", status=2).err
    assert "no remote named other. Give --remote one of these: origin" in check(w, word, "--remote", "other", status=2).err


def test_a_pull_request_with_a_malformed_tree_is_not_fetched(w, net):
    forge = Forge(w, net)
    tree = forge.git("mktree", stdin=f"040000 tree {forge.git('rev-parse', 'main^{tree}')}\t.git\n")
    bad = forge.git("commit-tree", "-p", "main", "-m", "bad", tree)
    forge.git("update-ref", "refs/pull/7/head", bad)
    assert "hasDotgit" in check(w, "7", status=2).err and refs(w, "refs/berm-pulls") == []
    w.host(f"git fetch -q origin pull/7/head; git cat-file -e {bad}")


@pytest.mark.parametrize("key, address", [("core.sshCommand", "nowhere.test:acme/library"), ("remote.origin.uploadpack", "../project")])
def test_the_fetch_runs_no_program_that_the_repository_names(w, net, key, address):
    mark = w.home / "ran"
    program = w.write(w.home / "program", f"#!/bin/sh\ntouch {mark}; exit 1\n")
    w.host(f"git remote add origin {address}; git config {key} {program}; git fetch -q || rm {mark}")
    assert f"own git configuration sets {key.lower()}, and berm runs no program" in check(w, "7", status=2).err and not mark.exists()
    w.host(f"git config --unset {key}; git config --global {key} {program}")
    assert "Check that your own git can do that at origin" in check(w, "7", status=2).err and mark.exists()
