"""A temporary home with projects in it, and the timing of commands there."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

Label = TypeVar("Label")
Way = Callable[[], float]


@dataclass(frozen=True)
class Rig:
    berm: str
    parts: Path  # what ./dev fetched: machine/, peers/ and npm/
    home: Path
    folder: Path  # where commands run
    environment: dict[str, str]

    def at(self, folder: Path) -> "Rig":
        return replace(self, folder=folder)

    def with_variables(self, **variables: str) -> "Rig":
        return replace(self, environment={**self.environment, **variables})

    def throwaway(self, *options: str) -> list[str]:
        return [self.berm, "run", "--rm", *options, "--"]

    def run(self, command: str | list[str]) -> str:
        done = subprocess.run(command, shell=isinstance(command, str), cwd=self.folder, env=self.environment,
                              stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{command} failed: {done.stdout[-2000:]}{done.stderr}")
        return done.stdout

    def start(self, command: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def seconds_of(self, command: list[str]) -> float:
        silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
        os.chdir(self.folder)
        began = time.perf_counter()
        _, status = os.waitpid(os.posix_spawnp(command[0], command, self.environment, file_actions=silence), 0)
        taken = time.perf_counter() - began
        if status != 0:
            sys.exit(f"{command} failed, and then did not: {self.run(command)}")
        return taken

    def timed(self, command: list[str]) -> Way:
        return lambda: self.seconds_of(command)

    def self_timed(self, before: list[str], script: str, afterwards: str = "") -> Way:
        """By the script's own clock, so without the start of its sandbox."""
        whole = f"began=$(date +%s%N); {script}; echo $(($(date +%s%N) - began)); {afterwards}"
        return lambda: int(self.run([*before, "/bin/sh", "-ec", whole]).split()[-1]) / 1e9

    def new_project(self, name: str, files: int = 50) -> "Rig":
        """Twenty small files a folder, packed as in a clone."""
        project = self.at(self.home / name)
        earlier = time.time() - 60
        for number in range(files):
            file = project.folder / f"package{number // 1000}" / f"part{number // 20 % 50}" / f"file{number}.txt"
            if number % 20 == 0:
                file.parent.mkdir(parents=True)
            file.write_text(f"line {number}\n" * 40)
            # git reads a file again on every status while it is as new as the index.
            os.utime(file, (earlier, earlier))
        project.commit_all()
        return project

    def commit_all(self) -> None:
        # Straight into packs, and a few folders at a time, since git takes quadratic time over one such pack.
        self.run("git init -q && ls | xargs -n 10 git -c core.bigFileThreshold=1 add -- && git add -A && git commit -qm first"
                 " && git repack -qad --window=0 && git status")
        os.sync()


def take_turns(ways: Mapping[Label, Way], rounds: int, warm_up: int = 1) -> dict[Label, float]:
    """Medians. The ways take turns, so that a busy moment falls on all alike."""
    times: dict[Label, list[float]] = {label: [] for label in ways}
    for _ in range(warm_up + rounds):
        for label, way in ways.items():
            times[label].append(way())
            time.sleep(0.02)  # the kernel finishes taking a sandbox apart after it has ended
    return {label: statistics.median(taken[warm_up:]) for label, taken in times.items()}


def children_of(pid: int) -> list[int]:
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def own_megabytes(pid: int) -> float:
    """The resident size of berm's own processes from `pid` down. It counts a shared page once for each that has it."""
    process = Path(f"/proc/{pid}")
    is_own = (process / "comm").read_text().strip() in ("berm", "guest", "berm-gateway")
    pages = int((process / "statm").read_text().split()[1]) if is_own else 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(own_megabytes, children_of(pid)))


def await_line(task: subprocess.Popen[bytes]) -> None:
    assert task.stdout is not None and task.stdout.readline(), task.communicate()
