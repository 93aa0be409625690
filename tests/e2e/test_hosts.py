"""Hosts that differ from the usual one. Each condition exists only in namespaces that its test makes."""

import ctypes
import json
import os
import socket

import pytest
from probes import Server, greet, python, visit
from world import FIX, SECRET


def on_altered_host(w, setup, *words):
    """Runs `setup` as root of new user and mount namespaces, then berm there, as an ordinary user."""
    script = f'{setup}; exec unshare --map-user=1000 --map-group=1000 "$@"'
    return w.start(["unshare", "-Urmn", "sh", "-ec", script, "-", w.program, *words]).finish()


def assert_refused(w, setup, *words):
    control = on_altered_host(w, "true", "run", "--rm", "--", "echo", "ran")
    assert (control.status, control.out) == (0, "ran\n"), control
    done = on_altered_host(w, setup, "run", "--", "echo", "ran")
    assert (done.status, done.out) == (125, ""), done
    assert all(word in done.err for word in words), done
    assert w.json("ls") == [] and w.host("git for-each-ref --format='%(refname)'") == "refs/heads/main"

    doctor = on_altered_host(w, setup, "doctor", "--json")
    (failed,) = [check for check in json.loads(doctor.out)["checks"] if check["status"] == "failed"]
    assert doctor.status == 1 and all(word in failed["detail"] for word in words)


# Each user namespace has its own copy of these limits. berm's own namespace takes the one that is allowed.
NO_MORE_USER_NAMESPACES = "echo 1 > /proc/sys/user/max_user_namespaces"


def test_with_user_namespaces_disabled_berm_names_the_setting(w):
    script = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    done = w.start(["unshare", "-Ur", "sh", "-ec", script, "-", w.program, "run", "--", "echo", "ran"]).finish()
    assert (done.status, done.out) == (125, "")
    assert "user namespaces are disabled" in done.err and "sysctl user.max_user_namespaces" in done.err
    assert w.json("ls") == []


def test_with_user_namespaces_used_up_berm_says_so(w):
    assert_refused(w, NO_MORE_USER_NAMESPACES, "limit on user namespaces", "sysctl user")


def test_without_a_network_namespace_berm_does_not_run_weaker(w):
    assert_refused(w, "echo 0 > /proc/sys/user/max_net_namespaces", "cannot make a sandbox", "sysctl user")


def test_where_apparmor_restricts_user_namespaces_berm_offers_its_profile(w):
    # A tmpfs stands in for the setting, and the limit for AppArmor's refusal.
    setup = (f"{NO_MORE_USER_NAMESPACES}; mount -t tmpfs none /proc/sys/kernel; "
             "echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    assert_refused(w, setup, "AppArmor", "berm doctor --fix")
    assert os.path.isfile(os.path.join(os.path.dirname(os.path.realpath(w.program)), "../share/berm/berm.apparmor"))


def test_a_masked_proc_gets_a_precise_message(w):
    assert_refused(w, "mount --bind /dev/null /proc/loadavg", "/proc are masked", "systempaths=unconfined")


def test_a_full_disk_is_explained_and_starts_nothing(w):
    (w.home / "small").mkdir()
    assert_refused(w, "mount -t tmpfs -o size=1m none ~/small; export BERM_DATA_DIR=~/small/data", "is full")


def test_data_on_a_tmpfs_works(w):
    (w.home / "memory").mkdir()
    setup = "mount -t tmpfs -o size=200m none ~/memory; export BERM_DATA_DIR=~/memory/data"
    done = on_altered_host(w, setup, "run", "--name", "mine", "--", "git", "mv", "src", "lib")
    assert done.status == 0, done
    assert w.host("git show agent/mine:lib/deep/data.txt") == "data"


def test_data_on_an_overlay_as_in_a_container_gives_a_copy_and_says_so(w):
    setup = ("(cd; mkdir lower upper work merged; "
             "mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work none merged); "
             "export BERM_DATA_DIR=~/merged/data")
    done = on_altered_host(w, setup, "run", "--name", "mine", "--", "sh", "-c", FIX)
    assert done.status == 0 and "the workspace is a copy" in done.err, done
    assert "Hello" in w.host("git show agent/mine:src/greet.py")


def test_a_toolchain_with_a_mount_beneath_it_is_left_out_with_a_notice(w):
    (w.home / ".cache/pip/mounted").mkdir(parents=True)
    done = on_altered_host(w, "mount -t tmpfs none ~/.cache/pip/mounted", "run", "--", "sh", "-c", "ls -A ~/.cache/pip")
    assert done.out == "" and f"{w.home}/.cache/pip" in done.err and "mounted beneath it" in done.err, done


def test_a_repository_in_a_system_folder_does_not_show_its_real_git_directory(w):
    w.write(".git/private", SECRET)
    setup = "mount --bind ~ /usr/src; cd /usr/src/project; git worktree add -q ~/tree; cd ~/tree"
    script = "ls /usr/src/project/README.md; cat /usr/src/project/.git/private"
    done = on_altered_host(w, setup, "run", "--", "sh", "-c", script)
    assert done.out == "/usr/src/project/README.md\n" and "private: No such file" in done.err, done


@pytest.mark.parametrize("folder, refusal", [("/usr/local", "ECONNREFUSED"), ("/usr/src", "EACCES")])
def test_a_host_socket_in_a_system_folder_is_out_of_reach(w, folder, refusal):
    if refusal == "EACCES" and ctypes.CDLL(None).syscall(444, None, 0, 1) < 9:
        pytest.skip("before ABI 9, Landlock cannot refuse a connection beneath a read-only mount")
    (w.root / "system").mkdir()
    setup = f"mount --bind {w.root}/system {folder}"
    probe = python(visit(socket.AF_UNIX, f"{folder}/server.sock"))
    with Server(greet, str(w.root / "system/server.sock"), socket.AF_UNIX) as server:
        control = w.start(["unshare", "-Urm", "sh", "-ec", f'{setup}; exec "$@"', "-", *probe]).finish()
        assert control.out == '"hello"\n'
        assert on_altered_host(w, setup, "run", "--", *probe).out == f'"{refusal}"\n'
        assert server.accepted == 1


def test_a_home_behind_a_link_works_and_stays_hidden(w):
    link = w.root / "link"
    link.symlink_to(w.home)
    w.write(w.home / ".ssh/key", SECRET)
    w.write(w.home / ".cargo/bin/tool", "#!/bin/sh\necho tool ran\n")
    w.env.update(HOME=str(link), PATH=f"{link}/.cargo/bin:{w.env['PATH']}")
    assert w.host("cat ~/.ssh/key") == SECRET
    done = w.box(f"tool; {FIX}; touch ~/new; ls -A {link}/", "--name", "mine", cwd=link / "project")
    assert done.out.split("\n") == ["tool ran", ".cargo", "new", "project", ""]
    assert "Hello" in w.host("git show agent/mine:src/greet.py")


@pytest.mark.parametrize("name", ["elsewhere", "a b,c:d\\e'f"])
def test_a_project_and_data_outside_the_home_work_whatever_their_names(w, name):
    place = w.root / name
    place.mkdir()
    w.project = w.project.rename(place / "project")
    w.env["BERM_DATA_DIR"] = str(place / "data")
    assert w.box(f"{FIX}; pwd; ls ..", "--name", "mine").out == f"{w.project}\nproject\n"
    assert "Hello" in w.host("git show agent/mine:src/greet.py")


def test_a_strict_umask_does_not_break_the_sandbox(w):
    assert w.host(f"umask 077; {w.program} run -- sh -c '{FIX}; cat node_modules/pad/index.js'") == "pad"


def test_inside_a_sandbox_berm_explains_why_it_cannot_start_another(w):
    prefix = os.path.dirname(os.path.dirname(os.path.realpath(w.program)))
    done = w.box(f"{prefix}/bin/berm run -- echo ran", "--copy", prefix, status=125)
    assert done.out == "" and "cannot make a sandbox: user namespaces are" in done.err


def test_doctor_reports_what_a_task_gets_and_needs_no_repository(w, net):
    checks = {check["name"]: check for check in w.json("doctor", cwd=w.home)["checks"]}
    assert [checks[name]["status"] for name in ("git", "native", "namespaces", "seccomp", "data")] == ["ok"] * 5
    assert w.json("ls") == []
    w.box("true", "--name", "mine")
    features = w.json("show", "mine")["features"]
    for name in ("namespaces", "capabilities", "seccomp", "landlock", "workspace", "memory", "pids"):
        assert checks[name]["detail"] == features[name]
