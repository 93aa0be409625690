"""Seeded git and file operations, by the task and by the user, end the same in berm as in a plain clone."""

import random

import pytest
from repositories import assert_sound

SAMPLE = 12
ALL = 400
SETTINGS = "export GIT_AUTHOR_DATE='1700000000 +0000' GIT_COMMITTER_DATE='1700000000 +0000' GIT_EDITOR=:; exec 2>/dev/null\n"
NAMES = ["a", "b", "d/a", "d/b", "d/e/a", "x.log", "crlf.txt"]


def pytest_generate_tests(metafunc):
    count = metafunc.config.getoption("histories") or (ALL if metafunc.config.getoption("all_faults") else SAMPLE)
    metafunc.parametrize("seed", range(count))


def operation(chance, number):
    """Each may fail, and then does so in both."""
    name, other = chance.sample(NAMES, 2)
    write = f"mkdir -p $(dirname {name}); printf 'text {number}\\r\\n' >> {name}"
    return chance.choice([
        write, write, write, f"{write}; git add -f {name}", f"{write}; git add -A; git commit -qm c{number}",
        f"{write}; git add -A; git commit -qm c{number} --author 'Ann <ann@example.test>'",
        f"rm -r {name}", "rm -r d", f"git mv {name} {other}", "mv d d2", f"chmod +x {name}", f"ln -s {other} link{number}",
        f"git rm -q --cached {name}", f"echo {name} >> .gitignore", ": > .gitignore",
        f"echo 'new{number} text' >> .gitattributes; printf 'a\\r\\n' > new{number}",
        "git stash -q", "git stash -qu", "git stash pop -q", "git reset -q", "git checkout -q .",
        f"git commit -qa --amend -m c{number}", "git reset -q --soft HEAD~", "git merge -q --no-edit main || git merge --abort",
        "git rebase -q main || git rebase --abort", "git cherry-pick main || git cherry-pick --abort", "git gc -q",
        f"git switch -qc side{number}; {write}; git add -A; git commit -qm side{number}; git switch -q -",
        f"git switch -q --detach; {write}; git add -A; git commit -qm lone{number}; git switch -q -",
        f"git worktree add -q --detach ../tree{number} && (cd ../tree{number}; {write}; git add -A; git commit -qm tree{number})",
        f"git switch -qc gone{number}; {write}; git add -A; git commit -qm gone{number}; git switch -q -; git branch -qD gone{number}",
        f"git tag -a -m tag v{number}", f"git notes add -m note{number}", "git revert --no-edit HEAD || git revert --abort",
        "git clean -qfd", "git reset -q --hard", f"{write}; git add -N {name}", f"git update-index --chmod=+x {name}",
        f"rm -r {name}; mkdir -p {name}; echo {number} > {name}/inner", "rm -r d; echo file > d", "rm -r d/e; ln -s .. d/e",
        f"mkdir many{number}; seq 250 | split -l1 - many{number}/",
    ])


def commits_in(w, revisions, **where):
    return set(w.host(f"git rev-list {revisions}", **where).split())


def test_a_task_and_its_merge_give_what_git_gives(w, seed):
    chance = random.Random(seed)
    if chance.random() < 0.25:
        # berm treats a large index differently. Long names make one from few files.
        w.host("name=$(printf %0200d 0); mkdir -p $name/$name/$name; cd $name/$name/$name; touch $(seq -f $name%g 250)")
    w.host(SETTINGS + """rm -r .env node_modules; mkdir -p d/e; for name in a b d/a d/e/a; do echo $name > $name; done
        echo '*.log' >> .gitignore; git add -A; git commit -qm files; git branch feature
        echo c > colleague; git add -A; git commit -qm colleague --author 'Cy <cy@example.test>'
        git switch -q feature; echo mine > mine; git add -A; git commit -qm mine; git clone -q . ../plain""")
    plain = w.home / "plain"
    w.host("git branch -q main origin/main; git switch -qc agent/t; git remote remove origin", cwd=plain)
    script = SETTINGS + "set +e\n" + "\n".join(operation(chance, number) for number in range(chance.randint(3, 12))) + "\ntrue"
    done = w.box(script, "--name", "t")
    w.host(script, cwd=plain)
    where = f"{script}\n{done}"

    # The same commits, by their ids, and the same files.
    head = w.host("git rev-parse HEAD", cwd=plain)
    held = commits_in(w, "--all --reflog", cwd=plain) - commits_in(w, "main feature", cwd=plain)
    tree = w.host("git add -A; git write-tree", cwd=plain)
    tip = w.attempt("git rev-parse -q --verify agent/t").out.strip() or "feature"
    assert w.host(f"git rev-parse {tip}^{{tree}}") == tree, where
    assert held <= commits_in(w, "--all"), where
    # A history that shares nothing with the user's is saved, and only its files go on the branch.
    is_related = w.attempt(f"git merge-base feature {head}").status == 0
    assert (head in w.host(f"git log -1 --format='%H %P' {tip}").split()) == is_related, where

    # Then the user moves on, and merges.
    moves = chance.choice(["true", "echo later > later; git add later; git commit -qm later", "git merge -q --no-edit main",
                           "echo later >> b; git commit -qam later", "git mv d/a moved; git commit -qm later"])
    w.host(SETTINGS + moves + "; echo notes > notes")
    w.host(SETTINGS + f"git commit -qm rest || true; git switch -q feature; {moves}", cwd=plain)
    is_rewritten = not is_related or w.attempt(f"git merge-base --is-ancestor $(git log -1 --format=%H --grep=^mine feature) {tip}").status != 0
    merged = w.berm("merge", "t", "--accept", "history,executable,link,weakened-test,hidden-text,auto-run", status=None)
    assert w.host("cat notes; git status --porcelain -- notes") == "notes\n?? notes", f"{where}\n{merged}"
    if not is_rewritten and w.attempt(SETTINGS + "git merge -q --no-edit agent/t", cwd=plain).status == 0:
        assert merged.status == 0 and w.host("git rev-parse HEAD^{tree}") == w.host("git rev-parse HEAD^{tree}", cwd=plain), f"{where}\n{merged}"
        assert set(w.host("git log --format=%an").split()) == set(w.host("git log --format=%an", cwd=plain).split()), f"{where}\n{merged}"
    elif moves == "true":
        assert merged.status == 0 and w.host("git rev-parse HEAD^{tree}") == tree, f"{where}\n{merged}"
    assert_sound(w)
