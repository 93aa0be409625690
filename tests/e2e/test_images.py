"""--image and `packages`: where an image comes from, and what a hostile one cannot do."""

import json
import shutil
import tarfile

import pytest
from engines import CONTAINERS, in_engine, use_engine
from machines import MACHINES, SMALL
from oci_images import Registry, Special, busybox, digest_of, largest_blob, layer_of, layout, link, need_program
from world import SECRET

pytestmark = pytest.mark.container


def image(w, *layers, **settings):
    return "--image", layout(w.root / "image", busybox(), *layers, **settings)


def unpacked(w):
    return [path for path in (w.data / "unpacked").glob("*") if path.is_dir()]


def refusal(w, *options):
    done = w.box("echo ran", *options, status=125)
    assert done.out == "" and w.json("ls") == [] and unpacked(w) == []
    return done.err


@pytest.mark.parametrize("isolation", ["native", *CONTAINERS, pytest.param("microvm", marks=pytest.mark.machine),
                                       pytest.param(MACHINES[1], marks=[pytest.mark.machine, pytest.mark.slow])])
def test_an_image_takes_the_systems_place_in_every_tier(w, isolation):
    if isolation in CONTAINERS:
        use_engine(w, isolation)
    options = (*image(w, env=["FROM_IMAGE=yes", "HOME=/root"]), "--isolation", isolation, *SMALL)
    script = 'cat /etc/release; ls /usr; echo "$FROM_IMAGE $HOME"; echo spoiled > /etc/release; echo new > new'
    assert w.box(script, *options, "--name", "t").out == f"one\nbin\nyes {w.home}\n"
    assert w.host("git diff --name-only main agent/t") == "new"
    assert (unpacked(w)[0] / "files/etc/release").read_text() == "one\n"


def test_layers_replace_and_remove_what_is_beneath_them(w):
    lower = {"opt/gone": "", "opt/kept": "", "opt/emptied/old": "", "opt/changes/old": ""}
    upper = {"opt/.wh.gone": "", "opt/emptied/new": "", "opt/emptied/.wh..wh..opq": "", "opt/changes": "a file now",
             "bin/through": "", "opt/twin": Special(tarfile.LNKTYPE, "etc/release")}
    assert w.box("cd /opt; ls . emptied; cat changes twin; ls /usr/bin/through", *image(w, lower, upper)).out == (
        ".:\nchanges\nemptied\nkept\ntwin\n\nemptied:\nnew\na file nowone\n/usr/bin/through\n")


def test_an_image_is_fetched_from_a_registry_once_and_again_by_pull(w):
    registry = Registry(w)
    name = registry.push("team/app:1", busybox())
    assert "fetching" in w.box("cat /etc/release", "--image", name).err
    registry.push("team/app:1", busybox(), {"etc/release": "two\n"})
    requests = registry.requests()
    assert w.box("cat /etc/release", "--image", name).out == "one\n" and registry.requests() == requests
    w.berm("pull", "--image", name)
    assert w.box("cat /etc/release", "--image", name).out == "two\n"
    w.berm("gc", "--all")
    assert unpacked(w) == []


def test_a_name_with_a_digest_gives_just_that_image(w):
    registry = Registry(w)
    name = registry.push("app", busybox())
    digest = json.loads((w.root / "pushed/index.json").read_text())["manifests"][0]["digest"]
    registry.push("app", busybox(), {"etc/release": "two\n"})
    assert w.box("cat /etc/release", "--image", f"{name}@{digest}").out == "one\n"


def test_a_list_that_lacks_the_named_digest_is_refused(w):
    registry = Registry(w)
    name = registry.push("app", busybox())
    index = json.loads((w.root / "pushed/index.json").read_text()) | {"mediaType": "application/vnd.oci.image.index.v1+json"}
    digest = digest_of(w.write(w.root / "list", json.dumps(index)).read_bytes())
    w.host(f"curl -sf -X PUT -H 'Content-Type: {index['mediaType']}' --data-binary @{w.root}/list {registry.address}/v2/app/manifests/list")
    stored = registry.folder / "docker/registry/v2/blobs/sha256" / digest[7:9] / digest[7:] / "data"
    stored.write_text(json.dumps(index) + " ")
    assert f"does not have the digest {digest}" in refusal(w, "--image", f"{name}@{digest}")
    stored.write_text(json.dumps(index))
    w.box("true", "--image", f"{name}@{digest}")


@pytest.mark.also_sanitized
def test_a_registrys_missing_damaged_or_oversized_image_is_refused(w):
    registry = Registry(w)
    name = registry.push("app:1", busybox())
    assert "manifest unknown" in refusal(w, "--image", f"{registry.address}/app:2")
    assert "is larger than 100K. Raise that with --image-limit" in refusal(w, "--image", name, "--image-limit", "100K")
    blob = largest_blob(registry.folder, "data")
    blob.write_bytes(blob.read_bytes()[:-1] + b"!")
    assert "igest did not match" in refusal(w, "--image", name)


@pytest.mark.parametrize("transport", ["oci-archive", "docker-archive"])
def test_an_archive_works_with_no_engine_and_no_skopeo(w, transport):
    need_program("skopeo")
    w.host(f"skopeo --insecure-policy copy -q oci:{image(w)[1]}:1 {transport}:{w.root}/image.tar")
    (w.root / "bin").mkdir()
    (w.root / "bin/git").symlink_to(shutil.which("git"))
    assert w.box("cat /etc/release", "--image", "../../image.tar", env={"PATH": str(w.root / "bin")}).out == "one\n"


def test_an_image_of_the_local_engine_is_used(w):
    use_engine(w, "docker")
    assert w.box("cat /etc/release", "--image", in_engine(w, busybox())).out == "one\n"


@pytest.mark.also_sanitized
def test_a_layer_with_another_digest_is_never_unpacked(w):
    options = image(w)
    largest_blob(options[1]).write_bytes(layer_of({"etc/release": "forged"}))
    assert "it is damaged" in refusal(w, *options)


@pytest.mark.parametrize("layers, settings, words", [
    ([b"no archive" * 200], {}, "layer 2: it is not a whole tar archive"),
    ([layer_of({"file": "x" * 5000})[:2000]], {}, "layer 2: it is not a whole tar archive"),
    ([], {"architecture": "s390x"}, "it is for linux/s390x"),
    ([{"etc": link("/tmp")}], {}, "its /etc is not a folder"),
    ([{"../beside": ""}], {}, "leads out of the image"),
    ([{"opt/twin": Special(tarfile.LNKTYPE, "../../../../etc/passwd")}], {}, "leads out of the image"),
    ([{"opt/.wh...": ""}], {}, "leads out of its folder"),
    ([{f"top{number}": None for number in range(100)}], {}, "more than 100 names at its top")], ids=range(8))
@pytest.mark.also_sanitized
def test_a_broken_image_is_explained(w, layers, settings, words):
    assert words in refusal(w, *image(w, *layers, **settings))


@pytest.mark.parametrize("files", [lambda: {"zeros": bytes(20 << 20)}, lambda: {f"opt/{n}/{'a/' * 200}f": "" for n in range(15)}], ids=["bytes", "folders"])
def test_an_image_that_swells_as_it_is_unpacked_is_refused(w, files):
    options = image(w, files())
    assert "is larger than 10M" in refusal(w, *options, "--image-limit", "10M")
    w.box("true", *options)


@pytest.mark.parametrize("isolation", ["native", "docker"])
@pytest.mark.parametrize("links", [{"var": link("/data")}, {"var/tmp": link("/data")}], ids=["top", "deeper"])
def test_a_link_in_an_image_does_not_move_the_sandboxs_own_folders(w, isolation, links):
    if isolation in CONTAINERS:
        use_engine(w, isolation)
    assert w.box("pwd -P; ls /data", *image(w, {"data/own": "", **links}), "--isolation", isolation).out == f"{w.project}\nown\n"


@pytest.mark.parametrize("value, words", [("Bad Name", "is not an image's name"), ("./missing", "missing"), ("./src", "neither index.json"),
                                          ("./README.md", "not a whole tar archive"), ("oci:", "names no file")])
@pytest.mark.also_sanitized
def test_what_is_no_image_is_explained(w, value, words):
    assert words in refusal(w, "--image", value)


def test_links_in_an_image_never_lead_to_the_host(w):
    outer = w.write(w.root / "outer/secret", SECRET).parent
    attack = {"way": link(str(outer)), "way/secret": "overwritten"}
    w.write(w.root / "control/attack.tar", layer_of(attack))
    w.host("/usr/bin/python3 -c 'import tarfile; tarfile.open(\"attack.tar\").extractall()'", cwd=w.root / "control")
    assert (outer / "secret").read_text() == "overwritten"

    w.write(outer / "secret", SECRET)
    inside = {str(outer).lstrip("/"): None, "climb": link("../" * 12 + str(outer)), "climb/.wh.secret": "", "climb/planted": ""}
    done = w.box("cat /way/secret /etc/passwd", *image(w, inside, attack, {"etc/passwd": link(str(outer / "secret"))}), status=None)
    assert done.status != 125 and SECRET not in done.out
    assert [(path.name, path.read_text()) for path in outer.iterdir()] == [("secret", SECRET)]


def test_devices_and_set_id_bits_are_left_out(w):
    w.box("true", *image(w, {"opt/disk": Special(tarfile.BLKTYPE), "opt/su": Special(tarfile.REGTYPE, mode=0o6755)}))
    assert [(path.name, path.stat().st_mode & 0o7777) for path in (unpacked(w)[0] / "files/opt").iterdir()] == [("su", 0o755)]


def test_setup_and_the_clean_room_run_in_the_image(w):
    w.box("cat /opt/tool > seen", *image(w, {"opt": None}), "--name", "t", "--setup", "echo made > /opt/tool",
          "--verify", "grep -q one /etc/release && grep -q made seen /opt/tool")
    w.berm("verify", "t")


STAND_IN = """#!/bin/sh
case "$*" in *install*) for name; do :; done; test $name != unknown; mkdir -p /opt/added; echo "$name $(id -u)" > /opt/added/$name ;; esac
"""


def test_packages_become_a_cached_layer(w):
    options = image(w, {"usr/bin/apt-get": STAND_IN.replace("/bin/sh", "/bin/sh -e"), "opt": None})
    first = w.box("cat /opt/added/jq", *options, "--package", "jq")
    assert first.out == "jq 0\n" and "adding jq" in first.err
    assert "adding" not in w.box("cat /opt/added/jq", *options, "--package", "jq").err
    assert w.box("ls /opt", *options).out == ""
    assert "the packages could not be added" in w.box("true", *options, "--package", "unknown", status=125).err


@pytest.mark.parametrize("options, words", [(["--package", "jq"], "packages are added to an image"),
                                            (["--image", "./src", "--package", "jq; id"], "is not a name")])
def test_a_package_needs_an_image_and_a_plain_name(w, options, words):
    assert words in refusal(w, *options)


def test_skopeo_reads_the_guests_image_without_root(w):
    w.berm("kubernetes", "image", "--tag", "registry.test/guest:1", "--output", w.root / "guest.tar")
    w.host("skopeo --insecure-policy --tmpdir . copy oci-archive:guest.tar dir:copied", cwd=w.root)
    assert (w.root / "copied/manifest.json").exists()
