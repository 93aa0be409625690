"""Reading a Compose file: what Compose is shown, what is refused, and what trust covers. No service starts here."""

import json

import pytest
from compose_program import use_compose
from oci_images import Registry, busybox
from world import SECRET

WORDED = "services: {db: {image: 'a.test/db:${WORD:-unset}'}}\n"


@pytest.fixture(autouse=True)
def compose(w):
    use_compose(w)


def images(w, *options):
    """The images that `berm trust` would show."""
    done = w.berm("trust", "--json", "--compose", "compose.yaml", *options, status=None)
    return [row["value"] for row in json.loads(done.out)["opens"] if row["key"] == "image"]


def notices(w, *options):
    return w.berm("explain", "--compose", "compose.yaml", *options, status=None).err


def test_compose_itself_merges_includes_extends_anchors_and_profiles(w):
    w.write("compose.yaml", "\ufeff" + """# Saved on Windows.
version: "3.9"
include: [more/cache.yml]
x-usual: &usual {restart: always}
services:
  web: {<<: *usual, image: a.test/web, depends_on: [db]}
  db: {extends: {file: base.yml, service: base}}
  debug: {image: a.test/debug, profiles: [debug]}
""".replace("\n", "\r\n"))
    w.write("more/cache.yml", "services: {cache: {image: a.test/cache}}")
    w.write("base.yml", "services: {base: {image: a.test/db}}")
    w.write("second.yaml", "services: {db: {image: a.test/other}}")
    assert images(w) == ["a.test/cache", "a.test/db", "a.test/web"]
    assert images(w, "--compose", "second.yaml", "--compose-service", "web") == ["a.test/other", "a.test/web"]
    assert images(w, "--compose-service", "debug") == ["a.test/debug"]
    w.write("base.yml", "services: {base: {image: a.test/edited}}")
    assert "a.test/edited" in images(w)


@pytest.mark.parametrize("way", ["ignored", "untracked", "hidden", "linked", "exported"])
def test_compose_sees_no_variable_that_a_task_would_not(w, way):
    w.write("compose.yaml", WORDED)
    w.write("private" if way == "linked" else "unread" if way == "exported" else ".env", "WORD=leaked\nTOKEN=" + SECRET)
    if way == "exported":
        w.env["WORD"] = "leaked"
    if way == "linked":
        w.host("echo private >> .gitignore; ln -sf private .env; git add -f .env")
    if way == "ignored":
        w.host("echo .env >> .gitignore")
    if way == "hidden":
        w.host("git add -f .env")
        w.write("berm.toml", 'hide = [".env"]')
    assert "a.test/db:leaked" in w.host("docker-compose config")
    assert images(w) == ["a.test/db:unset"]
    assert w.attempt(f"grep -r leaked {w.data}").status == 1


def test_a_tasks_branch_cannot_make_the_users_env_file_count_as_tracked(w):
    w.write("compose.yaml", WORDED)
    w.host("git add compose.yaml && git commit -qm services")
    w.write(".env", "WORD=leaked")
    w.box("echo A=b > .env; git add -f .env; git commit -qm settings", "--name", "t")
    w.host("git worktree add -q ../look agent/t")
    assert w.host("git ls-files .env", cwd=w.home / "look") == ".env"
    shown = w.berm("trust", "--compose", "compose.yaml", status=None, cwd=w.home / "look").out
    assert "a.test/db:unset" in shown and "leaked" not in shown


def test_it_sees_a_tracked_env_file_or_else_the_example(w):
    w.write("compose.yaml", WORDED)
    w.write(".env.example", "WORD=example")
    assert images(w) == ["a.test/db:example"]
    w.write(".env", "WORD=tracked")
    w.host("git add -f .env")
    assert images(w) == ["a.test/db:tracked"]
    w.write("berm.toml", 'env = ["WORD=given"]')
    assert images(w) == ["a.test/db:given"]


def test_an_absent_env_file_is_empty_and_an_empty_variable_is_named(w):
    w.write("compose.yaml", "services: {db: {image: a.test/db, env_file: [.env, conf/db.env], environment: {A: $LOST}}}")
    assert images(w) == ["a.test/db"]
    assert "these are empty: LOST. Compose gets only what `--env NAME=VALUE` gives" in notices(w)


@pytest.mark.parametrize("key, words", [("include: [{}]\nservices:\n  db: {{image: a.test/db}}", "Compose says"),
                                        ("services:\n  db: {{image: a.test/db, env_file: {}}}", "is refused, as a way into the host")])
def test_compose_reads_no_file_outside_the_project(w, key, words):
    outside = w.write(w.home / "outside.yaml", "services: {leaked: {image: a.test/x}}" if "include" in key else "A=leaked")
    w.write("compose.yaml", key.format(outside))
    assert "leaked" in w.host("docker-compose config")
    done = w.box("echo ran", "--compose", "compose.yaml", status=125)
    assert words in done.err and str(outside) in done.err and done.out == ""
    assert w.attempt(f"grep -r leaked {w.data}").status == 1


def test_each_way_into_the_host_is_refused_by_name(w):
    w.write("compose.yaml", """services:
  db:
    image: a.test/db
    privileged: true
    cap_add: [SYS_ADMIN]
    devices: [/dev/kvm]
    pid: host
    network_mode: host
    security_opt: ["seccomp:unconfined", "no-new-privileges:true"]
    volumes: ["/:/host", "~/.ssh:/keys", "../other:/other", "/var/run/docker.sock:/s", "etc:/e", "theirs:/t", "./README.md:/fine"]
    secrets: [key]
    volumes_from: ["container:mine"]
volumes:
  etc: {driver_opts: {type: none, o: bind, device: /etc}}
  theirs: {external: true}
secrets:
  key: {environment: TOKEN}
""")
    (line,) = [line for line in notices(w).splitlines() if "refused in compose.yaml, as ways into the host" in line]
    assert set(line.split("host: db: ", 1)[1].split(", db: ")) == {
        "privileged", "cap_add", "devices", "pid", "network_mode host", "security_opt seccomp:unconfined", "the host's /",
        f"the host's {w.home}/.ssh", f"the host's {w.home}/other", "the Docker socket", "the host's /etc behind the volume etc",
        "the engine's volume theirs", "secrets.key from the host", "volumes_from"}


@pytest.mark.parametrize("text, words", [
    ("services:\n  db:\n image: [", "Compose says"), ("services: {db: {image: 'oci:/etc'}}", "is not an image's name"),
    ("services: {db: {image: '${NEEDED:?give it}'}}", "give it. It gets only what `--env NAME=VALUE` gives"), ("services: {db: {build: ..}}", "is no folder of the project"),
    ("services: {db: {build: .}}", "Dockerfile, which does not exist"), (None, "the project has no compose.yaml"),
    ("services:\n" + "".join(f"  s{n}: {{image: a.test/db}}\n" for n in range(33)), "at most 32 services")], ids=range(7))
def test_a_bad_file_is_explained_and_holds_up_only_new_sandboxes(w, text, words):
    if text:
        w.write("compose.yaml", text)
    w.write("berm.toml", 'compose = "compose.yaml"')
    w.berm("trust", "--yes")
    done = w.box("echo ran", status=125)
    assert words in done.err and "`--compose none` does without" in done.err and str(w.data) not in done.err
    assert w.json("ls") == [] and w.box("echo ran", "--compose", "none").out == "ran\n"


def test_an_untrusted_project_starts_no_service(w):
    w.write("compose.yaml", WORDED)
    w.write("berm.toml", 'compose = "compose.yaml"')
    done = w.box("echo ran")
    assert done.out == "ran\n" and "is not trusted, so this was left out: compose" in done.err


def test_trust_covers_the_images_and_outlasts_other_edits(w):
    w.write("compose.yaml", "services: {db: {image: a.test/db}}")
    w.write("berm.toml", 'compose = "compose.yaml"')
    assert "fetches, with your logins, the image a.test/db" in w.berm("trust", "--yes").out
    w.write("compose.yaml", "services: {db: {image: a.test/db, environment: {A: b}}}")
    assert w.json("trust")["trusted"]
    w.write("compose.yaml", "services: {db: {image: a.test/private}}")
    assert not w.json("trust", status=1)["trusted"]
    assert "the images of compose.yaml have changed, so until `berm trust`" in w.berm("explain").err


def test_without_compose_the_message_says_how_to_get_it(w):
    w.write("compose.yaml", WORDED)
    w.env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
    hidden = "for d in /usr/lib/docker /usr/libexec/docker /usr/local/lib/docker /usr/local/libexec/docker; do [ ! -d $d ] || mount -t tmpfs none $d; done"
    done = w.attempt(f"unshare -rm sh -c '{hidden}; {w.program} explain --compose compose.yaml'")
    assert "needs Docker Compose 2 or later, but no engine. Install the package" in done.err


def test_init_points_to_a_compose_file_and_starts_nothing(w):
    w.write("docker-compose.yml", WORDED)
    done = w.berm("init", "--no-verify")
    assert 'add `compose = "docker-compose.yml"` to berm.toml' in done.err and "compose" not in done.out


def test_trust_in_a_devcontainer_does_not_follow_its_compose_file_to_another_image(w):
    image = Registry(w).push("dev:1", busybox())
    w.write("compose.yaml", f"services: {{app: {{image: '{image}'}}}}")
    w.write(".devcontainer.json", '{"dockerComposeFile": "compose.yaml", "service": "app"}')
    w.berm("trust", "--yes")
    assert w.box("cat /etc/release").out == "one\n"
    w.write("compose.yaml", f"services: {{app: {{image: '{image}-private'}}}}")
    assert "fetched with no login" in w.box("true", status=125).err
    w.berm("trust", "--yes")
    assert "fetched with no login" not in w.box("true", status=125).err


def test_a_task_does_not_lose_its_services_with_an_edit_of_the_projects_settings(w):
    w.write("compose.yaml", "services: {db: {image: a.test/db, profiles: [rare]}}")
    w.write("berm.toml", 'compose = "compose.yaml"\nverify = "true"\n')
    w.berm("trust", "--yes")
    w.box("touch new", "--name", "t")
    w.write("berm.toml", 'compose = "compose.yaml"\nverify = "true"\n# edited\n')
    words = "t began with the `compose` of berm.toml, which is not trusted as it is now. Run `berm trust`"
    assert words in w.berm("verify", "t", status=2).err and words in w.berm("resume", "t", status=125).err
    w.berm("trust", "--yes")
    w.berm("verify", "t")


def test_a_service_with_no_file_is_named(w):
    assert "no service runs, since no Compose file is named" in w.box("true", "--compose-service", "db").err
