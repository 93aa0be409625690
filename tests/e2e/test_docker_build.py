"""`docker build` under --docker."""

import gzip
import json

import pytest
from engines import SOCKETS, claims_of, in_engine, left_in_engine, use_engine, use_socket
from oci_images import busybox, layer_of
from world import SECRET

pytestmark = pytest.mark.container

# Docker's own builder takes all of this too, so the two can be compared.
USUAL = """\
ARG BASE
FROM $BASE AS first
ARG WORD=unset
ENV A=1 B="two words" \\
    # a comment
    C=${WORD:-x}
ENV OLD old "form" $A
WORKDIR /work/deep
COPY greet.py deep/*.txt ./
COPY deep ../folder
COPY greet.py renamed.py
ADD packed.tgz /opt/
ADD greet.py /bin
RUN echo "$WORD $B" > made && mkdir /out && cp made /out/ && ln -s made /out/link

FROM first AS second
LABEL role="the $A" berm.owner=other
COPY --from=first /out /taken
COPY --from=0 /out/link /followed
COPY --from=first /work/deep/*.txt /globbed/
EXPOSE 80 53/udp
VOLUME /state
STOPSIGNAL SIGKILL
HEALTHCHECK --interval=1m30s --retries=2 CMD ["true"]
ENTRYPOINT ["sh", "-c"]
CMD ["pwd; echo $A/$B/$C/$OLD/$WORD/$HOME; find /work /taken /followed /globbed /opt /bin/greet.py | sort | xargs stat -c '%N %a %u %F'; cat /followed"]
"""
SETTINGS = "Env Cmd Entrypoint WorkingDir Labels ExposedPorts Volumes StopSignal Healthcheck".split()


@pytest.fixture(params=SOCKETS)
def image(request, w):
    use_socket(w, request.param)
    return in_engine(w, busybox("cp ln find sort xargs wget"))


def test_an_image_is_what_dockers_own_builder_makes(w):
    use_engine(w, "docker")
    base, name = in_engine(w, busybox("cp ln find sort xargs")), w.root.name.lower().replace("_", "0")
    w.write("src/Dockerfile", USUAL.replace("\n", "\r\n"))
    w.write("src/packed.tgz", gzip.compress(layer_of({"packed/" + "long" * 40: "text"})))
    script = f"""DOCKER_BUILDKIT=0 docker build --network none -qt {name} --build-arg BASE={base} --build-arg WORD=given src > /dev/null
        docker inspect -f '{{{{json .Config}}}}' {name}; docker run --rm --network none {name}"""

    def understood(output):
        settings, *lines = output.splitlines()
        return {key: sorted(value) if key == "Env" else value for key, value in json.loads(settings).items() if key in SETTINGS}, lines

    ours = understood(w.box(script, "--docker").out)
    assert w.host(f"docker images -q {name}") == ""
    assert ours == understood(w.host(script)) and len(ours[1]) > 15
    w.host(f"docker rmi {name}")


def test_an_image_is_the_tasks_own_and_ends_with_it(w, image):
    w.write("src/Dockerfile", f"FROM {image}\nLABEL berm.owner=other\nRUN echo two > /etc/release; cat /proc/sys/kernel/random/uuid > /once\n")
    before = w.host(f"docker images -q {image}")
    task = w.box_in_background(f"""docker tag {image} kept; docker build -qt {image} -t own src
        docker run --rm --network none {image} cat /etc/release; docker run --rm --network none kept cat /etc/release; read go""", "--docker")
    task.line()
    assert [task.line(), task.line()] == ["two", "one"]
    owners = claims_of(w)
    assert w.host(f"docker images -q {image}; docker images -q own; docker images -q kept") == before
    layers = w.host(f"docker images -aq --filter label=berm.owner={owners[0]}").split()
    other = w.box(f"for name in own {' '.join(layers)}; do docker image inspect $name > /dev/null || echo no; done; docker images -q", "--docker")
    assert other.out.split().count("no") == 3 and not set(layers) & set(other.out.split())
    assert task.finish(b"go\n").status == 0
    assert left_in_engine(w, owners) == [] and w.host(f"docker images -q {image}") == before


@pytest.mark.slow
def test_newer_syntax_works_and_only_changed_steps_run_again(w, image):
    w.write("src/Dockerfile", f"""# syntax=docker/dockerfile:1
FROM absent.test/unused AS unused
FROM --platform=$BUILDPLATFORM {image} AS tools
ARG TARGETOS
RUN --mount=type=cache,target=/cache --mount=type=secret,id=absent <<EOF
set -e
touch /cache/x
cat /proc/sys/kernel/random/uuid > /once
EOF
COPY --link --chmod=751 <<EOF /run.sh
#!/bin/sh
echo $TARGETOS \\$HOSTNAME
EOF
RUN <<END
#!/bin/sh
grep -E '^(NoNewPrivs|CapEff)' /proc/self/status > /status
END
ONBUILD COPY greet.py /
FROM tools AS middle
FROM scratch
COPY --from=middle /usr/bin /bin
COPY --from=middle /once /run.sh /status /greet.py /
""")
    show = "docker build -t own src >&2; docker run --rm --hostname mine own sh -c 'cat /once; /run.sh; stat -c %a /run.sh; grep -c Hello /greet.py; cat /status'"
    done = w.box(f"{show}; sed -i s/Helo/Hello/ src/greet.py; {show}; docker build --no-cache -qt own src >&2; docker run --rm own cat /once", "--docker", patience=300)
    lines = done.out.splitlines()
    assert lines[0] == lines[6] != lines[12] and lines[1:4] == ["linux mine", "751", "0"] and lines[9] == "1", done
    net_raw = 1 << 13
    assert lines[5] == "NoNewPrivs:\t1" and not int(lines[4].split()[1], 16) & net_raw


def test_a_build_has_the_tasks_network_and_no_more(w, net):
    use_engine(w, "docker")
    image, server = in_engine(w, busybox("wget")), net.serve_http()
    w.write("src/Dockerfile", f"FROM {image}\nARG HOST\nRUN wget -qO /page $HOST/$HOST\n")
    done = w.box("""docker build -qt own --build-arg HOST=far.test src > /dev/null; docker run --rm own cat /page
        docker build -q --build-arg HOST=other.test src || echo refused
        docker build -q --network none --build-arg HOST=far.test src || echo offline
        docker run --rm own wget -qO- far.test || echo closed""", "--docker", "--allow", "far.test", "--name", "t")
    assert done.out.split() == ["far", "refused", "offline", "closed"], done
    assert server.paths() == ["/far.test"] and set(net.lookups) == {"far.test"}
    assert any("other.test" in event["subject"] and event["decision"] == "deny" for event in w.events("t") if "subject" in event)
    assert w.host("curl -s other.test") == "far"


def test_what_a_build_cannot_do_is_refused_by_line(w, net):
    use_engine(w, "docker")
    image = in_engine(w, busybox())
    w.write(w.home / "key", SECRET)
    cases = {"FROM far.test/base": "far.test is not an allowed host", "COPY --from=far.test/base /a /a": "far.test is not an allowed host",
             "ADD http://far.test/a /a": "cannot ADD a URL", "RUN --mount=type=bind,source=/,target=/host true": "mount of the type bind",
             "RUN --security=insecure true": "cannot use RUN --security", "COPY ../../key /": "key is not in the build's context",
             "COPY link /": "link is not in the build's context", "RUN exit 3": "returned a non-zero code: 3",
             "FETCH a": "there is no instruction FETCH", 'ENV A="open': 'a " is missing'}
    (w.project / "src/link").symlink_to(w.home / "key")
    for number, line in enumerate(cases):
        w.write(f"src/{number}", f"FROM {image}\n{line}\n")
    done = w.box(f"for n in $(seq 0 {len(cases) - 1}); do docker build -f src/$n src 2>&1 | tail -n 1; done", "--docker")
    for number, (said, words) in enumerate(zip(done.out.splitlines(), cases.values(), strict=True)):
        assert f"{number}:2: " in said and words in said
    assert net.lookups == []
