"""One project under test: a checkout for berm, served from the mirror alone, and one outside berm, which fills the mirror."""

import contextlib
import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .checkout import Checkout, Done, empty, git, git_text
from .counts import Counts, count_tests
from .mirror import Mirror
from .network import make_certificates, mirrored

Record = dict[str, Any]

MANIFEST = re.compile(r"lock|requirements|(^|/)(package\.json|pyproject\.toml|setup\.(py|cfg)|tox\.ini|Cargo\.toml|go\.(mod|sum)|pom\.xml)$")


class Commands(NamedTuple):
    setup: str
    verify: str


class Outcome(NamedTuple):
    """Of a suite outside berm."""

    status: int | None  # None if setup failed
    counts: Counts | None
    seconds: float

    def record(self) -> Record:
        return {"status": self.status, "counts": self.counts and self.counts._asdict(), "seconds": self.seconds}


@dataclass
class Project:
    name: str
    clone: Path
    program: Path
    inside: Checkout
    outside: Checkout
    mirror: Mirror  # the one that berm reads
    remembered: Path  # what was learnt outside berm, which holds for any berm program
    logs: Path
    installed: str = ""  # the `setup_key` of what the outside checkout has installed

    def berm(self, *words: str) -> Done:
        return self.inside.run(str(self.program), *words)

    def berm_json(self, *words: str) -> Record:
        """Empty where berm gave an error instead, which the log has."""
        answer: Record = json.loads(self.berm(*words, "--json").out or "{}")
        return answer

    def log_to(self, name: str) -> None:
        self.inside.log = self.outside.log = self.logs / f"{self.name}-{name}.log"
        self.inside.log.write_text("")
        self.mirror.misses.clear()

    def own_commands(self) -> Commands | None:
        """The project's suite as its own documents give it, if the clone's git settings name it."""
        commands = Commands(*(git_text(self.clone, "config", "--default", "", f"replay.{key}") for key in Commands._fields))
        return commands if commands.verify else None

    def written_commands(self) -> Commands:
        """From the berm.toml in berm's checkout."""
        file = self.inside.top / "berm.toml"
        settings = tomllib.loads(file.read_text()) if file.exists() else {}
        return Commands(settings.get("setup", ""), settings.get("verify", ""))

    def proposed_commands(self, commit: str) -> Commands:
        """What `berm init` writes for this commit. berm's checkout is left there, without the file."""
        self.inside.switch(commit)
        self.berm("init", "--no-verify")
        commands = self.written_commands()
        self.inside.switch(commit)
        return commands

    def setup_key(self, commit: str, setup: str) -> str:
        entries = [line.split("\t") for line in git_text(self.clone, "ls-tree", "-r", commit).splitlines()]
        return digest(setup, [entry for entry in entries if MANIFEST.search(entry[1])])

    def install_outside(self, commit: str, setup: str) -> bool:
        """Checks the commit out, and runs setup unless its result is there."""
        key = self.setup_key(commit, setup)
        self.outside.switch(commit, keep_ignored=key == self.installed)
        if key != self.installed:
            self.installed = ""
            if self.outside.run("sh", "-c", setup).status != 0:
                return False
            # What setup made must outlast the next switch, even where the project does not ignore it.
            made = self.outside.git("ls-files", "--others", "--exclude-standard", "--directory").splitlines()
            with (self.outside.top / ".git/info/exclude").open("a") as excluded:
                excluded.writelines(f"/{path}\n" for path in made)
            self.installed = key
            (self.remembered / key).touch()
        return True

    def fill_mirror(self, commit: str, setup: str) -> None:
        if not (self.remembered / self.setup_key(commit, setup)).exists():
            self.install_outside(commit, setup)

    def run_outside(self, commit: str, commands: Commands, patch: bytes = b"") -> Outcome:
        file = self.remembered / digest(commit, commands, patch.hex())
        if file.exists():
            status, seconds, output = json.loads(file.read_text())
            with self.outside.log.open("a") as log:
                log.write(f"\n$ {commands.verify}\n{output}[status {status}, from an earlier run]\n")
            return Outcome(status, count_tests(output), seconds)
        if not self.install_outside(commit, commands.setup):
            return Outcome(None, None, 0)
        if patch:
            git(self.outside.top, "apply", "--index", "--whitespace=nowarn", stdin=patch)
        done = self.outside.run("sh", "-c", f"exec 2>&1\n{commands.verify}")
        file.write_text(json.dumps([done.status, done.seconds, done.out]))
        return Outcome(done.status, count_tests(done.out), done.seconds)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@contextlib.contextmanager
def open_project(clone: Path, program: Path, state: Path, shared: Path) -> Iterator[Project]:
    """berm starts with an empty home."""
    certificates, logs, remembered = state / "certificates", state / "logs", shared / "outside" / clone.name
    make_certificates(certificates)
    logs.mkdir(exist_ok=True)
    remembered.mkdir(parents=True, exist_ok=True)
    authority = str(certificates / "authority.pem")
    with contextlib.ExitStack() as stack:

        def make_checkout(side: str, mirror: Mirror, variables: dict[str, str]) -> Checkout:
            folder = state / "projects" / clone.name / side
            top, home = folder / clone.name, folder / "home"
            empty(top)
            if not mirror.records or not home.exists():
                empty(home)
            git(top, "clone", "-q", "--no-checkout", "--no-hardlinks", str(clone), ".")
            git(top, "config", "user.name", "Replay")
            git(top, "config", "user.email", "replay@example.test")
            enter = stack.enter_context(mirrored(folder, home, certificates, mirror))
            return Checkout(top, home, enter, {"SSL_CERT_FILE": authority, **variables}, logs / f"{clone.name}.log")

        mirror = Mirror(shared / "downloads", records=False)
        inside = make_checkout("berm", mirror, {})
        # Without -v, go test names no test.
        outside = make_checkout("outside", Mirror(mirror.folder, records=True),
                                {"NODE_EXTRA_CA_CERTS": authority, "REQUESTS_CA_BUNDLE": authority, "GOFLAGS": "-v"})
        yield Project(clone.name, clone, program, inside, outside, mirror, remembered, logs)
