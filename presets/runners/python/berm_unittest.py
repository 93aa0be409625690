"""Hears unittest's TextTestRunner, and so Django's runner and others that build on it."""

from __future__ import annotations

import os
import sys

from berm_journal import Journal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Iterator

# unittest leaves the frames of such a module out of tracebacks.
__unittest = True

OUTCOMES = {"skipped": "skipped", "expectedFailures": "skipped", "failures": "failed", "errors": "failed", "unexpectedSuccesses": "failed"}


def cases_in(test: Any) -> Iterator[Any]:
    # Iterating a suite may use it up, or run code.
    for member in getattr(test, "_tests", ()):
        yield from cases_in(member)
    if hasattr(test, "_testMethodName"):
        yield test


def names_of(test: Any) -> tuple[str, str]:
    module, whole = type(test).__module__, str(test.id())
    if not whole.startswith(module + "."):  # a doctest, say
        suite, _, name = whole.rpartition(".")
        return suite or module, name
    script = getattr(sys.modules.get(module), "__file__", None) if module == "__main__" else None
    return os.path.abspath(script) if script else module, whole[len(module) + 1 :]


class Listener:
    """Reads each outcome from what the result's lists have gained, which holds for any class of result."""

    def __init__(self, suite: Any) -> None:
        self.waiting = {id(test): (f"{type(test).__module__}.{type(test).__qualname__}.", names_of(test)) for test in cases_in(suite)}
        self.result: Any = None
        self.read = dict.fromkeys(OUTCOMES, 0)
        self.last: tuple[str, str] | None = None
        self.journal = Journal("unittest")

    def listen_to(self, result: Any) -> Any:
        self.result = result
        stop_test = result.stopTest

        def stop_and_note(test: Any) -> Any:
            try:
                self.note(test)
            except Exception:
                pass  # the test then counts as missing
            return stop_test(test)

        result.stopTest = stop_and_note
        return result

    def news(self) -> str:
        """Notes the errors of classes and modules, and returns the outcome of the test that has just run."""
        worst = "passed"
        for kind, outcome in OUTCOMES.items():
            entries = getattr(self.result, kind)
            for entry in entries[self.read[kind] :]:
                test = entry[0] if isinstance(entry, tuple) else entry
                if type(test).__name__ == "_ErrorHolder":
                    self.note_fixture(test.description, outcome)
                elif outcome == "failed" or type(test).__name__ != "_SubTest":
                    worst = outcome
            self.read[kind] = len(entries)
        return worst

    def note_fixture(self, description: str, outcome: str) -> None:
        """The description is like "setUpClass (test_calc.Add)"."""
        step, _, owner = description.rstrip(")").partition(" (")
        if step.startswith("setUp"):
            for key in [key for key, (path, _) in self.waiting.items() if path.startswith(owner + ".")]:
                self.journal.note(outcome, *self.waiting.pop(key)[1])
        elif self.last and outcome == "failed":
            self.journal.note("amend", outcome, *self.last)

    def note(self, test: Any) -> None:
        outcome = self.news()
        self.waiting.pop(id(test), None)
        if type(test).__name__ == "_FailedTest":
            self.journal.note("unloadable", test._testMethodName, "")
        elif type(test).__name__ != "ModuleSkipped":
            self.last = names_of(test)
            self.journal.note(outcome, *self.last)


def install(unittest: Any) -> None:
    run, load = unittest.TextTestRunner.run, unittest.TestLoader.loadTestsFromNames

    def run_and_listen(runner: Any, test: Any) -> Any:
        if Journal.is_nested():
            return run(runner, test)
        try:
            make_result = runner._makeResult
            listener = Listener(test)
        except Exception:
            return run(runner, test)
        runner._makeResult = lambda: listener.listen_to(make_result())
        runner.failfast = False  # one old failure must not hide the other tests
        is_complete = False
        try:
            result = run(runner, test)
            listener.news()
            is_complete = not result.shouldStop
            return result
        finally:
            del runner._makeResult
            listener.journal.close(is_complete)

    def load_each(loader: Any, names: Any, module: Any = None) -> Any:
        """unittest gives up on all the modules that it was given if one has a syntax error, say."""
        # Any other caller may want to catch the error.
        if Journal.is_nested() or sys._getframe(1).f_globals.get("__name__") != "unittest.main":
            return load(loader, names, module)
        suites = []
        for name in names:
            try:
                suites.extend(load(loader, [name], module))
            except unittest.SkipTest:
                raise
            except Exception:
                suites.append(unittest.loader._make_failed_import_test(name, loader.suiteClass)[0])
        return loader.suiteClass(suites)

    unittest.TextTestRunner.run = run_and_listen
    unittest.TestLoader.loadTestsFromNames = load_each
