"""What the virtual machine tiers do that the native one does not. conformance.py has what they share."""

import os
from pathlib import Path

import pytest
from gates import held_back
from internet import Recorder
from machines import MACHINES, MICRO, QEMU, SMALL, monitor_of, processes_of, with_monitor
from probes import status_of
from world import FIX, SECRET, fails

pytestmark = pytest.mark.machine


@pytest.mark.also_root
@pytest.mark.parametrize("machine", MACHINES)
def test_a_task_has_its_own_kernel_and_its_monitor_is_confined(w, machine):
    w.write(w.home / ".cargo/bin/tool", "#!/bin/sh\n")
    w.write(w.home / ".cargo/bin/.env", SECRET)
    w.env["PATH"] += f":{w.home}/.cargo/bin"
    task = w.box_in_background(f"tool; {FIX}; cat /proc/sys/kernel/random/boot_id; read go", "--name", "t", "--isolation", machine, *SMALL)
    assert task.line() != w.host("cat /proc/sys/kernel/random/boot_id")

    monitor = monitor_of(w)
    status = status_of(monitor)
    assert (int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, "1") and "0" not in status["Uid"].split()
    assert int(status["Seccomp_filters"]) == int(status_of("self")["Seccomp_filters"]) + 2
    assert "net" not in Path(f"/proc/{monitor}/cmdline").read_text().replace("security_model", "")
    assert [line.split(":")[0].strip() for line in Path(f"/proc/{monitor}/net/dev").read_text().splitlines()[2:]] == ["lo"]
    mounts = [line.split()[4:6] for line in Path(f"/proc/{monitor}/mountinfo").read_text().splitlines()]
    assert {place for place, options in mounts if options.startswith("rw")} == {"/vm/disk", "/proc", "/run", "/dev/shm", "/dev/pts"}
    seen = Path(f"/proc/{monitor}/root")
    assert not (seen / w.root.relative_to("/")).exists()
    assert {path.name for path in seen.glob("share/tools*/**/*")} >= {"tool"}
    assert w.attempt(f"grep -r {SECRET} {seen}/share/tools* {seen}/share/project").status == 1
    assert "disk.ext4" not in Path("/proc/self/mountinfo").read_text()

    assert "Hello" in w.berm("diff", "t").out
    done = task.finish(b"go\n")
    assert f"({machine} sandbox)" in done.err and "emulated in software (BERM_VM_EMULATE), which is no security boundary" in done.err
    assert w.json("show", "t")["isolation"] == machine and "Hello" in w.host("git show agent/t:src/greet.py")
    assert processes_of(w) == {} and not list(w.data.rglob("disk.ext4"))


PACKAGE = """
mkdir -p p/DEBIAN p/usr/bin; printf '#!/bin/sh\\necho greetings\\n' > p/usr/bin/berm-test-greet; chmod +x p/usr/bin/*
printf 'Package: berm-test-greet\\nVersion: 1\\nArchitecture: all\\nMaintainer: T <t@example.test>\\nDescription: t\\n' > p/DEBIAN/control
printf '#!/bin/sh -e\\ninstall -d -o man -g man /var/cache/greet\\nrm -r /var/cache/greet\\n' > p/DEBIAN/postinst; chmod +x p/DEBIAN/postinst
dpkg-deb --root-owner-group -b p greet.deb >/dev/null
(cat p/DEBIAN/control; echo Filename: greet.deb; echo Size: $(stat -c %s greet.deb); echo SHA256: $(sha256sum greet.deb | cut -c-64)) > Packages
"""


@pytest.mark.slow
def test_root_installs_a_package_through_the_gateway_and_the_host_has_none_of_it(w, net):
    w.host(PACKAGE, cwd=w.root)

    class Archive(Recorder):
        def respond(self):
            name = self.path.rsplit("/", 1)[1]
            self.reply((w.root / name).read_bytes()) if name in ("Packages", "greet.deb") else self.reply(b"", 404)

    server = net.serve_http(Archive)
    script = ("rm -f /etc/apt/sources.list.d/*; echo 'deb [trusted=yes] http://apt.test/ ./' > /etc/apt/sources.list;"
              "sudo apt-get -qq update >&2; sudo apt-get -qq install berm-test-greet >&2; berm-test-greet")
    assert "the sandbox has no root" in w.box("sudo true", "--rm", *MICRO, status=None).err
    done = w.box(f"id -u; {script}; {fails('curl -s http://other.test/')}; {fails('(echo > test_greet.py)')}; touch conftest.py; {FIX}; git commit -qam fix",
                 "--name", "t", "--root", "--allow-read", "apt.test", "--freeze", "@tests", *MICRO)
    assert done.out == "0\ngreetings\n" and "refused other.test" in done.err and "Read-only file system" in done.err
    assert "_http._tcp" not in done.err and "berm: refused `rm" not in done.err
    assert {request["headers"]["Host"] for request in server.requests} == {"apt.test"}
    assert not os.path.exists("/usr/bin/berm-test-greet")
    assert "conftest.py: it is frozen" in held_back(w, "merge", "t")


def test_the_limits_are_the_machines_own(w):
    hold = "python3 -c 'print(len(bytes(1) * (%d << 20)) >> 20)'"
    done = w.box(f"nproc; {hold % 50}; {fails(hold % 215)}; ! (head -c 20M /dev/zero > /tmp/a && head -c 20M /dev/zero > /tmp/b)",
                 "--rm", "--isolation", "microvm", "--cpus", "1", "--memory", "256M", "--disk", "32M", "--io", "100M")
    assert done.out == "1\n50\n" and "No space left on device" in done.err
    assert "the memory limit of 256M was reached" in done.err and "the disk limit of 32M was reached" in done.err


@pytest.mark.slow
def test_the_monitor_holds_the_io_limit_and_the_disk_is_sparse(w):
    task = w.box_in_background("read go", "--name", "t", "--io", "3M", "--disk", "10G", *MICRO)
    assert "throttling.bps-total=3145728" in Path(f"/proc/{monitor_of(w)}/cmdline").read_text()
    disk = next(w.data.rglob("disk.ext4")).stat()
    assert disk.st_size == 10 << 30 and disk.st_blocks * 512 < 16 << 20
    assert task.finish(b"go\n").status == 0


@pytest.mark.parametrize("option, value, least", [("--memory", "64M", "192M"), ("--disk", "2M", "16M")])
def test_a_machine_that_is_too_small_is_refused(w, option, value, least):
    assert f"Give {least} or more" in w.box("true", *MICRO, option, value, status=125).err
    assert w.json("ls") == []


@pytest.mark.slow
def test_untrusted_code_gets_the_full_machine_and_decoys(w):
    done = w.box("cat ~/.aws/credentials", "--rm", "--untrusted", *SMALL)
    assert "(vm sandbox)" in done.err and "tried to read your AWS keys" in done.err


@pytest.mark.slow
def test_a_project_in_a_system_folder_is_shown_only_as_its_layers(w):
    user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    w.prefix = ["unshare", *user, "--mount", "sh", "-ec", f'mount --bind {w.home} /usr/src; exec "$@"', "sh"]
    assert SECRET in w.host("cat /usr/src/project/.env")
    task = w.box_in_background("ls -A; read go", "--rm", *MICRO, cwd="/usr/src/project")
    seen = Path(f"/proc/{monitor_of(w)}/root")
    assert (seen / "share/system/usr/src/.gitconfig").exists()
    assert os.listdir(seen / "share/system/usr/src/project") == os.listdir(seen / "usr/src/project") == []
    assert "README.md" in task.finish(b"go\n").out


@pytest.mark.slow
def test_what_roots_setup_installs_is_there_for_the_task_and_the_clean_room(w):
    setup = "printf '#!/bin/sh\\necho hi\\n' > /usr/bin/greet; chmod 700 /usr/bin/greet; rm /usr/bin/yes"
    done = w.box("greet; stat -c %a /usr/bin/greet; test ! -e /usr/bin/yes; touch new", "--name", "t", "--root", "--setup", setup, "--verify", "greet", *MICRO)
    assert done.out == "hi\n700\n" and w.berm("verify", "t").out.startswith("hi\n")
    assert os.path.exists("/usr/bin/yes") and not os.path.exists("/usr/bin/greet")


@pytest.mark.slow
def test_a_low_io_limit_loses_nothing_at_the_end(w):
    w.box(f"head -c 12M /dev/urandom > /dev/shm/x; {FIX}; cat /dev/shm/x >> big", "--name", "t", "--io", "512K", *MICRO, env={"BERM_VM_PATIENCE": "60s"})
    assert w.host("git cat-file -s agent/t:big") == str(12 << 20)


@pytest.mark.slow
def test_work_is_collected_in_a_machine_and_nowhere_else(w):
    with_monitor(w, f'#!/bin/sh\nexec {QEMU} "$@"\n')
    running = w.box_in_background("echo new > new; echo ready; read go", "--name", "t", *MICRO)
    assert running.line() == "ready"
    assert "+new" in w.berm("diff", "t").out
    w.write(w.root / "monitor", "#!/bin/sh\necho 'out of order' >&2; exit 1\n")
    done = w.berm("diff", "t", status=2)
    assert done.out == "" and "out of order" in done.err
