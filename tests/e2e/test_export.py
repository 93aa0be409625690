"""What a task did comes back as a branch, and what it forged does not."""

import pytest
from repositories import assert_sound, changes, commit, has_object, kept_layer, on_branch, refs, subjects, task
from world import FIX, SECRET

CLOSING = "Changes from berm task t"
REFUSED = "the task's commits were refused, so only the files came back"


@pytest.fixture(autouse=True)
def no_guard_rails(w):
    w.without_rules("wipe")


def saved(w):
    return refs(w, "refs/berm/t/saved")


def assert_only_files_came_back(w, done):
    assert REFUSED in done.err, done
    assert subjects(w, "main..agent/t") == [CLOSING]
    assert changes(w) == {"src/greet.py": "M"}
    assert_sound(w)


def test_every_kind_of_change_gives_the_tree_that_git_itself_would(any_workspace):
    w = any_workspace
    commit(w, """for name in to-link to-folder to-pipe gone same; do echo $name > $name; done; ln -s README.md to-file
                 for name in remade to-plain moved emptied; do
                     mkdir -p $name/sub; echo 1 | tee $name/a $name/sub/b
                 done
                 echo run > run; chmod +x run""")
    script = f"""{FIX}; chmod +x README.md; chmod -x run; rm gone; touch same empty; ln test_greet.py hard
        rm to-link; ln -s /etc/passwd to-link; rm to-file; echo file > to-file
        rm to-folder; mkdir to-folder; echo x > to-folder/x; rm -r to-plain; echo plain > to-plain
        rm -r remade; mkdir -p remade/sub; echo 1 > remade/a; echo 2 > remade/sub/c
        mv moved arrived; rm emptied/a emptied/sub/b; mkdir -p nothing/in/here; rm to-pipe
        head -c 300000 /dev/zero > zeros; ln -s src folder-link; ln -s missing dangling"""
    task(w, script + "; mkfifo to-pipe")
    assert w.host("git rev-parse agent/t^{tree}") == w.host(f"{script}; git add -A; git write-tree")
    assert_sound(w)


def test_a_task_that_changes_nothing_has_no_branch(any_workspace):
    w = any_workspace
    done = task(w, "touch README.md; cp -r src copy; rm -r src; mv copy src; mkdir empty build; echo x > build/x")
    assert "nothing changed that git would keep, so there is no branch" in done.err
    assert refs(w, "refs/heads/agent") == []


def test_deleting_everything_comes_back_as_deletions(any_workspace):
    w = any_workspace
    task(w, "find . -mindepth 1 -delete")
    assert w.host("git ls-tree -r agent/t") == ""


def test_changes_among_thousands_of_files_give_the_tree_that_git_itself_would(w):
    commit(w, "for n in $(seq 40); do mkdir -p many/$n; (cd many/$n; seq 100 | xargs touch); done; mkdir -p old/node_modules/.bin; touch old/node_modules/.bin/a; git add -f old")
    script = f"""{FIX}; chmod +x many/1/1; rm -r many/2 many/3/3; echo x > many/2; mkdir many/3/3; echo x > 'many/3/3/"odd\n name'
        ln -s 1 many/link; touch many/4/4; mkdir build; echo x > build/x; echo x > old/node_modules/.bin/a"""
    task(w, script)
    assert w.host("git rev-parse agent/t^{tree}") == w.host(f"{script}; git add -A; git write-tree")


def test_thousands_of_files_come_back(w):
    task(w, "for n in 1 2 3; do mkdir -p many/$n; (cd many/$n; seq 1100 | xargs touch); done")
    assert len(changes(w)) == 3300


@pytest.mark.parametrize("tidy", ["true", "git gc -q", "git repack -qad; git pack-refs --all"])
def test_commits_keep_their_ids_and_loose_work_follows_them(any_workspace, tidy):
    w = any_workspace
    done = task(w, f"""{FIX}; git commit -qam one; git mv src lib; git commit -qm two --author 'A <a@example.test>'
                       git rev-parse HEAD; {tidy}; echo new > new.txt""")
    assert subjects(w, "main..agent/t") == ["one", "two", CLOSING]
    assert w.host("git rev-parse agent/t~") == done.out.strip()
    assert_sound(w)


def test_a_large_commit_comes_back(w):
    done = task(w, "head -c 2000000 /dev/urandom > noise; git add -A; git commit -qm noise; git rev-parse HEAD")
    assert w.host("git rev-parse agent/t") == done.out.strip()
    assert_sound(w)


@pytest.mark.parametrize("switch", ["git switch -qc feature", "git switch -q --detach", "git switch -q main"])
def test_the_branch_is_wherever_the_task_ended(w, switch):
    task(w, f"{switch}; {FIX}; git commit -qam fix")
    assert subjects(w, "main..agent/t") == ["fix"]
    assert refs(w, "refs/heads") == ["refs/heads/agent/t", "refs/heads/main"]
    assert subjects(w, "main") == ["first"]


def test_side_branches_and_stashes_are_saved(any_workspace):
    w = any_workspace
    done = task(w, f"""git switch -qc idea; echo idea > README.md; git commit -qam idea; git switch -q agent/t
                       for n in one two; do echo $n > README.md; git stash -q; done; {FIX}""")
    assert "commits that are not on the branch were saved" in done.err
    assert sorted(w.host(f"git cat-file blob {ref}:README.md") for ref in saved(w)) == ["idea", "one", "two"]
    assert changes(w) == {"src/greet.py": "M"}
    assert_sound(w)


def test_a_commit_that_only_a_tag_names_is_saved(w):
    task(w, f"git switch -q --detach; {FIX}; git commit -qam tagged; git tag keep; git switch -q agent/t")
    assert [subjects(w, ref) for ref in saved(w)] == [["first", "tagged"]]
    assert refs(w, "refs/tags") == []


def test_going_back_to_an_older_commit_comes_back_as_a_change(w):
    commit(w, "echo second > second.txt")
    task(w, "git reset -q --hard HEAD~")
    assert changes(w) == {"second.txt": "D"}


def test_a_file_that_the_task_stopped_tracking_stays_untracked(w):
    task(w, "git rm -q --cached README.md; echo README.md >> .gitignore; git commit -qam untrack")
    assert changes(w) == {".gitignore": "M", "README.md": "D"}


@pytest.mark.parametrize("damage", [
    "rm -rf .git", "rm -rf .git; git init -q", "echo junk > .git/HEAD", "rm -rf .git; ln -s /etc .git",
    "rm -rf .git; echo 'gitdir: /nowhere' > .git", "rm .git/HEAD; mkfifo .git/HEAD", "chmod 0 .git",
    "echo junk | tee .git/index .git/config .git/packed-refs", "find .git/objects -type f -delete",
    "for file in .git/objects/??/*; do rm -f $file; echo junk > $file; done"])
def test_files_come_back_from_a_damaged_git_directory(w, damage):
    task(w, f"{FIX}; git commit -qam fix; echo new > new.txt; {damage}")
    assert changes(w) == {"new.txt": "A", "src/greet.py": "M"}
    assert_sound(w)


def test_the_tasks_own_ignore_rules_decide_and_what_they_leave_out_is_named(any_workspace):
    w = any_workspace
    done = task(w, "echo mine.txt > .gitignore; echo sly > .git/info/exclude; mkdir build; echo x | tee mine.txt sly build/x")
    assert changes(w) == {".gitignore": "M", "build/x": "A"}
    assert ": mine.txt, sly\n" in done.err


def test_an_ignored_file_that_the_task_commits_comes_back(any_workspace):
    w = any_workspace
    task(w, "mkdir build; touch build/kept build/not; git add -f build/kept node_modules; git commit -qm forced")
    assert changes(w) == {"build/kept": "A", "node_modules/pad/index.js": "A"}


@pytest.mark.parametrize("folder, ignored", [(".yarn", "cache/pad.zip"), ("vendor", "old/__pycache__/old.pyc")])
def test_new_files_in_a_partly_ignored_dependency_folder_come_back(w, folder, ignored):
    commit(w, f"echo .yarn/cache >> .gitignore; mkdir -p {folder}/old; echo old > {folder}/old/file")
    w.write(f"{folder}/{ignored}", "ignored\n")
    task(w, f"mkdir {folder}/new; echo new > {folder}/new/file; {FIX}")
    assert changes(w) == {f"{folder}/new/file": "A", "src/greet.py": "M"}


def test_installed_folders_that_no_rule_ignores_are_left_out_and_named(w):
    commit(w, "rm -r node_modules; echo .env > .gitignore")
    done = task(w, f"mkdir node_modules env; touch node_modules/x node_modules/.package-lock.json env/pyvenv.cfg; {FIX}")
    assert "as installed or generated folders" in done.err and "node_modules" in done.err
    assert changes(w) == {"src/greet.py": "M"}


def test_code_in_a_folder_that_is_taken_for_generated_is_not_lost(w):
    done = task(w, f"python3 -m venv --without-pip app; echo code > app/main.py; {FIX}")
    assert "app/bin/python" not in changes(w)
    assert "app/main.py" in changes(w) or (kept_layer(done) / "app/main.py").exists()


def test_the_tasks_own_attributes_decide_how_files_are_stored(any_workspace):
    w = any_workspace
    commit(w, "echo '* text eol=lf' > .gitattributes")
    task(w, r"""echo '*.png binary' >> .gitattributes; printf 'a\r\nb' > done.png; git add -A; git commit -qm picture
                printf 'a\r\nb' | tee new.txt new.png""")
    assert [on_branch(w, name) for name in ("new.txt", "new.png", "done.png")] == ["a\nb", "a\r\nb", "a\r\nb"]


def test_files_and_folders_that_the_task_made_unreadable_come_back(any_workspace):
    w = any_workspace
    task(w, f"{FIX}; mkdir shut; echo in > shut/in; echo x > locked; chmod 0 shut/in shut locked src .")
    assert changes(w) == {"locked": "A", "shut/in": "A", "src/greet.py": "M"}
    w.berm("rm", "t", "--force")
    assert list(w.data.glob("repositories/*/tasks/*")) == []


def test_a_tree_too_deep_for_git_is_kept_and_reported_and_can_be_removed(any_workspace):
    w = any_workspace
    dig = "import os\nfor _ in range(2500): os.mkdir('d'); os.chdir('d')\nopen('bottom', 'w')"
    done = task(w, f'{FIX}; python3 -c "{dig}"')
    assert "too deep" in done.err and (kept_layer(done) / "d/d").is_dir()
    assert changes(w) == {"src/greet.py": "M"}
    w.berm("rm", "t", "--force")
    assert not kept_layer(done).exists()


def test_a_file_past_the_size_limit_is_kept_and_reported(w):
    done = task(w, f"{FIX}; truncate -s 2049M huge")
    assert "past the limits of 2G a file" in done.err
    assert (kept_layer(done) / "huge").stat().st_size == 2049 << 20
    assert changes(w) == {"src/greet.py": "M"}
    w.berm("merge", "t")
    assert "work that is only in" in w.berm("rm", "t", status=1).err


def test_names_that_git_refuses_cost_nothing_else(w):
    done = task(w, f"{FIX}; mkdir .GIT git~1; echo x | tee .GIT/config git~1/config; ln -s README.md .gitmodules")
    assert "since git refuses them" in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert_sound(w)


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -A; git commit -qm inner"])
def test_a_repository_that_the_task_made_comes_back_as_files(w, then):
    done = task(w, f"git init -q inner; cd inner; echo x > x; git add x; git commit -qm x; cd ..; {then}")
    assert changes(w) == {"inner/x": "A"}
    assert (kept_layer(done) / "inner/.git/HEAD").exists()


def test_a_link_to_a_host_file_comes_back_as_a_link_and_is_never_followed(any_workspace):
    w = any_workspace
    secret = w.write(w.home / "private/data.txt", SECRET)
    task(w, f"ln -s {secret} leak; rm -r src/deep; ln -s {secret.parent} src/deep")
    assert changes(w) == {"leak": "A", "src/deep": "A", "src/deep/data.txt": "D"}
    assert on_branch(w, "leak") == str(secret)
    assert not has_object(w, w.host(f"git hash-object {secret}"))


def commit_tree_with(entry):
    """A script that moves HEAD to a commit with one more entry in its tree, and prints that commit."""
    return f"""tree=$( (git ls-tree HEAD; printf '%s %s %s\\t%s\\n' {entry}) | git mktree --missing)
               git update-ref HEAD $(git commit-tree -p HEAD -m forged $tree); git rev-parse HEAD"""


MALFORMED = {
    "a .git folder": commit_tree_with("040000 tree $(git rev-parse HEAD:src) .git"),
    "a .. folder": commit_tree_with("040000 tree $(git rev-parse HEAD:src) .."),
    "one name twice": commit_tree_with("120000 blob $(git rev-parse HEAD:README.md) src"),
    "a submodule url that is an option": commit_tree_with(
        """100644 blob $(printf '[submodule "x"]\\npath = x\\nurl = -option\\n' |
                         git hash-object -w --stdin) .gitmodules"""),
    "no author": """printf 'tree %s\\nparent %s\\n\\nforged\\n' $(git rev-parse HEAD^{tree} HEAD) |
        git hash-object -w -t commit --literally --stdin > .git/forged
        mkdir -p .git/refs/heads/agent; tee .git/$(git symbolic-ref HEAD) < .git/forged"""}


@pytest.mark.parametrize("kind", MALFORMED)
def test_a_malformed_commit_is_refused_while_the_files_come_back(w, kind):
    done = task(w, f"{FIX}; {MALFORMED[kind]}")
    assert_only_files_came_back(w, done)
    assert not has_object(w, done.out.strip())
    # Plain git takes the same commit without a word.
    forged = w.host(f"git clone -q . ../control; cd ../control; {MALFORMED[kind]}")
    w.host("git fetch -q ../control HEAD")
    assert has_object(w, forged)


def test_a_commit_that_names_an_object_only_the_host_has_is_refused(any_workspace):
    w = any_workspace
    blob = w.host(f"echo {SECRET} | git hash-object -w --stdin")
    forge = commit_tree_with(f"100644 blob {blob} stolen")
    assert w.host(f"{forge} > /dev/null; git show HEAD:stolen; git reset -q HEAD~") == SECRET
    done = task(w, f"{FIX}; {forge}; echo {w.project}/.git/objects >> .git/objects/info/alternates")
    assert_only_files_came_back(w, done)
    assert SECRET not in w.berm("resume", "t", "--", "git", "cat-file", "--batch-all-objects", "--batch").out


def test_a_commit_whose_parent_only_the_host_has_is_refused(w):
    private = commit(w, f"git switch -qc private; echo {SECRET} > private.txt")
    w.host("git switch -q main")
    forge = f"""git commit -q --allow-empty -m forged; git cat-file commit HEAD | sed '/^parent/a parent {private}' |
                git hash-object -w -t commit --stdin > .git/$(git symbolic-ref HEAD).new
                mv .git/$(git symbolic-ref HEAD).new .git/$(git symbolic-ref HEAD)"""
    assert w.host(f"git switch -qc control; {forge}; git show HEAD^2:private.txt; git switch -q main") == SECRET
    assert_only_files_came_back(w, task(w, f"{FIX}; {forge}"))


def test_a_head_that_names_a_commit_only_the_host_has_brings_nothing_of_it(w):
    private = commit(w, f"git switch -qc private; echo {SECRET} > private.txt")
    w.host("git switch -q main")
    assert "git directory is damaged" in task(w, f"{FIX}; git add -A; echo {private} > .git/HEAD").err
    assert subjects(w, "main..agent/t") == [CLOSING] and changes(w) == {"src/greet.py": "M"}


def test_an_object_under_a_false_name_is_refused(w):
    script = """echo true > file; git add file; git commit -qm file; rm file
        place() { echo .git/objects/$(echo $1 | sed 's,..,&/,'); }
        real=$(git rev-parse HEAD:file); cp -f $(place $(echo false | git hash-object -w --stdin)) $(place $real)
        echo $real; git cat-file blob $real"""
    done = task(w, f"{FIX}; {script}")
    name, content = done.out.split()
    assert content == "false"
    assert_only_files_came_back(w, done)
    assert not has_object(w, name)


def test_an_object_that_claims_to_be_huge_is_refused(w):
    forge = "import sys, zlib; sys.stdout.buffer.write(zlib.compress(b'blob 5000000000' + bytes(1000000)))"
    done = task(w, f"""{FIX}; mkdir -p .git/objects/00; python3 -c "{forge}" > .git/objects/00/{"1" * 38}
                       {commit_tree_with(f"100644 blob 00{'1' * 38} huge")}""")
    assert_only_files_came_back(w, done)


def test_junk_that_no_commit_names_never_reaches_the_host(w):
    done = task(w, f"""{FIX}; git commit -qam fix; printf 'PACK\\0\\0\\0\\2\\1\\0\\0\\0' > .git/objects/pack/pack-x.pack
                       echo junk | git hash-object -w --stdin""")
    assert subjects(w, "main..agent/t") == ["fix"] and not has_object(w, done.out.strip())


@pytest.mark.unsanitized("ASan cannot start under a limit on address space")
def test_a_commit_that_unfolds_into_a_billion_files_is_refused(w):
    # Ten small trees, each naming the one before ten times.
    script = """id=$(git rev-parse HEAD:README.md); kind='100644 blob'
        for level in 1 2 3 4 5 6 7 8 9; do
            id=$(for n in 0 1 2 3 4 5 6 7 8 9; do printf "$kind $id\\t$n\\n"; done | git mktree); kind='040000 tree'
        done"""
    # The limit on memory keeps a failure of this test from harming the machine.
    running = w.start(["prlimit", "--as=1000000000", w.program, "run", "--name", "t", "--", "sh", "-ec",
                       f"{FIX}; {script}; {commit_tree_with('040000 tree $id bomb')}"])
    assert_only_files_came_back(w, running.finish())


def test_many_new_files_are_converted_as_git_converts_them(w):
    script = r"echo '*.txt text' > .gitattributes; mkdir many; for n in $(seq 150); do printf '%s\r\n' $n | tee many/$n.txt > many/$n.bin; done"
    task(w, script)
    assert w.host("git rev-parse agent/t^{tree}") == w.host(f"{script}; git add -A; git write-tree")
    assert w.host("git cat-file -s agent/t:many/1.txt; git cat-file -s agent/t:many/1.bin").split() == ["2", "3"]


@pytest.mark.parametrize("setting", [
    "mkdir -p ~/.config/git; echo local.txt > ~/.config/git/ignore",
    "git config --global core.excludesFile '~/rules'; echo local.txt > ~/rules",
    "git config core.excludesFile .git/rules; echo local.txt > .git/rules",
    "git config core.autocrlf true", "git config --global core.autocrlf input", "git config core.fileMode false"])
def test_the_tasks_own_git_settings_decide_what_is_added(w, setting):
    work = r"printf 'line\r\n' | tee local.txt > new.txt; chmod +x README.md"
    task(w, work, name="control")
    task(w, f"{setting}; {work}")
    tree = w.host(f"{setting}; {work}; git add -A; git write-tree")
    assert w.host("git rev-parse agent/control^{tree}") != tree == w.host("git rev-parse agent/t^{tree}")
