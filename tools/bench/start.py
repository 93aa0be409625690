"""Starting, running `true` and finishing in a small repository: beside the peers, and with more of berm turned on."""

import statistics

import peers
from figures import Row, Table, Target, bar_chart, duration
from rig import Rig, Way, take_turns

ROUNDS = 60
OPTION_ROUNDS = 150
LOOPS = 9
LOOP_ROUNDS = 12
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
    rows: list[Row] = [[BARE, duration(times[BARE]), "", ""], ["**berm**", duration(times["berm"]), Target(times["berm"] / times[BARE], 1.5), ""],
                       [CHANGED, duration(times[CHANGED]), *(f"{times[CHANGED] / times[other]:.2f}" for other in (BARE, "berm"))]]
    rows += [[label, duration(times[label]), f"{times[label] / times[BARE]:.0f}", Target(times[label] / times["berm"], 10, is_floor=True)]
             if label in times else [label, "not installed", "", ""] for label in others]
    return Table("start", ["Sandbox", "Time", "Over bubblewrap", "Over berm"], rows,
                 {"start.svg": bar_chart("Start, run true and finish", times, "berm")})


def with_toolchains(rig: Rig) -> Rig:
    folders = [rig.home / name for name in (".cargo/bin", ".nvm/versions/node/v20/bin", ".local/bin")]
    for folder in folders:
        folder.mkdir(parents=True)
    return rig.with_variables(PATH=":".join([*map(str, folders), rig.environment["PATH"]]))


def between_rounds(rig: Rig) -> Way:
    """Each round changes a file and fails. It prints the time as it begins and ends, and the suite takes next to none."""
    def way() -> float:
        command = [rig.berm, "loop", "--name", "rounds", "--verify", "test ! -f round", "--max-rounds", str(LOOP_ROUNDS), "--",
                   "/bin/bash", "-c", "echo $EPOCHREALTIME; echo $BERM_ROUND > round; echo $EPOCHREALTIME"]
        moments = [float(line) for line in rig.start(command).communicate()[0].split()]
        assert len(moments) == 2 * LOOP_ROUNDS, moments
        rig.run([rig.berm, "rm", "--force", "rounds"])
        return statistics.median(start - end for end, start in zip(moments[1::2], moments[2::2]))

    return way


def making_a_branch(rig: Rig) -> Way:
    def way() -> float:
        taken = rig.seconds_of([rig.berm, "run", "--name", "kept", "--", "touch", "new"])
        rig.run([rig.berm, "rm", "--force", "kept"])
        return taken

    return way


def with_options(rig: Rig) -> Table:
    plain = rig.timed([*rig.throwaway(), "true"])
    with_key = rig.with_variables(SOME_KEY="not-a-real-key")
    limited: list[tuple[str, Way, float | None, int]] = [
        ("With an `--allow` that is not used", rig.timed([*rig.throwaway("--allow", "example.test"), "true"]), 1.05, OPTION_ROUNDS),
        ("With three toolchains on `PATH`", with_toolchains(rig).timed([*rig.throwaway(), "true"]), None, OPTION_ROUNDS),
        ("With `--allow @npm`", rig.timed([*rig.throwaway("--allow", "@npm"), "true"]), 1.15, OPTION_ROUNDS),
        ("With a key, by `--secret`", with_key.timed([*rig.throwaway("--secret", "SOME_KEY@example.test"), "true"]), 1.15, OPTION_ROUNDS),
        ("`berm run -- touch new`, which makes a branch", making_a_branch(rig.new_project("keeping")), 2, ROUNDS),
        ("From the end of a loop's round to the start of the next", between_rounds(rig.new_project("looping")), 5, LOOPS)]
    rows: list[Row] = []
    for label, way, limit, rounds in limited:
        base, taken = take_turns({"plain": plain, "other": way}, rounds, warm_up=2).values()
        rows.append([label, duration(base), duration(taken), Target(taken / base, limit) if limit else f"{taken / base:.2f}"])
    return Table("options", ["Work", "`berm run --rm -- true`", "That work", "Ratio"], rows)


def measure(rig: Rig) -> list[Table]:
    project = rig.new_project("project")
    return [beside_peers(project), with_options(project)]
