"""The usual size beside ten times that: files, lines and finished tasks."""

import json
import os
import statistics
from collections.abc import Callable
from typing import NamedTuple

import large
from figures import Row, Table, Target, duration
from rig import Rig

SCALE = 10
ROUNDS = 5
LINES = 100_000
TASKS = 100


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of the largest process


Costs = dict[str, Cost]


def cost_of(rig: Rig, command: list[str], rounds: int = ROUNDS, before: Callable[[Rig], None] = lambda _: None) -> Cost:
    def once() -> Cost:
        before(rig)
        # A child of this process would begin with its size.
        return Cost(rig.seconds_of(["time", "-f", "%M", "-o", str(peak), *command]), int(peak.read_text()) * 1024 / 1e6)

    peak = rig.home / "peak"
    costs = [once() for _ in range(rounds)]
    return Cost(statistics.median(cost.seconds for cost in costs), statistics.median(cost.megabytes for cost in costs))


def with_files(rig: Rig, scale: int) -> Costs:
    project = rig.new_project(f"files{scale}", large.FILES * scale)
    first = cost_of(project, large.editing(project), rounds=1)
    os.sync()
    copying = cost_of(project, ["git", "-c", "checkout.workers=0", "checkout-index", "--all", f"--prefix={rig.home}/copy{scale}/"], rounds=1)
    os.sync()
    return {"The first task": first, "git copying them, for scale": copying,
            "`git status`, for scale": cost_of(project, ["git", "status"]),
            "Edit one": cost_of(project, large.editing(project)),
            "The same with `--from HEAD`": cost_of(project, large.editing(project, "--from", "HEAD")),
            "The same after the next commit": cost_of(project, large.editing(project), before=large.commit_next)}


def with_lines(rig: Rig, scale: int) -> Costs:
    project = rig.new_project(f"lines{scale}")
    project.run(large.editing(project, "--name", f"logged{scale}"))
    # A task's own log is capped, so this is as if it had been resumed many times.
    with next(rig.home.glob(f".local/share/berm/repositories/*/tasks/logged{scale}/log.jsonl")).open("a") as log:
        for number in range(LINES * scale):
            event = {"time": "2026-01-01T00:00:00Z", "kind": "network", "subject": f"host{number}.test:443", "decision": "allow" if number % 10 else "deny"}
            log.write(json.dumps(event) + "\n")
    return {"A task prints them": cost_of(project, [rig.berm, "run", "--", "seq", "-f", "line %070.0f", str(LINES * scale)]),
            **{f"`berm {command}`, with them in the log": cost_of(project, [rig.berm, command, f"logged{scale}"]) for command in ("log", "review")}}


def with_tasks(rig: Rig, scale: int) -> Costs:
    project = rig.new_project(f"tasks{scale}")
    for _ in range(TASKS * scale):
        project.run(large.editing(project))
    return {"`berm ls`": cost_of(project, [rig.berm, "ls"]), "One more": cost_of(project, large.editing(project)),
            "`berm gc --all --force`": cost_of(project, [rig.berm, "gc", "--all", "--force"], rounds=1)}


def measure(rig: Rig) -> list[Table]:
    rows: list[Row] = []
    for size, costs_with in ((f"{large.FILES:,} files", with_files), (f"{LINES:,} lines", with_lines), (f"{TASKS} finished tasks", with_tasks)):
        usual, tenfold = costs_with(rig, 1), costs_with(rig, SCALE)
        for label, cost in usual.items():
            row: Row = [size, label, *(f"{duration(one.seconds)}, {one.megabytes:.0f} MB" for one in (cost, tenfold[label]))]
            for more, less in zip(tenfold[label], cost):
                row.append(f"{more / less:.2f}" if "for scale" in label else Target(more / less, SCALE))
            rows.append(row)
    return [Table("growth", ["Usual size", "Work", "At that", "At ten times", "Growth in time", "In memory"], rows)]
