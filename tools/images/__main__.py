"""Builds OCI images from Debian's packages, for where no registry is in reach. Usage: images FOLDER MIRROR RELEASE [NAME...]

Each image is the layout FOLDER/NAME, with the one tag `1`. mmdebstrap needs root, or a range in /etc/subuid.
"""

import gzip
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The last three are PostgreSQL's compiler for queries, which is half of that image and which it does without.
LEFT_OUT = ["/usr/share/doc/*", "/usr/share/man/*", "/usr/share/info/*", "/usr/share/locale/*/*",
            "/usr/lib/*/libLLVM*", "/usr/lib/*/libz3*", "/usr/lib/postgresql/*/lib/llvmjit*"]


@dataclass(frozen=True)
class Recipe:
    variant: str
    packages: str
    config: dict[str, object]
    user: str = ""  # gets the id 999, as in the official images
    before: str = "true"  # runs before the packages are installed
    after: str = "true"
    entry_point: str = ""
    variables: list[str] = field(default_factory=lambda: [f"PATH={PATH}"])


RECIPES = {
    "base": Recipe(
        "apt", "ca-certificates curl git sudo python3 python3-psycopg2 python3-pytest python3-redis redis-tools", {"Cmd": ["bash"]},
        after="useradd --create-home --uid 1000 --shell /bin/bash dev; echo 'dev ALL=(root) NOPASSWD:ALL' >/etc/sudoers.d/dev"),
    "postgres": Recipe(
        "essential", "postgresql gosu libnss-wrapper",
        {"Cmd": ["postgres"], "ExposedPorts": {"5432/tcp": {}}, "Volumes": {"/var/lib/postgresql/data": {}}, "StopSignal": "SIGINT"},
        user="postgres", entry_point="postgres-entrypoint.sh",
        before="mkdir -p /etc/postgresql-common/createcluster.d; echo create_main_cluster = false >/etc/postgresql-common/createcluster.d/no.conf",
        after="""ln -s /usr/lib/postgresql/*/bin /usr/lib/postgresql/bin
                 echo "listen_addresses = '*'" | tee -a /usr/share/postgresql/*/postgresql.conf.sample
                 install -d -o postgres -g postgres -m 1777 /var/lib/postgresql/data
                 install -d -o postgres -g postgres -m 3777 /run/postgresql
                 rm /etc/ssl/private/*
                 mkdir /docker-entrypoint-initdb.d""",
        variables=[f"PATH=/usr/lib/postgresql/bin:{PATH}", "LANG=C.UTF-8", "PGDATA=/var/lib/postgresql/data"]),
    "redis": Recipe(
        "essential", "redis-server", {"Cmd": ["redis-server"], "ExposedPorts": {"6379/tcp": {}}, "Volumes": {"/data": {}}, "WorkingDir": "/data"},
        user="redis", entry_point="redis-entrypoint.sh", after="install -d -o redis -g redis /data"),
}


def bootstrap(recipe: Recipe, mirror: str, release: str, archive: Path) -> None:
    def inside(script: str) -> str:
        return f'chroot "$1" sh -ec {shlex.quote(script)}'

    user = f"echo {recipe.user}:x:999:999::/var/lib/{recipe.user}:/bin/sh >>/etc/passwd; echo {recipe.user}:x:999: >>/etc/group"
    # Nothing of the machine that built the image stays in it.
    finish = f"echo deb http://deb.debian.org/debian {release} main >/etc/apt/sources.list; rm -f /etc/hostname /etc/resolv.conf"
    command = ["mmdebstrap", f"--variant={recipe.variant}", f"--include={recipe.packages}", "--dpkgopt=force-unsafe-io",
               *(f"--dpkgopt=path-exclude={pattern}" for pattern in LEFT_OUT), "--dpkgopt=path-include=/usr/share/man/man[0-9]",
               "--skip=cleanup/run", f"--essential-hook={inside(recipe.before)}", f"--customize-hook={inside(recipe.after)}",
               f"--customize-hook={inside(finish)}"]
    if recipe.user:
        command.append(f"--essential-hook={inside(user)}")
    if recipe.entry_point:
        command += [f"--customize-hook=upload {Path(__file__).with_name(recipe.entry_point)} /usr/local/bin/docker-entrypoint.sh",
                    f"--customize-hook={inside('chmod 755 /usr/local/bin/docker-entrypoint.sh')}"]
    done = subprocess.run([*command, release, str(archive), mirror], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"mmdebstrap failed:\n{done.stdout[-3000:]}")


def without_devices(archive: Path, kept: Path) -> None:
    with tarfile.open(archive) as source, tarfile.open(kept, "w") as target:
        for entry in source:
            if not entry.name.startswith("./dev/"):
                target.addfile(entry, source.extractfile(entry) if entry.isfile() else None)


def digest_of(data: bytes) -> str:
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def write_layout(folder: Path, layer: bytes, recipe: Recipe) -> None:
    def store(content: object, kind: str) -> dict[str, object]:
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / "blobs" / digest_of(data).replace(":", "/")).write_bytes(data)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest_of(data), "size": len(data)}

    (folder / "blobs/sha256").mkdir(parents=True)
    settings: dict[str, object] = {"Env": recipe.variables, **recipe.config}
    if recipe.entry_point:
        settings["Entrypoint"] = ["docker-entrypoint.sh"]
    config = {"os": "linux", "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
              "config": settings,
              "rootfs": {"type": "layers", "diff_ids": [digest_of(layer)]}, "history": [{"created_by": "mmdebstrap"}]}
    manifest = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": store(config, "config.v1+json"),
                "layers": [store(gzip.compress(layer, 1, mtime=0), "layer.v1.tar+gzip")]}
    entry = store(manifest, "manifest.v1+json") | {"annotations": {"org.opencontainers.image.ref.name": "1"}}
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))


def main(folder: str, mirror: str, release: str, *names: str) -> None:
    for name in names or RECIPES:
        print(f"Building the image {name} from Debian's packages", flush=True)
        with tempfile.TemporaryDirectory(dir="/var/tmp", prefix="berm-image-") as scratch:
            whole, layer = Path(scratch, "whole.tar"), Path(scratch, "layer.tar")
            bootstrap(RECIPES[name], mirror, release, whole)
            without_devices(whole, layer)
            shutil.rmtree(Path(folder, name), ignore_errors=True)
            write_layout(Path(folder, name), layer.read_bytes(), RECIPES[name])


if __name__ == "__main__":
    main(*sys.argv[1:])
