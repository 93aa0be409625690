"""Runs the shell blocks of the installed guides, first steps and README as they stand, and checks what the text around them promises."""

import json
import os
import re
import threading
from pathlib import Path

import pytest
import scripted_model
from forges import TOKEN, Forge
from registries import GitHost, cover, hide_machine_settings, npm_registry
from repositories import checkout_state, commit, subjects
from scripted_model import Messages, ScriptedModel
from small_disk import SmallDisk
from terminals import PROMPT, Terminal
from test_logins import claude_vendor, paste_claudes_code
from world import FIX, PATIENCE, SECRET, wait_until

pytestmark = pytest.mark.unprivileged

MANUAL = Path(os.environ["BERM_PROGRAM"]).parents[1] / "share/doc/berm"
GUIDES = {page.stem: page.read_text() for page in (MANUAL / "docs/guides").glob("*.md")}
SHELL_BLOCK = re.compile(r"(?ms)^```sh\n(.*?)^```$")
TRANSCRIPT = re.compile(r"(?ms)^```console\n(.*?)^```$")
BLOCKS = {name: blocks for name, page in GUIDES.items() if (blocks := SHELL_BLOCK.findall(page))}
TESTED = set()
ORIGIN = "https://example.com/library.git"
FAREWELL, THANKS = 'BYE = "Bye"', 'THANKS = "Thanks"'
# What the model does about each of the guides' prompts.
WORK = {
    "Fix the greeting": FIX,
    "Add a farewell": f"echo '{FAREWELL}' >> src/greet.py",
    "Add a thank-you": f"echo '{THANKS}' >> src/greet.py",
    "Resolve the conflicts": "sed -i '/^[<=>|]\\{7\\}/d' src/greet.py",
}


def recipe(guide):
    """Gives a test the shell blocks of this guide. It unpacks them, so a new block cannot go unrun."""
    TESTED.add(guide)
    return pytest.mark.parametrize("blocks", [BLOCKS[guide]], ids=["page"])


class ObedientModel(ScriptedModel):
    """Runs one command for each known prompt of the conversation. It answers nothing while `awake` is clear."""

    def __init__(self, net, host=None):
        super().__init__(net, [], "Done.", host)
        self.work, self.lock, self.awake = dict(WORK), threading.Lock(), threading.Event()
        self.awake.set()

    def answer(self, api, text):
        assert self.awake.wait(PATIENCE)
        with self.lock:
            self.commands = self.commands_for(text)
            return super().answer(api, text)

    def commands_for(self, text):
        # Agents also send the subjects of recent commits, each after its id, and a loop makes those of prompts.
        found = {prompt: re.search(rf"(?<![0-9a-f]{{7}} ){prompt}", text) for prompt in self.work}
        return [self.work[prompt] for prompt in sorted(filter(found.get, found), key=lambda prompt: found[prompt].start())]


def follow(w, block, status=0, **where):
    """Runs a block in a new login's shell, up to the first command that fails."""
    done = w.start(["sh", "-ec", f"[ ! -f ~/.profile ] || . ~/.profile\n{block}"], **where).finish(patience=10 * PATIENCE)
    assert done.status == status, f"{block}\n{done}"
    return done


def start_on_a_terminal(w, request, block):
    terminal = Terminal(w)
    request.addfinalizer(terminal.close)
    terminal.start(f"{' '.join(w.prefix)} env -C {w.project} sh -e {w.write(w.root / 'block', block)}")
    return terminal


@pytest.fixture(autouse=True)
def user(w, net):
    """Has berm and the agents on PATH, and a project whose one test fails."""
    w.env["PATH"] = f"{os.path.dirname(w.program)}:{os.environ['BERM_TEST_AGENTS']}/node_modules/.bin:{w.env['PATH']}"
    commit(w, f"git config --global http.sslCAInfo {net.authority}; printf 'test:\\n\\tpython3 test_greet.py\\n' > Makefile")


@pytest.fixture
def prepared(w, user):
    (block,) = BLOCKS["tests"]
    return follow(w, block)


@pytest.fixture
def claude(w, net):
    w.env["ANTHROPIC_API_KEY"] = "dummy-key-5be01c77a3"
    return ObedientModel(net, "api.anthropic.com")


@pytest.fixture
def forge(w, net, prepared):
    host = GitHost(w)
    net.addresses["example.com"] = ["203.0.113.20"]
    host.serve_https(AtAddress(net, "203.0.113.20"), "example.com")
    w.host(f"git remote add origin {ORIGIN}; git push -qf {host.repository} main")
    return host


@pytest.fixture
def github(w, net, prepared):
    w.env["GH_TOKEN"] = TOKEN
    return Forge(w, net)


class AtAddress:
    """The same internet, for a second server on port 443."""

    def __init__(self, net, address):
        self.serve_https = lambda *names, **how: net.serve_https(*names, **how, address=address)


@pytest.fixture(params=["native", pytest.param("vm", marks=[pytest.mark.machine, pytest.mark.slow])])
def strangers_tier(request, w):
    """Returns the tier, and what the page says to do to a block for it."""
    if request.param == "native":
        return "native", lambda block: re.sub("berm (run|check) ", r"\g<0>--isolation native ", block)
    w.write(w.home / ".config/berm/config.toml", '[limits]\nmemory = "1G"\n')
    return "vm", lambda block: block


def offer_a_kernel(w):
    """Puts stand-ins in apt's place, which have the tests' kernel package."""
    depends = "[ $3 != linux-image-amd64 ] || echo '  Depends: linux-image-6.1.0-1-amd64'"
    cover(w, {"/usr/bin/apt-cache": w.write(w.root / "apt-cache", f"#!/bin/sh\n{depends}\n"),
              "/usr/bin/apt-get": w.write(w.root / "apt-get", f"#!/bin/sh\ncp {os.environ['BERM_TEST_KERNEL']} .\n")})


def is_shown_by(transcript, printed):
    """Durations and made-up task names may differ, and `[...]` stands for any lines."""
    def steady(text):
        return re.sub(r"after [\d.]+m?s|berm: [a-z]+-[a-z]+ exited", "VARYING", text)

    return re.fullmatch(r"(?:.*\n)*".join(map(re.escape, steady(transcript).split("[...]\n"))), steady(printed))


def test_every_shell_block_of_the_guides_belongs_to_a_test():
    assert TESTED == BLOCKS.keys()
    for name, page in GUIDES.items():
        known = len(BLOCKS.get(name, ())) + len(TRANSCRIPT.findall(page)) + page.count("\n```toml\n")
        assert 2 * known == page.count("```"), name


def test_the_first_steps_print_what_the_page_shows(w):
    page = (MANUAL / "docs/first-steps.md").read_text()
    (make_project,) = SHELL_BLOCK.findall(page)
    hide_machine_settings(w)
    follow(w, make_project)
    shop = w.home / "shop"
    for step in re.split(r"(?m)^\$ ", "".join(TRANSCRIPT.findall(page)))[1:]:
        command, _, shown = step.partition("\n")
        printed = w.attempt(f"exec 2>&1; {command}", cwd=shop).out
        assert is_shown_by(shown, printed), f"{command}\n{printed}"
    w.host("npm test", cwd=shop)


def test_the_readmes_first_commands(w, claude):
    _, first_day = SHELL_BLOCK.findall((MANUAL / "README.md").read_text())  # tests/install.sh and test_demo.py have the other
    hide_machine_settings(w)
    commit(w, """echo '{"scripts": {"test": "python3 test_greet.py && echo green: $((6 * 7))"}}' > package.json""")
    shown = follow(w, first_day).out
    assert '+    return "Hello, "' in shown and "green: 42" in shown and "Hello" in w.host("git show HEAD:src/greet.py")


@recipe("tests")
def test_init_gives_a_trusted_test_command_and_runs_it(w, prepared, blocks):
    assert 'verify = "make test"' in prepared.out and '\ntests = ["@tests"]' in prepared.out and "berm: the checkout " in prepared.out + prepared.err
    assert w.json("trust")["trusted"] and w.host("git status --short") == ""


@recipe("agents")
def test_a_subscription_agent(w, net, prepared, request, blocks):
    log_in, work, take = blocks
    model = ObedientModel(net)

    def messages(asked):
        if not vendor.accepts(asked):
            return 401, {}
        events = Messages().stream(model.answer(Messages(), asked.body.decode()), 1)
        return 200, "".join(events), ("Content-Type", "text/event-stream")

    vendor = claude_vendor(net, messages)
    usual_login = w.write(w.home / ".claude/.credentials.json", SECRET)
    terminal = start_on_a_terminal(w, request, log_in)
    assert "Export it as CLAUDE_CODE_OAUTH_TOKEN" in paste_claudes_code(terminal)
    w.env["CLAUDE_CODE_OAUTH_TOKEN"] = vendor.access

    before = checkout_state(w)
    follow(w, work)
    assert checkout_state(w) == before and FAREWELL in w.host("git show agent/greeting:src/greet.py")
    assert len(model.turns[-1].outputs) == 2, "both prompts are in one conversation"
    assert vendor.files_with_tokens(w) == [] and usual_login.read_text() == SECRET

    assert f"+{FAREWELL}" in follow(w, take).out
    assert FAREWELL in w.host("make test; cat src/greet.py") and w.json("ls") == [] and w.host("git branch --list 'agent/*'") == ""


@recipe("overnight")
def test_a_local_model_overnight(w, net, prepared, request, monkeypatch, blocks):
    evening, morning, go_on = blocks
    monkeypatch.setattr(scripted_model, "NAME", "qwen3")
    w.write(w.home / ".config/berm/config.toml", "max_rounds = 1\n")  # each round costs a second
    start = w.host("git rev-parse HEAD")
    model = ObedientModel(net)
    model.work |= {"Add a farewell": "echo Bye >> src/greet.py", "The farewell goes in": f"sed -i '/^Bye/d' src/greet.py; {WORK['Add a farewell']}"}
    model.awake.clear()
    terminal = start_on_a_terminal(w, request, evening)
    assert "running in the background" in terminal.expect(PROMPT)
    terminal.close()
    model.awake.set()

    assert "1 of 2 steps green" in follow(w, morning).out
    assert "Hello" in (w.home / "night.html").read_text() and subjects(w, f"{start}..") == ["Fix the greeting"]

    assert "+Bye" in follow(w, go_on).out
    assert subjects(w, f"{start}..") == ["Fix the greeting", "Add a farewell"] and FAREWELL in w.host("make test; cat src/greet.py")


@recipe("strangers")
def test_a_strangers_repository(w, net, forge, strangers_tier, blocks):
    set_up, run, look = blocks
    tier, adapted = strangers_tier
    if tier == "vm":
        del w.env["BERM_VM_DIR"]
        offer_a_kernel(w)
        follow(w, set_up)
    hide_machine_settings(w)
    registry = net.serve_https("registry.npmjs.org", handler=npm_registry("https://registry.npmjs.org"))
    manifest = {"dependencies": {"greeting": "1.0.0"},
                "scripts": {"postinstall": "true", "test": "node node_modules/greeting; cat ~/.ssh/id_ed25519; curl -s other.test || true"}}
    forge.commit("main", "package.json", json.dumps(manifest))
    forge.commit("main", "package-lock.json", json.dumps({"lockfileVersion": 3, "packages": {"": manifest, "node_modules/greeting": {"version": "1.0.0"}}}))
    w.write(w.home / ".ssh/id_ed25519", SECRET)

    done = follow(w, adapted(run), cwd=w.home)
    assert done.err.index("setup-hook") < done.err.index("setting up") and registry.requests
    assert "from npm" in done.out and "PRIVATE KEY" in done.out and SECRET not in done.out
    assert "tried to read your SSH key and to reach other.test" in done.err and "other.test" not in net.lookups
    assert w.json("show", "try", cwd=w.home)["isolation"] == tier

    shown = follow(w, look, status=1, cwd=w.home).out
    assert re.search(r"decoy .*read ~/.ssh/id_ed25519", shown) and re.search(r"block +decoy", shown) and "other.test" in shown


@recipe("pull-requests")
def test_someones_pull_request(w, github, strangers_tier, blocks):
    _, _, by_number, by_name, in_ci = blocks
    _, adapted = strangers_tier
    w.host("git switch -qc feature")
    commit(w, FIX)
    github.propose("HEAD")
    w.host("git switch -q main")
    commit(w, "echo later > NEWS")
    before = checkout_state(w)
    assert "passed: in a clean room, `make test`" in follow(w, adapted(by_number)).out and checkout_state(w) == before

    w.host("git switch -q feature")
    follow(w, adapted(by_name))
    commit(w, "echo 'verify = \"true\"' > berm.toml; mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml")
    github.propose("HEAD")
    w.host("git switch -q main")
    done = follow(w, in_ci, status=1, env={"PR": "7", "GITHUB_STEP_SUMMARY": str(w.home / "summary")})
    assert "passed: in a clean room, `make test`" in done.out and "held back by auto-run, ci" in (w.home / "summary").read_text()
    assert [result["ruleId"] for result in json.loads((w.project / "berm.sarif").read_text())["runs"][0]["results"]] == ["auto-run", "ci"]


@recipe("pull-requests")
def test_a_task_as_a_pull_request(w, github, claude, blocks):
    propose, amend, _, _, _ = blocks
    before = checkout_state(w)
    follow(w, propose)
    assert github.git("log", "--format=%s", "main..fix-greeting") == "Fix the greeting"
    assert github.pulls[0]["title"] == "Fix the greeting" and "berm: passed" in github.pulls[0]["body"]

    follow(w, amend)
    assert github.git("log", "--format=%s", "main..fix-greeting") == "Add a farewell\nFix the greeting"
    assert FAREWELL in github.git("show", "fix-greeting:src/greet.py") and len(github.pulls) == 1 and checkout_state(w) == before


@recipe("parallel")
def test_parallel_agents(w, prepared, claude, request, blocks):
    start, take, resolve = blocks
    commit(w, FIX)
    claude.awake.clear()
    terminal = start_on_a_terminal(w, request, start)
    terminal.expect("q: quit")
    assert [task["state"] for task in w.json("ls")] == ["running", "running"]
    terminal.type("q")
    terminal.expect(PROMPT)
    claude.awake.set()
    wait_until(lambda: all(task["state"] == "finished" for task in w.json("ls")), "both finished")

    assert "nothing was changed: thanks conflicts" in follow(w, take, status=1).err
    assert w.host("tail -n 1 src/greet.py; git status --short") == FAREWELL

    follow(w, resolve)
    assert set(w.host("tail -n 2 src/greet.py").splitlines()) == {FAREWELL, THANKS} and w.json("ls") == []


@recipe("laptop")
def test_driving_a_rig_from_a_laptop(w, rig, blocks):
    check, run, close_the_lid = blocks
    ObedientModel(rig.net, "api.anthropic.com")
    agents = f"{os.environ['BERM_TEST_AGENTS']}/node_modules/.bin"
    rig.write(rig.home / ".profile", f"export ANTHROPIC_API_KEY=dummy-key-5be01c77a3 PATH={agents}:$PATH\n")
    w.env["PATH"] = f"{os.path.dirname(w.program)}:{w.env['PATH']}"
    follow(w, check)
    follow(w, run)
    assert w.host("make -s test; git status --short; git branch --list 'agent/*'") == ""
    follow(w, close_the_lid)
    wait_until(lambda: w.json("ls")[0]["state"] == "finished", "the task ends")
    assert FAREWELL in w.host("git show agent/farewell:src/greet.py")


@recipe("daily")
def test_working_beside_an_agent(w, prepared, blocks):
    (beside,) = blocks
    w.write(w.home / "spec.md", "spec\n")
    started = w.box_in_background(f"{FIX}; echo done; read go", "--name", "fix")
    assert started.line() == "done"
    w.write("README.md", "later\n")
    follow(w, beside)
    assert w.berm("exec", "fix", "--", "cat", "README.md").out == "later\n"
    for place in (w.project, w.home / "project-fix"):
        assert w.host("make -s test; cat docs/spec.md README.md", cwd=place) == "spec\nlater"


@recipe("dedicated-machine")
def test_a_dedicated_machine(w, blocks):
    (set_up,) = blocks
    outside = w.prefix

    def with_mount_point(mode):
        w.prefix = outside
        w.prefix = [*outside, SmallDisk(w, Path("/mnt"), after=f"mkdir -m {mode} /mnt/sandboxes").enter]

    with_mount_point(700)
    report = follow(w, set_up).out
    assert re.search(r"(?m)^\w+ +data +/mnt/sandboxes/berm ", report)

    shown = follow(w, f"berm run --name t -- {FIX}; berm show t; ls $BERM_DATA_DIR").out
    assert re.search(r"memory +8G", follow(w, "berm explain").out)
    assert re.search(r"(?m)^memory +8G", shown) and re.search(r"(?m)^disk +50G", shown) and "repositories" in shown
    assert "Hello" in w.host("git show agent/t:src/greet.py") and not w.data.exists()

    with_mount_point(555)  # without the drive, the folder is root's
    assert "/mnt/sandboxes" in follow(w, "berm run -- true", status=125).err and not w.data.exists()
