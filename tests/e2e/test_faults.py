"""Kills, full disks and failed system calls at every point. `./dev test` tries a sample, and `./dev test faults` all."""

import collections
import contextlib
import json
import os
import random
import re
import select
import signal
import socket
import time
from pathlib import Path

import pytest
from probes import python, status_of
from repositories import assert_sound
from small_disk import SmallDisk
from world import FIX, PATIENCE, wait_until

KILLS_A_SEED = 25
# Each file goes to a host and back, over one connection. Its number is printed only once it is whole.
WRITER = """exec 3<>/dev/tcp/mirror.test/7000
    for n in {1..12}; do
        seq $n 3000 >&3; head -n $((3001 - n)) <&3 > f$n; grep -qx 3000 f$n
        echo $n; [ $((n % 4)) != 0 ] || { git add -A; git commit -qm $n; echo commit $n; }
    done"""


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", range(1000 // KILLS_A_SEED if metafunc.config.getoption("all_faults") else 1))


@pytest.fixture
def stride(request):
    return 1 if request.config.getoption("all_faults") else 10


Member = collections.namedtuple("Member", "role handle")


def family_of(pid, depth=0):
    """berm's processes and all beneath them. A handle cannot come to mean another process, as an id can."""
    try:
        handle = os.pidfd_open(pid)
    except ProcessLookupError:
        return []
    role, children = "other", []
    with contextlib.suppress(OSError):
        name = status_of(pid)["Name"]
        role = {"guest": "guest", "berm-guest": "guest", "berm-gateway": "gateway"}.get(name, role)
        role = ("front", "supervisor")[depth] if name == "berm" and depth < 2 else role
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [Member(role, handle), *(member for child in children for member in family_of(int(child), depth + 1))]


def kill_some(running, roles):
    """Returns the roles that were hit, once all that was alive at that moment has ended."""
    family, hit = family_of(running.process.pid), set()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for member in family:
            if member.role in roles:
                with contextlib.suppress(ProcessLookupError):
                    signal.pidfd_send_signal(member.handle, number)
                    hit.add(member.role)
    for member in family:
        assert select.select([member.handle], [], [], PATIENCE)[0], f"a process ({member.role}) outlived the kill of {roles}"
        os.close(member.handle)
    return hit


def mirror(connection, _):
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while data := connection.recv(65536):
        connection.sendall(data)


def test_no_finished_write_is_lost_to_a_kill_at_any_moment(w, net, seed):
    net.serve(mirror, 7000)

    # The preset starts the gateway before the sandbox, so that kills fall there too.
    def start(name):
        return w.start([w.program, "run", "--name", name, "--allow", "@npm", "--allow", "mirror.test:7000", "--", "bash", "-ec", WRITER])

    began = time.monotonic()
    assert start("control").finish().status == 0
    span, chance, kills = time.monotonic() - began, random.Random(seed), 0
    w.berm("rm", "--force", "control")
    while kills < KILLS_A_SEED:
        if chance.random() < 0.2:
            w.berm("gc", "--all", "--force")  # so that some kills fall while layers are made
        roles = chance.choice([{"supervisor"}, {"guest"}, {"gateway"}, {"front"}, {"front", "supervisor", "guest", "gateway"}])
        running, first_lines = start("t"), []
        if kills == 0:  # so that every seed has one in the midst of the traffic
            roles, first_lines = {"gateway"}, [running.line()]
        else:
            time.sleep(chance.random() * span)
        hit = kill_some(running, roles)
        kills += bool(hit)
        done = running.finish()
        if chance.random() < 0.3:
            # A kill that comes before the exec misses it, and nothing reads its output meanwhile.
            recovery = w.start([w.program, "diff", "t", "--stat"])
            time.sleep(chance.random() * span / 4)
            kill_some(recovery, {"front"})
            recovery.finish()
        wait_until(lambda: not w.own_processes(), "nothing was left running")
        said, story = first_lines + done.out.splitlines(), f"after a kill of {hit}: {done}"
        if said:
            recovered = w.berm("diff", "t", status=None)
            assert recovered.status == 0, f"{recovered}\n{story}"
            written = [int(line) for line in said if line.isdigit()]
            assert w.attempt("git show " + " ".join(f"agent/t:f{number}" for number in written)).out.split() == [
                str(line) for number in written for line in range(number, 3001)], f"{recovered.err}\n{story}"
            assert {line.split()[1] for line in said if not line.isdigit()} <= set(w.host("git log --format=%s agent/t").split()), story
        if w.json("ls"):
            w.berm("rm", "--force", "t")
        w.berm("gc")
        assert_sound(w)
        assert w.host("git status --porcelain; git for-each-ref --format='%(refname)'") == "refs/heads/main", story


@pytest.mark.parametrize("unit", ["blocks", "inodes"])
@pytest.mark.parametrize("step", ["start", "export", "merge"])
@pytest.mark.parametrize("full", ["data", "repository"])
def test_a_disk_may_fill_at_any_write(w, stride, full, step, unit):
    """Each turn leaves a little more room, so the disk fills at a later write, until the step gets through."""
    if full == "data":
        disk = SmallDisk(w, w.data)
    else:
        disk = SmallDisk(w, w.project / ".git", before="cp -a .git ../seed", after="cp -a ../seed/. .git")
    first = w.host(f"{disk.enter} git rev-parse HEAD")
    # A start is refused outright with under 32M free, so the disk has to fill just after berm has looked.
    fills_late = (full, step, unit) == ("data", "start", "blocks")
    berm = disk.berm_that_first_sees_room() if fills_late else [w.program]
    # A start writes so little in the repository that a stride would step over its refs.
    for room in range(0, 2000, 1 if (full, step, unit) == ("repository", "start", "blocks") else stride):
        # So that a start has to store something new in the repository.
        w.write("README.md", f"# turn {room}\n")
        script = f"{FIX}; echo {room} > mine; git add src mine; git commit -qm fix; echo loose {room} > loose; echo ready; read go"
        if step == "start":
            disk.leave(room, unit)
        running = w.start([*berm, "run", "--name", "t", "--disk", "8M", "--", "sh", "-ec", script])
        if step == "export":
            assert running.line() == "ready"
            disk.leave(room, unit)
        done = running.finish(b"go\n")
        has_worked = step == "export" or "ready" in done.out
        if step == "merge":
            assert done.status == 0, done
            disk.leave(room, unit)
            done = w.berm("merge", "t", status=None)
        disk.free()
        story = f"with {room} {unit} left: {done}"
        assert done.status == 0 or re.search("is full|space|disk", done.err), story
        if has_worked:
            merged = w.berm("merge", "t", status=None)
            assert w.attempt(f"{disk.enter} git show HEAD:mine HEAD:loose").out == f"{room}\nloose {room}\n", f"{merged}\n{story}"
        assert w.host(f"{disk.enter} git fsck --strict --no-dangling 2>&1") == "", story
        assert w.host(f"{disk.enter} git status --porcelain") == "M README.md", story
        w.berm("gc", "--all", "--force")
        w.host(f"{disk.enter} sh -ec 'git reset -q --hard {first}; git reflog expire --expire=now --all; git prune'")
        wait_until(lambda: len(w.own_processes()) == 1, "only the disk's holder was left")
        assert not (fills_late and "BERM_DATA_DIR" in done.err), f"the start was refused before any write, {story}"
        # The watchdog ends a slow task on so full a disk, but only one that has started.
        if done.status == 0 or (fills_late and has_worked and "nearly full" in done.err):
            return
    pytest.fail("the step never got through")


def test_a_checkout_that_fills_the_disk_is_explained(w):
    SmallDisk(w, w.data)
    w.host("yes | head -c 41M > large; git add large; git commit -qm large")
    done = w.box("echo ran", "--disk", "8M", status=125)
    assert done.out == "" and re.search("unable to write file '?large'?. The disk may be full: free some space", done.err), done
    w.host("git reset -q --hard HEAD~")
    assert w.box("echo ran", "--disk", "8M").out == "ran\n"


# What makes and confines a sandbox, and nothing that git or the probe needs.
CONFINING = ("unshare,setns,sethostname,setgroups,setresuid,setresgid,setsid,mount,umount2,pivot_root,open_tree,move_mount,mount_setattr,fsopen,fsconfig,"
             "fsmount,capset,prctl,seccomp,close_range,landlock_create_ruleset,landlock_add_rule,landlock_restrict_self")
CONFINEMENT = r"""
    status = dict(line.split(":\t") for line in open("/proc/self/status").read().splitlines() if ":\t" in line)
    mounts = [line.split() for line in open("/proc/self/mountinfo")]
    report({
        "status": [status[name] for name in ("CapEff", "CapPrm", "CapBnd", "CapAmb", "NoNewPrivs", "Seccomp", "Seccomp_filters", "Groups")],
        "ids": [os.getuid(), os.getgid(), os.getsid(1), socket.gethostname()],
        "guest": outcome(open, "/proc/1/environ"),
        "landlock": outcome(open, "/.berm/canary"),
        "mounts": sorted({(mount[4], mount[5]) for mount in mounts})})
"""


def is_as_confined(seen, control):
    """A sandbox does without a file of /etc that cannot be shown."""
    seen_mounts, all_mounts = ({tuple(mount) for mount in one.pop("mounts")} for one in (seen, control))
    return seen == control and all(place.startswith("/etc/") and options.startswith("ro,") for place, options in seen_mounts ^ all_mounts)


def test_with_any_step_of_confinement_failing_the_command_never_starts_weaker(w, stride):
    trace = w.root / "trace"

    def run(*faults):
        return w.start(["strace", "-fqq", "-o", trace, f"--trace={CONFINING}", *faults, w.program, "run", "--rm", "--", *python(CONFINEMENT)]).finish()

    run()
    control = run()
    assert control.status == 0, control
    # strace counts the calls of each process by themselves.
    counts = collections.Counter(re.findall(r"(?m)^(\d+) +(\w+)\(", trace.read_text()))
    steps = sorted({(call, turn) for (_, call), count in counts.items() for turn in range(1, count + 1)})
    assert {"pivot_root", "capset", "seccomp", "mount"} <= {call for call, _ in steps}
    weaker, refusals = [], 0
    for call, turn in steps[::stride]:
        done = run(f"--inject={call}:error=EIO:when={turn}")
        # This probe's failure is how a kernel before 5.19 looks. berm then says what it does without.
        if "the built-in command rules are off" in done.err and re.search(r"NEW_LISTENER.*NULL\).*INJECTED", trace.read_text()):
            continue
        refusals += done.status == 125 and done.out == "" and done.err.startswith("berm: ")
        if (done.out and not is_as_confined(json.loads(done.out), json.loads(control.out))) or (not done.out and done.status != 125):
            weaker.append(f"{re.findall('.*INJECTED.*', trace.read_text())}: {done.status} {done.err} {set(done.out.split('],')) ^ set(control.out.split('],'))}")
    assert not weaker, "\n".join(weaker)
    assert refusals > 0
    assert w.json("ls") == []
    wait_until(lambda: not w.own_processes(), "nothing was left running")
