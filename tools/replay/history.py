"""Chooses past fixes from a project's history by rule, and keeps those whose tests show the fix outside berm."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .checkout import git, git_paths, git_text
from .project import Project

FIX_WORDS = re.compile(r"\b(fix(e[sd]|ing)?|bug(fix)?|regression|crash(es)?|panics?|incorrect(ly)?|correct(ly)?|wrong|prevent)\b", re.I)
TEST_PATH = re.compile(r"(^|/)(tests?|spec|__tests__|testdata)/|(^|/)test_[^/]*$|(tests?|\.spec)\.\w+$")
CODE_PATH = re.compile(r"\.(py|[cm]?[jt]sx?|rs|go|java|c|cc|cpp|h|hpp)$")
DEPTH = 400  # commits
LARGEST_PATCH = 90_000  # bytes: in base64, it must fit in one argument


@dataclass(frozen=True)
class Fix:
    clone: Path
    commit: str
    parent: str
    subject: str
    tests: list[str]
    others: list[str]

    def patch(self, paths: list[str]) -> bytes:
        return git(self.clone, "--literal-pathspecs", "diff-tree", "-p", "--binary", self.parent, self.commit, "--", *paths)

    def whole(self) -> bytes:
        return self.patch(self.tests + self.others)


def candidates(clone: Path) -> Iterator[Fix]:
    """First-parent commits, newest first, that speak of a fix and change both tests and code."""
    for line in git_text(clone, "log", "--first-parent", "--min-parents=1", f"-{DEPTH}", "--format=%H %P%x09%s").split("\n"):
        ids, _, subject = line.partition("\t")
        if not ids:
            return
        commit, parent = ids.split()[:2]
        paths = git_paths(clone, "diff-tree", "-r", "--name-only", parent, commit)
        tests = [path for path in paths if TEST_PATH.search(path)]
        others = [path for path in paths if path not in tests]
        # A merge is described by the commits that it brings.
        if tests and any(map(CODE_PATH.search, others)) and FIX_WORDS.search(git_text(clone, "log", "--format=%B", f"{parent}..{commit}")):
            yield Fix(clone, commit, parent, subject, tests, others)


def reason_to_drop(project: Project, fix: Fix) -> str | None:
    if len(fix.whole()) > LARGEST_PATCH:
        return "the patch is too large"
    commands = project.own_commands() or project.proposed_commands(fix.parent)
    whole = project.run_outside(fix.commit, commands)
    if whole.status is None:
        return "setup fails"
    if whole.status == 0 and whole.counts is None:
        return "the suite runs no tests with the fix"
    old_failures = 0
    if whole.status != 0:
        parent = project.run_outside(fix.parent, commands)
        if not (whole.counts and parent.counts and whole.counts.passed and 0 < whole.counts.failed <= parent.counts.failed):
            return "the suite fails with the fix"
        old_failures = whole.counts.failed
    half = project.run_outside(fix.parent, commands, fix.patch(fix.tests))
    if half.status is None:
        return "setup fails"
    if half.status == 0 or (old_failures and half.counts and half.counts.passed and half.counts.failed <= old_failures):
        return "the tests pass without the fix"
    return None
