"""Starting, running `true` and finishing in a small repository: beside the peers, and with more of berm turned on."""

import peers
from figures import Row, Table, Target, bar_chart, duration
from rig import Rig, Way, take_turns

ROUNDS = 60
OPTION_ROUNDS = 200
BARE = "bare bubblewrap"
CHANGED = "berm, just after a change"


def just_after_a_change(rig: Rig) -> Way:
    def way() -> float:
        (rig.folder / "package0").touch()
        return rig.seconds_of([*rig.throwaway(), "true"])

    return way


def beside_peers(rig: Rig) -> Table:
    others = {"codex sandbox": peers.codex(rig), "sandbox-runtime": peers.sandbox_runtime(rig),
              "a worktree in rootless Podman": peers.worktree_in_podman(rig, ["/true"], keeps_work=False)}
    # A repository each, since a peer makes and removes files in the one that it runs in.
    ways = {BARE: rig.timed(peers.BUBBLEWRAP), "berm": rig.new_project("unchanged").timed([*rig.throwaway(), "true"]),
            CHANGED: just_after_a_change(rig.new_project("changed")),
            **{label: rig.new_project(f"peer{number}").timed(command) for number, (label, command) in enumerate(others.items()) if command}}
    # A peer leaves the processor's caches cold, and the kernel busy. The quick ones must not pay for that unequally.
    times = take_turns({"": rig.timed(peers.BUBBLEWRAP), **ways}, ROUNDS, warm_up=3)
    del times[""]
    rows: list[Row] = [[BARE, duration(times[BARE]), "", ""], ["**berm**", duration(times["berm"]), Target(times["berm"] / times[BARE], 2), ""],
                       [CHANGED, duration(times[CHANGED]), *(f"{times[CHANGED] / times[other]:.2f}" for other in (BARE, "berm"))]]
    rows += [[label, duration(times[label]), f"{times[label] / times[BARE]:.0f}", Target(times[label] / times["berm"], 8, is_floor=True)]
             if label in times else [label, "not installed", "", ""] for label in others]
    return Table("start", ["Sandbox", "Time", "Over bubblewrap", "Over berm"], rows,
                 {"start.svg": bar_chart("Start, run true and finish", times, "berm")})


def with_toolchains(rig: Rig) -> Rig:
    folders = [rig.home / name for name in (".cargo/bin", ".nvm/versions/node/v20/bin", ".local/bin")]
    for folder in folders:
        folder.mkdir(parents=True)
    return rig.with_variables(PATH=":".join([*map(str, folders), rig.environment["PATH"]]))


def with_options(rig: Rig) -> Table:
    plain, unused = "`berm run --rm -- true`", "With an `--allow` that is not used"
    keeping = rig.new_project("keeping")
    times = take_turns({
        plain: rig.timed([*rig.throwaway(), "true"]),
        unused: rig.timed([*rig.throwaway("--allow", "example.test"), "true"]),
        "With three toolchains on `PATH`": with_toolchains(rig).timed([*rig.throwaway(), "true"]),
        "With `--allow @npm`": rig.timed([*rig.throwaway("--allow", "@npm"), "true"]),
        "`berm run -- touch new`, which makes a branch": keeping.timed([rig.berm, "run", "--", "touch", "new"]),
    }, OPTION_ROUNDS, warm_up=3)
    return Table("options", ["Work", "Time", "Over the first"], [
        [label, duration(taken), Target(taken / times[plain], 1.05) if label == unused else f"{taken / times[plain]:.2f}"]
        for label, taken in times.items()])


def measure(rig: Rig) -> list[Table]:
    project = rig.new_project("project")
    return [beside_peers(project), with_options(project)]
