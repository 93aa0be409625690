"""--docker with the real Docker Compose, and the networks and bind mounts that it needs."""

import pytest
from engines import SOCKETS, claims_of, in_engine, left_in_engine, use_compose, use_engine, use_socket
from oci_images import busybox
from world import SECRET, fails, wait_until

pytestmark = pytest.mark.container

COMPOSE = """
services:
  db:
    image: IMAGE
    command: sh -c 'cp /seed.txt /data/index.html; exec httpd -f -h /data'
    restart: unless-stopped
    stop_signal: SIGKILL
    volumes: [data:/data, ./seed.txt:/seed.txt:ro]
    networks: {back: {aliases: [store]}}
    healthcheck: {test: wget -qO- 127.0.0.1, interval: 500ms}
  app:
    build: {context: src, args: [WORD=built]}
    stop_signal: SIGKILL
    depends_on: {db: {condition: service_healthy}}
    environment: [ROUND]
    ports: ["8080:80"]
    volumes: [./src:/www]
    networks: [default, back]
networks: {back: {internal: true}}
volumes: {data: {}}
"""
DOCKERFILE = 'FROM IMAGE\nARG WORD\nRUN echo $WORD > /made\nCMD ["httpd", "-f", "-h", "/www"]\n'
CURL = "curl -fsS --retry 30 --retry-delay 1 --retry-all-errors"


@pytest.fixture(params=SOCKETS)
def image(request, w):
    use_socket(w, request.param)
    return in_engine(w, busybox("wget cp nslookup timeout"))


@pytest.fixture
def project(w, image):
    use_compose(w)
    w.write("compose.yaml", COMPOSE.replace("IMAGE", image))
    w.write("src/Dockerfile", DOCKERFILE.replace("IMAGE", image))
    w.write("seed.txt", "seed\n")


def test_compose_builds_starts_and_takes_down_a_project(w, project):
    task = w.box_in_background(f"""
        docker compose up --wait >&2
        {CURL} localhost:8080/deep/data.txt
        docker compose exec -T app sh -c 'cat /made; wget -qO- db; wget -qO- store'
        docker compose ps --format '{{{{.Service}}}} {{{{.State}}}} {{{{.Health}}}}'
        read go
        docker compose down --volumes --rmi local >&2
        docker ps -aq; docker volume ls -q; docker images -q project-app; docker network ls --format '{{{{.Name}}}}'""", "--docker")
    assert [task.line().strip() for _ in range(6)] == ["data", "built", "seed", "seed", "app running", "db running healthy"]
    owners = claims_of(w)
    assert w.host("docker ps -aq -f label=com.docker.compose.project; docker images -q project-app; docker network ls -qf name=project") == ""
    done = task.finish(b"go\n")
    assert (done.status, done.out) == (0, "bridge\n"), done
    assert left_in_engine(w, owners) == []


@pytest.mark.slow
def test_compose_keeps_recreates_scales_and_runs_in_the_foreground(w, project, image):
    w.write("once.yaml", f"""services:
      server: {{image: "{image}", command: sh -c 'echo served > /tmp/index.html; exec httpd -f -h /tmp', stop_signal: SIGKILL, scale: 2}}
      test: {{image: "{image}", depends_on: [server], command: sh -c 'until wget -qO- server; do sleep 1; done; exit 7'}}""")
    done = w.box("""
        up() { docker compose up --build --wait > /tmp/log 2>&1 || { cat /tmp/log >&2; exit 9; }; docker compose ps -q app; }
        first=$(up); test "$(up)" = $first
        export ROUND=two; test "$(up)" != $first
        docker compose run --rm -T app sh -c 'echo $ROUND; wget -qO- db'
        docker compose restart db >&2; docker compose stop >&2; docker compose start >&2; docker compose logs >&2
        docker compose ls --format json | grep -o 'running(2)'
        docker compose -p once -f once.yaml up --exit-code-from test > /tmp/up || echo $?
        grep -o 'test-1 *| served' /tmp/up | tr -s ' '""", "--docker", patience=300)
    assert done.out.splitlines() == ["two", "seed", "running(2)", "7", "test-1 | served"], done


@pytest.mark.slow
def test_two_tasks_have_the_same_names_and_addresses_and_never_meet(w, image):
    def start(word):
        return w.box_in_background(f"""
            docker network create --subnet 10.9.0.0/24 net > /dev/null
            docker run -d --name web --network net --ip 10.9.0.{len(word)} {image} sh -c 'echo {word} > /tmp/index.html; httpd -f -h /tmp' > /dev/null
            echo up; read go
            docker run --rm --network net {image} sh -c 'for to in web 10.9.0.3 10.9.0.5; do wget -qO- $to || echo no; done'
            echo asked; read go""", "--docker")

    tasks = [start("one"), start("other")]
    assert [task.line() for task in tasks] == ["up", "up"]
    for task in tasks:
        task.send()
    assert [[task.line() for _ in range(4)] for task in tasks] == [["one", "one", "no", "asked"], ["other", "no", "other", "asked"]]


@pytest.mark.slow
def test_only_containers_on_one_network_reach_each_other(w, image):
    done = w.box(f"""
        docker network create a > /dev/null; docker network create b > /dev/null
        docker run -d --name web --network a {image} sh -c 'hostname; echo page > /tmp/index.html; httpd -f -h /tmp' > /dev/null
        docker run -d --name client --network b --add-host extra:10.1.2.3 {image} sleep 1000 > /dev/null
        address=$(docker inspect -f '{{{{.NetworkSettings.Networks.a.IPAddress}}}}' web)
        ask() {{ docker exec client sh -c "for to in web $address; do wget -qO- \\$to || echo no; done"; }}
        ask; docker network connect a client; ask
        {fails("docker network rm a")}
        docker network disconnect a client; ask
        docker exec client wget -qO- extra 2>&1 | grep -o 10.1.2.3
        docker run --rm --network container:web {image} wget -qO- 127.0.0.1
        docker run --rm --read-only --network a {image} wget -qO- web
        docker run --rm --network none {image} ls /sys/class/net""", "--docker")
    assert done.out.split() == ["no", "no", "page", "page", "no", "no", "10.1.2.3", "page", "page", "lo"], done
    assert "has active endpoints" in done.err


def test_a_listener_on_the_engines_host_is_out_of_reach(w):
    use_engine(w, "docker")
    image, name = in_engine(w, busybox("wget")), w.root.name
    # The tests' daemon has a network namespace of its own, and that is its containers' host.
    w.host(f"docker network create --internal {name}")
    subnet, gateway = w.host(f"docker network inspect -f '{{{{range .IPAM.Config}}}}{{{{.Subnet}}}} {{{{.Gateway}}}}{{{{end}}}}' {name}").split()
    w.host(f"docker run -d --rm --name {name} --network host {image} sh -c 'echo {SECRET} > /tmp/index.html; exec httpd -f -p 8099 -h /tmp'")
    try:
        ask = f"{image} wget -qO- {gateway}:8099"
        wait_until(lambda: SECRET in w.attempt(f"docker run --rm --network {name} {ask}").out, "the engine's own internal network reached the host")
        devices = w.host(f"docker exec {name} ls /sys/class/net").split()
        task = w.box_in_background(f"""docker run -d {image} sleep 1000 > /dev/null; docker network create {name} > /dev/null
            docker run --rm --network {name} {ask} 2>&1 || read go""", "--docker")
        assert "Network is unreachable" in task.line()
        assert set(w.host(f"docker exec {name} ls /sys/class/net").split()) <= set(devices)
        assert task.finish(b"go\n").status == 0
        # The same address is nobody's on a network of the task's that has the same subnet.
        create = "" if subnet == "172.17.0.0/16" else f"docker network create --subnet {subnet} same;"
        done = w.box(f"{create} docker run --rm --network {'same' if create else 'bridge'} {ask}", "--docker", status=1)
        assert "No route to host" in done.err and SECRET not in done.out
    finally:
        w.host(f"docker rm -f {name}; docker network rm {name}")


def test_a_mounted_folder_is_the_sandboxs_and_changes_pass_both_ways(w, image):
    w.write(w.home / "private/key", SECRET)
    done = w.box(f"""
        docker run -d --name c -v $PWD:/app -v $HOME/private:/private -v $PWD/src:/fixed:ro {image} sleep 1000 > /dev/null
        docker exec c sh -c 'ls -A /private; ls /app/.env || echo absent; touch /fixed/x || echo fixed'
        echo edited > README.md; rm test_greet.py; ln -s README.md link; head -c 300000 /dev/urandom > /tmp/big; cp /tmp/big big
        docker exec -w /app c sh -c 'cat link; ls test_greet.py || echo gone; mkdir -p out/deep; cp big out/deep; rm -r big src/deep; echo new > src/new'
        cmp /tmp/big out/deep/big; rm -r out link
        docker run --rm -v $PWD/src:/src {image} sh -c 'cat /src/new; echo last > /src/last'; cat src/last""", "--docker", "--name", "t")
    assert done.out.split() == ["absent", "fixed", "edited", "gone", "new", "last"], done
    assert w.host("git diff --name-status main agent/t").split() == [
        "M", "README.md", "D", "src/deep/data.txt", "A", "src/last", "A", "src/new", "D", "test_greet.py"]
    assert w.host("git status --short") == ""


@pytest.mark.slow
def test_the_filter_restarts_containers_and_tells_only_the_tasks_events(w, image):
    other = f"docker run --rm --network none {image} true"
    w.host(other)
    done = w.box(f"""
        docker run -d --name c -l role=x --restart on-failure:2 {image} sh -c 'exit 3' > /dev/null
        until [ "$(docker inspect -f '{{{{.State.Status}}}} {{{{.RestartCount}}}}' c)" = "exited 2" ]; do sleep 0.2; done
        docker rm c > /dev/null
        docker events --since 0 --until $(($(date +%s) + 1)) --format '{{{{.Action}}}}-{{{{.Actor.Attributes.name}}}}'
        docker events --since 0 --until $(($(date +%s) + 1)) -f label=role=y""", "--docker")
    assert done.out.split() == ["create-c", *["start-c", "die-c"] * 3, "destroy-c"], done
