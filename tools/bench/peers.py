"""The commands of the other sandboxes. Each is None where it is not installed."""

import json
import shlex
import shutil
from pathlib import Path

from rig import Rig

# The same namespaces as berm, a new /dev, /proc and /tmp, and nothing else.
BUBBLEWRAP = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc --tmpfs /tmp true".split()


def installed(rig: Rig, name: str) -> str | None:
    return shutil.which(name, path=f"{rig.parts}/peers/node_modules/.bin:{rig.environment['PATH']}")


def codex(rig: Rig) -> list[str] | None:
    program = installed(rig, "codex")
    return [program, "sandbox", "--", "true"] if program else None


def sandbox_runtime(rig: Rig) -> list[str] | None:
    settings = rig.home / "srt.json"
    settings.write_text(json.dumps({"network": {"allowedDomains": [], "deniedDomains": []},
                                    "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    program = installed(rig, "srt")
    return [program, "--settings", str(settings), "true"] if program else None


def shell_root(rig: Rig) -> Path:
    """A root of one static file."""
    root = rig.home / "root"
    if not root.exists():
        root.mkdir()
        shutil.copy(rig.parts / "machine/busybox", root / "true")
        (root / "sh").symlink_to("true")
    return root


def rootless_podman(rig: Rig, command: list[str], *options: str) -> list[str]:
    # The benchmark's user has no account, which Podman needs. Making it one costs about 5 ms.
    script = f"""mount -t tmpfs run /run; echo root:x:0:0::/run:/bin/sh > /run/passwd; mount --bind /run/passwd /etc/passwd
        export XDG_RUNTIME_DIR=/run _CONTAINERS_USERNS_CONFIGURED=done _CONTAINERS_ROOTLESS_UID=1000 _CONTAINERS_ROOTLESS_GID=1000 PATH=$PATH:/usr/sbin
        mount -t tmpfs shm /dev/shm; exec podman --root /run/storage --storage-driver vfs --cgroup-manager cgroupfs --events-backend none \\
            --runtime runc run --rm --network none {shlex.join(options)} --rootfs {shell_root(rig)} {shlex.join(command)}"""
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", script]


def worktree_in_podman(rig: Rig, command: list[str], *, keeps_work: bool) -> list[str] | None:
    if not installed(rig, "podman"):
        return None
    tree = rig.home / "worktree"
    steps = [f"git worktree add -q -B peer {tree} HEAD", shlex.join(rootless_podman(rig, command, "-v", f"{tree}:/work", "-w", "/work")),
             *([f"git -C {tree} commit -qam work"] if keeps_work else []), f"git worktree remove --force {tree}"]
    return ["sh", "-ec", "\n".join(steps)]
