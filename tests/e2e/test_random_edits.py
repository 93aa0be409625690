"""berm patches indexes and writes trees itself. Plain git, given the same seeded edits, must agree."""

import random

import pytest
from repositories import assert_sound, look, task

ROUNDS = 8
# These sort on either side of a slash, and each is in turn a file, a link and a folder.
NAMES = ["a", "a.b", "a-b", "a0", "é x"]
INVENTORY = "git status --porcelain; git ls-files --stage; git write-tree; find . -name .git -prune -o -printf '%y %p %l\\n' | sort"


def edits(chance, count):
    steps = []
    for _ in range(count):
        parts = chance.choices(NAMES, k=chance.randint(1, 3))
        for depth in range(1, len(parts)):
            folder = "/".join(parts[:depth])
            steps.append(f"if test -L '{folder}' -o -f '{folder}'; then rm '{folder}'; fi; mkdir -p '{folder}'")
        path, text = "/".join(parts), chance.randrange(4)
        steps.append(f"rm -rf '{path}'; " + chance.choice(
            ["", f"echo {text} > '{path}'", f"echo {text} > '{path}'", f"echo {text} > '{path}'; chmod +x '{path}'", f"ln -s to{text} '{path}'"]))
    return "\n".join([*steps, "find . -name .git -prune -o -type d -empty -print0 | xargs -0r rmdir -p 2>/dev/null || true"])


@pytest.mark.parametrize("seed, making", enumerate(["", "git config index.version 4", "rm -rf .git; git init -q --object-format=sha256"]))
def test_layers_and_branches_are_what_git_makes_of_the_same_edits(w, seed, making):
    chance = random.Random(seed)
    w.host(f"rm -r .env node_modules; {making}\n{edits(chance, 30)}\ngit add -A; git commit -qm start")
    for number in range(ROUNDS):
        script = edits(chance, 6) + chance.choice(["", "\ngit add -A; git commit -q --allow-empty -m own"]) + f"\necho {number} > round\n" + edits(chance, 4)
        task(w, script, name=f"t{number}")
        w.host(f"{script}\ngit add -A; git commit -qm same")
        assert w.host(f"git ls-tree -rt agent/t{number}") == w.host("git ls-tree -rt HEAD"), script
        assert look(w, INVENTORY) == w.host(INVENTORY), script
    assert_sound(w)


@pytest.mark.parametrize("seed, making", enumerate(["", "git config core.filemode false; git config index.version 4"]))
def test_uncommitted_edits_in_a_large_checkout_are_what_git_makes_of_them(w, seed, making):
    """An index of this size is spared: git gets only the edited paths, and the layer is patched."""
    chance = random.Random(seed)
    for number in range(900):
        w.write(f"bulk/{number}{'x' * 240}", "")
    w.write("a0.d/.gitattributes", "*.txt text\n")
    w.host(f"rm -r .env node_modules; {making}\n{edits(chance, 30)}\ngit add -A; git commit -qm start")
    assert (w.project / ".git/index").stat().st_size > 200_000
    files = "find . -name .git -prune -o -printf '%y %p %l\\n' | sort; git ls-files --stage"
    for number in range(ROUNDS // 2):
        script = edits(chance, 8) + f"\nprintf 'line {number}\\r\\n' > a0.d/note.txt"
        w.host(script)
        seen = task(w, files + "; touch done", name=f"t{number}").out.strip()
        wanted = w.host("export GIT_INDEX_FILE=.git/trial; cp -p .git/index .git/trial; git add -A 2>/dev/null; git write-tree")
        assert w.host(f"git diff-tree -r {wanted} refs/berm/t{number}/start") == "", script
        assert seen == w.host(files), script
    assert w.host("git for-each-ref refs/berm-snapshot") == ""
    assert_sound(w)
