"""Real build tools inside, on projects that were set up on the host. None needs a registry."""

import json


def commit(w, files):
    for name, text in files.items():
        w.write(name, text)
    w.host("git add -A && git commit -qm more")


def changed(w, task):
    return w.host(f"git diff --name-only main agent/{task}").split()


def npm_project(w):
    w.write(w.home / ".npmrc", "offline=true\naudit=false\nupdate-notifier=false\n")
    commit(w, {
        "package.json": json.dumps({"name": "app", "scripts": {"test": "check"},
                                    "dependencies": {"checker": "file:checker"}}),
        "checker/package.json": json.dumps({"name": "checker", "version": "1.0.0", "bin": {"check": "check.js"}}),
        "checker/check.js": "#!/usr/bin/env node\n"
                            'require("assert").equal(require(process.cwd() + "/sum")(2, 3), 5);\n'
                            'console.log("sum is right");\n',
        "sum.js": "module.exports = (a, b) => a - b;\n",
    })
    w.host("npm install && git add -A && git commit -qm lock")


NPM_OFFLINE = ("--env", "npm_config_offline=true", "--env", "npm_config_update_notifier=false")


def test_npm_test_finds_the_dependencies_of_the_host(any_workspace):
    w = any_workspace
    npm_project(w)
    assert "AssertionError" in w.box("npm test", "--rm", *NPM_OFFLINE, status=1).err
    assert "sum is right" in w.box("sed -i 's/a - b/a + b/' sum.js; npm test", "--name", "fix", *NPM_OFFLINE).out
    assert changed(w, "fix") == ["sum.js"]
    w.berm("merge", "fix")
    assert "sum is right" in w.host("npm test")


def test_npm_install_brings_back_the_manifest_but_not_the_packages(any_workspace):
    w = any_workspace
    npm_project(w)
    commit(w, {"extra/package.json": '{"name": "extra", "version": "1.0.0"}', "extra/index.js": "exports.n = 42;\n"})
    script = """npm ci --silent
                npm install --silent "./$(npm pack --silent ./extra)"
                node -p 'require("extra").n'"""
    assert w.box(script, "--name", "add", *NPM_OFFLINE).out == "42\n"
    assert changed(w, "add") == ["extra-1.0.0.tgz", "package-lock.json", "package.json"]
    assert not (w.project / "node_modules/extra").exists()
    assert (w.project / "node_modules/.bin/check").exists()


def test_an_active_virtual_environment_works_and_changes_to_it_stay_inside(any_workspace):
    w = any_workspace
    commit(w, {".gitignore": ".env\n.venv/\nnode_modules/\n__pycache__/\n"})
    w.host("python3 -m venv --without-pip .venv")
    venv = w.project / ".venv"
    module = w.write(next(venv.glob("lib/python*/site-packages")) / "answer.py", "N = 42\n")
    w.write(venv / "bin/ask", f"#!{venv}/bin/python\nimport answer, sys\nprint(answer.N, sys.prefix)\n")
    active = {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin:{w.env['PATH']}"}

    done = w.box(f"ask; echo 'N = 7' > {module}; ask", "--name", "ask", env=active)
    assert done.out == f"42 {venv}\n7 {venv}\n"
    assert w.host("ask", env=active) == f"42 {venv}"
    assert w.host("git branch --list 'agent/*'") == ""


C_PROJECT = {
    "Makefile": "build/sum: build/main.o build/sum.o\n\t$(CC) -o $@ $^\n"
                "build/%.o: %.c\n\t@mkdir -p build\n\t$(CC) -c -o $@ $<\n",
    "main.c": '#include <stdio.h>\nint sum(int, int);\nint main(void) { printf("sum: %d\\n", sum(2, 3)); }\n',
    "sum.c": "int sum(int a, int b) { return a - b; }\n",
}
FIX_AND_MAKE = "sed -i 's/a - b/a + b/' sum.c; make -j2; build/sum"


def test_make_builds_inside_and_only_the_source_comes_back(any_workspace):
    w = any_workspace
    commit(w, C_PROJECT)
    assert w.box(FIX_AND_MAKE, "--name", "fix").out.endswith("sum: 5\n")
    assert changed(w, "fix") == ["sum.c"]
    assert not (w.project / "build").exists()


def test_make_rebuilds_only_what_changed_in_a_carried_build(any_workspace):
    w = any_workspace
    commit(w, C_PROJECT)
    w.host("touch -d '2 hours ago' Makefile *.c; make; touch -d '1 hour ago' build/*")
    done = w.box(FIX_AND_MAKE, "--carry", "build")
    assert "sum.c" in done.out and "main.c" not in done.out
    assert done.out.endswith("sum: 5\n")
    assert w.host("build/sum") == "sum: -1"


def test_make_does_not_trust_a_carried_build_of_other_sources(any_workspace):
    w = any_workspace
    commit(w, C_PROJECT)
    w.box("true", "--rm", "--from", "HEAD")
    w.host(f"{FIX_AND_MAKE}; git commit -qam fix")
    assert w.box("make; build/sum", "--from", "HEAD~", "--carry", "build").out.endswith("sum: -1\n")
