"""The fixtures of `./dev test laptop` that need root: two machines, each a network namespace with a user of its own."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

from two_machines import Laptop, Server


@pytest.fixture
def machines():
    def folder():
        return os.path.realpath(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp"))

    with contextlib.closing(Server(folder(), os.environ["BERM_PROGRAM"])) as rig:
        with contextlib.closing(Laptop(folder(), os.environ["BERM_LAPTOP_PROGRAM"], rig)) as laptop:
            yield laptop, rig
