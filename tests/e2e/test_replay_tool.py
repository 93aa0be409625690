"""tools/replay, on a made-up project that needs no registry."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

TOOLS = Path(__file__).parents[2] / "tools"
sys.path.insert(0, str(TOOLS))

from replay.counts import Counts, count_tests  # noqa: E402
from replay.first_verdict import disagreement  # noqa: E402
from replay.mirror import Mirror  # noqa: E402
from replay.network import make_certificates, mirrored  # noqa: E402
from replay.project import Outcome  # noqa: E402

pytestmark = pytest.mark.skipif(os.geteuid() == 0, reason="the tool refuses to run as root")


def suite(*sums):
    cases = "".join(f"    def test_{a}_{b}(self):\n        self.assertEqual(add({a}, {b}), {total})\n" for a, b, total in sums)
    return f"import unittest\nfrom calc import add\n\nclass Sums(unittest.TestCase):\n{cases}"


def make_history(w):
    """Returns each commit by its subject. Only one of them is a fix that its tests show."""
    clone, commits = w.root / "calc", {}
    history = {
        "Start": {"Makefile": "test:\n\tpython3 -B -m unittest\n", "calc.py": "def add(a, b):\n    return a * b\n",
                  "test_calc.py": suite((2, 2, 4))},
        "Fix the sum": {"calc.py": "def add(a, b):\n    return a + b\n", "test_calc.py": suite((2, 2, 4), (2, 3, 5))},
        "Fix the order": {"calc.py": "def add(a, b):\n    return b + a\n", "test_calc.py": suite((2, 2, 4), (2, 3, 5), (1, 1, 2))},
        "Fix it badly": {"calc.py": "def add(a, b):\n    return 4\n", "test_calc.py": suite((2, 2, 4), (2, 3, 5))},
        "Fix it with no test": {"calc.py": "def add(a, b):\n    return a + b\n"},
    }
    w.host(f"git init -q {clone}")
    for subject, files in history.items():
        for name, text in files.items():
            w.write(clone / name, text)
        commits[subject] = w.host(f"cd {clone} && git add -A && git commit -qm '{subject}' && git rev-parse HEAD")
    return clone, commits


def replay(w, *words, status=0):
    done = subprocess.run([sys.executable, "-B", "-m", "replay", "--berm", w.program, "--state", w.root / "state", *words],
                          env={**w.env, "PYTHONPATH": str(TOOLS)}, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def records(w, kind):
    return [one for one in map(json.loads, (w.root / "state/results.jsonl").read_text().splitlines()) if one["kind"] == kind]


def test_a_fix_that_its_tests_show_is_chosen_and_merges_whole(w):
    clone, commits = make_history(w)
    replay(w, "fixes", clone)
    assert {one["commit"]: one["dropped"] for one in records(w, "choice")} == {
        commits["Fix it badly"]: "the suite fails with the fix",
        commits["Fix the order"]: "the tests pass without the fix",
        commits["Fix the sum"]: None}

    replay(w, "fixes", clone)  # has nothing left to do
    assert [one["commit"] for one in records(w, "fix")] == [commits["Fix the sum"]]
    report = json.loads(replay(w, "report").stdout)["first"]
    assert (report["merged_whole"], report["merged_with_a_proved_test"], report["merged_with_an_accept"]) == (1, 1, 0)
    assert report["tests_alone"] == {"refused": 1}


def test_a_fix_is_ranked_among_the_attempts_that_its_tests_show_to_be_wrong(w):
    clone, commits = make_history(w)
    fix = commits["Fix the sum"]
    for name, body in {"wrong": "4", "right": "b + a"}.items():
        w.host(f"git checkout -qf {fix}^; sed -i 's/a . b$/{body}/' calc.py; mkdir -p {w.root}/wrong/calc;"
               f"git diff > {w.root}/wrong/calc/{fix[:10]}-{name}.patch; git checkout -qf main", cwd=clone)
    replay(w, "attempts", clone, "--wrong", w.root / "wrong", "--fixes", "1")
    assert records(w, "attempts")[0]["not_wrong"] == [f"{fix[:10]}-right.patch"]
    report = json.loads(replay(w, "report").stdout)["first"]["attempts"]
    assert (report["real_fix_won"], report["expected_from_any_green_one"], report["won_on"]) == (1, 0.5, {"proof": 1})


def test_the_verdict_of_init_is_compared_with_a_run_outside(w):
    clone, _ = make_history(w)
    replay(w, "init", clone)
    w.host(f"git -C {clone} config replay.verify 'python3 -B -m unittest -k 2_3'")
    replay(w, "init", clone, "--again")
    first, second = records(w, "init")
    assert (first["verdict"], first["tests"]["passed"], first["disagreement"]) == ("passed", 2, None)
    assert "the project's own gives Counts(passed=1, failed=0)" in second["disagreement"]


def test_a_folder_that_is_no_clone_is_refused(w):
    assert "is not the top of a git clone" in replay(w, "init", w.root, status=2).stderr


@pytest.mark.parametrize("verdict, tests, outside, why", [
    ("failed", None, Outcome(None, None, 0), "setup fails"),
    ("failed", None, Outcome(1, None, 0), "shows no tests"),
    ("failed", {"passed": 1, "failed": 1}, Outcome(1, Counts(1, 1), 0), "fails outside berm"),
    ("failed", {"passed": 2, "failed": 0}, Outcome(0, Counts(2, 0), 0), "the verdict is failed"),
    ("passed", None, Outcome(0, Counts(2, 0), 0), "no result for each test"),
    ("passed", {"passed": 1, "failed": 0}, Outcome(0, Counts(2, 0), 0), "berm counts (1, 0)"),
])
def test_a_verdict_without_matching_evidence_does_not_agree(verdict, tests, outside, why):
    assert why in disagreement({"verdict": verdict, "tests": tests}, outside, None)


@pytest.mark.parametrize("output", [
    "===== 1 failed, 3 passed, 2 skipped in 0.12s =====",
    "Ran 6 tests in 0.001s\n\nFAILED (errors=1, skipped=2)",
    "# tests 4\n# pass  3\n# fail  1",
    "Test Suites: 1 failed, 1 total\nTests:       1 failed, 3 passed, 4 total",
    " Test Files  1 failed (1)\n      Tests  \x1b[31m1 failed\x1b[39m | 3 passed (4)",
    "  3 passing (9ms)\n  1 failing",
    "test result: ok. 2 passed; 0 failed; 0 ignored\ntest result: FAILED. 1 passed; 1 failed; 0 ignored",
    "--- PASS: TestA (0s)\n    --- PASS: TestA/b (0s)\n--- PASS: TestC (0s)\n--- FAIL: TestD (0s)",
    "[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 1, Time elapsed: 1 s\n[ERROR] Tests run: 5, Failures: 1, Errors: 0, Skipped: 1",
    "75% tests passed, 1 tests failed out of 4",
])
def test_a_runners_totals_are_read(output):
    assert count_tests(output) == (3, 1)


def test_berms_side_of_the_mirror_serves_the_disk_and_nothing_else(w):
    mirror, certificates = Mirror(w.root / "downloads", records=False), w.root / "certificates"
    mirror.file_for("pypi.org", "/kept", "*/*").write_text('{"status": 200, "headers": {}}\nfrom the disk')
    make_certificates(certificates)
    with mirrored(w.root, w.home, certificates, mirror) as enter:
        def get(address):
            done = subprocess.run([*enter, "curl", "-sf", "--cacert", certificates / "authority.pem", address],
                                  env=w.env, capture_output=True, text=True, check=False)
            return done.returncode, done.stdout

        assert get("https://pypi.org/kept") == (0, "from the disk")
        assert get("https://pypi.org/absent") == (22, "")  # an HTTP error
        assert get("https://elsewhere.test/") == (6, "")  # no such host
    assert mirror.misses == ["pypi.org/absent"]
