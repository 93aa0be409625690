"""tox gives its commands only the variables that it is told to. This adds the hook's, in any version and whatever the
project's settings are."""

from __future__ import annotations

import os
import subprocess
from typing import Any

FOLDER = os.path.dirname(__file__)


def install(_tox: Any) -> None:
    start: Any = subprocess.Popen.__init__

    def start_with_hook(process: Any, *arguments: Any, **options: Any) -> None:
        given = options.get("env")
        if given is not None:
            added = {"PYTHONPATH": os.pathsep.join(filter(None, [FOLDER, given.get("PYTHONPATH")]))}
            if os.environ.get("BERM_IN_RUNNER"):
                added = {"BERM_IN_RUNNER": "1"}
            options["env"] = {**given, **added}
        start(process, *arguments, **options)

    setattr(subprocess.Popen, "__init__", start_with_hook)
