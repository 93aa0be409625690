"""Times a machine's start to its first command, beside a bare boot of the same kernel to a shell."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

from figures import Row, Table, Target, duration
from rig import Rig, Way, children_of, take_turns

ROUNDS = 9
# A larger machine takes longer to boot either way, which would flatter the ratio.
MEMORY = "1G"
SHARED_OPTIONS = ("-machine", "-accel", "-cpu", "-smp", "-m")


def make_initramfs(folder: Path, busybox: Path) -> Path:
    folder.mkdir()
    (folder / "sh").write_bytes(busybox.read_bytes())
    (folder / "init").write_text("#!/sh\necho started; reboot -f\n")
    for name in ("sh", "init"):
        (folder / name).chmod(0o755)
    archive = subprocess.run([busybox, "cpio", "-o", "-H", "newc"], input=b"sh\ninit\n", cwd=folder, capture_output=True, check=True)
    (folder / "initramfs").write_bytes(archive.stdout)
    return folder / "initramfs"


def monitors_beneath(pid: int) -> dict[int, list[str]]:
    words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
    if "-machine" in words:
        return {pid: words}
    return {monitor: words for child in children_of(pid) for monitor, words in monitors_beneath(child).items()}


def bare_boot(rig: Rig, task: list[str], kernel: Path, initramfs: Path) -> list[str]:
    """The board, processor, memory and kernel line of berm's own machine, with none of its devices or confinement."""
    with rig.start([*task, "cat /proc/cmdline; read line"]) as running:
        assert running.stdout is not None
        kernel_line = running.stdout.readline().decode().strip()
        [words] = monitors_beneath(running.pid).values()
        running.communicate(b"\n")
    shared = [word for option in SHARED_OPTIONS for word in words[words.index(option):][:2]]
    shared += ["-append", f"{kernel_line} rdinit=/init"]
    return [words[0], *shared, *"-nodefaults -no-reboot -display none -serial stdio".split(), "-kernel", str(kernel), "-initrd", str(initramfs)]


def starting(rig: Rig, command: list[str]) -> Way:
    def once() -> float:
        began = time.perf_counter()
        with rig.start(command) as running:
            assert running.stdout is not None and any(b"started" in line for line in running.stdout), running.communicate()
            taken = time.perf_counter() - began
            running.communicate()
        return taken

    return once


def restores_in(rig: Rig, command: list[str]) -> int:
    """Counts the monitors that the command starts. A machine lasts far longer than the pause between two looks."""
    monitors: dict[int, list[str]] = {}
    with rig.start(command) as running:
        while running.poll() is None:
            with contextlib.suppress(OSError):  # a process has just ended
                monitors |= monitors_beneath(running.pid)
            time.sleep(0.005)
        assert running.returncode == 0, running.communicate()
    assert all("-incoming" in words for words in monitors.values()), "a machine was booted"
    return len(monitors)


def measure(rig: Rig) -> list[Table]:
    folder = rig.home / "vm"
    emulate = os.environ.get("BERM_VM_EMULATE", "" if os.access("/dev/kvm", os.R_OK | os.W_OK) else "1")
    project = rig.new_project("project").with_variables(BERM_VM_DIR=str(folder), BERM_VM_EMULATE=emulate, PATH="/usr/bin:/bin")
    project.run([rig.berm, "vm", "setup", "--kernel", str(rig.parts / "machine/kernel.deb")])
    initramfs = make_initramfs(folder / "bare", rig.parts / "machine/busybox")
    rows: list[Row] = []
    branches: list[Row] = []
    for tier in ("microvm", "vm"):
        task = [*rig.throwaway("--isolation", tier, "--memory", MEMORY), "/bin/sh", "-c"]
        boot = bare_boot(project, task, next(folder.glob("kit-*/kernel")), initramfs)
        bare, berm = take_turns({"bare": starting(project, boot), "berm": starting(project, [*task, "echo started"])}, ROUNDS, warm_up=0).values()
        rows.append([f"`{tier}`", "KVM" if "kvm" in boot[boot.index("-accel") + 1] else "Emulation", duration(bare), duration(berm), Target(berm / bare, 0.25)])
        keeping = [word for word in task if word != "--rm"]
        plain, kept = take_turns({"plain": project.timed([*task, "touch new"]), "kept": project.timed([*keeping, "touch new"])}, ROUNDS).values()
        branches.append([f"`{tier}`", Target(restores_in(project, [*keeping, "touch new"]), 2), duration(plain), duration(kept), f"{kept / plain:.2f}"])
    return [Table("vm", ["Tier", "Under", "A bare boot", "berm", "Ratio"], rows),
            Table("vm-branch", ["Tier", "Restores for a branch", "`berm run --rm -- touch new`", "The same with a branch", "Ratio"], branches)]
