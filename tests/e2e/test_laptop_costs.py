"""What crosses the link to a warm rig does not grow with the project. `./dev bench laptop` measures the same at full size."""

import pytest
from link_costs import cost_of, edit

FILES = 3000


@pytest.mark.parametrize("folders", [1, 100])
def test_a_warm_rig_is_sent_only_what_changed(w, rig, folders):
    for number in range(FILES):
        w.write(f"part{number % folders}/file{number}.txt", f"line {number}\n")
    w.host("git -c core.bigFileThreshold=1 add -A; git commit -qm many")
    first = cost_of(rig, *edit("part0/file0.txt"))
    assert first.out > 100_000

    for change in ("true", "echo mine >> part0/file100.txt", "echo again >> part0/file100.txt", "git commit -qam mine"):
        w.host(change)
        cost = cost_of(rig, *edit("part0/file0.txt"))
        assert cost.out + cost.back < 15_000, (change, cost)
    assert len(rig.wire.connections) == 1, "ssh logged in again"
    branches = w.host("git for-each-ref --format='%(refname)' refs/heads/agent").split()
    assert [w.host(f"git show {branch}:part0/file0.txt") for branch in branches] == ["line 0\nedited"] * 5
