"""The command line. docs/reference/real-projects.md describes the method."""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from .attempts import rank_fix
from .checkout import git_text
from .first_verdict import check_init
from .history import Fix, candidates, reason_to_drop
from .merging import replay_fix
from .project import Project, open_project
from .results import Results, summarize

MOST_DROPPED = 6  # candidates of one project; older commits seldom build where newer ones do not


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="replay", description="Try berm on clones of real projects.")
    parser.add_argument("action", choices=("init", "choose", "fixes", "attempts", "report"),
                        help="check the verdict of `berm init`; choose past fixes; choose and replay them; "
                             "rank each among wrong attempts; or sum up the results")
    parser.add_argument("clones", nargs="*", type=Path, metavar="CLONE", help="it is only read")
    parser.add_argument("--berm", type=Path, required=True, help="the program to try")
    parser.add_argument("--state", type=Path, required=True, help="the folder for results, logs and checkouts")
    parser.add_argument("--mirror", type=Path, help="the folder for downloads and for runs outside berm (STATE/mirror)")
    parser.add_argument("--fixes", type=int, default=3, metavar="N", help="how many fixes to take from each project (3)")
    parser.add_argument("--only", action="append", default=[], metavar="COMMIT", help="replay just this one of the chosen fixes")
    parser.add_argument("--wrong", type=Path, metavar="FOLDER", help="for attempts: the wrong ones, as PROJECT/COMMIT-NAME.patch")
    parser.add_argument("--again", action="store_true", help="also run the cases that have a result")
    arguments = parser.parse_intermixed_args()
    arguments.clones = [clone.resolve() for clone in arguments.clones]
    if os.geteuid() == 0:
        parser.error("this runs other people's code. Run it as an unprivileged user, as `./dev replay` does")
    if not arguments.clones and arguments.action != "report":
        parser.error("name at least one clone")
    if arguments.action == "attempts" and not (arguments.wrong and arguments.wrong.is_dir()):
        parser.error("attempts needs --wrong, a folder of patches")
    for clone in arguments.clones:
        if not os.path.exists(clone / ".git"):
            parser.error(f"{clone} is not the top of a git clone that user {os.geteuid()} can read")
    if len({clone.name for clone in arguments.clones}) < len(arguments.clones):
        parser.error("results are kept by the name of a clone's folder, so give each clone another name")
    return arguments


def trust_clones(clones: list[Path], settings: str) -> None:
    """Git refuses to read another user's clone, unless a global setting names it."""
    os.environ["GIT_CONFIG_GLOBAL"] = settings
    for clone in clones:
        for folder in (clone, clone / ".git"):
            subprocess.run(["git", "config", "--file", settings, "--add", "safe.directory", folder], check=True)


def choose(project: Project, results: Results, wanted: int) -> list[Fix]:
    chosen: list[Fix] = []
    project.log_to("choice")
    for tried, fix in enumerate(candidates(project.clone)):
        if len(chosen) == wanted or tried - len(chosen) == MOST_DROPPED:
            break
        if (project.name, fix.commit) not in results.of("choice"):
            results.add({"kind": "choice", "project": project.name, "commit": fix.commit, "dropped": reason_to_drop(project, fix)})
        if not results.of("choice")[project.name, fix.commit]["dropped"]:
            chosen.append(fix)
    return chosen


def work_on(project: Project, results: Results, arguments: argparse.Namespace) -> None:
    def is_due(kind: str, commit: str) -> bool:
        return arguments.again or (project.name, commit) not in results.of(kind)

    if arguments.action == "init":
        if is_due("init", git_text(project.clone, "rev-parse", "HEAD")):
            results.add({"kind": "init", "project": project.name, **check_init(project)})
        return
    for fix in choose(project, results, arguments.fixes):
        if not fix.commit.startswith(tuple(arguments.only) or ""):
            continue
        if arguments.action == "fixes" and is_due("fix", fix.commit):
            results.add({"kind": "fix", "project": project.name, "commit": fix.commit, **replay_fix(project, fix)})
        if arguments.action == "attempts" and is_due("attempts", fix.commit):
            results.add({"kind": "attempts", "project": project.name, "commit": fix.commit, **rank_fix(project, fix, arguments.wrong)})


def main() -> None:
    arguments = parse_arguments()
    state = arguments.state.resolve()
    state.mkdir(parents=True, exist_ok=True)
    results = Results(state / "results.jsonl")
    if arguments.action == "report":
        print(json.dumps({"first": summarize(results, first=True), "latest": summarize(results, first=False)}, indent=2))
        return
    with tempfile.NamedTemporaryFile(dir=state) as git_settings:
        trust_clones(arguments.clones, git_settings.name)
        for clone in arguments.clones:
            with open_project(clone, arguments.berm.resolve(), state, (arguments.mirror or state / "mirror").resolve()) as project:
                work_on(project, results, arguments)
    print(f"The logs are in {state / 'logs'}")


if __name__ == "__main__":
    main()
