"""`berm --on HOST doctor`: both ends, and putting berm on the rig."""

import json
import os
import shutil
from pathlib import Path

import pytest
from terminals import PROMPT, Terminal
from wire import OUT
from world import SECRET, wait_until

MACHINE = os.uname().machine


def checks_of(done):
    return {(check["machine"], check["name"]): (check["status"], check["detail"]) for check in json.loads(done.out)["checks"]}


def doctor(rig, *options, status=0):
    return checks_of(rig.on("doctor", "--json", *options, status=status))


def tarball_name(w):
    return f"berm-{w.berm('--version').out.split()[1]}-linux-{MACHINE}.tar.gz"


def tarball(rig, script=None, folder="packages"):
    """Laid out as `./dev package` does. With a script for `berm`, and links for its helpers, it is quick to make and to send."""
    w, prefix = rig.laptop, Path(rig.program).parents[1]
    top = w.root / "packed/berm"
    shutil.rmtree(top, ignore_errors=True)
    w.write(top / "bin/berm", script or f'#!/bin/sh\nexec {rig.program} "$@"\n')
    w.write(top / "share/noise", os.urandom(200_000).hex())
    (top / "libexec").mkdir()
    (top / "libexec/berm").symlink_to(prefix / "libexec/berm")
    if script == "real":
        shutil.copy(rig.program, top / "bin/berm")
    path = w.root / folder / tarball_name(w)
    w.host(f"mkdir -p {path.parent} && tar -cf - -C {top.parent} berm | gzip -1 > {path}")
    return path


def releases(rig):
    return sorted(path.name for path in (rig.home / ".local/lib/berm").glob("*"))


def test_doctor_checks_both_ends_and_merges_what_it_finds(rig):
    checks = doctor(rig)
    assert [name for machine, name in checks if machine == "laptop"] == ["git", "ssh", "helpers"]
    assert checks["laptop", "ssh"][1].startswith("OpenSSH_")
    assert checks["laptop", "helpers"] == ("ok", "they read a file and checked a commit, confined by Linux")
    assert {checks["rig", name][0] for name in ("berm", "git", "auto", "login", "logout")} == {"ok"}
    assert str(rig.data) in checks["rig", "data"][1]
    here, there = rig.on("doctor").out.split("\n\nOn rig:\nok       berm ")
    assert here.startswith("On this machine:\nok       git ") and "\nok       auto " in there


@pytest.mark.unsanitized("the laptop's own build is not made with sanitizers")
def test_a_laptop_is_checked_alone_and_a_broken_helper_is_named(rig):
    w = rig.laptop
    shutil.copytree(Path(w.program).parents[1], w.root / "copy", symlinks=True, copy_function=shutil.copy,
                    ignore=lambda folder, names: ["berm-quarantine"])
    assert doctor(rig)["laptop", "helpers"][0] == "ok"
    w.program = str(w.root / "copy/bin/berm")
    checks = checks_of(w.berm("doctor", "--json", status=1))
    assert checks["laptop", "helpers"][1].startswith("berm-quarantine is not at ")
    assert checks["laptop", "rig"] == ("failed", "none is named. Name a Linux machine: `berm --on HOST doctor`")


def test_a_rig_that_cannot_be_reached_is_a_failed_check(rig):
    rig.configure_ssh("Host rig\nProxyCommand false")
    status, detail = doctor(rig, "--fix", status=1)["rig", "link"]
    assert status == "failed" and detail.startswith("ssh cannot reach rig")


def test_what_only_an_interactive_shell_has_is_named_but_no_key_is_shown(rig):
    rig.use_shell("/bin/bash")
    rig.env.pop("SHELL", None)
    rig.write(rig.home / "nvm/bin/codex", "#!/bin/sh\n")
    lines = f"export ANTHROPIC_API_KEY={SECRET} PATH=~/nvm/bin:$PATH\n"
    rig.write(rig.home / ".bashrc", "case $- in *i*) ;; *) return ;; esac\necho Welcome\n" + lines)
    done = rig.on("doctor", "--json")
    assert checks_of(done)["rig", "login"] == (
        "warning", "only an interactive shell has ANTHROPIC_API_KEY, ~/nvm/bin/codex, so a laptop's commands do not. "
                   "Move the lines that set them to ~/.profile")
    assert SECRET not in done.out + done.err
    rig.write(rig.home / ".profile", lines)
    assert doctor(rig)["rig", "login"][0] == "ok"


def test_fix_installs_the_tarball_that_came_with_berm_and_nothing_else_does(rig):
    w = rig.laptop
    rig.replace_berm(None)
    shutil.copy(tarball(rig), w.project)
    assert f"rig has no berm. It needs {tarball_name(w)}, which is not in " in doctor(rig, "--fix", status=1)["rig", "berm"][1]

    shutil.copytree(Path(w.program).parents[1], w.root / "copy", symlinks=True)
    w.program = str(w.root / "copy/bin/berm")
    tarball(rig, "real", "copy/share/berm/rigs")
    assert "rig has no berm. With --fix, this command installs " in doctor(rig, status=1)["rig", "berm"][1]
    assert not releases(rig)
    assert doctor(rig, "--fix")["rig", "auto"][0] == "ok"
    assert rig.installed.resolve() == rig.home / ".local/lib/berm" / releases(rig)[0] / "bin/berm"
    assert rig.box_on("echo ran").out == "ran\n"
    doctor(rig, "--fix")
    assert len(releases(rig)) == 1


def test_a_terminal_is_asked_first(rig):
    rig.replace_berm("#!/bin/sh\ntest $1 = --version && echo berm 0.0.9\n")
    folder = tarball(rig).parent
    terminal = Terminal(rig.laptop)
    for answer, status in (("n", 1), ("y", 0)):
        terminal.start(f"berm --on rig doctor --package {folder}")
        terminal.expect("rig has berm 0.0.9, which cannot serve a laptop. Install ")
        terminal.type(answer + "\n")
        terminal.expect(PROMPT)
        assert terminal.status() == status
        assert len(releases(rig)) == 1 - status
    terminal.hang_up()


def test_a_task_outlives_an_upgrade(rig):
    package = tarball(rig)
    task = rig.box_on_in_background("read go; echo kept > file", "--name", "long")
    doctor(rig, "--fix", "--package", package)
    assert len(releases(rig)) == 1
    task.send()
    assert task.finish().status == 0
    assert rig.laptop.host("git show agent/long:file") == "kept"


def test_a_newer_rig_is_not_taken_back_unasked(rig):
    rig.replace_berm("#!/bin/sh\nprintf '\\nberm serves 10.0.0/1\\n'; exit 2\n")
    assert "rig has berm 10.0.0, and this is " in doctor(rig, "--fix", status=1)["rig", "berm"][1]
    assert not releases(rig)
    assert doctor(rig, "--fix", "--package", tarball(rig))["rig", "berm"][0] == "ok"


def test_a_bad_tarball_or_a_cut_link_changes_nothing(rig):
    w = rig.laptop

    def refusal(package):
        detail = doctor(rig, "--fix", "--package", package, status=1)["rig", "berm"][1]
        wait_until(lambda: not releases(rig), "the draft is gone")
        assert os.listdir(rig.installed.parent) == ["berm"] and rig.installed.readlink() == Path(rig.program)
        return detail

    assert "its berm does not start there" in refusal(tarball(rig, "#!/no/such/loader\n"))
    assert "it holds berm 0.0.9, which is not the build" in refusal(tarball(rig, "#!/bin/sh\necho berm 0.0.9\n"))
    package = tarball(rig)
    rig.wire.cut_after(100_000, OUT)
    assert "ssh to rig failed" in refusal(package) and rig.wire.was_cut.is_set()
    os.truncate(package, 100_000)
    assert "nothing has changed" in refusal(package)
    assert "No such file" in refusal(w.root / "missing")


@pytest.mark.parametrize("uname", ["Linux riscv64", "Darwin arm64", "Linux ../../\x1b[2J"])
def test_a_rig_of_another_kind_is_sent_nothing(rig, uname):
    rig.replace_berm(None)
    rig.write(rig.home / "fake/uname", f"#!/bin/sh\necho '{uname}'\n")
    rig.env["PATH"] = f"{rig.home}/fake:{rig.env['PATH']}"
    done = rig.on("doctor", "--fix", "--package", tarball(rig), status=1)
    assert "a rig must be Linux on x86_64 or aarch64" in done.out and "\x1b" not in done.out + done.err
    assert not (rig.home / ".local/lib").exists()
