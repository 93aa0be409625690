"""Real work in a sandbox, beside the same work without one."""

import base64
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

from figures import Row, Table, Target, duration
from rig import Rig, Way, take_turns

GOOGLETEST = Path("/usr/src/googletest")
BUILD_ROUNDS = 7
NPM_ROUNDS = 11
PROCESS_STARTS = 2000
PROCESS_ROUNDS = 15
RULES = 2000
RENAMES = 5000
SAVING = f"""const fs = require("fs");
for (let number = 0; number < {RENAMES}; number++) {{
    fs.writeFileSync(`out/${{number}}.new`, "x".repeat(100));
    fs.renameSync(`out/${{number}}.new`, `out/${{number}}.js`);
}}"""


def compare(label: str, bare: Way, boxed: Way, rounds: int, limit: float) -> Row:
    times = take_turns({"bare": bare, "boxed": boxed}, rounds)
    return [label, duration(times["bare"]), duration(times["boxed"]), Target(times["boxed"] / times["bare"], limit)]


def copy_of(rig: Rig, source: Path, name: str) -> Rig:
    return rig.at(Path(shutil.copytree(source, rig.home / name, ignore=shutil.ignore_patterns("cache", "node_modules"))))


def building(rig: Rig) -> Row:
    project = copy_of(rig, GOOGLETEST, "googletest")
    project.commit_all()
    script = ["sh", "-ec", f"cmake -G Ninja -B out; ninja -C out -j{os.cpu_count()}; test -f out/lib/libgmock.a; rm -r out"]
    return compare("Build GoogleTest with CMake and Ninja", project.timed(script), project.timed([*rig.throwaway(), *script]), BUILD_ROUNDS, 1.03)


def serve_packages(cache: Path) -> int:
    """npm's cache has each tarball under its digest."""

    class Registry(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            digest = Path(self.path).stem
            body = (cache / "_cacache/content-v2/sha512" / digest[:2] / digest[2:4] / digest[4:]).read_bytes()
            self.send_response_only(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    server = Server(("127.0.0.1", 0), Registry)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server.server_port


def installing(rig: Rig) -> Row:
    project = copy_of(rig, rig.parts / "npm", "service")
    port = serve_packages(rig.parts / "npm/cache")
    lock = json.loads((project.folder / "package-lock.json").read_text())
    packages = [package for package in lock["packages"].values() if "integrity" in package]
    for package in packages:
        package["resolved"] = f"http://127.0.0.1:{port}/{base64.b64decode(package['integrity'].removeprefix('sha512-')).hex()}.tgz"
    (project.folder / "package-lock.json").write_text(json.dumps(lock))
    project.commit_all()
    script = ["sh", "-ec", "npm ci --cache cache --no-audit --no-fund --ignore-scripts --no-update-notifier; "
                           "npm test --cache cache --no-update-notifier; rm -r cache node_modules"]
    boxed = [*rig.throwaway("--allow-private", f"127.0.0.1:{port}"), *script]
    return compare(f"`npm ci` of {len(packages)} packages, and `npm test`", project.timed(script), project.timed(boxed), NPM_ROUNDS, 1.1)


def starting_processes(rig: Rig) -> Row:
    project = rig.new_project("project")
    loop = f"i=0; while [ $i -lt {PROCESS_STARTS} ]; do /bin/true one two; i=$((i + 1)); done"
    return compare(f"A shell starts `/bin/true` {PROCESS_STARTS:,} times", project.self_timed([], loop),
                   project.self_timed(rig.throwaway(), loop), PROCESS_ROUNDS, 1.1)


def making(rig: Rig) -> Row:
    project = rig.new_project("rules")
    (project.folder / "Makefile").write_text(f"all: $(addprefix out/,$(shell seq {RULES}))\nout/%:\n\t@touch $@\n")
    script = "mkdir out; make -s"
    return compare(f"`make` of {RULES:,} rules that each `touch` a file", project.self_timed([], script, "rm -r out"),
                   project.self_timed(rig.throwaway(), script), PROCESS_ROUNDS, 1.08)


def renaming(rig: Rig) -> Row:
    project = rig.new_project("renames")
    (project.folder / "save.js").write_text(SAVING)
    script = "mkdir out; node save.js"
    return compare(f"Node writes {RENAMES:,} small files, and renames each", project.self_timed([], script, "rm -r out"),
                   project.self_timed(rig.throwaway(), script), PROCESS_ROUNDS, 1.5)


def measure(rig: Rig) -> list[Table]:
    return [Table("work", ["Work", "Unsandboxed", "In berm", "Ratio"],
                  [work(rig) for work in (building, installing, starting_processes, making, renaming)])]
