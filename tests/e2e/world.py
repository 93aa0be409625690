"""A temporary home with one project in it, and ways to run berm and the user's own commands there."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

# Only a hang ever takes this long; no test measures time. An emulated machine needs longer.
PATIENCE = int(os.environ.get("BERM_TEST_PATIENCE", 90))
SECRET = "planted-secret-7c41d09be2"

PROJECT = {
    ".gitignore": ".env\nnode_modules/\nbuild/\n__pycache__/\n",
    "README.md": "# greeter\n",
    "src/greet.py": 'def greet(name):\n    return "Helo, " + name\n',
    "src/deep/data.txt": "data\n",
    "test_greet.py": 'from src.greet import greet\nassert greet("you") == "Hello, you"\n',
    ".env": f"KEY={SECRET}\n",
    "node_modules/pad/index.js": "pad\n",
}
FIX = "sed -i s/Helo/Hello/ src/greet.py"


def fails(command):
    """For a script, which ends here if the command succeeds. `! command` would go on."""
    return f"if {command}; then exit 99; fi"


class Done:
    """A finished command."""

    def __init__(self, status, raw, errors):
        self.status, self.raw = status, raw
        self.out, self.err = raw.decode(errors="replace"), errors.decode(errors="replace")

    def __repr__(self):
        return f"status {self.status}\nstdout: {self.out[-2000:]}\nstderr: {self.err[-2000:]}"


class Running:
    """A command in the background, on pipes."""

    def __init__(self, process):
        self.process = process

    def send(self, text="go\n"):
        self.process.stdin.write(text.encode())
        self.process.stdin.flush()

    def line(self):
        """Takes exactly one line of output."""
        taken = b""
        while not taken.endswith(b"\n"):
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "no output came"
            byte = os.read(self.process.stdout.fileno(), 1)
            assert byte, f"it ended early: {self.finish()}"
            taken += byte
        return taken.decode(errors="replace").rstrip("\r\n")

    def finish(self, stdin=b"", patience=PATIENCE):
        raw, errors = self.process.communicate(stdin, patience)
        return Done(self.process.returncode, raw, errors)


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.02)
    return value


class World:
    def __init__(self, root, program):
        self.root, self.program = Path(root), str(program)
        self.home = self.root / "home"
        self.project = self.home / "project"
        self.data = self.home / ".local/share/berm"
        self.env = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/bin:/bin", "USER": "tester",
                    "LANG": "C.UTF-8", "TERM": "xterm", "GIT_CONFIG_NOSYSTEM": "1",
                    "DOCKER_HOST": f"unix://{self.root}/no-engine"}
        self.started = []
        self.cluster = None
        self.prefix = []  # enters the namespaces of an Internet
        self.write(self.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.test\n[init]\ndefaultBranch = main\n")
        for name, text in PROJECT.items():
            self.write(name, text)
        self.host("git init -q && git add -A && git commit -qm first")

    def write(self, name, content):
        """A relative name is in the project. A script becomes executable."""
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
        return path

    def without_rules(self, *names):
        """Turns built-in command rules off, for a test of what lies behind them."""
        self.write(self.home / ".config/berm/config.toml", f"[commands]\nwithout = {json.dumps(names)}\n")

    def start(self, argv, cwd=None, env=None):
        if self.prefix:
            argv, cwd = [*self.prefix, "env", f"--chdir={cwd or self.project}", *argv], "/"
        process = subprocess.Popen(argv, cwd=cwd or self.project, env={**self.env, **(env or {})}, start_new_session=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.started.append(process)
        return Running(process)

    def attempt(self, script, **where):
        """Runs a script outside any sandbox."""
        return self.start(["sh", "-ec", script], **where).finish()

    def host(self, script, **where):
        """The same, but it must succeed. Returns its output."""
        done = self.attempt(script, **where)
        assert done.status == 0, f"{script}\n{done}"
        return done.out.strip()

    def berm(self, *words, status=0, stdin=b"", patience=PATIENCE, program=None, **where):
        """`status=None` accepts any."""
        done = self.start([program or self.program, *map(str, words)], **where).finish(stdin, patience)
        assert status is None or done.status == status, f"berm {words}\n{done}"
        return done

    def json(self, *words, **where):
        return json.loads(self.berm(*words, "--json", **where).out)

    def events(self, task):
        return [json.loads(line) for line in self.berm("log", task, "--json").out.splitlines()]

    def box(self, script, *options, **how):
        """Runs a script in a sandbox. By default it must succeed."""
        return self.berm("run", *options, "--", "sh", "-ec", script, **how)

    def box_in_background(self, script, *options, **where):
        """Returns once the script has started."""
        task = self.start([self.program, "run", *map(str, options), "--", "sh", "-ec", f"echo started; {script}"], **where)
        assert task.line() == "started"
        return task

    def own_processes(self):
        """The ids of the live processes that have this world's HOME: all that it started, in sandboxes too."""
        mark, found = f"HOME={self.home}".encode(), []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (folder / "environ").read_bytes().split(b"\0"):
                    found.append(int(folder.name))
            except OSError:
                pass
        return found

    def kill_all(self):
        """As a crash of the machine would: no process sees another die."""
        processes = self.own_processes()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in processes:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)

    def wait_until_interrupted(self, **where):
        """A killed process holds its task's lock until the kernel has closed its files."""
        wait_until(lambda: self.json("ls", **where)[0]["state"] == "interrupted", "the task is seen to be gone")

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()
            for stream in (process.stdout, process.stderr):
                stream.close()
        # A supervisor that is asked to end removes its control group.
        for pid in self.own_processes():
            for number in (signal.SIGTERM, signal.SIGCONT):
                try:
                    os.kill(pid, number)
                except ProcessLookupError:
                    pass
        wait_until(lambda: not self.own_processes(), "every process of the test ended")
        subprocess.run(["chmod", "-R", "u+rwX", self.root], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", self.root], check=True)
