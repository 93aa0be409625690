"""What a task finds in its project folder, and how the cached layers behind it are kept."""

import pytest
from repositories import changes, checkout_state, commit, layers, look, on_branch, on_terminal, refs, task
from world import FIX, SECRET

# Type, executable bit, link target and content of everything but git's files and what the project ignores.
INVENTORY = """find . \\( -name .git -o -name node_modules -o -name .env \\) -prune -o \\
    \\( -type f -perm -100 -printf 'x ' -o -true \\) -printf '%y %p %l\\n' \\
    \\( -type f -exec cksum {} \\; -o -true \\) | sort"""


def assert_same_inside(w):
    # A file that is only intended to be added shows as untracked.
    both = f"{INVENTORY}; git status --porcelain -uall | sed 's/^ A/??/' | sort"
    assert look(w, f"{both}; git fsck --no-dangling") == w.host(both)


def test_the_project_is_at_its_own_path_on_the_tasks_branch(any_workspace):
    w = any_workspace
    done = task(w, "pwd; git branch --show-current; git config user.name; git status --short", cwd=w.project / "src")
    assert done.out.splitlines() == [str(w.project / "src"), "agent/t", "Tester"]


def test_a_task_leaves_the_checkout_alone(any_workspace):
    w = any_workspace
    w.host("echo staged >> README.md; git add README.md; echo loose > notes.txt")
    before = checkout_state(w)
    task(w, f"{FIX}; rm -r README.md node_modules; echo new > new.txt; git add -A; git commit -qm work")
    assert checkout_state(w) == before
    assert changes(w) == {"README.md": "D", "new.txt": "A", "src/greet.py": "M"}


def test_uncommitted_work_of_every_kind_is_there(any_workspace):
    w = any_workspace
    w.host("""echo staged > staged.txt; git add staged.txt; echo more >> staged.txt
              echo intended > intended.txt; git add -N intended.txt
              mkdir -p a/b; echo loose > a/b/loose.txt; ln -s README.md link; chmod +x src/greet.py
              rm test_greet.py; rm -r src/deep; echo file > src/deep; rm README.md; mkdir README.md; : > README.md/x""")
    assert_same_inside(w)


def test_uncommitted_work_is_not_the_tasks_change(w):
    w.host("echo mine >> README.md; echo mine > notes.txt")
    task(w, FIX)
    assert changes(w) == {"src/greet.py": "M"}
    assert "mine" not in w.berm("diff", "t").out


def test_a_task_starts_in_the_middle_of_a_conflicted_merge(w):
    commit(w, "git switch -qc side; echo side > README.md")
    commit(w, "git switch -q main; echo main > README.md")
    assert w.attempt("git merge side").status == 1
    assert look(w, "cat README.md") == w.host("cat README.md")
    assert w.host("git status --porcelain") == "UU README.md"


def test_edits_that_the_user_makes_meanwhile_do_not_reach_the_task(any_workspace):
    w = any_workspace
    running = w.box_in_background("read go; cat README.md node_modules/pad/index.js")
    w.host("echo later > README.md; echo later > node_modules/pad/index.js")
    assert running.finish(b"go\n").out == "# greeter\npad\n"


@pytest.mark.parametrize("folder", ["empty", "build"])
def test_a_task_starts_from_a_folder_that_git_does_not_have(w, folder):
    (w.project / folder).mkdir()
    assert look(w, "git rev-parse --show-toplevel", cwd=w.project / folder) == str(w.project)


def test_dependency_folders_are_there_at_any_depth_and_never_come_back(any_workspace):
    w = any_workspace
    w.write("packages/web/index.js", "web\n")
    w.write("packages/web/node_modules/tool/run", "#!/bin/sh\necho ran\n")
    w.host("mkdir packages/web/node_modules/.bin; ln -s ../tool/run packages/web/node_modules/.bin/tool")
    done = task(w, f"packages/web/node_modules/.bin/tool; echo x >> node_modules/pad/index.js; {FIX}")
    assert done.out == "ran\n"
    assert changes(w) == {"src/greet.py": "M"}
    assert w.host("cat node_modules/pad/index.js") == "pad"


@pytest.mark.parametrize("rule", ["echo '*' > env/.gitignore", "echo env/ >> .gitignore"])
def test_a_virtual_environment_works_inside_however_it_is_ignored(w, rule):
    w.host(f"/usr/bin/python3 -m venv --without-pip env; {rule}; cd env/lib/*/site-packages; echo 'N = 7' > seven.py")
    done = task(w, "env/bin/python -c 'import seven; print(seven.N)'; echo x > env/bin/added; echo new > new.txt")
    assert done.out == "7\n"
    assert changes(w) == {"new.txt": "A"}


def test_a_newly_installed_package_reaches_the_next_task(w):
    assert look(w, "ls node_modules") == "pad"
    w.write("node_modules/trim/index.js", "trim\n")
    assert look(w, "cat node_modules/trim/index.js") == "trim"


def test_ignored_env_files_are_absent_and_named(any_workspace):
    w = any_workspace
    w.write("src/.env", SECRET)
    w.write("node_modules/.npmrc", SECRET)
    search = f"grep -rl {SECRET} . | sort"
    assert w.host(search).split() == ["./.env", "./node_modules/.npmrc", "./src/.env"]
    done = task(w, search)
    assert done.out == ""
    assert "left out of the sandbox: .env, src/.env" in done.err


def test_an_ignored_env_file_in_a_tracked_vendor_folder_is_absent(w):
    commit(w, "mkdir -p vendor/acme; echo code > vendor/acme/code.txt")
    w.write("vendor/acme/.env", SECRET)
    done = task(w, "ls -A vendor/acme")
    assert done.out == "code.txt\n"
    assert "vendor/acme/.env" in done.err


def test_copy_passes_an_env_file_in_and_it_stays_off_the_branch(w):
    done = task(w, f"cat .env; echo changed >> .env; {FIX}", "--copy", ".env")
    assert SECRET in done.out and "left out" not in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert "changed" not in w.host("cat .env")


def test_build_output_is_there_only_on_request_and_follows_the_hosts(w):
    w.write("build/deep/down/out.o", "one\n")
    assert look(w, "test -e build || echo absent") == "absent"
    assert look(w, "cat build/deep/down/out.o", "--carry", "build") == "one"
    w.write("build/deep/down/out.o", "second\n")
    assert look(w, "cat build/deep/down/out.o", "--carry", "build") == "second"


def test_a_file_that_differs_from_the_checkout_is_newer_than_carried_output(any_workspace):
    w = any_workspace
    assert look(w, "cat README.md") == "# greeter"
    w.host("echo mine > README.md; mkdir build; cp README.md build/out")
    script = "cat README.md; test build/out -nt README.md || echo rebuilt"
    assert task(w, script, "--carry", "build", "--from", "HEAD").out == "# greeter\nrebuilt\n"
    assert refs(w, "refs/heads/agent") == []


def test_from_starts_at_a_commit_without_uncommitted_work(w):
    w.host("git tag -am one v1")
    commit(w, "echo second > README.md")
    w.write("notes.txt", "mine\n")
    done = task(w, f"cat README.md node_modules/pad/index.js; test ! -e notes.txt; git describe; {FIX}", "--from", "v1")
    assert done.out == "# greeter\npad\nv1\n"
    assert w.host("git rev-parse agent/t^") == w.host("git rev-parse v1^{commit}")


def test_only_history_reachable_from_the_start_is_there(any_workspace):
    w = any_workspace
    commit(w, f"git switch -qc private; echo {SECRET} branch > private.txt; git tag -am {SECRET} early")
    w.host("git tag -d early; git tag later")
    # The next layer is built upon this one.
    assert SECRET in look(w, "cat private.txt")
    w.host(f"git switch -q main; echo {SECRET} stash >> README.md; git stash -q; git gc -q")
    task(w, f"echo {SECRET} task > other.txt", name="other")
    search = f"git cat-file --batch-all-objects --batch | grep -ac {SECRET} || true"
    assert w.host(search) == "4"
    inside = look(w, f"{search}; grep -rl {SECRET} . /.berm/objects || true; git tag; git log --all --format=%s")
    assert inside.splitlines() == ["0", "first"]


def test_the_hosts_settings_and_credentials_are_absent(w):
    w.host(f"""git remote add origin https://me:{SECRET}@git.example.test/project.git
               git config http.extraheader 'Authorization: {SECRET}'""")
    assert len(w.host(f"grep -rl {SECRET} .git").split()) == 1
    inside = look(w, f"grep -rl {SECRET} .git || true; git commit -q --allow-empty -m x; git remote get-url origin")
    assert inside == "https://git.example.test/project.git"


@pytest.mark.parametrize("tag", ["v2", "release/v2"])
def test_a_new_tag_reaches_the_next_task(w, tag):
    w.host("git tag release/v1")
    assert look(w, "git tag") == "release/v1"
    w.host(f"git tag {tag}")
    assert look(w, "git tag").split() == ["release/v1", tag]


def test_a_repository_within_the_project_is_left_out_and_named(w):
    w.host("git init -q inner; cd inner; echo x > x; git add x; git commit -qm x")
    assert "inner was left out" in task(w, "test ! -e inner").err


def test_the_same_state_uses_the_same_layers(w):
    w.write("notes.txt", "mine\n")
    look(w, "true")
    first = layers(w)
    look(w, "true")
    assert first and layers(w) == first


def test_a_later_commit_costs_only_its_difference(w):
    look(w, "true")
    first = layers(w, "source")
    commit(w, FIX)
    look(w, "true")
    (added,) = layers(w, "source") - first
    files = added / "files"
    assert [str(path.relative_to(files)) for path in files.rglob("*") if path.is_file()] == ["src/greet.py"]


def test_stacked_layers_show_each_commit_exactly(any_workspace):
    w = any_workspace
    assert_same_inside(w)
    for step in ["mkdir -p x/y; echo 1 > x/y/z; echo 1 > x/old",
                 "rm -r x; echo file > x",
                 "rm x; mkdir x; echo 2 > x/new",
                 "rm -r x; ln -s src x",
                 "rm x; mkdir -p x/y; echo 3 > x/y/w",
                 "rm -r src/deep; chmod +x README.md",
                 "mkdir src/deep; echo 4 > src/deep/again; rm x/y/w; ln -s nowhere x/y/w",
                 "git mv src lib",
                 "rm -r x lib; ln -s /nowhere lib",
                 "git checkout HEAD~9 -- src"]:
        commit(w, step)
        assert_same_inside(w)


def test_switching_branches_back_and_forth_shows_each_exactly(w):
    commit(w, "git switch -qc side; git mv src lib; echo side > only-side")
    commit(w, "git switch -q --orphan apart; git checkout main -- .gitignore; echo apart > src")
    for step in ["git switch -q main", "git switch -q side", "git switch -q apart", "git switch -q main",
                 "git merge -q side; git commit -q --amend -m reworded", "git reset -q --hard HEAD~"]:
        w.host(step)
        assert_same_inside(w)


def test_a_layer_whose_commit_the_user_has_thrown_away_does_no_harm(w):
    commit(w, "echo gone > gone.txt")
    look(w, "true")
    w.host("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now")
    commit(w, "echo new > new.txt")
    assert_same_inside(w)


def test_changes_to_files_of_any_stacked_layer_come_back(w):
    for number in range(3):
        commit(w, f"mkdir -p pile; echo {number} > pile/{number}")
        look(w, "true")
    task(w, "mv pile heap; echo more >> heap/0; rm heap/1")
    assert changes(w) == {"pile/0": "D", "pile/1": "D", "pile/2": "D", "heap/0": "A", "heap/2": "A"}
    assert on_branch(w, "heap/0") == "0\nmore"


def test_a_slow_layer_shows_a_progress_bar_on_a_terminal_only(w):
    # The bar appears after a second, so this filter is slow enough on any machine.
    w.host("git config --global filter.slow.smudge 'sleep 0.6; cat'")
    commit(w, "echo '*.slow filter=slow' > .gitattributes; for n in 1 2 3; do echo $n > $n.slow; done")
    status, drawn = on_terminal(w, "run", "--rm", "--", "true")
    assert status == 0 and "% copying the files, once" in drawn
    assert "copying" not in on_terminal(w, "run", "--rm", "--", "true")[1]
    commit(w, "for n in 1 2 3; do echo again >> $n.slow; done")
    assert "copying" not in w.box("true", "--rm").err
