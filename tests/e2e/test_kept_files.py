"""A task keeps its ignored files and its home until it is removed."""

import pytest
from gates import TEST
from repositories import commit, look, names, task, task_folder
from world import FIX, SECRET

WRITE = "mkdir -p build ~/.local/bin; echo report > build/report; echo added > node_modules/added.js; rm node_modules/pad/index.js; echo tool > ~/.local/bin/tool"
READ = "cat build/report node_modules/added.js ~/.local/bin/tool node_modules/pad/index.js 2>/dev/null || true"


def again(w, script, *options):
    return w.berm("resume", "t", *options, "--", "sh", "-ec", script)


def test_installs_outputs_and_the_home_outlast_the_sandbox_and_no_other_sees_them(w):
    assert ": build, ~/.local\n" in task(w, f"{FIX}; {WRITE}").err
    assert again(w, READ).out.split() == ["report", "added", "tool"]
    assert w.json("ls")[0]["disk"] > 0
    w.berm("verify", "t", "--verify", f'test "$({READ})" = pad')


def test_they_last_through_later_sandboxes_until_a_fresh_one(any_workspace):
    w = any_workspace
    task(w, WRITE)
    again(w, "echo more >> build/report")
    assert again(w, READ).out.split() == ["report", "more", "added", "tool"]
    assert look(w, READ) == again(w, READ, "--fresh").out.strip() == "pad"


def test_a_loop_finds_what_its_earlier_rounds_installed(w):
    w.berm("loop", "--name", "t", "--verify", TEST, "--", "sh", "-c", f"test -e ~/tool && {FIX}; echo x > ~/tool; echo $BERM_ROUND >> README.md")
    assert w.json("show", "t")["loop"]["rounds"] == 2


def test_an_agents_settings_and_the_git_directory_are_made_afresh(w):
    commit(w, "echo .claude/ >> .gitignore")
    task(w, "mkdir -p .claude ~/.claude ~/.config/opencode; echo x | tee .claude/settings.local.json ~/.claude/settings.json ~/.config/opencode/a ~/.config/own .git/hooks/pre-commit")
    assert again(w, "ls -d .claude ~/.claude ~/.config/* .git/hooks/* 2>/dev/null || true").out == f"{w.home}/.config/own\n"


def test_a_rule_that_was_tightened_since_holds_for_kept_files(w):
    task(w, f"mkdir build; echo {SECRET} | tee build/key build/other")
    done = again(w, "ls build", "--hide", "key")
    assert done.out == "other\n" and "kept files that are now hidden" in done.err
    assert (task_folder(w) / "set-aside-1/build/key").read_text() == SECRET + "\n"


def test_a_tracked_file_wins_over_a_kept_one(w):
    task(w, f"{FIX}; mkdir build; echo kept > build/report")
    commit(w, "mkdir build; echo tracked > build/report; git add -f build")
    done = again(w, "cat build/report", "--onto", "main")
    assert done.out == "tracked\n" and "now tracked or frozen were moved to" in done.err


def test_a_kept_link_leads_none_of_berms_writes_to_the_host(w):
    victim = w.write(w.home / "victim/file", "mine\n").parent
    shown = w.write(w.home / "a/b/shown", "shown\n").parent
    task(w, f"""python3 -c 'import os; [os.symlink("{victim}", "{w.home}/" + name) for name in ("a", "own", ".aws", ".ssh")]'""")
    done = again(w, f"readlink ~/own; cat {shown}/shown", "--copy", shown, "--untrusted", "--isolation", "native")
    assert done.out == f"{victim}\nshown\n"
    assert [path.name for path in victim.iterdir()] == ["file"]


@pytest.mark.parametrize("script, is_kept", [
    ("mkdir build; echo x > build/report.html", True), ("echo x > ~/notes.md", True),
    ("mkdir -p __pycache__ ~/.cache; echo x | tee __pycache__/a ~/.cache/a node_modules/a", False)])
def test_the_files_of_a_task_with_no_branch_are_work_unless_they_are_caches(w, script, is_kept):
    task(w, script)
    w.berm("gc")
    assert names(w) == ["t"] * is_kept


def test_they_do_not_hold_up_removing_a_merged_task(w):
    task(w, f"{FIX}; {WRITE}")
    w.berm("merge", "t")
    w.berm("rm", "t")


def test_writes_to_a_copied_folder_are_named_kept_and_spared(w):
    w.host("git clone -q . ../sibling")
    assert "~/sibling" in task(w, f"{FIX}; cd ../sibling; echo WORK > README.md; git commit -qam work", "--copy", "../sibling").err
    assert again(w, "git -C ../sibling log -1 --format=%s").out == "work\n"
    w.berm("merge", "t")
    assert "~/sibling" in w.berm("rm", "t", status=1).err
    assert w.host("git log -1 --format=%s", cwd=w.home / "sibling") == "first"


def test_a_copied_file_and_a_deletion_from_a_copied_folder_last(w):
    file, gone = w.write(w.home / "notes", "mine\n"), w.write(w.home / "shown/gone", "x")
    w.write(w.home / "shown/stays", "x")
    task(w, "echo more >> ~/notes; rm ~/shown/gone; mkdir node_modules/.cache; touch node_modules/.cache/CACHEDIR.TAG", "--copy", file, "--copy", gone.parent)
    assert again(w, "cat ~/notes; ls ~/shown; ls node_modules/.cache").out.split() == ["mine", "more", "stays", "CACHEDIR.TAG"]
    assert file.read_text() == "mine\n" and gone.exists()


def test_a_file_that_the_task_excluded_stays_off_the_branch(any_workspace):
    w = any_workspace
    task(w, f"{FIX}; echo local >> .git/info/exclude; echo kept > local")
    assert again(w, "cat local").out == again(w, "cat local").out == "kept\n"
    assert w.host("git diff --name-only main agent/t") == "src/greet.py"


@pytest.mark.parametrize("place", ["~/second", "build/second"])
def test_later_edits_in_a_worktree_of_an_earlier_sandbox_are_work(w, place):
    task(w, f"{FIX}; git worktree add -q {place}")
    w.berm("merge", "t")
    again(w, f"echo WORK >> {place}/README.md")
    again(w, "true")
    assert f"kept: {place}" in w.berm("rm", "t", status=1).err


def test_such_a_worktree_holds_up_no_removal_while_it_is_untouched(w):
    task(w, f"{FIX}; git worktree add -q ~/second")
    again(w, "cat ~/second/README.md")
    w.berm("merge", "t")
    w.berm("rm", "t")
