"""A devcontainer's features, its user, and its commands that want root."""

import gzip
import json
import shutil

import pytest
from internet import Internet, Recorder
from oci_images import Registry, busybox, digest_of, layer_of, layout, link
from world import SECRET, fails

pytestmark = pytest.mark.container
FILE = ".devcontainer/devcontainer.json"
SYSTEM = {"etc/passwd": "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n", "etc/group": "root:x:0:\ndev:x:1000:\n",
          "home/dev/.tool/version": "7\n", "root/.tool/version": "8\n", "opt/old/file": "old\n", "opt/gone": "",
          **{f"usr/bin/{name}": link("busybox") for name in ("chown", "mv", "wget", "find", "whoami")}}


def use(w, files=(), config=(), **keys):
    """Trusts a devcontainer with these keys. Its image is the user's own, so no registry is needed."""
    folder = layout(w.root / "image", busybox() | SYSTEM | dict(files), settings=dict(config))
    w.write(w.home / ".config/berm/config.toml", f'image = "{folder}"')
    w.write(FILE, json.dumps(keys))
    w.berm("trust", "--yes")


def feature(script, **about):
    return {"install.sh": f"#!/bin/sh\nset -e\n{script}\n", "devcontainer-feature.json": json.dumps(about)}


def local(w, name, script="", **about):
    for file, text in feature(f"echo {name} >> /opt/order\n{script}", id=name, **about).items():
        w.write(f".devcontainer/{name}/{file}", text)


def publish(registry, name, files):
    """Pushes an artifact as the specification lays it out. Returns its name and its manifest's digest."""
    folder = registry.world.root / "artifact"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "blobs/sha256").mkdir(parents=True)

    def store(data, kind):
        (folder / "blobs/sha256" / digest_of(data)[7:]).write_bytes(data)
        return {"mediaType": kind, "digest": digest_of(data), "size": len(data)}

    kind = "application/vnd.oci.image.manifest.v1+json"
    manifest = store(json.dumps({"schemaVersion": 2, "mediaType": kind, "config": store(b"{}", "application/vnd.devcontainers"),
                                 "layers": [store(layer_of(files), "application/vnd.devcontainers.layer.v1+tar")]}).encode(), kind)
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    name = f"{registry.address}/features/{name}"
    registry.world.host(f"skopeo --insecure-policy copy -q --preserve-digests --dest-tls-verify=false oci:{folder} docker://{name}")
    return name, manifest["digest"]


def test_a_feature_gets_its_options_and_becomes_a_cached_layer(w):
    local(w, "a", 'echo "$VERSION|$WITH_X|$_D|$LIST|$_REMOTE_USER $_REMOTE_USER_HOME $_CONTAINER_USER|$(id -u)" > $TOOL/said',
          options={"version": {"default": "latest"}, "with-x": {"default": True}, "3d": {"default": "no"}},
          containerEnv={"TOOL": "/tool", "PATH": "/tool/bin:${PATH}"}, postCreateCommand="echo feature > /opt/created")
    use(w, features={"./a": {"3d": "it's $HOME", "list": ["x", "y"]}}, remoteUser="dev", postCreateCommand="echo file >> /opt/created")
    script = "cat /tool/said /opt/created; echo ${PATH%%:*}; test ! -e /berm-feature"
    first = w.box(script)
    assert first.out == "latest|true|it's $HOME|x,y|dev /home/dev root|0\nfeature\nfile\n/tool/bin\n" and "installing" in first.err
    again = w.box(script)
    assert again.out == first.out and "installing" not in again.err
    use(w, features={"./a": "1.20"})
    assert w.box("cat /tool/said /opt/created").out == "1.20|true|no||root /root root|0\nfeature\n"
    w.berm("verify", "--start", "--verify", "grep feature /opt/created")


def test_a_later_layer_deletes_and_replaces_what_an_earlier_one_has(w):
    local(w, "a", "mkdir -p /new/sub; touch /new/sub/x /new/y; rm /opt/gone; rm -r /opt/old; mkdir /opt/old")
    local(w, "b", "rm -r /new/sub /home/dev/.tool; echo app:x:500:500::/:/bin/sh >> /etc/passwd; chown app /new/y")
    use(w, features={"./a": {}, "./b": {}}, remoteUser="dev")
    assert w.box("find /opt /new -type f; test ! -e ~/.tool; id -u app").out == "/opt/order\n/new/y\n500\n"


@pytest.mark.parametrize("preferred, order", [([], "b c d a"), (["./c", "./a"], "c b d a"), (["./b", "./d"], "b d a c")])
def test_features_are_installed_in_rounds(w, preferred, order):
    local(w, "a", dependsOn={"./d": {}})
    local(w, "b", installsAfter=["./absent", "a.test/features/absent"])
    local(w, "c")
    local(w, "d", installsAfter=["./b"])
    use(w, features={"./c": {}, "./a": {}, "./b": {}}, overrideFeatureInstallOrder=preferred)
    assert w.box("cat /opt/order").out.split() == order.split()


def test_a_feature_comes_from_a_registry_and_a_lock_pins_it(w):
    registry = Registry(w)
    base, _ = publish(registry, "base:1", feature("echo base $FLAVOUR >> /opt/order"))
    name, digest = publish(registry, "tool:1", feature("echo old >> /opt/order", dependsOn={base: {"flavour": "mint"}}))
    use(w, features={name.upper(): {}})
    assert w.box("cat /opt/order").out == "base mint\nold\n"
    publish(registry, "tool:1", feature("echo new >> /opt/order"))
    before = registry.requests()
    assert w.box("cat /opt/order").out == "base mint\nold\n" and registry.requests() == before
    w.berm("pull")
    assert w.box("cat /opt/order").out == "new\n"
    w.write(".devcontainer/devcontainer-lock.json", json.dumps({"features": {name: {"integrity": digest}}}))
    assert w.box("cat /opt/order").out == "base mint\nold\n"


def test_a_feature_comes_from_a_url_and_only_downloads(w):
    packed = gzip.compress(layer_of(feature("wget -qO /opt/got http://deb.debian.org/x\n"
                                            + fails("wget -q --post-data=a http://deb.debian.org/up") + "\n"
                                            + fails("wget -qO /opt/far http://far.test/x"))))

    class Tarball(Recorder):
        def respond(self):
            self.reply(packed)

    url, internet = "https://files.test/devcontainer-feature-a.tgz", Internet(w)
    try:
        internet.serve_https("files.test", handler=Tarball)
        plain = internet.serve_http()
        assert w.host("curl -s -d a http://far.test/control") == "far"
        use(w, features={url: {}})
        done = w.box("cat /opt/got")
        assert done.out == "far\n" and "far.test" in done.err and plain.paths() == ["/control", "/x"]
        w.write(".devcontainer/devcontainer-lock.json", json.dumps({"features": {url: {"integrity": digest_of(b"other")}}}))
        assert "does not have the digest" in w.box("true", status=125).err
    finally:
        internet.close()


def test_a_feature_sees_nothing_of_the_project_or_the_user(w):
    look = f"(grep -rsl -e {SECRET} -e greeter -e Tester /berm-feature /.berm/project /.berm/home /etc {w.home}; env | grep {SECRET})"
    local(w, "a", "(. ./look) > /opt/found || true")
    w.write(".devcontainer/a/look", look.replace(SECRET, SECRET[:-1] + "[2]").replace("greeter", "greete[r]").replace("Tester", "Teste[r]"))
    for name in (".env", "private"):
        w.write(f".devcontainer/a/{name}", SECRET)
    use(w, features={"./a": {}}, containerEnv={"KEY": SECRET})
    options = ("--hide", "private", "--env", f"OWN={SECRET}")
    assert "README.md" in w.box("(. .devcontainer/a/look) || true", *options).out
    assert w.box("cat /opt/found", *options).out == ""


def test_what_a_feature_asks_of_the_host_is_left_out_and_named(w):
    local(w, "engine", privileged=True)
    local(w, "debugger", capAdd=["SYS_PTRACE"], entrypoint="/init.sh", mounts=[{"type": "bind", "source": "/etc", "target": "/host"}])
    use(w, features={"./engine": {}, "./debugger": {}})
    done = w.box("cat /opt/order; grep CapBnd /proc/self/status; test ! -e /host")
    assert done.out == "debugger\nCapBnd:\t0000000000000000\n" and "as not supported: entrypoint" in done.err
    (line,) = [line for line in done.err.splitlines() if "as ways into the host" in line]
    assert all(named in line for named in ("capAdd", "/host", "the feature ./.devcontainer/engine"))


@pytest.mark.parametrize("files, words", [
    (feature("echo because; exit 3"), "`install.sh` failed with status 3"), (feature("", dependsOn={"./a": {}}), "wait for each other"),
    ({"devcontainer-feature.json": "{}"}, "it has no install.sh"), ({"devcontainer-feature.json": "{\n]"}, "json:2: it is not JSON"),
    (feature("") | {"install.sh": "#!/bin/sh\r\n"}, "Windows line ends"), ({}, "no such folder")], ids=range(6))
def test_a_broken_feature_is_named(w, files, words):
    for name, text in files.items():
        w.write(f".devcontainer/a/{name}", text)
    use(w, features={"./a": {}})
    last = w.box("true", status=125).err.splitlines()[-1]
    assert words in last and "./.devcontainer/a" in last and "`--devcontainer none` does without" in last


@pytest.mark.parametrize("keys, config, expected", [
    ({"remoteUser": "dev"}, {}, "dev dev 7"), ({"containerUser": "1000:1000"}, {}, "dev dev 7"), ({}, {"User": "dev"}, "dev dev 7"),
    ({}, {"Labels": {"devcontainer.metadata": '[{"remoteUser": "root"}, {"remoteUser": "dev"}]'}}, "dev dev 7"),
    ({"remoteUser": "root"}, {"User": "dev"}, "tester tester 8")], ids=range(5))
def test_the_task_has_the_name_and_the_home_of_the_files_user(w, keys, config, expected):
    use(w, config=config, workspaceFolder="/app", **keys)
    home = "/home/dev" if "dev" in expected else "/root"
    script = f"echo $USER $(whoami) $(cat ~/.tool/version); touch ~/new; test -e {home}/new; cat /app/README.md"
    assert w.box(script).out == f"{expected}\n# greeter\n" and not (w.home / "new").exists()


def test_a_link_in_the_images_home_does_not_move_the_project(w):
    use(w, {"home/dev/project": link("/opt")}, remoteUser="dev")
    assert w.box("cat README.md; test ! -e /opt/README.md").out == "# greeter\n"


def test_a_login_shells_variables_are_set(w):
    bash = '#!/bin/sh\nexport PATH=$HOME/.tool/bin:/usr/bin TOOL=found\nexec /bin/sh -c "$2"\n'
    use(w, {"usr/bin/bash": bash, "etc/bash.bashrc": "A=rc", "etc/profile.d/b.sh": "B=d", "etc/profile": "PATH="},
        {"Env": ["PATH=/own:/usr/bin"]}, remoteUser="dev")
    assert w.box("echo $TOOL $PATH").out == "found /home/dev/.tool/bin:/own:/usr/bin\n"
    assert w.box("PS1=x BASH=x; . /etc/profile; echo $A $B ${PATH##*:}").out == "rc d /usr/bin\n"


def test_create_commands_seem_to_be_root_and_what_they_install_stays(w):
    installer = '#!/bin/sh -e\ntest $(id -u) = 0; echo $2 >> /opt/installed; chown 5:5 /opt/installed; echo $2:x:7:7::/: >> /etc/passwd\n'
    use(w, {"usr/bin/apt-get": installer}, remoteUser="dev", mounts=["source=v,target=/cache,type=volume"],
        onCreateCommand="test $(id -u) != 0 && sudo -E -u root A=b apt-get install db", postCreateCommand="sudo chown dev:dev /cache")
    assert w.box("cat /opt/installed; id -u db; test $(id -u) != 0").out == "db\n7\n"
    w.berm("verify", "--start", "--verify", "grep db /opt/installed")
    refused = w.box("sudo apt-get install jq", status=None)
    assert refused.status != 0 and "`packages` in berm.toml" in refused.err and "on the host" not in refused.err
    use(w, {"usr/bin/apt-get": installer}, onCreateCommand="apt-get install cache")
    assert w.box("cat /opt/installed").out == "cache\n"


def test_a_start_command_runs_at_each_start_and_its_jobs_stay(w):
    label = {"postStartCommand": "echo label > /tmp/started", "remoteEnv": {"A": "label", "B": "label"}}
    use(w, config={"Labels": {"devcontainer.metadata": json.dumps(label)}}, remoteEnv={"B": "file"}, onCreateCommand="test ! -e /tmp/started",
        postStartCommand={"a": "httpd -f -p 8000 &", "b": "echo why; exit 4", "c": "sleep 1; sudo id -u >> /tmp/started"})
    check = "cat /tmp/started; echo $A $B; wget -qO- 127.0.0.1:8000/README.md"
    done = w.box(check, "--name", "t")
    assert done.out == "label\n0\nlabel file\n# greeter\n" and "postStartCommand `echo why; exit 4` ended with status 4" in done.err
    w.berm("verify", "--start", "--verify", check)


def test_a_failed_create_command_is_named_in_one_last_line(w):
    use(w, onCreateCommand="echo first # a comment", postCreateCommand="echo second\nexit 3", privileged=True)
    *_, first, second, last = w.box("true", status=125).err.splitlines()
    assert (first, second) == ("berm:   first", "berm:   second")
    assert last.startswith("berm: the devcontainer's postCreateCommand `echo second") and "failed with status 3" in last
    assert last.endswith(f"Left out of the devcontainer: privileged. `--devcontainer none` does without {FILE}")
