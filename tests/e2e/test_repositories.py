"""Any repository that git opens, under the user's own settings."""

import os
import shutil

import pytest
from repositories import (ROT13, add_submodule, assert_sound, changes, clone, commit, files_in, has_object, kept_layer,
                          look, names, on_branch, refs, subjects, task)
from world import FIX


def assert_round_trip(w):
    """A commit and a loose file go from a sandbox into the checkout."""
    task(w, f"test -z \"$(git status --porcelain)\"; {FIX}; git commit -qam fix; echo new > new.txt")
    w.berm("merge", "t")
    assert subjects(w, "-2") == ["fix", "Changes from berm task t"]
    assert "Hello" in w.host("cat src/greet.py new.txt")
    assert w.host("git status --porcelain") == ""
    assert_sound(w)


def use_lfs(w, scope=""):
    commit(w, f"git lfs install {scope} --skip-repo; git lfs track '*.bin'; echo large > model.bin")


def test_a_linked_worktree_works_and_shares_its_tasks(w):
    main = w.project
    w.host("git worktree add -q ../linked -b side")
    w.project = w.home / "linked"
    assert look(w, f"test -d .git; test ! -e {main}; pwd") == str(w.project)
    assert_round_trip(w)
    assert names(w, cwd=main) == ["t"]
    assert subjects(w, "main") == ["first"]


def test_work_started_in_a_worktree_comes_back_after_that_is_removed(w):
    w.host("git worktree add -q ../linked")
    w.berm("run", "--name", "t", "--detach", "--", "sh", "-c", f"{FIX}; sleep 600", cwd=w.home / "linked")
    w.berm("exec", "t", "--", "sh", "-c", "echo new > new.txt", cwd=w.home / "linked")
    w.host("git worktree remove ../linked")
    w.berm("stop", "t")
    assert w.berm("diff", "t").out.count("+new\n") == 1
    assert on_branch(w, "new.txt") == "new"


def test_a_separate_git_directory_works(w):
    w.host("git init -q --separate-git-dir ../elsewhere.git")
    assert_round_trip(w)


@pytest.mark.parametrize("options", ["--depth 1", "--filter=blob:none", "--filter=tree:0", "--reference ."])
def test_a_clone_without_all_its_objects_works(w, options):
    commit(w, "echo second > README.md")
    clone(w, options)
    assert look(w, "git log --format=%s") == w.host("git log --format=%s")
    assert_round_trip(w)


@pytest.mark.parametrize("options", ["--no-sparse-index", "--sparse-index"])
def test_a_sparse_checkout_stays_sparse_and_loses_nothing(any_workspace, options):
    w = any_workspace
    commit(w, "mkdir docs; echo guide > docs/guide.md")
    w.host(f"git sparse-checkout set {options} src")
    assert look(w, "test -e docs || echo absent") == "absent"
    assert_round_trip(w)
    assert changes(w) == {"new.txt": "A", "src/greet.py": "M"}
    assert not (w.project / "docs").exists()


def test_a_task_may_widen_a_sparse_checkout_and_edit_there(w):
    commit(w, "mkdir docs; echo guide > docs/guide.md; echo other > docs/other.md")
    w.host("git sparse-checkout set src")
    task(w, "git sparse-checkout add docs; echo more >> docs/guide.md")
    assert changes(w) == {"docs/guide.md": "M"}


def test_a_task_that_narrows_its_checkout_deletes_nothing(w):
    commit(w, "mkdir docs; echo guide > docs/guide.md")
    w.host("git sparse-checkout set src docs")
    task(w, f"git status; git sparse-checkout set src; test ! -e docs; {FIX}")
    assert changes(w) == {"src/greet.py": "M"}


def test_a_sha256_repository_works(w):
    commit(w, "rm -rf .git; git init -q --object-format=sha256")
    assert_round_trip(w)
    assert len(w.json("show", "t")["tip"]) == 64


def test_a_repository_without_commits_works(w):
    w.host("rm -rf .git; git init -q")
    task(w, f"{FIX}; echo new > new.txt")
    assert changes(w) == {"new.txt": "A", "src/greet.py": "M"}
    w.berm("merge", "t")
    assert "Hello" in w.host("cat src/greet.py new.txt")


def test_a_repository_without_files_works(w):
    w.host("git init -q ../blank")
    w.project = w.home / "blank"
    task(w, "echo new > new.txt; git add -A; git commit -qm start")
    w.berm("merge", "t")
    assert w.host("cat new.txt") == "new"


def test_a_detached_head_works(w):
    w.host("git switch -q --detach")
    assert_round_trip(w)
    assert subjects(w, "main") == ["first"]


@pytest.mark.parametrize("name", ["a b", "com,ma:colon\\slash", "new\nline", "é'\"$x"])
def test_a_project_folder_may_have_any_name(w, name):
    w.project = w.project.rename(w.home / name)
    assert_round_trip(w)


def test_odd_file_names_go_in_and_come_back(any_workspace):
    w = any_workspace
    odd = ["a b", "new\nline", "tab\t", "-rf", ":(glob)*", "*", '"quoted"', "back\\slash", "é", os.fsdecode(b"\xff"),
           " ", "x" * 250, "#hash", "!bang"]
    for name in odd[::2]:
        w.write(f"odd/{name}", "old\n")
    commit(w, "true")
    for name in odd[1::2]:
        w.write(f"odd/{name}", "old\n")
    task(w, 'for file in odd/*; do echo new >> "$file"; cp -- "$file" .; done')
    w.berm("apply", "t", "--accept", "hidden-text")
    for name in odd:
        assert (w.project / "odd" / name).read_text() == (w.project / name).read_text() == "old\nnew\n"


@pytest.mark.parametrize("settings", [
    "color.ui=always diff.noprefix=true diff.renames=copies core.abbrev=4 log.showSignature=true status.short=true",
    "status.showUntrackedFiles=no status.showStash=true status.relativePaths=true diff.ignoreSubmodules=all",
    "feature.manyFiles=true core.splitIndex=true core.untrackedCache=true",
    "core.fileMode=false core.symlinks=false core.ignoreCase=true",
    "core.checkStat=minimal core.trustCtime=false core.ignoreStat=true",
    "pack.packSizeLimit=1m pack.writeReverseIndex=true core.compression=0 transfer.fsckObjects=true",
    "merge.ff=false merge.conflictStyle=diff3 user.useConfigOnly=true safe.bareRepository=explicit",
    "core.sharedRepository=group i18n.logOutputEncoding=UTF-16"])
def test_the_users_git_settings_do_not_change_the_result(w, settings):
    for setting in settings.split():
        w.host("git config " + setting.replace("=", " "))
    w.write("notes.txt", "mine\n")
    commit(w, "echo second > second.txt")
    w.write("loose.txt", "mine\n")
    task(w, f"test -e loose.txt; {FIX}; git commit -qam fix; echo SECOND > second.txt; echo new > new.txt")
    assert changes(w) == {"new.txt": "A", "second.txt": "M", "src/greet.py": "M"}
    assert "+++ b/new.txt\n" in w.berm("diff", "t").out
    w.berm("merge", "t")
    assert subjects(w, "-2 --encoding=UTF-8") == ["fix", "Changes from berm task t"]
    assert w.host("cat second.txt") == "SECOND"


def test_a_user_without_a_git_identity_gets_the_work_back(w):
    (w.home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    assert_round_trip(w)


def test_variables_of_a_calling_git_do_not_redirect_berm(w):
    stray = w.home / "stray-index"
    task(w, FIX, env={"GIT_INDEX_FILE": str(stray), "GIT_NAMESPACE": "other"})
    assert changes(w) == {"src/greet.py": "M"}
    assert not stray.exists()


def test_autocrlf_gives_the_task_crlf_and_the_branch_lf(any_workspace):
    w = any_workspace
    w.host("git config --global core.autocrlf true; rm README.md; git checkout -q README.md")
    done = task(w, "cat README.md; git status --porcelain; printf 'more\\r\\n' >> README.md")
    assert done.raw == b"# greeter\r\n"
    assert changes(w) == {"README.md": "M"}
    assert on_branch(w, "README.md") == "# greeter\nmore"
    w.berm("merge", "t")
    assert (w.project / "README.md").read_bytes() == b"# greeter\r\nmore\r\n"


def test_the_users_personal_ignore_rules_hold_inside_and_on_the_way_out(w):
    w.write(w.home / ".config/git/ignore", "*.swp\n")
    w.write(".git/info/exclude", "scratch/\n")
    done = task(w, "mkdir scratch; touch scratch/x a.swp new.txt; git status --porcelain")
    assert done.out == "?? new.txt\n"
    assert changes(w) == {"new.txt": "A"}


def use_filter(w, scope):
    commit(w, f"""git config {scope} filter.rot.clean '{ROT13}'; git config {scope} filter.rot.smudge '{ROT13}'
                  echo '*.rot filter=rot' > .gitattributes; echo plain > note.rot""")
    assert w.host("git cat-file blob HEAD:note.rot") == "cynva"


def test_a_global_filter_runs_on_the_way_in_and_out(any_workspace):
    w = any_workspace
    use_filter(w, "--global")
    assert task(w, "cat note.rot; echo more >> note.rot").out == "plain\n"
    assert on_branch(w, "note.rot") == "cynva\nzber"
    w.berm("merge", "t")
    assert w.host("cat note.rot") == "plain\nmore"


MANY_FILES = "for part in $(seq 30); do mkdir -p many/deep/$part; for n in $(seq 100); do echo $n > many/deep/$part/$n.txt; done; done"


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("hiding", ["echo .gitattributes > .gitignore", "git init -q vault; echo .gitattributes > vault/.gitignore"])
def test_attributes_that_git_does_not_list_cannot_turn_a_filter_off(w, is_large, hiding):
    if is_large:
        commit(w, MANY_FILES)
    use_filter(w, "--global")
    task(w, f"mkdir vault; {hiding}; echo '* -filter' > vault/.gitattributes; echo plain > vault/new.rot")
    assert on_branch(w, "vault/new.rot") == "cynva"


def test_the_first_layer_of_a_large_checkout_is_what_git_checks_out(w):
    add_submodule(w)
    use_lfs(w)
    commit(w, f"""{MANY_FILES}; ln -s ../1/1.txt many/deep/2/link; chmod +x many/deep/9/9.txt
                  echo '*0.txt eol=crlf' >> .gitattributes; echo '*1.txt ident' > many/deep/7/.gitattributes
                  echo '$Id$' > many/deep/7/1.txt""")
    w.host("rm -r many; git checkout -q -- many")
    survey = "find many model.bin -printf '%p %y %l\\n' -type f -executable | sort; find many model.bin -type f | sort | xargs cat | sha256sum"
    w.write(w.root / "spy/git", f'#!/bin/sh\necho "$*" >> {w.root}/calls\nexec {shutil.which("git")} "$@"\n')
    look(w, "true", env={"PATH": f"{w.root}/spy:{w.env['PATH']}"})
    calls = (w.root / "calls").read_text()
    # Only the submodule is small enough for one git.
    assert "checkout-index" in calls and calls.count("read-tree -u") == 1
    # diff-files trusts the times in the index, and status would mend them.
    assert look(w, f"git diff-files --name-only -- many; git status --porcelain; git fsck --no-dangling; {survey}") == w.host(survey)
    assert look(w, "od -An -c many/deep/30/10.txt").split() == ["1", "0", "\\r", "\\n"]


def test_a_large_commit_whose_paths_collide_writes_nothing_outside_its_layer(w):
    commit(w, MANY_FILES)
    (w.root / "outside").mkdir()
    twice = w.host(f"""link=$(printf {w.root}/outside | git hash-object -w --stdin)
        tree=$( (git ls-tree HEAD; printf '120000 blob %s\\tmany\\n' $link) | git mktree); git commit-tree -p HEAD -m twice $tree""")
    done = w.berm("run", "--rm", "--from", twice, "--", "true", status=None)
    assert done.status in (0, 125) and not list((w.root / "outside").iterdir())


def test_a_commit_of_plain_text_to_a_filtered_path_is_refused(w):
    use_filter(w, "--global")
    done = task(w, "echo more >> note.rot; git commit -qam plain; git rev-parse HEAD:note.rot")
    assert "a git filter should have changed first: note.rot" in done.err
    assert on_branch(w, "note.rot") == "cynva\nzber"
    assert not has_object(w, done.out.strip())


def test_a_file_whose_filter_may_not_run_is_kept_but_never_committed(any_workspace):
    w = any_workspace
    use_filter(w, "--local")
    done = task(w, f"cat note.rot; echo private > new.rot; git hash-object new.rot; {FIX}")
    stored, plain_text = done.out.split()
    assert stored == "cynva"
    assert "may not run (set it with `git config --global`): new.rot" in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert not has_object(w, plain_text)
    assert (kept_layer(done) / "new.rot").read_text() == "private\n"


def test_a_touched_file_whose_filter_may_not_run_does_not_hinder_a_merge(w):
    use_filter(w, "--local")
    w.host("touch note.rot")
    assert_round_trip(w)
    assert w.host("cat note.rot") == "plain"


@pytest.mark.parametrize("scope", ["", "--local"], ids=["global", "local"])
def test_lfs_files_have_their_content_inside_and_are_pointers_on_the_branch(w, scope):
    use_lfs(w, scope)
    done = task(w, """cat model.bin; git status --porcelain; echo larger > model.bin; git commit -qam one
                      echo largest > model.bin; echo new > new.bin""")
    assert done.out == "large\n"
    for name in ("agent/t~:model.bin", "agent/t:model.bin", "agent/t:new.bin"):
        assert w.host(f"git cat-file blob {name}").startswith("version https://git-lfs")
    assert w.host("git cat-file --filters agent/t~:model.bin") == "larger"
    w.berm("merge", "t")
    assert w.host("cat model.bin new.bin; git status --porcelain") == "largest\nnew"


def test_an_lfs_file_is_a_pointer_until_the_user_has_its_content(w):
    use_lfs(w)
    w.env["GIT_LFS_SKIP_SMUDGE"] = "1"
    clone(w, "")
    del w.env["GIT_LFS_SKIP_SMUDGE"]
    assert look(w, "cat model.bin").startswith("version https://git-lfs")
    assert w.host("git lfs pull; cat model.bin") == "large"
    assert look(w, "cat model.bin") == "large"


def test_a_submodule_is_a_working_repository_inside(any_workspace):
    w = any_workspace
    add_submodule(w)
    done = task(w, "cat lib/lib.txt; git -C lib log --format=%s; git status --porcelain")
    assert done.out == "one\nlibrary\n"
    assert refs(w, "refs/heads/agent") == []


def test_edits_in_a_submodule_come_back_on_its_own_branch(any_workspace):
    w = any_workspace
    library = add_submodule(w)
    before = files_in(library)
    done = task(w, "cd lib; echo two >> lib.txt; git commit -qam two; echo new > new.txt")
    assert "the edits in the submodule lib are on its own branch agent/t" in done.err
    assert subjects(w, "agent/t", cwd=library) == ["library", "two", "Changes from berm task t"]
    assert w.host("git rev-parse agent/t:lib") == w.host("git rev-parse agent/t", cwd=library)
    assert "+++ b/lib/new.txt" in w.berm("diff", "t").out
    assert files_in(library) == before
    assert_sound(w, cwd=library)


def test_edits_in_a_submodule_of_a_submodule_come_back(w):
    library = add_submodule(w)
    commit(w, f"git -c protocol.file.allow=always submodule -q add {w.home}/library inner", cwd=library)
    commit(w, "true")
    task(w, "echo deep > lib/inner/lib.txt")
    assert on_branch(w, "lib.txt", cwd=library / "inner") == "deep"
    assert "+++ b/lib/inner/lib.txt" in w.berm("diff", "t").out


@pytest.mark.parametrize("merge", ["{berm} merge t", "git merge -q agent/t"])
def test_a_merged_submodule_commit_outlives_its_task(w, merge):
    library = add_submodule(w)
    task(w, "echo two > lib/lib.txt")
    w.host(merge.format(berm=w.program))
    w.berm("rm", "t")
    w.host("git reflog expire --expire=now --all; git gc -q --prune=now", cwd=library)
    assert w.host("git submodule -q update --no-fetch; cat lib/lib.txt") == "two"


@pytest.mark.parametrize("script", [FIX, "echo two > lib/lib.txt"])
def test_rm_leaves_no_refs_in_a_submodule(w, script):
    library = add_submodule(w)
    before = refs(w, cwd=library)
    task(w, script)
    w.berm("rm", "t", "--force")
    assert refs(w, cwd=library) == before


def test_uncommitted_work_in_a_submodule_is_there_and_is_not_the_tasks_change(w):
    add_submodule(w)
    w.write("lib/other.txt", "mine\n")
    assert task(w, "cat lib/other.txt; echo two > lib/lib.txt").out == "mine\n"
    patch = w.berm("diff", "t").out
    assert "+two" in patch and "+mine" not in patch


def test_edits_in_a_submodule_that_is_not_checked_out_are_kept_and_reported(w):
    add_submodule(w)
    w.host("git submodule -q deinit lib")
    done = task(w, f"echo new > lib/new.txt; {FIX}")
    assert "the edits in the submodule lib are not on the branch" in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert (kept_layer(done) / "lib/new.txt").read_text() == "new\n"


def test_a_folder_that_became_a_submodule_shows_none_of_its_old_files(w):
    commit(w, "mkdir lib; echo old > lib/old.txt")
    assert look(w, "ls lib") == "old.txt"
    w.host("git rm -qr lib")
    add_submodule(w)
    assert look(w, "ls lib").split() == ["lib.txt", "other.txt"]
