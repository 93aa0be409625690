"""A web application whose tests need real PostgreSQL and Redis goes from red to green, in two loops at once."""

import json
import subprocess
from pathlib import Path

from world import wait_until

NAMES = ("apple", "cherry")
PATIENCE = 900
VERIFY = "python3 -m pytest -q"

# Each round mends one fault, and only if the prompt shows that test to fail. The first also stores the task's name, and waits.
AGENT = """
if [ "$BERM_ROUND" = 1 ]; then
    python3 -c "import links; links.shorten('row-of-$0'); links.visits.set('key-of-$0', 1); links.visits.save()"
    echo stored
    until [ -e /tmp/go-on ]; do sleep 0.1; done
    grep -q test_a_page_keeps_its_short_link "$BERM_PROMPT_FILE"
    sed -i 's/RETURNING/ON CONFLICT (url) DO UPDATE SET url = excluded.url &/' links.py
else
    grep -q test_every_visit_counts "$BERM_PROMPT_FILE"
    sed -i 's/visits.set(link, 1)/visits.incr(link)/' links.py
fi
"""
STORED = "import links; print(*links.query('SELECT url FROM links'), *(key.decode() for key in links.visits.keys()))"


def descendants(pid):
    """Each process's name, by its id."""
    table = [line.split(None, 2) for line in subprocess.check_output(["ps", "-eo", "pid=,ppid=,comm="], text=True).splitlines()]
    found = {str(pid): ""}
    while more := {child: name for child, parent, name in table if parent in found and child not in found}:
        found |= more
    return found


def names_on_disk(w, processes, program):
    """The tasks whose data the host finds in the working folder of that server, which is where both keep their files."""
    server = next(pid for pid, name in processes.items() if name == program)
    return [name for name in NAMES if w.attempt(f"grep -rqa -e -of-{name} /proc/{server}/cwd/").status == 0]


def servers_of(w):
    """Whoever their parent now is. A sandbox's mounts name the world's folder."""
    listed = w.attempt("pgrep -x 'postgres|redis-server'").out.split()
    return [pid for pid in listed if w.attempt(f"grep -qF {w.root} /proc/{pid}/mountinfo").status == 0]


def goes_green_twice_at_once(w, *options):
    loops = {name: w.start([w.program, "loop", "--name", name, "--verify", VERIFY, *options, "-p", "Mend the tests", "--", "sh", "-ec", AGENT, name])
             for name in NAMES}
    for loop in loops.values():
        assert loop.process.stdout.readline() == b"stored\n", loop.finish()

    processes = {name: descendants(loop.process.pid) for name, loop in loops.items()}
    for name in NAMES:
        assert w.berm("exec", name, "--", "python3", "-c", STORED).out == f"row-of-{name} key-of-{name}\n"
        assert names_on_disk(w, processes[name], "postgres") == names_on_disk(w, processes[name], "redis-server") == [name]
    assert servers_of(w)
    assert w.host("ss -Hltn '( sport = 5432 or sport = 6379 )'") == ""

    for name in NAMES:
        w.berm("exec", name, "--", "touch", "/tmp/go-on")
    for name, loop in loops.items():
        done = loop.finish(patience=PATIENCE)
        assert done.status == 0 and "green after 2 rounds" in done.err, done
        assert w.json("show", name)["verdict"] == "passed"
        assert w.host(f"git diff --name-only main agent/{name}") == "links.py"

    wait_until(lambda: not any(Path("/proc", pid).exists() for own in processes.values() for pid in own), "the first round's processes ended")
    assert servers_of(w) == []
    # A task keeps its volumes for as long as it can be resumed, and setup's are part of its layer. A clean room keeps none.
    databases = f"find {w.root} -name layers -prune -o -name pg_control -print"
    assert len(w.host(databases).splitlines()) == len(NAMES)
    w.berm("merge", NAMES[0])
    assert "visits.incr" in (w.project / "links.py").read_text()
    for task in w.json("ls"):
        w.berm("rm", "--force", task["name"])
    assert w.host(f"{databases} -o -name dump.rdb -print") == ""


def test_with_a_compose_file(w):
    w.write("berm.toml", f'image = "{w.registry}/base:1"\ncompose = "compose.yaml"\n')
    w.host("git add -A && git commit -qm first")
    w.berm("trust", "--yes")
    without = w.box(VERIFY, "--rm", "--compose", "none", status=1)
    assert "4 failed" in without.out, without
    goes_green_twice_at_once(w)


def test_with_a_devcontainer_that_has_a_dockerfile_a_feature_and_sudo(w):
    w.write(".devcontainer/Dockerfile", f"""FROM {w.registry}/base:1
RUN echo 'deb [trusted=yes] http://deb.debian.org/debian ./' >/etc/apt/sources.list && apt-get update && apt-get install -y tree
""")
    w.write(".devcontainer/tool/devcontainer-feature.json",
            json.dumps({"id": "tool", "version": "1.0.0", "options": {"package": {"type": "string", "default": "none"}}}))
    w.write(".devcontainer/tool/install.sh", "#!/bin/sh\n./not-executable.sh\n")
    w.write(".devcontainer/tool/not-executable.sh", 'apt-get update && apt-get install -y "$PACKAGE"\n')
    w.write(".devcontainer/compose.yaml", """services:
  app:
    build: .devcontainer
    command: sleep infinity
    volumes: [".:/workspace"]
    depends_on: {db: {condition: service_healthy}, cache: {condition: service_healthy}}
""")
    w.write(".devcontainer/devcontainer.json", json.dumps({
        "dockerComposeFile": ["../compose.yaml", "compose.yaml"], "service": "app", "workspaceFolder": "/workspace", "remoteUser": "dev",
        "features": {"./tool": {"package": "hello"}}, "postCreateCommand": "sudo apt-get update && sudo apt-get install -y figlet"}))
    w.host("git add -A && git commit -qm first")
    w.berm("trust", "--yes")
    assert "Hello, world!" in w.box("tree; hello; figlet up", "--rm", patience=PATIENCE).out
    assert {"tree", "hello", "figlet"} <= {path.rsplit("/", 1)[1] for path in w.archive.paths()}

    asked = len(w.archive.requests)
    goes_green_twice_at_once(w)
    assert not {"tree", "hello"} & {path.rsplit("/", 1)[1] for path in w.archive.paths()[asked:]}, "the build and the feature were not cached"
