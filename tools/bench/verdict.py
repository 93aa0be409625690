"""A verification, beside one run of the same suite without berm."""

from figures import Row, Table, Target, duration
from rig import Rig, take_turns

ROUNDS = 9
FILES = 20
TESTS_A_FILE = 25
COMMANDS = {"pytest": "/usr/bin/python3 -B -m pytest -q -p no:cacheprovider", "unittest": "/usr/bin/python3 -B -m unittest discover -s tests"}


def verifying(rig: Rig, runner: str) -> Row:
    project = rig.at(rig.home / runner)
    (project.folder / "tests").mkdir(parents=True)
    (project.folder / "work.py").write_text("def total(count):\n    return sum(range(count))\n")
    cases = "".join(f"    def test_{number}(self):\n        self.assertTrue(work.total(300_000))\n" for number in range(TESTS_A_FILE))
    for number in range(FILES):
        (project.folder / f"tests/test_{number}.py").write_text(f"import unittest\nimport work\nclass Total(unittest.TestCase):\n{cases}")
    project.commit_all()
    command = COMMANDS[runner]
    project.run([rig.berm, "run", "--name", "t", "--tests", "@tests", "--verify", command, "--", "sh", "-c", "echo '# edited' >> work.py"])
    # The round that warms up makes the baseline.
    times = take_turns({"bare": project.timed(["sh", "-c", command]), "verify": project.timed([rig.berm, "verify", "t"])}, ROUNDS)
    return [f"{FILES * TESTS_A_FILE} tests under {runner}", duration(times["bare"]), duration(times["verify"]),
            Target(times["verify"] / times["bare"], 1.15)]


def measure(rig: Rig) -> list[Table]:
    return [Table("verdict", ["Suite", "Unsandboxed", "`berm verify`", "Ratio"], [verifying(rig, runner) for runner in COMMANDS])]
