"""Hides one past fix among wrong attempts, and records which of them `berm loop --attempts` chooses."""

import base64
import random
import shlex
import time
from pathlib import Path

from .history import Fix
from .merging import APPLY_ONCE
from .project import Project, Record


def wrong_patches(folder: Path, project: Project, fix: Fix) -> list[Path]:
    return sorted((folder / project.name).glob(f"{fix.commit[:10]}-*.patch"))


def rank_fix(project: Project, fix: Fix, folder: Path) -> Record:
    project.log_to(f"{fix.commit[:10]}-attempts")
    commands = project.own_commands() or project.proposed_commands(fix.parent)
    project.fill_mirror(fix.parent, commands.setup)
    project.fill_mirror(fix.commit, commands.setup)
    # A patch counts as wrong only if upstream's tests fail on it.
    wrong = {file.name: file.read_bytes() for file in wrong_patches(folder, project, fix)}
    not_wrong = [name for name, patch in wrong.items()
                 if project.run_outside(fix.parent, commands, patch + fix.patch(fix.tests)).status in (0, None)]
    patches = [("real", fix.whole()), *(one for one in wrong.items() if one[0] not in not_wrong)]
    if len(patches) == 1:
        return {"subject": fix.subject, "not_wrong": not_wrong, "attempts": []}
    # berm gives a tie to the lower number, so the real fix must have no fixed place.
    random.Random(fix.commit).shuffle(patches)

    project.inside.switch(fix.parent)
    began = time.monotonic()
    workers = [shlex.join(["--", "sh", "-c", APPLY_ONCE, "sh", base64.b64encode(patch).decode()]) for _, patch in patches]
    project.berm("loop", "--name", "ranked", f"--prompt={fix.subject}", "--verify", commands.verify,
                 *(["--setup", commands.setup] if commands.setup else []), "--tests", "@tests", "--accept", "changed-test",
                 "--max-rounds", "1", *(f"--attempt-with={words}" for words in workers))
    compared = project.berm_json("compare", "ranked")
    project.berm("rm", "--force", "ranked")
    rows = [{**row, "worker": patches[row["number"] - 1][0]} for row in compared["attempts"]]
    return {"subject": fix.subject, "not_wrong": not_wrong, "attempts": rows, "chosen": patches[compared["chosen"] - 1][0],
            "seconds": round(time.monotonic() - began, 1)}
