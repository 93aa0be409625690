"""What crosses the link to a warm rig does not grow with the project. `./dev bench laptop` measures the same at full size."""

from link_costs import cost_of, edit

FILES = 3000


def test_a_warm_task_takes_one_exchange_and_few_bytes(w, rig):
    """One folder is the hard case: each edit makes a new tree of 120 KB."""
    for number in range(FILES):
        w.write(f"many/file{number}.txt", f"line {number}\n")
    w.host("git -c core.bigFileThreshold=1 add -A; git commit -qm many")
    first = cost_of(rig, *edit("many/file0.txt"))
    assert first.out > 100_000

    # The laptop hears nothing until the rig has ended, so a call that needed a second exchange would hang.
    rig.replace_berm(f'#!/bin/sh\n{rig.program} "$@" | cat > ~/answer; cat ~/answer')
    for change in ("true", "echo mine >> many/file100.txt", "echo again >> many/file100.txt", "git commit -qam mine"):
        w.host(change)
        cost = cost_of(rig, *edit("many/file0.txt"))
        assert cost.out + cost.back < 15_000, (change, cost)
    assert len(rig.wire.connections) == 1, "ssh logged in again"
    branches = w.host("git for-each-ref --format='%(refname)' refs/heads/agent").split()
    assert [w.host(f"git show {branch}:many/file0.txt") for branch in branches] == ["line 0\nedited"] * 5
