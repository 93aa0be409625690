"""A working copy of a project, with a home and a network of its own, in which commands run and are logged."""

import contextlib
import os
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

TIME_LIMIT = 1200  # seconds, for one command


def git(folder: Path, *words: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(["git", "-C", folder, *words], input=stdin, stdout=subprocess.PIPE, check=True).stdout


def git_text(folder: Path, *words: str) -> str:
    return os.fsdecode(git(folder, *words)).strip()


def git_paths(folder: Path, command: str, *words: str) -> list[str]:
    return os.fsdecode(git(folder, command, "-z", *words)).split("\0")[:-1]


def empty(folder: Path) -> None:
    if folder.exists():  # Go's cache and an overlay's work folder are closed to their owner
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=True)
        subprocess.run(["rm", "-rf", folder], check=True)
    folder.mkdir(parents=True)


@dataclass(frozen=True)
class Done:
    status: int
    out: str
    err: str
    seconds: float


@dataclass
class Checkout:
    top: Path
    home: Path
    enter: list[str]  # the words that put a command in the mirror's network
    variables: dict[str, str]
    log: Path

    def git(self, *words: str) -> str:
        return git_text(self.top, *words)

    def switch(self, commit: str, keep_ignored: bool = False) -> None:
        self.git("checkout", "-q", "--force", "-B", "main", commit)
        self.git("clean", "-qffd" if keep_ignored else "-qffdx")

    def run(self, *words: str) -> Done:
        began = time.monotonic()
        out, err = self.home.with_name("out"), self.home.with_name("err")
        variables = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8", **self.variables}
        # Files and not pipes, which a process that a test left behind would hold open.
        with out.open("wb") as out_file, err.open("wb") as err_file:
            process = subprocess.Popen([*self.enter, "env", "-C", self.top, *words], env=variables, stdin=subprocess.DEVNULL,
                                       stdout=out_file, stderr=err_file, process_group=0)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(TIME_LIMIT)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        done = Done(process.wait(), out.read_text(errors="replace"), err.read_text(errors="replace"), round(time.monotonic() - began, 1))
        with self.log.open("a") as log:
            log.write(f"\n$ {' '.join(word[:300] for word in words)}\n{done.out}{done.err}[status {done.status}, {done.seconds} s]\n")
        return done
