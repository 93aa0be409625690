"""Dockerfiles, which Buildah builds in a sandbox. Every test is inside a made-up internet, since a build may download."""

import json
import os

import pytest
from internet import Recorder
from oci_images import Registry, busybox, link, need_program
from world import SECRET

pytestmark = pytest.mark.container
FILE = ".devcontainer/devcontainer.json"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
BASE = {**{f"usr/bin/{name}": link("busybox") for name in "find chown su whoami wget mount unshare cp ps tail".split()},
        "etc/passwd": "root:x:0:0::/root:/bin/sh\n", "etc/group": "root:x:0:\n", "home": None, BUNDLE[1:]: "the image's own\n"}


class Builds:
    def __init__(self, w):
        need_program("buildah")
        self.w, self.registry = w, Registry(w)
        self.base = self.registry.push("base:1", busybox() | BASE, env=["PATH=/usr/bin", "FROM_BASE=kept"])
        if folder := os.environ.get("BERM_TEST_BUILDAH"):
            w.env["PATH"] = f"{folder}:{w.env['PATH']}"

    def write(self, text, **build):
        """@BASE stands for the base image."""
        self.w.write(".devcontainer/Dockerfile", text.replace("@BASE", self.base))
        self.w.write(FILE, json.dumps({"build": {"dockerfile": "Dockerfile", "context": "..", **build}}))
        self.w.berm("trust", "--yes")

    def is_built_anew(self):
        return "building" in self.w.box("true").err


@pytest.fixture
def builds(w, net):
    return Builds(w)


def test_a_branch_is_checked_in_an_image_of_its_base(w, builds):
    builds.write("FROM @BASE\nCOPY README.md /readme\n")
    w.host("git add -A; git commit -qm more; git switch -qc b; echo rigged > README.md; git commit -qam rigged")
    assert w.box("cat /readme").out == "rigged\n"
    w.berm("check", "b", "--base", "main", "--isolation", "native", "--verify", "grep greeter /readme && grep rigged README.md")


def test_a_file_that_is_only_named_is_built_too(w, builds):
    builds.write("FROM @BASE\nRUN echo yes > /built\n")
    w.berm("trust", "--revoke")
    assert w.box("cat /built", "--devcontainer", FILE).out == "yes\n"


def test_the_usual_instructions_work(w, builds):
    tool = builds.registry.push("tool:2", {"tool": "from an image\n"})
    w.write(".dockerignore", "\ufeffsrc/deep\r\n")
    builds.write(f"""# syntax=docker/dockerfile:1
        ARG NAME=none.test/never TAG
        FROM --platform=$BUILDPLATFORM ${{NAME}}:${{TAG:-1}} AS First
        ARG WORD
        RUN --mount=type=cache,target=/cache echo "$WORD" > /cache/word
        RUN --mount=type=cache,target=/cache cp /cache/word /word
        FROM none.test/unused AS unused
        RUN false
        FROM @BASE AS wanted
        COPY --from=first /word /
        COPY --link --from={tool} /tool /
        RUN echo vscode:x:1234:1234::/home/vscode:/bin/sh >> /etc/passwd && mkdir /home/vscode \\
        # a comment
            && su vscode -c 'echo su > ~/su' && chown 5:6 /word
        COPY --chown=vscode:1234 src /src
        RUN --mount=type=bind,source=README.md,target=/in cp /in /mounted
        RUN <<-END\n\techo 'a\\b' > /text\n\techo $((1 << 2)) >> /text\n\tEND
        USER vscode
        WORKDIR /home/vscode
        RUN id -u > id; sleep 1000 &
        RUN ! ps | grep 'slee[p]'
        ENV OWN=set
        FROM none.test/later
        """.replace("\n", "\r\n"), target="wanted", args={"NAME": builds.base.removesuffix(":1"), "WORD": "it's"})
    done = w.box("cat /word /tool /home/vscode/su /home/vscode/id /mounted /text; find /src -type f; echo $OWN $FROM_BASE; ls -d /in /cache || true")
    assert done.out == "it's\nfrom an image\nsu\n1234\n# greeter\na\\b\n4\n/src/greet.py\nset kept\n"


def test_the_result_keeps_its_configuration(w, builds):
    builds.write('FROM @BASE\nENTRYPOINT ["/bin/env"]\nUSER 7\nLABEL a=b\nHEALTHCHECK --start-interval=5s CMD true\nEXPOSE 81\n')
    w.berm("pull")
    config, = (found for path in w.data.glob("unpacked/image*/config.json") if "User" in (found := json.loads(path.read_text())["config"]))
    assert (config["Entrypoint"], config["User"], config["Labels"]["a"]) == (["/bin/env"], "7", "b")
    assert config["Healthcheck"]["Test"] == ["CMD-SHELL", "true"] and "81/tcp" in config["ExposedPorts"]


@pytest.mark.also_root
def test_a_build_sees_no_ignored_or_hidden_file(w, builds):
    w.write("private/tracked", SECRET)
    w.host(f"git add -A; git commit -qm private; echo package-lock.json >> .gitignore; git remote add origin https://u:{SECRET}@a.test/r")
    for name in ("private/new", "package-lock.json", "node_modules/pad/key"):
        w.write(name, SECRET)
    w.write("uncommitted", "seen\n")
    builds.write(f"FROM @BASE\nCOPY . /copied\nRUN --mount=target=/all grep -rl {SECRET[:9]}'{SECRET[9:]}' /all /copied > /found; true\n")
    script = "cat /copied/uncommitted /found; ls -d /copied/.git /copied/node_modules || true"
    # The control: with nothing hidden, the same build finds the secret, and only where git does not ignore it.
    assert set(w.box(script).out.split()) == {"seen", *(f"/{top}/private/{name}" for top in ("all", "copied") for name in ("new", "tracked"))}
    assert w.box(script, "--hide", "private").out == "seen\n"
    assert (w.project / ".env").read_text() == f"KEY={SECRET}\n"


def test_a_build_sees_nothing_of_the_host(w, builds):
    secret = w.write(w.home / "secret", SECRET)
    (w.project / "out").symlink_to(secret)
    (w.project / "system").symlink_to("/etc")
    (w.project / "in").symlink_to("README.md")
    w.env["TOKEN"] = SECRET
    assert w.host("cat out") == SECRET
    builds.write(f"FROM @BASE\nARG TOKEN\nCOPY in /in\nRUN (env; cat {secret} /proc/*/root{secret} /proc/*/environ; ls /proc/*/root/var/tmp/build) > /seen 2>/dev/null; true\n")
    seen = w.box("cat /in /seen").out
    assert seen.startswith("# greeter\n") and "FROM_BASE=kept" in seen and SECRET not in seen and "storage" not in seen
    builds.write("FROM @BASE\nCOPY out /out\n")
    done = w.box("cat /out", status=125)
    assert "its build failed at `COPY out /out`" in done.err and SECRET not in done.out + done.err
    w.write(FILE, '{"build": {"dockerfile": "Dockerfile", "context": "../system"}}')
    assert "leads out of the project" in w.berm("trust", "--yes", status=None).err


def test_a_step_that_asks_a_question_gets_no_answer(w, builds):
    builds.write("FROM @BASE\nRUN read answer || echo unanswered > /asked\n")
    assert w.box("cat /asked").out == "unanswered\n"


def test_a_step_can_neither_mount_nor_make_namespaces(w, builds):
    acts = "for act in 'mount -t tmpfs none /tmp' 'unshare -U true' 'unshare -n true'; do $act 2>/dev/null && echo done || echo refused; done"
    assert w.host(f"unshare -rm sh -c \"{acts.replace('$', chr(92) + '$')}\"").split() == ["done"] * 3
    builds.write(f"FROM @BASE\nRUN {acts} > /acts\nUSER 9\nRUN {acts} >> /acts\n")
    assert w.box("cat /acts").out.split() == ["refused"] * 6


def test_a_build_only_downloads_and_only_from_allowed_hosts(w, net, builds):
    server = net.serve_http(Recorder)
    secure = net.serve_https("named.test")
    builds.write("""FROM @BASE
        ADD https://named.test/added /added
        RUN wget -qO /preset http://deb.debian.org/preset && ! wget -q --post-data=x http://deb.debian.org/upload
        RUN host=other; wget -qO /other http://$host.test/other
        """)
    done = w.box("true", status=125)
    assert "its build failed at `RUN host=other; wget" in done.err and "`--devcontainer none` does without" in done.err
    assert "refused other.test: it is not an allowed host" in done.err and "`--allow-read HOST`" in done.err
    assert server.paths() == ["/preset"] and secure.paths() == ["/added"] and "other.test" not in net.lookups
    assert w.box("cat /added /preset /other", "--allow", "other.test").out == "far\n" * 3


def test_the_gateways_authority_does_not_stay_in_the_image(w, builds):
    builds.write(f"FROM @BASE\nRUN grep -c BEGIN {BUNDLE} > /during && test -s $SSL_CERT_FILE\n")
    w.berm("pull")
    during, = w.data.glob("unpacked/image*/files/during")
    assert during.read_text() == "1\n" and (during.parent / BUNDLE[1:]).read_text() == "the image's own\n"
    base, = (path for path in w.data.glob("unpacked/image*/files") if path != during.parent)
    names = [{str(path.relative_to(top)) for path in top.rglob("*")} for top in (during.parent, base)]
    assert names[0] - {"run"} == names[1] | {"during"} and "SSL_CERT_FILE=" not in (during.parents[1] / "config.json").read_text()


def test_only_a_change_to_what_it_reads_builds_again(w, builds):
    w.write("package.json", "1")
    builds.write("FROM @BASE\nCOPY pack*.json /\n")
    both = [w.start([w.program, "run", "--", "cat", "/package.json"]) for _ in range(2)]
    done = [one.finish() for one in both]
    assert [one.out for one in done] == ["1", "1"] and sum("building" in one.err for one in done) == 1
    w.write("src/greet.py", "edited")
    assert not builds.is_built_anew()
    w.write("package.json", "2")
    assert w.box("cat /package.json").out == "2"
    (w.project / "package-link.json").symlink_to("README.md")
    assert builds.is_built_anew()
    w.write("README.md", "behind a link")
    assert w.box("cat /package-link.json").out == "behind a link"


def test_a_build_keeps_to_the_limits(w, builds):
    builds.write("FROM @BASE\nRUN sleep 1000\n")
    assert "its build ran out of time" in w.box("true", "--verify-timeout", "2s", status=125).err
    builds.write("FROM @BASE\nRUN dd if=/dev/zero of=/large bs=1M count=40\n")
    assert "its build failed" in w.box("true", "--disk", "30M", status=125).err


def test_a_missing_buildah_is_named_with_its_remedy(w, builds):
    builds.write("FROM scratch\nCOPY README.md /\n")
    (w.root / "few").mkdir()
    (w.root / "few/git").symlink_to("/usr/bin/git")
    few = ["env", f"PATH={w.root}/few", w.program]
    assert "a Dockerfile needs Buildah. `sudo " in w.start([*few, "pull"]).finish().err
    assert "a Dockerfile needs the package buildah" in w.start([*few, "doctor"]).finish().out
