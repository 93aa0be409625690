"""`berm cp`, for a task that runs and for one that has finished."""

import os

import pytest
from oci_images import busybox, layout
from world import FIX, SECRET

LARGE = bytes(range(256)) * 8192  # several windows of a stream


@pytest.fixture(params=["running", "finished"])
def task(request, w):
    """Starts the task `t` with a script, and gives a function that runs another script in it."""
    def start(script="true", *options):
        if request.param == "finished":
            w.box(script, "--name", "t", *options)
            return lambda later: w.berm("resume", "t", "--", "sh", "-ec", later).out
        assert w.box_in_background(f"{script}; echo ready; read end", "--name", "t", *options).line() == "ready"
        return lambda later: w.berm("exec", "t", "--", "sh", "-ec", later).out
    return start


def copies(w):
    return [event["subject"] for event in w.events("t") if event["subject"].startswith("cp ")]


def test_files_and_folders_go_in(w, task):
    inside = task(FIX)
    w.write(w.home / "spec.md", "spec\n")
    w.write(w.home / "kit/run", "#!/bin/sh\necho ran\n")
    w.write(w.home / "kit/build/large", LARGE)
    (w.home / "kit/alias").symlink_to("run")
    for source, target in [("spec.md", "README.md"), ("spec.md", "src"), ("spec.md", "new/place/"), ("kit", "tools"),
                           ("kit/.", "src/deep"), ("spec.md", "~/notes/"), ("spec.md", "node_modules")]:
        w.berm("cp", f"../{source}", f"t:{target}")
    diff = w.berm("diff", "t").out
    assert "b/tools/run" in diff and "Hello" in diff and "large" not in diff and "node_modules" not in diff
    assert inside("cat README.md src/spec.md new/place/spec.md ~/notes/spec.md node_modules/spec.md node_modules/pad/*; tools/alias; "
                  "src/deep/run; cat src/deep/data.txt; wc -c < tools/build/large") == "spec\n" * 5 + f"pad\nran\nran\ndata\n{len(LARGE)}\n"
    assert copies(w)[0] == f"cp {w.home}/spec.md t:README.md" and len(copies(w)) == 7
    assert "cannot replace each other" in w.berm("cp", "../kit", "t:~/notes/spec.md", status=2).err
    assert w.host("git status --porcelain") == ""


def test_files_and_folders_come_out(w, task):
    w.write("large", LARGE)
    task(f"{FIX}; mkdir src/build; mv large src/build; echo mine > ~/note; echo new > src/new; chmod +x src/new; rm src/deep/data.txt")
    out = w.home / "out"
    w.berm("cp", "t:src", out)
    assert sorted(w.host(f"cd {out}; find . -type f").split()) == ["./build/large", "./greet.py", "./new"]
    assert (out / "build/large").read_bytes() == LARGE and "Hello" in (out / "greet.py").read_text() and os.access(out / "new", os.X_OK)
    w.berm("cp", "t:~/note", ".", "--repo", w.project, cwd=out)
    w.berm("cp", f"t:{w.project}/README.md", out / "new")
    assert (out / "note").read_text() == "mine\n" and (out / "new").read_text() == "# greeter\n"
    # The task chose the names in a folder.
    assert f"would replace {out}/build/large" in w.berm("cp", "t:src/.", out, status=1).err
    assert (out / "new").read_text() == "# greeter\n"
    w.berm("cp", "--force", "t:src/.", out)
    assert (out / "new").read_text() == "new\n"
    assert "missing" in w.berm("cp", "t:missing", out, status=2).err
    assert sorted(os.listdir(out))[-3:] == ["greet.py", "new", "note"] and not list(out.glob("[0-9]*"))
    assert copies(w)[0] == f"cp t:src {out}" and len(copies(w)) == 4


def test_a_git_directory_comes_out_under_no_name(w, task):
    task("""mkdir build; git init -q --bare build/plain; git -C build/plain config alias.planted version; echo kept > build/HEAD
            cp -r build/plain build/headless; rm build/headless/HEAD; test "$(git -C build/plain planted | cut -c1-3)" = git""")
    out = w.home / "out"
    assert "is a git directory or a link that leads out of the copy: plain\n" in w.berm("cp", "t:build", out).err
    assert sorted(os.listdir(out)) == ["HEAD", "headless"]
    for source in ("t:build/plain", "t:build/plain/."):
        assert "that is a git directory, whose settings could" in w.berm("cp", source, w.home / "whole", status=1).err
    assert not (w.home / "whole").exists()


def test_a_link_that_a_task_made_is_never_followed_on_the_host(w, task):
    victim = w.write(w.home / "other/notes", SECRET)
    # Both on the branch, and among the ignored files.
    task(f"""mkdir build; for top in src build; do
                 ln -s {victim} $top/file; ln -s {victim.parent} $top/folder; ln -s . $top/here; ln -s here/../other $top/up
                 echo plain > $top/plain; done; git init -q build/inner""")
    for top in ("src", "build"):
        out = w.home / f"out-{top}"
        said = w.berm("cp", f"t:{top}", out).err
        assert "a link that leads out of the copy: file, folder, " in said and said.endswith("up\n")
        assert (out / "here/plain").read_text() == "plain\n" and not os.path.lexists(out / "up") and not (out / "inner/.git").exists()
        for path in ("file", "folder/notes"):
            assert w.berm("cp", f"t:{top}/{path}", w.home / "stolen", status=None).status != 0
        w.berm("cp", "README.md", f"t:{top}/folder/planted", status=None)
    assert not os.path.lexists(w.home / "stolen") and os.listdir(victim.parent) == ["notes"]


def test_a_link_in_the_checkout_leads_no_copy_astray(w):
    victim = w.write(w.home / "other/notes", SECRET)
    w.box(f"ln -s {victim.parent} folder; ln -s {victim} file", "--name", "t")
    w.host("git merge -q agent/t")
    assert w.host("cat file folder/notes") == SECRET * 2
    for words in (("file", "t:in"), ("folder/notes", "t:in"), ("t:README.md", "folder"), ("t:README.md", "folder/notes")):
        assert "is a link that leads out of the project" in w.berm("cp", *words, status=1).err
    assert "berm writes through neither" in w.berm("cp", "t:README.md", "file", status=1).err
    assert "a git directory of the host's" in w.berm("cp", "t:README.md", ".git/hooks", status=1).err
    assert os.listdir(victim.parent) == ["notes"] and victim.read_text() == SECRET and not copies(w)


def test_hidden_held_out_and_secret_files_stay_out(w, task):
    w.write("src/private.txt", SECRET)
    w.write("held/test_more.py", SECRET)
    w.host("git add -A; git commit -qm more; git worktree add -q ../second; ln -s project/src/private.txt ../alias")
    inside = task("true", "--hide", "private.txt", "--hold-out", "held/")
    for path in ("src/private.txt", "held", "../second/held/test_more.py", "../alias"):
        assert "is hidden from the task, or held out" in w.berm("cp", "--secrets", path, "t:in", status=1).err
    assert "git directory" in w.berm("cp", ".git/objects", "t:in", status=1).err
    assert "berm's own data" in w.berm("cp", w.data, "t:in", status=1).err
    assert "needs `berm cp --secrets`" in w.berm("cp", ".env", "t:in", status=1).err
    assert "is a hidden path in t" in w.berm("cp", "README.md", "t:src/private.txt", status=1).err
    assert "project/src/private.txt" in w.berm("cp", w.home, "t:~/all").err
    w.berm("cp", "--secrets", ".env", "t:.env")
    assert inside(f"cat ~/all/second/README.md; find ~/all -name .git; grep -rl {SECRET} ~/all . ") == "# greeter\n./.env\n"


def test_a_frozen_path_takes_no_copy(w, task):
    task("true", "--freeze", "README.md")
    assert w.berm("cp", "test_greet.py", "t:README.md", status=None).status != 0
    assert w.berm("diff", "t").out == ""


def test_bad_words_are_explained(w):
    w.box("true", "--name", "t")
    for words in ((), ("a",), ("a", "b"), ("t:a", "t:b"), ("a", "b", "t:c")):
        assert "one path of the host and one TASK:PATH" in w.berm("cp", *words, status=2).err
    assert "no option --fast" in w.berm("cp", "--fast", "a", "t:b", status=2).err
    assert "keeps only its project and its home" in w.berm("cp", "t:/tmp/x", ".", status=1).err
    assert "No such file" in w.berm("cp", "./a:b", "t:", status=2).err


@pytest.mark.container
def test_an_image_needs_no_shell(w):
    files = {name: content for name, content in busybox().items() if not name.startswith("usr/bin/") or name.endswith(("busybox", "cat"))}
    image = layout(w.root / "image", files)
    task = w.start([w.program, "run", "--name", "t", "--image", image, "--", "cat"])
    task.send("ready\n")
    assert task.line() == "ready"
    w.berm("exec", "t", "--", "sh", status=127)
    assert "Install openssh-sftp-server" in w.berm("exec", "t", "--", "/.berm/guest", "sftp", status=125).err
    w.berm("cp", "src", "t:/tmp/")
    w.berm("cp", "t:/tmp/src/deep/data.txt", w.home)
    assert (w.home / "data.txt").read_text() == "data\n"
