"""Checks the verdict of an unedited `berm init` against the same suite outside berm."""

from .checkout import git_text
from .project import Outcome, Project, Record


def disagreement(verdict: Record, outside: Outcome, own: Outcome | None) -> str | None:
    """Why the verdict cannot be called true without reading the log, or None."""
    if outside.status is None:
        return "setup fails outside berm"
    if outside.counts is None:
        return "the command shows no tests outside berm"
    if own and own.counts != outside.counts:
        return f"the command gives {outside.counts} outside berm, and the project's own gives {own.counts}"
    if outside.status != 0 and (own is None or own.status == 0):
        return "the command fails outside berm, and the project's own is not known to"
    if verdict.get("verdict") != ("passed" if outside.status == 0 else "failed"):
        return f"the verdict is {verdict.get('verdict')}, and the status outside berm is {outside.status}"
    if not verdict.get("tests"):
        return "berm has no result for each test"
    if (counts := (verdict["tests"]["passed"], verdict["tests"]["failed"])) != outside.counts:
        return f"berm counts {counts}, against {outside.counts} outside"
    return None


def check_init(project: Project) -> Record:
    project.log_to("init")
    commit = git_text(project.clone, "rev-parse", "HEAD")
    own_commands = project.own_commands()
    own = project.run_outside(commit, own_commands) if own_commands else None
    outside = project.run_outside(commit, project.proposed_commands(commit))
    init = project.berm("init")
    verdict = project.berm_json("verify", "--start")
    tests = verdict.get("tests")
    return {
        "commit": commit, **project.written_commands()._asdict(), "init_status": init.status, "seconds": init.seconds,
        "verdict": verdict.get("verdict"), "tests": tests and {key: tests[key] for key in ("ran", "passed", "failed", "skipped")},
        "outside": outside.record(), "own": own and own.record(), "not_in_mirror": project.mirror.misses[:20],
        "disagreement": disagreement(verdict, outside, own),
    }
