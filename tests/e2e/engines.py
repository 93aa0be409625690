"""What the tests of the container tiers and of --docker share."""

import os
import shutil
from pathlib import Path

import pytest

from oci_images import layer_of, need_program
from world import SECRET, wait_until

CONTAINERS = ["gvisor", "podman", "docker"]


def podman_folder():
    """Holds Podman, conmon and crun, under `./dev test podman5`."""
    return os.environ.get("BERM_TEST_PODMAN")


def use_engine(w, tier):
    if tier == "podman" and podman_folder():
        w.env["PATH"] = f"{podman_folder()}:{w.env['PATH']}"
    need_program({"gvisor": "runsc"}.get(tier, tier))
    if tier != "docker":
        return
    if "BERM_TEST_DOCKER" not in os.environ:
        pytest.skip("there is no Docker daemon for the tests: `./dev test` starts one only as root")
    w.env["DOCKER_HOST"] = "unix://" + os.environ["BERM_TEST_DOCKER"]


def start_podman(w):
    """Podman's Docker socket, in namespaces of its own that end with the world."""
    need_program("podman")
    folder = w.root / "podman"
    (folder / "tmp").mkdir(parents=True)  # or it leaves each archive that it loads in /var/tmp
    own = podman_folder()
    podman = f"{own}/podman --runtime {own}/crun --conmon {own}/conmon" if own else "podman --runtime runc"
    script = f"""
        mount -t tmpfs run /run; echo root:x:0:0::/run:/bin/sh > /run/passwd; mount --bind /run/passwd /etc/passwd; mount -t tmpfs shm /dev/shm
        export XDG_RUNTIME_DIR=/run _CONTAINERS_USERNS_CONFIGURED=done _CONTAINERS_ROOTLESS_UID=1000 _CONTAINERS_ROOTLESS_GID=1000
        {podman} --root {folder}/storage --storage-driver vfs --cgroup-manager cgroupfs --events-backend file \\
            --network-config-dir {folder}/networks system service --time 0 unix://{folder}/socket 2> {folder}/log"""
    # In a made-up internet it needs no network of its own, and no proxy.
    network, proxy = ([], {}) if w.prefix else (["--net"], {"https_proxy": f"http://user:{SECRET}@127.0.0.1:1"})
    w.start(["unshare", "--map-root-user", "--mount", *network, "--pid", "--mount-proc", "--kill-child", "sh", "-ec", script],
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR": f"{folder}/tmp", **proxy})
    wait_until((folder / "socket").exists, "Podman's socket appeared")
    w.env["DOCKER_HOST"] = f"unix://{folder}/socket"


def use_socket(w, engine):
    use_engine(w, "docker") if engine == "docker" else start_podman(w)


# The default suite has each test on Docker, and `./dev test containers` on Podman too.
SOCKETS = ["docker", pytest.param("podman", marks=[pytest.mark.unprivileged, pytest.mark.slow])]


def use_compose(w):
    """As Docker's manual installs it for one user. Under `./dev test podman5`, the newest client and Buildx come too."""
    if "BERM_TEST_COMPOSE" not in os.environ:
        pytest.skip("BERM_TEST_COMPOSE names no Docker Compose")
    plugins = w.home / ".docker/cli-plugins"
    plugins.mkdir(parents=True)
    shutil.copy(os.environ["BERM_TEST_COMPOSE"], plugins)
    if own := podman_folder():
        shutil.copy(Path(own, "docker-buildx"), plugins)
        (w.root / "client").mkdir()
        shutil.copy(Path(own, "docker"), w.root / "client")
        w.env["PATH"] = f"{w.root}/client:{w.env['PATH']}"


def in_engine(w, image):
    """Loads it under a name that no other test has, and returns that."""
    name = f"localhost/{w.root.name.lower().replace('_', '0')}:1"
    w.host(f"docker import {w.write(w.root / 'root.tar', layer_of(image))} {name}")
    return name


def left_in_engine(w, owners):
    """The containers, volumes and images that these claims still have."""
    return [found for owner in owners for kind in ("ps -aq", "volume ls -q", "images -aq")
            for found in w.host(f"docker {kind} --filter label=berm.owner={owner}").split()]


def claims_of(w):
    return [path.name for path in (w.data / "containers").glob("*")]
