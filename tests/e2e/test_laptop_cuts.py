"""The link or the laptop fails at seeded moments of a call. `./dev test` tries one seed, and `./dev test laptop` many."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from link_costs import cost_of
from repositories import assert_sound, checkout_state, commit, refs
from wire import BACK, OUT
from world import wait_until

FAULTS = ("link closes", "laptop sleeps", "laptop moves", "berm is killed", "laptop loses power")
# The call to a server counts the runs. The output and the file are large enough for cuts to fall within them.
WORK = """exec 3<>/dev/tcp/counter.test/7000; read -r _ <&3
    cat given notes | sha1sum >> seen; seq 10000; head -c 60000 /dev/urandom > made; git add made seen; git commit -qm made
    sha1sum made > loose"""


def pytest_generate_tests(metafunc):
    metafunc.parametrize("seed", range(20 if metafunc.config.getoption("all_faults") else 1))


class Trial:
    def __init__(self, rig, seed, most_faults):
        self.rig, self.w, self.chance, self.most_faults = rig, rig.laptop, random.Random(seed), most_faults
        self.counter = rig.net.serve(lambda connection, _: connection.sendall(b"go\n"), 7000)

    def faults(self, among=FAULTS):
        return self.chance.sample(among, min(len(among), self.most_faults))

    def change_project(self):
        """Returns what a task prints of it, if it starts from the whole change."""
        self.w.write("given", self.chance.randbytes(60_000))
        self.w.host("git add given; git commit -qm given")
        self.w.write("notes", self.chance.randbytes(100).hex())
        return self.w.host("cat given notes | sha1sum")

    def run(self, name):
        return "run", "--name", name, "--allow", "counter.test:7000", "--", "bash", "-ec", WORK

    def disturb(self, fault, cost, *words):
        """Runs a command, with the fault at some byte or moment of the `cost` that it has undisturbed. Returns how it ended."""
        wire, way = self.rig.wire, self.chance.choice([OUT, BACK, None])
        share = self.chance.random()
        print(f"{fault} at {share:.3f} of {way or 'the time'}: {words[:3]}")
        if way:
            wire.cut_after(int(share * getattr(cost, way)), way, silent=True)
        running = self.rig.start_on(*words)
        output = ThreadPoolExecutor(1).submit(running.finish)
        if way:
            wait_until(lambda: wire.was_cut.is_set() or output.done(), "the link was cut")
        else:
            time.sleep(share * cost.seconds)
        wire.planned = None
        wire.cut(silent=fault != "link closes")
        if fault == "laptop moves":
            wire.change_address()
        elif fault == "laptop loses power":
            self.w.kill_all()
            wire.change_address()
        else:
            if fault == "berm is killed":
                running.process.kill()
            wire.wake()
        done = output.result()
        print(done)
        assert done.status == 0 or fault != "laptop sleeps", "a short silence must harm nothing"
        return done

    def settle(self):
        """The next command must work while the rig still waits on the dead link. Returns the tasks, once all is quiet."""
        self.rig.on("ls")
        self.rig.wire.cut()
        wait_until(lambda: not self.rig.own_processes() and not self.w.own_processes(), "nothing was left running")
        return {task["name"]: task for task in self.rig.json_on("ls")}

    def assert_in_order(self):
        assert_sound(self.w)
        assert_sound(self.rig, cwd=self.rig.mirror())
        assert [path for folder in (self.w.project, self.rig.mirror()) for pattern in ("*.lock", "tmp_*", "*.keep")
                for path in folder.rglob(pattern)] == []
        assert [*self.w.data.glob("scratch/*"), *self.rig.data.glob("scratch/*")] == []

    def assert_whole(self, name, seen):
        assert self.w.host(f"git show agent/{name}:seen").splitlines() == seen
        assert self.w.host(f"git show agent/{name}:made | sha1sum").split()[0] == self.w.host(f"git show agent/{name}:loose").split()[0]


@pytest.fixture
def trial(request, rig, seed):
    return Trial(rig, f"{request.function.__name__} {seed}", len(FAULTS) if request.config.getoption("all_faults") else 2)


def test_a_task_runs_whole_and_once_or_not_at_all(w, rig, trial):
    trial.change_project()
    rig.on(*trial.run("first"))
    trial.change_project()
    cost = cost_of(rig, *trial.run("control"))
    for number, fault in enumerate(trial.faults()):
        name, seen, runs = f"t{number}", trial.change_project(), trial.counter.connections
        before = checkout_state(w)
        done = trial.disturb(fault, cost, *trial.run(name))
        if done.status == 0:
            trial.assert_whole(name, [seen])
            assert done.out.split() == [str(line) for line in range(1, 10001)]
        if name not in trial.settle():
            assert trial.counter.connections == runs and not done.out
            rig.on(*trial.run(name))
        trial.assert_whole(name, [seen])
        assert rig.json_on("show", name)["exit_code"] == 0 and trial.counter.connections == runs + 1
        assert checkout_state(w) == before
        trial.assert_in_order()


def test_the_first_transfer_starts_again(w, rig, trial):
    """Each turn has a new copy of the project, which the rig has never seen."""
    seen, original = trial.change_project(), w.project
    rig.on("ls")
    cost = cost_of(rig, *trial.run("t"))
    for number, fault in enumerate(trial.faults()):
        w.host(f"git clone -q --no-local --single-branch {original} ../copy{number}; cp notes ../copy{number}")
        w.project = w.home / f"copy{number}"
        trial.disturb(fault, cost, *trial.run("t"))
        if "t" not in trial.settle():
            rig.on(*trial.run("t"))
        trial.assert_whole("t", [seen])
        assert trial.counter.connections == number + 2
        trial.assert_in_order()


def test_a_resumed_task_runs_once_more_or_stays_as_it_was(w, rig, trial):
    seen = [trial.change_project()]
    rig.on(*trial.run("t"))
    cost = cost_of(rig, "resume", "t")
    for fault in trial.faults():
        runs, tip = trial.counter.connections, w.host("git rev-parse agent/t")
        done = trial.disturb(fault, cost, "resume", "t")
        assert trial.settle()["t"]["state"] == "finished"
        assert trial.counter.connections - runs in ((1,) if done.status == 0 else (0, 1))
        trial.assert_whole("t", seen * trial.counter.connections)
        w.host(f"git merge-base --is-ancestor {tip} agent/t")
        trial.assert_in_order()


def test_a_merge_is_made_once(w, rig, trial, seed):
    how = ["--squash"] if seed % 2 else []

    def prepare(name):
        rig.box_on(f"echo 1 > {name}-a; git add -A; git commit -qm {name}; echo 2 > {name}-b", "--name", name)
        return commit(w, f"touch {name}-mine")

    start = prepare("control")
    cost = cost_of(rig, "merge", "control", *how)
    commits = w.host(f"git rev-list --count {start}..")
    # A git that loses power leaves its lock and half a checkout, under a local merge as well.
    for number, fault in enumerate(trial.faults(FAULTS[:-1])):
        name = f"t{number}"
        start = prepare(name)
        done = trial.disturb(fault, cost, "merge", name, *how)
        trial.settle()
        assert w.host("git status --porcelain") == ""
        assert w.host(f"git rev-list --count {start}..") in ((commits,) if done.status == 0 else ("0", commits))
        again = rig.on("merge", name, *how, status=None)
        assert w.host(f"git rev-list --count {start}..; git status --porcelain; cat {name}-a {name}-b").split() == [commits, "1", "2"], again
        # Without --force, this is refused unless the rig knows that the work is merged.
        rig.on("rm", name)
        trial.assert_in_order()


def test_edits_are_applied_once(w, rig, trial):
    def prepare(name):
        rig.box_on(f"echo {name} >> README.md; echo new > {name}", "--name", name)
        return w.host("cat README.md")

    prepare("control")
    cost = cost_of(rig, "apply", "control")
    for number, fault in enumerate(trial.faults(FAULTS[:-1])):
        name = f"t{number}"
        before = prepare(name)
        done = trial.disturb(fault, cost, "apply", name)
        trial.settle()
        whole, now = f"{before}\n{name}\nnew", w.attempt(f"cat README.md {name}").out.strip()
        assert now == whole or (now == before and done.status != 0)
        again = rig.on("apply", name, status=None)
        assert w.host(f"cat README.md {name}") == whole, again
        rig.on("rm", name)
        trial.assert_in_order()


def test_a_task_is_removed_from_both_ends_or_from_neither(w, rig, trial):
    rig.box_on("echo spared > kept", "--name", "spared")
    rig.box_on("echo work > kept", "--name", "t")
    cost = cost_of(rig, "rm", "--force", "t")
    for fault in trial.faults():
        rig.box_on("echo work > kept", "--name", "t")
        done = trial.disturb(fault, cost, "rm", "--force", "t")
        if "t" in trial.settle():
            assert done.status != 0 and w.host("git show agent/t:kept") == "work"
            rig.on("rm", "--force", "t")
        assert refs(w, "refs/heads") == ["refs/heads/agent/spared", "refs/heads/main"]
        assert [ref for ref in refs(w) if ref.endswith("/t") or "/t/" in ref] == []
        assert w.host("git show agent/spared:kept") == "spared"
        trial.assert_in_order()


def test_a_copy_that_was_cut_short_leaves_nothing_for_later_tasks(w, rig, trial, seed):
    """Ctrl-C or a crash of the rig comes while the rig writes the files of a branch, which the user then leaves."""
    listing = "git status --porcelain; find . -path ./.git -prune -o -type f -print | sort | xargs sha1sum"
    expected = rig.box_on(listing, "--rm").out
    w.host("git switch -qc other; echo other >> README.md; mkdir new; seq 1000 | split -l1 -d -a4 - new/")
    w.host("git -c core.bigFileThreshold=1 add -A; git commit -qm other")
    running, sign = rig.start_on("run", "--rm", "--", "true"), rig.mirror() / f"new/{trial.chance.randrange(100):04}"
    while not sign.exists():
        assert running.process.poll() is None, running.finish()
        time.sleep(0.001)
    if seed % 2 == 0:
        running.process.send_signal(signal.SIGINT)
    else:
        rig.kill_all()
        rig.write(rig.mirror() / ".git/refs/heads/main.lock", "")  # as a crash a moment earlier would have
    running.finish()
    w.host("git switch -q main; git commit -q --allow-empty -m more")
    trial.settle()
    assert rig.box_on(listing, "--rm").out == expected
    trial.assert_in_order()


def test_tasks_that_share_the_link_and_its_cut_all_arrive(w, rig, trial):
    seen, names = trial.change_project(), ["a", "b", "c"]
    rig.wire.cut_after(trial.chance.randrange(60_000 * len(names)), BACK)
    for running in [ThreadPoolExecutor(1).submit(rig.start_on(*trial.run(name)).finish) for name in names]:
        print(running.result())
    assert rig.wire.was_cut.is_set()
    for name in set(names) - set(trial.settle()):
        rig.on(*trial.run(name))
    for name in names:
        trial.assert_whole(name, [seen])
    assert trial.counter.connections == len(names)
    trial.assert_in_order()
