"""Questions on the terminal that shows a task, and in `berm watch`. tmux is the terminal, so its screen can be read."""

import os
import re
import subprocess

import pytest
from probes import PYTHON
from test_approvals import ask, made, questions, rules, start  # noqa: F401
from world import wait_until

QUESTION = "mine is waiting for you"
ROWS = 20
# It asks when the test says so, through `berm exec`, and writes down every key that it gets.
INTERFACE = r"""
import os, signal, subprocess, sys, tty
tty.setraw(0)
def draw(*_):
    columns, rows = os.get_terminal_size()
    os.write(1, b"".join(b"\033[%d;1H\033[2Krow %d of %d" % (row, row, columns) for row in range(1, rows + 1)))
if sys.argv[1] == "full":
    os.write(1, b"\033[?1049h")
    signal.signal(signal.SIGWINCH, draw)
    draw()
else:
    os.write(1, b"\033[?2004h\033[?25lrow 1\r\nrow 2\r\ninput: ")
os.mkfifo("/tmp/go")
subprocess.Popen(["sh", "-c", "read x < /tmp/go; touch guarded 2> /dev/null; echo $? > /tmp/status"])
with open("/tmp/keys", "wb", 0) as keys:
    while True:
        keys.write(os.read(0, 1000))
"""


class Screen:
    def __init__(self, world):
        self.world = world
        self.tmux("new-session", "-d", "-x", "120", "-y", str(ROWS), "PS1='host> ' exec dash -i")
        self.expect("host>")

    def tmux(self, *words):
        w = self.world
        env = {**w.env, "SHELL": "/bin/sh", "PATH": f"{os.path.dirname(w.program)}:{w.env['PATH']}"}
        return subprocess.run(["tmux", "-u", "-S", w.root / "tmux", "-f", "/dev/null", *words], cwd=w.project, env=env,
                              capture_output=True, text=True, check=True).stdout

    def text(self):
        return self.tmux("capture-pane", "-p")

    def state(self):
        return self.text(), self.tmux("display", "-p", "#{cursor_x} #{cursor_y} #{cursor_flag} #{alternate_on}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def until(self, condition, what):
        try:
            return wait_until(condition, what)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.text()}") from None

    def expect(self, text):
        return self.until(lambda: text in (shown := self.text()) and shown, f"the screen showed {text!r}")

    def await_question(self, subject="touch guarded"):
        """Returns once the question takes keys, with nothing typed."""
        def last_line():
            return self.text().rstrip().split("\n")[-1]

        self.expect(f"\n  {subject}\n")
        self.until(lambda: last_line() in (">", "> (y, t or n)"), "the question was open")
        self.until(lambda: self.press("x") or last_line().startswith("> x"), "the question took a key")
        self.press("C-u")
        self.until(lambda: last_line() == ">", "the line was emptied")

    def answer(self, word, subject="touch guarded"):
        self.await_question(subject)
        self.press(word, "Enter")


@pytest.fixture
def s(w):
    screen = Screen(w)
    yield screen
    screen.tmux("kill-server")


def run(w, s, script, options="", after=""):
    w.write("script", f"#!/bin/sh\n{script}\n")
    s.press(f"berm run --name mine {options} -- ./script {after}", "Enter")


def in_task(w, script):
    return w.berm("exec", "mine", "--", "sh", "-c", script).out


def interface(w, s, kind):
    """Starts an interface, and has it ask. Returns the screen as it was before."""
    w.write("interface.py", INTERFACE)
    run(w, s, f"exec {PYTHON} interface.py {kind}")
    s.expect(f"row {ROWS} of 120" if kind == "full" else "input:")
    before = s.state()
    in_task(w, "until test -p /tmp/go; do sleep 0.02; done; echo > /tmp/go")
    s.await_question()
    return before


def status(w):
    return in_task(w, "until test -s /tmp/status; do sleep 0.02; done; cat /tmp/status").strip()


def keys_until_now(w, s):
    """All that the interface was sent."""
    s.press("#")
    return in_task(w, "until grep -q '#' /tmp/keys; do sleep 0.02; done; cat /tmp/keys").removesuffix("#")


def test_each_answer_does_what_the_question_says(w, s):
    run(w, s, "for n in 1 2 3 4; do touch guarded$n 2> /dev/null; all=$all$?,; done; echo statuses $all; read x")
    shown = s.expect("Esc: later")
    assert f"{QUESTION} ({w.json('approvals')[0]['id']}), since berm.toml:2 asks about `touch guarded*`:\n" in shown
    assert "y: yes, once   t: any `touch guarded*` in this task   n: no" in shown
    for number, word in enumerate(["YES", "n", "t"], 1):
        s.answer(word, f"touch guarded{number}")
    s.expect("statuses 0,126,0,0,")
    assert made(w) == ["guarded1", "guarded3", "guarded4"]


def test_only_a_whole_answer_counts_and_ctrl_c_refuses(w, s):
    run(w, s, "touch guarded; echo status $?; read x")
    for word in ("", "yy", "yes please"):
        s.answer(word)
    s.await_question()
    s.press("y")
    s.expect("> y\n")
    s.press("C-c")
    assert "the user said no" in s.expect("status 126")
    assert made(w) == []


def test_output_is_held_while_the_task_goes_on_and_an_answer_from_elsewhere_frees_it(w, s):
    run(w, s, "mkfifo /tmp/go; (read x < /tmp/go; echo meanwhile; echo > /tmp/status) & touch guarded; read x")
    s.await_question()
    in_task(w, "echo > /tmp/go")
    status(w)
    s.press("x")
    assert "meanwhile" not in s.expect("> x")
    w.berm("approve", questions(w, 1)[0]["id"])
    s.expect("meanwhile")


def test_a_question_that_times_out_gives_the_keyboard_back(w, s):
    run(w, s, "touch guarded; echo status $?; read x; echo got $x", "--ask-timeout 1s")
    assert "nobody approved it within 1s" in s.expect("status 126")
    s.press("y", "Enter")
    s.expect("got y")
    assert made(w) == []


@pytest.mark.parametrize("kind", ["inline", "full"])
def test_an_interface_is_whole_after_a_question_is_put_off_and_after_it_is_answered(w, s, kind):
    before = interface(w, s, kind)
    s.press("Escape")
    s.until(lambda: s.state() == before, "the screen was as before")
    s.press("y", "Enter")
    assert keys_until_now(w, s) == "y\r" and len(w.json("approvals")) == 1
    s.press("C-]", "a")
    s.answer("y")
    assert status(w) == "0"
    s.until(lambda: s.state() == before, "the screen was as before")
    assert in_task(w, "cat /tmp/keys") == "y\r#"


def test_a_paste_is_no_answer(w, s):
    interface(w, s, "inline")
    s.tmux("set-buffer", "t\nsecond line\n")
    s.tmux("paste-buffer", "-p")
    s.press("C-c")
    assert status(w) == "126"


def test_what_the_terminal_sends_is_no_answer_and_reaches_the_task(w, s):
    interface(w, s, "inline")
    # Replies about status, a mode, the size, colours and an ability. Each has an answer's letter at its end.
    replies = ["\033[0n", "\033[?2026;2$y", "\033[4;480;640t", "\033]11;y\a", "\033]10;t\033\\", "\033P1+ry\033\\"]
    for reply in replies:
        s.press("-H", *(reply + "\r").encode().hex(" ").split())
        s.await_question()
    assert len(w.json("approvals")) == 1
    s.press("C-c")
    assert status(w) == "126"
    assert keys_until_now(w, s) == "".join(replies)


def test_a_task_that_floods_the_terminal_with_queries_answers_nothing(w, s):
    queries = r"printf '\033[5n\033[6n\033[c\033[>c\033[>q\033[18t\033[21t\033]11;?\a\005'"
    run(w, s, f"stty raw -echo; {queries}; head -c 4 > /tmp/replies; "
              f"for n in $(seq 200); do {queries}; done & touch guarded; echo $? > /tmp/status; cat > /dev/null")
    s.expect(QUESTION)
    assert in_task(w, "cat /tmp/replies") == "\033[0n"
    w.berm("deny", questions(w, 1)[0]["id"])
    assert status(w) == "126"


def test_a_command_cannot_draw_on_its_own_question(w, s):
    run(w, s, r"""touch guarded "$(printf '\033[2K\rls')" """)
    shown = s.expect("Esc: later")
    assert re.search(r"\n  touch guarded .*x1b\[2K.*ls'\n", shown), shown


def test_attach_shows_a_question_that_was_already_waiting(w, s):
    run(w, s, "touch guarded", "--detach")
    questions(w, 1)
    s.press("berm attach mine", "Enter")
    s.answer("y")
    s.expect("mine exited with status 0")
    assert made(w) == ["guarded"]


def test_a_question_that_was_put_off_is_asked_again_on_attach(w, s):
    run(w, s, "touch guarded")
    s.await_question()
    s.press("Escape")
    s.until(lambda: s.state()[1].startswith("0 "), "the question stepped aside")
    s.press("C-]", "d")
    s.expect("detached")
    s.press("clear; berm attach mine", "Enter")
    s.answer("y")
    s.expect("mine exited with status 0")
    assert made(w) == ["guarded"]


def test_detaching_leaves_the_question_waiting(w, s):
    run(w, s, "touch guarded")
    s.await_question()
    s.press("C-]", "d")
    assert "detached" in s.until(lambda: re.search("detached|> d\n", s.text()), "the keys were taken")[0]
    assert len(w.json("approvals")) == 1


def test_without_the_keyboard_it_names_the_command_that_answers(w, s):
    run(w, s, "touch guarded", "--ask-timeout 1h", "< /dev/null")
    waiting = questions(w, 1)[0]["id"]
    s.until(lambda: f"`berm approve {waiting}`" in s.tmux("capture-pane", "-pJ"), "the command was named")
    w.berm("approve", waiting)
    s.expect("mine exited with status 0")


def test_watch_answers_only_the_chosen_question_and_restores_the_screen(w, s):
    task = start(w)
    ids = [ask(w, task, f"{command} &") for command in ("touch guarded1", "touch guarded2", "mkdir guarded3")]
    s.press("berm watch", "Enter")
    assert re.search(r"\nmine +project +waiting ", s.expect("q: quit"))
    s.press("y")
    s.expect("choose a question first")
    for moves, key, report in (([0, 1], "n", "refused: touch guarded2"), ([0], "y", "approved once: touch guarded1"),
                               ([2], "t", "approved for the rest of mine: any `mkdir guarded*`")):
        for chosen in moves:
            s.press("Down")
            s.expect(f"> {ids[chosen]} mine")
        s.press(key)
        s.expect(report)
    assert w.json("approvals") == []
    task.finish(b"wait\n")
    s.until(lambda: re.search(r"\nmine +project +finished ", s.text()), "the view followed the task")
    s.press("q")
    s.expect("host> berm watch\nhost>")
    assert s.state()[1].split()[2:] == ["1", "0"] and made(w) == ["guarded1"]


def test_watch_keeps_the_chosen_question_in_sight(w, s):
    task = start(w)
    task.send(f"for n in $(seq {ROWS}); do touch guarded$n & done\n")
    waiting = questions(w, ROWS)
    s.press("berm watch", "Enter")
    s.expect("q: quit")
    for one in waiting:
        s.press("Down")
        s.expect(f"> {one['id']}")
    s.press("n")
    assert questions(w, ROWS - 1) == waiting[:-1]


def test_watch_takes_keys_that_arrive_together(w, s):
    task = start(w)
    ask(w, task, "touch guarded1 &")
    second = ask(w, task, "touch guarded2 &")
    s.press("berm watch", "Enter")
    s.expect("q: quit")
    s.press("Down", "Down")
    s.expect(f"> {second}")
    s.press("n")
    assert questions(w, 1)[0]["subject"] == "touch guarded1"


def test_watch_off_a_terminal_prints_once(w):
    assert "No tasks yet." in w.berm("watch").out and w.json("watch") == []
    w.box("touch guarded", "--name", "over", status=126)
    waiting = ask(w, start(w), "touch guarded")
    shown = w.berm("watch", cwd=w.root).out
    assert shown.startswith(f"? {waiting} mine: touch guarded\n") and "\033" not in shown
    assert re.search(r"\nmine +project +waiting .*\nover +project +finished .* deny `touch guarded`", shown), shown
    mine, over = w.json("watch")
    assert (mine["name"], mine["approvals"]) == ("mine", w.json("approvals"))
    assert mine["use"]["processes"] >= 2 and mine["use"]["memory"] > 0
    assert (over["state"], over["use"], over["approvals"]) == ("finished", None, [])
