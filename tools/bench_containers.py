"""Times each container tier's start beside its bare engine, and a real build in every tier beside an unsandboxed one."""

import json
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 25
BUILD_ROUNDS = 3
MOST_RATIO = 1.3
Environment = dict[str, str]

# A library of 24 C files and a C++ program, as make builds them.
MAKEFILE = "program: main.o $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CXX) -o $@ $^\nCFLAGS = -O2\nCXXFLAGS = -O2\n"
C_FILE = "#include <stdio.h>\n#include <stdlib.h>\n#include <math.h>\n" + "".join(
    f"long part{{0}}_{n}(long *a, int n) {{{{ long s = 0; for (int i = 0; i < n; i++) s += a[i] * {n} ^ labs(s); printf(\"%ld\", s); return s; }}}}\n"
    for n in range(40))
MAIN = '#include <iostream>\n#include <regex>\nint main(int, char** w) { std::cout << std::regex_match(w[0], std::regex("a+")); }\n'


class Start(NamedTuple):
    bare: float
    berm: float


def seconds_of(command: list[str], environment: Environment) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    assert done.returncode == 0, (command, done.stderr)
    return time.perf_counter() - began


def bare_engines(folder: Path, busybox: Path, environment: Environment) -> dict[str, list[str]]:
    """Each starts `true` from a root of one file, with no network, mounts or limits."""
    root = folder / "root"
    root.mkdir(parents=True)
    shutil.copy(busybox, root / "true")
    (folder / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.0", "root": {"path": str(root)}, "process": {"user": {"uid": 0, "gid": 0}, "cwd": "/", "args": ["/true"]},
        "linux": {"namespaces": [{"type": kind} for kind in ("pid", "mount", "network", "ipc", "uts")]}}))
    # The benchmark's user has no account, which Podman needs. Making it one costs about 5 ms.
    podman = f"""mount -t tmpfs run /run; echo root:x:0:0::/run:/bin/sh > /run/passwd; mount --bind /run/passwd /etc/passwd
        export XDG_RUNTIME_DIR=/run _CONTAINERS_USERNS_CONFIGURED=done _CONTAINERS_ROOTLESS_UID=1000 _CONTAINERS_ROOTLESS_GID=1000 PATH=$PATH:/usr/sbin
        mount -t tmpfs shm /dev/shm; exec podman --root /run/storage --storage-driver vfs --cgroup-manager cgroupfs --events-backend none \\
            --runtime runc run --rm --network none --rootfs {root} /true"""
    engines = {"gvisor": ["runsc", f"--root={folder}/state", "--rootless", "--network=none", "--ignore-cgroups", "run", f"--bundle={folder}", "bare"],
               "podman": ["unshare", "--map-root-user", "--mount", "sh", "-ec", podman]}
    if "DOCKER_HOST" in environment:
        subprocess.run(f"tar -c -C {root} . | docker import - berm-bench", shell=True, env=environment, check=True, capture_output=True)
        engines["docker"] = "docker run --rm --network none berm-bench /true".split()
    return engines


def measure_starts(berm: str, engines: dict[str, list[str]], environment: Environment) -> dict[str, Start]:
    starts = {}
    for tier, bare in engines.items():
        ways = (bare, [berm, "run", "--rm", "--isolation", tier, "--", "true"])
        rounds = [[seconds_of(way, environment) for way in ways] for _ in range(ROUNDS + 1)][1:]
        starts[tier] = Start(*(statistics.median(column) for column in zip(*rounds)))
    return starts


def measure_builds(berm: str, tiers: list[str], environment: Environment) -> dict[str, float]:
    """By the build's own clock, so without the start."""
    sources = Path("sources")
    sources.mkdir()
    (sources / "Makefile").write_text(MAKEFILE)
    (sources / "main.cpp").write_text(MAIN)
    for number in range(24):
        (sources / f"part{number}.c").write_text(C_FILE.format(number))
    build = ["sh", "-ec", f"cd sources; began=$(date +%s%N); make -s -j{os.cpu_count()}; echo $(($(date +%s%N) - began)); rm *.o program"]
    ways = {"unsandboxed": build, **{tier: [berm, "run", "--rm", "--isolation", tier, "--", *build] for tier in tiers}}
    rounds = [[int(subprocess.run(way, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout) / 1e9
               for way in ways.values()] for _ in range(BUILD_ROUNDS)]
    return dict(zip(ways, map(statistics.median, zip(*rounds))))


def measure(berm: str, folder: Path, parts: Path, environment: Environment) -> tuple[dict[str, Start], dict[str, float]]:
    if "DOCKER_HOST" in os.environ:
        environment = {**environment, "DOCKER_HOST": os.environ["DOCKER_HOST"]}
    engines = bare_engines(folder, parts / "busybox", environment)
    return measure_starts(berm, engines, environment), measure_builds(berm, ["native", *engines], environment)


def report(starts: dict[str, Start], builds: dict[str, float]) -> str:
    return "\n".join([
        f"Start, run and finish in a container; median of {ROUNDS}",
        *(f"  {tier:28} {start.berm * 1000:6.0f} ms   bare engine {start.bare * 1000:.0f} ms" for tier, start in starts.items()),
        f"Build 25 files of C and C++ with make; median of {BUILD_ROUNDS}",
        *(f"  {way:28} {seconds:6.2f} s   {seconds / builds['unsandboxed']:5.2f}x" for way, seconds in builds.items())])
