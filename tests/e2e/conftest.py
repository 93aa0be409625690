"""These tests drive an installed berm, named by BERM_PROGRAM, as whoever runs them. `./dev test` runs them as root
and as an unprivileged user."""

import os
import signal
import tempfile

import pytest
from internet import Internet
from world import World


def pytest_configure(config):
    # Under nohup or in the background these are ignored, and berm would inherit that.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "root: only for root")
    config.addinivalue_line("markers", "unprivileged: only for other users")


def pytest_collection_modifyitems(config, items):
    other = "unprivileged" if os.geteuid() == 0 else "root"
    config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


@pytest.fixture
def w():
    # /tmp may be a tmpfs, which older kernels cannot use as an upper layer.
    world = World(os.path.realpath(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp")), os.environ["BERM_PROGRAM"])
    yield world
    world.close()


@pytest.fixture(params=["overlay", "copy"])
def any_workspace(request, w):
    """A world for each kind of workspace."""
    w.env["BERM_WORKSPACE"] = request.param
    return w


@pytest.fixture
def net(w):
    """Moves the world into a made-up internet."""
    internet = Internet(w)
    yield internet
    internet.close()
