"""Small images, made from Debian's static busybox, and a real registry to serve them.

A layer is a dict from a path to its content: text or bytes for a file, None for a folder, or a Special."""

import gzip
import hashlib
import io
import json
import os
import re
import shutil
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest

from world import wait_until

APPLETS = "sh cat ls echo env id touch mkdir rm sleep httpd true stat grep wc uname dd ip tr nc"


class Special(NamedTuple):
    kind: bytes
    target: str = ""
    mode: int = 0o777


def link(target):
    return Special(tarfile.SYMTYPE, target)


def need_program(name):
    if not shutil.which(name, path="/usr/local/bin:/usr/bin:/bin"):
        pytest.skip(f"{name} is not installed")


def busybox(more_applets=""):
    if "BERM_TEST_BUSYBOX" not in os.environ:
        pytest.skip("BERM_TEST_BUSYBOX names no static busybox")
    return {"usr/bin/busybox": Path(os.environ["BERM_TEST_BUSYBOX"]).read_bytes(), "bin": link("usr/bin"), "tmp": None,
            "etc/release": "one\n", **{f"usr/bin/{name}": link("busybox") for name in f"{APPLETS} {more_applets}".split()}}


def layer_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if content is None or isinstance(content, Special):
                entry.type, entry.linkname, entry.mode = content or (tarfile.DIRTYPE, "", 0o755)
                content = b""
            data = content.encode() if isinstance(content, str) else content
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def layout(folder, *layers, env=(), architecture=None, settings=None):
    """Writes an OCI layout with the one tag `1`. A layer may be bytes already. `settings` are more of its configuration, such as Cmd."""
    def store(data, kind):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        (folder / "blobs/sha256" / digest_of(data)[7:]).write_bytes(data)
        return {"mediaType": f"application/vnd.oci.image.{kind}", "digest": digest_of(data), "size": len(data)}

    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)
    packed = [layer if isinstance(layer, bytes) else layer_of(layer) for layer in layers]
    config = {"os": "linux", "architecture": architecture or {"x86_64": "amd64", "aarch64": "arm64"}[os.uname().machine],
              "config": {"Env": list(env), **(settings or {})}, "rootfs": {"type": "layers", "diff_ids": [digest_of(data) for data in packed]}}
    manifest = {"schemaVersion": 2, "mediaType": "application/vnd.oci.image.manifest.v1+json", "config": store(config, "config.v1+json"),
                "layers": [store(gzip.compress(data, 1, mtime=0), "layer.v1.tar+gzip") for data in packed]}
    entry = store(manifest, "manifest.v1+json") | {"annotations": {"org.opencontainers.image.ref.name": "1"}}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [entry]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return folder


def largest_blob(folder, pattern="*"):
    return max((path for path in folder.rglob(pattern) if path.is_file()), key=lambda path: path.stat().st_size)


class Registry:
    """Debian's docker-registry, on the loopback. It ends with the world."""

    def __init__(self, w):
        need_program("docker-registry")
        need_program("skopeo")
        self.world, self.folder, self.log = w, w.root / "registry", w.root / "registry.log"
        settings = w.write(w.root / "registry.yml",
                           f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {self.folder}}}}}\nhttp: {{addr: '127.0.0.1:0'}}\n")
        self.log.touch()
        w.start(["sh", "-c", f"exec docker-registry serve {settings} >> {self.log} 2>&1"])
        self.address = wait_until(lambda: re.search(r"listening on ([\d.:]+)", self.log.read_text()), "the registry listened")[1]

    def push(self, name, *layers, **settings):
        source = layout(self.world.root / "pushed", *layers, **settings)
        self.world.host(f"skopeo --insecure-policy copy -q --dest-tls-verify=false --dest-creds a:b oci:{source}:1 docker://{self.address}/{name}")
        return f"{self.address}/{name}"

    def requests(self):
        return self.log.read_text().count('"GET ')
