"""Waits for a test runner to be imported, and then loads the hook for it. Every Python process pays for this file, so it
imports nothing that Python has not loaded already."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(__file__)
HOOKS = {"unittest": "berm_unittest", "_pytest.config": "berm_pytest", "tox": "berm_tox"}


def install(hook: str, runner: "ModuleType") -> None:
    sys.path.insert(0, FOLDER)
    try:
        __import__(hook).install(runner)
    except Exception:
        pass  # a runner that the hook does not fit runs unheard
    finally:
        sys.path.remove(FOLDER)


class Watcher:
    """A finder that finds nothing itself."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        hook = HOOKS.pop(name, None)
        if hook is None:
            return None
        try:
            specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if hasattr(finder, "find_spec"))
            spec = next(filter(None, specs), None)
        finally:
            HOOKS[name] = hook
        loader: Any = spec and spec.loader
        if isinstance(loader, type) or not hasattr(loader, "exec_module"):
            return spec
        execute = loader.exec_module

        def exec_module(module: "ModuleType") -> None:
            execute(module)
            if module.__name__ == name:
                install(hook, module)

        loader.exec_module = exec_module
        return spec

    def invalidate_caches(self) -> None:
        pass


if not os.environ.get("BERM_IN_RUNNER"):
    sys.meta_path.insert(0, Watcher())
