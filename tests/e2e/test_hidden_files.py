"""Hidden paths are out of a task's reach and unchanged in its result. Frozen ones do not merge."""

import os

import pytest
from repositories import (add_submodule, assert_sound, changes, checkout_state, clone, commit, kept_layer, look,
                          on_branch, subjects, task)
from test_recovery import kill_all_of_berm
from world import FIX, SECRET

PRODUCTION = "config/production.yml"
HIDE = ("--hide", PRODUCTION)
IN_FILES = f"grep -rlF {SECRET} . --exclude-dir=.git || :"
IN_OBJECTS = f"git cat-file --batch-all-objects --batch | grep -acF {SECRET} || :"
SEARCH = f"{IN_FILES}; {IN_OBJECTS}"
NOTHING = "0"


def plant(w):
    w.write(PRODUCTION, f"password: {SECRET}\n")
    w.write("config/development.yml", "password: none\n")
    return commit(w, "true", "settings")


def assert_only_with_hide_is_it_gone(w, *options, script=SEARCH):
    assert look(w, script) != NOTHING
    assert look(w, script, *(options or HIDE)) == NOTHING


def test_a_hidden_file_is_in_neither_the_files_nor_the_history(any_workspace):
    w = any_workspace
    plant(w)
    before = checkout_state(w)
    assert look(w, SEARCH) == f"./{PRODUCTION}\n1"
    done = task(w, f"{SEARCH}; ls config", *HIDE)
    assert done.out == "0\ndevelopment.yml\n"
    assert "the history had hidden files, so the task saw one commit in its place" in done.err
    assert checkout_state(w) == before and w.json("show", "t")["files"] == []


@pytest.mark.parametrize("then", [
    f"git rm -q {PRODUCTION}; git commit -qm gone",
    f"echo {SECRET} again >> {PRODUCTION}",
    f"echo {SECRET} again >> {PRODUCTION}; git add -A",
    f"rm {PRODUCTION}",
    f"git tag -am old v1; echo {SECRET} again >> {PRODUCTION}; git stash -q; git gc -q",
    f"git mv {PRODUCTION} old.yml; git commit -qm away; git mv old.yml {PRODUCTION}; git commit -qm back",
    "git branch -m side; git switch -qc main HEAD~; git merge -q --no-ff -s ours -m ours side; git branch -qD side",
], ids=["deleted", "edited", "staged", "missing", "packed", "renamed", "merged-away"])
def test_no_version_of_a_hidden_file_is_readable(w, then):
    plant(w)
    w.host(then)
    assert_only_with_hide_is_it_gone(w)


def test_a_history_with_nothing_hidden_stays_until_it_gets_something(w):
    commit(w, "touch second", "second")
    assert look(w, "git log --format=%s", *HIDE) == "second\nfirst"
    plant(w)
    commit(w, f"rm {PRODUCTION}")
    assert_only_with_hide_is_it_gone(w)


def test_deepening_a_shallow_clone_brings_nothing_hidden(w):
    plant(w)
    commit(w, f"rm {PRODUCTION}")
    clone(w, "--depth 1")
    assert look(w, SEARCH, *HIDE) == NOTHING
    w.host("git fetch -q --unshallow")
    assert_only_with_hide_is_it_gone(w)


def test_a_file_is_hidden_at_another_starting_commit(w):
    planted = plant(w)
    w.host("git reset -q --hard HEAD~")
    assert look(w, SEARCH, "--from", planted) != NOTHING
    assert look(w, SEARCH, "--from", planted, *HIDE) == NOTHING


def test_an_untracked_hidden_file_is_neither_inside_nor_on_the_branch(w):
    w.write("notes/plan.txt", SECRET)
    assert_only_with_hide_is_it_gone(w, "--hide", "notes/")
    assert task(w, "git log --format=%s; touch new", "--hide", "notes/").out == "first\n"
    assert w.host("git diff --name-only main agent/t") == "new"


def test_git_works_inside_and_the_commits_return_on_the_real_history(any_workspace):
    w = any_workspace
    plant(w)
    done = task(w, f"""git status --porcelain; git fsck --no-dangling; {FIX}; git stash -q; git stash pop -q
        git commit -qam fix --author 'Other <other@example.test>'; git switch -qc side HEAD~; touch side; git add -A
        git commit -qm side; git switch -q -; git merge -q -m joined side; git gc -q; echo loose > loose.txt""", *HIDE)
    assert done.out == ""
    assert sorted(subjects(w, "main..agent/t")) == ["Changes from berm task t", "fix", "joined", "side"]
    assert w.host("git log --format=%an --grep=fix agent/t") == "Other"
    assert w.host(f"git log --format=%s --full-history -m main..agent/t -- {PRODUCTION}") == ""
    assert changes(w) == {"loose.txt": "A", "side": "A", "src/greet.py": "M"}
    assert_sound(w)
    w.berm("merge", "t")
    assert w.host(f"cat {PRODUCTION} loose.txt; git status --porcelain") == f"password: {SECRET}\nloose"
    assert w.host("git rev-list --max-parents=0 --count main") == "1"


@pytest.mark.parametrize("script, expected", [
    ("git rm -qr config; git commit -qm gone", {"config/development.yml": "D"}),
    ("rm -r config; echo file > config", {"config/development.yml": "D"}),
    (f"mkdir {PRODUCTION}; touch {PRODUCTION}/inner new", {"new": "A"}),
    (f"git mv config/development.yml {PRODUCTION}; git commit -qm over", {"config/development.yml": "D"}),
    ("touch new; git add -A; git commit -q --amend -m amended", {"new": "A"}),
], ids=["folder-removed", "folder-replaced", "made-a-folder", "moved-over", "start-amended"])
def test_the_result_has_a_hidden_file_as_it_was(w, script, expected):
    plant(w)
    task(w, script, *HIDE)
    assert changes(w) == expected
    w.berm("merge", "t")
    assert w.host(f"git show HEAD:{PRODUCTION}") == w.host(f"cat {PRODUCTION}") == f"password: {SECRET}"
    assert_sound(w)


def test_what_a_task_writes_at_a_hidden_path_is_kept_off_the_branch(w):
    plant(w)
    script = f"echo mine > {PRODUCTION}; {FIX}; git add -A; git commit -qm both"
    task(w, script, name="control")
    assert on_branch(w, PRODUCTION, "control") == "mine"
    done = task(w, script, *HIDE)
    assert f"not on the branch, since hidden paths do not change: {PRODUCTION}" in done.err
    assert changes(w) == {"src/greet.py": "M"}
    assert (kept_layer(done) / PRODUCTION).read_text() == "mine\n"


def test_the_users_uncommitted_edit_of_a_hidden_file_survives_the_merge(w):
    plant(w)
    w.write(PRODUCTION, "edited\n")
    w.write("README.md", "edited too\n")
    assert task(w, f"cat README.md; {FIX}", *HIDE).out == "edited too\n"
    w.berm("merge", "t")
    assert w.host("git diff --name-only").split() == ["README.md", PRODUCTION]
    assert w.host(f"git show HEAD:{PRODUCTION}; cat {PRODUCTION}") == f"password: {SECRET}\nedited"
    assert "Hello" in w.host("git show HEAD:src/greet.py")


def test_the_diff_of_a_running_task_does_not_delete_the_hidden_file(w):
    plant(w)
    running = w.box_in_background(f"{FIX}; git commit -qam fix; echo ready; read go", "--name", "t", *HIDE)
    assert running.line() == "ready"
    shown = w.berm("diff", "t").out
    assert "Hello" in shown and PRODUCTION not in shown
    assert w.berm("exec", "t", "--", "sh", "-c", SEARCH).out.strip() == NOTHING
    assert running.finish(b"go\n").status == 0


def test_a_resumed_task_still_cannot_read_it(w):
    plant(w)
    task(w, f"{FIX}; git commit -qam fix", *HIDE)
    done = w.berm("resume", "t", "--", "sh", "-ec", f"{SEARCH}; touch new; git add -A; git commit -qm again")
    assert done.out.strip() == NOTHING
    assert subjects(w, "agent/t") == ["first", "settings", "fix", "again"]
    assert changes(w) == {"new": "A", "src/greet.py": "M"}


def test_a_file_that_is_hidden_later_is_hidden_from_a_resumed_task(w):
    plant(w)
    assert task(w, f"{FIX}; {SEARCH}").out.strip() != NOTHING
    w.write("berm.toml", f'hide = ["{PRODUCTION}"]\n')
    assert w.berm("resume", "t").out.strip() == NOTHING
    assert changes(w) == {"src/greet.py": "M"}


def test_a_task_brought_up_to_date_gets_no_newer_version(w):
    plant(w)
    task(w, "echo theirs > README.md", *HIDE)
    commit(w, f"echo {SECRET} newer > {PRODUCTION}; echo mine > README.md")
    done = w.berm("resume", "t", "--onto", "HEAD", "--", "sh", "-ec", f"{SEARCH}; echo both > README.md")
    assert done.out.strip() == NOTHING
    w.berm("merge", "t")
    assert w.host(f"cat README.md {PRODUCTION}") == f"both\n{SECRET} newer"


def test_work_with_hidden_files_survives_a_crash_and_a_garbage_collection(any_workspace):
    w = any_workspace
    plant(w)
    running = w.box_in_background(f"{FIX}; git commit -qam fix; touch loose; echo ready; read go", "--name", "t", *HIDE)
    assert running.line() == "ready"
    kill_all_of_berm(w, running)
    w.host("git gc -q --prune=now")
    assert "its work has been recovered" in w.berm("diff", "t").err
    assert subjects(w, "agent/t") == ["first", "settings", "fix", "Changes from berm task t"]
    assert changes(w) == {"loose": "A", "src/greet.py": "M"}
    assert_sound(w)


def test_the_next_task_works_after_git_collects_the_made_up_commit(w):
    plant(w)
    assert look(w, SEARCH, *HIDE) == NOTHING
    w.host("git gc -q --prune=now")
    assert task(w, f"{SEARCH}; {FIX}; git commit -qam fix", *HIDE).out.strip() == NOTHING
    assert changes(w) == {"src/greet.py": "M"}
    assert_sound(w)


def plant_in_submodule(w):
    library = add_submodule(w)
    commit(w, f"echo {SECRET} > private.txt", "private", cwd=library)
    commit(w, "true")
    return library


def test_a_file_in_a_submodule_is_hidden_and_unchanged(w):
    library = plant_in_submodule(w)
    assert_only_with_hide_is_it_gone(w, "--hide", "lib/private.txt", script=f"cd lib; {SEARCH}")
    task(w, "cd lib; echo two >> lib.txt; git commit -qam two; cd ..; git commit -qam up", "--hide", "lib/private.txt")
    assert subjects(w, "agent/t", cwd=library) == ["library", "private", "two"]
    assert on_branch(w, "private.txt", cwd=library) == SECRET
    for revision in w.host("git rev-list main..agent/t").split():
        assert w.host(f"git rev-parse {revision}:lib") == w.host("git rev-parse agent/t", cwd=library)


def test_committing_everything_does_not_move_a_submodule_with_a_hidden_file(w):
    plant_in_submodule(w)
    task(w, f"{FIX}; git commit -qam fix", "--hide", "lib/private.txt")
    assert w.host("git log --format=%s main..agent/t -- lib") == ""
    assert changes(w) == {"src/greet.py": "M"}


def test_a_whole_submodule_is_hidden_and_unchanged(w):
    add_submodule(w)
    assert look(w, "ls lib").split() == ["lib.txt", "other.txt"]
    assert task(w, f"test ! -e lib; git status --porcelain; {FIX}; git commit -qam fix", "--hide", "lib/").out == ""
    assert changes(w) == {"src/greet.py": "M"}


def test_a_hidden_lfs_file_has_no_content_inside_and_others_keep_theirs(w):
    commit(w, f"git lfs install --skip-repo; git lfs track '*.bin'; echo {SECRET} > private.bin; echo large > open.bin")
    assert_only_with_hide_is_it_gone(w, "--hide", "private.bin", script=f"grep -RlF {SECRET} . | wc -l")
    done = task(w, "cat open.bin; echo larger > open.bin; git commit -qam more", "--hide", "private.bin")
    assert done.out == "large\n"
    assert changes(w) == {"open.bin": "M"}
    assert on_branch(w, "open.bin").startswith("version https://git-lfs")
    w.berm("merge", "t")
    assert w.host("cat open.bin private.bin") == f"larger\n{SECRET}"


@pytest.mark.parametrize("folder, options", [("node_modules/pad", ()), ("build", ("--carry", "build"))])
def test_a_file_in_a_carried_folder_is_hidden(any_workspace, folder, options):
    w = any_workspace
    private = w.write(f"{folder}/inner/licence.dat", SECRET)
    w.write(f"{folder}/inner/open.txt", "")
    for hide, listing in [((), "licence.dat\nopen.txt"), (("--hide", "*.dat"), "open.txt")] * 2:
        assert look(w, f"ls {folder}/inner", *options, *hide) == listing
    assert private.read_text() == SECRET


def test_hide_wins_over_copy(w):
    assert SECRET in look(w, "cat .env", "--copy", ".env")
    done = w.box("test ! -e .env", "--rm", "--copy", ".env", "--hide", ".env")
    assert ".env stays hidden, though it was asked for with --copy or --carry" in done.err


def test_a_link_to_a_hidden_file_leads_nowhere(w):
    plant(w)
    commit(w, f"ln -s {PRODUCTION} near; ln -s $PWD/{PRODUCTION} far")
    assert_only_with_hide_is_it_gone(w, script=f"cat near far 2>/dev/null | grep -c {SECRET} || :")


@pytest.mark.parametrize("folder, pattern", [(".", "{top}/" + PRODUCTION), ("config", "./production.yml"),
                                             (".", PRODUCTION + "\u00a0")], ids=["absolute", "relative", "pasted"])
def test_a_pattern_that_misses_the_file_it_names_is_not_passed_over_in_silence(w, folder, pattern):
    plant(w)
    done = w.box(f"cat {w.project / PRODUCTION}", "--rm", "--hide", pattern.format(top=w.project), status=None,
                 cwd=w.project / folder)
    assert SECRET not in done.out or "production.yml" in done.err, done


TREE = ["a.txt", "b.log", "B.LOG", ".dot", "doc/a.txt", "doc/sub/a.txt", "doc/sub/keep.log", "x/doc/b.txt", "x/y/doc",
        "x/y/z/deep.c", "sp ace.txt", "st*r", "!bang", "#hash", "café.txt", "[x]", "trail "]
PATTERNS = [
    ["a.txt"], ["/a.txt"], ["*.log"], ["*.log", "!keep.log"], ["!keep.log", "*.log"], ["doc"], ["doc/"], ["/doc"],
    ["doc/*"], ["doc/*.txt"], ["doc/**"], ["**/doc"], ["**/doc/"], ["doc/**/a.txt"], ["x/**/*.c"], ["x/*/doc"],
    ["doc/", "!doc/a.txt"], ["doc/*", "!doc/a.txt"], ["doc/**", "!doc/sub/", "!keep.log"], ["doc/**/"], ["*/"], ["**"],
    ["*", "!*/", "!*.txt"], ["/*", "!/x"], ["?.txt"], ["[ab].*"], ["[!a].*"], ["[[:upper:]].*"], ["*dot"], ["x**"],
    ["x/**c"], ["sp ace.txt"], ["a.txt  "], ["trail\\ "], ["st\\*r"], ["\\!bang"], ["\\#hash"], ["\\[x]"], ["caf*"],
    ["caf?.txt"], ["**/"], ["/**/a.txt"], ["x/***/deep.c"], ["[x"],
]


def test_patterns_match_what_git_would_ignore(w):
    for name in TREE:
        w.write(name, "")
    commit(w, "true")
    paths = [word for name in TREE for word in ("--path", name)]
    disagreements = {}
    for lines in PATTERNS:
        w.write(".git/info/exclude", "\n".join(lines) + "\n")
        by_git = w.start(["git", "check-ignore", "--no-index", "-z", "--stdin"]).finish("\0".join(TREE).encode())
        ignored = set(by_git.out.split("\0")) - {""}
        answers = w.berm("explain", *paths, *(f"--hide={line}" for line in lines)).out.splitlines()
        assert len(answers) == len(TREE)
        if differing := ignored ^ {name for name, answer in zip(TREE, answers) if ": hidden: " in answer}:
            disagreements[" ".join(lines)] = differing
    assert disagreements == {}


def test_odd_names_are_hidden_inside_and_kept_in_the_result(w):
    odd = ["new\nline.dat", "tab\t.dat", '"quoted".dat', "-dash.dat", "café.dat", os.fsdecode(b"\xff.dat")]
    for name in odd:
        w.write(f"odd/{name}", SECRET)
    commit(w, "true")
    assert_only_with_hide_is_it_gone(w, "--hide", "*.dat")
    task(w, FIX, "--hide", "*.dat")
    assert changes(w) == {"src/greet.py": "M"}


KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n-----END OPENSSH PRIVATE KEY-----\n"
SECRETS = {".env.local": f"KEY={SECRET}\n", "deploy/production.env": f"KEY={SECRET}\n", "id_ed25519": KEY,
           "keys/server.pem": KEY, "keys/deploy": KEY, "credentials.json": SECRET, "terraform.tfstate": SECRET,
           ".npmrc": f"//registry.test/:_authToken={SECRET}\n", ".envrc": f"export API_TOKEN={SECRET}\n"}
HARMLESS = {".env.example": "KEY=\n", "keys/certificate.pem": "-----BEGIN CERTIFICATE-----\n",
            "web/.envrc": "use nix\n",
            "web/.npmrc": "//registry.test/:_authToken=${NPM_TOKEN}\n", "parse.py": 'MARK = "PRIVATE KEY-----"\n'}


def test_untracked_secrets_are_left_out_and_their_harmless_kin_are_not(w):
    for name, text in {**SECRETS, **HARMLESS}.items():
        w.write(name, text)
    done = task(w, f"{SEARCH}; cat {' '.join(HARMLESS)}; {FIX}")
    assert done.out == "0\n" + "".join(HARMLESS.values())
    assert "left out of the sandbox: " in done.err and "--copy passes one in" in done.err
    assert w.attempt(f"git grep -l {SECRET} agent/t").out == ""
    assert look(w, IN_FILES, "--copy", "keys/deploy") == "./keys/deploy"


def test_a_secret_that_was_passed_in_is_not_committed_by_adding_everything(w):
    w.write(".env.local", f"KEY={SECRET}\n")
    done = task(w, f"cat .env.local; {FIX}; git add -A; git commit -qm fix", "--copy", ".env.local")
    assert SECRET in done.out
    assert changes(w) == {"src/greet.py": "M"}


def test_a_tasks_own_file_does_not_overwrite_a_secret_that_it_never_saw(w):
    mine = w.write(".env.local", f"KEY={SECRET}\n")
    task(w, "echo KEY=placeholder > .env.local")
    for command in ("merge", "apply"):
        assert "conflicts with your checkout in .env.local" in w.berm(command, "t", status=1).err
    assert SECRET in mine.read_text()


def test_a_tracked_secret_is_readable_with_a_warning_until_it_is_hidden(w):
    w.write("keys/server.pem", KEY)
    w.write(".env.example", "KEY=\n")
    commit(w, "true")
    done = w.box(IN_FILES, "--rm")
    assert done.out == "./keys/server.pem\n"
    assert "the task can read what looks like a secret: keys/server.pem (--hide keeps one out)" in done.err
    done = w.box(IN_FILES, "--rm", "--hide", "*.pem")
    assert done.out == "" and "looks like a secret" not in done.err
