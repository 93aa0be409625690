"""Limits. Every load is bounded, so that a limit that fails does no harm."""

import os
import re
from pathlib import Path

import pytest
from probes import inside, outside, processes_named, python
from world import wait_until

FORK_UP_TO_60 = """
    reader, writer = os.pipe()
    def start():
        if os.fork() == 0:
            os.close(writer)
            os._exit(len(os.read(reader, 1)))
    results = [outcome(start) for _ in range(60)]
    report([results.count("ok"), results[-1]])
"""


def limited(w, command, *options, status=None):
    """Runs the task `mine`, whose first act is to make a file."""
    return w.berm("run", "--name", "mine", *options, "--", "sh", "-c", 'echo work > kept; exec "$@"', "-", *command,
                  status=status)


def assert_reported_and_work_kept(w, words):
    assert any(event["kind"] == "limit" and words in event["subject"] for event in w.events("mine"))
    assert w.host("git show agent/mine:kept") == "work"


def features(w):
    return w.json("show", "mine")["features"]


def hold(code, seconds=20):
    """Keeps what `code` took for long enough that a watchdog must see it."""
    return python(f"import time\n{code}\ntime.sleep({seconds})\nprint('survived')")


def test_the_defaults_leave_half_of_the_machine(w):
    assert re.search(r"Max processes +409\d ", w.box("cat /proc/self/limits", "--name", "mine").out)
    shown = features(w)

    def size(text):
        number, unit = re.match(r"([\d.]+)([KMGT]) by ", text).groups()
        return float(number) * 1024 ** " KMGT".index(unit)

    assert size(shown["memory"]) == pytest.approx(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2, rel=0.1)
    disk = os.statvfs(w.data)
    assert size(shown["disk"]) == pytest.approx(disk.f_bavail * disk.f_frsize / 2, rel=0.2)
    assert shown["pids"] == "4096 by rlimit"


@pytest.mark.parametrize("load", [
    "data = b'x' * (160 << 20)",
    "import mmap\ndata = mmap.mmap(-1, 160 << 20)\nfor _ in range(160): data.write(b'x' * (1 << 20))",
    "file = os.memfd_create('load')\nfor _ in range(160): os.write(file, b'x' * (1 << 20))"],
    ids=["private", "shared", "memfd"])
def test_a_process_over_the_memory_limit_is_killed(w, load):
    assert w.berm("run", "--rm", "--", *hold(load, 0)).out == "survived\n"
    done = limited(w, hold(load), "--memory", "64M", status=137)
    assert done.out == "" and "the memory limit of 64M was reached" in done.err and "--memory" in done.err
    assert_reported_and_work_kept(w, "memory limit")


def test_the_memory_limit_counts_all_processes_together(w):
    four = ["sh", "-c", 'for n in 1 2 3 4; do ("$@" || kill $$) & done; wait', "-", *hold("data = b'x' * (40 << 20)")]
    assert "survived" not in limited(w, four, "--memory", "100M").out
    assert_reported_and_work_kept(w, "memory limit")


def test_shared_memory_that_nothing_maps_cannot_pass_the_memory_limit(w):
    # The segments belong to the task's IPC namespace, and go with it.
    probe = python("""
        import time
        libc.shmat.restype = ctypes.c_void_p
        segments = []
        while len(segments) < 20 and (segment := libc.shmget(0, 8 << 20, 0o600)) >= 0:
            address = ctypes.c_void_p(libc.shmat(segment, None, 0))
            ctypes.memset(address, 1, 8 << 20)
            libc.shmdt(address)
            segments.append(segment)
        held = lambda: len(open("/proc/sysvipc/shm").readlines()) - 1
        for _ in range(int(sys.argv[1])):
            time.sleep(0.1 * (held() == 20))
        print("all held" if held() == 20 else "refused")
    """)
    assert w.berm("run", "--rm", "--", *probe, 0).out == "all held\n"
    done = limited(w, [*probe, 100], "--memory", "64M")
    assert done.out == "refused\n" or (done.status == 137 and "memory limit" in done.err), done


def test_memory_that_is_only_reserved_or_is_shared_by_forks_is_not_held_against_a_task(w):
    load = ("import mmap\nspace = mmap.mmap(-1, 2 << 30, mmap.MAP_PRIVATE)\n"
            "data = b'x' * (40 << 20)\nos.fork(); os.fork()")
    done = limited(w, ["sh", "-c", '"$@" | cat', "-", *hold(load, 0.5)], "--memory", "100M", status=0)
    assert done.out == "survived\n" * 4 and "limit" not in done.err


def test_files_in_memory_are_bounded_by_the_memory_limit(w):
    fill = "head -c 50M /dev/zero > /dev/shm/load"
    w.box(fill)
    assert "No space left on device" in w.box(fill, "--memory", "64M", status=1).err


def test_forks_stop_at_the_process_limit(w, tier):
    assert inside(w, FORK_UP_TO_60) == [60, "ok"]
    # A pod's sidecar and its stream are of the same user.
    assert inside(w, FORK_UP_TO_60, "--pids", "20") == [17 if tier == "kubernetes" else 19, "EAGAIN"]


def test_a_task_at_its_process_limit_can_be_stopped_and_holds_up_no_other(w):
    full = w.start([w.program, "run", "--name", "mine", "--pids", "20", "--", *python(FORK_UP_TO_60 + "    input()")])
    assert full.line() == '[19, "EAGAIN"]'
    assert inside(w, FORK_UP_TO_60, "--pids", "20") == [19, "EAGAIN"]
    w.berm("stop", "mine")
    assert full.finish().status == 143
    assert processes_named(w, "python3") == []


def test_the_command_cannot_raise_its_limits(w):
    probe = """
        import resource
        def raised(kind):
            soft, hard = resource.getrlimit(kind)
            try:
                resource.setrlimit(kind, (soft, hard + 1))
            except ValueError:
                return [hard, "refused"]
        report([raised(resource.RLIMIT_NPROC), raised(resource.RLIMIT_FSIZE)])
    """
    assert inside(w, probe, "--pids", "20", "--disk", "8M") == [[21, "refused"], [8 << 20, "refused"]]


def test_one_runaway_file_stops_at_the_disk_limit(w):
    load = ["sh", "-c", "exec head -c 30M /dev/zero > /tmp/log"]
    w.berm("run", "--rm", "--", *load)
    done = limited(w, load, "--disk", "8M")
    assert done.status in (137, 153) and "disk limit of 8M" in done.err
    assert_reported_and_work_kept(w, "disk limit")


@pytest.mark.parametrize("folder, afterwards", [
    ("node_modules", ""), ("/tmp", ""), ("~", ""), ("/tmp", "os.remove(file.name)"), ("~", "os.chmod('.', 0o300)")],
    ids=["project", "tmp", "home", "deleted", "unreadable"])
def test_many_files_end_the_task_at_the_disk_limit(w, folder, afterwards):
    load = (f"os.chdir(os.path.expanduser('{folder}'))\nfiles = [open(str(n), 'wb', 0) for n in range(8)]\n"
            f"for file in files: file.write(bytes(3 << 20)); {afterwards}")
    assert w.berm("run", "--rm", "--", *hold(load, 0)).out == "survived\n"
    done = limited(w, hold(load), "--disk", "8M", status=137)
    assert done.out == "" and "the disk limit of 8M was reached" in done.err
    assert_reported_and_work_kept(w, "disk limit")


def test_what_the_project_already_holds_does_not_count_against_the_disk_limit(any_workspace):
    w = any_workspace
    w.write("node_modules/large", b"x" * (12 << 20))
    assert limited(w, hold("", 1.3), "--disk", "8M", status=0).out == "survived\n"


def test_endless_output_does_not_fill_the_disk(w):
    w.host(f"{w.program} run --name mine -- sh -c 'head -c 150M /dev/zero; echo last' > /dev/null")
    assert int(w.host(f"du -sm {w.data}").split()[0]) < 75


def cpu_quota(pid):
    """The share of a core that the process's control groups allow it."""
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        folder = Path(f"/sys/fs/cgroup/{controllers}{group}")
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            if (folder / names[0]).exists():
                quota, period = " ".join((folder / name).read_text() for name in names).split()
                return int(quota) / int(period)
    return None


def test_one_core_is_enforced_by_the_means_that_show_names(w):
    widen = "os.sched_setaffinity(0, range(1024)); report(len(os.sched_getaffinity(0)))"
    assert outside(w, widen) >= len(os.sched_getaffinity(0))
    w.box_in_background("exec cat", "--name", "mine", "--cpus", "1")
    (command,) = wait_until(lambda: processes_named(w, "cat"), "the command started")
    if features(w)["cpus"] == "1 by cgroup":
        assert cpu_quota(command) == 1
    else:
        assert features(w)["cpus"] == "1 by affinity"
        assert w.berm("exec", "mine", "--", *python(widen)).out == "1\n"
        assert len(os.sched_getaffinity(command)) == 1


def test_half_a_core_is_enforced_or_refused(w):
    task = w.start([w.program, "run", "--cpus", "0.5", "--", "cat"])
    wait_until(lambda: processes_named(w, "cat") or task.process.poll() is not None, "it started or was refused")
    if task.process.poll() is None:
        assert cpu_quota(*processes_named(w, "cat")) == 0.5
    else:
        done = task.finish()
        assert done.status == 125 and "a fraction of a core cannot be enforced" in done.err


def test_an_io_limit_is_enforced_or_refused(w):
    task = w.start([w.program, "run", "--io", "1M", "--", "cat"])
    wait_until(lambda: processes_named(w, "cat") or task.process.poll() is not None, "it started or was refused")
    if task.process.poll() is None:
        (command,) = processes_named(w, "cat")
        group = Path(f"/proc/{command}/cgroup").read_text().split("0::")[-1].strip()
        assert "rbps=1048576 wbps=1048576" in Path(f"/sys/fs/cgroup{group}/io.max").read_text()
    else:
        done = task.finish()
        assert done.status == 125 and "--io cannot be enforced here" in done.err
        assert w.json("ls") == []


def test_no_control_group_is_left_behind(w):
    task = w.box_in_background("exec cat", "--cpus", "1")
    (command,) = wait_until(lambda: processes_named(w, "cat"), "the command started")
    theirs, ours = (set(Path(f"/proc/{pid}/cgroup").read_text().split()) for pid in (command, "self"))
    groups = [Path("/sys/fs/cgroup/" + "".join(line.split(":", 2)[1:])) for line in theirs - ours]
    assert all(group.is_dir() for group in groups)
    assert bool(groups) == ("by cgroup" in str(w.json("show")["features"]))
    task.finish()
    assert [group for group in groups if group.exists()] == []


@pytest.mark.parametrize("script, output", [
    ("trap 'echo tidied; exit 0' TERM; sleep 1000 & wait", "tidied\n"), ("trap '' TERM; sleep 1000", ""),
    ("kill -STOP $$", "")], ids=["obeys", "ignores", "stopped"])
def test_the_time_limit_ends_any_command_and_keeps_its_work(w, script, output):
    done = limited(w, ["sh", "-c", script], "--timeout", "1s", status=124)
    assert done.out == output and "reached its time limit" in done.err
    assert_reported_and_work_kept(w, "time limit")
    assert processes_named(w, "sleep") == []


def test_the_time_limit_holds_while_nobody_reads_the_output(w):
    task = w.box_in_background("exec yes", "--name", "mine", "--timeout", "1s")
    wait_until(lambda: not processes_named(w, "yes") and w.json("show", "mine")["state"] == "finished", "it ended")
    assert task.finish().status == 124


def test_a_command_within_its_limits_is_left_alone(w):
    done = limited(w, ["true"], "--timeout", "1h", "--memory", "64M", "--disk", "8M", "--pids", "5", status=0)
    assert "limit" not in done.err
    assert [features(w)[name].split()[0] for name in ("memory", "disk", "pids")] == ["64M", "8M", "5"]


@pytest.mark.parametrize("option, value", [
    ("--memory", "lots"), ("--memory", "1K"), ("--memory", "99999999999999999999G"), ("--disk", "0"), ("--pids", "0"),
    ("--pids", "1.5"), ("--cpus", "0"), ("--cpus", "nan"), ("--io", "fast"), ("--timeout", "soon"), ("--timeout", "0")])
def test_a_bad_limit_is_explained_and_starts_nothing(w, option, value):
    done = w.box("echo ran", option, value, status=125)
    assert done.err.startswith(f"berm: {option}: ") and done.out == ""
    assert w.json("ls") == []
