"""berm under a real systemd: its scope, its limits, and what a logout, sleep and a reboot do to its tasks."""

import json
import re
import shlex

import pytest
from guest import FIX, NEW_PROJECT, wait_until

HOG = "berm run --rm --memory 64M -- python3 -c 'bytearray(200 << 20)'"
LINGER = "`loginctl enable-linger` lets them go on"
WAIT = "until [ -f /tmp/go ]; do sleep 1; done"
# A terminal of a desktop is a scope of the user's manager. Lingering stands in for the desktop's open login.
TERMINAL = "loginctl enable-linger; systemd-run --quiet --user --scope --unit app-terminal-$$ "


def features_after(guest, user, start):
    return json.loads(guest.ssh(user, f"cd project; {start} 2> ../errors || cat ../errors; berm show t --json"))["features"]


def groups_of_sandboxes(guest):
    return guest.root("find /sys/fs/cgroup -type d -name 'berm-[0-9]*'").split()


def log_out(guest, user):
    """Waits until logind has done all that it does once a user's last connection has closed."""
    wait_until(lambda: guest.attempt("root", f"loginctl show-user --value -p State {user}").stdout.strip() not in ("active", "online"), "the logout")
    guest.root("sleep 3; until [ -z \"$(systemctl list-jobs --no-legend)\" ]; do sleep 1; done")


def wait_until_gone(guest, user):
    wait_until(lambda: guest.attempt("root", f"pgrep -u {user}").returncode == 1, "the user's last process ended")


def finish(guest, user):
    """Lets the task t go on, which must still be running, and sees its work come back."""
    guest.ssh(user, "cd project; berm exec t -- touch /tmp/go || true")
    wait_until(lambda: json.loads(guest.ssh(user, "cd project; berm show t --json"))["state"] != "running", "the end of the task")
    assert guest.ssh(user, "git -C project show agent/t:greeting") == "Hello"


@pytest.fixture
def strict_logind(guest):
    setting = "/etc/systemd/logind.conf.d/strict.conf"
    guest.root(f"printf '[Login]\\nKillUserProcesses=yes\\n' > {setting}; systemctl reload systemd-logind")
    yield
    guest.root(f"rm {setting}; systemctl reload systemd-logind")


@pytest.mark.parametrize("way", ["ssh", "console", "terminal", "root"])
def test_a_sandbox_is_limited_inside_a_scope_that_systemd_delegated(guest, way):
    user = "root" if way == "root" else guest.new_user()
    if way == "root":
        guest.root(f"rm -rf project; {NEW_PROJECT}")
    start = f"cd project; {TERMINAL * (way == 'terminal')} berm run --name t --detach --memory 100M --cpus 0.9 -- sh -c '{WAIT}; {FIX}'"
    guest.console(user, start) if way == "console" else guest.ssh(user, start)
    [group] = groups_of_sandboxes(guest)
    place = re.fullmatch(r"/sys/fs/cgroup/user.slice/user-\d+.slice/(user@\d+.service/app.slice/)?(berm-scope-\w+.scope)/berm-\d+", group)
    assert place and bool(place[1]) == (way != "root"), group
    assert guest.root(f"cat {group}/memory.max {group}/cpu.max").split() == [str(100 << 20), "90000", "100000"]
    assert guest.ssh(user, f"systemctl {'--user' * (way != 'root')} show --value -p Delegate {place[2]}") == "yes"
    finish(guest, user)
    wait_until(lambda: guest.root("find /sys/fs/cgroup -name 'berm-*'") == "", "systemd removed the scope")


def test_the_kernel_holds_the_memory_limit_over_ssh(guest, user):
    guest.ssh(user, "cd project; " + HOG.replace("64M", "400M"))
    done = guest.attempt(user, "cd project; " + HOG)
    assert done.returncode == 137 and "the memory limit of 64M was reached, and a process was killed" in done.stdout, done.stdout


def test_a_detached_task_outlives_an_ssh_login_and_leaves_nothing_behind(guest, user):
    assert "log out" not in guest.ssh(user, f"cd project; berm run --name t --detach -- sh -c '{WAIT}; {FIX}'")
    log_out(guest, user)
    finish(guest, user)
    wait_until_gone(guest, user)


def test_where_a_logout_ends_all_berm_names_the_command_that_helps(guest, user, strict_logind):
    assert LINGER in guest.ssh(user, f"cd project; berm run --name lost --detach -- sh -c '{FIX}; {WAIT}'")
    wait_until_gone(guest, user)
    # What the task did until then is kept.
    assert "+Hello" in guest.ssh(user, "cd project; berm diff lost")
    assert "log out" not in guest.ssh(user, f"loginctl enable-linger; cd project; berm run --name t --detach -- sh -c '{WAIT}; {FIX}'")
    log_out(guest, user)
    finish(guest, user)


def test_a_laptops_task_outlives_its_link_even_where_a_logout_ends_all(guest, user, strict_logind):
    """root plays the laptop, and the user is the rig."""
    on_rig = f"cd ~/laptop-{user}/project; berm --on {user}@localhost"
    guest.ssh(user, "loginctl enable-linger")
    guest.root(f"""mkdir -p ~/.ssh ~/laptop-{user}; cd ~/laptop-{user}; {NEW_PROJECT}
        ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/{user}; cat ~/.ssh/{user}.pub >> /etc/ssh/tests.pub
        printf 'StrictHostKeyChecking accept-new\\nControlPath ~/.ssh/unshared\\nIdentityFile ~/.ssh/{user}\\n' > ~/.ssh/config
        {on_rig} run --name t -- sh -c 'echo started; {WAIT}; echo more; {FIX}' </dev/null >../output 2>&1 &
        until grep -qs started ../output; do kill -0 $!; sleep 1; done; kill $!""")
    log_out(guest, user)
    guest.root(f"{on_rig} exec t -- touch /tmp/go || true")
    wait_until(lambda: json.loads(guest.root(f"{on_rig} show t --json"))["state"] != "running", "the end of the task")
    assert guest.root(f"git -C ~/laptop-{user}/project show agent/t:greeting") == "Hello"


def test_in_a_service_berm_makes_groups_only_if_they_were_delegated(guest):
    guest.root(f"rm -rf project; {NEW_PROJECT}")
    service = "systemd-run --quiet --wait --pipe --collect --same-dir --uid root --unit work"
    assert features_after(guest, "root", f"{service} berm run --name t -- true")["memory"].endswith("by watchdog")
    refused = guest.attempt("root", f"cd project; {service} berm run --cpus 0.5 -- true")
    assert refused.returncode == 125 and "berm stays in work.service" in refused.stdout and "Delegate=yes" in refused.stdout, refused.stdout
    guest.root("cd project; berm rm t")
    assert features_after(guest, "root", f"{service} -p Delegate=yes berm run --name t --io 50M -- true")["io"] == "50M/s by cgroup"


def test_berm_does_not_leave_a_scope_that_has_limits(guest, user):
    assert features_after(guest, user, f"{TERMINAL} -p MemoryMax=1G berm run --name t -- true")["memory"].endswith("by watchdog")


def test_without_a_session_bus_doctor_says_what_holds_and_why(guest, user):
    checks = json.loads(guest.attempt(user, "systemctl --user --quiet stop dbus.socket dbus.service; berm doctor --json").stdout)["checks"]
    details = {check["name"]: check["detail"] for check in checks}
    assert details["memory"].endswith("by watchdog") and "dbus-user-session" in details["systemd"], details


def loop(script, *options):
    return f"cd project; berm loop --name t --detach {' '.join(options)} --verify 'grep -q Hello greeting' -- sh -c {shlex.quote(script)}"


def test_a_loop_holds_off_sleep_until_it_ends(guest, user):
    sleep = "systemctl suspend --check-inhibitors=yes"
    # The login stays open, as a desktop's does.
    guest.root(f"systemd-run --quiet --collect --unit desk --uid {user} --working-directory=/home/{user} -p PAMName=login -p TTYPath=/dev/tty2 "
               f"-p StandardInput=tty -E XDG_SEAT=seat0 -E XDG_VTNR=2 sh -c {shlex.quote(loop(f'{WAIT}; {FIX}') + '; sleep 9999')}")
    wait_until(lambda: re.search(r"sleep:idle +the loop t is running +block", guest.root("systemd-inhibit --list")), "the hold")
    refused = guest.attempt("root", sleep)
    assert refused.returncode != 0 and 'inhibited by "berm"' in refused.stdout, refused.stdout
    guest.root("test ! -e /run/slept")
    wait_until(lambda: guest.attempt(user, "cd project; berm exec t -- true").returncode == 0, "the round")
    finish(guest, user)
    wait_until(lambda: "berm" not in guest.root("systemd-inhibit --list"), "the end of the hold")
    # An open login makes systemctl refuse too.
    guest.root(f"loginctl terminate-user {user}")
    wait_until(lambda: guest.attempt("root", sleep).returncode == 0, "sleep was allowed")
    guest.root("until [ -e /run/slept ]; do sleep 1; done")


def test_a_loop_goes_on_by_itself_after_a_reboot(guest, user):
    script = f"if [ -f begun ]; then {FIX}; else touch begun; echo waiting; sleep 9999; fi"
    guest.ssh(user, "loginctl enable-linger; " + loop(script, "--restart"))
    wait_until(lambda: "waiting" in guest.ssh(user, "cd project; berm log t --output"), "the first round")
    guest.reboot()
    # Root looks, so that no login of the user's can be what starts the loop.
    units = f"find ~{user}/.config/systemd -name 'berm-*'"
    wait_until(lambda: guest.root(units) == "", "the loop ended and removed its unit")
    finish(guest, user)
    assert json.loads(guest.ssh(user, "cd project; berm show t --json"))["features"]["memory"].endswith("by cgroup")
