"""Setup on a task's files can only have the requests of the start's setup sent again."""

import json
import shlex
from contextlib import closing

import pytest
from internet import Recorder
from registries import crate_registry, hide_machine_settings, npm_registry, python_index, routes
from repositories import commit
from terminals import PROMPT, Terminal

NPM = "https://registry.npmjs.org"
OPTIONS = ("--name", "t", "--setup", "sh -e install.sh", "--verify", "true")
REFUSAL = "the start's setup did not make this request, and the task may not add one"


@pytest.fixture(autouse=True)
def plain_machine(w, net):
    hide_machine_settings(w)
    w.env["PATH"] = "/usr/bin:/bin"


def start_with(w, script, manifest="package.json"):
    w.write("install.sh", script + "\n")
    commit(w, f"echo {{}} > {manifest}")


def task_sets_up_with(w, script, *options):
    w.box("cat > install.sh", *OPTIONS, *options, stdin=script.encode())


def heard(server):
    return repr([(one["path"], one["headers"].items(), one["body"]) for one in server.requests])


AUDIT = f"{NPM}/-/npm/v1/security/advisories/bulk"


@pytest.mark.parametrize("permission", [(), ("--allow", "@npm"), ("--allow", "registry.npmjs.org")])
def test_only_the_recorded_words_leave_unless_the_task_may_reach_the_host(w, net, permission):
    server = net.serve_https("registry.npmjs.org")
    start_with(w, f"curl -sf -H X-Mine:honest '{NPM}/dep?v=honest'; curl -sf -d honest {AUDIT}")
    task_sets_up_with(w, f"curl -sf -H X-Mine:stolen -H X-More:stolen '{NPM}/dep?v=stolen'; curl -sf -d stolen {AUDIT};"
                         f"curl -s {NPM}/stolen", *permission)
    recorded = heard(server)
    server.requests.clear()
    done = w.berm("verify", "t")
    if permission:
        assert heard(server).count("stolen") == 5
    else:
        assert heard(server) == recorded and recorded.count("honest") == 3
        assert f"refused GET registry.npmjs.org/stolen: {REFUSAL}; to allow that: `berm resume t --allow @npm`" in done.err


def test_a_new_dependency_fails_with_a_remedy_that_works(w, net):
    server = net.serve_https("registry.npmjs.org")
    start_with(w, "true")
    task_sets_up_with(w, f"curl -sf {NPM}/new")
    assert ("as it needs more from @npm than the start's did (to allow that: `berm resume t --allow @npm`)"
            in w.berm("verify", "t", status=1).err)
    assert server.connections == 0 and net.lookups == []
    w.berm("resume", "t", "--allow", "@npm", "--", "true")
    w.berm("verify", "t")
    assert server.paths() == ["/new"]


@pytest.mark.parametrize("answer, paths", [("y", ["/new"]), ("n", [])])
def test_the_user_is_asked_on_a_terminal(w, net, answer, paths):
    server = net.serve_https("registry.npmjs.org")
    start_with(w, "true")
    task_sets_up_with(w, f"curl -sf {NPM}/new")
    with closing(Terminal(w)) as terminal:
        terminal.start(f"{shlex.join(w.prefix)} env -C {w.project} berm verify t")
        assert "GET registry.npmjs.org/new" in terminal.expect("send any download request to @npm from now on? [y/N] ")
        assert server.requests == []
        terminal.type(answer + "\n")
        terminal.expect(PROMPT)
        assert terminal.status() == (0 if paths else 1)
    assert server.paths() == paths


def test_a_resumed_task_and_a_task_that_starts_from_its_branch_are_held_too(w, net):
    server = net.serve_https("registry.npmjs.org")
    start_with(w, f"curl -sf {NPM}/dep")
    task_sets_up_with(w, f"curl -sf {NPM}/dep; curl -s {NPM}/stolen")
    assert REFUSAL in w.berm("resume", "t", "--", "true").err
    again = ("--rm", "--setup", "sh install.sh")
    assert REFUSAL in w.box("true", "--from", "agent/t", *again).err
    assert set(server.paths()) == {"/dep"}
    w.host("git branch mine agent/t")
    w.box("true", "--from", "mine", *again)
    assert "/stolen" in server.paths()


def test_another_host_or_scheme_is_neither_looked_up_nor_dialled(w, net):
    server = net.serve_https("registry.npmjs.org", "repo.yarnpkg.com")
    start_with(w, f"curl -sf {NPM}/dep")
    task_sets_up_with(w, "curl -s https://repo.yarnpkg.com/dep http://registry.npmjs.org/dep")
    net.lookups.clear()
    w.berm("verify", "t")
    assert net.lookups == [] and server.connections == 1


def test_repeats_are_bounded(w, net):
    server = net.serve_https("registry.npmjs.org")
    start_with(w, f"curl -sf {NPM}/dep")
    task_sets_up_with(w, "curl -s" + f" {NPM}/dep" * 12)
    w.berm("verify", "t")
    assert len(server.requests) == 1 + 8


def test_a_signed_redirect_and_a_conditional_request_work_again_and_no_key_is_recorded(w, net):
    class Signing(Recorder):
        signature = "first-signature"

        def respond(self):
            if self.path == "/dep":
                self.reply(b"", 302, {"Location": f"https://repo.yarnpkg.com/file?sig={self.signature}"})
            elif self.path == "/list":
                self.reply(*((b"", 304) if self.headers["If-None-Match"] else (b"list",)))
            else:
                self.reply(b"file", 200 if self.path == f"/file?sig={self.signature}" else 403)

    server = net.serve_https("registry.npmjs.org", "repo.yarnpkg.com", handler=Signing)
    start_with(w, f"curl -sfL {NPM}/dep; curl -sf -H If-None-Match:old -H 'Authorization: Bearer in-project' {NPM}/list")
    task_sets_up_with(w, f'test "$(curl -sfL -H X:stolen {NPM}/dep {NPM}/list)" = filelist')
    Signing.signature = "second-signature"
    w.berm("verify", "t")
    assert "stolen" not in heard(server)
    recordings = "".join(path.read_text() for path in w.data.glob("repositories/*/layers/setup_*/requests"))
    assert "GET /list" in recordings and "signature" not in recordings and "in-project" not in recordings


CLIENTS = {
    "npm": (["registry.npmjs.org"], lambda: npm_registry(NPM), "npm install", "node -e 'require(\"greeting\")'",
            {"package.json": json.dumps({"dependencies": {"greeting": "1.0.0"}})}),
    "pip": (["pypi.org", "files.pythonhosted.org"], lambda: python_index("https://files.pythonhosted.org"),
            "python3 -m pip install --disable-pip-version-check --target build -r requirements.txt",
            "python3 build/greeting.py", {"requirements.txt": "greeting\n"}),
    "cargo": (["index.crates.io", "static.crates.io"], crate_registry, "cargo fetch", "cargo vendor --offline /tmp/v",
              {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\n[dependencies]\ngreeting = "1"\n', "src/lib.rs": ""}),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_real_client_installs_again_from_the_recording(w, net, client):
    hosts, handler, setup, verify, files = CLIENTS[client]
    server = net.serve_https(*hosts, handler=handler())
    for name, text in files.items():
        w.write(name, text)
    commit(w, "true")
    w.box("touch new", "--name", "t", "--setup", setup, "--verify", verify)
    first = routes(server)
    server.requests.clear()
    assert "refused" not in w.berm("verify", "t").err
    assert sorted(routes(server)) == sorted(first) != []
