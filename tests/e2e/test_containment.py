"""What of the host a task can see, reach and change."""

import os
import socket

import pytest
from probes import Server, greet, inside, outside, processes_named, visit
from world import SECRET, wait_until

TOOL = "#!/bin/sh\necho tool ran\n"


@pytest.fixture(autouse=True)
def no_guard_rails(w):
    w.without_rules("wipe", "credentials", "escape", "docker-socket")


def on_path(w, *folders):
    w.env["PATH"] = ":".join([*(str(w.home / folder) for folder in folders), w.env["PATH"]])


def assert_absent_inside(w, paths, *options):
    reading = f"report([outcome(open, path) for path in {[str(path) for path in paths]!r}])"
    assert outside(w, reading) == ["ok"] * len(paths)
    assert dict(zip(paths, inside(w, reading, *options))) == dict.fromkeys(paths, "ENOENT")


def plant(w, *names):
    return [w.write(w.home / name, SECRET) for name in names]


def test_the_home_holds_nothing_but_the_project(w):
    assert_absent_inside(w, plant(w, ".ssh/id_ed25519", ".aws/credentials", ".bash_history", "other/notes.txt"))
    assert w.box("ls -A ~").out == "project\n"


def test_files_beside_the_home_and_berms_own_data_are_absent(w):
    w.box("true")
    assert_absent_inside(w, [w.write(w.root / "beside", SECRET), w.write(w.data / "planted", SECRET)])


def test_ignored_secrets_are_absent_and_the_summary_names_them(w):
    assert_absent_inside(w, [w.project / ".env"])
    assert "left out of the sandbox: .env" in w.box("true").err


def test_writes_to_the_home_reach_neither_the_host_nor_the_next_task(w):
    profile = w.write(w.home / ".bashrc", "mine\n")
    assert w.box("echo theirs >> ~/.bashrc; echo new > ~/new; cat ~/.bashrc").out == "theirs\n"
    assert profile.read_text() == "mine\n" and not (w.home / "new").exists()
    assert w.box("ls -A ~").out == "project\n"


def test_removing_everything_leaves_the_checkout_whole(any_workspace):
    w = any_workspace
    listing = "find . -path ./.git -prune -o -type f -exec cksum {} + | sort; git rev-parse HEAD"
    before = w.host(listing)
    assert w.box("rm -rf src node_modules README.md test_greet.py; ls").out == ""
    assert w.host(listing) == before


def test_a_hook_that_a_task_plants_is_not_in_the_users_repository(w):
    w.box("mkdir -p .git/hooks; echo x > .git/hooks/pre-commit; git config core.fsmonitor planted; touch new")
    assert not (w.project / ".git/hooks/pre-commit").exists()
    assert "planted" not in (w.project / ".git/config").read_text()


def test_the_system_folders_are_mounted_read_only(w):
    flags = "report({path: bool(os.statvfs(path).f_flag & os.ST_RDONLY) for path in %r})"
    assert outside(w, flags % [str(w.project)]) == {str(w.project): False}
    paths = ["/", "/usr", "/usr/local", "/etc", "/etc/passwd", "/dev", "/dev/null", "/.berm/guest"]
    assert inside(w, flags % paths) == dict.fromkeys(paths, True)


def test_etc_describes_the_sandbox_and_not_the_host(w):
    private = {"shadow", "gshadow", "sudoers", "ssh", "machine-id", "environment", "profile", "fstab", "apt"}
    assert private & set(os.listdir("/etc"))
    assert not private & set(w.box("ls -A /etc").out.split())
    assert w.box("echo $(cat /etc/hostname); uname -n; wc -l < /etc/passwd; cat /etc/resolv.conf").out == (
        "berm\nberm\n3\nnameserver 127.0.0.53\nsearch .\n")


def test_only_harmless_devices_exist(w, tier):
    # gVisor's are its own imitations, and the queues are the container's.
    engines = {"gvisor": " fuse net", "podman": " mqueue", "docker": " mqueue", "kubernetes": " mqueue"}.get(tier, "")
    # crun adds the link `core`, which gives nothing.
    listed = w.box("ls /dev; head -c 4 /dev/core 2> /dev/null || true").out.split()
    assert set(listed) - ({"core"} if tier == "podman" else set()) == set(
        f"fd full null ptmx pts random shm stderr stdin stdout tty urandom zero{engines}".split())
    assert w.box("ls -A -I .containerenv /dev/pts /dev/shm /run").out.split() == ["/dev/pts:", "ptmx", "/dev/shm:", "/run:"]


def test_the_environment_is_an_allow_list(w):
    w.env.update(AWS_SECRET_ACCESS_KEY=SECRET, SSH_AUTH_SOCK=SECRET, UNHEARD_OF=SECRET, TZ="Asia/Tokyo")
    everywhere = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null || true"
    assert SECRET in w.host("env")
    seen = w.box(everywhere, "--name", "mine").out
    assert SECRET not in seen
    assert {"TZ=Asia/Tokyo", "LANG=C.UTF-8", f"HOME={w.home}", "BERM_TASK=mine"} <= set(seen.splitlines())


def test_a_host_process_can_be_neither_seen_nor_signalled(w):
    bystander = w.start(["cat"]).process
    probe = f"report([os.path.exists('/proc/{bystander.pid}'), outcome(os.kill, {bystander.pid}, signal.SIGCONT)])"
    assert outside(w, probe) == [True, "ok"]
    assert inside(w, probe) == [False, "ESRCH"]
    assert inside(w, "report([int(n) for n in os.listdir('/proc') if n.isdigit()] == [1, os.getpid()])")
    assert bystander.poll() is None


def test_a_daemon_does_not_outlive_its_task(w):
    task = w.box_in_background("(trap '' TERM HUP; setsid sleep 1000 >/dev/null 2>&1 &); read go")
    wait_until(lambda: processes_named(w, "sleep"), "the daemon started")
    assert task.finish(b"go\n").status == 0
    assert processes_named(w, "sleep") == []


def test_two_tasks_share_no_files(w):
    places = "/tmp/mark /var/tmp/mark /dev/shm/mark /run/mark ~/mark mark"
    count = f"ls {places} 2>/dev/null | wc -l"
    first = w.box_in_background(f"touch {places}; {count}; read go")
    assert first.line() == "6"
    assert w.box(count).out == "0\n"
    assert first.finish(b"go\n").status == 0


def test_a_server_on_the_hosts_loopback_is_out_of_reach(w):
    with Server(greet) as server:
        probe = visit(socket.AF_INET, ("127.0.0.1", server.port))
        assert outside(w, probe) == "hello"
        assert inside(w, probe) == "ECONNREFUSED"
        assert server.accepted == 1


def test_there_is_no_device_or_route_that_leads_out(w):
    routes = w.box("tail -n +2 /proc/net/route; grep -v ' lo$' /proc/net/ipv6_route || true").out
    assert routes == ""
    # Where their drivers are loaded, the kernel puts idle tunnel devices in every namespace.
    up = """
        import fcntl
        flags = lambda name: fcntl.ioctl(socket.socket(), 0x8913, name.encode().ljust(40, b"\\0"))[16]
        report([name for _, name in socket.if_nameindex() if flags(name) & 1])
    """
    assert inside(w, up) == ["lo"]


def test_an_abstract_socket_of_the_host_is_out_of_reach(w):
    address = "\0" + w.root.name
    with Server(greet, address, socket.AF_UNIX) as server:
        assert outside(w, visit(socket.AF_UNIX, address)) == "hello"
        assert inside(w, visit(socket.AF_UNIX, address)) == "ECONNREFUSED"
        assert server.accepted == 1


@pytest.mark.parametrize("place, refusal", [
    ("agent.sock", "ENOENT"), ("project/dev.sock", "ENOENT"), ("project/node_modules/dev.sock", "ENOENT"),
    (".pyenv/daemon.sock", "ECONNREFUSED"), (".cache/pip/daemon.sock", "ECONNREFUSED"),
    ("shown/daemon.sock", "ECONNREFUSED")])
def test_a_host_socket_is_out_of_reach_even_beneath_a_shown_folder(any_workspace, place, refusal):
    w = any_workspace
    for folder in (".pyenv/bin", ".cache/pip", "shown"):
        (w.home / folder).mkdir(parents=True)
    on_path(w, ".pyenv/bin")
    address = str(w.home / place)
    with Server(greet, address, socket.AF_UNIX) as server:
        os.chmod(address, 0o777)
        assert outside(w, visit(socket.AF_UNIX, address)) == "hello"
        assert inside(w, visit(socket.AF_UNIX, address), "--copy", w.home / "shown") == refusal
        assert server.accepted == 1


def test_a_named_pipe_beneath_a_toolchain_does_not_lead_to_the_host(w):
    pipe = w.write(w.home / "bin/tool", TOOL).with_name("pipe")
    os.mkfifo(pipe)
    on_path(w, "bin")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    probe = f"report(outcome(lambda: os.write(os.open({str(pipe)!r}, os.O_WRONLY | os.O_NONBLOCK), b'x')))"
    assert outside(w, probe) == "ok"
    assert inside(w, probe) == "ENXIO"
    assert os.read(reader, 9) == b"x"
    os.close(reader)


@pytest.mark.parametrize("folder, needed, credentials", [
    (".cargo/bin", ".rustup/settings.toml", [".cargo/credentials.toml", ".cargo/config.toml"]),
    (".pyenv/shims", ".pyenv/versions/3/lib/os.py", [".pyenv/pip.conf", ".pypirc"]),
    (".nvm/versions/node/v1/bin", ".nvm/versions/node/v1/lib/node_modules/npm/index.js",
     [".nvm/versions/node/v1/etc/npmrc", ".npmrc"]),
    ("conda/bin", "conda/conda-meta/history", ["conda/.condarc", ".condarc"]),
    (".local/bin", ".local/lib/python3/site.py", [".local/share/keyrings/login", ".local/bin/.env"]),
    ("bin", "bin/data", [".netrc", "lib/private"])])
def test_a_toolchain_runs_without_the_credentials_beside_it(w, folder, needed, credentials):
    w.write(w.home / folder / "tool", TOOL)
    w.write(w.home / needed, "needed\n")
    on_path(w, folder)
    assert_absent_inside(w, plant(w, *credentials))
    assert w.box(f"tool; cat ~/{needed}").out == "tool ran\nneeded\n"


def test_toolchains_and_caches_are_copy_on_write(any_workspace):
    w = any_workspace
    files = [w.write(w.home / name, TOOL) for name in (".cargo/bin/tool", ".npm/_cacache/entry", ".m2/repository/jar")]
    on_path(w, ".cargo/bin")
    names = " ".join(map(str, files))
    assert w.box(f"for file in {names}; do echo spoiled > $file; touch $file.new; cat $file; done").out == (
        "spoiled\n" * 3)
    assert [(file.read_text(), os.listdir(file.parent)) for file in files] == [(TOOL, [file.name]) for file in files]
    assert w.box(f"cat {names}").out == TOOL * 3


def test_caches_come_without_their_tools_settings(w):
    for name in (".npm/_cacache/entry", ".m2/repository/jar", ".gradle/wrapper/zip", ".cargo/registry/crate"):
        w.write(w.home / name, "cached")
    assert_absent_inside(w, plant(w, ".npm/_logs/log", ".m2/settings.xml", ".gradle/gradle.properties",
                                  ".cargo/credentials.toml", ".cache/huggingface/token"))


def test_a_path_entry_never_opens_the_home_or_its_private_folders(w):
    secrets = plant(w, "diary", ".ssh/id_ed25519", ".config/gh/hosts.yml")
    (w.home / "link").symlink_to(w.home)
    on_path(w, ".", "..", ".ssh", ".config", "link")
    assert_absent_inside(w, [*secrets, w.home / "link/diary"])


@pytest.mark.parametrize("mark", ["release/notes", "pyvenv.cfg"])
def test_the_bin_of_another_project_does_not_bring_that_project(w, mark):
    w.write(w.home / "other/bin/tool", TOOL)
    w.write(w.home / "other" / mark, "")
    w.host("git init -q ~/other")
    on_path(w, "other/bin")
    assert w.box("tool").out == "tool ran\n"
    assert_absent_inside(w, plant(w, "other/deploy.key"))


def test_a_link_in_a_toolchain_does_not_bring_its_target(w):
    (key,) = plant(w, ".ssh/id_ed25519")
    link = w.write(w.home / "bin/tool", TOOL).with_name("link")
    link.symlink_to(key)
    on_path(w, "bin")
    assert_absent_inside(w, [link])


def test_env_passes_only_what_it_names_and_keeps_no_host_value_on_disk(w):
    w.env.update(WANTED=SECRET, OTHER="other")
    done = w.box('echo "$GIVEN|$EMPTY|${OTHER-unset}"; printf %s "$WANTED" | wc -c',
                 "--env", "WANTED", "--env", "GIVEN=a=b c", "--env", "EMPTY=")
    assert done.out == f"a=b c||unset\n{len(SECRET)}\n"
    assert w.attempt(f"grep -r {SECRET} {w.data}").status == 1


def test_an_env_file_is_read_as_data_and_env_overrides_it(w):
    file = w.write(w.home / "vars", "# note\r\nexport A='x y'\r\nB=\"1\\n2\"\nC=$(touch ran) # note\nD=file\n")
    values = inside(w, "report([os.environ[name] for name in 'ABCD'])", "--env", "D=option", "--env-file", file)
    assert values == ["x y", "1\n2", "$(touch ran)", "option"]
    assert not (w.project / "ran").exists()


@pytest.mark.parametrize("option, value, words", [
    ("--env", "NOT_SET", "NOT_SET is not set on the host"), ("--env", "1x=y", "is not a variable's name"),
    ("--env-file", "missing", "missing"), ("--env-file", "src/greet.py", "greet.py:1: this is not NAME=VALUE"),
    ("--copy", "missing", "does not exist"), ("--copy", "..", "Name a smaller folder"),
    ("--copy", "/", "Name a smaller folder"), ("--copy", "../pipe", "is a socket, pipe or device")])
def test_a_bad_variable_or_copy_is_explained_and_starts_nothing(w, option, value, words):
    os.mkfifo(w.home / "pipe")
    done = w.box("echo ran", option, value, status=125)
    assert words in done.err and done.out == ""
    assert w.json("ls") == []


def test_copy_shows_just_what_it_names_and_writes_stay_inside(any_workspace):
    w = any_workspace
    file, nested = plant(w, "tools/token", "data set,1:a/deep/rows")
    file.chmod(0o600)
    options = ["--copy", file, "--copy", nested.parent.parent]
    done = w.box(f"for file in {file} '{nested}'; do echo + >> \"$file\"; cat \"$file\"; done", *options)
    assert done.out == f"{SECRET}+\n" * 2
    assert file.read_text() == nested.read_text() == SECRET
    assert_absent_inside(w, plant(w, "tools/beside"), *options)


def test_copy_brings_an_ignored_file_of_the_project_but_not_onto_the_branch(w):
    assert w.box("cat .env; touch new", "--copy", ".env", "--name", "mine").out == f"KEY={SECRET}\n"
    assert w.host("git diff --name-only main agent/mine") == "new"


def test_copy_mends_a_program_that_is_linked_from_a_toolchain(w):
    link = w.write(w.home / ".local/bin/other", TOOL).with_name("tool")
    link.symlink_to(w.write(w.home / "apps/tool", TOOL))
    on_path(w, ".local/bin")
    assert w.berm("run", "--copy", link, "--", "tool").out == "tool ran\n"
