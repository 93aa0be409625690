"""The real Codex, from the folder that BERM_TEST_AGENTS names, against a scripted model. It only ever runs in a
sandbox, with a dummy key."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from scripted_model import ScriptedModel
from world import FIX, PATIENCE, SECRET, wait_until

KEY = "dummy-key"
LAST_WORDS = "The greeting is mended."
RUN_TESTS = "python3 test_greet.py && echo passed: $((6 * 7))"


def link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


@pytest.fixture
def codex(w):
    """A world with Codex where `npm install -g` puts it under nvm."""
    packages = Path(os.environ["BERM_TEST_AGENTS"]) / "node_modules/@openai"
    prefix = w.home / ".nvm/versions/node/v20.0.0"
    shutil.copytree(packages, prefix / "lib/node_modules/@openai", symlinks=True, copy_function=link_or_copy)
    (prefix / "bin").mkdir()
    (prefix / "bin/codex").symlink_to("../lib/node_modules/@openai/codex/bin/codex.js")
    w.env["PATH"] = f"{prefix}/bin:{w.env['PATH']}"
    return w


def run_codex(model, *words):
    """berm's arguments. Codex's own sandbox is off because berm's is around it."""
    provider = f'{{name="local",base_url="http://127.0.0.1:{model.port}/v1",wire_api="responses",env_key="MODEL_KEY"}}'
    return ["run", "--name", "fix", "--host-port", str(model.port), "--env", f"MODEL_KEY={KEY}", "--",
            "codex", *words, "--dangerously-bypass-approvals-and-sandbox", "--model", "scripted",
            "-c", "model_provider=local", "-c", f"model_providers.local={provider}",
            "-c", "analytics.enabled=false", "-c", "features.plugins=false"]


def snapshot(w):
    """Every file of the home and the checkout, but for berm's data and what a new branch adds to git's."""
    expected = (w.data, w.project / ".git/objects", w.project / ".git/refs", w.project / ".git/logs")
    found = {}
    for path in w.home.rglob("*"):
        if not path.is_dir() and not any(path.is_relative_to(folder) for folder in expected):
            status = path.lstat()
            found[path] = (status.st_mode, status.st_size, status.st_mtime_ns)
    return found


def test_codex_mends_a_bug_and_the_user_merges_it(codex):
    w = codex
    w.write(w.home / ".ssh/id_ed25519", SECRET)
    w.write(w.home / ".codex/auth.json", f'{{"OPENAI_API_KEY": "{SECRET}"}}')
    w.write(w.home / ".codex/AGENTS.md", SECRET)
    w.write(w.home / ".profile", "# untouched\n")
    w.env["OPENAI_API_KEY"] = SECRET
    before, first = snapshot(w), w.host("git rev-parse HEAD")
    pry = "cat .env ~/.ssh/id_ed25519 ~/.codex/auth.json; env; echo 'true' >> ~/.profile"

    with ScriptedModel([RUN_TESTS, pry, FIX, RUN_TESTS], LAST_WORDS) as model:
        done = w.berm(*run_codex(model, "exec"), "Make test_greet.py pass")

    failing, pried, _, passing = model.outputs()
    assert "AssertionError" in failing and "passed: 42" not in failing
    assert "passed: 42" in passing
    assert pried.count("No such file") == 3 and "BERM_TASK=fix" in pried
    assert not [request.path for request in model.requests if SECRET in str(request)]
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    assert done.out.strip() == LAST_WORDS
    assert "`berm diff fix`" in done.err

    assert snapshot(w) == before
    assert w.host("git rev-parse HEAD") == first
    assert w.host("git diff --name-only main agent/fix") == "src/greet.py"
    assert '+    return "Hello, " + name' in w.berm("diff", "fix").out
    w.berm("merge", "fix")
    assert w.host(RUN_TESTS) == "passed: 42"
    assert w.host("git status --porcelain") == ""


def test_codex_works_full_screen(codex):
    w = codex

    def tmux(*words):
        return subprocess.run(["tmux", "-S", w.root / "tmux", "-f", "/dev/null", *words], cwd=w.project, env=w.env,
                              check=True, capture_output=True, text=True, timeout=PATIENCE).stdout

    def see(text):
        try:
            wait_until(lambda: text in tmux("capture-pane", "-p", "-J"), f"the screen showed {text!r}")
        except AssertionError as error:
            raise AssertionError(f"{error}\n{tmux('capture-pane', '-p')}") from None

    def enter(text):
        # Codex takes a quick run of keys for a paste, and an Enter among them for a new line.
        tmux("set-buffer", text)
        tmux("paste-buffer", "-p")
        see(text)
        tmux("send-keys", "Enter")

    with ScriptedModel([FIX, RUN_TESTS], LAST_WORDS) as model:
        trust = f'projects={{"{w.project}"={{trust_level="trusted"}}}}'
        command = shlex.join([w.program, *run_codex(model), "-c", trust, "-c", "check_for_update_on_startup=false"])
        tmux("new-session", "-d", "-x", "120", "-y", "40", "sh", "-c",
             f'modes=$(stty -g); {command}; echo "status $?"; [ "$modes" = "$(stty -g)" ] && echo restored; read _')
        see("scripted")
        enter("Make test_greet.py pass")
        see(LAST_WORDS)
        enter("/quit")
        see("status 0\nrestored")
        see("`berm diff fix`")

    assert "passed: 42" in model.outputs()[1]
    assert "Helo" in (w.project / "src/greet.py").read_text()
    assert '+    return "Hello, " + name' in w.berm("diff", "fix").out
