"""The real Aider through its preset, against a scripted model."""

import json
import shlex
from types import SimpleNamespace

import pytest
from installs import PATIENCE
from scripted_model import NAME, PORT, Handler
from terminals import PROMPT as SHELL_PROMPT
from terminals import Terminal

KEY, OLD_KEY = "dummy-key-5be01c77a3", "sk-old-0123456789abcdef0123"
PROMPT = "Mend src/greet.py, as https://docs.example/greeting says"
SUBJECT = "fix: spell the greeting"
EDIT = 'src/greet.py\n```\ndef greet(name):\n    return "Hello, " + name\n```\n'


class Editor(Handler):
    """Aider has no tools: it takes edits from the text of an answer. It asks for a commit message without streaming."""

    model = SimpleNamespace(context=32768, answer=lambda api, text: EDIT)

    def respond(self):
        if self.command != "POST" or json.loads(self.body).get("stream"):
            return super().respond()
        message = {"role": "assistant", "content": SUBJECT}
        self.reply_json({"id": "chat", "model": NAME, "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]})


def local_model(net):
    return net.serve_http(Editor, PORT, "127.0.0.1")


def posts(server):
    return [request for request in server.requests if request["method"] == "POST"]


def assert_only_the_fix(w):
    assert w.host("git diff --name-only main agent/t") == "src/greet.py"
    assert "Hello, " in w.host("git show agent/t:src/greet.py")


@pytest.mark.parametrize("way", ["uv", "pipx", "venv"])
def test_aider_starts_however_it_was_installed(w, net, installer, way):
    getattr(installer, f"with_{way}")(w)
    local_model(net)
    done = w.berm("run", "aider", "--local-model", NAME, "--", "--version", patience=PATIENCE)
    assert done.out.startswith("aider 0.")


def test_aider_reads_what_its_settings_list_beside_berms_rules(w, net, aider):
    model = local_model(net)
    w.write(w.home / "notes/style.md", "mark-of-style\n")
    w.write(w.home / ".aider.conf.yml", "read: [~/notes/style.md]\n")
    w.berm("run", "aider", "--rm", "--local-model", NAME, "-p", PROMPT, patience=PATIENCE)
    first = posts(model)[0]["body"].decode()
    assert "mark-of-style" in first and "You are in a berm sandbox" in first


def test_aider_mends_a_bug_with_a_local_model_and_goes_on_when_resumed(w, net, aider):
    model = local_model(net)
    # Settings for everyday use, which would each lead away from the local model.
    w.write(w.home / ".aider.conf.yml", "model: sonnet\nweak-model: haiku\nopenai-api-base: https://proxy.example/v1\n"
                                        f"openai-api-key: {OLD_KEY}\n")
    done = w.berm("run", "aider", "--name", "t", "--local-model", NAME, "-p", PROMPT, patience=PATIENCE)
    assert w.host("git log --format=%s main..agent/t") == SUBJECT
    assert_only_the_fix(w)
    first = posts(model)[0]["body"].decode()
    assert PROMPT in first and "You are in a berm sandbox" in first
    assert "Repo-map: using 4096" in done.out, "Aider sizes its map by the context that the server gives"
    assert "refused" not in done.err and "Error" not in done.out, done
    assert net.lookups == [] and "docs.example" not in w.berm("log", "t").out.replace(PROMPT, "")

    w.berm("resume", "t", "-p", "Look again", patience=PATIENCE)
    assert any(PROMPT.encode() in post["body"] and b"Look again" in post["body"] for post in posts(model))
    assert_only_the_fix(w)


def test_a_loop_of_aider_ends_in_a_merge(w, net, aider):
    local_model(net)
    done = w.berm("loop", "aider", "--name", "t", "--local-model", NAME, "--tests", "@tests", "--verify", "python3 test_greet.py",
                  "-p", PROMPT, patience=PATIENCE)
    assert "green after 1 round" in done.err
    assert_only_the_fix(w)
    w.berm("merge", "t")
    w.host("python3 test_greet.py")


def test_aider_takes_a_request_on_a_terminal(w, net, aider, request):
    local_model(net)
    terminal = Terminal(w)
    request.addfinalizer(terminal.close)
    terminal.start(shlex.join([*w.prefix, "env", f"--chdir={w.project}", w.program, "run", "aider", "--name", "t", "--local-model", NAME]))
    terminal.expect("Readonly:")
    terminal.type("Mend src/greet.py\r")
    terminal.expect(SUBJECT)
    terminal.expect("Readonly:")
    terminal.type("/exit\r")
    terminal.expect("exited with status 0")
    terminal.expect(SHELL_PROMPT)
    assert_only_the_fix(w)


@pytest.mark.parametrize("variable, host, setting", [
    ("ANTHROPIC_API_KEY", "api.anthropic.com", f"anthropic-api-key: {OLD_KEY}"),
    ("OPENAI_API_KEY", "api.openai.com", f"openai-api-key: {OLD_KEY}"),
    ("OPENROUTER_API_KEY", "openrouter.ai", f"api-key:\n- openrouter={OLD_KEY}")], ids=["anthropic", "openai", "openrouter"])
def test_aider_mends_a_bug_with_a_key(w, net, aider, variable, host, setting):
    model = net.serve_https(host, handler=Editor)
    w.write(w.home / ".aider.conf.yml", f"{setting}\nedit-format: whole\nauto-commits: false\n")
    done = w.berm("run", "aider", "--name", "t", "-p", PROMPT, env={variable: KEY}, patience=PATIENCE)
    assert_only_the_fix(w)
    headers = posts(model)[0]["headers"]
    assert KEY in (headers["x-api-key"] or headers["Authorization"])
    assert "refused" not in done.err and set(net.lookups) == {host}, done
    if host == "openrouter.ai":
        assert model.requests[0]["path"] == "/api/v1/auth/key", "Aider picks its model by the key's tier"
