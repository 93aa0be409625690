"""Times each container tier's start beside its bare engine, and a real build in every tier beside an unsandboxed one."""

import json
import os

import peers
from figures import Row, Table, Target, duration
from rig import Rig, take_turns

ROUNDS = 25
BUILD_ROUNDS = 3

# A library of 24 C files and a C++ program, as make builds them.
MAKEFILE = "program: main.o $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CXX) -o $@ $^\nCFLAGS = -O2\nCXXFLAGS = -O2\n"
C_FILE = "#include <stdio.h>\n#include <stdlib.h>\n#include <math.h>\n" + "".join(
    f"long part{{0}}_{n}(long *a, int n) {{{{ long s = 0; for (int i = 0; i < n; i++) s += a[i] * {n} ^ labs(s); printf(\"%ld\", s); return s; }}}}\n"
    for n in range(40))
MAIN = '#include <iostream>\n#include <regex>\nint main(int, char** w) { std::cout << std::regex_match(w[0], std::regex("a+")); }\n'


def bare_engines(rig: Rig) -> dict[str, list[str]]:
    """Each starts `true` from a root of one file, with no network, mounts or limits."""
    root = peers.shell_root(rig)
    (rig.home / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.0", "root": {"path": str(root)}, "process": {"user": {"uid": 0, "gid": 0}, "cwd": "/", "args": ["/true"]},
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "ipc", "uts")]}}))
    engines = {"gvisor": ["runsc", f"--root={rig.home}/state", "--rootless", "--network=none", "--ignore-cgroups", "run", f"--bundle={rig.home}", "bare"],
               "podman": peers.rootless_podman(rig, ["/true"])}
    if "DOCKER_HOST" in rig.environment:
        rig.run(f"tar -c -C {root} . | docker import - berm-bench")
        engines["docker"] = "docker run --rm --network none berm-bench /true".split()
    return engines


def build_ratios(rig: Rig, tiers: list[str]) -> dict[str, float]:
    sources = rig.folder / "sources"
    sources.mkdir()
    (sources / "Makefile").write_text(MAKEFILE)
    (sources / "main.cpp").write_text(MAIN)
    for number in range(24):
        (sources / f"part{number}.c").write_text(C_FILE.format(number))
    sandboxes: dict[str, list[str]] = {"": [], **{tier: rig.throwaway("--isolation", tier) for tier in tiers}}
    times = take_turns({tier: rig.self_timed(before, f"cd sources; make -s -j{os.cpu_count()}", "rm *.o program")
                        for tier, before in sandboxes.items()}, BUILD_ROUNDS, warm_up=0)
    return {tier: times[tier] / times[""] for tier in tiers}


def measure(rig: Rig) -> list[Table]:
    project = rig.new_project("project")
    if "DOCKER_HOST" in os.environ:
        project = project.with_variables(DOCKER_HOST=os.environ["DOCKER_HOST"])
    starts = {tier: take_turns({"bare": project.timed(bare), "berm": project.timed([*rig.throwaway("--isolation", tier), "true"])}, ROUNDS)
              for tier, bare in bare_engines(project).items()}
    builds = build_ratios(project, list(starts))
    rows: list[Row] = [[f"`{tier}`", duration(times["bare"]), duration(times["berm"]), Target(times["berm"] / times["bare"], 1.2 if tier == "docker" else 1.3), f"{builds[tier]:.2f}"]
                       for tier, times in starts.items()]
    return [Table("containers", ["Tier", "The bare engine", "berm", "Ratio", "A build, over unsandboxed"], rows)]
