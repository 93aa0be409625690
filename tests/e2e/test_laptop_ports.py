"""A task's published ports are on the laptop's loopback, and only those that the user named or accepted."""

import signal
import time

import pytest
from probes import PYTHON
from tampering import tamper
from terminals import PROMPT, Terminal
from test_activity import s  # noqa: F401
from world import wait_until

SERVE = f"{PYTHON} -u -m http.server --bind 127.0.0.1 {{}} 2>/dev/null"
GREETER = "# greeter\n"
NOTHING_LISTENS = 7  # curl's status

pytestmark = pytest.mark.usefixtures("net")


def curl(world, port, path="README.md"):
    return world.attempt(f"curl -s http://127.0.0.1:{port}/{path}")


def reaches(w, port):
    wait_until(lambda: curl(w, port).out == GREETER, f"port {port} served")


def test_a_port_is_on_the_laptop_and_comes_back_after_a_lost_link(w, net, rig):
    rig.net.serve_http(port=8080, address="127.0.0.1")  # the rig's own server is not in the way
    task = rig.box_on_in_background(f"head -c 3M /dev/zero >large; {SERVE.format(3000)}", "--name", "web", "--publish", "8080:3000")
    reaches(w, 8080)
    assert curl(w, 8080, "large").raw == bytes(3 << 20)
    assert curl(rig, 8080).out != GREETER and curl(rig, 3000).status == NOTHING_LISTENS
    rig.wire.cut()
    assert "lost the link" in task.finish().err and curl(w, 8080).status == NOTHING_LISTENS

    attached = w.start([w.program, "attach", "web"])
    reaches(w, 8080)
    attached.process.send_signal(signal.SIGINT)
    assert "only while berm is connected: `berm publish web 8080:3000`" in attached.finish().err
    terminal = Terminal(w)
    terminal.start(f"{' '.join(w.prefix)} env -C {w.project} berm --on rig watch")
    reaches(w, 8080)
    terminal.type("q")
    terminal.expect(PROMPT)
    terminal.close()
    assert curl(w, 8080).status == NOTHING_LISTENS


def test_publish_stays_in_the_foreground_and_a_taken_port_is_refused_at_once(w, net, rig):
    net.serve_http(port=8081, address="127.0.0.1")
    taken = "cannot listen on port 8081: Address already in use. Choose another port of this machine"
    assert taken in rig.box_on("true", "--publish", 8081, status=125).err and rig.json_on("ls") == []
    assert "`berm publish web 3000`" in rig.box_on(SERVE.format(3000), "--name", "web", "--publish", 3000, "--detach").err
    assert taken in rig.on("publish", "web", "8081:3000", status=2).err
    publishing = rig.start_on("publish", "web", "9000:3000")
    reaches(w, 9000)
    rig.on("stop", "web")
    done = publishing.finish()
    assert done.status == 0 and "at 127.0.0.1:9000 for as long as this command runs" in done.err and "web has ended" in done.err


def test_the_laptop_asks_about_an_offer_and_about_a_port_that_only_the_rig_names(w, net, rig, s):
    net.serve_http(port=3000, address="127.0.0.1")
    tamper(rig, out="swap(frame, '7000:4000', '7001:4000')")
    s.press(f"berm --on rig run --name web --publish 7000:4000 -- sh -c '{SERVE.format(4000)} & {SERVE.format(3000)}'", "Enter")
    s.expect("To reach it at http://localhost:7001")
    s.expect("To reach it at http://localhost:3001")
    assert curl(w, 7001).status == curl(w, 3001).status == NOTHING_LISTENS
    s.press("C-]", "a")
    for port, word in ((3001, "y"), (7001, "n")):
        s.expect(f"Publish it at http://localhost:{port}?")
        time.sleep(0.5)  # a key that comes before the offer can have been read is the task's
        s.press(word, "Enter")
    reaches(w, 3001)
    assert curl(w, 7001).status == NOTHING_LISTENS


def test_a_rig_cannot_make_the_laptop_listen_on_a_port_of_its_choice(w, rig):
    rig.box_on(SERVE.format(3000), "--name", "web", "--publish", 3000, "--publish", "4000:3000", "--detach")
    # As a field, the port 4000 becomes 4001.
    tamper(rig, back=r"frame.replace(text('web') + b'\xa0\x0f', text('web') + b'\xa1\x0f')")
    rig.start_on("attach", "web")
    reaches(w, 3000)
    assert curl(w, 4000).status == curl(w, 4001).status == NOTHING_LISTENS


def test_a_projects_ports_are_on_the_laptop_once_they_are_trusted_there(w, rig):
    w.write(".devcontainer.json", '{"forwardPorts": [3000]}')
    w.write("berm.toml", '[network]\npublish = ["4000:3000"]\n')
    rig.on("trust", "--yes")
    task = rig.box_on_in_background(SERVE.format(3000), "--name", "web")
    reaches(w, 3000)
    reaches(w, 4000)
    rig.on("stop", "web")
    task.finish()
    # A rig that goes on trusting the project does not get its ports.
    rig.on("trust", "--revoke")
    rig.berm("trust", "--yes", cwd=rig.mirror())
    rig.box_on_in_background(SERVE.format(3000), "--name", "other", "--publish", "5000:3000")
    reaches(w, 5000)
    assert "port 3000 of other" in rig.on("show", "other").out
    assert curl(w, 3000).status == NOTHING_LISTENS


def test_a_logins_way_back_is_on_the_laptop(w, net, rig):
    rig.write(rig.home / ".local/bin/codex", f"#!/bin/sh\necho '# greeter' >README.md; {SERVE.format(1455)}\n")
    rig.net.serve_http(port=1455, address="127.0.0.1")
    login = rig.start_on("login", "codex", cwd="/")
    assert "Serving" in login.line()
    reaches(w, 1455)
    assert "the login needs port 1455 of this machine" in rig.on("login", "codex", status=2).err
    assert "berm has no login for" in rig.on("logout", "codex", status=1).err
