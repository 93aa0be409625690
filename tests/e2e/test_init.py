"""What `berm init` writes for each kind of project, and for a hostile one."""

import json
import os
import shutil
import tomllib

import pytest
from world import SECRET

PYTEST = ". .venv/bin/activate && python -m pytest --continue-on-collection-errors"
PIP = "python3 -m venv .venv && .venv/bin/pip install"
PACKAGE = '[build-system]\nrequires = ["setuptools"]\n[project]\nname = "calc"\ndependencies = []\n'
PYTHON_TEST = {"tests/test_calc.py": "import pytest\ndef test_sum(): pass\n"}
TOOLS = "PATH=$HOME/.berm-tools/bin:$PATH"
CARGO = "cargo test --offline --no-fail-fast"
CRATE = {"Cargo.toml": '[package]\nname = "calc"\n[features]\nserde = []\nfast = []\n', "src/lib.rs": "#[test]\nfn sums() {}\n"}
GO = {"go.mod": "module example.test/calc\n", "calc_test.go": ""}
JAVA_TEST = {"src/test/java/CalcTest.java": ""}
CTEST = "cmake --build build --parallel $(nproc) && ctest --test-dir build --output-on-failure --no-tests=error"


def package(scripts=None, **fields):
    return {"package.json": json.dumps({"name": "calc", "scripts": scripts or {"test": "mocha"}, **fields}, indent=2)}


def workflow(*commands, job="test"):
    steps = "".join(f"      - name: A step\n        run: {command}\n" for command in commands)
    return {f".github/workflows/ci-{job}.yml": f"on: push\njobs:\n  {job}:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"}


def init(w, files, installed=()):
    """The settings that init writes, and what it says. Of the optional programs, the host has just `installed`."""
    for name, text in files.items():
        w.write(name, text)
    programs = w.root / "programs"
    programs.mkdir(exist_ok=True)
    for name in ("npm", "python3", "cargo", "go", "mvn", "java", "cmake", *installed):
        w.write(programs / name, f"#!/bin/sh\ntouch {w.root}/ran\n")
    if not (programs / "git").exists():
        (programs / "git").symlink_to(shutil.which("git"))
    (w.project / "berm.toml").unlink(missing_ok=True)
    done = w.berm("init", "--no-verify", env={"PATH": str(programs)})
    assert done.out == (w.project / "berm.toml").read_text()
    assert not (w.root / "ran").exists()
    return tomllib.loads(done.out), done.err


# A name, the project's files, and the setup and verify commands.
PROJECTS = [
    ("npm with a lock", {**package(), "package-lock.json": "{}", "Makefile": "test:\n"}, "npm ci", "npm test"),
    ("npm with an ignored lock", {**package(), "package-lock.json": "{}", ".gitignore": "package-lock.json\n"},
     "npm install --no-package-lock", "npm test"),
    ("a missing pnpm", {**package(), "pnpm-lock.yaml": "lockfileVersion: '6.0'\n"},
     f'npm install --global --prefix "$HOME/.berm-tools" pnpm@8 && {TOOLS} && pnpm install --frozen-lockfile', f"{TOOLS} && pnpm test"),
    ("a pinned Yarn", {**package(packageManager="yarn@4.5.0+sha512.ab"), "yarn.lock": "__metadata:\n"},
     f'npm install --global --prefix "$HOME/.berm-tools" @yarnpkg/cli-dist@4.5.0 && {TOOLS} && yarn install --immutable',
     f"{TOOLS} && yarn test"),
    ("a missing Bun", {**package(), "bun.lock": ""},
     f'npm install --global --prefix "$HOME/.berm-tools" bun@1 && {TOOLS} && bun install --frozen-lockfile', f"{TOOLS} && bun run test"),
    ("a browser", package({"test": "run-s test:*", "test:browser": "karma start", "test:node": "mocha"}, devDependencies={"puppeteer": "1"}),
     "PUPPETEER_SKIP_DOWNLOAD=1 npm install --no-package-lock", "npm run test:node"),
    ("an audit", {**package({"test": "npm run quick", "posttest": "npm audit", "quick": "tape t.js"}), **workflow("npm run quick")},
     None, "npm run quick"),
    ("an audit after the only script", package({"pretest": "tsc", "test": "mocha", "posttest": "npm audit"}),
     None, "npm run pretest && npm test --ignore-scripts"),
    ("scripts that call Yarn", package({"test": "yarn unit", "unit": "jest"}), None, f"{TOOLS} && yarn test"),
    ("Vitest", package({"test": "vitest"}), None, "CI=true npm test"),
    ("a watcher", package({"test": "jest --watchAll"}), None, "npm test -- --watch=false --watchAll=false"),
    ("a placeholder", {**package({"test": 'echo "Error: no test specified" && exit 1'}), "a.test.js": "require('node:test')"},
     None, "node --test"),
    ("tests of a build", {**package({"test": "mocha", "build": "tsc"}, main="dist/index.js"), "test/a.js": "require('..')"},
     None, "npm run build && npm test"),
    ("tests of the source", {**package({"test": "mocha", "build": "tsc"}, main="dist/index.js"), "test/a.js": "require('../src/a')"},
     None, "npm test"),
    ("workspaces", {**package({"lint": "eslint"}, workspaces=["packages/*"]), "packages/a/package.json": package()["package.json"]},
     None, "CI=true npm run test --workspaces --if-present"),

    ("an extra", {"pyproject.toml": PACKAGE + '[project.optional-dependencies]\ntests = ["pytest"]\ndev = ["ruff"]\n', **PYTHON_TEST},
     f"{PIP} -e '.[tests]'", PYTEST),
    ("a group", {"pyproject.toml": PACKAGE + '[dependency-groups]\nbase = ["pytest"]\ndev = [{include-group = "base"}]\n', **PYTHON_TEST},
     f"{PIP} 'pip>=25.1' && .venv/bin/pip install -e . --group dev", PYTEST),
    ("undeclared pytest", {"pyproject.toml": PACKAGE + '[tool.pytest.ini_options]\naddopts = "--cov -x -n auto"\n', **PYTHON_TEST},
     f"{PIP} -e . pytest-cov pytest-xdist pytest", f"{PYTEST} --maxfail=0"),
    ("tox", {"pyproject.toml": PACKAGE, "tox.ini": "[testenv]\ndeps =\n  pytest >= 7\n  old: six\n  {[base]deps}\n[base]\ndeps = attrs\n", **PYTHON_TEST},
     f"{PIP} -e . 'pytest>=7' attrs", PYTEST),
    ("setup.py", {"setup.py": 'setup(extras_require={"testing": ["pytest"]})', **PYTHON_TEST}, f"{PIP} -e '.[testing]'", PYTEST),
    ("setup.cfg", {"setup.cfg": "[metadata]\nname = calc\n[options.extras_require]\ntest =\n  pytest\n", **PYTHON_TEST},
     f"{PIP} -e '.[test]'", PYTEST),
    ("Hatch", {"pyproject.toml": PACKAGE + '[tool.hatch.envs.test]\ndependencies = ["pytest", "trio"]\n', **PYTHON_TEST},
     f"{PIP} -e . pytest trio", PYTEST),
    ("nox", {"pyproject.toml": PACKAGE, "noxfile.py": '\ndef tests(session):\n  session.install("trio", *groups(FILE, "test"))', **PYTHON_TEST},
     f"{PIP} -e . trio pytest", PYTEST),
    ("requirements", {"requirements.txt": "attrs\n", "requirements-dev.txt": "pytest==8.0\n", **PYTHON_TEST},
     f"{PIP} -r requirements-dev.txt && .venv/bin/pip install -r requirements.txt", PYTEST),
    ("pytest in requirements.txt", {"pyproject.toml": PACKAGE, "requirements.txt": "pytest\ntrio\n", **PYTHON_TEST},
     f"{PIP} -r requirements.txt && .venv/bin/pip install -e .", PYTEST),
    ("what CI installs", {"pyproject.toml": PACKAGE + '[project.optional-dependencies]\ncli = ["click"]\n', **PYTHON_TEST,
                          **workflow("pip install -U pip '.[cli]' trio", "pytest"), **workflow("pip install mypy", "pytest", job="lint")},
     f"{PIP} -e '.[cli]' trio pytest", PYTEST),
    ("unittest", {"pyproject.toml": PACKAGE, "tests/__init__.py": "", "tests/test_calc.py": "import unittest\n def test_sum(self): pass"},
     f"{PIP} -e .", ". .venv/bin/activate && python -m unittest discover -s tests -t ."),
    ("tests that are online", {"pyproject.toml": PACKAGE, "test_greet.py": "@pytest.mark.network\ndef test_a(): pass", "examples/test_b.py": ""},
     None, f"{PYTEST} -m 'not network' test_greet.py"),

    ("a crate", CRATE, "cargo fetch", CARGO),
    ("CI's features", {**CRATE, **workflow("cargo test --features serde", "cargo test --all-features")}, None, f"{CARGO} --all-features"),
    ("a nightly feature", {**CRATE, "src/lib.rs": '#![cfg_attr(feature = "fast", feature(simd))]\n#[test]',
                           **workflow("cargo test --all-features", "cargo test --features fast", "cargo test --features serde")},
     None, f"{CARGO} --features serde"),
    ("a Cargo workspace", {"Cargo.toml": '[workspace]\nmembers = ["crates/*", "fuzz"]\n', "crates/a/tests/a.rs": "",
                           "fuzz/Cargo.toml": '[package]\nname = "calc-fuzz"\n'}, None, f"{CARGO} --workspace --exclude calc-fuzz"),
    ("Go", GO, "go mod download && go build testing", "go test ./..."),
    ("vendored Go", {**GO, "vendor/modules.txt": ""}, "go build testing", "go test ./..."),
    ("a Go workspace", {**GO, "go.work": "go 1.22\nuse (\n\t.\n\t./cli // the program\n)\n", "cli/go.mod": ""}, None, "go test ./... ./cli/..."),
    ("Maven", {"pom.xml": "<project/>", **JAVA_TEST}, None, "mvn -B --offline --fail-at-end test"),
    ("Maven's wrapper", {"pom.xml": "", "mvnw": "#!/bin/sh\n", **JAVA_TEST,
                         ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https\\://repo.maven.apache.org/maven2/m.zip\n"},
     None, "./mvnw -B --offline --fail-at-end test"),
    ("a wrapper from elsewhere", {"pom.xml": "", "mvnw": "#!/bin/sh\n", **JAVA_TEST,
                                  ".mvn/wrapper/maven-wrapper.properties": "distributionUrl=https://example.test/m.zip\n"},
     None, "mvn -B --offline --fail-at-end test"),
    ("Gradle", {"build.gradle.kts": "", **JAVA_TEST}, None, "gradle --no-daemon --offline --no-build-cache --continue test"),
    ("CMake", {"CMakeLists.txt": 'project(calc)\nOPTION(${PROJECT_NAME}_BUILD_TESTS "" OFF)\noption(CALC_FUZZ_TESTS "")\n'
                                 'option(CALC_DISABLE_TESTS "")\noption(CALC_DOCS "" ON)\nenable_testing()\nadd_test(a a)\n'},
     None, f"cmake -S . -B build -Dcalc_BUILD_TESTS=ON -DCALC_DOCS=OFF && {CTEST}"),
    ("FetchContent", {"CMakeLists.txt": "FetchContent_Declare(a URL https://example.test/a.zip)\nadd_test(a a)\n"},
     "cmake -S . -B build", f"cmake -S . -B build -DFETCHCONTENT_FULLY_DISCONNECTED=ON && {CTEST}"),
    ("Bundler", {"Gemfile": "", "spec/a_spec.rb": ""}, "bundle install", "bundle exec rake"),
    ("Make beside a CMake with no tests", {"CMakeLists.txt": "", "Makefile": "check: all\n"}, None, "make check"),
    ("a package.json for tools", {**CRATE, **package({"format": "prettier ."})}, "cargo fetch", CARGO),
    ("a project in a folder", {f"server/{name}": text for name, text in GO.items()},
     "(cd server && go mod download && go build testing)", "cd server && go test ./..."),
]


@pytest.mark.parametrize("files, setup, verify", [row[1:] for row in PROJECTS], ids=[row[0] for row in PROJECTS])
def test_the_commands_suit_the_project_however_its_files_were_saved(w, files, setup, verify):
    found, _ = init(w, files)
    assert found["verify"] == verify and found["tests"] == ["@tests"] and "freeze" not in found
    assert setup is None or found["setup"] == setup
    assert w.json("trust")["trusted"]
    assert init(w, {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items() if name != ".gitignore"})[0] == found


@pytest.mark.parametrize("program, files, install", [
    ("pnpm", {**package(), "pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
    ("yarn", {**package(), "yarn.lock": ""}, "yarn install --frozen-lockfile"),
    ("uv", {"pyproject.toml": PACKAGE + '[dependency-groups]\ntest = ["pytest"]\n', "uv.lock": "", **PYTHON_TEST}, "uv sync --frozen --group test"),
    ("poetry", {"pyproject.toml": '[tool.poetry.group.test.dependencies]\npytest = "^8"\n', **PYTHON_TEST},
     "python3 -m venv .venv && . .venv/bin/activate && poetry install --no-interaction --with test"),
])
def test_setup_gets_a_package_manager_only_if_it_is_missing(w, program, files, install):
    found, said = init(w, files)
    assert f"{program} is not installed, so setup gets it" in said and ".berm-tools" in found["setup"]
    found, said = init(w, files, installed=[program])
    assert "is not installed" not in said and found["setup"] == install


def test_a_host_beyond_the_registries_is_allowed_only_for_a_reason_that_is_said(w):
    assert init(w, package())[0]["network"]["allow"] == ["@npm"]
    found, said = init(w, package(devDependencies={"pad": "github:someone/pad"}))
    assert found["network"]["allow"] == ["@npm", "@github"]
    assert "downloads from @github are allowed, since package.json has a dependency from there" in said


@pytest.mark.parametrize("statuses, expected", [((0, 0), 0), ((3, 0), 3), ((0, 127), 127)])
def test_every_suite_runs_and_any_failure_counts(w, statuses, expected):
    found, _ = init(w, {**package(), **CRATE})
    for program, status in zip(("npm", "cargo"), statuses):
        w.write(w.root / "programs" / program, f"#!/bin/sh\necho {program}; exit {status}\n")
    done = w.start(["/bin/sh", "-c", found["verify"]], env={"PATH": str(w.root / "programs")}).finish()
    assert (done.out.split(), done.status) == (["npm", "cargo"], expected)


def test_the_command_for_cmake_switches_the_tests_on_and_fails_without_them(w):
    lists = 'cmake_minimum_required(VERSION 3.20)\nproject(calc NONE)\noption(CALC_TESTS "" OFF)\nenable_testing()\nif({})\nadd_test(sums true)\nendif()\n'
    found, _ = init(w, {"CMakeLists.txt": lists.format("CALC_TESTS"), ".gitignore": ""})
    assert "0 tests failed out of 1" in w.host(found["verify"])
    assert "build" not in w.host("git status --short")
    w.write("CMakeLists.txt", lists.format("OFF"))
    done = w.attempt("rm -r build; " + found["verify"])
    assert done.status != 0 and "No tests were found" in done.err


def test_the_projects_own_test_places_are_added_but_not_its_code(w):
    found, _ = init(w, {"pyproject.toml": PACKAGE + '[tool.pytest.ini_options]\ntestpaths = ["testing", "src", "tests"]\n',
                        "testing/test_a.py": "", **PYTHON_TEST})
    assert found["tests"] == ["@tests", "/testing/"]


def test_the_tests_preset_covers_the_usual_layouts_and_no_product_code(w):
    tests = ["src/test/java/a/Helper.java", "core/src/jvmTest/kotlin/A.kt", "index.test-d.ts", "test.js", "a/b_test.go", "a/b_unittest.cc", "conftest.py"]
    code = ["src/main/java/a/spec/Key.java", "src/main/java/a/test/Rule.java", "testing/fake.go", "src/SpeedTest/index.js", "src/contest.c"]
    frozen = [path for path in tests + code if w.berm("explain", "--freeze", "@tests", "--path", path).out.startswith(f"{path}: frozen")]
    assert frozen == tests


HOSTILE = ["x$(touch PLANTED)", "x`touch PLANTED`", "x;touch PLANTED", "x' PLANTED '", 'x"\nPLANTED = "', "--PLANTED", "../PLANTED", "x\x1b[2JPLANTED"]


@pytest.mark.parametrize("word", HOSTILE)
def test_no_free_text_of_the_project_reaches_the_file(w, word):
    def written(word):
        quoted = json.dumps(word)
        return init(w, {
            **package({"test": "karma", word: "mocha"}, packageManager=f"pnpm@{word}"), **PYTHON_TEST,
            "pyproject.toml": f"{PACKAGE}[project.optional-dependencies]\n{quoted} = []\n[dependency-groups]\n{quoted} = []\n"
                              f"[tool.hatch.envs.test]\nfeatures = [{quoted}]\ndependency-groups = [{quoted}]\n"
                              f"dependencies = [{quoted}, {json.dumps('a>=1' + word)}, {json.dumps('b;os_name==' + quoted)}]\n",
            "Cargo.toml": f'[package]\nname = "calc"\n[features]\n{quoted} = []\n[workspace]\nmembers = ["fuzz"]\n',
            "fuzz/Cargo.toml": f"[package]\nname = {quoted}\n", "src/lib.rs": "#[test]",
            **workflow(f"npm run {quoted}", f"cargo test --features {quoted}"),
        })

    control = written("harmless")[0]
    assert control["setup"].count("harmless") == 6 and control["verify"].count("harmless") == 3
    found, said = written(word)
    assert "PLANTED" not in json.dumps(found) and "\x1b" not in said
    assert set(found) == set(control)


def test_a_link_out_of_the_project_is_not_followed(w):
    text = f"[testenv]\ndeps = {SECRET}\n"
    w.write("inside.ini", text)
    (w.project / "tox.ini").symlink_to("inside.ini")
    assert SECRET in init(w, {"pyproject.toml": PACKAGE, **PYTHON_TEST})[0]["setup"]
    for target in (w.write(w.home / "outside.ini", text), "../outside.ini"):
        (w.project / "tox.ini").unlink()
        (w.project / "tox.ini").symlink_to(target)
        assert SECRET not in str(init(w, {}))


@pytest.mark.parametrize("name, content, why", [
    ("package.json", "{\n,", "line 2 is not valid JSON"),
    ("pyproject.toml", "[project]\nname = calc\n", "line 2: "),
    ("Cargo.toml", "[package]".encode("utf-16"), "it is UTF-16 or binary"),
    ("setup.py", "#" * (2 << 20), "it is over 1M"),
    ("tox.ini", None, "it is not a plain file"),
], ids=["json", "toml", "utf-16", "large", "fifo"])
def test_a_manifest_that_cannot_be_read_is_named(w, name, content, why):
    if content is None:
        os.mkfifo(w.project / name)
    _, said = init(w, {} if content is None else {name: content})
    assert f"{name} was not read, so check the commands: {why}" in said


def test_what_is_missing_is_said(w):
    found, said = init(w, {**package({"test": "exit 1"}), ".gitmodules": '[submodule "a"]\n\tpath = a\n'})
    assert "verify" not in found and "no tests were found" in said and "git submodule update --init" in said
    assert "gradle is not on PATH" in init(w, {"build.gradle": "", **JAVA_TEST})[1]


def test_gradle_gets_only_the_presets_that_its_build_names(w):
    found, _ = init(w, {"build.gradle": "repositories { google() }", "gradlew": "", "gradle/wrapper/gradle-wrapper.jar": "", **JAVA_TEST,
                        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https://services.gradle.org/distributions/a.zip"})
    assert found["verify"].startswith("./gradlew") and found["network"]["allow"] == ["@maven", "@google-maven"]


def test_init_writes_at_the_top(w):
    w.write("tests/one.py", "")
    assert "no known stack was found" in w.berm("init", "--no-verify", cwd=w.project / "src").err
    assert not (w.project / "src/berm.toml").exists()
    assert tomllib.loads((w.project / "berm.toml").read_text())["tests"] == ["@tests"]


def test_the_examples_that_init_writes_are_valid(w):
    w.write("berm.toml", "".join(line.removeprefix("# ") if " = " in line else line
                                 for line in w.berm("init", "--no-verify").out.splitlines(keepends=True)))
    w.berm("trust", "--yes")
    keys = {row["key"] for row in w.json("explain")["plan"] if row["applied"] and row["source"].startswith("berm.toml")}
    assert keys == {"setup", "verify", "tests", "freeze", "hide", "network.allow", "commands.ask", "commands.never"}


def test_init_neither_replaces_nor_trusts_a_file_that_is_there(w):
    text = 'env = ["GREETING=hello"]\n'
    w.write("berm.toml", text)
    assert "exists already" in w.berm("init", "--no-verify", status=1).err
    assert (w.project / "berm.toml").read_text() == text
    assert [row["key"] for row in w.json("explain")["plan"] if not row["applied"]] == ["env"]


@pytest.mark.parametrize("check, is_turned_off", [("true", True), ("false", False)])
def test_a_devcontainer_that_cannot_run_the_tests_is_turned_off_if_they_run_without_it(w, check, is_turned_off):
    w.write("Makefile", f"test:\n\t{check}\n")
    w.write(".devcontainer.json", '{"image": "127.0.0.1:1/missing"}')
    done = w.berm("init")
    assert "the tests did not run in the project's devcontainer: " in done.err
    assert ('\ndevcontainer = "none"\n' in (w.project / "berm.toml").read_text()) == is_turned_off
    w.berm("verify", "--start", status=0 if is_turned_off else 2)
