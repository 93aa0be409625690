"""Times a machine's start to its first command, beside a bare boot of the same kernel to a shell."""

import os
import statistics
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

ROUNDS = 9
MOST_RATIO = 1.5
# A larger machine takes longer to boot either way, which would flatter the ratio.
MEMORY = "1G"
SHARED_OPTIONS = ("-machine", "-accel", "-cpu", "-smp", "-m", "-append")


class Start(NamedTuple):
    bare: float
    berm: float
    accelerator: str


def make_initramfs(folder: Path, busybox: Path) -> Path:
    folder.mkdir()
    (folder / "sh").write_bytes(busybox.read_bytes())
    (folder / "init").write_text("#!/sh\necho started; reboot -f\n")
    for name in ("sh", "init"):
        (folder / name).chmod(0o755)
    archive = subprocess.run([busybox, "cpio", "-o", "-H", "newc"], input=b"sh\ninit\n", cwd=folder, capture_output=True, check=True)
    (folder / "initramfs").write_bytes(archive.stdout)
    return folder / "initramfs"


def monitor_beneath(pid: int) -> list[str]:
    words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    if "-machine" in words:
        return words
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [word for child in children for word in monitor_beneath(int(child))]


def bare_boot(task: list[str], environment: dict[str, str], kernel: Path, initramfs: Path) -> list[str]:
    """The board, processor, memory and kernel line of berm's own machine, with none of its devices or confinement."""
    with subprocess.Popen([*task, "echo; read line"], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as running:
        assert running.stdout is not None and running.stdout.readline(), running.communicate()
        words = monitor_beneath(running.pid)
        running.communicate(b"\n")
    shared = [word for option in SHARED_OPTIONS for word in words[words.index(option):][:2]]
    shared[-1] += " rdinit=/init"
    return [words[0], *shared, *"-nodefaults -no-reboot -display none -serial stdio".split(), "-kernel", str(kernel), "-initrd", str(initramfs)]


def seconds_to_start(command: list[str], environment: dict[str, str]) -> float:
    began = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as running:
        assert running.stdout is not None and any(b"started" in line for line in running.stdout), running.communicate()
        taken = time.perf_counter() - began
        running.communicate()
    return taken


def measure(berm: str, folder: Path, parts: Path, environment: dict[str, str]) -> dict[str, Start]:
    """`parts` has kernel.deb and busybox. The runs take turns."""
    emulate = "" if os.access("/dev/kvm", os.R_OK | os.W_OK) else "1"
    environment = {**environment, "BERM_VM_DIR": str(folder), "BERM_VM_EMULATE": os.environ.get("BERM_VM_EMULATE", emulate), "PATH": "/usr/bin:/bin"}
    subprocess.run([berm, "vm", "setup", "--kernel", parts / "kernel.deb"], env=environment, check=True)
    initramfs = make_initramfs(folder / "bare", parts / "busybox")
    starts = {}
    for tier in ("microvm", "vm"):
        task = [berm, "run", "--rm", "--isolation", tier, "--memory", MEMORY, "--", "/bin/sh", "-c"]
        bare = bare_boot(task, environment, next(folder.glob("kit-*/kernel")), initramfs)
        rounds = [[seconds_to_start(way, environment) for way in (bare, [*task, "echo started"])] for _ in range(ROUNDS)]
        starts[tier] = Start(statistics.median(one[0] for one in rounds), statistics.median(one[1] for one in rounds),
                             bare[bare.index("-accel") + 1].split(",")[0])
    return starts


def report(starts: dict[str, Start]) -> str:
    return "\n".join([f"Start a machine of {MEMORY} to its first command; median of {ROUNDS}", *(
        f"  {tier + ', ' + start.accelerator:28} {start.berm:6.2f} s   bare boot {start.bare:.2f} s" for tier, start in starts.items())])
