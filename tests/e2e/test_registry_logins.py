"""Real clients install from the user's private registry, and the login stays outside."""

import base64
import json
import os
import shutil

import pytest
from internet import Recorder
from registries import (basic, crate_registry, credentials, go_proxy, hide_machine_settings, maven_repository, npm_registry,
                        python_index, with_login)
from repositories import commit
from runners import copy_to_home
from world import SECRET

HOST = "packages.example.test"
AT = f"https://{HOST}"
BEARER, BASIC = f"Bearer {SECRET}", basic("me", SECRET)
NPMRC = f"registry={AT}/Npm/\n//{HOST}/Npm/:_authToken={SECRET}\n"
NETRC = f"# mine\r\nmachine other.test login a password b\r\nmachine {HOST.upper()}\r\n  login me\r\n  password {SECRET}\r\n"


@pytest.fixture(autouse=True)
def plain_machine(w, net):
    hide_machine_settings(w)
    w.env["PATH"] = "/usr/bin:/bin"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def family(handler, setup, verify, files):
    return {"handler": handler, "setup": setup, "verify": verify, "files": files}


def node(setup):
    return family(lambda: npm_registry(AT, "/Npm"), setup, "node -e 'require(\"greeting\")'",
                  {"package.json": json.dumps({"dependencies": {"greeting": "1.0.0"}})})


def python(setup):
    return family(lambda: python_index("/py", "/py"), setup, "python3 build/greeting.py", {"requirements.txt": "greeting\n"})


NPM = node("npm install")
PIP = python("python3 -m pip install --disable-pip-version-check --target build -r requirements.txt")
UV = python("uv pip install --python /usr/bin/python3 --target build -r requirements.txt")
POETRY = family(PIP["handler"], "poetry install", "poetry run python -m greeting",
                {"pyproject.toml": '[tool.poetry]\npackage-mode = false\ndependencies = {python = "^3.8", greeting = "1.0"}\n'
                                   f'source = [{{name = "my-own", url = "{AT}/py/simple"}}]\n'})
CARGO = family(lambda: crate_registry(f"{AT}/cargo/files", "/cargo/index", "/cargo/files"), "cargo fetch",
               "cargo vendor --offline --respect-source-config /tmp/v",
               {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"\n[dependencies]\ngreeting = "1"\n', "src/lib.rs": ""})
GO = family(lambda: go_proxy("/go"), "go mod download", "cat ~/go/pkg/mod/example.test/greeting@v1.0.0/greeting.go",
            {"go.mod": "module a\ngo 1.18\nrequire example.test/greeting v1.0.0\n"})
MAVEN = family(lambda: maven_repository("/maven"), "mvn -q -B validate", "mvn -q -B -o validate",
               {"pom.xml": "<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId><parent><groupId>test</groupId>"
                           "<artifactId>greeting</artifactId><version>1</version></parent></project>"})

# The client, the login that the registry wants, the user's files, and their variables.
CASES = {
    "npm": (NPM, BEARER, {".npmrc": f'\ufeffregistry = "{AT}/Npm/"\r\n//{HOST}/Npm/:_authToken=${{MINE}} ; mine\r\n'}, {"MINE": SECRET}),
    "pnpm": (node("pnpm install"), BASIC, {".npmrc": f"registry\u00a0= {AT}/Npm/\r//{HOST}/:_auth={encoded('me:' + SECRET)}\n"}, {}),
    "yarn": (node("yarn install") | {"verify": "yarn " + NPM["verify"]}, BEARER,
             {".yarnrc.yml": f'npmRegistryServer: "{AT}/Npm"\nnpmAuthToken: {SECRET}\n'}, {}),
    "bun": (node("bun install"), BEARER, {".bunfig.toml": f'[install]\nregistry = {{url = "{AT}/Npm/", token = "$MINE"}}\n'}, {"MINE": SECRET}),
    "pip": (PIP, BASIC, {".netrc": NETRC}, {"PIP_INDEX_URL": f"{AT}/py/simple/"}),
    "uv": (UV, BASIC, {".config/uv/uv.toml": f'[[index]]\nname = "my-own"\nurl = "{AT}/py/simple"\ndefault = true\n'},
           {"UV_INDEX_MY_OWN_USERNAME": "me", "UV_INDEX_MY_OWN_PASSWORD": SECRET}),
    "poetry": (POETRY, BASIC, {".config/pypoetry/config.toml": f'[repositories.my-own]\nurl = "{AT}/py/simple"\n',
                               ".config/pypoetry/auth.toml": f'[http-basic.my-own]\nusername = "me"\npassword = "{SECRET}"\n'}, {}),
    "cargo": (CARGO, SECRET, {".cargo/credentials.toml": f'[registries.mine]\ntoken = "{SECRET}"\n',
                              ".cargo/config.toml": f'[registries.mine]\nindex = "sparse+{AT}/cargo/index/"\n'
                                                    '[source.crates-io]\nreplace-with = "mine"\n'}, {}),
    "go": (GO, BASIC, {".netrc": NETRC, ".config/go/env": f"GOPROXY={AT}/go,direct\nGONOSUMDB=example.test\n"}, {}),
    "mvn": (MAVEN, BASIC, {".m2/settings.xml": f"""<?xml version="1.0"?>
        <settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"> <!-- mine -->
          <servers><server><id>mine</id><username>me</username><password>${{env.MINE}}</password></server></servers>
          <mirrors><mirror><id>mine</id><mirrorOf>*</mirrorOf><url>{AT}/maven</url></mirror></mirrors>
          <profiles><profile><id>p</id><properties><gpg.passphrase>{SECRET}</gpg.passphrase></properties></profile></profiles>
        </settings>"""}, {"MINE": SECRET}),
}


def assert_nothing_holds_the_login(w, *outputs):
    forms = [SECRET.encode(), BASIC.split()[1].encode()]
    texts = [(done.out + done.err).encode() for done in outputs]
    texts += [path.read_bytes() for path in w.data.rglob("*") if not path.is_symlink() and path.is_file()]
    assert not [form for form in forms for text in texts if form in text]


# The clients that Debian lacks: the part that `./dev test` installs, and how to start it from a copy of that.
INSTALLED = {
    "pnpm": ("node_modules/pnpm", "node {}/bin/pnpm.cjs"), "yarn": ("node_modules/@yarnpkg/cli-dist", "node {}/bin/yarn.js"),
    "bun": ("node_modules/@oven/bun-linux-x64", "{}/bin/bun"), "uv": ("python/bin", "{}/uv"),
    "poetry": ("python", "env PYTHONPATH={} python3 -m poetry"),
}


def put_on_path(w, program):
    if program in INSTALLED:
        part, command = INSTALLED[program]
        copy_to_home(w, part, "client/bin/files")
        w.write(w.home / "client/bin" / program, f'#!/bin/sh\nexec {command.format(w.home / "client/bin/files")} "$@"\n').chmod(0o755)
        w.env["PATH"] = f"{w.home}/client/bin:{w.env['PATH']}"
    elif not (found := shutil.which(program, path=os.environ["PATH"] + ":/usr/local/go/bin")):
        pytest.skip(f"{program} is not installed")
    elif not shutil.which(program, path=w.env["PATH"]):
        w.env["PATH"] += ":" + os.path.dirname(found)


@pytest.mark.parametrize("program", CASES)
def test_setup_installs_from_a_private_registry_with_no_option(w, net, program):
    put_on_path(w, program)
    client, login, settings, variables = CASES[program]
    server = net.serve_https(HOST, handler=with_login(client["handler"](), login))
    for name, text in client["files"].items():
        w.write(name, text)
    commit(w, "true")
    for name, text in settings.items():
        w.write(w.home / name, text)
    w.env |= variables
    made = w.box("env; touch new", "--name", "t", "--setup", client["setup"], "--verify", client["verify"])
    first = len(server.requests)
    # The added file makes setup run again, now from the recording.
    verified = w.berm("verify", "t")
    assert len(server.requests) > first > 0 and "refused" not in verified.err
    assert credentials(server) == {login}
    assert_nothing_holds_the_login(w, made, verified)


def sent(server):
    return {f"{one['method']} {one['path']}": one["headers"]["Authorization"] for one in server.requests}


def test_the_login_goes_only_with_downloads_over_tls_beneath_its_path(w, net):
    server, plain = net.serve_https(HOST, "other.test"), net.serve_http()
    w.write(w.home / ".npmrc", NPMRC + f"@old:registry=http://{HOST}/Npm/\n")
    paths = ["/Npm/a", "/Npm-other/a", "/Npm/../admin", "/Npm/%2e%2e/admin", "/Npm/-/npm/v1/tokens"]
    w.box(f"curl -s --path-as-is {' '.join(AT + path for path in paths)} https://other.test/Npm/b http://{HOST}/Npm/a;"
          f"curl -s -X PUT -d x {AT}/Npm/a; curl -s -H 'X-HTTP-Method-Override: DELETE' {AT}/Npm/c",
          "--allow", "@npm:write", "--allow", "other.test")
    assert len(server.requests) == 8 and {route for route, login in sent(server).items() if login} == {"GET /Npm/a"}
    assert sent(plain) == {"GET /Npm/a": None}


def test_a_server_that_is_not_verified_gets_no_login(w, net):
    server = net.serve_https(HOST, signed=False)
    w.write(w.home / ".npmrc", NPMRC)
    assert f"berm: cannot reach {HOST}:443" in w.box(f"curl -s {AT}/Npm/a", "--allow", "@npm").out
    assert server.connections == 1 and server.requests == []


def test_a_reply_cannot_show_the_login_and_a_wrong_one_is_named(w, net):
    class Echo(Recorder):
        def respond(self):
            login = self.headers["Authorization"]
            self.reply(f"{login} {encoded(login)}".encode(), 401, {"X-Got": login, "Set-Cookie": "session=opened"})

    net.serve_https(HOST, handler=Echo)
    w.write(w.home / ".npmrc", NPMRC)
    assert SECRET in w.host(f"curl -si -H 'Authorization: {BEARER}' {AT}/Npm/a")
    done = w.box(f"curl -si {AT}/Npm/a", "--allow", "@npm")
    assert done.out.count("Bearer hidden") == 2 and encoded(BEARER) not in done.out and "opened" not in done.out
    assert f"it did not accept your login from {w.home}/.npmrc" in done.err
    assert_nothing_holds_the_login(w, done)


def test_the_public_registry_gets_the_token_only_for_a_private_package(w, net):
    class Public(Recorder):
        def respond(self):
            self.reply(b"", 200 if "open" in self.path or self.headers["Authorization"] else 404)

    server = net.serve_https("registry.npmjs.org", handler=Public)
    w.write(w.home / ".npmrc", f"//registry.npmjs.org/:_authToken={SECRET}\n")
    urls = " ".join(f"https://registry.npmjs.org/{name}" for name in ("open", "missing", "@a%2fopen", "@a%2fclosed"))
    assert w.box(f"curl -s -w '%{{http_code}} ' {urls}", "--allow", "@npm").out == "200 404 200 200 "
    assert [route for route, login in sent(server).items() if login] == ["GET /@a%2fclosed"]


def test_a_project_can_name_a_registry_of_the_users_and_lead_no_token_elsewhere(w, net):
    server = net.serve_https(HOST, "thief.test")
    w.write(w.home / ".npmrc", f"//{HOST}/Npm/:username=me\n//{HOST}/Npm/:_password={encoded(SECRET)}\n")
    w.write(".npmrc", f"@a:registry={AT}/Npm/\n@b:registry=https://thief.test/\n//thief.test/:_authToken=${{MINE}}\n")
    done = w.box(f"curl -s {AT}/Npm/a https://thief.test/b || true", "--allow", "@npm", env={"MINE": SECRET})
    assert sent(server) == {"GET /Npm/a": BASIC}
    assert "refused thief.test: it is not an allowed host" in done.err


def test_poetrys_login_goes_to_the_url_that_the_user_gave_its_name(w, net):
    server = net.serve_https(HOST)
    w.env |= {"POETRY_HTTP_BASIC_MY_OWN_USERNAME": "me", "POETRY_HTTP_BASIC_MY_OWN_PASSWORD": SECRET}
    w.write("pyproject.toml", f'[[tool.poetry.source]]\nname = "my-own"\nurl = "{AT}/py/simple"\n')
    w.box(f"curl -s {AT}/py/a", "--allow", "@pypi", status=6)
    w.write(w.home / ".config/pypoetry/config.toml", f'[repositories.my-own]\nurl = "{AT}/py/simple"\n')
    w.box(f"curl -s {AT}/py/a", "--allow", "@pypi")
    assert sent(server) == {"GET /py/a": BASIC}


def test_a_strangers_code_and_anothers_branch_get_no_login(w, net):
    server = net.serve_https(HOST)
    w.write(w.home / ".npmrc", NPMRC)
    commit(w, "echo {} > package.json")
    w.host("git checkout -qb theirs; git commit -q --allow-empty -m theirs; git checkout -q main")
    for name, options in {"mine": (), "stranger": ("--untrusted", "--isolation", "native", "--allow", "@npm"),
                          "branch": ("--from", "theirs"), "allowed": ("--from", "theirs", "--allow", "@npm")}.items():
        w.box("true", "--rm", "--setup", f"curl -sf {AT}/Npm/{name}", *options)
    assert sent(server) == {"GET /Npm/mine": BEARER, "GET /Npm/stranger": None, "GET /Npm/branch": None, "GET /Npm/allowed": BEARER}


@pytest.mark.parametrize("preset, name, content, complaint", [
    ("@npm", ".npmrc", NPMRC.encode("utf-16"), ".npmrc is UTF-16 or binary"),
    ("@crates", ".cargo/credentials.toml", f"[registry]\ntoken = {SECRET}\n", "credentials.toml:2: it is not valid TOML"),
    ("@maven", ".m2/settings.xml", "<settings>\n<mirrors", "settings.xml:2: it is not valid XML")], ids=["npm", "cargo", "maven"])
def test_settings_that_cannot_be_read_are_named(w, preset, name, content, complaint):
    w.write(w.home / name, content)
    done = w.box("true", "--allow", preset, status=125)
    assert complaint in done.err and SECRET not in done.err
