"""Runs real test runners in a clean room, and gives what berm heard from them."""

import json
import os
import shutil
import textwrap
from pathlib import Path

import pytest


def installed(part):
    """A part of what `./dev test` installs from tests/runners."""
    path = Path(os.environ.get("BERM_TEST_RUNNERS", "/nonexistent")) / part
    if not path.exists():
        pytest.skip(f"{part} is not among the runners that `./dev test` installs, which BERM_TEST_RUNNERS names")
    return path


def copy_to_home(w, part, place):
    shutil.copytree(installed(part), w.home / place)


def project(w, files):
    w.host("rm -rf test_greet.py src node_modules")
    w.write(".gitignore", "")
    for name, text in files.items():
        w.write(name, textwrap.dedent(text).lstrip("\n"))


class Heard:
    """`tests` has one "OUTCOME SUITE::NAME" for each test, sorted."""

    def __init__(self, verdict, run):
        self.status, self.output, self.explanation = verdict["exit_code"], verdict["output"], verdict["explanation"]
        self.runners, self.is_cut_short = run["runners"], run["is_cut_short"]
        outcomes = ("passed", "failed", "skipped", "unloadable")
        self.tests = sorted(f"{outcomes[outcome]} {suite}{name and '::'}{name}" for suite, name, outcome in run["tests"])

    def __repr__(self):
        return "\n".join([self.explanation, f"{self.runners}, cut short: {self.is_cut_short}", *self.tests, self.output])

    def expect(self, runners, tests, passes=False, cut_short=False):
        wanted = sorted(line.strip() for line in tests.strip().splitlines())
        assert (self.runners, self.tests, self.status == 0, self.is_cut_short) == (runners.split(), wanted, passes, cut_short), repr(self)
        return self


def verify(w, command, *options):
    w.host("git add -A && git commit -qm tests --allow-empty")
    return w.json("verify", "--start", "--repeat-budget", "0", "--verify", command, *options, status=None, patience=300)


def hear(w, command, *options):
    """The verdict lists only some names, so the whole report is read from the baseline that berm keeps."""
    pattern = "repositories/*/layers/baseline_*/runs"
    before = set(w.data.glob(pattern))
    verdict = verify(w, command, *options)
    kept = set(w.data.glob(pattern)) - before
    assert len(kept) == 1, verdict
    return Heard(verdict, json.loads(kept.pop().read_text())["runs"][0])
