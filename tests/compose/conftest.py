"""The fixtures of `./dev test compose`. BERM_TEST_IMAGES and BERM_TEST_DEBS name the folders that tools/compose.sh fills."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

from compose_program import use_compose
from internet import Internet, Recorder
from oci_images import Registry
from world import World

collect_ignore = ["app"]


class Archive(Recorder):
    """A flat Debian archive of real packages."""

    def respond(self):
        packages = {path.name.split("_")[0]: path for path in Path(os.environ["BERM_TEST_DEBS"]).glob("*.deb")}
        name = self.path.rsplit("/", 1)[1]
        if name == "Packages":
            self.reply(b"\n".join(subprocess.check_output(["dpkg-deb", "--field", path])
                                  + f"Filename: {package}\nSize: {path.stat().st_size}\nSHA256: {hashlib.sha256(path.read_bytes()).hexdigest()}\n".encode()
                                  for package, path in packages.items()))
        elif name in packages:
            self.reply(packages[name].read_bytes())
        else:
            self.reply(b"", 404)


@pytest.fixture
def w():
    """The application as a project, in the closed network `w.net`. `w.registry` has its images, and `w.archive` is deb.debian.org."""
    world = World(os.path.realpath(tempfile.mkdtemp(prefix="berm-test-", dir="/var/tmp")), os.environ["BERM_PROGRAM"])
    net = world.net = Internet(world)
    try:
        use_compose(world)
        world.archive, world.registry = net.serve_http(Archive), Registry(world).address
        for name in ("base", "postgres", "redis"):
            world.host(f"skopeo --insecure-policy copy -q --dest-tls-verify=false oci:{os.environ['BERM_TEST_IMAGES']}/{name}:1"
                       f" docker://{world.registry}/{name}:1")
        shutil.rmtree(world.project)
        for file in filter(Path.is_file, Path(__file__).with_name("app").iterdir()):
            world.write(file.name, file.read_text().replace("registry.test", world.registry))
        world.host("git init -q")
        yield world
    finally:
        world.close()
        net.close()
