"""Times a task with PostgreSQL and Redis until it is ready, beside `docker compose up --wait` on the same file."""

import os
import shutil
import subprocess
import time

from figures import Table, Target, duration
from rig import Rig, await_line, take_turns

ROUNDS = 15
REGISTRY = "127.0.0.1:5000"  # the benchmarks have a network of their own


def fill_caches(project: Rig) -> None:
    """berm pulls from a registry, which is gone before anything is timed. The daemon has no network, so it is handed the images."""
    settings = project.home / "registry.yml"
    settings.write_text(f"version: 0.1\nstorage: {{filesystem: {{rootdirectory: {project.home}/registry}}}}\nhttp: {{addr: '{REGISTRY}'}}\n")
    with subprocess.Popen(["docker-registry", "serve", settings], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as registry:
        try:
            project.run(f"curl --silent --retry 30 --retry-connrefused --retry-delay 1 http://{REGISTRY}/v2/")
            for name in ("postgres", "redis"):
                copy = f"skopeo --insecure-policy copy --dest-tls-verify=false oci:{project.parts}/images/{name}:1"
                project.run(f"{copy} docker://{REGISTRY}/{name}:1 && {copy} --dest-daemon-host $DAEMON docker-daemon:{REGISTRY}/{name}:1")
            project.run([*project.throwaway("--compose", "compose.yaml"), "true"])
        finally:
            registry.terminate()


def measure(rig: Rig) -> list[Table]:
    if "DOCKER_HOST" not in os.environ:
        print("compose: not measured, since only root can start the Docker daemon to compare with")
        return []
    project = rig.at(rig.home / "links").with_variables(PATH=f"{rig.parts}/compose:{rig.environment['PATH']}", DAEMON=os.environ["DOCKER_HOST"],
                                                        DOCKER_HOST=f"unix://{rig.home}/no-engine")
    shutil.copytree(rig.parts / "app", project.folder)
    project.run(f"sed -i s/registry.test/{REGISTRY}/ compose.yaml")
    project.commit_all()
    fill_caches(project)
    docker = project.with_variables(DOCKER_HOST=os.environ["DOCKER_HOST"])
    compose = str(rig.parts / "compose/docker-compose")

    def with_docker() -> float:
        taken = docker.seconds_of([compose, "up", "--wait"])
        docker.run([compose, "down", "--volumes"])
        return taken

    def with_berm() -> float:
        # Neither server listens on TCP until it is ready, so the line also proves that berm waited.
        command = [*project.throwaway("--compose", "compose.yaml"), "bash", "-ec", ": </dev/tcp/db/5432 </dev/tcp/cache/6379; echo ready"]
        began = time.perf_counter()
        task = project.start(command)
        await_line(task)
        taken = time.perf_counter() - began
        task.communicate()
        return taken

    times = take_turns({"docker": with_docker, "berm": with_berm}, ROUNDS)
    return [Table("compose", ["Services", "`docker compose up --wait`", "berm", "Ratio"],
                  [["PostgreSQL and Redis", duration(times["docker"]), duration(times["berm"]), Target(times["berm"] / times["docker"], 1.3)]])]
