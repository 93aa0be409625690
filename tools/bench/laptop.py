"""Editing one file of a large repository on another machine, through real ssh. The tests' fixture supplies the link, and counts on it."""

import json
import sys

from figures import Row, Table, Target, duration
from rig import Rig

FILES = 50_000
CASES = {"clean": "Nothing has changed", "uncommitted": "After an uncommitted edit", "commit": "After a commit", "login": "ssh must log in again"}
# The link is a Unix socket, which has no handshake.
TCP_HANDSHAKE = 1


def new_flat_project(rig: Rig) -> Rig:
    """git's one tree then has 2 MB, and each edit makes a new one."""
    project = rig.new_project("flat", FILES)
    project.run("find package* -type f -exec mv -t . {} + && rm -r package* && git add -A && git commit -q --amend -m flat"
                " && git reflog expire --expire=now --all && git gc -q --prune=now && git status")
    return project


def measure(rig: Rig) -> list[Table]:
    warm: list[Row] = []
    cold: list[Row] = []
    for shape, project, file in (("2,500 folders", rig.new_project("nested", FILES), "package0/part0/file0.txt"),
                                 ("One folder", new_flat_project(rig), "file0.txt")):
        costs = json.loads(rig.with_variables(BERM_PROGRAM=rig.berm, PYTHONDONTWRITEBYTECODE="1")
                           .run([sys.executable, str(rig.parts / "tests/e2e/link_costs.py"), str(project.folder), file]))
        for case, label in CASES.items():
            cost = costs[case]
            trips: str | Target = f"{cost['round_trips'] + TCP_HANDSHAKE:.2f}" if case == "login" else Target(cost["round_trips"], 4)
            warm.append([shape, label, trips, Target(cost["bytes"] / 1e3, 100), duration(cost["local"]), duration(cost["seconds"])])
        first = costs["first"]
        packed = int(project.run("du -sb .git/objects/pack/*.pack | sort -n | tail -1").split()[0])
        cold.append([shape, f"{packed / 1e6:.1f}", f"{first['bytes'] / 1e6:.1f}", duration(first["local"]), duration(first["seconds"])])
    return [Table("laptop", ["Files in", "Case", "Round trips", "KB", "Locally", "On the rig"], warm),
            Table("first-transfer", ["Files in", "git's pack, in MB", "Sent, in MB", "The first task locally", "On the rig"], cold)]
