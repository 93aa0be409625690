"""Pulls from Debian's docker-registry, over TLS and with a login: for --image, and for a task under --docker."""

import base64
import json
import os
import shutil
import ssl
import subprocess
import time
import urllib.parse
from pathlib import Path

import pytest
from engines import in_engine, start_podman, use_engine
from internet import FAR, Recorder
from oci_images import Registry, busybox
from world import wait_until

pytestmark = pytest.mark.container

PASSWORD = "open sesame?>>"
HASHED = "$2b$04$TzeoXjuEHAKloS53VjYh8uA0dsg.EKiXWulQyr1HJ.k7vmD.Rk6Vq"
HOST = "registry.test"


def encoded(data):
    return base64.urlsafe_b64encode(data if isinstance(data, bytes) else json.dumps(data).encode()).decode().rstrip("=")


def login_of(password):
    return base64.b64encode(f"me:{password}".encode()).decode()


def log_in(w, server, password):
    w.write(w.home / ".docker/config.json", json.dumps({"auths": {server: {"auth": login_of(password)}}}))


def serve_tokens(w, net):
    """A server of tokens, as Docker Hub has one. Returns the registry's settings for it."""
    key, certificate = w.root / "tokens.key", w.root / "tokens.pem"
    w.host(f"openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tokens -keyout {key} -out {certificate}")

    class Tokens(Recorder):
        def respond(self):
            if self.headers["Authorization"] != "Basic " + login_of(PASSWORD):
                return self.reply(b'{"details": "unauthorized"}', 401)
            scopes = [scope.split(":") for scope in urllib.parse.parse_qs(urllib.parse.urlsplit(self.path).query).get("scope", [])]
            chain = [base64.b64encode(ssl.PEM_cert_to_DER_cert(certificate.read_text())).decode()]
            claims = {"iss": "tokens", "aud": HOST, "exp": int(time.time()) + 3600,
                      "access": [{"type": kind, "name": name, "actions": ["pull"]} for kind, name, _ in scopes]}
            signed = encoded({"alg": "RS256", "typ": "JWT", "x5c": chain}) + "." + encoded(claims)
            signature = subprocess.run(["openssl", "dgst", "-sha256", "-sign", key], input=signed.encode(), capture_output=True, check=True)
            return self.reply(json.dumps({"token": f"{signed}.{encoded(signature.stdout)}"}).encode())

    net.serve_https("tokens.test", handler=Tokens)
    return {"token": {"realm": "https://tokens.test/token", "service": HOST, "issuer": "tokens", "rootcertbundle": str(certificate)}}


def start_registry(w, net, kind, beside_docker=False):
    """Serves an image as team/app:1. Returns the registry's host and port."""
    filled = Registry(w)
    filled.push("team/app:1", busybox() | {"etc/release": w.root.name})
    certificate, port = net.certificate(HOST), 20_000 + os.getpid() % 10_000
    logins = serve_tokens(w, net) if kind == "token" else {"htpasswd": {"realm": HOST, "path": str(w.write(w.root / "htpasswd", f"me:{HASHED}\n"))}}
    settings = w.write(w.root / "private.yml", json.dumps({
        "version": "0.1", "storage": {"filesystem": {"rootdirectory": str(filled.folder)}}, "auth": logins,
        "http": {"addr": f"{FAR}:{port}", "tls": {"certificate": str(certificate), "key": str(certificate.with_suffix(".key"))}}}))
    serve, log = f"/usr/bin/docker-registry serve {settings}", w.write(w.root / "private.log", "")
    if beside_docker:  # the daemon has a network of its own
        system = " ".join(f"-v {folder}:{folder}:ro" for folder in ("/usr", "/lib", "/lib64", w.root) if Path(folder).exists())
        serve = f"docker run --rm --network host {system} {in_engine(w, {'tmp': None})} {serve}"
    server = w.start(["sh", "-c", f"exec {serve} > {log} 2>&1"])
    wait_until(lambda: "listening on" in log.read_text(), "the registry listened")
    return f"{HOST}:{port}", server


@pytest.mark.parametrize("kind", ["password", pytest.param("token", marks=pytest.mark.slow)])
def test_an_image_is_fetched_with_the_users_login_from_a_server_that_is_trusted(w, net, kind):
    server, _ = start_registry(w, net, kind)
    options = ["--image", f"docker://{server}/team/app:1"]
    assert "docker login " + server in w.box("true", *options, status=125).err
    log_in(w, server, "wrong")
    assert "docker login " + server in w.box("true", *options, status=125).err
    log_in(w, server, PASSWORD)
    assert "certificate" in w.box("true", *options, status=125, env={"SSL_CERT_FILE": ""}).err
    assert w.json("ls") == []
    assert w.box("cat /etc/release", *options).out == w.root.name


@pytest.mark.parametrize("engine, kind", [("docker", "password"), *(
    pytest.param("podman", kind, marks=[pytest.mark.unprivileged, pytest.mark.slow]) for kind in ("password", "token"))])
def test_a_task_pulls_with_the_users_login_and_never_sees_it(w, net, request, engine, kind):
    use_engine(w, "docker") if engine == "docker" else start_podman(w)
    server, running = start_registry(w, net, kind, beside_docker=engine == "docker")
    request.addfinalizer(lambda: (running.process.terminate(), running.process.wait()))
    image, allowed = f"{server}/team/app:1", ["--docker", "--allow-read", server]
    if engine == "docker":
        assert "certificate" in w.box(f"docker pull {image}", *allowed, status=1).err
        trusted = Path(os.environ["BERM_TEST_DOCKER"]).with_name("etc") / "certs.d" / server
        trusted.mkdir()
        request.addfinalizer(lambda: shutil.rmtree(trusted))
        shutil.copy(net.authority, trusted / "ca.crt")
    refused = w.box(f"docker pull {image}", *allowed, status=1).err
    assert "auth" in refused and "berm: refused" not in refused
    log_in(w, server, PASSWORD)
    assert "is not an allowed host" in w.box(f"docker pull {image}", "--docker", status=1).err
    w.write("src/Dockerfile", f"FROM {image}\n")
    done = w.box(f"""docker build -qt own src > /dev/null; docker run --rm --network none own cat /etc/release; echo
        docker pull -q {image}; cat ~/.docker/config.json || env""", *allowed, "--name", "t")
    assert done.out.split()[:2] == [w.root.name, image] and login_of(PASSWORD) not in done.out
    log = w.berm("log", "t").out
    assert f"pulling {image} with your login" in log and PASSWORD not in log
