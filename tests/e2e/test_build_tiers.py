"""Where a Dockerfile is built, when the task has another tier than the native one."""

import os

import pytest
from test_builds import builds  # noqa: F401


@pytest.mark.slow
@pytest.mark.parametrize("tier", [*(pytest.param(tier, marks=pytest.mark.container) for tier in ("podman", "docker")),
                                  pytest.param("microvm", marks=pytest.mark.machine)])
def test_a_build_runs_in_the_tasks_tier(w, net, builds, tier):
    net.serve_http()
    builds.write("FROM @BASE\nCOPY README.md /\nRUN uname -r > /kernel; wget -qO /got http://deb.debian.org/\nUSER 5\nRUN id -u > /id\n")
    kernel, own, *rest = w.box("cat /kernel; uname -r; cat /got /id /README.md", patience=600).out.splitlines()
    assert kernel == own and rest == ["far", "5", "# greeter"]
    assert (kernel == os.uname().release) == (tier in ("podman", "docker"))
    builds.write("FROM @BASE\nRUN false\nRUN true\n")
    assert "its build failed" in w.box("true", status=125, patience=600).err


@pytest.mark.container
@pytest.mark.parametrize("tier", ["gvisor"])
def test_gvisor_builds_nothing_outside_itself(w, builds, tier):
    builds.write("FROM @BASE\nRUN echo built > /built\n")
    assert "`berm pull --isolation microvm` builds the image" in w.box("true", status=125).err
    assert not list(w.data.glob("unpacked/*/files/built"))
    w.berm("pull", "--isolation", "native")
    assert w.box("cat /built").out == "built\n"
