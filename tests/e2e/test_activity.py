"""What a running task is doing and serving, and how the user hears of it."""

import re
import shlex
import time

import pytest
from probes import PYTHON
from test_approval_terminal import INTERFACE, ROWS, Screen, in_task, keys_until_now
from test_approvals import OBEY, ask, configure
from world import FIX, wait_until

SERVE = f"{PYTHON} -m http.server {{}} > /dev/null 2>&1"


@pytest.fixture
def s(w, net):
    """A terminal in the made-up internet, whose loopback no other test has."""
    screen = Screen(w)
    screen.press(f"exec {shlex.join(w.prefix)} env --chdir={w.project} PS1='inner> ' dash -i", "Enter")
    screen.expect("\ninner>")
    yield screen
    screen.tmux("kill-server")


def activities(w):
    """By task, once `ls` and `watch` are seen to agree, as text and as JSON."""
    views = [{one["name"]: one["activity"] for one in w.json(command)} for command in ("ls", "watch")]
    views += [dict(re.findall(r"^(\w+) .*?\b(working|idle|waiting)\b", w.berm(command).out, re.MULTILINE)) for command in ("ls", "watch")]
    return views[0] if all(view == views[0] for view in views) else None


def test_ls_and_watch_tell_working_idle_and_waiting_apart(w):
    w.write("berm.toml", '[commands]\nask = ["touch"]\n')
    w.box("while sleep 0.2; do echo more; done", "--name", "talks", "--detach")
    quiet = w.box_in_background(OBEY, "--name", "quiet")
    waiting = ask(w, w.box_in_background(OBEY, "--name", "asks", "--ask-timeout", "1h"), "touch made")
    wait_until(lambda: w.json("show", "quiet")["activity"] == "idle", "the quiet task was idle")
    assert activities(w) == {"talks": "working", "quiet": "idle", "asks": "waiting"}
    assert {one["state"] for one in w.json("ls") + w.json("watch")} == {"running"}
    assert re.search(rf"state +running: waiting\nquestion +{waiting}: touch made\n", w.berm("show", "asks").out)
    quiet.finish()
    assert w.json("show", "quiet")["activity"] is None


def fetch(w, port):
    return w.attempt(f"curl -s http://localhost:{port}/README.md").out


def test_a_servers_port_is_listed_and_not_published_unasked(w, net):
    net.serve_http(port=3000, address="127.0.0.1")
    task = w.box_in_background(f"{SERVE.format(3000)} & {SERVE.format(0)} & read go", "--name", "t", "--host-port", 5000)
    assert wait_until(lambda: w.json("show", "t")["ports"], "the port was seen") == [{"port": 3000, "published": None}]
    offer = "t has a server on port 3000. To reach it: `berm publish t 3001:3000`"
    assert offer in w.berm("ls").err and offer in w.berm("watch").out and offer in w.berm("show", "t").out
    assert fetch(w, 3001) == "" and w.json("approvals") == []
    w.berm("publish", "t", "3001:3000")
    assert fetch(w, 3001) == "# greeter\n" and w.json("watch")[0]["ports"] == [{"port": 3000, "published": 3001}]
    assert "server on port" not in task.finish(b"\n").err


def test_among_plain_lines_an_offer_is_one_more_line(w, s):
    s.press(f"berm run --name mine -- sh -c '{SERVE.format(3000)} & read x; echo got $x; read x'", "Enter")
    s.expect("berm: mine has a server on port 3000. To reach it at http://localhost:3000: Ctrl-] a, or `berm publish mine 3000`")
    s.press("y", "Enter")
    s.expect("got y")
    assert fetch(w, 3000) == ""
    s.press("C-]", "a")
    answer_offer(s, 3000, 3000, "y")
    s.until(lambda: fetch(w, 3000) == "# greeter\n", "the port was published")


def answer_offer(s, inner, outer, word):
    s.expect(f"berm: mine has a server on port {inner}. Publish it at http://localhost:{outer}?")
    time.sleep(0.5)  # a key that comes before the offer can have been read is the task's
    s.press(word, "Enter")


def test_a_full_screen_program_is_whole_after_an_offer_and_only_a_yes_publishes(w, net, s):
    w.write("interface.py", INTERFACE)
    s.press(f"berm run --name mine -- {PYTHON} interface.py full", "Enter")
    s.expect(f"row {ROWS} of 120")
    before = s.state()
    in_task(w, f"setsid -f {SERVE.format(3000)}")
    answer_offer(s, 3000, 3000, "not now")
    s.until(lambda: s.state() == before, "the screen was as before")
    s.press("C-]", "a")
    answer_offer(s, 3000, 3000, "n")
    s.until(lambda: s.state() == before, "the screen was as before")

    in_task(w, f"setsid -f {SERVE.format(4000)}")
    s.expect("port 4000")
    net.serve_http(port=4000, address="127.0.0.1")
    answer_offer(s, 4000, 4000, "y")
    answer_offer(s, 4000, 4001, "y")
    s.until(lambda: s.state() == before, "the screen was as before")
    assert (fetch(w, 3000), fetch(w, 4001), keys_until_now(w, s)) == ("", "# greeter\n", "not now\r")


@pytest.fixture
def heard(w):
    """Gives the notifications, once there are so many and nothing runs any more."""
    path = w.write(w.root / "heard", "")
    configure(w, f"""notify = 'echo "$BERM_EVENT $BERM_TASK: $BERM_SUBJECT" >> {path}'""")

    def lines(count):
        wait_until(lambda: len(path.read_text().splitlines()) >= count, "the hook ran")
        return path.read_text().splitlines()

    return lines


def test_the_user_hears_of_an_end_that_they_did_not_see(w, heard):
    w.box("true", "--name", "short")
    w.berm("loop", "--name", "seen", "-p", "Mend it", "--verify", "python3 test_greet.py", "--", *FIX.split())
    w.box("sleep 1000", "--name", "stopped", "--detach")
    w.berm("stop", "stopped")
    w.box("exit 3", "--name", "away", "--detach")
    heard(1)
    w.berm("loop", "--name", "night", "--detach", "-p", "Mend it", "--verify", "python3 test_greet.py", "--", *FIX.split())
    wait_until(lambda: not w.own_processes(), "every task and hook ended")
    assert heard(2) == ["end away: it exited with status 3", "end night: the loop is green"]


def test_the_user_hears_when_a_conversation_that_they_left_is_idle(w, s, heard):
    w.box("sleep 1000", "--name", "plain", "--detach")
    s.press("berm shell --name left --detach", "Enter")
    assert heard(1) == ["idle left: it may be waiting for your input"]
    assert w.json("show", "left")["activity"] == "idle"
