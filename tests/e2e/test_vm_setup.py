"""`berm vm setup`, and which tier a task gets."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from machines import FULL_QEMU, MICRO, PROCESSOR, SMALL, install_stand_in, setup_files, processes_of, with_fake_kvm, with_monitor
from world import FIX, SECRET, fails

pytestmark = pytest.mark.machine


@pytest.fixture
def fresh(w):
    """A world with no setup."""
    del w.env["BERM_VM_DIR"]
    return w


def set_up(w, *options, **how):
    return w.berm("vm", "setup", "--kernel", os.environ["BERM_TEST_KERNEL"], *options, **how)


def tier_of(w, *options):
    return next(row["value"] for row in w.json("explain", *options)["plan"] if row["key"] == "tier")


def diagnoses(w):
    """With no network, since doctor looks for a model server."""
    user = [] if os.geteuid() == 0 else ["--map-current-user"]
    report = w.start(["unshare", *user, "--net", w.program, "doctor", "--json"]).finish().out
    return {one["name"]: one["detail"] for one in json.loads(report)["checks"]}


@pytest.mark.slow
def test_doctor_measures_a_restore_on_this_host(w):
    figures = re.fullmatch(r"qemu-microvm restored a machine of 256M in \S+ under emulation\. Idle, that takes ([\d.]+)M of memory", diagnoses(w)["vm start"])
    assert figures and 20 < float(figures[1]) < 256


def test_without_a_setup_nothing_runs_in_a_lesser_tier(fresh):
    w = fresh
    for options in (MICRO, ["--isolation", "VM"], ["--root"], ["--min-isolation", "microvm"], ["--untrusted"]):
        done = w.box("echo ran", *options, status=125)
        assert done.out == "" and "not set up here. `berm vm setup`" in done.err
    assert w.json("ls") == [] and tier_of(w) == "native"


def test_emulation_is_never_chosen_and_needs_consent(w):
    assert "(native sandbox)" in w.box("true").err
    said = w.box("echo ran", *MICRO, status=125, env={"BERM_VM_EMULATE": ""}).err
    assert "software emulation, which is no security boundary. BERM_VM_EMULATE=1" in said


def test_a_floor_holds_against_options_and_needs_no_trust(w):
    assert [tier_of(w, *options) for options in (["--untrusted"], ["--untrusted", *MICRO], ["--root"])] == ["vm", "microvm", "microvm"]
    assert "--root needs a virtual machine, and native is weaker" in w.box("true", "--root", "--isolation", "native", status=125).err
    w.write(w.home / ".config/berm/config.toml", 'min_isolation = "microvm"\n')
    w.write("berm.toml", 'min_isolation = "native"\n')
    assert tier_of(w, "--min-isolation", "native") == "microvm"
    w.write("berm.toml", 'min_isolation = "VM"\nroot = true\n')
    assert tier_of(w) == "vm"
    assert "`min_isolation` asks for vm, and microvm is weaker. Give `--isolation vm`" in w.box("true", *MICRO, status=125).err
    assert "root = true" in w.berm("explain").err + w.berm("trust", status=None).out
    w.write("berm.toml", 'min_isolation = "strong"\n')
    assert "berm.toml:1" in w.box("true", status=125).err


def test_auto_takes_a_microvm_that_hardware_has_proved_and_does_not_fall_back(w):
    with_monitor(w, "#!/bin/sh\n", processor="kvm")
    assert tier_of(w) == "microvm"
    record = (w.root / "vm-setup/vm.json").read_text()
    w.write(w.root / "vm-setup/vm.json", json.dumps(json.loads(record) | {"machine": "another"}))
    assert tier_of(w) == "native" and "set up on another machine" in w.box("true", *MICRO, status=125).err
    w.write(w.root / "vm-setup/vm.json", record)
    (w.root / "monitor").unlink()
    assert "`auto` is the microvm here (`--isolation native` runs it all the same" in w.box("true", status=125).err
    w.write(w.root / "vm-setup/vm.json", "{")
    assert "is damaged. Run `berm vm setup` again" in w.box("true", status=125).err
    w.box("true", "--isolation", "native")


@pytest.mark.slow
def test_a_task_does_not_go_on_in_a_lesser_tier_unasked(w):
    w.write(w.home / ".config/berm/config.toml", 'isolation = "microvm"\n')
    w.box(FIX, "--name", "t", *SMALL)
    w.write(w.home / ".config/berm/config.toml", "")
    assert "the task has run in a microvm" in w.berm("resume", "t", status=125, env={"BERM_VM_EMULATE": ""}).err
    assert "(native sandbox)" in w.berm("resume", "t", "--isolation", "native").err


@pytest.mark.parametrize("name, content, words", [
    ("absent", None, "does not exist"),
    ("notes", b"text", f"is not a Linux kernel for {PROCESSOR}"),
    ("cut", b"\0" * 0x202 + b"HdrS" + b"\xff" * 100, f"is not a Linux kernel for {PROCESSOR}"),
    ("bad.deb", b"text", "`dpkg-deb` failed"),
])
def test_a_bad_kernel_is_explained_and_sets_nothing_up(fresh, name, content, words):
    w = fresh
    file = w.write(w.root / name, content) if content else w.root / name
    assert words in w.berm("vm", "setup", "--kernel", file, status=2).err
    assert "not set up here" in diagnoses(w)["vm kernel"]


def test_without_a_monitor_it_says_what_to_install(fresh):
    w = fresh
    (w.root / "bin").mkdir()
    (w.root / "bin/git").symlink_to(shutil.which("git"))
    assert "Install QEMU" in set_up(w, status=2, env={"PATH": f"{w.root}/bin"}).err


def test_a_kvm_that_opens_and_does_not_work_proves_nothing(fresh):
    w = fresh
    with_fake_kvm(w)
    done = w.berm("vm", "setup", "--kernel", setup_files() / "kernel", status=1, env={"BERM_VM_EMULATE": ""})
    assert "qemu-microvm did not boot" in done.err and "nothing was set up" in done.err
    assert tier_of(w) == "native" and processes_of(w) == {}


@pytest.mark.parametrize("name, program, words", [
    ("firecracker", Path("/bin/true").read_bytes(), "is not a static musl build, so it has no seccomp filter"),
    ("cloud-hypervisor", b"#!/bin/sh\necho cloud-hypervisor v52.0\n", "is release 52, which cannot work in berm's sandbox. Install 53"),
    # The control gets as far as a boot.
    ("cloud-hypervisor", b"#!/bin/sh\necho cloud-hypervisor v53.0\n", "Its console ends: cloud-hypervisor v53.0")], ids=["glibc", "52", "53"])
def test_a_build_of_a_monitor_that_cannot_be_used_is_refused(fresh, name, program, words):
    w = fresh
    with_fake_kvm(w)
    w.write(w.root / "bin" / name, program).chmod(0o755)
    for tool in ("git", "unshare", "sh", "mount", "env"):
        (w.root / "bin" / tool).symlink_to(shutil.which(tool))
    done = w.berm("vm", "setup", "--kernel", setup_files() / "kernel", status=1, env={"PATH": f"{w.root}/bin"})
    assert f"{name} did not boot: " in done.err and words in done.err and not (w.data / "vm/vm.json").exists()


def test_a_firecracker_without_a_filter_is_not_used_though_it_once_booted(w):
    with_fake_kvm(w)
    with_monitor(w, "#!/bin/sh\n", name="firecracker", processor="kvm")
    assert "it booted in" in diagnoses(w)["firecracker"]
    shutil.copy("/bin/true", w.root / "monitor")
    done = w.box("echo ran", *MICRO, status=125)
    assert done.out == "" and "it has no seccomp filter" in done.err and w.json("ls") == []
    assert diagnoses(w)["firecracker"].startswith("not used: ")


@pytest.mark.slow
def test_the_small_monitors_are_used_only_once_they_have_booted(w):
    with_fake_kvm(w)
    install_stand_in(w, "firecracker")
    install_stand_in(w, "cloud-hypervisor")
    assert "never run here, so it is not used" in diagnoses(w)["firecracker"] and tier_of(w) == "native"
    del w.env["BERM_VM_DIR"]
    setup = json.loads(set_up(w, "--json", patience=600).out)
    assert [(one["name"], one["processor"], one["files"], one["failure"]) for one in setup["monitors"]] == [
        ("firecracker", "kvm", "images", None), ("cloud-hypervisor", "kvm", "images", None),
        ("qemu-microvm", "emulated", "share", None), (FULL_QEMU, "emulated", "share", None)]
    assert "it booted in" in diagnoses(w)["firecracker"] and tier_of(w) == "microvm"


@pytest.mark.slow
def test_a_kernel_without_shares_gets_images(fresh):
    w = fresh
    w.host(f"dpkg-deb -x {os.environ['BERM_TEST_KERNEL']} unpacked; rm -r unpacked/lib/modules/*/kernel/fs/9p", cwd=w.root)
    setup = w.json("vm", "setup", "--kernel", *w.root.glob("unpacked/boot/vmlinuz*"), "--modules", *w.root.glob("unpacked/lib/modules/*"))
    assert [(one["files"], one["failure"]) for one in setup["monitors"]] == [("images", None)] * 2


def work_from_images(w, monitor, *options):
    w.write(w.home / "notes/deep/er/still/note", monitor)
    done = w.berm("run", "--name", monitor, "--copy", w.home / "notes", *SMALL, *options, "--", "sh", "-ec",
                  f"tool; cat ~/notes/deep/er/still/note; {fails('cat ~/.cargo/bin/.env')}; {FIX}; python3 test_greet.py; git mv src lib; git commit -qam fix",
                  patience=900)
    assert done.out == f"ran\n{monitor}" and "Hello" in w.host(f"git show agent/{monitor}:lib/greet.py")
    features = w.json("show", monitor)["features"]
    assert features["host files"] == "read-only images" and features["monitor"].startswith(monitor)
    # A script hides which build of Firecracker it starts.
    assert ("its own seccomp" in features["monitor"]) != (monitor == "firecracker" and (w.root / "monitors").exists())
    return done.err


@pytest.fixture
def toolchain(w):
    w.write(w.home / ".cargo/bin/tool", "#!/bin/sh\necho ran\n")
    w.write(w.home / ".cargo/bin/.env", SECRET)
    w.env["PATH"] += f":{w.home}/.cargo/bin"


@pytest.mark.slow
def test_tasks_run_from_cached_images_on_every_monitor(fresh, toolchain):
    """One test, since the image of the system takes minutes."""
    w = fresh
    with_fake_kvm(w)
    install_stand_in(w, "firecracker")
    install_stand_in(w, "cloud-hypervisor")
    set_up(w)
    assert "making an image of the host's system" in work_from_images(w, "firecracker")
    (w.root / "monitors/firecracker").unlink()
    assert "host's system" not in work_from_images(w, "cloud-hypervisor")
    (w.root / "monitors/cloud-hypervisor").unlink()
    w.env["BERM_VM_FILES"] = "images"
    work_from_images(w, "qemu-microvm")
    assert "making an image" not in w.box("true", "--rm", *MICRO).err
    w.write(w.home / ".cargo/bin/newer", "#!/bin/sh\n")
    said = work_from_images(w, FULL_QEMU, "--isolation", "vm")
    assert f"an image of the host's {w.home}/.cargo/bin;" in said and "host's system" not in said
    deep = w.write(w.home / ".cargo/registry/a/b/c/d/file", "one")
    for text in ("one", "two"):
        deep.write_text(text)
        done = w.box(f"cat {deep}", "--rm", *MICRO)
        assert done.out == text and re.findall("an image of the host's (.*);", done.err) == [f"{w.home}/.cargo/registry"]
    w.berm("gc", "--all", "--force")
    assert not list(w.data.rglob("image"))


@pytest.mark.slow
@pytest.mark.parametrize("monitor", ["firecracker", "cloud-hypervisor"])
def test_the_real_small_monitor_runs_a_task(fresh, toolchain, monitor):
    w = fresh
    if not (program := shutil.which(monitor)) or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        pytest.skip(f"it needs {monitor} and /dev/kvm")
    (w.root / "bin").mkdir()
    for found in (program, shutil.which("git")):
        (w.root / "bin" / os.path.basename(found)).symlink_to(found)
    set_up(w, env={"PATH": f"{w.root}/bin"})
    work_from_images(w, monitor)
