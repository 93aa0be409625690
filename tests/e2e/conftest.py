"""These tests drive an installed berm, named by BERM_PROGRAM, as whoever runs them. `./dev test` runs them as root
and as an unprivileged user."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
from cluster import use_cluster
from conformance import DIFFERENCES, conformance_tests
from engines import CONTAINERS, use_engine
from internet import Internet
from machines import MACHINES, default_to, use_machines
from rig import Rig
from skips import unlisted
from world import World


def pytest_addoption(parser):
    parser.addoption("--machines", action="store_true", help="every test of the virtual machine tiers, and no other")
    parser.addoption("--containers", action="store_true", help="the same for the container tiers")
    parser.addoption("--pods", action="store_true", help="the same for the Kubernetes tier")
    parser.addoption("--all-faults", action="store_true", help="every fault of test_faults.py, and not a sample")
    parser.addoption("--histories", type=int, help="how many random histories test_random_histories.py tries")
    parser.addoption("--sanitized", action="store_true", help="berm is the build of `./dev test sanitizers`")


def pytest_configure(config):
    # Under nohup or in the background these are ignored, and berm would inherit that. A worker may not be on its main thread.
    if not hasattr(config, "workerinput"):
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "root: only for root")
    config.addinivalue_line("markers", "unprivileged: only for other users")
    config.addinivalue_line("markers", "machine: about the virtual machine tiers")
    config.addinivalue_line("markers", "container: about engines and images")
    config.addinivalue_line("markers", "pod: needs the cluster of `./dev test kubernetes`")
    config.addinivalue_line("markers", "also_root: one of the few tests of machines or containers that root runs too")
    config.addinivalue_line("markers", "slow: only with --machines or --containers")
    config.addinivalue_line("markers", "unsanitized(reason): cannot hold with --sanitized")
    config.addinivalue_line("markers", "also_sanitized: about containers, but starts no guest in one or in an image")


def chosen_kind(config):
    return next((kind for kind in ("machine", "container", "pod") if config.getoption(kind + "s")), None)


def pytest_generate_tests(metafunc):
    module = metafunc.module.__name__
    listed = conformance_tests(short=not chosen_kind(metafunc.config))
    assert all(hasattr(metafunc.module, name) for where, name in listed if where == module), "conformance.py names a test that is gone"
    if (module, metafunc.function.__name__) in listed:
        kinds = {**dict.fromkeys(MACHINES, pytest.mark.machine), **dict.fromkeys(CONTAINERS, pytest.mark.container), "kubernetes": pytest.mark.pod}
        # The two machine tiers differ only in their monitors, and test_vm.py boots both.
        if not chosen_kind(metafunc.config):
            del kinds["vm"]
        metafunc.parametrize("tier", ["native", *(pytest.param(tier, marks=mark) for tier, mark in kinds.items()
                                                  if tier not in DIFFERENCES.get(metafunc.function.__name__, ()))])


def is_wanted(item, kind):
    if item.get_closest_marker("unprivileged" if os.geteuid() == 0 else "root"):
        return False
    if kind and not item.get_closest_marker(kind):
        return False
    # These two choose among the native tier's short cuts.
    variants = item.callspec.params if hasattr(item, "callspec") else {}
    if variants.get("tier", "native") != "native" and (variants.get("any_workspace") == "copy" or variants.get("either_way") == "socket"):
        return False
    return kind or not (item.get_closest_marker("slow") or item.get_closest_marker("pod"))


def pytest_collection_modifyitems(config, items):
    kind = chosen_kind(config)
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item, kind)])
    items[:] = [item for item in items if is_wanted(item, kind)]


def pytest_runtest_setup(item):
    if not item.config.getoption("sanitized"):
        return
    if mark := item.get_closest_marker("unsanitized"):
        pytest.skip(*mark.args)
    if any(map(item.get_closest_marker, ("machine", "container"))) and not item.get_closest_marker("also_sanitized"):
        pytest.skip("a guest with ASan is not static, so it cannot start in a machine, a container or an image")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if hasattr(session.config, "workerinput") or not (skipped := unlisted(reporter.stats.get("skipped", []))):
        return
    reporter.write_line("\nThese were skipped for a reason that tests/e2e/skips.py does not allow:\n" + "\n".join(skipped))
    session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def no_sanitizer_report(request):
    """Points to the tests that were running at a report. `./dev test sanitizers` prints the reports themselves."""
    def length():
        with open(Path(os.environ["BERM_PROGRAM"]).parents[1] / "libexec/berm/sanitizer-reports", "rb") as reports:
            return reports.read(8)

    before = request.config.getoption("sanitized") and length()
    yield
    assert not before or length() == before, "a sanitizer reported during this test, or one beside it"


@pytest.fixture
def tier():
    return "native"


@pytest.fixture
def w(request, tier):
    # /tmp may be a tmpfs, which older kernels cannot use as an upper layer.
    world = World(os.path.realpath(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp")), os.environ["BERM_PROGRAM"])
    if request.node.get_closest_marker("pod"):
        # The world needs it to end its tasks.
        request.addfinalizer(use_cluster(world).close)
    request.addfinalizer(world.close)
    if request.node.get_closest_marker("machine"):
        use_machines(world)
    if tier in CONTAINERS:
        use_engine(world, tier)
    if tier != "native":
        default_to(world, tier, *(world.cluster.options if tier == "kubernetes" else ()))
    return world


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


@pytest.fixture
def rig(w):
    """A rig that the world, as a laptop, reaches with `ssh rig`."""
    made = Rig(w, os.path.realpath(tempfile.mkdtemp(prefix="berm-rig-", dir="/var/tmp")))
    yield made
    made.close()
