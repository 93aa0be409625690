"""Real clients, with no set-up of their own, through the gateway to mock servers under the real hosts' names."""

import hashlib

import pytest
from registries import (ADVISORY, WHEEL, GitHost, basic, cover, crate_registry, credentials, hide_machine_settings,
                        npm_registry, python_index, routes)
from world import SECRET

LIBRARY = "https://github.com/library.git"
CLONE = f"git clone -q {LIBRARY} /tmp/library; cd /tmp/library"
# Over git's 1 MB buffer, so that the push is chunked.
PUSH = "head -c 2000000 /dev/urandom > new; git add new; git commit -qm pushed; git push -q origin HEAD:pushed"
PRINT_SETTINGS = "env; cat /etc/berm/* ~/.npmrc ~/.config/pip/pip.conf 2>&1 || true"


@pytest.fixture(autouse=True)
def plain_machine(w, net):
    hide_machine_settings(w)
    w.without_rules("push", "publish", "dependency")
    w.env["PATH"] = "/usr/bin:/bin"


@pytest.fixture
def origin(w, net):
    return GitHost(w)


def refusal(request, what):
    return f"berm: refused {request}: the host is download-only, and this is {what}"


def denied(w, task):
    return [event["subject"] for event in w.events(task) if event.get("decision") == "deny"]


@pytest.mark.parametrize("version", [2, 0])
@pytest.mark.parametrize("option", ["--allow", "--allow-read"])
def test_git_clones_and_fetches(w, net, origin, option, version):
    server = origin.serve_https(net, "github.com")
    task = w.box_in_background(f"""
        git config --global protocol.version {version}
        {CLONE}; git branch -r --list 'origin/topic-*' | wc -l
        git clone -q --depth 1 --filter=blob:none {LIBRARY} /tmp/shallow; cat /tmp/shallow/README
        read go; git pull -q; cat README
        GIT_TRACE_CURL=/tmp/trace git clone -q --bare {LIBRARY} /tmp/bare; grep -c 'Content-Encoding: gzip' /tmp/trace
        """, option, "github.com")
    assert [task.line(), task.line()] == [str(origin.BRANCHES), "first"]
    origin.commit("main", "README", "second\n")
    done = task.finish(b"go\n")
    assert (done.status, done.out) == (0, "second\n1\n"), done
    assert {request["headers"]["Git-Protocol"] for request in server.requests} == {"version=2" if version else None}


def test_git_pushes_only_to_a_fully_allowed_host(w, net, origin):
    server = origin.serve_https(net, "github.com")
    for rule in (["--allow-read", "github.com"], ["--allow", "@github"]):
        done = w.box(f"{CLONE}; {PUSH}", "--rm", *rule, status=128)
        assert "remote: " + refusal("GET github.com/library.git/info/refs", "a git push") in done.err, done
    assert not [path for path in server.paths() if "receive-pack" in path]
    assert "pushed" not in origin.branches()

    w.box(f"{CLONE}; {PUSH}", "--allow", "github.com")
    assert origin.git("cat-file", "-s", "pushed:new") == "2000000"


def test_git_pushes_with_a_key_that_it_never_sees(w, net, origin):
    server = origin.serve_https(net, "github.com")
    origin.authorization = basic("x-access-token", SECRET)
    options = ["--allow", "github.com", "--secret", "GH_TOKEN@github.com"]
    script = 'git clone -q "https://x-access-token:{}@github.com/library.git" /tmp/library; cd /tmp/library; ' + PUSH

    done = w.box("exec 2>&1; " + script.format("another-key"), *options, env={"GH_TOKEN": SECRET}, status=128)
    assert "it carries a key that is not the task's own. Only $GH_TOKEN may be sent to this host" in done.out, done
    assert credentials(server) == set()

    done = w.box(script.format("$GH_TOKEN") + "; env; cat .git/config", "--name", "push", *options,
                 env={"GH_TOKEN": SECRET})
    assert origin.git("cat-file", "-s", "pushed:new") == "2000000"
    assert credentials(server) == {origin.authorization}
    assert "GH_TOKEN=" in done.out
    assert SECRET not in done.out + done.err + w.berm("log", "push").out


def test_git_lfs_downloads_but_uploads_only_to_a_fully_allowed_host(w, net, origin):
    server = origin.serve_https(net, "github.com")
    content = bytes(range(256)) * 4096
    origin.add_large_file("model.bin", content)
    script = f"""
        git lfs install --skip-repo > /dev/null; {CLONE}; sha256sum < model.bin
        printf private > new.bin; git add new.bin; git commit -qm large
        git -c lfs.locksverify=false lfs push origin main >&2"""

    done = w.box(script, "--allow-read", "github.com", status=2)
    assert done.out.split()[0] == hashlib.sha256(content).hexdigest()
    assert refusal("POST github.com/library.git/info/lfs/objects/batch", "an LFS upload") in done.err, done
    assert not [request for request in server.requests if b'"upload"' in request["body"]]
    assert list(origin.large_files.values()) == [content]

    w.box(script, "--allow", "github.com")
    assert list(origin.large_files.values()) == [content, b"private"]


def test_git_lfs_shows_why_its_upload_is_refused(w, net, origin):
    server = origin.serve_https(net, "github.com")
    origin.add_large_file("model.bin", b"large")
    done = w.box(f"git lfs install --skip-repo; {CLONE}; git lfs push --all origin main 2>&1",
                 "--allow-read", "github.com", status=2)
    assert "berm: refused POST github.com/library.git/info/lfs/" in done.out, done
    assert "the host is download-only" in done.out, done
    assert "PUT" not in {request["method"] for request in server.requests}


def test_git_over_ssh_needs_its_port_allowed(w, net, origin):
    server, key = origin.serve_ssh(net, "github.com")
    script = f"""
        (umask 077; cat > /tmp/key)
        export GIT_SSH_COMMAND="ssh -i /tmp/key -o BatchMode=yes -o UserKnownHostsFile=$PWD/known_hosts"
        git clone -q git@github.com:library.git /tmp/library; cd /tmp/library; cat README; {PUSH}"""

    w.box(script, "--name", "web", "--allow", "github.com", stdin=key, status=128)
    assert denied(w, "web") == ["github.com:22: it is not an allowed host and port"]
    assert server.connections == 0

    assert w.box(script, "--allow", "github.com:22", stdin=key).out == "first\n"
    assert origin.git("cat-file", "-s", "pushed:new") == "2000000"


NPM_INSTALL = "npm install --no-update-notifier greeting; node -e 'require(\"greeting\")'"


@pytest.fixture
def package(w):
    w.write("package.json", '{"name": "greeter", "version": "1.0.0", "files": ["src"]}')


def test_npm_installs_and_audits(w, net, package):
    server = net.serve_https("registry.npmjs.org", handler=npm_registry("https://registry.npmjs.org"))
    done = w.box(f"{NPM_INSTALL}; npm audit --no-update-notifier --audit-level=high", "--name", "a", "--allow", "@npm")
    assert "1 low severity vulnerability" in done.out.partition("from npm\n")[0], done
    assert ADVISORY in done.out.partition("from npm\n")[2], done
    assert routes(server).count("POST registry.npmjs.org/-/npm/v1/security/advisories/bulk") == 2
    assert denied(w, "a") == []


def test_npm_publishes_only_when_the_preset_may_write(w, net, package):
    server = net.serve_https("registry.npmjs.org", handler=npm_registry("https://registry.npmjs.org"))
    script = "echo //registry.npmjs.org/:_authToken=dummy > ~/.npmrc; npm publish --no-update-notifier 2>&1"

    done = w.box(script, "--allow", "@npm", status=1)
    assert refusal("PUT registry.npmjs.org/greeter", "an upload") in done.out, done
    assert {request["method"] for request in server.requests} <= {"GET"}

    w.box(script, "--allow", "@npm:write")
    assert routes(server)[-1] == "PUT registry.npmjs.org/greeter"


def test_npm_uses_the_users_mirror_without_seeing_its_token(w, net, package):
    server = net.serve_https("mirror.example.test", port=8443,
                             handler=npm_registry("https://mirror.example.test:8443", "/npm"))
    w.write(w.home / ".npmrc", "registry=https://mirror.example.test:8443/npm/\n"
                               f"//mirror.example.test:8443/npm/:_authToken={SECRET}\n")

    done = w.box(f"{NPM_INSTALL}; {PRINT_SETTINGS}", "--allow", "@npm")
    assert "from npm\n" in done.out and "1 low severity vulnerability" in done.out, done
    assert SECRET not in done.out + done.err
    assert credentials(server) == {f"Bearer {SECRET}"}


def test_npm_trusts_the_authority_named_in_its_settings(w, net, package):
    server = net.serve_https("mirror.example.test", handler=npm_registry("https://mirror.example.test"))
    del w.env["SSL_CERT_FILE"], w.env["CURL_CA_BUNDLE"]
    w.write(w.home / ".npmrc", f"registry=https://mirror.example.test/\ncafile={net.authority}\n")
    assert w.box(NPM_INSTALL, "--allow", "@npm", "--env", "npm_config_fetch_retries=0").out.endswith("from npm\n")
    assert "/greeting/-/greeting-1.0.0.tgz" in server.paths()


def test_a_token_in_npms_global_settings_stays_outside(w, net):
    folder = w.root / "etc"
    w.write(folder / "npmrc", f"//registry.npmjs.org/:_authToken={SECRET}\n")
    cover(w, {"/usr/local/etc": folder})
    script = "cat /usr/local/etc/npmrc || true"
    assert SECRET in w.host(script)
    assert SECRET not in w.box(script, "--allow", "@npm").out


PIP_INSTALL = ("python3 -m pip install -q --disable-pip-version-check --no-compile --target build greeting; "
               "python3 build/greeting.py")


def test_pip_installs(w, net):
    server = net.serve_https("pypi.org", "files.pythonhosted.org",
                             handler=python_index("https://files.pythonhosted.org"))
    assert w.box(PIP_INSTALL, "--allow", "@pypi").out == "from pip\n"
    assert routes(server) == ["GET pypi.org/simple/greeting/", f"GET files.pythonhosted.org{WHEEL}"]


def test_pip_uses_the_users_mirror_without_seeing_its_password(w, net):
    server = net.serve_https("mirror.example.test", handler=python_index(""))
    w.write(w.home / ".config/pip/pip.conf", f"[global]\nindex-url = https://me:{SECRET}@mirror.example.test/simple\n")

    done = w.box(f"{PIP_INSTALL}; {PRINT_SETTINGS}", "--allow", "@pypi")
    assert done.out.startswith("from pip\n")
    assert SECRET not in done.out + done.err
    assert routes(server) == ["GET mirror.example.test/simple/greeting/", f"GET mirror.example.test{WHEEL}"]
    assert credentials(server) == {basic("me", SECRET)}


def test_pip_trusts_the_authority_named_in_its_settings(w, net):
    server = net.serve_https("mirror.example.test", handler=python_index(""))
    del w.env["SSL_CERT_FILE"], w.env["CURL_CA_BUNDLE"]
    w.write(w.home / ".config/pip/pip.conf",
            f"[global]\nindex-url = https://mirror.example.test/simple\ncert = {net.authority}\n")
    assert w.box(PIP_INSTALL, "--allow", "@pypi", "--env", "PIP_RETRIES=0").out == "from pip\n"
    assert WHEEL in server.paths()


@pytest.fixture
def crates(w, net):
    w.write("crate/Cargo.toml", '[package]\nname = "greeter"\nversion = "1.0.0"\nedition = "2021"\n'
                                'description = "Greets"\nlicense = "MIT"\n[dependencies]\ngreeting = "1"\n')
    w.write("crate/src/lib.rs", "")
    return net.serve_https("index.crates.io", "static.crates.io", "crates.io", handler=crate_registry())


def test_cargo_fetches(w, crates):
    done = w.box("cd crate; cargo vendor -q /tmp/vendor; cat /tmp/vendor/greeting/src/lib.rs", "--allow", "@crates")
    assert done.out.endswith("// from cargo\n")
    assert routes(crates) == ["GET index.crates.io/config.json", "GET index.crates.io/gr/ee/greeting",
                              "GET static.crates.io/crates/greeting/1.0.0/download"]


def test_cargo_publishes_only_when_the_preset_may_write(w, crates):
    # The variables spare cargo a minute's wait for the crate to appear in the index.
    script = ("cd crate; CARGO_REGISTRY_TOKEN=dummy CARGO_PUBLISH_TIMEOUT=0 RUSTC_BOOTSTRAP=1 "
              "cargo publish -Zpublish-timeout --no-verify --allow-dirty 2>&1")

    done = w.box(script, "--rm", "--allow", "@crates", status=101)
    assert refusal("PUT crates.io/api/v1/crates/new", "an upload") in done.out, done
    assert {request["method"] for request in crates.requests} == {"GET"}

    w.box(script, "--rm", "--allow", "@crates:write")
    assert "PUT crates.io/api/v1/crates/new" in routes(crates)


# Each sends a GET and then a POST to the URL, and prints the two bodies.
JAVA = """
import java.net.URI;
import java.net.http.*;

class Client {
    public static void main(String[] words) throws Exception {
        var client = HttpClient.newHttpClient();
        var request = HttpRequest.newBuilder(URI.create(words[0]));
        System.out.print(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
        request.POST(HttpRequest.BodyPublishers.ofString("private"));
        System.out.print(client.send(request.build(), HttpResponse.BodyHandlers.ofString()).body());
        Runtime.getRuntime().halt(0);
    }
}
"""
NODE = """
for (const options of [{}, {method: "POST", body: "private"}])
    process.stdout.write(await (await fetch(process.argv[2], options)).text());
"""
PYTHON = """
import sys, urllib.error, urllib.request
for body in (None, b"private"):
    try:
        reply = urllib.request.urlopen(sys.argv[1], body)
    except urllib.error.HTTPError as error:
        reply = error
    sys.stdout.buffer.write(reply.read())
"""
WGET = 'wget -nv -O- "$1" && { wget -nv -O- --content-on-error --post-data private "$1" || [ $? = 8 ]; }'
CLIENTS = {"java": ("java -XX:TieredStopAtLevel=1", "Client.java", JAVA), "node": ("node", "client.mjs", NODE),
           "urllib": ("python3", "client.py", PYTHON), "wget": ("sh", "client.sh", WGET)}


@pytest.fixture(params=CLIENTS)
def client(request, w):
    program, name, source = CLIENTS[request.param]
    w.write(name, source)
    return f"{program} {name} https://files.example.test/notes"


def test_a_client_posts_through_a_tunnel_but_not_to_a_download_only_host(w, net, client):
    """The tunnel needs the client to trust the company's authority, and the opened host the task's own."""
    server = net.serve_https("files.example.test")

    done = w.box(client, "--allow-read", "files.example.test")
    assert done.out.startswith("far\n") and refusal("POST files.example.test/notes", "an upload") in done.out, done
    assert routes(server) == ["GET files.example.test/notes"]

    assert w.box(client, "--allow", "files.example.test").out == "far\nfar\n"
    assert [request["body"] for request in server.requests] == [b"", b"", b"private"]
