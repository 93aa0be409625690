"""Measures berm beside bare bubblewrap in one run, in a temporary home. Usage: bench.py BERM MACHINE_PARTS [vm|containers]"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bench_containers
import bench_gateway
import bench_scan
import bench_vm

ROUNDS = 300
WARM_UP = 10
PROCESS_STARTS = 2000
PROCESS_ROUNDS = 15
# The same namespaces, a new /dev, /proc and /tmp, and nothing else.
BUBBLEWRAP = "--unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp true".split()

Environment = dict[str, str]


def make_project(home: Path) -> Environment:
    environment = {"HOME": str(home), "USER": "bench", "PATH": "/usr/local/bin:/usr/bin:/bin"}
    (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.test\n")
    for number in range(50):
        file = home / "project" / f"part{number % 5}" / f"file{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"line {number}\n" * 40)
        # git reads a file again on every status while it is as new as the index.
        os.utime(file, (time.time() - 60, time.time() - 60))
    os.chdir(home / "project")
    subprocess.run("git init -q && git add -A && git commit -qm first", shell=True, check=True, env=environment)
    return environment


def milliseconds_of(command: list[str], environment: Environment) -> float:
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    started = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, environment, file_actions=silence), 0)
    taken = time.perf_counter() - started
    if status != 0:
        subprocess.run(command, env=environment, check=False)
        sys.exit(f"{' '.join(command)} failed")
    return taken * 1000


def measure_starts(commands: dict[str, tuple[list[str], Environment]]) -> dict[str, float]:
    """Median times. The commands take turns, so that a busy moment falls on all alike."""
    times: dict[str, list[float]] = {label: [] for label in commands}
    for _ in range(WARM_UP + ROUNDS):
        for label, (command, environment) in commands.items():
            times[label].append(milliseconds_of(command, environment))
            time.sleep(0.01)  # the kernel finishes taking a sandbox apart after it has ended
    return {label: statistics.median(taken[WARM_UP:]) for label, taken in times.items()}


def measure_process_starts(berm: str, environment: Environment) -> tuple[float, float]:
    """Median times that a shell takes, by its own clock, to start many programs: by itself, and in a sandbox."""
    loop = f"i=0; while [ $i -lt {PROCESS_STARTS} ]; do /bin/true one two; i=$((i + 1)); done"
    shell = ["/bin/sh", "-c", f"began=$(date +%s%N); {loop}; echo $(($(date +%s%N) - began))"]

    def once(command: list[str]) -> float:
        return int(subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout) / 1e6

    rounds = [[once(way) for way in (shell, [berm, "run", "--rm", "--", *shell])] for _ in range(PROCESS_ROUNDS)]
    return statistics.median(bare for bare, _ in rounds), statistics.median(boxed for _, boxed in rounds)


def with_toolchains(environment: Environment) -> Environment:
    folders = [Path(environment["HOME"], name) for name in (".cargo/bin", ".nvm/versions/node/v20/bin", ".local/bin")]
    for folder in folders:
        folder.mkdir(parents=True)
    return {**environment, "PATH": ":".join([*map(str, folders), environment["PATH"]])}


def family_of(pid: int) -> list[int]:
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(member for child in children for member in family_of(int(child)))]


def own_megabytes(command: list[str], environment: Environment) -> float:
    """The resident size of berm's own processes, once the command has printed a line. It counts a shared page once for
    each process that has it."""
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as task:
        assert task.stdout is not None and task.stdout.readline()
        time.sleep(1.5)
        processes = [Path(f"/proc/{pid}") for pid in family_of(task.pid)]
        pages = sum(int((process / "statm").read_text().split()[1]) for process in processes
                    if (process / "comm").read_text().strip() in ("berm", "guest", "berm-gateway"))
        task.communicate(b"\n")
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


Target = tuple[str, float, float]


def machine_targets(berm: str, parts: Path) -> list[Target]:
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="berm-bench-") as home:
        starts = bench_vm.measure(berm, Path(home, "vm"), parts, make_project(Path(home)))
    print(bench_vm.report(starts))
    return [(f"{tier} start, over a bare boot", start.berm / start.bare, bench_vm.MOST_RATIO) for tier, start in starts.items()]


def container_targets(berm: str, parts: Path) -> list[Target]:
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="berm-bench-") as home:
        starts, builds = bench_containers.measure(berm, Path(home, "engines"), parts, make_project(Path(home)))
    print(bench_containers.report(starts, builds))
    return [(f"{tier} start, over the bare engine's", start.berm / start.bare, bench_containers.MOST_RATIO) for tier, start in starts.items()]


def native_targets(berm: str) -> list[Target]:
    with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="berm-bench-") as home:
        plain = make_project(Path(home))
        throwaway = [berm, "run", "--rm", "--", "true"]
        medians = measure_starts({
            "bare bubblewrap": ([shutil.which("bwrap") or "bwrap", *BUBBLEWRAP], plain),
            "berm run --rm -- true": (throwaway, plain),
            "  with an unused --allow": ([berm, "run", "--rm", "--allow", "example.test", "--", "true"], plain),
            "  with --allow @npm": ([berm, "run", "--rm", "--allow", "@npm", "--", "true"], plain),
            "  with three toolchains": (throwaway, with_toolchains(plain)),
            "  keeping a changed file": ([berm, "run", "--", "touch", "new"], plain),
        })
        bare_processes, boxed_processes = measure_process_starts(berm, plain)
        idle = own_megabytes([berm, "run", "--", "sh", "-c", "echo; read line"], plain)
        certificate = bench_gateway.make_certificate(Path(home))
        port = bench_gateway.start_server(certificate)
        trusting = {**plain, "SSL_CERT_FILE": str(certificate), "CURL_CA_BUNDLE": str(certificate)}
        downloads = {scheme: bench_gateway.measure_download(berm, scheme, port, trusting) for scheme in ("https", "http")}
        connected = own_megabytes(bench_gateway.holding_connections(berm, port), plain)
        scan = bench_scan.measure(berm, Path(home, "large"), plain)

    print(f"Start, run and finish in a repository of 50 files; median of {ROUNDS}, as uid {os.getuid()}")
    for label, median in medians.items():
        print(f"  {label:28} {median:6.1f} ms  {median / medians['bare bubblewrap']:5.2f}x")
    print(f"Start {PROCESS_STARTS} processes: {bare_processes:.0f} ms unsandboxed, {boxed_processes:.0f} ms in a sandbox")
    for scheme, download in downloads.items():
        print(f"Download 1 GB over {scheme}; median of {bench_gateway.ROUNDS}")
        for label, seconds in download._asdict().items():
            print(f"  {label.replace('_', ' '):28} {seconds:6.2f} s   {seconds / download.direct:5.2f}x")
    print(bench_scan.report(scan))
    start = medians["berm run --rm -- true"]
    return [
        ("start, over bubblewrap's", start / medians["bare bubblewrap"], 3),
        ("start with an unused --allow, over plain", medians["  with an unused --allow"] / start, 1.05),
        ("process starts, over unsandboxed", boxed_processes / bare_processes, 1.1),
        ("https download, over direct", downloads["https"].tunnel / downloads["https"].direct, 1.25),
        ("http download, over direct", downloads["http"].tunnel / downloads["http"].direct, 1.25),
        ("scan, over git grep", scan.berm.seconds / scan.git_grep.seconds, bench_scan.MOST_RATIO),
        ("MB resident, idle", idle, 15),
        (f"MB resident, {bench_gateway.CONNECTIONS} connections", connected, 64),
    ]


def main(berm: str, parts: str, only: str = "") -> int:
    targets = [] if only else native_targets(berm)
    targets += container_targets(berm, Path(parts)) if only != "vm" else []
    targets += machine_targets(berm, Path(parts)) if only != "containers" else []
    for label, value, most in targets:
        print(f"{label:42} {value:6.2f}  at most {most:<5} {'met' if value <= most else 'MISSED'}")
    return 0 if all(value <= most for _, value, most in targets) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
