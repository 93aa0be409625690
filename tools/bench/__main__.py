"""Runs benchmarks, each in a temporary home, and writes their tables and charts. Usage: bench BERM PARTS PAGE [GROUP...]"""

import os
import sys
import tempfile
from pathlib import Path

import agents
import compose
import containers
import crowd
import growth
import laptop
import large
import network
import night
import returning
import scan
import start
import verdict
import vm
import work
from rig import Rig

GROUPS = {module.__name__: module.measure for module in (start, agents, large, laptop, returning, work, verdict, crowd, network, night, scan, containers, compose, vm, growth)}


def main(berm: str, parts: str, page: str, *chosen: str) -> int:
    if not GROUPS.keys() >= set(chosen):
        print(f"The benchmarks are: {' '.join(GROUPS)}", file=sys.stderr)
        return 2
    all_met = True
    for name in chosen or GROUPS:
        with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="berm-bench-") as folder:
            home = Path(folder)
            (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.test\n[gc]\nauto = 0\n")
            environment = {"HOME": folder, "USER": "bench", "PATH": "/usr/local/bin:/usr/bin:/bin"}
            for table in GROUPS[name](Rig(berm, Path(parts), home, home, environment)):
                print(f"{table.name}\n{table}\n", flush=True)
                table.write_into(Path(page))
                all_met = all_met and table.is_met()
            os.chdir("/")
        os.sync()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
