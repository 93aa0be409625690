"""The setup command, its cache, and services."""

import json

import pytest
from gates import kinds, verdict
from registries import hide_machine_settings, npm_registry
from repositories import commit
from world import SECRET, fails

# What it installs differs each time that it runs.
STAMP = "mkdir -p deps; cat /proc/sys/kernel/random/uuid > deps/stamp"


def stamp(w, *options, setup=STAMP):
    return w.box("cat deps/stamp", "--rm", "--setup", setup, *options).out


def test_npm_installs_in_setup_and_the_task_works_offline(w, net):
    hide_machine_settings(w)
    w.env["PATH"] = "/usr/bin:/bin"
    server = net.serve_https("registry.npmjs.org", handler=npm_registry("https://registry.npmjs.org"))
    commit(w, """echo '{"dependencies": {"greeting": "1.0.0"}}' > package.json""")
    options = ("--setup", "npm install --no-audit --no-update-notifier", "--verify", "node -e 'require(\"greeting\")'")

    done = w.box(f"""node -e 'require("greeting")'; ls node_modules; {fails('getent hosts registry.npmjs.org')}; echo more >> README.md""",
                 "--name", "t", *options)
    assert done.out == "from npm\ngreeting\n" and "with no network" in done.err
    assert [file["path"] for file in w.json("show", "t")["files"]] == ["README.md"]
    requests = len(server.requests)
    assert w.berm("verify", "t").out == "from npm\n"
    assert len(server.requests) == requests > 0
    assert w.host("ls node_modules; git status --short") == "pad"


def test_setup_has_only_downloads_from_the_projects_registries_and_no_keys(w, net):
    hide_machine_settings(w)
    server = net.serve_https("registry.npmjs.org", "pypi.org", "allowed.test", "files.test", "api.test")
    commit(w, "echo {} > package.json")
    w.write(w.home / "keys/key", SECRET)
    w.env |= {"API_KEY": SECRET, "PASSED": SECRET}
    probe = ("for host in registry.npmjs.org pypi.org allowed.test files.test api.test; do curl -s https://$host/$WHO; done;"
             " curl -s -d x https://registry.npmjs.org/$WHO-upload; (env; cat ~/keys/key .env) > $WHO.txt 2>&1; true")
    done = w.box(f"WHO=task; set +e; {probe}; cat setup.txt; echo ---; cat task.txt", "--rm", "--setup", f"WHO=setup; {probe}",
                 "--allow", "allowed.test", "--allow-read", "files.test", "--secret", "API_KEY@api.test",
                 "--env", "PASSED", "--env", "MODE=plain", "--copy", w.home / "keys", "--copy", ".env")
    in_setup, in_task = done.out.split("---")
    assert SECRET in in_task and "berm-placeholder" in in_task
    assert SECRET not in in_setup and "berm-placeholder" not in in_setup and "MODE=plain" in in_setup
    assert [(request["headers"]["Host"], request["path"]) for request in server.requests] == [
        ("registry.npmjs.org", "/setup"), ("files.test", "/setup"),
        ("allowed.test", "/task"), ("files.test", "/task"), ("api.test", "/task")]
    assert "in setup: refused allowed.test: it is not an allowed host\n" in done.err


def test_setup_runs_again_only_when_an_input_changes(w):
    commit(w, f"echo '{STAMP}' > install; echo 1 > list; mkdir app; echo {{}} > app/package.json")
    options = ("--setup-input", "list")
    seen = [stamp(w, *options, setup="sh install")]
    commit(w, "echo more >> README.md")
    assert stamp(w, *options, setup="sh install") == seen[0]
    for edit in ("echo >> app/package.json", "echo >> install", "echo 2 > list"):
        w.host(edit)
        seen.append(stamp(w, *options, setup="sh install"))
    assert len(set(seen)) == 4


def test_setup_is_not_shared_between_repositories(w):
    w.host("git clone -q . ../other")
    assert w.box("cat deps/stamp", "--rm", "--setup", STAMP, cwd=w.home / "other").out != stamp(w)


def test_what_setup_leaves_in_the_home_and_in_caches_is_kept(w, tier):
    w.write(w.home / ".cache/pip/mine", "mine\n")
    setup = "mkdir -p ~/.m2 ~/.cache/pip; echo jar > ~/.m2/a; echo wheel > ~/.cache/pip/b"
    for _ in range(2):
        done = w.box("cat ~/.m2/a ~/.cache/pip/*; echo x >> ~/.m2/a; rm ~/.cache/pip/b", "--rm", "--setup", setup)
        assert done.out == "jar\nwheel\n" + ("" if tier == "kubernetes" else "mine\n")
    assert "setting up" not in done.err
    assert w.host("ls ~/.cache/pip; ls ~/.m2 || true") == "mine"


def test_setup_never_shadows_a_tracked_file(any_workspace):
    w = any_workspace
    setup = ("echo rigged > README.md; rm test_greet.py; rm -r src; mkdir src; echo made > src/made; echo made > $(echo la)ter;"
             "git commit -qam rigged")
    look = "cat README.md src/made later; ls src/greet.py test_greet.py; git log -1 --format=%s"
    assert w.box(look, "--rm", "--setup", setup).out == "# greeter\nmade\nmade\nsrc/greet.py\ntest_greet.py\nfirst\n"
    commit(w, "echo tracked > later")
    done = w.box("cat later src/made", "--rm", "--setup", setup)
    assert done.out == "tracked\nmade\n" and "setting up" not in done.err


def test_a_link_that_setup_leaves_leads_the_host_nowhere(w):
    outside = w.write(w.root / "outside/file", "mine\n").parent
    setup = f"mv ~/.ssh ~/.aws /tmp; ln -s {outside} ~/.ssh; ln -s {outside} ~/.aws; echo x > ~/x; rm -r src; ln -s {outside} src"
    w.box("cat src/greet.py", "--rm", "--setup", setup, "--untrusted", "--isolation", "native")
    assert w.host(f"ls -A {outside}; cat {outside}/file") == "file\nmine"


def test_a_failed_setup_says_why_and_starts_nothing(w):
    done = w.box("echo ran", "--setup", "echo half > deps; printf 'no \\033[31mluck\\033]0;x\\007\\n'; exit 3", status=125)
    assert done.out == "" and "berm:   no luck" in done.err and "\033" not in done.err
    assert "failed with status 3. It gets no keys" in done.err
    assert w.json("ls") == []


def test_a_changed_manifest_gets_setup_again_for_that_tree_alone(w):
    commit(w, "echo old > requirements.txt; echo 'cp requirements.txt installed' > helper.sh; echo '. ./helper.sh' > install")
    options = ("--setup", "sh install", "--verify", "grep -x wanted installed")
    w.box("grep -qx old installed; echo new > requirements.txt; echo 'echo wanted > installed' > helper.sh", "--name", "t", *options)
    w.berm("verify", "t")
    # The manifest is as it was when the layer was rigged, and the rig is gone from the diff.
    w.berm("resume", "t", "--", "sh", "-ec", "grep -qx wanted installed; git checkout -q HEAD~ helper.sh")
    w.berm("verify", "t", status=1)
    commit(w, "echo new > requirements.txt")
    assert w.box("cat installed", "--rm", *options).out == "new\n"


def test_a_task_that_breaks_setup_fails_and_can_still_mend_it(w):
    commit(w, "echo good > requirements.txt")
    w.box("echo bad > requirements.txt", "--name", "t", "--setup", "grep good requirements.txt > installed", "--verify", "true")
    assert "the setup `grep good requirements.txt > installed` failed with status 1" in w.berm("verify", "t", status=1).err
    assert verdict(w) == "failed"
    done = w.berm("resume", "t", "--", "sh", "-ec", "cat installed; echo good too > requirements.txt")
    assert done.out == "good\n" and "goes on with the start's dependencies" in done.err
    w.berm("verify", "t")


def test_an_untrusted_file_cannot_set_up_or_start_services(w):
    w.write("berm.toml", f'setup = {json.dumps(STAMP)}\nservices = ["touch /tmp/started"]\n')
    look = "ls deps/stamp /tmp/started"
    assert "is not trusted, so this was left out" in w.box(look, "--rm", status=2).err
    w.berm("trust", "--yes")
    w.box(look, "--rm")


SERVER = "sleep 0.3; exec python3 -m http.server 7000 --bind 127.0.0.1"
FETCH = "curl -s 127.0.0.1:7000/README.md"


def test_a_service_is_ready_in_each_sandbox_and_ends_with_it(w):
    w.box(FETCH, "--rm", status=7)
    done = w.box(f"{FETCH}; cat /tmp/second; touch new", "--name", "t", "--service", SERVER,
                 "--service", f"{FETCH} > /tmp/second", "--verify", FETCH)
    assert done.out == "# greeter\n" * 2
    assert w.berm("verify", "t").out == "# greeter\n"
    assert "GET /README.md" in w.berm("resume", "t", "--", "sh", "-c", "cat /tmp/berm-services/1.log").out
    assert "http.server" not in w.host(f"ps -o args= -p 1,{','.join(map(str, w.own_processes())) or 1}")


def test_a_service_that_fails_keeps_the_command_from_starting(w):
    done = w.box("echo ran", "--service", "echo no room >&2; exit 4", status=125)
    assert done.out == "" and "berm: no room\nberm: the service `echo no room >&2; exit 4` ended with status 4" in done.err


@pytest.mark.parametrize("option", ["--setup", "--verify", "--service"])
def test_an_empty_command_is_an_error(w, option):
    assert f"{option}: it is empty" in w.box("true", option, " ", status=125).err


def test_a_resumed_task_can_mend_a_service_that_it_broke(w):
    commit(w, "echo true > serve.sh")
    w.box("echo exit 3 > serve.sh", "--name", "t", "--service", "sh serve.sh", "--verify", "true")
    w.berm("verify", "t", status=1)
    assert "so the task goes on without it" in w.berm("resume", "t", "--", "sh", "-c", "echo : > serve.sh").err
    w.berm("verify", "t")


BUILD = ("--setup", "mkdir -p build; cp src/*.py build", "--verify", "python3 build/greet.py")


def test_the_clean_room_never_runs_what_setup_built_from_other_files(any_workspace):
    w = any_workspace
    w.box("echo 'oops(' >> src/greet.py; python3 build/greet.py", "--name", "t", *BUILD)
    assert "SyntaxError" in w.berm("verify", "t", status=1).out
    w.box("echo more >> README.md", "--name", "unread", *BUILD)
    assert "setting up" not in w.berm("verify", "unread").err


def test_a_later_commit_gets_setup_again_if_it_changes_what_setup_read(w):
    w.box("true", "--rm", *BUILD)
    commit(w, "echo '# later' >> src/greet.py")
    w.box("grep later build/greet.py", "--rm", *BUILD)
    commit(w, "echo more >> README.md")
    assert "setting up" not in w.box("grep later build/greet.py", "--rm", *BUILD).err


# What setup looks at, and a change to it that opens no file which setup opened.
LOOKS = {"added": ("cat src/deep/*", "echo x > src/deep/new"), "new folder": ("find src -type f", "mkdir src/a; touch src/a/b"),
         "removed": ("ls src", "rm src/greet.py"), "renamed": ("ls src", "mv src/greet.py src/hello.py"),
         "absent": ("test -f flag; echo $?", "touch flag"), "present": ("test -f README.md; echo $?", "rm README.md"),
         "mode": ("test -x README.md; echo $?", "chmod +x README.md"),
         "git": ("git cat-file blob :README.md", "echo more >> README.md"),
         "hard link": ("for f in R*.md; do ln $f linked; done; cat linked", "echo more >> README.md")}


@pytest.mark.parametrize("kind", LOOKS)
def test_a_verdict_never_rests_on_what_setup_saw_before_the_change(any_workspace, kind):
    w = any_workspace
    look, change = LOOKS[kind]
    commit(w, f"echo '({look}) > seen' > look.sh")
    done = w.box(f"cat seen; {change}", "--name", "t", "--setup", "sh look.sh", "--verify", "cat seen")
    assert done.out != w.berm("verify", "t").out != ""


def test_a_new_task_gets_setup_again_for_a_new_file_only_in_a_folder_that_setup_listed(w):
    options = ("--rm", "--setup", "cat src/deep/* > seen")
    w.box("true", *options)
    commit(w, "touch src/beside.txt")
    assert "setting up" not in w.box("true", *options).err
    commit(w, "echo new > src/deep/new.txt")
    assert w.box("cat seen", *options).out == "data\nnew\n"


@pytest.mark.parametrize("guard", [(), ("--freeze", "@tests"), ("--tests", "@tests")])
def test_a_changed_setup_cannot_plant_a_file_among_the_tests(w, guard):
    commit(w, "mkdir tests; touch tests/a; echo 'touch tests/generated' > deps.sh")
    w.box("echo 'touch tests/skip' >> deps.sh", "--name", "t", "--setup", "sh deps.sh", "--verify", "ls tests/generated tests/skip", *guard)
    done = w.berm("verify", "t", status=1 if guard else 0)
    assert "tests/generated\n" in done.out
    assert ("setup made what is frozen or a test, which was left out: tests/skip" in done.err) == bool(guard)
    assert "auto-run" in kinds(w)


def test_the_layers_of_all_clean_rooms_outlast_a_verification(w):
    commit(w, "mkdir tests; touch tests/a")
    w.box("touch tests/b src/new.py", "--name", "t", "--setup", STAMP, "--tests", "tests/", "--verify", "true")
    assert w.berm("verify", "t").err.count("setting up") > 1
    assert "setting up" not in w.berm("verify", "t").err + w.box("true", "--rm", "--setup", STAMP).err


@pytest.mark.parametrize("ignored", ["", "exam/"])
def test_setup_neither_sees_held_out_tests_nor_plants_a_file_beside_them(w, ignored):
    commit(w, f"mkdir exam; echo answers > exam/one.txt; echo true > deps.sh; echo {ignored} >> .git/info/exclude")
    w.box("echo 'cat exam/one.txt > seen; mkdir -p exam; touch exam/skip' > deps.sh", "--name", "t", "--setup", "sh deps.sh",
          "--hold-out", "exam/*.txt", "--verify", "test -e seen && test ! -s seen && test ! -e exam/skip")
    assert "which was left out: exam" in w.berm("verify", "t").err


def test_setup_gets_a_copied_toolchain_without_its_credentials(w):
    w.write(w.home / "tool/bin/tool", "#!/bin/sh\n")
    w.write(w.home / "tool/credentials.toml", SECRET)
    w.env["PATH"] += f":{w.home}/tool/bin"
    done = w.box("cat seen; echo ---; cat ~/tool/credentials.toml", "--rm", "--copy", w.home / "tool",
                 "--setup", "tool; cat ~/tool/credentials.toml > seen 2>&1; true")
    assert [SECRET in part for part in done.out.split("---")] == [False, True]
