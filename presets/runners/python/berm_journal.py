"""Writes what became of each test as soon as it is known. src/helpers/results/journal.cpp reads that."""

# These are imported by name, since tests replace them in their modules.
from os import O_APPEND, O_CREAT, O_WRONLY, environ, getpid, write
from os import close as close_file
from os import open as open_file
from time import time_ns

HOOKS = "/tmp/.berm-tests"
INSIDE = "BERM_IN_RUNNER"


class Journal:
    """One run of one runner."""

    is_any_open = False

    @classmethod
    def is_nested(cls) -> bool:
        """Whether a test has started this runner."""
        return cls.is_any_open or bool(environ.get(INSIDE))

    def __init__(self, runner: str) -> None:
        self.process = getpid()
        self.path = f"{HOOKS}/runs/{time_ns() // 1000}-{self.process}.journal"
        self.hidden = {name: environ.pop(name) for name in ("GTEST_OUTPUT", "TEST_PREMATURE_EXIT_FILE") if HOOKS in environ.get(name, "")}
        environ[INSIDE] = "1"
        Journal.is_any_open = True
        self.note("begin", runner)

    def note(self, *fields: str) -> None:
        # A test may fork, and may close or count descriptors, so the file is not held open.
        if getpid() != self.process:
            return
        line = "\t".join(field.replace("\t", " ").replace("\n", " ") for field in fields) + "\n"
        try:
            file = open_file(self.path, O_WRONLY | O_CREAT | O_APPEND, 0o600)
            write(file, line.encode(errors="backslashreplace"))
            close_file(file)
        except OSError:
            pass

    def close(self, is_complete: bool) -> None:
        if is_complete:
            self.note("end")
        environ.pop(INSIDE, None)
        environ.update(self.hidden)
        Journal.is_any_open = False
