"""What the tests of verdicts, loops and the merge gate share."""

import json

from repositories import checkout_state

TEST = "python3 test_greet.py"


def findings(w, task="t"):
    return json.loads(w.berm("review", task, "--json", status=None).out)["findings"]


def kinds(w, task="t", serious=True):
    return {finding["kind"] for finding in findings(w, task) if not serious or finding["severity"] != "note"}


def verdict(w, task="t"):
    return w.json("show", task)["verdict"]


def held_back(w, *words, **how):
    """Runs a command that must refuse, and leave the checkout as it was. Returns what it said."""
    look = "git worktree list; git branch"
    before = checkout_state(w), w.host(look)
    said = w.berm(*words, status=1, **how).err
    assert (checkout_state(w), w.host(look)) == before
    return said
