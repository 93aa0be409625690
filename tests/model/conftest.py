"""The fixtures of `./dev test model`. BERM_TEST_MODEL names the folder that tools/model.sh fills."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

from installs import Installer
from internet import Internet
from world import World


@pytest.fixture
def w():
    world = World(os.path.realpath(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp")), os.environ["BERM_PROGRAM"])
    yield world
    world.close()


@pytest.fixture(autouse=True)
def net(w):
    """Every test here is in a made-up internet, since Aider and Ollama both try real hosts."""
    internet = Internet(w)
    yield internet
    internet.close()


@pytest.fixture(scope="session")
def installer():
    cache = Path(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp"))
    yield Installer(Path(os.environ["BERM_TEST_MODEL"]), cache)
    shutil.rmtree(cache)


@pytest.fixture
def aider(w, installer):
    installer.with_uv(w)
