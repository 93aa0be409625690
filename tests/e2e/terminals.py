"""A user's terminal: a pty with an interactive shell on it."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios

from world import PATIENCE

PROMPT = "<host-prompt>"


class Terminal:
    def __init__(self, world):
        self.master, self.slave = os.openpty()
        self.unread = b""
        self.resize(24, 80)
        env = {**world.env, "PS1": PROMPT, "PATH": f"{os.path.dirname(world.program)}:{world.env['PATH']}"}
        # Unlike bash, dash never mends the terminal's modes, so what berm leaves behind shows.
        self.shell = subprocess.Popen(["setsid", "--ctty", "dash", "-i"], cwd=world.project, env=env,
                                      stdin=self.slave, stdout=self.slave, stderr=self.slave)
        self.expect(PROMPT)

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def is_raw(self):
        return not self.modes()[3] & termios.ICANON

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, text):
        """Reads up to `text`, and returns what came before it."""
        wanted = text.encode()
        while wanted not in self.unread:
            assert select.select([self.master], [], [], PATIENCE)[0], f"{text!r} never came: {self.unread[-2000:]}"
            self.unread += os.read(self.master, 1 << 16)
        before, _, self.unread = self.unread.partition(wanted)
        return before.decode(errors="backslashreplace")

    def start(self, line):
        """Types a command, and skips its echo."""
        self.type(line + "\n")
        self.expect("\n")

    def run(self, line):
        self.start(line)
        return self.expect(PROMPT)

    def status(self):
        return int(re.search(r"\d+", self.run("echo $?"))[0])

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            os.close(self.slave)
            self.master = None

    def close(self):
        self.hang_up()
        self.shell.kill()
        self.shell.wait()
