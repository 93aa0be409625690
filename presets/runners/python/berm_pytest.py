"""Hears pytest through a plugin. Under xdist only the controller has a journal."""

from __future__ import annotations

from typing import Any, Generator

from berm_journal import Journal


class Plugin:
    def __init__(self) -> None:
        self.journal: Journal | None = None
        self.root = ""
        self.outcomes: dict[str, str] = {}
        self.unloadable: set[str] = set()
        self.is_interrupted = False

    def note(self, outcome: str, node: str) -> None:
        file, _, name = node.partition("::")
        if self.journal:
            self.journal.note(outcome, f"{self.root}/{file}", name or ("" if outcome == "unloadable" else "(file)"))

    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        failure = (yield).excinfo
        if failure and failure[0].__name__ == "ConftestImportFailure":
            journal = Journal("pytest")
            journal.note("unloadable", str(failure[1].path), "")
            journal.close(True)

    def pytest_sessionstart(self, session: Any) -> None:
        option = session.config.option
        if option.collectonly:
            return
        # One old failure must not hide the other tests. The exit status still tells of it.
        option.continue_on_collection_errors = True
        option.maxfail = 0
        self.root = str(getattr(session.config, "rootpath", None) or session.config.rootdir)
        self.journal = Journal("pytest")

    def pytest_configure(self, config: Any) -> None:
        # xdist reads it before the session starts.
        config.option.maxfail = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and report.nodeid not in self.unloadable:
            self.unloadable.add(report.nodeid)
            self.note("unloadable", report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        node = report.nodeid
        if report.outcome == "rerun":
            self.outcomes[node] = "rerun"
            return
        if report.when == "setup":
            self.outcomes.pop(node, None)
        is_subtest = hasattr(report, "context")
        if report.failed:
            self.outcomes[node] = "failed"
        elif report.skipped and not is_subtest:
            self.outcomes.setdefault(node, "skipped")
        elif report.when == "call" and not is_subtest:
            self.outcomes.setdefault(node, "passed")
        # xdist reports the test of a crashed worker in no phase.
        if report.when not in ("setup", "call"):
            outcome = self.outcomes.pop(node, "skipped")
            if outcome != "rerun":
                self.note(outcome, node)

    def pytest_keyboard_interrupt(self) -> None:
        """pytest.exit() comes here too."""
        self.is_interrupted = True

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        internal_error = 3
        if self.journal:
            self.journal.close(not (self.is_interrupted or session.shouldstop or session.shouldfail or exitstatus == internal_error))
            self.journal = None


def install(module: Any) -> None:
    mark = module.hookimpl
    mark(hookwrapper=True)(Plugin.pytest_load_initial_conftests)
    mark(tryfirst=True)(Plugin.pytest_configure)
    mark(tryfirst=True)(Plugin.pytest_sessionstart)
    get_config = module.get_config

    def get_config_with_plugin(*arguments: Any, **options: Any) -> Any:
        config = get_config(*arguments, **options)
        if not Journal.is_nested():
            config.pluginmanager.register(Plugin(), "berm")
        return config

    module.get_config = get_config_with_plugin
