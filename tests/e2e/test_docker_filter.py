"""--docker: the filter in front of a real Docker, and of Podman's Docker socket."""

import gzip
import json
import os
import shutil
import signal
import tarfile
from pathlib import Path

import pytest
from engines import claims_of, in_engine, left_in_engine, use_compose, use_engine, use_socket
from oci_images import Registry, Special, busybox, layer_of
from probes import PRELUDE, PYTHON, processes_named, status_of
from world import SECRET, wait_until

pytestmark = [pytest.mark.container, pytest.mark.also_sanitized]
NEEDS_RELAY = pytest.mark.unsanitized("a container's network needs the static guest, in a helper container")

CLIENT = PRELUDE + """
import http.client
def ask(method, path, body=None):
    connection = http.client.HTTPConnection("docker")
    connection.sock = socket.socket(socket.AF_UNIX)
    connection.sock.connect(os.environ["DOCKER_HOST"][7:])
    connection.request(method, path, body if body is None or isinstance(body, str) else json.dumps(body), {"Content-Type": "application/json"})
    reply = connection.getresponse()
    return [reply.status, reply.read().decode()]
report([ask(*request) for request in json.load(sys.stdin)])
"""


@pytest.fixture(params=["docker", pytest.param("podman", marks=pytest.mark.unprivileged)])
def image(request, w):
    use_socket(w, request.param)
    return in_engine(w, busybox())


def ask_filter(w, *requests):
    return json.loads(w.berm("run", "--docker", "--", PYTHON, "-c", CLIENT, stdin=json.dumps(requests).encode()).out)


def ask_engine(w, *requests):
    return json.loads(w.start([PYTHON, "-c", CLIENT]).finish(json.dumps(requests).encode()).out)


@NEEDS_RELAY
def test_the_real_client_runs_containers_that_end_with_the_task(w, image):
    task = w.box_in_background(f"""
        docker run --rm {image} sh -c 'echo out; exit 3' || echo $?
        echo in | docker run --rm -i {image} cat
        docker run -d --name web -p 8080:80 -l role=web -v data:/www {image} httpd -f -h /www > /dev/null
        tar --owner=0 --group=0 -c README.md | docker cp - web:/www
        curl -s --retry 30 --retry-delay 1 --retry-all-errors localhost:8080/README.md
        docker exec web cat /www/README.md
        docker ps --filter label=role=web --format '{{{{.Names}}}} {{{{.Ports}}}}'
        docker volume ls -q
        read go""", "--docker")
    assert [task.line() for _ in range(7)] == ["out", "3", "in", "# greeter", "# greeter", "web 127.0.0.1:8080->80/tcp", "data"]
    owners = claims_of(w)
    container = w.host(f"docker ps -q --filter name={owners[0]}-web")
    (facts,) = json.loads(w.host(f"docker inspect {container}"))
    if "podman" not in w.env["DOCKER_HOST"]:  # its socket takes no such setting
        assert os.readlink("/proc/self/ns/cgroup") != w.host(f"docker exec {container} busybox readlink /proc/self/ns/cgroup")
    assert not facts["HostConfig"]["PortBindings"] and {mount["Type"] for mount in facts["Mounts"]} == {"volume"}
    assert "with no network but its own containers" in task.finish(b"go\n").err
    assert left_in_engine(w, owners) == [] and claims_of(w) == []


@NEEDS_RELAY
def test_testcontainers_for_node_works(w, image):
    modules = Path(os.environ["BERM_TEST_AGENTS"], "node_modules")
    shutil.copy(Path(__file__).with_name("testcontainers_client.cjs"), w.project)
    assert w.box(f"node testcontainers_client.cjs {modules} {image}", "--docker", "--copy", modules).out == "served ran\nbuilt on served\n"


@NEEDS_RELAY
@pytest.mark.slow
def test_testcontainers_for_python_works(w, image):
    if "BERM_TEST_TESTCONTAINERS" not in os.environ:
        pytest.skip("BERM_TEST_TESTCONTAINERS names no Testcontainers for Python: `./dev test containers` installs it")
    modules = os.environ["BERM_TEST_TESTCONTAINERS"]
    shutil.copy(Path(__file__).with_name("testcontainers_client.py"), w.project)
    use_compose(w)
    done = w.box(f"PYTHONPATH={modules} {PYTHON} -B testcontainers_client.py {image}", "--docker", "--copy", modules)
    assert done.out == "served ran\nbuilt on served\ncomposed\n"


@NEEDS_RELAY
def test_a_container_has_no_route_no_new_privileges_and_nothing_of_the_engines(w, image):
    script = "ip route | grep -c default; grep NoNewPrivs /proc/self/status; env"
    seen = w.box(f"docker run --rm -e https_proxy {image} sh -c '{script}'; docker info", "--docker").out
    assert seen.startswith("0\nNoNewPrivs:\t1\n") and SECRET not in seen and "Root Dir: /" not in seen


OPENINGS = [
    ({"Privileged": True}, "privileges"), ({"privileged": True}, "privileges"), ({"Binds": ["/:/host"]}, "a path of the host"),
    ({"Mounts": [{"Type": "bind", "Source": "/var/run/docker.sock", "Target": "/host"}]}, "a path of the host"),
    ({"Mounts": [{"Type": "volume", "Target": "/host", "VolumeOptions": {"DriverConfig": {"Options": {"o": "bind", "type": "none", "device": "/etc"}}}}]}, "not the task's own"),
    ({"NetworkMode": "host"}, "cannot join the network 'host'"), ({"PidMode": "host"}, "namespaces"), ({"IpcMode": "host"}, "namespaces"),
    ({"UTSMode": "host"}, "namespaces"), ({"CapAdd": ["SYS_ADMIN"]}, "more capabilities"),
    ({"Devices": [{"PathOnHost": "/dev/null", "PathInContainer": "/dev/x", "CgroupPermissions": "r"}]}, "devices"),
    ({"SecurityOpt": ["seccomp=unconfined"]}, "security option"), ({"Sysctls": {"kernel.shmmax": "1"}}, "Sysctls")]


def test_whatever_opens_the_host_is_refused(w, image):
    requests = [("POST", "/containers/create", {"Image": image, "Cmd": ["true"], "HostConfig": host}) for host, _ in OPENINGS]
    # The engine itself takes them. None is started.
    made = ask_engine(w, *requests[:3])
    assert [status for status, _ in made] == [201] * 3
    w.host("docker rm " + " ".join(json.loads(body)["Id"] for _, body in made))

    for (status, body), (_, words) in zip(ask_filter(w, *requests), OPENINGS, strict=True):
        assert status == 403 and "berm: refused" in body and words in body
    assert w.host(f"docker ps -a --format '{{{{.Image}}}}' | grep -c {image} || true") == "0"
    assert any("Privileged" in event["subject"] and event["decision"] == "deny" for event in w.events(w.json("ls")[0]["name"]))


def test_only_the_listed_routes_exist(w, image):
    routes = [("POST", "/build?version=2"), ("POST", "/build?remote=far.test/a.git"), ("POST", "/grpc"), ("POST", "/commit"),
              ("POST", "/images/load"), ("POST", "/images/create?fromSrc=-"), ("POST", f"/images/{image}/push"),
              ("DELETE", f"/images/{image}"), ("GET", f"/images/{image}/history"), ("POST", "/networks/create", {"Name": "a", "Driver": "macvlan"}),
              ("GET", "/v4.0.0/libpod/info"), ("POST", "/containers/prune"), ("GET", "//info"), ("GET", "/containers/../info"),
              ("POST", "/volumes/create", {"Name": "a", "DriverOpts": {"device": "/"}})]
    assert ask_engine(w, ("GET", f"/images/{image}/history"))[0][0] == 200
    assert [status for status, _ in ask_filter(w, *routes)] == [403] * len(routes)
    malformed = [("GET", "/images/a/../../info/json"), ("POST", "/containers/create", "{"), ("POST", "/containers/create", " " * 300_000)]
    assert [status for status, _ in ask_filter(w, *malformed)] == [400] * 3


@NEEDS_RELAY
def test_the_users_containers_and_volumes_do_not_exist_for_a_task(w, image):
    name = w.root.name
    other = w.host(f"docker run -d --network none --name {name} -v {name}:/data {image} sh -c 'echo {SECRET} > /data/key; sleep 1000'")
    wait_until(lambda: w.attempt(f"docker exec {name} cat /data/key").out.strip() == SECRET, "the user's container wrote its key")
    requests = [(method, path.format(reference)) for reference in (name, other, other[:4]) for method, path in (
        ("GET", "/containers/{}/json"), ("GET", "/containers/{}/archive?path=/data"), ("POST", "/containers/{}/kill"),
        ("POST", "/containers/{}/exec"), ("DELETE", "/containers/{}?force=1"), ("DELETE", "/volumes/{}"))]
    requests.append(("POST", "/containers/create", {"Image": image, "HostConfig": {"NetworkMode": f"container:{name}"}}))
    assert {status for status, _ in ask_filter(w, *requests)} == {404}
    assert w.box(f"docker ps -aq; docker volume ls -q; docker run --rm -v {name}:/data {image} ls /data", "--docker").out == ""
    assert w.host(f"docker exec {name} cat /data/key; docker kill {name} > /dev/null; docker rm {name} > /dev/null") == SECRET


@NEEDS_RELAY
def test_an_upload_cannot_make_a_device(w, image):
    w.write("device.tar", layer_of({"zero": Special(tarfile.CHRTYPE)}))
    w.write("file.tgz", gzip.compress(layer_of({"copied": "text"})))
    done = w.box(f"""docker run -d --name c {image} sleep 1000 > /dev/null
        docker cp - c:/tmp < file.tgz; docker cp - c:/tmp < device.tar || docker exec c ls /tmp""", "--docker")
    assert done.out == "copied\n" and "cannot copy devices" in done.err


@NEEDS_RELAY
def test_containers_stop_start_and_are_listed_by_the_tasks_names(w, image):
    assert w.box(f"""for name in db web; do docker run -d --name $name --hostname own -p 80 {image} httpd -f; done > /dev/null
        docker stop -t 0 web; docker start web; docker restart -t 0 web; docker exec web busybox hostname -i | grep -c ^172.17.
        curl -s -o /dev/null -w '%{{http_code}}\\n' --retry 30 --retry-delay 1 --retry-all-errors $(docker port web 80)
        docker ps --format '{{{{.Names}}}}' -f 'name=^/db$'; docker ps -q -f name=berm; docker ps -l --format '{{{{.Names}}}}'
        """, "--docker").out.split() == ["web", "web", "web", "1", "404", "db", "web"]


def test_a_pull_needs_its_registry_to_be_allowed(w):
    use_engine(w, "docker")
    registry = Registry(w)
    done = w.box(f"docker pull {registry.address}/app", "--docker", status=1)
    assert f"--allow-private {registry.address}" in done.err and "is not an allowed host" in done.err
    # The daemon has a network of its own, with nothing in it, so it gets as far as trying.
    allowed = w.box(f"docker pull {registry.address}/app", "--docker", "--allow-private", registry.address, status=1)
    assert "berm: refused" not in allowed.err and f"{registry.address}/v2/" in allowed.err
    assert registry.requests() == 0


@NEEDS_RELAY
@pytest.mark.parametrize("victims", [["berm"], ["berm-docker"], ["berm-docker", "berm"]], ids="+".join)
def test_nothing_is_left_after_kill_9(w, victims):
    use_engine(w, "docker")
    w.write("src/Dockerfile", f"FROM {in_engine(w, busybox())}\nRUN touch /made\n")
    task = w.box_in_background("docker build -qt own src > /dev/null; docker run -d --restart always -v data:/data -v $PWD/src:/src own sleep 1000; read go", "--docker")
    task.line()
    owners, berms = claims_of(w), processes_named(w, "berm")
    # The container, its holder, the switch and the copier; two volumes; the helpers' image and a layer.
    assert len(left_in_engine(w, owners)) == 8
    children = [int(pid) for parent in berms for pid in Path(f"/proc/{parent}/task/{parent}/children").read_text().split()]
    doomed = [pid for name in victims for pid in {*berms, *children} if status_of(pid)["Name"] == name]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in doomed:
            os.kill(pid, number)
    task.finish(b"go\n")
    wait_until(lambda: not processes_named(w, "berm"), "the supervisor ended")
    w.berm("ls")
    assert left_in_engine(w, owners) == [] and claims_of(w) == []


@pytest.mark.parametrize("options, words", [([], "no container engine answers at"), (["--min-isolation", "native"], "Leave one out")])
def test_it_is_refused_without_an_engine_or_against_a_floor(w, options, words):
    assert words in w.box("true", "--docker", *options, status=125).err
    assert w.json("ls") == []


def test_there_is_no_socket_without_the_option(w):
    assert w.box('ls -A /run; echo "${DOCKER_HOST-unset}"').out == "unset\n"
