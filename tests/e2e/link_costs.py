"""What a task on a rig costs at the wire. For `./dev bench laptop`, this is also a program: link_costs.py PROJECT FILE prints JSON."""

import contextlib
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from rig import Rig
from wire import BACK, OUT
from world import World

ROUNDS = 5
DELAY = 0.25


class Cost(NamedTuple):
    seconds: float
    out: int
    back: int


def edit(file):
    return "run", "--", "/bin/sh", "-c", f"echo edited >> {file}"


def seconds_of(act):
    began = time.perf_counter()
    act()
    return time.perf_counter() - began


def cost_of(rig, *words):
    """The bytes include those that ssh sends just after the command has ended."""
    rig.wire.count_afresh()
    seconds = seconds_of(lambda: rig.on(*words, patience=600))
    rig.wire.wait_until_idle()
    return Cost(seconds, rig.wire.bytes[OUT], rig.wire.bytes[BACK])


def measure(rig, file):
    w = rig.laptop

    def touch_up(name):
        # An earlier time, or git would read the file again at each status.
        w.host(f"echo more >> {name}; touch -d '1 minute ago' {name}")

    def commit_next():
        touch_up(file)
        w.host(f"git commit -qm more {file}")

    def log_out():
        rig.wire.cut()
        time.sleep(0.1)

    def case(prepare):
        def on_rig(delay):
            prepare()
            rig.wire.delay = delay
            cost = cost_of(rig, *edit(file))
            rig.wire.delay = 0
            return cost

        def here():
            prepare()
            return seconds_of(lambda: w.berm(*edit(file)))

        local, near, far = zip(*[(here(), on_rig(0), on_rig(DELAY)) for _ in range(ROUNDS)])
        seconds, slowed = (statistics.median(cost.seconds for cost in costs) for costs in (near, far))
        return {"local": statistics.median(local), "seconds": seconds, "round_trips": (slowed - seconds) / (2 * DELAY),
                "bytes": max(cost.out + cost.back for cost in near + far)}

    local, first = seconds_of(lambda: w.berm(*edit(file), patience=600)), cost_of(rig, *edit(file))
    os.sync()
    return {"first": {"local": local, "seconds": first.seconds, "bytes": first.out + first.back},
            "clean": case(lambda: None), "login": case(log_out), "commit": case(commit_next), "uncommitted": case(lambda: touch_up(file))}


if __name__ == "__main__":
    with contextlib.closing(World(tempfile.mkdtemp(dir="/var/tmp"), os.environ["BERM_PROGRAM"])) as laptop:
        with contextlib.closing(Rig(laptop, tempfile.mkdtemp(dir="/var/tmp"))) as far_end:
            laptop.project, far_end.sshd_settings = Path(sys.argv[1]), ""
            print(json.dumps(measure(far_end, sys.argv[2])))
