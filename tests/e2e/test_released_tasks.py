"""Tasks that the first release stored still open, recover and merge.

released_tasks.json is the home /home/tester as commit 83ba7b7 left it. The task `done` finished. The task `cut` started
from uncommitted work, and all of berm was killed while it ran."""

import base64
import hashlib
import json
import os
import shutil
import stat
from pathlib import Path

import pytest
from repositories import assert_sound, changes, subjects

STORED_HOME = "/home/tester"


def store_name(home):
    path = f"{home}/project/.git".encode()
    return hashlib.sha256(len(path).to_bytes(8, "little") + path).hexdigest()[:24]


@pytest.fixture(autouse=True)
def released_home(w):
    def moved(text):
        return text.replace(STORED_HOME, str(w.home)).replace(store_name(STORED_HOME), store_name(w.home))

    shutil.rmtree(w.project)
    for name, entry in json.loads(Path(__file__).with_name("released_tasks.json").read_text()).items():
        path = w.home / moved(name)
        if entry["kind"] == "whiteout":
            os.mknod(path, stat.S_IFCHR)
        elif entry["kind"] == "file":
            path.write_bytes(moved(entry["text"]).encode() if "text" in entry else base64.b64decode(entry["base64"]))
        else:
            path.mkdir(exist_ok=True)
        if entry["kind"] == "opaque":
            os.setxattr(path, "user.overlay.opaque", b"y")
        path.chmod(entry["mode"])


def test_a_finished_task_opens_and_merges(w):
    assert {one["name"]: one["state"] for one in w.json("ls")} == {"done": "finished", "cut": "interrupted"}
    assert "echo rest > rest" in w.berm("log", "done").out
    w.berm("merge", "done")
    assert subjects(w, "-2") == ["done", "Changes from berm task done"] and w.host("cat done rest").split() == ["done", "rest"]
    w.berm("rm", "done")
    assert_sound(w)


def test_an_interrupted_task_is_recovered_resumed_and_merged(w):
    assert "its work has been recovered" in w.berm("diff", "cut").err
    assert subjects(w, "-2 agent/cut") == ["two", "Changes from berm task cut"]
    assert changes(w, "cut") == {"src/file": "M", "gone": "D", "old/file": "D", "old/new": "A", "loose": "A"}
    w.berm("resume", "cut", "--", "sh", "-ec", "cat draft node_modules/dep.js > later")
    w.berm("merge", "cut")
    assert w.host("cat later src/file; git status --porcelain").splitlines() == ["draft", "dep", "one", "two", "?? draft"]
    assert_sound(w)
