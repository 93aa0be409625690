"""Ways to shape a world's repository, and to look at what a task brought back."""

import os
import pty
import select
import subprocess
from pathlib import Path

from world import PATIENCE

ROT13 = "tr a-z n-za-m"


def commit(w, script, message="more", **where):
    """The user changes something and commits it."""
    w.host(f"{script}\ngit add -A; git commit -qm {message}", **where)
    return w.host("git rev-parse HEAD", **where)


def task(w, script, *options, name="t", **how):
    return w.box(script, "--name", name, *options, **how)


def look(w, script, *options, **how):
    """The output of a script in a sandbox that keeps nothing."""
    return w.box(script, "--rm", *options, **how).out.strip()


def changes(w, name="t", **where):
    """What the branch changed, by plain git: a status letter for each path."""
    start = w.json("show", name, **where)["start"]
    fields = w.host(f"git diff-tree -r -z --name-status {start} agent/{name}", **where).split("\0")
    return dict(zip(fields[1::2], fields[0::2]))


def on_branch(w, path, name="t", **where):
    return w.host(f"git cat-file blob 'agent/{name}:{path}'", **where)


def subjects(w, span, **where):
    """Oldest first."""
    return w.host(f"git log --reverse --format=%s {span}", **where).splitlines()


def refs(w, prefix="", **where):
    return w.host(f"git for-each-ref --format='%(refname)' {prefix}", **where).splitlines()


def names(w, **where):
    return [one["name"] for one in w.json("ls", **where)]


def has_object(w, name, **where):
    return w.attempt(f"git cat-file -e {name}", **where).status == 0


def assert_sound(w, **where):
    done = w.attempt("git fsck --strict --full --no-dangling", **where)
    assert (done.status, done.out, done.err) == (0, "", ""), done


def files_in(folder):
    """The mode and content of all that is beneath a folder, but for git's own files."""
    found = {}
    for path in Path(folder).rglob("*"):
        if ".git" not in path.relative_to(folder).parts and (path.is_symlink() or path.is_file()):
            content = os.readlink(path) if path.is_symlink() else path.read_bytes()
            found[str(path.relative_to(folder))] = (path.lstat().st_mode, content)
    return found


def checkout_state(w):
    """Equal before and after whatever leaves the checkout alone."""
    return files_in(w.project), w.host("git rev-parse HEAD --symbolic-full-name HEAD; git ls-files --stage")


def layers(w, kind=""):
    return {path for path in w.data.glob(f"repositories/*/layers/{kind}*") if not path.name.startswith(".")}


def task_folder(w, name="t"):
    (folder,) = w.data.glob(f"repositories/*/tasks/{name}")
    return folder


def kept_layer(done):
    """The folder that a summary names as holding what is not on the branch."""
    assert " stays in " in done.err, done
    return Path(done.err.split(" stays in ")[1].split(" until ")[0])


def add_submodule(w, path="lib"):
    origin = w.home / "library"
    w.write(origin / "lib.txt", "one\n")
    w.write(origin / "other.txt", "other\n")
    commit(w, "git init -q", "library", cwd=origin)
    commit(w, f"git -c protocol.file.allow=always submodule -q add {origin} {path}", "submodule")
    return w.project / path


def clone(w, options):
    """Makes a clone of the project the world's project."""
    w.host(f"git config uploadpack.allowfilter true; git clone -q {options} file://{w.project} ../clone")
    w.project = w.home / "clone"


def on_terminal(w, *words, answer=b""):
    """Runs berm on a terminal of its own. Returns its status and all that it drew."""
    screen, device = pty.openpty()
    process = subprocess.Popen(["setsid", "--ctty", "--wait", w.program, *words], cwd=w.project,
                               env={**w.env, "PAGER": "cat"}, stdin=device, stdout=device, stderr=device)
    os.close(device)
    drawn = b""
    try:
        os.write(screen, answer)
        while True:
            assert select.select([screen], [], [], PATIENCE)[0], drawn
            try:
                drawn += os.read(screen, 65536)
            except OSError:  # the last writer has gone
                return process.wait(PATIENCE), drawn.decode(errors="replace")
    finally:
        os.close(screen)
        process.kill()
        process.wait()
