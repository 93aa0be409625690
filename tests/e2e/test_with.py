"""--with: several repositories in one task."""

import pytest
from gates import TEST, held_back, kinds
from repositories import assert_sound, checkout_state, commit, look, names, refs, subjects, task
from world import FIX, SECRET

BOTH = f"{FIX}; echo work >> ../api/api.txt"
WITH = ("--with", "../api")


@pytest.fixture
def api(w):
    place = w.home / "api"
    for name, text in {"api.txt": "api\n", "docs/page.txt": "page\n", ".gitignore": ".env\nout/\nnode_modules/\n", ".env": f"KEY={SECRET}\n",
                       "node_modules/dep.js": "dep\n", "private.txt": SECRET}.items():
        w.write(place / name, text)
    commit(w, "git init -q", "api", cwd=place)
    return place


def test_each_repository_gets_its_branch_and_its_merge(w, api, tier):
    # gVisor cannot rename a folder there, which only `mv` copes with.
    move = "mv docs manual; git add docs manual" if tier == "gvisor" else "git mv docs manual"
    w.write(api / "notes.txt", "notes\n")
    done = task(w, f"{FIX}; cd ../api; git status --porcelain; cat node_modules/dep.js; {move}; git commit -qm moved; echo work >> api.txt", *WITH)
    assert done.out == "?? notes.txt\ndep\n" and f"in {api}: 3 files changed" in done.err
    assert w.host("cat api.txt", cwd=api) == "api"
    patch = w.berm("diff", "t").out
    assert "+work" in patch and "Hello" in patch and "notes" not in patch
    assert "Run that command there" in w.berm("merge", "t", cwd=api, status=2).err
    w.berm("gc", cwd=api)
    w.berm("merge", "t")
    assert w.host(f"{TEST}; cd ../api; cat api.txt manual/page.txt; git status --porcelain") == "api\nwork\npage\n?? notes.txt"
    assert subjects(w, "main", cwd=api) == ["api", "moved", "Changes from berm task t"]
    w.berm("rm", "t")
    assert names(w, cwd=api) == [] and refs(w, cwd=api) == ["refs/heads/main"]
    assert_sound(w, cwd=api)


def test_each_repository_keeps_its_own_secrets(w, api):
    everything = "cd ../api; cat .env private.txt || true; git cat-file --batch --batch-all-objects"
    assert look(w, everything, *WITH).count(SECRET) == 2
    w.write(api / "berm.toml", 'hide = ["private.txt"]\n')
    seen = look(w, everything, *WITH)
    assert SECRET not in seen and "page" in seen
    assert names(w, cwd=api) == []


def test_an_untrusted_file_cannot_add_a_repository(w, api):
    w.write("berm.toml", 'with = ["../api"]\n')
    assert "berm trust" in w.box("cat ../api/api.txt", "--rm", status=None).err
    assert w.box("cat ../api/api.txt", "--rm", status=None).out == ""
    w.berm("trust", "--yes")
    assert look(w, "cat ../api/api.txt") == "api"


@pytest.mark.parametrize("obstacle, saying", [("echo mine > api.txt; git commit -qam mine", "conflicts with your checkout of"),
                                              ("mkdir out; echo mine > out/made", "would overwrite files of yours")])
def test_all_merge_or_none(w, api, obstacle, saying):
    task(w, f"{BOTH}; cd ../api; mkdir out; echo task > out/made; git add -f out", *WITH)
    w.host(obstacle, cwd=api)
    before = w.host("git rev-parse HEAD; git status --porcelain; cat api.txt", cwd=api)
    assert saying in held_back(w, "merge", "t")
    assert w.host("git rev-parse HEAD; git status --porcelain; cat api.txt", cwd=api) == before


def test_a_finding_in_either_holds_both_back(w, api):
    task(w, f"{FIX}; mkdir -p ../api/.github/workflows; echo 'on: push' > ../api/.github/workflows/ci.yml", *WITH)
    assert kinds(w) == {"ci"}
    assert f"{api}/.github/workflows/ci.yml" in held_back(w, "merge", "t")


def test_a_verdict_holds_only_beside_the_other_result(w, api):
    task(w, BOTH, *WITH, "--verify", f"{TEST} && tail -1 ../api/api.txt | grep -x work")
    w.berm("verify", "t")
    assert kinds(w) == set()
    w.berm("resume", "t", "--", "sh", "-c", "echo broken >> ../api/api.txt")
    assert kinds(w) == {"unverified"}
    w.berm("verify", "t", status=1)


def test_work_in_the_other_repository_alone_is_work(w, api):
    done = task(w, "cd ../api; mkdir out; echo built > out/made; echo work >> api.txt", *WITH)
    assert "`berm merge t`" in done.err
    assert f"work that is not merged in {api}" in w.berm("rm", "t", status=1).err
    assert w.berm("resume", "t", "--", "cat", "../api/out/made", "../api/api.txt").out == "built\napi\nwork\n"
    before = checkout_state(w)
    w.berm("merge", "t")
    assert checkout_state(w) == before and w.host("cat api.txt", cwd=api) == "api\nwork"


def test_a_running_task_syncs_and_applies_in_both(w, api):
    started = w.box_in_background(f"{BOTH}; echo done; read go", "--name", "t", *WITH)
    assert started.line() == "done"
    commit(w, "echo later > docs/page.txt", "later", cwd=api)
    w.berm("sync", "t")
    assert w.berm("exec", "t", "--", "cat", "../api/docs/page.txt").out == "later\n"
    w.berm("apply", "t")
    assert w.host(f"{TEST}; cat ../api/api.txt") == "api\nwork"
    assert started.finish(b"go\n").status == 0
    assert subjects(w, "agent/t", cwd=api) == ["api", "later", "Changes from berm task t"]


def test_both_survive_a_kill(w, api):
    started = w.box_in_background(f"{BOTH}; echo done; read go", "--name", "t", *WITH)
    assert started.line() == "done"
    w.kill_all()
    w.wait_until_interrupted(cwd=api)
    w.berm("gc", "--all", cwd=api)
    w.berm("merge", "t")
    assert w.host(f"{TEST}; cat ../api/api.txt") == "api\nwork"


@pytest.mark.parametrize("make, path, saying", [
    ("true", "../missing", "is not a folder"), ("mkdir ../plain", "../plain", "not in a git repository"),
    ("true", "../api/docs", "Give its top"), ("git worktree add -q ../linked", "../linked", "checkouts of one repository"),
    ("git -C ../api branch agent/t", "../api", "has a task or a branch named t already")])
def test_a_bad_repository_is_refused_and_leaves_no_task(w, api, make, path, saying):
    w.host(make)
    assert saying in task(w, "true", "--with", path, status=125).err
    assert names(w) == [] and names(w, cwd=api) == []


@pytest.mark.parametrize("is_running", [True, False])
def test_cp_reaches_the_other_repository_and_keeps_its_hidden_files_out(w, api, is_running):
    w.write(api / "berm.toml", 'hide = ["private.txt"]\n')
    started = w.box_in_background("read go", "--name", "t", *WITH)
    if not is_running:
        started.finish(b"go\n")
    assert "is hidden from the task" in w.berm("cp", api / "private.txt", "t:copy.txt", status=1).err
    w.berm("cp", w.write(w.home / "spec.md", "spec\n"), "t:../api/docs/")
    w.berm("cp", "t:../api/docs/spec.md", w.home / "back.md")
    w.berm("stop", "t")
    assert w.host("cat ../back.md; git show agent/t:docs/spec.md", cwd=api) == "spec\nspec"
