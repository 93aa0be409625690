"""The build without the sandbox, and what a Mac's disk does differently."""

import re

import pytest


@pytest.mark.unsanitized("the laptop's own build is not made with sanitizers")
def test_the_laptops_berm_makes_none_of_the_calls_that_only_linux_has(rig):
    w = rig.laptop
    w.write("notes.txt", "uncommitted\n")

    def calls_of(program, name):
        w.host(f"strace -qq -o {w.root}/trace -e trace=openat,openat2,memfd_create,pidfd_open,close_range {program} "
               f"--on rig run --name {name} -- touch {name}")
        return set(re.findall(r"(?m)^(?:openat2|memfd_create|pidfd_open|close_range)|O_PATH", (w.root / "trace").read_text()))

    assert calls_of(rig.program, "full") >= {"memfd_create", "pidfd_open"}
    assert calls_of(w.program, "posix") == set()
    w.berm("merge", "posix")
    assert (w.project / "posix").exists()


@pytest.mark.parametrize("script, twins", [("echo 1 > Note; echo 2 > note", "Note and note"),
                                           ("ln -s src A; mkdir a; echo 2 > a/config", "A and a/config")])
def test_two_new_names_that_differ_only_in_case_are_not_merged_onto_a_disk_that_ignores_it(rig, script, twins):
    w = rig.laptop
    w.host("git config core.ignorecase true")
    rig.box_on(script, "--name", "twins")
    assert f"it adds both {twins}, and this disk ignores case" in w.berm("merge", "twins", status=1).err
    assert w.host("git status --porcelain; git log --format=%s") == "first"
    assert "there is a task twins already, and this disk" in rig.box_on("true", "--name", "Twins", status=125).err
    w.host("git config core.ignorecase false")
    w.berm("merge", "twins")
    assert all((w.project / name).exists() for name in twins.split(" and "))
