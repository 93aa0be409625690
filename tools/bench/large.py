"""Editing one file of a large repository, and getting the branch."""

import os
import tempfile

import peers
from figures import Row, Table, Target, bar_chart, duration
from rig import Rig, Way, take_turns

FILES = 50_000
ROUNDS = 15
FIRST_ROUNDS = 5
PEER_ROUNDS = 3
KEPT_TASKS = 20
EDIT = ["/bin/sh", "-c", "echo edited >> package0/part0/file0.txt"]


def editing(rig: Rig, *options: str) -> list[str]:
    return [rig.berm, "run", *options, "--", *EDIT]


def commit_next(rig: Rig) -> None:
    # An earlier time, or git would read the file again at each status.
    rig.run("f=package0/part1/file20.txt; echo more >> $f; touch -d '1 minute ago' $f; git commit -qm more $f")


def megabytes_of_one_more_task(rig: Rig) -> float:
    def used() -> int:
        return int(rig.run(f"du -scB1 {rig.home}/.local/share/berm .git").split()[-2])

    before = used()
    for _ in range(KEPT_TASKS):
        rig.run(editing(rig))
    return (used() - before) / KEPT_TASKS / 1e6


def adding_a_worktree(rig: Rig) -> Way:
    def way() -> float:
        os.sync()
        return rig.seconds_of(["git", "worktree", "add", "--detach", tempfile.mkdtemp(dir=rig.home)])

    return way


def first_task(rig: Rig) -> Way:
    """Each has a new data folder. Nothing is removed in between, since ext4 is slow to reuse an inode that was just freed."""
    def way() -> float:
        os.sync()
        return rig.with_variables(BERM_DATA_DIR=tempfile.mkdtemp(dir=rig.home)).seconds_of(editing(rig))

    return way


def measure(rig: Rig) -> list[Table]:
    small, large = rig.new_project("small"), rig.new_project("large", FILES)
    first = take_turns({"worktree": adding_a_worktree(large), "berm": first_task(large)}, FIRST_ROUNDS, warm_up=0)

    def after_a_commit() -> float:
        commit_next(large)
        return large.seconds_of(editing(large))

    def after_an_edit() -> float:
        with (large.folder / "package0/part2/file40.txt").open("a") as file:
            file.write("more\n")
        return large.seconds_of(editing(large))

    status = large.timed(["git", "status"])
    times = take_turns({"status": status, "edit": large.timed(editing(large)), "small": small.timed(editing(small, "--from", "HEAD")),
                        "from": large.timed(editing(large, "--from", "HEAD"))}, ROUNDS, warm_up=2)
    disk = megabytes_of_one_more_task(large)
    later = take_turns({"status": status, "edit": after_a_commit}, ROUNDS)
    edited = take_turns({"status": status, "edit": after_an_edit}, ROUNDS)
    checkout = int(large.run("du -sB1 --exclude=.git .").split()[0]) / 1e6
    bars = {"git status, for scale": times["status"], "berm": times["edit"]}
    rows: list[Row] = [
        ["One `git status`", duration(times["status"]), ""],
        ["**berm**, with warm layers", duration(times["edit"]), Target(times["edit"] / times["status"], 1.1)],
        ["The same after the user's next commit", duration(later["edit"]), Target(later["edit"] / later["status"], 3)],
        ["The same just after the user has edited a file", duration(edited["edit"]), Target(edited["edit"] / edited["status"], 1.4)]]
    if peer := peers.worktree_in_podman(large, ["/sh", *EDIT[1:]], keeps_work=True):
        beside = take_turns({"status": status, "peer": large.timed(peer)}, PEER_ROUNDS, warm_up=0)
        bars["a worktree in rootless Podman"] = beside["peer"]
        rows.append(["A worktree in rootless Podman", duration(beside["peer"]), f"{beside['peer'] / beside['status']:.0f}"])
    return [
        Table("large", ["Work", "Time", "Over `git status`"], rows,
              {"large.svg": bar_chart(f"Edit one of {FILES:,} files, and get the branch", bars, "berm")}),
        Table("first-task", ["`git worktree add`", "The first task", "Ratio"],
              [[duration(first["worktree"]), duration(first["berm"]), Target(first["berm"] / first["worktree"], 1)]]),
        Table("from", ["With `--from HEAD`: 50 files", f"{FILES:,} files", "Ratio"],
              [[duration(times["small"]), duration(times["from"]), Target(times["from"] / times["small"], 1.5)]]),
        Table("disk", ["A checkout, in MB", "One more task, in MB"], [[f"{checkout:.0f}", Target(disk, 1)]])]
