"""Reads the totals that test runners print. It shares nothing with berm's own readers, so it can check them."""

import re
from typing import NamedTuple


class Counts(NamedTuple):
    passed: int
    failed: int


def total(pattern: str, text: str) -> int:
    return sum(int(number) for number in re.findall(pattern, text, re.MULTILINE))


def count_tests(output: str) -> Counts | None:
    """The sum over all runners that the output shows, or None if it shows none."""
    text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output)
    passed = failed = 0
    # pytest, Jest and Vitest, Cargo
    for line in re.findall(r"^(?:=* ?\d+ \w+.* in [\d.]+s.*| *Tests:? +\d.*|test result: .*)$", text, re.MULTILINE):
        passed += total(r"(\d+) x?passed", line)
        failed += total(r"(\d+) (?:failed|error)", line)
    # node:test and tape, Mocha, Bun
    passed += total(r"^[#ℹ] pass +(\d+)$", text) + total(r"^ +(\d+) pass(?:ing \(.*)?$", text)
    failed += total(r"^[#ℹ] fail +(\d+)$", text) + total(r"^ +(\d+) fail(?:ing)?$", text)
    # go test -v
    passed += len(re.findall(r"^ *--- PASS: ", text, re.MULTILINE))
    failed += len(re.findall(r"^ *--- FAIL: ", text, re.MULTILINE))
    for ran, rest in re.findall(r"^Ran (\d+) tests? in .*\n\n(.*)$", text, re.MULTILINE):  # unittest
        failed += total(r"(?:\(|, )(?:failures|errors)=(\d+)", rest)
        passed += int(ran) - total(r"=(\d+)", rest)
    for ran, failures, errors, skipped in re.findall(r"Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)$", text,
                                                     re.MULTILINE):  # Maven
        failed += int(failures) + int(errors)
        passed += int(ran) - int(failures) - int(errors) - int(skipped)
    for failures, ran in re.findall(r"tests passed, (\d+) tests failed out of (\d+)", text):  # CTest
        failed += int(failures)
        passed += int(ran) - int(failures)
    return Counts(passed, failed) if passed or failed else None
