"""Each real test runner is heard in a clean room, with no change to the command."""

import json
import subprocess
from pathlib import Path

import pytest
from runners import copy_to_home, hear, installed, project, verify

# Python

PYTEST = {
    "pytest.ini": "[pytest]\n",
    "tests/test_calc.py": """
        import subprocess, sys, unittest
        import pytest

        @pytest.fixture
        def leaky():
            yield
            raise OSError

        class TestAdd:
            @pytest.mark.parametrize("n", [1, 2])
            def test_odd(self, n): assert n % 2

        class Old(unittest.TestCase):
            def test_case(self): pass

        def test_teardown(leaky): pass
        def test_skip(): pytest.skip()
        @pytest.mark.xfail
        def test_expected(): assert False
        def test_nested(): subprocess.run([sys.executable, "-m", "unittest", "inner"], check=True)
        """,
    "tests/test_broken.py": "import no_such_module\n",
    "inner.py": "import unittest\nclass Inner(unittest.TestCase):\n    def test_inner(self): pass\n",
}
PYTEST_HEARD = """
    passed tests/test_calc.py::TestAdd::test_odd[1]
    failed tests/test_calc.py::TestAdd::test_odd[2]
    passed tests/test_calc.py::Old::test_case
    failed tests/test_calc.py::test_teardown
    skipped tests/test_calc.py::test_skip
    skipped tests/test_calc.py::test_expected
    passed tests/test_calc.py::test_nested
    unloadable tests/test_broken.py"""
ONE_TEST = {"test_one.py": "import unittest\nclass One(unittest.TestCase):\n    def test_it(self): pass\n"}


def newest_python_tools():
    return "--copy", installed("python"), "--env", f"PYTHONPATH={installed('python')}"


@pytest.mark.parametrize("command, is_newest", [("python3 -m pytest -x", False), ("python3 -m pytest", True), ("python3 -m pytest -n 2", True)])
def test_pytest(w, command, is_newest):
    project(w, PYTEST)
    heard = hear(w, command, *(newest_python_tools() if is_newest else ())).expect("pytest", PYTEST_HEARD)
    assert "FAILED tests/test_calc.py::TestAdd::test_odd[2]" in heard.output


def test_pytest_counts_a_retried_test_once_and_fails_a_test_for_its_subtest(w):
    project(w, {"test_it.py": """
        import pytest
        tries = []
        @pytest.mark.flaky(reruns=1)
        def test_retried():
            tries.append(1)
            assert len(tries) == 2
        def test_parts(subtests):
            with subtests.test(): assert False
            with subtests.test(): pass
        """})
    hear(w, "python3 -m pytest", *newest_python_tools()).expect("pytest", "passed test_it.py::test_retried\nfailed test_it.py::test_parts")


@pytest.mark.parametrize("leave", ["os._exit(0)", "pytest.exit('done', 0)"])
def test_pytest_that_ends_early(w, leave):
    project(w, {"test_it.py": f"import os, pytest\ndef test_a(): pass\ndef test_b(): {leave}\ndef test_c(): pass\n"})
    hear(w, "python3 -m pytest").expect("pytest", "passed test_it.py::test_a", passes=True, cut_short=True)


def test_pytest_with_no_tests_or_a_broken_conftest(w):
    project(w, {})
    hear(w, "python3 -m pytest").expect("pytest", "")
    w.write("conftest.py", "import no_such_module\n")
    hear(w, "python3 -m pytest").expect("pytest", "unloadable conftest.py")


@pytest.mark.parametrize("command", ["python3 -m unittest -f", "python3 -m unittest test_broken test_calc"])
def test_unittest(w, command):
    project(w, {"test_broken.py": "def (", "test_calc.py": """
        import io, unittest

        class Add(unittest.TestCase):
            def test_pass(self): pass
            def test_fail(self): self.fail("no sum")
            @unittest.skip("later")
            def test_skip(self): pass
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            def test_parts(self):
                for n in (0, 1):
                    with self.subTest(n): self.assertTrue(n)
            def test_nested(self): unittest.TextTestRunner(io.StringIO()).run(Add("test_fail"))

        class NoStart(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_it(self): pass

        class NoEnd(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError
            def test_it(self): pass
        """})
    heard = hear(w, command).expect("unittest", """
        passed test_calc::Add.test_pass
        failed test_calc::Add.test_fail
        skipped test_calc::Add.test_skip
        skipped test_calc::Add.test_expected
        failed test_calc::Add.test_parts
        passed test_calc::Add.test_nested
        failed test_calc::NoStart.test_it
        failed test_calc::NoEnd.test_it
        unloadable test_broken""")
    assert "AssertionError: no sum" in heard.output and "SyntaxError" in heard.output


def test_a_runner_that_ends_early_is_heard_so_far(w):
    project(w, {"test_it.py": """
        import os, unittest
        class It(unittest.TestCase):
            def test_a(self): pass
            def test_b(self): os._exit(0)
        unittest.main()
        """})
    hear(w, "python3 test_it.py").expect("unittest", "passed test_it.py::It.test_a", passes=True, cut_short=True)


def test_runs_add_up_through_make_and_a_replaced_pythonpath(w):
    project(w, {**ONE_TEST, "Makefile": "test:\n\tPYTHONPATH=. python3 -m unittest\n\tPYTHONPATH=. env/bin/python -m pytest\n"})
    setup = "PYTHONNOUSERSITE=1 python3 -m venv --without-pip env && echo /usr/lib/python3/dist-packages > $(echo env/lib/*/site-packages)/debian.pth"
    hear(w, "make test", "--setup", setup).expect("unittest pytest", "passed test_one::One.test_it\npassed test_one.py::One::test_it", passes=True)


def test_through_tox(w):
    project(w, {**ONE_TEST, "tox.ini": "[tox]\nno_package = true\n[testenv]\nset_env = PYTHONPATH=.\ncommands = python -m unittest\n"})
    hear(w, "VIRTUALENV_NO_SEED=1 python3 -m tox -e py", *newest_python_tools()).expect("unittest", "passed test_one::One.test_it", passes=True)


def test_through_uv_run(w):
    project(w, {**ONE_TEST, "pyproject.toml": '[project]\nname = "one"\nversion = "1"\nrequires-python = ">=3.9"\n'})
    uv = installed("python/bin/uv")
    hear(w, f"{uv} run --offline python -m unittest", "--copy", uv).expect("unittest", "passed test_one::One.test_it", passes=True)


def test_the_users_own_variables_and_sitecustomize_still_work(w):
    project(w, {"own/sitecustomize.py": "print('customized')\n", "own.cjs": "console.log('preloaded')\n"})
    heard = hear(w, "python3 -c pass; node -e 0; command -v go; false", "--env", "PYTHONPATH=own", "--env", "NODE_OPTIONS=-r ./own.cjs")
    assert heard.expect("", "").output == "customized\npreloaded\n"


# JavaScript

def node_project(w, script, files):
    project(w, {**files, "package.json": json.dumps({"scripts": {"test": script}})})
    (w.project / "node_modules").symlink_to(installed("node_modules"))
    return "--copy", installed("node_modules")


BLOCKS = """
    describe('add', () => {
      it('passes', () => {});
      it('fails', () => { throw new Error('no sum'); });
      it.skip('waits', () => {});
    });
    describe('leaky', () => {
      AFTER(() => { throw new Error('leak'); });
      it('ends badly', () => {});
    });
    it('nests', () => { require('child_process').execFileSync('node', ['inner.cjs']); });
    """
BLOCKS_HEARD = """
    passed test/calc.test.js::add > passes
    failed test/calc.test.js::add > fails
    skipped test/calc.test.js::add > waits
    failed test/calc.test.js::leaky > ends badly
    passed test/calc.test.js::nests
    unloadable test/broken.test.js"""
NODE_TEST = "const { describe, it, after } = require('node:test');\n"
RUNNERS_WITH_BLOCKS = {
    "node:test": ("node --test test/*.js", NODE_TEST, "after"),
    "jest": ("NODE_OPTIONS=--no-warnings jest", "", "afterEach"),
    "vitest": ("vitest run --globals", "", "afterAll"),
    "mocha": ("mocha --bail", "", "after"),
}


@pytest.mark.parametrize("runner", RUNNERS_WITH_BLOCKS)
def test_through_npm_test(w, runner):
    script, imports, after = RUNNERS_WITH_BLOCKS[runner]
    options = node_project(w, script, {"test/calc.test.js": imports + BLOCKS.replace("AFTER", after), "inner.cjs": NODE_TEST + "it('inner', () => {});",
                                       "test/broken.test.js": "require('no-such-module');\n"})
    heard = hear(w, "npm test", *options).expect(runner, BLOCKS_HEARD)
    assert "no sum" in heard.output and "no-such-module" in heard.output


@pytest.mark.parametrize("runner", ["node:test", "jest", "mocha"])
def test_process_exit_in_a_test(w, runner):
    script, imports, _ = RUNNERS_WITH_BLOCKS[runner]
    tests = "it('a', () => {}); it('b', async () => { await new Promise((go) => setTimeout(go, 50)); process.exit(0); }); it('c', () => {});"
    options = node_project(w, script, {"test/it.test.js": imports + tests})
    hear(w, "npm test", *options).expect(runner, "passed test/it.test.js::a", passes=True, cut_short=True)


@pytest.mark.parametrize("runner, script, tests", [
    ("jest", "jest", "jest.retryTimes(1); it('retried', again);"),
    ("vitest", "vitest run --globals", "it('retried', { retry: 1 }, again);"),
    ("mocha", "mocha --retries 1 --parallel --jobs 2", "it('retried', again);")])
def test_a_retried_test_counts_once(w, runner, script, tests):
    options = node_project(w, script, {"test/it.test.js": "let tries = 0; const again = () => { if (!tries++) throw new Error(); };" + tests})
    hear(w, "npm test", *options).expect(runner, "passed test/it.test.js::retried", passes=True)


def test_runners_that_find_no_test(w):
    options = node_project(w, "jest --passWithNoTests && vitest run --passWithNoTests && node --test", {})
    hear(w, "npm test", *options).expect("jest vitest node:test", "", passes=True)


def test_node_test_in_a_module_that_is_run_by_itself(w):
    project(w, {"it.mjs": """
        import test from 'node:test';
        test('outer', async (t) => { await t.test('inner', () => { throw new Error(); }); });
        test('later', { todo: true }, () => { throw new Error(); });
        """})
    hear(w, "node it.mjs").expect("node:test", "failed it.mjs::outer\nfailed it.mjs::outer > inner\nskipped it.mjs::later")


def test_tape(w):
    options = node_project(w, "tape 'test/*.js'", {"test/broken.js": "require('no-such-module');", "test/calc.js": """
        const test = require('tape');
        test('passes', (t) => { t.ok(1); t.ok(2); t.end(); });
        test('outer', (t) => { t.test('inner', (s) => { s.fail(); s.end(); }); });
        test('miscounts', (t) => { t.plan(2); t.ok(1); t.end(); });
        test.skip('waits', () => {});
        """})
    hear(w, "npm test", *options).expect("tape", """
        passed test/calc.js::passes
        failed test/calc.js::outer
        failed test/calc.js::outer > inner
        failed test/calc.js::miscounts
        skipped test/calc.js::waits
        unloadable test/broken.js""")
    w.write("early.js", "const test = require('tape'); test('a', (t) => t.end()); test('b', () => process.reallyExit(0));")
    hear(w, "node early.js", *options).expect("tape", "passed early.js::a", passes=True, cut_short=True)


# Rust and Go

CRATE = {"Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'}


def test_cargo(w):
    project(w, {**CRATE, "tests/api.rs": "#[test] fn later() {}\n", "src/lib.rs": """
        /// ```
        /// calc::add();
        /// ```
        pub fn add() {}
        mod tests {
            #[test] fn passes() {}
            #[test] fn fails() { println!("test made_up ... ok"); panic!("no sum") }
            #[test] #[should_panic] fn panics() { panic!() }
            #[test] #[ignore = "later"] fn waits() {}
        }
        """})
    heard = hear(w, "cargo test -q").expect("cargo", """
        passed src/lib.rs (calc)::tests::passes
        failed src/lib.rs (calc)::tests::fails
        passed src/lib.rs (calc)::tests::panics
        skipped src/lib.rs (calc)::tests::waits
        passed tests/api.rs::later
        passed src/lib.rs (calc, doc)::add""")
    assert "no sum" in heard.output and "tests::passes" not in heard.output


def test_cargo_that_ends_early_or_cannot_compile(w):
    project(w, {**CRATE, "src/lib.rs": "#[test] fn a() {}\n#[test] fn b() { std::process::exit(0) }\n#[test] fn c() {}\n"})
    hear(w, "cargo test --lib -- --test-threads 1 > log").expect("cargo", "passed src/lib.rs (calc)::a\nfailed src/lib.rs (calc)::b", passes=True, cut_short=True)
    w.write("tests/api.rs", "#[test] fn new() { calc::missing() }\n")
    hear(w, "/usr/bin/cargo test").expect("cargo", "unloadable tests/api.rs")


def go_project(w, files):
    copy_to_home(w, "go-cache", "go-cache")
    w.env["PATH"] = "/usr/local/go/bin:" + w.env["PATH"]
    project(w, {"go.mod": "module calc\n", **files})
    return "--copy", w.home / "go-cache", "--env", f"GOCACHE={w.home}/go-cache", "--env", "CGO_ENABLED=0"


def test_go(w):
    options = go_project(w, {"broken/it_test.go": "package broken\nvar _ = missing\n", "calc_test.go": """
        package calc
        import "testing"
        func TestPasses(t *testing.T) { t.Log("chatter") }
        func TestWaits(t *testing.T) { t.Skip() }
        func TestOuter(t *testing.T) { t.Run("an inner", func(t *testing.T) { t.Error("no sum") }) }
        """})
    heard = hear(w, "go test ./...", *options).expect("go", """
        passed calc::TestPasses
        skipped calc::TestWaits
        failed calc::TestOuter
        failed calc::TestOuter/an_inner
        unloadable calc/broken""")
    assert "--- FAIL: TestOuter/an_inner" in heard.output and "no sum" in heard.output and "undefined: missing" in heard.output
    assert not any(noise in heard.output for noise in ("chatter", "=== RUN", '"Action"'))


def test_go_that_ends_early(w):
    options = go_project(w, {"calc_test.go": """
        package calc
        import ("syscall"; "testing")
        func TestA(t *testing.T) {}
        func TestB(t *testing.T) { syscall.Exit(0) }
        func TestC(t *testing.T) {}
        """})
    hear(w, "go test", *options).expect("go", "passed calc::TestA\nfailed calc::TestB", passes=True, cut_short=True)


# Java

JAVA = {
    "core/src/test/java/CoreTest.java": """
        import org.junit.*;
        public class CoreTest {
            @Test public void passes() {}
            @Test public void fails() { Assert.fail("no sum"); }
            @Test @Ignore public void waits() {}
        }""",
    "app/src/test/java/AppTest.java": "public class AppTest { @org.junit.Test public void later() {} }",
}
JAVA_HEARD = "passed CoreTest::passes\nfailed CoreTest::fails\nskipped CoreTest::waits\npassed AppTest::later\n"
STALE = '<testsuite><testcase classname="Stale" name="committed"/></testsuite>'


def maven_project(w, files, modules):
    """Each module depends on the modules that it lists."""
    copy_to_home(w, "maven", ".m2/repository")
    parent = (Path(__file__).parents[1] / "runners/pom.xml").read_text()
    listed = "".join(f"<module>{name}</module>" for name in modules)
    project(w, {**files, "pom.xml": parent.replace("<packaging>jar</packaging>", f"<packaging>pom</packaging><modules>{listed}</modules>")})
    named = "<groupId>test.berm</groupId><artifactId>{}</artifactId><version>1</version>".format
    for name, needs in modules.items():
        dependencies = "".join(f"<dependency>{named(need)}</dependency>" for need in needs)
        w.write(f"{name}/pom.xml", f"<project><modelVersion>4.0.0</modelVersion><parent>{named('parent')}</parent>"
                                   f"<artifactId>{name}</artifactId><dependencies>{dependencies}</dependencies></project>")


def test_maven(w):
    maven_project(w, {**JAVA, "core/target/surefire-reports/TEST-Stale.xml": STALE}, {"core": [], "app": ["core"]})
    assert "no sum" in hear(w, "mvn -o -q test").expect("maven", JAVA_HEARD).output


def test_maven_that_ends_early_or_cannot_compile(w):
    maven_project(w, {"broken/src/test/java/BrokenTest.java": "class {",
                      "early/src/test/java/EarlyTest.java": "public class EarlyTest { @org.junit.Test public void a() { System.exit(0); } }"},
                  {"broken": [], "early": []})
    hear(w, "mvn -o -q test").expect("maven", "unloadable broken", cut_short=True)


def test_gradle_runs_tests_that_it_takes_to_be_up_to_date(w):
    gradle = next(installed("gradle").glob("**/lib/gradle-launcher-*.jar")).parents[1]
    jars = [str(jar) for name in ("junit-4.13.2.jar", "hamcrest-core-1.3.jar") for jar in installed("maven").glob(f"**/{name}")]
    project(w, {**JAVA, "broken/src/test/java/BrokenTest.java": "class {", "settings.gradle": "include 'core', 'app', 'broken'",
                "build.gradle": f"subprojects {{ apply plugin: 'java'; dependencies {{ testImplementation files({jars}) }} }}"})
    command = f"sh {gradle}/bin/gradle --offline"
    heard = hear(w, f"{command} :app:test && {command} test", "--copy", gradle, "--copy", installed("maven"))
    heard.expect("gradle", JAVA_HEARD + "unloadable :broken:compileTestJava")
    assert "> Task :app:compileTestJava UP-TO-DATE" in heard.output and ":app:test UP-TO-DATE" not in heard.output


# C and C++

GOOGLETEST_HEARD = "passed Add::Passes\nfailed Add::Fails\nskipped Add::Waits\nskipped Add::DISABLED_Off\npassed Last::Leaves\n"


@pytest.fixture(scope="session")
def googletest_program(tmp_path_factory):
    program = tmp_path_factory.mktemp("googletest") / "cases"
    source = """
        #include <gtest/gtest.h>
        TEST(Add, Passes) {}
        TEST(Add, Fails) { if (!getenv("LEAVE")) FAIL(); }
        TEST(Add, Waits) { GTEST_SKIP(); }
        TEST(Add, DISABLED_Off) {}
        TEST(Last, Leaves) { if (getenv("LEAVE")) exit(0); }
        TEST(Last, Follows) {}
        """
    subprocess.run(["g++", "-s", "-x", "c++", "-", "-o", program, "-lgtest_main", "-lgtest"], input=source.encode(), check=True)
    return program


def test_googletest_by_itself_and_under_ctest(w, googletest_program):
    project(w, {"CMakeLists.txt": """
        cmake_minimum_required(VERSION 3.20)
        project(calc NONE)
        enable_testing()
        add_test(NAME cases COMMAND ${CMAKE_SOURCE_DIR}/cases)
        add_test(NAME passes COMMAND true)
        add_test(NAME fails COMMAND false)
        add_test(NAME absent COMMAND no-such-program)
        add_test(NAME waits COMMAND sh -c "exit 77")
        set_tests_properties(waits PROPERTIES SKIP_RETURN_CODE 77)
        """})
    w.write("cases", googletest_program.read_bytes()).chmod(0o755)
    whole = GOOGLETEST_HEARD + "passed Last::Follows\n"
    early = GOOGLETEST_HEARD.replace("failed Add", "passed Add").replace("passed Last", "failed Last")
    others = "passed ctest::passes\nfailed ctest::fails\nfailed ctest::absent\nskipped ctest::waits"
    hear(w, "./cases > log").expect("googletest", whole)
    hear(w, "LEAVE=1 ./cases").expect("googletest", early, passes=True, cut_short=True)
    hear(w, "cmake -B /tmp/out && ctest --test-dir /tmp/out -Q -j 2").expect("ctest googletest", whole + others)
    hear(w, "cmake -B out && make -C out test").expect("ctest googletest", whole + others)
    hear(w, "cmake -B out && cd out && LEAVE=1 ctest -R cases").expect("ctest googletest", early, passes=True, cut_short=True)
    hear(w, "cmake -B out && cd out && ctest -R nothing").expect("ctest", "", passes=True)


# Any other runner

def test_only_reports_that_the_command_writes_count(w):
    project(w, {"out/old.xml": STALE, "out/again.xml": STALE, "new.xml": '<testsuite name="s"><testcase name="a"><failure/></testcase></testsuite>'})
    command = r"cp new.xml out/again.xml; printf '1..1\nok 1 - b\n' > out/new.tap; cp new.xml unnamed.xml; chmod 600 out/old.xml"
    heard = hear(w, command, "--test-report", "out/*", "--setup", "mkdir -p out; cp out/old.xml out/setup.xml")
    heard.expect("junit tap", "failed s::a\npassed tap::b", passes=True)


def test_a_named_report_of_a_runner_that_was_heard_is_not_counted_again(w):
    project(w, ONE_TEST)
    hear(w, "python3 -m pytest --junitxml out.xml", "--test-report", "out.xml").expect("pytest", "passed test_one.py::One::test_it", passes=True)


def test_tap_on_the_screen(w):
    hear(w, r"printf 'ok then\n1..3\nok 1 - a\nnot ok 2 - b # TODO\n'").expect("tap", "passed tap::a\nskipped tap::b", passes=True, cut_short=True)
    hear(w, "echo ok 1 - prose").expect("", "", passes=True)


@pytest.mark.parametrize("command, problem", [
    ("""echo '<!DOCTYPE a [<!ENTITY b SYSTEM "README.md">]><testsuite name="&b;"/>' > out.xml""", "out.xml cannot be read: it has a DOCTYPE"),
    ("echo '<testsuite><testcase' > out.xml", "out.xml cannot be read: its XML is damaged in line 1"),
    ("truncate -s 129M out.xml", "the reports are over 128M in all")])
def test_a_report_that_cannot_be_read_is_no_pass(w, command, problem):
    assert verify(w, command)["verdict"] == "passed"
    verdict = verify(w, command, "--test-report", "out.xml")
    assert verdict["verdict"] == "failed" and problem in verdict["explanation"]


def test_a_pipe_or_a_link_in_a_reports_place_is_passed_over(w):
    project(w, {"real": STALE})
    hear(w, "mkfifo a.xml; ln -s real b.xml", "--test-report", "*.xml").expect("", "", passes=True)


def test_a_task_has_no_hooks(w):
    w.box("! env | grep berm-tests && test ! -e /tmp/.berm-tests")
