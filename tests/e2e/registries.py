"""Mock git hosts and package registries, with just enough of each protocol for the real client."""

import base64
import gzip
import hashlib
import io
import json
import os
import subprocess
import tarfile
import zipfile

from internet import Recorder

ADVISORY = "The greeting is misspelt"
MACHINE_SETTINGS = ["/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf"]


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def routes(server):
    return [f"{request['method']} {request['headers']['Host']}{request['path']}" for request in server.requests]


def credentials(server):
    return {request["headers"]["Authorization"] for request in server.requests} - {None}


def with_mounts(mounts, *identity):
    """The words that run a command with each file of `mounts` covered by another, for that command alone."""
    script = "".join(f"mount --bind {source} {target}; " for target, source in mounts.items())
    drop = "setpriv --ambient-caps=-all --inh-caps=-all" if identity else ""
    return ["unshare", "--mount", *identity, *(["--keep-caps"] if identity else []),
            "sh", "-ec", f'{script}exec {drop} "$@"', "sh"]


def cover(w, mounts):
    """The same for all of a world's commands."""
    w.prefix += with_mounts(mounts, *(["--map-current-user"] if os.geteuid() else []))


def hide_machine_settings(w):
    """berm follows the mirrors that the machine names, which the tests must not depend on."""
    empty = w.write(w.root / "empty", "")
    cover(w, {path: empty for path in MACHINE_SETTINGS if os.path.exists(path)})


def tarball(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Registry(Recorder):
    """Serves `files`, a dict from path to content, and accepts every upload."""

    files = {}

    def respond(self):
        if self.command not in ("GET", "HEAD"):
            return self.reply_json({})
        if self.path not in self.files:
            return self.reply_json({}, 404)
        content = self.files[self.path]
        if isinstance(content, dict):
            return self.reply_json(content)
        self.reply(content, headers={"Content-Type": "text/html"} if self.path.endswith("/") else {})

    def reply_json(self, value, status=200, kind="application/json"):
        self.reply(json.dumps(value).encode(), status, {"Content-Type": kind})

    def plain_body(self):
        return gzip.decompress(self.body) if self.headers["Content-Encoding"] == "gzip" else self.body


def npm_registry(origin, prefix=""):
    """Has `greeting` 1.0.0, and an advisory against it."""
    manifest = {"name": "greeting", "version": "1.0.0"}
    package = tarball({"package/package.json": json.dumps(manifest), "package/index.js": "console.log('from npm')"})
    path = f"{prefix}/greeting/-/greeting-1.0.0.tgz"
    integrity = "sha512-" + base64.b64encode(hashlib.sha512(package).digest()).decode()
    version = {**manifest, "dist": {"tarball": origin + path, "integrity": integrity}}

    class Npm(Registry):
        files = {path: package, f"{prefix}/greeting": {"name": "greeting", "time": {"1.0.0": "2020-01-01T00:00:00Z"}, "dist-tags": {"latest": "1.0.0"},
                                                       "versions": {"1.0.0": version}}}

        def respond(self):
            if self.path != f"{prefix}/-/npm/v1/security/advisories/bulk":
                return super().respond()
            advisory = {"id": 1, "title": ADVISORY, "severity": "low", "url": origin, "vulnerable_versions": "*"}
            self.reply_json({name: [advisory] for name in json.loads(self.plain_body())})

    return Npm


WHEEL = "/packages/greeting-1.0-py3-none-any.whl"


def python_index(files_origin, prefix=""):
    """Has `greeting` 1.0."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        wheel.writestr("greeting.py", "print('from pip')")
        wheel.writestr("greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n")
        wheel.writestr("greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    link = f"{files_origin}{WHEEL}#sha256={hashlib.sha256(packed.getvalue()).hexdigest()}"

    class Index(Registry):
        files = {prefix + WHEEL: packed.getvalue(),
                 f"{prefix}/simple/greeting/": f'<!DOCTYPE html><a href="{link}">wheel</a>'.encode()}

    return Index


def crate_registry(downloads="https://static.crates.io/crates", index="", folder="/crates"):
    """Has `greeting` 1.0.0, in a sparse index."""
    crate = tarball({"greeting-1.0.0/Cargo.toml": '[package]\nname = "greeting"\nversion = "1.0.0"\n',
                     "greeting-1.0.0/src/lib.rs": "// from cargo\n"})

    class Crates(Registry):
        files = {f"{index}/config.json": {"dl": downloads, "api": "https://crates.io", "auth-required": bool(index)},
                 f"{index}/gr/ee/greeting": {"name": "greeting", "vers": "1.0.0", "deps": [], "features": {}, "yanked": False,
                                     "cksum": hashlib.sha256(crate).hexdigest()},
                 f"{folder}/greeting/1.0.0/download": crate}

    return Crates


def go_proxy(prefix):
    """Has `example.test/greeting` v1.0.0."""
    packed, module = io.BytesIO(), "module example.test/greeting\n"
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("example.test/greeting@v1.0.0/go.mod", module)
        archive.writestr("example.test/greeting@v1.0.0/greeting.go", "package greeting\n")
    version = f"{prefix}/example.test/greeting/@v/v1.0.0"

    class Proxy(Registry):
        files = {f"{version}.info": {"Version": "v1.0.0"}, f"{version}.mod": module.encode(), f"{version}.zip": packed.getvalue()}

    return Proxy


def maven_repository(prefix):
    """Has the parent `test:greeting:1`, which Maven fetches with no plugin."""
    pom = (b"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>greeting</artifactId>"
           b"<version>1</version><packaging>pom</packaging></project>")
    path = f"{prefix}/test/greeting/1/greeting-1.pom"

    class Maven(Registry):
        files = {path: pom, f"{path}.sha1": hashlib.sha1(pom).hexdigest().encode()}

    return Maven


def with_login(registry, authorization):
    class Private(registry):
        def respond(self):
            if self.headers["Authorization"] != authorization:
                return self.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="packages"'})
            super().respond()

    return Private


class GitHost:
    """One bare repository, library.git. Its branches make the request of a clone long enough for git to gzip it."""

    BRANCHES = 60

    def __init__(self, w):
        self.w, self.folder = w, w.root / "served"
        self.repository = self.folder / "library.git"
        self.large_files = {}  # by id
        self.authorization = None  # what every request must carry
        w.host(f"git init -q --bare {self.repository}")
        self.commit("main", "README", "first\n", *(f"topic-{number}" for number in range(self.BRANCHES)))

    def git(self, *words, stdin=""):
        return subprocess.run(["git", "-C", self.repository, *words], input=stdin, env=self.w.env, text=True,
                              check=True, stdout=subprocess.PIPE).stdout.strip()

    def branches(self):
        return self.git("branch", "--format=%(refname:short)").split()

    def commit(self, branch, name, text, *more_branches):
        known = self.branches()
        self.git("fast-import", "--quiet", stdin="".join(
            f"commit refs/heads/{one}\ncommitter T <t@example.test> 1 +0000\ndata {len(one)}\n{one}\n"
            + (f"from refs/heads/{one}^0\n" if one in known else "")
            + f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for one in (branch, *more_branches)))

    def add_large_file(self, name, content):
        oid = hashlib.sha256(content).hexdigest()
        self.large_files[oid] = content
        self.commit("main", ".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n")
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
        self.commit("main", name, pointer)

    def serve_https(self, net, name):
        host = self

        class Git(Registry):
            def respond(self):
                if host.authorization not in (None, self.headers["Authorization"]):
                    self.reply(b"", 401, {"WWW-Authenticate": 'Basic realm="git"'})
                elif self.path.endswith("/info/lfs/objects/batch"):
                    self.batch(json.loads(self.body))
                elif "/info/lfs/" in self.path:
                    self.reply_json({}, 404)
                elif self.path.startswith("/large/"):
                    oid = self.path.removeprefix("/large/")
                    if self.command == "PUT":
                        host.large_files[oid] = self.body
                    self.reply(host.large_files[oid] if self.command == "GET" else b"")
                else:
                    self.backend()

            def batch(self, asked):
                objects = [{**one, "actions": {asked["operation"]: {"href": f"https://{name}/large/{one['oid']}"}}}
                           for one in asked["objects"]]
                self.reply_json({"transfer": "basic", "objects": objects}, kind="application/vnd.git-lfs+json")

            def backend(self):
                path, _, query = self.path.partition("?")
                variables = {"GIT_PROJECT_ROOT": str(host.folder), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "tester",
                             "REQUEST_METHOD": self.command, "PATH_INFO": path, "QUERY_STRING": query,
                             "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                             "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                             "GIT_PROTOCOL": self.headers.get("Git-Protocol", "")}
                output = subprocess.run(["git", "http-backend"], input=self.body, env={**host.w.env, **variables},
                                        stdout=subprocess.PIPE, check=False).stdout
                head, _, body = output.partition(b"\r\n\r\n")
                headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
                headers.pop("Content-Length", None)
                self.reply(body, int(headers.pop("Status", "200")[:3]), headers)

        return net.serve_https(name, handler=Git)

    def serve_ssh(self, net, name):
        """A real sshd with the account `git`. Returns the server, and the account's key.

        It runs under a made-up id: root's sshd needs /run/sshd, and the tests' user may have no account.
        """
        w, folder = self.w, self.folder
        passwd = w.write(folder / "passwd", f"git:x:4242:4242::{folder}:/bin/sh\n")
        as_account = [*w.prefix, *with_mounts({"/etc/passwd": passwd}, "--map-user=4242", "--map-group=4242")]
        for key in ("host", "user"):
            subprocess.run([*as_account, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        settings = w.write(folder / "sshd_config", f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
                                                   "StrictModes no\nPasswordAuthentication no\nLogLevel ERROR\n")
        w.write("known_hosts", f"{name} {(folder / 'host.pub').read_text()}")

        def handle(connection, server):
            subprocess.run([*as_account, "/usr/sbin/sshd", "-i", "-e", "-f", settings],
                           stdin=connection, stdout=connection, env=w.env, check=False)

        return net.serve(handle, 22), (folder / "user").read_bytes()
