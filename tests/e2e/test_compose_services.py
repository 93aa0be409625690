"""The services of a Compose file, beside a task, setup and a clean room. Each is busybox, in the manner of an official image."""

import contextlib
import json
import os
import signal
import socket
from pathlib import Path

import pytest
from compose_program import use_compose
from engines import CONTAINERS
from oci_images import Registry, busybox, link
from world import SECRET, fails, wait_until

pytestmark = pytest.mark.container

# Like the official images, it hands over to its own user if it starts as root, and sets its data up once.
ENTRY_POINT = """#!/bin/sh -e
[ "$(id -u)" != 0 ] || exit 99
busybox chown -R 999:999 /data
[ -e /data/index.html ] || { cat /init/* > /data/index.html 2>/dev/null || echo "${WORD:-hello}" > /data/index.html; }
echo "serving as $(id -un)"
exec "$@"
"""
STORE = '#!/bin/sh\necho "$QUERY_STRING" >> /data/stored; echo; cat /data/stored\n'
SERVER = {"Entrypoint": ["/entry"], "Cmd": ["httpd", "-f", "-h", "/data"], "ExposedPorts": {"80/tcp": {}}, "Volumes": {"/data": {}}}
FILES = {"entry": ENTRY_POINT, "data/cgi-bin/store": STORE, "run/server": None, "var/run": link("/run"),
         "usr/bin/wget": link("busybox"), "etc/passwd": "root:x:0:0::/root:/bin/sh\nwww:x:999:999::/data:/bin/sh\n"}
GET = "get() { curl -fsS --max-time 60 \"$@\"; }; "
SLOW = pytest.mark.slow


def in_tiers(*names, sampled=()):
    """The default suite runs the native tier, and those that are `sampled`."""
    marks = {name: [pytest.mark.machine] * (name == "microvm") + [SLOW] * (name not in sampled) for name in names}
    return pytest.mark.parametrize("tier", ["native", *(pytest.param(name, marks=marks[name]) for name in names)])


@pytest.fixture
def compose(w):
    """Writes and commits the Compose file, and has the user's settings name it. `plain` is an image that says nothing."""
    use_compose(w)
    registry = Registry(w)
    images = {}

    def write(**services):
        for service in services.values():
            kind = service.pop("image", "server")
            if kind not in images:
                images[kind] = registry.push(kind + ":1", busybox() | FILES, settings=SERVER if kind == "server" else {})
            service["image"] = images[kind]
        named = {mount.split(":")[0] for one in services.values() for mount in one.get("volumes", []) if mount[0] not in "./"}
        w.write("compose.yaml", json.dumps({"services": services, "volumes": dict.fromkeys(named)}))
        w.write(w.home / ".config/berm/config.toml", 'compose = ["compose.yaml"]\n')
        w.host("git add -A && git commit -qm services")
    return write


def shell(script, **more):
    return {"image": "plain", "command": ["sh", "-ec", script.replace("$", "$$")], **more}


def holders(w):
    """The processes with a mount of a service's files: its guest and commands, or its engine or monitor."""
    found = []
    for table in Path("/proc").glob("[0-9]*/mountinfo"):
        with contextlib.suppress(OSError):
            if any(w.root.name in line and "/services/running/" in line for line in table.read_text().splitlines()):
                found.append(table.parent.name)
    return found


@in_tiers(*CONTAINERS, "microvm", sampled=["gvisor", "docker"])
def test_services_have_names_and_ports_and_keep_their_volumes_for_a_resume(w, compose):
    compose(one={"environment": {"WORD": "first"}, "hostname": "Alias.test", "ports": ["8080:80"]},
            two={"environment": {"WORD": "second"}, "user": "www"})
    script = GET + "get one two alias.test localhost:8080 one/cgi-bin/store?a; cat /tmp/berm-services/two.log"
    assert w.box(script, "--name", "t", patience=900).out == "first\nsecond\nfirst\nfirst\na\nserving as www\n"
    assert w.berm("resume", "t", "--", "curl", "-s", "one/cgi-bin/store?b", "two/cgi-bin/store?c", patience=900).out == "a\nb\nc\n"
    assert w.berm("log", "t", "--service", "one").out == "serving as berm\n" * 2
    w.berm("rm", "t")
    assert not list(w.data.glob("repositories/*/tasks/*"))


def test_a_new_task_and_a_fresh_resume_have_new_volumes(w, compose):
    compose(db={})
    assert w.box("curl -s db/cgi-bin/store?a", "--name", "t").out == "a\n"
    assert w.box("curl -s db/cgi-bin/store?b", "--rm").out == "b\n"
    assert w.berm("resume", "t", "--fresh", "--", "curl", "-s", "db/cgi-bin/store?c").out == "c\n"
    assert w.json("show", "t")["features"]["services"].startswith("db (127.0.0.1:")
    assert "service db " in w.berm("explain").out
    assert "t has no service 'bd'. It has db" in w.berm("log", "t", "--service", "bd", status=2).err


@in_tiers("gvisor", "podman")
def test_services_start_in_order_and_reach_each_other_on_any_port(w, compose):
    compose(db=shell("sleep 0.3; echo late > /tmp/index.html; exec httpd -f -p 5432 -h /tmp",
                     healthcheck={"test": "wget -qO- localhost:5432", "interval": "1h"}),
            job=shell("wget -qO- db:5432; sleep 0.5; wget -qO- web/cgi-bin/store?migrated",
                      depends_on={"db": {"condition": "service_healthy"}, "web": {"condition": "service_started"}}),
            web={},
            # It has the same port as the service that it calls.
            pool=shell("httpd -p 5432 -h /tmp; wget -qO /tmp/index.html db:5432; wget -qO /tmp/stored web/stored; sleep 600",
                       healthcheck={"test": "grep -q . /tmp/stored"}, depends_on={"job": {"condition": "service_completed_successfully"}}))
    assert w.box(GET + "get db:5432 pool:5432 pool:5432/stored", "--rm").out == "late\nlate\nmigrated\n"


@SLOW
@pytest.mark.parametrize("tier", ["docker"])
def test_under_docker_a_port_that_two_need_is_named(w, compose):
    compose(db={}, pool=shell("wget -qO- db; httpd -f", depends_on=["db"], ports=["80"]), copy=shell("httpd; wget -qO- db", depends_on=["db"]))
    assert "copy could not reach a service at db:80, since it has its own use for that port" in w.box("true", status=125).err


def test_a_closed_port_refuses_and_the_task_keeps_its_own_ports(w, compose):
    compose(db={})
    w.write("check.py", """import errno, socket, urllib.request
own = socket.create_server(("", 80))
print(urllib.request.urlopen("http://db").read().decode().strip())
print(socket.socket().connect_ex(("db", 81)) == errno.ECONNREFUSED)
try:
    socket.create_server(("", 80))
except OSError as error:
    print(error.errno == errno.EADDRINUSE)
""")
    assert w.box("python3 check.py", "--rm").out == "hello\nTrue\nTrue\n"


@in_tiers(*CONTAINERS)
def test_a_devcontainers_service_shares_localhost_and_is_reached_by_its_name(w, compose):
    compose(app={"image": "plain", "network_mode": "service:db"}, db={}, frontend=shell("wget allowed.test"),
            browser=shell("until wget -qO /tmp/index.html app:3000/page; do sleep 0.1; done; exec httpd -f -p 4444 -h /tmp"))
    (w.home / ".config/berm/config.toml").unlink()
    w.write(".devcontainer.json", json.dumps({"dockerComposeFile": "compose.yaml", "service": "app"}))
    w.berm("trust", "--yes")
    script = "wget -qO- localhost db; echo mine > page; httpd -p 3000; until wget -qO- browser:4444 2>/dev/null; do sleep 0.1; done"
    done = w.box(script, "--rm")
    assert done.out == "hello\nhello\nmine\n"
    assert "the service frontend ended with status 1 (it looked a host up, but a service has no network)" in done.err


def test_large_transfers_and_many_connections_pass_whole(w, compose):
    compose(echo=shell("exec nc -ll -p 7 -e cat", ports=["7"]))
    w.write("check.py", """import os, socket, threading
def echo(data):
    with socket.create_connection(("echo", 7)) as link:
        def send():
            link.sendall(data)
            link.shutdown(socket.SHUT_WR)
        threading.Thread(target=send).start()
        return link.makefile("rb").read() == data
print(echo(os.urandom(8 << 20)), all(echo(b"x") for _ in range(1100)))
""")
    assert w.box("python3 check.py", "--rm").out == "True True\n"


def test_a_service_reaches_nothing_that_the_task_may_and_publishes_nothing_on_the_host(w, compose):
    with socket.create_server(("127.0.0.1", 0)) as host, socket.create_server(("127.0.0.1", 0)) as spare:
        port, published = host.getsockname()[1], spare.getsockname()[1]
        spare.close()
        compose(db={"ports": [f"{published}:80"]},
                spy=shell(f"env; ls /.berm/home /.berm/project; for host in localhost berm-task allowed.test; do nc $host {port} || :; done; ls {w.home}"
                          " || echo done", network_mode="host"))
        task = w.box_in_background(GET + f"get localhost:{published}; until grep -q done /tmp/berm-services/spy.log; do sleep 0.1; done; "
                                   f"read go; python3 -c \"import socket; socket.create_connection(('localhost', {port})).send(b'task')\"",
                                   "--name", "t", "--host-port", port, "--allow", f"allowed.test:{port}", "--env", f"KEY={SECRET}")
        assert task.line() == "hello"
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", published))
        assert task.finish(b"go\n").status == 0
        assert host.accept()[0].recv(9) == b"task"
        host.setblocking(False)
        with pytest.raises(BlockingIOError):
            host.accept()
    log = w.berm("log", "t", "--service", "spy").out
    assert "bad address 'allowed.test'" in log and "Connection refused" in log and SECRET not in log and "No such file" in log


@in_tiers(*CONTAINERS)
def test_mounts_come_from_the_tasks_files_and_never_from_the_host(w, compose):
    w.write(w.home / "secret", SECRET)
    w.write(".gitignore", "ignored\npgdata\n")
    for name in ("conf/ignored", "conf/hidden", "pgdata/old"):
        w.write(name, SECRET)
    w.write("conf/kept", "committed\n")
    w.host(f"ln -s {w.home} away; ln -s conf/kept near; ln -s {w.home}/secret conf/link")
    compose(job=shell("ls /conf /away /pg /var/run/server; cat /etc/one /conf/link || :; " + fails("touch /conf/new") + "; echo new > /app/new; "
                      "touch /app/modules/x /scratch/x; pwd", working_dir="/work/here", tmpfs=["/scratch", "/run"],
                      volumes=["./conf:/conf:ro", "./away:/away", "./near:/etc/one", "./pgdata:/pg", ".:/app", "/app/modules"]))
    w.write("conf/kept", "uncommitted\n")
    done = w.box("until grep -q here /tmp/berm-services/job.log; do sleep 0.1; done; cat /tmp/berm-services/job.log; " + fails("test -e new"),
                 "--rm", "--hide", "conf/hidden")
    assert done.out.split() == ("/away: /conf: kept link /pg: /var/run/server: uncommitted cat: can't open '/conf/link': No such file or directory "
                                "touch: /conf/new: Read-only file system /work/here").split()
    assert "pgdata is not among the task's files, so the service job has a volume at /pg" in done.err
    assert not (w.project / "new").exists()


@in_tiers(*CONTAINERS, sampled=["gvisor"])
def test_a_shared_volume_works_or_is_refused_by_name(w, compose, tier):
    compose(web={"volumes": ["site:/data"]}, writer=shell("echo written > /out/page", volumes=["site:/out"], depends_on=["web"]))
    if tier == "gvisor":
        assert "the services web and writer share the volume site, which the gvisor tier cannot do" in w.box("true", status=125).err
    else:
        assert w.box("curl -s web/page").out == "written\n"


@pytest.mark.parametrize("service, words", [
    (shell("printf 'no \\033]0;title\\7 password\\n'; exit 3"), ["db | no \\x1b]0;title", "the service db ended with status 3"]),
    (shell("echo waiting; sleep 600", healthcheck={"test": "echo not yet; exit 1", "interval": "50ms"}),
     ["db | waiting", "the service db is not healthy after", "(not yet)"]),
    (shell("sleep 600", healthcheck={"test": "sleep 600", "timeout": "50ms", "interval": "10ms"}), ["(it took over 50ms)"]),
    ({"image": "plain", "command": ["absent"]}, ["absent: command not found", "ended with status 127"]),
    ({"image": "plain"}, ["the service db cannot start: neither its image nor the Compose file gives it a command"]),
    ({"user": "nobody"}, ["the service db cannot start: its image has no user 'nobody'"]),
    ({"volumes": ["data:/proc/x"]}, ["nothing can be mounted at /proc/x"])])
def test_a_service_that_fails_is_named_and_the_command_does_not_run(w, compose, service, words):
    compose(db=dict(service), other={})
    done = w.box("echo ran", status=125)
    assert done.out == "" and all(word in done.err for word in words), done
    assert w.json("ls") == [] and holders(w) == []


def test_setup_is_not_blamed_for_a_service(w, compose):
    compose(db=shell("exit 3", ports=["80"]))
    said = w.box("true", "--setup", "true", status=125).err
    assert "the service db ended with status 3" in said and "setup did not run, since a service of the Compose file failed" in said


def test_a_service_starts_again_and_a_worker_holds_nothing_up(w, compose):
    compose(db=shell("[ -e /tmp/index.html ] || { echo again > /tmp/index.html; exit 1; }; exec httpd -f -h /tmp", restart="always", ports=["80"]),
            worker=shell("exit 1", restart="unless-stopped"),
            brief=shell("nc -l -p 9; exit 4", ports=["9"]))
    done = w.box("curl -s db; curl -s --max-time 0.2 brief:9 || :; sleep 0.3", "--rm")
    assert done.out == "again\n" and "the service brief ended with status 4" in done.err


def test_a_service_with_a_volume_is_asked_to_stop(w, compose):
    compose(db=shell("trap 'echo clean > /data/index.html; exit' USR1; httpd -h /data; sleep 600 & wait", volumes=["data:/data"], stop_signal="SIGUSR1"))
    w.box("true", "--name", "t")
    assert w.berm("resume", "t", "--", "curl", "-s", "db").out == "clean\n"


@in_tiers(*CONTAINERS, "microvm")
def test_the_task_and_each_clean_room_start_from_what_setup_stored(w, compose):
    w.write("init/page", "old\n")
    compose(db={"volumes": ["./init:/init:ro"]})
    options = ("--setup", "curl -fs db/cgi-bin/store?setup", "--verify", 'test "$(curl -s db db/cgi-bin/store?room | xargs)" = "new setup room"')
    done = w.box("curl -s db db/cgi-bin/store?task; echo new > init/page; echo 'services: {}' > compose.yaml", "--name", "t", *options, patience=900)
    assert done.out == "old\nsetup\ntask\n"
    w.berm("verify", "t", patience=900)


def test_setup_runs_again_only_for_the_files_that_a_service_read(w, compose):
    w.write("migration", "old")
    w.write("unread", "")
    compose(db={}, job=shell("wget -qO- db/cgi-bin/store?$(cat /app/migration) >/dev/null", volumes=[".:/app"], depends_on=["db"]))
    w.box("echo edit > unread", "--name", "t", "--setup", "true", "--verify", fails("curl -s db/stored | grep old"))
    assert "setting up" not in w.berm("verify", "t", status=1).err
    w.berm("resume", "t", "--", "sh", "-c", "echo new > migration")
    assert "setting up" in w.berm("verify", "t").err


def test_a_service_cannot_tell_of_held_out_tests(w, compose):
    w.write("held/test", SECRET)
    w.write("start.sh", "exec httpd -f\n")
    compose(db=shell(". /app/start.sh", volumes=[".:/app"]))
    thief = "if cat /app/held/test; then exit 1; fi; exec httpd -f"
    w.box("echo '" + thief + "' > start.sh", "--name", "open", "--verify", "true")
    assert SECRET in w.berm("verify", "open", status=1).out
    done = w.berm("loop", "--name", "t", "--verify", "test -e done", "--hold-out", "held", "--max-rounds", "2", "-p", "work", "--",
                  "sh", "-c", f"cat $BERM_PROMPT_FILE >> prompts; cat $BERM_PROMPT_FILE; echo '{thief}' > start.sh; touch done", status=1)
    assert SECRET not in done.out + done.err
    assert w.attempt(f"grep -r {SECRET} {w.data}/repositories/*/tasks/t/services {w.data}/repositories/*/tasks/t/output").status == 1


def test_the_rule_on_outside_databases_leaves_a_service_alone(w, compose):
    w.write("psql", "#!/bin/sh\necho dropped\n")
    compose(db={})
    done = w.box("for host in db elsewhere.test; do ./psql -h $host -c 'drop table t' || :; done", "--rm")
    assert done.out == "dropped\n" and "refused `psql -h elsewhere.test" in done.err.replace("./", "")


def test_pull_fetches_the_images_of_services_again(w, compose):
    compose(db={})
    assert "/server:1 is up to date" in w.berm("pull").err


def test_a_task_that_breaks_a_service_fails_its_verdict_and_can_mend_it(w, compose):
    w.write("start.sh", "exec httpd -f\n")
    compose(db=shell(". /start.sh", volumes=["./start.sh:/start.sh"]))
    w.box("echo 'echo broken; exit 5' > start.sh", "--name", "t", "--verify", "true")
    done = w.berm("verify", "t", status=1)
    assert "the service db ended with status 5" in done.out + done.err
    done = w.berm("resume", "t", "--", "sh", "-c", "cat /tmp/berm-services/db.log; echo 'exec httpd -f -v' > start.sh")
    assert done.out == "broken\n" and "so the task goes on without it" in done.err
    w.berm("verify", "t")


def test_setup_and_a_verdict_lapse_when_the_services_change(w, compose):
    options = ("--setup", "curl -fs db > made", "--verify", 'test "$(curl -s db)" = one')
    compose(db={"environment": {"WORD": "one"}})
    assert w.box("cat made; echo > new", "--name", "t", *options).out == "one\n"
    w.berm("verify", "t")
    compose(db={"environment": {"WORD": "two"}})
    assert w.box("cat made", "--rm", *options).out == "two\n"
    w.berm("verify", "t", status=1)


@pytest.mark.parametrize("option, value, script, words", [
    ("--disk", "12M", "dd if=/dev/urandom of=/var/tmp/fill bs=1M count=8", "together passed the disk limit of 12M"),
    ("--memory", "100M", "dd if=/dev/zero bs=64M | sleep 600 &", "memory limit of 100M"),
    ("--pids", "30", "for n in 1 2 3 4 5 6 7 8 9; do sleep 600 & sleep 600 & done", "together passed the limit on processes of 30")])
def test_the_limits_hold_for_the_sum(w, compose, option, value, script, words):
    compose(db=shell(script + "\nexec httpd -f"))
    w.box("sleep 0.6", "--rm", option, value)
    assert words in w.box(script + "\nsleep 20", "--rm", option, value, status=None).err


def test_the_time_limit_covers_the_wait_for_services(w, compose):
    compose(db=shell("sleep 600", healthcheck={"test": "false"}))
    assert "the time limit of 1s was reached while waiting for the service db" in w.box("true", "--timeout", "1s", status=125).err


def test_two_tasks_at_once_have_their_own_services(w, compose):
    compose(db={"ports": ["5432:80"]})
    tasks = {name: w.box_in_background(f"read go; curl -s localhost:5432/cgi-bin/store?{name}", "--name", name) for name in "ab"}
    assert [task.finish(b"go\n").out for task in tasks.values()] == ["a\n", "b\n"]


@in_tiers(*CONTAINERS)
@pytest.mark.parametrize("victim", ["terminal", "supervisor"])
def test_no_service_outlives_a_kill_and_its_volume_is_recovered(w, compose, victim):
    compose(db={})
    task = w.box_in_background("curl -s db/cgi-bin/store?before; sleep 600", "--name", "t")
    assert task.line() == "before" and holders(w)
    children = Path(f"/proc/{task.process.pid}/task/{task.process.pid}/children").read_text().split()
    for pid in [task.process.pid] if victim == "terminal" else map(int, children):
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not holders(w) and w.json("ls")[0]["state"] != "running", "the service has ended")
    assert w.berm("resume", "t", "--", "curl", "-s", "db/cgi-bin/store?after").out == "before\nafter\n"


def test_a_task_that_waits_for_a_service_is_said_to_be_starting(w, compose):
    compose(db=shell("sleep 600", healthcheck={"test": ["CMD", "false"], "interval": "10m"}))
    task = w.start([w.program, "run", "--name", "t", "--", "true"])
    wait_until(lambda: holders(w), "the service to start")
    assert "t is still starting" in w.berm("stop", "t", status=2).err
    assert w.berm("ls").err == "berm: t is still starting. Wait for it, or end it with Ctrl-C where it was started\n"
    task.process.send_signal(signal.SIGINT)
    assert task.finish().status != 0
    wait_until(lambda: "no tasks yet" in w.berm("ls").err, "the start to end")


def test_a_failed_start_names_empty_variables_and_does_not_wait_for_a_missing_check(w, compose):
    compose(db=shell("sleep 600", environment={"A": "${LOST}"}, healthcheck={"test": ["CMD", "nope"], "interval": "10m"}))
    done = w.box("true", status=125)
    assert "these are empty: LOST" in done.err and "`nope` ended with status 127" in done.err


def test_the_list_of_tasks_counts_their_volumes(w, compose):
    compose(db=shell("busybox head -c 3000000 /dev/zero > /v/large", volumes=["store:/v"]))
    w.box("true", "--name", "t")
    assert w.json("ls")[0]["disk"] >= 3_000_000
