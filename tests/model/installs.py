"""Installs Aider into a world's home in the usual ways, from downloaded wheels. Its Python is not on the PATH."""

import subprocess

# Importing Aider and running a model take minutes on a busy processor.
PATIENCE = 900


class Installer:
    def __init__(self, downloads, cache):
        self.python, self.uv = downloads / "python/bin/python3", downloads / "python/bin/uv"
        self.source = ["--no-index", "--find-links", str(downloads / "wheels")]
        self.env = {"UV_CACHE_DIR": str(cache / "uv"), "UV_OFFLINE": "1", "UV_PYTHON": str(self.python),
                    "PIPX_DEFAULT_PYTHON": str(self.python), "PIP_NO_INDEX": "1"}

    def run(self, w, *words, **env):
        """Offline, and outside the world's user namespace, where pipx would take root's folders for a stranger's."""
        subprocess.run(words, cwd=w.home, env={**w.env, **self.env, **env}, timeout=PATIENCE, check=True)

    def with_uv(self, w):
        self.run(w, self.uv, "tool", "install", *self.source, "aider-chat")

    def with_pipx(self, w):
        self.run(w, self.python, "-m", "pipx", "install", "--backend", "uv", f"--pip-args={' '.join(self.source)}", "aider-chat",
                 PATH=f"{self.uv.parent}:{w.env['PATH']}")

    def with_venv(self, w):
        """It is left activated."""
        venv = w.home / "tools/aider"
        self.run(w, self.python, "-m", "venv", "--without-pip", venv)
        self.run(w, self.uv, "pip", "install", "--python", venv / "bin/python", *self.source, "aider-chat")
        w.env["PATH"] = f"{venv}/bin:{w.env['PATH']}"
