"""Takes one past fix through `berm init`, `loop`, `review` and `merge`: first its tests alone, then all of it."""

import base64
import time

from .checkout import git_paths
from .history import Fix
from .project import Project, Record

ALLOWED_ACCEPTS = ("changed-test", "ci", "dependency")
APPLY_ONCE = '[ "$BERM_ROUND" != 1 ] || printf %s "$1" | base64 -d | git apply --index --whitespace=nowarn'


def loop(project: Project, task: str, fix: Fix, patch: bytes, *options: str) -> Record:
    """Runs a loop whose agent applies the patch, and merges with the allowed accepts that the review asks for."""
    done = project.berm("loop", "--name", task, *options, f"--prompt={fix.subject}", "--", "sh", "-c", APPLY_ONCE, "sh",
                        base64.b64encode(patch).decode())
    changed = project.berm_json("diff", task, "--stat").get("files", [])
    review = project.berm_json("review", task)
    findings = review.get("findings", [])
    accepts = sorted({one["kind"] for one in findings if one["severity"] != "note" and one["kind"] in ALLOWED_ACCEPTS})
    tests = review.get("tests")
    merge = project.berm("merge", task, *(["--accept", ",".join(accepts)] if accepts else []))
    project.berm("rm", "--force", task)
    return {"loop_status": done.status, "loop_seconds": done.seconds, "files_changed": len(changed), "verdict": review.get("verdict"),
            "findings": findings, "proved": tests and tests["proved"], "accepts": accepts, "merge_status": merge.status,
            "landed": landed(project, fix)}


def landed(project: Project, fix: Fix) -> str:
    """`whole` if the branch and the files are upstream's, `nothing` if they are the parent's, and else `part`."""
    top = project.inside.top
    strays = set(git_paths(top, "ls-files", "--others", "--exclude-standard")) - {"berm.toml"}
    for answer, commit in (("whole", fix.commit), ("nothing", fix.parent)):
        if not (strays or git_paths(top, "diff", "--name-only", commit, "HEAD") or git_paths(top, "diff", "--name-only", commit)):
            return answer
    return "part"


def replay_fix(project: Project, fix: Fix) -> Record:
    project.log_to(fix.commit[:10])
    commands = project.proposed_commands(fix.parent)
    project.fill_mirror(fix.parent, commands.setup)
    project.fill_mirror(fix.commit, commands.setup)
    began = time.monotonic()
    init = project.berm("init")
    # As `init` advises where the start is red.
    old_failures = project.berm_json("verify", "--start")["tests"]["still_failing"] if "`known_failing`" in init.err else []
    excused = [f"--known-failing={test}" for test in old_failures]
    half = loop(project, "half", fix, fix.patch(fix.tests), "--max-rounds", "1", *excused)
    project.inside.git("reset", "-q", "--hard", fix.parent)
    whole = loop(project, "whole", fix, fix.whole(), *excused)
    record = {"subject": fix.subject, **commands._asdict(), "init_status": init.status, "known_failing": old_failures, "half": half, "whole": whole,
              "seconds": round(time.monotonic() - began, 1), "not_in_mirror": project.mirror.misses[:20]}
    if "changed-test" in whole["accepts"]:
        # The question is true if the old tests fail on the new code. Otherwise the log must show a test that was removed.
        record["old_tests_outside"] = project.run_outside(fix.parent, commands, fix.patch(fix.others)).record()
    return record
