"""Bringing much work back and merging it, beside plain git."""

import itertools
import os

from figures import Row, Table, Target, duration
from growth import cost_of
from rig import Rig, take_turns

FILES = 40_000
SCALE = 10
COMMITS = 1000
ROUNDS = 3


def writing(files: int) -> str:
    return ("python3 -c 'import os\n"
            f"for n in range({files}):\n"
            " os.makedirs(f\"new/{n // 200}\", exist_ok=True); open(f\"new/{n // 200}/{n}\", \"w\").write(f\"line {n}\\n\" * 40)'")


def new_files(rig: Rig, files: int, rounds: int) -> dict[str, float]:
    names = (f"files{files}-{number}" for number in itertools.count())

    def seconds_in_new_project(command: list[str]) -> float:
        return rig.new_project(next(names)).seconds_of(command)

    return take_turns({"git": lambda: seconds_in_new_project(["sh", "-ec", f"{writing(files)}; git add -A; git commit -qm new"]),
                       "berm": lambda: seconds_in_new_project([rig.berm, "run", "--", "sh", "-ec", writing(files)])}, rounds, warm_up=0)


def many_commits(rig: Rig) -> dict[str, float]:
    project = rig.new_project("commits")
    project.run([rig.berm, "run", "--name", "t", "--", "sh", "-ec",
                 f"for n in $(seq {COMMITS}); do echo $n >> notes$((n % 20)); git add -A; git commit -qm $n; done"])
    project.run("touch moved; git add moved; git commit -qm moved; git tag onto")

    def rebase() -> float:
        project.run("git switch -q --detach agent/t")
        seconds = project.seconds_of(["git", "rebase", "-q", "onto"])
        project.run("git switch -q -f master")
        return seconds

    def merge() -> float:
        seconds = project.seconds_of([rig.berm, "merge", "t"])
        project.run("git reset -q --hard onto")
        return seconds

    return take_turns({"git": rebase, "berm": merge}, ROUNDS, warm_up=0)


def large_file(rig: Rig) -> tuple[float, float]:
    project = rig.new_project("large-file")
    project.run([rig.berm, "run", "--name", "t", "--", "sh", "-ec", "yes 'a line of text' | head -c 1000000000 > large"])
    project.run("git tag start")
    git = cost_of(project, ["git", "merge", "-q", "agent/t"], rounds=1)
    project.run("git reset -q --hard start")
    berm = cost_of(project, [rig.berm, "merge", "t", "--accept", "unread"], rounds=1)
    return git.megabytes, berm.megabytes


def measure(rig: Rig) -> list[Table]:
    usual = new_files(rig, FILES, ROUNDS)
    commits = many_commits(rig)
    git, berm = large_file(rig)
    os.sync()
    larger = new_files(rig, FILES * SCALE, 1)
    rows: list[Row] = [
        [label, duration(times["git"]), duration(times["berm"]), Target(times["berm"] / times["git"], most)]
        for label, times, most in ((f"Writing {FILES:,} files, and getting a commit of them", usual, 1.5),
                                   (f"The same for {FILES * SCALE:,}", larger, 1.5),
                                   (f"Merging {COMMITS:,} commits onto a HEAD that has moved", commits, 2))]
    rows.append(["Memory to merge a file of 1 GB", f"{git:.0f} MB", f"{berm:.0f} MB", Target(berm / git, 1)])
    return [Table("returning", ["Work", "git", "berm", "Ratio"], rows)]
