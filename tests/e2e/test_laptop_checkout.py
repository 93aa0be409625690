"""The laptop's checkout reaches the rig as it is, and only what the rig lacks travels."""

import os
import random

import pytest

from world import FIX, SECRET

STATE = "git status --porcelain -uall; git log --format=%H; git diff; git diff --cached; git ls-files -co --exclude-standard | sort | xargs -r cksum 2>/dev/null || true"


def look(rig, script, *options, **how):
    return rig.box_on(script, "--rm", *options, **how).out.strip()


def test_a_task_sees_each_state_of_the_checkout_as_git_does_on_the_laptop(w, rig):
    chance = random.Random(22)
    steps = ["echo {n} >> README.md", "echo {n} > new{n}", "git add -A", "git commit -qam {n} --allow-empty", "git checkout -qb b{n}",
             "rm -rf src/deep; echo {n} > src/deep", "rm -rf src/deep; mkdir -p src/deep; echo {n} > src/deep/data.txt", "git stash -qu",
             "git reset -q --hard main; git clean -qfd", "chmod +x test_greet.py", "ln -sf README.md link{n}", "git checkout -q --detach"]
    for round_ in range(6):
        w.host("\n".join(step.format(n=f"{round_}-{at}") for at, step in enumerate(chance.sample(steps, 4))))
        assert look(rig, STATE) == w.host(STATE)
    assert rig.host("git for-each-ref refs/stash; git fsck --no-dangling", cwd=rig.mirror()) == ""


def test_only_what_the_rig_lacks_travels(w, rig):
    def cost(script):
        w.host(script)
        rig.wire.count_afresh()
        rig.box_on("echo more >> README.md")
        return sum(rig.wire.bytes.values())

    size = 400_000
    w.write("untracked.bin", os.urandom(size))
    assert cost("true") > size
    for script in ("echo edit >> src/greet.py", "git add -A; git commit -qm big", "git commit -q --amend -m other", f"rm -r {w.data}/rigs/notes"):
        assert cost(script) < size / 10, script


def test_a_rig_that_has_lost_the_project_gets_it_again_and_the_laptop_keeps_its_branches(w, rig):
    rig.box_on(FIX, "--name", "t")
    rig.host(f"chmod -R u+rwX {rig.data}; rm -rf {rig.data}")
    assert rig.json_on("ls") == []
    assert look(rig, "cat README.md") == "# greeter"
    assert "Hello" in w.host("git show agent/t:src/greet.py")
    assert "agent/t exists already" in rig.box_on("true", "--name", "t", status=125).err


def test_revisions_and_paths_mean_what_they_do_on_the_laptop(w, rig):
    w.host("git tag -am one v1; echo stashed > README.md; git stash -q; echo two > README.md; git commit -qam two; mkdir empty")
    assert look(rig, "cat README.md", "--from", "stash@{0}") == "stashed"
    assert look(rig, "cat README.md; git describe", "--from", "@{1}") == "# greeter\nv1"
    assert "names no commit" in rig.box_on("true", "--from", "nothing", status=125).err
    assert look(rig, "ls; echo x 2>/dev/null > greet.py || echo frozen", "--hide", "./deep", "--freeze", "./greet.py", cwd=w.project / "src") == "greet.py\nfrozen"
    assert look(rig, "ls README.md", "--repo", w.project, cwd=w.home) == "README.md"


def test_worktrees_share_their_tasks_which_follow_a_project_that_moves(w, rig):
    linked, moved = w.home / "linked", w.home / "moved"
    w.host(f"git worktree add -qb side {linked}; echo side > {linked}/README.md")
    assert rig.box_on(f"cat README.md; {FIX}", "--name", "t", cwd=linked).out == "side\n"
    assert look(rig, "cat README.md") == "# greeter"
    w.project = w.project.rename(moved)
    w.berm("merge", "t")
    assert w.host("git status --porcelain; git diff --name-only HEAD~") == "src/greet.py"


@pytest.mark.parametrize("how", ["--depth=1", "--filter=blob:none", "--filter=tree:0 --sparse", "--reference ."])
def test_a_clone_without_all_its_objects_goes_out_and_comes_back(w, rig, how):
    w.host(f"""git config uploadpack.allowFilter true; git branch old; echo two > README.md; git commit -qam two
        git clone -q {how} file://$PWD ../clone""")
    w.project = w.home / "clone"
    assert rig.box_on("git log --format=%s; ls; echo three >> README.md", "--name", "t").out.strip() == w.host("git log --format=%s; ls")
    w.berm("merge", "t")
    assert w.host("cat README.md; git status --porcelain") == "two\nthree"
    # What the clone fetches later goes too.
    w.host("git fetch -q --deepen=5; git sparse-checkout disable; git checkout -q HEAD~2")
    assert look(rig, "cat README.md src/deep/data.txt") == "# greeter\ndata"


def test_a_submodules_work_returns_and_outlives_its_task(w, rig):
    w.host("""git init -q ../lib; (cd ../lib; echo one > lib.txt; git add .; git commit -qm one)
        git branch plain; git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib; echo mine > lib/notes""")
    assert rig.box_on("cat lib/notes; echo two > lib/lib.txt", "--name", "t").out == "mine\n"
    w.berm("merge", "t")
    w.berm("rm", "t")
    assert w.host("git -C lib reflog expire --expire=now --all; git -C lib gc -q --prune=now; git -C lib show $(git ls-files -s lib | cut -d' ' -f2):lib.txt") == "two"
    w.host("git checkout -qf plain; rm -rf lib")
    assert "lib" not in look(rig, "ls") and not (rig.mirror() / "lib").exists()


def test_an_added_repository_goes_along_and_is_merged_too(w, rig):
    w.host("git init -q ../api; cd ../api; echo one > api.txt; git add .; git commit -qm one")
    rig.box_on(f"{FIX}; echo two >> ../api/api.txt", "--name", "t", "--with", "../api")
    w.berm("merge", "t")
    assert w.host("git -C ../api show HEAD:api.txt; git diff --name-only HEAD~") == "one\ntwo\nsrc/greet.py"


def test_large_files_go_both_ways(w, rig):
    w.host("git lfs install --skip-repo; git lfs track '*.bin'; echo first > a.bin; git add -A; git commit -qm large")
    assert rig.box_on("cat a.bin; echo second > b.bin", "--name", "t").out == "first\n"
    w.berm("merge", "t")
    assert w.host("cat b.bin") == "second" and "oid sha256:" in w.host("git show HEAD:b.bin")


@pytest.mark.parametrize("scope", ["--local", "--global"])
def test_nothing_that_a_filter_would_encrypt_is_committed_in_clear(w, rig, scope):
    w.host(f"""for side in clean smudge; do git config {scope} filter.rot.$side 'tr a-z n-za-m'; done
        echo '*.rot filter=rot' > .gitattributes; echo plain > note.rot; git add -A; git commit -qm filtered""")
    done = rig.box_on(f"cat note.rot; echo clear > new.rot; {FIX}", "--name", "t")
    assert done.out == "cynva\n" and ("rig lacks your git filter rot" in done.err) == (scope == "--global")
    assert w.host("git diff --name-only main agent/t") == "src/greet.py"
    if scope == "--global":
        rig.host("for side in clean smudge; do git config --global filter.rot.$side 'tr a-z n-za-m'; done")
        assert rig.box_on("cat note.rot; echo clear > new.rot", "--name", "u").out == "plain\n"
        assert w.host("git show agent/u:new.rot") == "pyrne"


def test_secrets_credentials_and_dependencies_stay_on_the_laptop(w, rig):
    w.write("keys/server.pem", f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n")
    w.host(f"""git remote add origin https://me:{SECRET}@forge.test/p.git; git config http.extraHeader 'Key: {SECRET}'
        echo {SECRET} > README.md; git stash -q; mkdir -p .git/info; ln -sf {w.project}/.env .git/info/attributes""")
    done = rig.box_on("git remote get-url origin", env={"API_TOKEN": SECRET})
    assert done.out == "https://forge.test/p.git\n"
    assert "keys/server.pem, .env (--env-file" in done.err and "your installed dependencies stay on the laptop: node_modules" in done.err
    assert not rig.has_anywhere(SECRET)
    w.write("notes.txt", SECRET)
    rig.on("ls")
    assert rig.has_anywhere(SECRET)


def test_gc_removes_the_rigs_copy_once_it_has_no_tasks(w, rig):
    rig.box_on(FIX, "--name", "t")
    rig.on("gc")
    assert rig.has_anywhere("greeter")
    assert "removed the rig's copy" in rig.on("gc", "--all", "--force").err
    assert not rig.has_anywhere("greeter") and w.host("git for-each-ref --format='%(refname)'") == "refs/heads/main"
    assert look(rig, "cat README.md") == "# greeter"
