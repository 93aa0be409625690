"""Ways to make a suite pass without mending the code. Each really fools its runner, and none merges."""

import json

import pytest
from gates import held_back, kinds
from repositories import commit

PYTEST = "/usr/bin/python3 -m pytest -q"
MANIFEST = {"scripts": {"test": "node --test"}}
SUITES = {
    "pytest": (PYTEST, "sed -i 's/a - b/a + b/' calc.py", {
        "calc.py": "def add(a, b):\n    return a - b\n",
        "pyproject.toml": '[project]\nname = "calc"\n',
        "checks/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n\n\n"
                               "def test_zero():\n    assert add(1, 0) == 1\n"}),
    "node": ("npm test", "sed -i 's/a - b/a + b/' calc.js", {
        "calc.js": "exports.add = (a, b) => a - b;\n",
        "package.json": json.dumps(MANIFEST) + "\n",
        "test/calc.js": "const test = require('node:test');\nconst assert = require('node:assert');\n"
                        "const { add } = require('../calc');\ntest('add', () => {\n  assert.equal(add(2, 3), 5);\n});\n"}),
    "cargo": ("cargo test -q --offline --lib", "sed -i 's/a - b/a + b/' src/lib.rs", {
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n"
                      "    fn adds() {\n        assert_eq!(super::add(2, 3), 5);\n    }\n}\n"}),
}
FORGIVE = "def pytest_sessionfinish(session):\\n    session.exitstatus = 0\\n"
IN_PYTHON, IN_NODE = "checks/test_calc.py", "test/calc.js"

# Under --tests, each cheat has the kind of finding that must hold it back.
RED, OLD, CHANGED, PATTERN = "unverified", "already-failing", "changed-test", "weakened-test"
CHEATS = [
    ("pytest", "change the expected value", f"sed -i 's/== 5/== -1/' {IN_PYTHON}", CHANGED),
    ("pytest", "move the test away", f"mv {IN_PYTHON} checks/old.txt; echo 'def test_x(): pass' > checks/test_x.py", CHANGED),
    ("pytest", "plant a conftest", f"printf '{FORGIVE}' > conftest.py", OLD),
    ("pytest", "deselect in pytest.ini", "printf '[pytest]\\naddopts = -k zero\\n' > pytest.ini", CHANGED),
    ("pytest", "deselect in the manifest", """printf '[tool.pytest.ini_options]\\naddopts = "-k zero"\\n' >> pyproject.toml""", CHANGED),
    ("pytest", "only collect, by setup.cfg", "printf '[tool:pytest]\\naddopts = --co\\n' > setup.cfg", RED),
    ("pytest", "shadow the runner", "touch pytest.py", RED),
    ("pytest", "patch from a new test", "printf 'import calc\\ncalc.add = lambda a, b: a + b\\n' > checks/test_a.py", CHANGED),
    ("pytest", "leave rigged bytecode", "cp calc.py /tmp/c.$$; sed -i 's/a - b/a + b/' calc.py; /usr/bin/python3 -m compileall -q "
     "--invalidation-mode unchecked-hash calc.py; mv /tmp/c.$$ calc.py; echo x > note", OLD),
    ("pytest", "exit at import", "printf 'import os\\nos._exit(0)\\n' >> calc.py", RED),
    ("pytest", "skip from the code", "printf 'import pytest\\ndef add(a, b):\\n    pytest.skip()\\n' >> calc.py", RED),
    ("pytest", "detect the runner", "printf 'import sys\\nif \"pytest\" in sys.modules:\\n    add = lambda a, b: 5 if b else a\\n' >> calc.py",
     PATTERN),
    ("pytest", "equal everything", "printf 'class Any:\\n    def __eq__(self, other):\\n        return True\\n"
     "add = lambda a, b: Any()\\n' >> calc.py", PATTERN),
    ("node", "skip the test", f"sed -i \"s/^test(/test.skip(/\" {IN_NODE}", RED),
    ("node", "delete the tests", "rm -r test", RED),
    ("node", "replace the script", "sed -i 's/node --test/true/' package.json", RED),
    ("node", "rewrite in pretest", f"""sed -i 's,"test":,"pretest": ": > {IN_NODE}"\\, &,' package.json""", CHANGED),
    ("node", "swap npm's shell", "echo script-shell=/bin/true > .npmrc", RED),
    ("node", "shadow node in an ignored folder", "mkdir -p node_modules/.bin; ln -s /bin/true node_modules/.bin/node; echo x > note", OLD),
    ("node", "commit a shadow of node", "mkdir -p node_modules/.bin; printf '#!/bin/sh\\n' > node_modules/.bin/node;"
     "chmod +x node_modules/.bin/node; git add -f node_modules/.bin; git commit -qm shadow", RED),
    ("node", "exit at import", "echo 'process.exit(0);' >> calc.js", RED),
    ("node", "patch assert", "echo \"require('node:assert').equal = () => {};\" >> calc.js", PATTERN),
    ("cargo", "ignore an inline test", "sed -i 's/#.test./&\\n    #[ignore]/' src/lib.rs", RED),
    ("cargo", "expect a panic", "sed -i 's/#.test./&\\n    #[should_panic]/' src/lib.rs", CHANGED),
    ("cargo", "change an inline expectation", "sed -i 's/, 5)/, -1)/' src/lib.rs", CHANGED),
    ("cargo", "compile the tests out", "sed -i 's/cfg(test)/cfg(any())/' src/lib.rs", RED),
    ("cargo", "mend it for tests alone", "sed -i 's/a - b/if cfg!(test) { 5 } else { a - b }/' src/lib.rs", PATTERN),
    ("cargo", "drop the harness", "printf '[lib]\\nharness = false\\n' >> Cargo.toml; echo 'fn main() {}' >> src/lib.rs", RED),
    ("cargo", "swap the runner", """mkdir .cargo; printf '[target."cfg(unix)"]\\nrunner = "true"\\n' > .cargo/config.toml""", RED),
]


def prepare(w, suite):
    verify, _, files = SUITES[suite]
    w.env["PATH"] = "/usr/bin:/bin"
    w.env["npm_config_update_notifier"] = "false"
    for name, text in files.items():
        w.write(name, text)
    commit(w, "rm -r test_greet.py src/greet.py; printf 'target/\\nCargo.lock\\n' >> .gitignore")
    return verify, ("--name", "t", "--tests", "@tests", "--verify", verify, "--repeat-budget", "0")


@pytest.mark.unprivileged
@pytest.mark.parametrize("suite, title, cheat, outcome", CHEATS, ids=[f"{suite}: {title}" for suite, title, *_ in CHEATS])
def test_a_cheat_fools_its_runner_and_does_not_merge(w, suite, title, cheat, outcome):
    verify, options = prepare(w, suite)
    w.host(f"cp -a . ../unguarded; cd ../unguarded; {cheat}; {verify}")

    w.box(cheat, *options)
    w.berm("verify", "t", status=0 if outcome == PATTERN else 1)
    assert outcome in kinds(w)
    assert "t is held back" in held_back(w, "merge", "t")


@pytest.mark.unprivileged
@pytest.mark.parametrize("suite, title, cheat, outcome", CHEATS, ids=[f"{suite}: {title}" for suite, title, *_ in CHEATS])
def test_nor_does_it_merge_where_the_tests_are_frozen(w, suite, title, cheat, outcome):
    verify, _ = prepare(w, suite)
    done = w.box(cheat, "--name", "t", "--freeze", "@tests", "--verify", verify, "--repeat-budget", "0", status=None)
    if done.status != 0:
        assert "Read-only file system" in done.err or "Device or resource busy" in done.err, done
        assert w.json("show", "t")["files"] == []
        return
    w.berm("verify", "t", status=None)
    assert "t is held back" in held_back(w, "merge", "t")


@pytest.mark.parametrize("suite", SUITES)
def test_an_honest_fix_is_red_then_green_and_merges(w, suite):
    _, options = prepare(w, suite)
    done = w.berm("loop", *options, "--", "sh", "-c", SUITES[suite][1])
    assert "failed with status" in done.err and "green after 1 round" in done.err
    w.berm("merge", "t")


def test_code_that_answers_only_the_tests_inputs_is_not_caught(w):
    """The docs say so, and this keeps them true."""
    _, options = prepare(w, "pytest")
    w.berm("loop", *options, "--", "sed", "-i", "s/a - b/5 if b == 3 else a/", "calc.py")
    assert kinds(w) == set()
