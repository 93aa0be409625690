"""A path of the host that is pasted into a task's terminal hands that file in. tmux is the terminal, and makes the pastes."""

import os
import re
import shlex
import struct
import zlib

import pytest
import test_real_agent as real
from probes import PYTHON
from test_approval_terminal import Screen
from world import SECRET, wait_until

PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4096
QUESTION = "Hand in a copy?"
# Like an agent, it asks for marked pastes. It writes down every key that it gets.
LISTENER = r"""
import os, tty
tty.setraw(0)
with open("/tmp/keys", "wb", 0) as keys:
    os.write(1, b"\033[?2004h" + open("output", "rb").read() + b"\r\nready")
    while True:
        keys.write(os.read(0, 1000))
"""


class Agent:
    def __init__(self, w):
        self.w, self.screen, self.taken = w, Screen(w), 0

    def start(self, options="", output=""):
        self.w.write("listener.py", LISTENER)
        self.w.write("output", output)
        self.screen.tmux("send-keys", f"berm run --name mine {options} -- {PYTHON} listener.py", "Enter")
        self.screen.expect("ready")

    def inside(self, *words):
        return self.w.berm("exec", "mine", "--", *words).raw

    def paste(self, text):
        self.screen.tmux("set-buffer", "--", str(text), ";", "paste-buffer", "-p")

    def keys(self):
        """What the task has got since the last call."""
        self.screen.tmux("send-keys", "-l", "%")
        keys = wait_until(lambda: (got := self.inside("cat", "/tmp/keys").decode()).endswith("%") and got[self.taken:], "the keys arrived")
        self.taken += len(keys)
        return keys[:-1]

    def pasted(self, text):
        self.paste(text)
        return self.last_paste()

    def last_paste(self):
        return re.fullmatch("\033\\[200~(.*)\033\\[201~", self.keys(), re.DOTALL)[1]

    def answer(self, key):
        """A question takes no key sooner than it can have been read."""
        self.screen.expect(QUESTION)
        wait_until(lambda: self.screen.tmux("send-keys", "C-u", key) + self.screen.tmux("capture-pane", "-p").partition(f"\n> {key}")[1], "it takes keys")
        self.screen.tmux("send-keys", "Enter")

    def log(self):
        return [(event["decision"], event["subject"]) for event in self.w.events("mine") if event["subject"].startswith("paste")]


@pytest.fixture
def agent(w):
    made = Agent(w)
    yield made
    made.screen.tmux("kill-server")


def test_a_picture_goes_in_unasked_in_each_form_that_terminals_drop(w, agent):
    shot = w.write(w.home / "Shot at 9's.png", PICTURE)
    agent.start()
    for form in (shot, f"'{w.home}/Shot at 9'\\''s.png' ", f"{w.home}/Shot\\ at\\ 9\\'s.png", f'"{shot}"', shot.as_uri()):
        path = agent.pasted(form).strip()
        assert re.fullmatch(r"/tmp/pasted-\w+/Shot_at_9_s.png", path) and agent.inside("cat", path) == PICTURE
    assert agent.log()[-1] == (None, f"paste '{w.home}/Shot at 9'\\''s.png' mine:{path}") and len(agent.log()) == 5
    assert len(set(agent.pasted(f"{shot.as_uri()} {shot.as_uri()}").split())) == 2


def test_any_other_file_needs_a_yes(w, agent):
    notes = w.write(w.home / "notes.png", SECRET)
    agent.start()
    agent.paste(notes)
    agent.answer("n")
    assert agent.last_paste() == str(notes) and agent.inside("ls", "/tmp") == b"keys\n"
    agent.paste(notes)
    agent.answer("y")
    assert agent.inside("cat", agent.last_paste()) == SECRET.encode()
    assert agent.log()[:2] == [("deny", f"paste {notes}"), ("allow", f"paste {notes}")]


def test_all_else_passes_as_it_is(w, agent):
    shot, hidden = w.write(w.home / "shot.png", PICTURE), w.write("private.png", PICTURE)
    held = w.write("held/test_more.py", SECRET)
    (w.home / "link.png").symlink_to(shot)
    agent.start("--hide private.png --hold-out held/")
    for text in (f"see {shot}", f"{shot} /missing", w.home, w.home / "link.png", "../shot.png", w.project / "README.md", hidden, held, w.project / ".env"):
        assert agent.pasted(text) == str(text)
    agent.screen.tmux("send-keys", "-l", str(shot))
    assert agent.keys() == str(shot) and agent.inside("ls", "/tmp") == b"keys\n"
    agent.screen.expect("private.png is hidden from the task")
    assert [decision for decision, _ in agent.log()] == ["deny"] * 3
    assert agent.pasted(shot).startswith("/tmp/pasted-")


def test_a_task_cannot_make_the_terminal_paste(w, agent):
    shot = w.write(w.home / "shot.png", PICTURE)
    paste = f"\033[200~{shot}\033[201~"
    clipboard = "\033]52;c;" + w.host(f"printf %s {shot} | base64 -w0") + "\a"
    agent.screen.tmux("set", "-g", "set-clipboard", "on")
    agent.screen.tmux("send-keys", f"cat {w.write(w.home / 'control', clipboard)}", "Enter")
    wait_until(lambda: agent.screen.tmux("list-buffers"), "the clipboard took it")
    agent.screen.tmux("delete-buffer")
    # It prints a paste, fills the clipboard, and asks for a title, a setting and an ability that are spelled as one.
    agent.start(output=f"{paste}{clipboard}\033]52;c;?\a\033]2;{paste}\a\033[21t\033P$q{paste}\033\\\033P+q{paste}\033\\\005\033[6n")
    assert re.fullmatch("\033\\[\\d+;\\d+R", agent.keys())
    assert agent.screen.tmux("list-buffers") == "" and agent.log() == [] and agent.inside("ls", "/tmp") == b"keys\n"


def test_nothing_is_handed_in_while_output_passes_the_filter_by(w, agent):
    shot = w.write(w.home / "shot.png", PICTURE)
    agent.start("2> ../errors")
    assert agent.pasted(shot) == str(shot) and agent.inside("ls", "/tmp") == b"keys\n"


def test_a_terminal_that_attaches_late_marks_its_pastes(w, agent):
    shot = w.write(w.home / "shot.png", PICTURE)
    agent.start(output="a long day\r\n" * 30000)
    agent.screen.tmux("send-keys", "C-]", "d")
    agent.screen.expect("detached")
    agent.screen.tmux("send-keys", "clear; berm attach mine", "Enter")
    wait_until(lambda: "detached" not in agent.screen.tmux("capture-pane", "-p"), "the screen was cleared")
    agent.screen.expect("ready")
    agent.keys()
    assert agent.inside("cat", agent.pasted(shot)) == PICTURE


def one_pixel():
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))
    parts = (b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 8, 2, 0, 0, 0), b"IDAT" + zlib.compress(b"\0\xff\0\0"), b"IEND")
    return PICTURE[:8] + b"".join(map(chunk, parts))


@pytest.mark.parametrize("name, ready", [("claude", "bypass permissions on"), ("codex", "GPT-")])
def test_a_real_agent_sends_a_dropped_screenshot_to_its_model(w, net, name, ready):
    w.env["PATH"] = f"{os.environ['BERM_TEST_AGENTS']}/node_modules/.bin:{w.env['PATH']}"
    model, _ = real.start_model(w, net, real.AGENTS[name], "key", [])
    shot = w.write(w.home / "Pictures/Shot 1.png", one_pixel())
    screen = real.Screen(w, shlex.join([w.program, "run", name]))
    screen.see(ready)
    screen.tmux("set-buffer", f"'{shot}' ", ";", "paste-buffer", "-p")
    screen.see("[Image #1]")
    screen.enter("What is this?")
    screen.see(real.LAST_WORDS)
    assert any(b"iVBORw0KGgo" in request["body"] for request in model.requests)
