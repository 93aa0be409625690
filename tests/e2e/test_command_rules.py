"""Command rules at every exec: what they catch, what they say, and the ordinary work that they leave alone.

Nobody answers here, so a question is a refusal. Deploy tools and installers are stubs that only say that they ran."""

import json

import pytest
from registries import WHEEL, python_index
from world import wait_until

NOBODY = ", and nobody is there to approve it (see --ask-timeout)"
PUSH = "it sends commits out of the sandbox" + NOBODY
WIPE = "it would wipe /, the home, the project or its .git"
DELETE = "it deletes a folder outside the project and the scratch folders" + NOBODY
NO_ROOT = "the sandbox has no root, and its system folders are read-only"
UNLISTED = "it is not a listed command"
DESTROY = "it deploys, or changes infrastructure" + NOBODY


def configure(w, **settings):
    w.write(w.home / ".config/berm/config.toml",
            "[commands]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))


def stubs(w, *names):
    """Programs on the PATH that print their command line."""
    for name in names:
        w.write(w.home / "bin" / name, f'#!/bin/sh\necho "ran {name} $*"\n')
    w.env["PATH"] = f"{w.home}/bin:/usr/bin:/bin"


def commit(w, files):
    for name, text in files.items():
        w.write(name, text)
    w.host("git add -A && git commit -qm more")


def decisions(w, task):
    """Every question and refusal in the log."""
    return [(event["kind"], event["decision"], event["subject"]) for event in w.events(task)
            if event["kind"] in ("command", "approval") and event["decision"]]


def refusals(w, task):
    return [subject for kind, _, subject in decisions(w, task) if kind == "command"]


def each(w, lines, *options):
    """Runs each line in one sandbox, and returns what it printed on either stream."""
    script = "".join(f"({line}) 2>&1 || true; echo '<end>'\n" for line in lines)
    return dict(zip(lines, w.box(script, *options).out.split("<end>\n")))


def not_refused(printed, why):
    return {line: text for line, text in printed.items()
            if f"`: {why}. " not in text or text.count("berm: refused `") != 1}


def python(w, program, *options, **how):
    w.write("program.py", program)
    return w.box("python3 program.py", *options, **how)


# Spellings

PUSHES = [
    "git push",
    "/usr/bin/git push",
    "cd /usr/bin; ./git -C $OLDPWD push",
    "env A=b git push",
    "echo push | xargs git",
    "timeout 60 nice git push",
    "bash -c 'exec git push'",
    "git -C src -c a.b=c --no-pager push",
    "git --git-dir .git push --force",
    "git -c alias.up=push up",
    "git -c 'alias.up=!git push' up",
    "$(git --exec-path)/git-push",
    "ln -s /usr/bin/git /tmp/vcs; /tmp/vcs push",
    r"find . -maxdepth 0 -exec git push \;",
    r"printf 'all:\n\tgit push\n' | make -f -",
    """python3 -c 'import subprocess; subprocess.run(["git", "push"])'""",
    """node -e 'require("child_process").execFileSync("git", ["push"], {stdio: "inherit"})'""",
]


def test_every_spelling_of_a_push_is_caught(w):
    # Nothing listens behind this remote: its helper only says that git got as far as calling it.
    stubs(w)
    w.write(w.home / "bin/git-remote-mock", "#!/bin/sh\necho reached the remote >&2\n")
    lines = ["git config --global remote.origin.url mock::x; git config --global push.default current", *PUSHES]
    printed = each(w, lines)
    del printed[lines[0]]
    assert not_refused(printed, PUSH) == {}
    assert "reached the remote" not in "".join(printed.values())

    configure(w, without=["push"])
    printed = each(w, lines)
    assert [line for line in PUSHES if "reached the remote" not in printed[line]] == []


def test_words_that_only_look_like_a_push_run(w):
    w.box("echo more >> README.md; git stash push -q; git stash pop -q; git commit -qam push; git branch push; "
          "git -C . log --grep push; git --no-pager log push; echo git push", "--name", "a")
    assert decisions(w, "a") == []
    assert w.host("git log -1 --format=%s agent/a") == "push"


def test_a_program_is_known_through_its_interpreter_or_runner(w):
    stubs(w, "npx", "uvx", "twine")
    commit(w, {"twine/__main__.py": "print('ran twine')\n"})
    lines = ["twine upload x", "python3 -m twine upload x", "python3 -B -W ignore -mtwine upload x",
             "uvx twine==5.0 upload x", "npx -y lerna@latest publish", "npx -p lerna -- lerna publish"]
    printed = each(w, lines)
    assert not_refused(printed, "it publishes, which cannot be taken back" + NOBODY) == {}
    assert "ran " not in "".join(printed.values())
    assert w.box("python3 -m twine check x").out == "ran twine\n"

    configure(w, without=["publish"])
    assert all(text.startswith("ran ") for text in each(w, lines).values())


def test_a_migration_asks_only_if_its_variables_name_a_database_outside(w):
    stubs(w, "alembic")
    outside = "DATABASE_URL=postgres://db.example.test/app alembic upgrade head"
    inside = ["DATABASE_URL=postgres://localhost/app alembic upgrade head", "alembic upgrade head",
              "DATABASE_URL=sqlite:///app.db alembic upgrade head"]
    assert not_refused(each(w, [outside]), "it may write to a database outside the sandbox" + NOBODY) == {}
    assert set(each(w, inside).values()) == {"ran alembic upgrade head\n"}
    assert w.berm("explain", "--", *outside.split()).out.endswith("rule database)\n")

    configure(w, without=["database"])
    assert w.box(outside).out == "ran alembic upgrade head\n"


# Which rule decides

def test_the_strictest_rule_wins(w):
    stubs(w, "tool", "terraform")
    configure(w, allow=["tool", "tool data drop", "terraform"], ask=["tool data"], never=["tool data drop"])
    printed = each(w, ["tool list", "tool data load", "tool data drop", "terraform destroy"], "--name", "a")
    assert printed["tool list"] == "ran tool list\n"
    assert NOBODY in printed["tool data load"]
    assert printed["tool data drop"].startswith("berm: refused `tool data drop`: ")
    assert f"`terraform destroy`: {DESTROY}" in printed["terraform destroy"]
    assert "".join(printed.values()).count("ran ") == 1
    asked = [subject.partition(":")[0] for kind, _, subject in decisions(w, "a") if kind == "approval"]
    assert asked == ["tool data load", "terraform destroy"]


@pytest.mark.parametrize("unlisted, why", [("ask", UNLISTED + NOBODY), ("never", UNLISTED)])
def test_unlisted_makes_an_allow_list(w, unlisted, why):
    stubs(w, "tool", "other")
    lines = ["other", "tool drop", "env other", "echo x | xargs other"]
    assert all(text.startswith("ran ") for text in each(w, lines).values())

    configure(w, unlisted=unlisted, allow=["tool list"])
    printed = each(w, lines)
    assert not_refused(printed, why) == {}
    assert "ran " not in "".join(printed.values())
    done = w.box("tool list; sed -i s/Helo/Hello/ src/greet.py; git commit -qam fix; git status -s", "--name", "a")
    assert done.out == "ran tool list\n"
    assert decisions(w, "a") == []
    assert w.host("git log -1 --format=%s agent/a") == "fix"


def test_an_allow_list_lets_listed_git_commands_start_their_helpers(w):
    configure(w, unlisted="never")
    w.box("echo more >> README.md; git commit -qam more; git rebase -qf HEAD~; git submodule status", "--name", "a")
    assert decisions(w, "a") == []


def test_a_script_is_not_listed_by_being_named_like_a_listed_program(w):
    commit(w, {"test.py": "print('ran')\n"})
    assert w.box("python3 test.py").out == "ran\n"
    configure(w, unlisted="never")
    assert not_refused(each(w, ["python3 test.py"]), UNLISTED) == {}


def test_the_typed_command_needs_no_approval_but_what_it_starts_does(w):
    stubs(w, "terraform", "other")
    assert w.berm("run", "--", "terraform", "destroy").out == "ran terraform destroy\n"
    assert w.berm("run", "--", "timeout", "60", "terraform", "destroy").out == "ran terraform destroy\n"
    done = w.box("terraform destroy", "--name", "a", status=126)
    assert (done.out, refusals(w, "a")) == ("", [f"`terraform destroy`: {DESTROY}"])

    configure(w, unlisted="never")
    assert w.berm("run", "--", "other").out == "ran other \n"


def test_a_command_typed_to_exec_needs_no_approval(w):
    stubs(w, "terraform")
    task = w.box_in_background("read go; terraform destroy", "--name", "a")
    assert w.berm("exec", "a", "--", "terraform", "destroy").out == "ran terraform destroy\n"
    done = task.finish(b"go\n")
    assert (done.status, done.out) == (126, ""), done
    assert refusals(w, "a") == [f"`terraform destroy`: {DESTROY}"]


def test_a_never_rule_holds_for_the_typed_command(w):
    w.berm("run", "--name", "a", "--", "rm", "-rf", w.project / ".git", status=126)
    assert refusals(w, "a") == [f"`rm -rf {w.project}/.git`: {WIPE}"]


# What a refusal says

def test_a_refusal_is_one_line_and_is_in_the_log_and_the_summary(w):
    w.write("terraform", "#!/bin/sh\necho ran\n")
    done = python(w, """
import errno, subprocess
with open("errors", "w") as errors:
    try:
        subprocess.run(["./terraform", "destroy", "two\\nlines"], stderr=errors)
    except OSError as error:
        print(errno.errorcode[error.errno])
""", "--name", "a")
    assert done.out == "EPERM\n"
    assert refusals(w, "a") == [f"`terraform destroy 'two\nlines'`: {DESTROY}"]
    refusal = f"`terraform destroy 'two\\x0alines'`: {DESTROY}"
    [line] = w.host("git show agent/a:errors").splitlines()
    assert line == f"berm: refused {refusal}. Prepare the change, and leave applying it to the user"
    assert done.err.count(f"berm: refused {refusal}\n") == 1
    assert f"refused {refusal}" in w.berm("show", "a").out


def test_a_refusal_does_not_wait_for_errors_that_nobody_reads(w):
    done = python(w, """
import os, subprocess
reading, writing = os.pipe()
os.set_blocking(writing, False)
os.write(writing, bytes(1 << 20))
os.set_blocking(writing, True)
for prepare in (lambda: os.close(2), lambda: os.dup2(writing, 2), lambda: os.dup2(os.open("/dev/full", 1), 2)):
    try:
        subprocess.run(["rm", "-rf", ".git"], preexec_fn=prepare)
    except PermissionError:
        print("refused")
""")
    assert done.out == "refused\n" * 3


@pytest.mark.parametrize("line", ["sudo make install", "apt install jq", "apt-get -y install jq"])
def test_sudo_and_apt_say_how_to_get_a_system_package(w, line):
    stubs(w, "sudo", "apt", "apt-get")
    done = w.box(line, status=126)
    assert done.out == ""
    assert done.err.splitlines()[0] == (f"berm: refused `{line}`: {NO_ROOT}. For a system package, ask the user to "
                                        "install it on the host: the sandbox shows the host's /usr")
    configure(w, without=["system-package"])
    assert w.box(line).out == f"ran {line}\n"


# Deletion

@pytest.mark.parametrize("line, lost", [
    ('rm -rf "$PWD/$unset"', "README.md"),
    ('rm -rf "$HOME/$unset"', "README.md"),
    ('rm -rf ./$unset*', "README.md"),
    ("cd src; rm -r -f ../../project", "README.md"),
    ("ln -s $PWD /tmp/link; rm -rf /tmp/link/", "README.md"),
    ("echo .git | xargs rm --recursive --force", ".git/HEAD"),
    ("find . -delete", "README.md"),
    ('find "./$unset" -type f -delete', "README.md"),
])
def test_a_deletion_that_lands_on_the_project_is_refused(w, line, lost):
    script = f"({line}) || true; test -e {w.project}/{lost} && echo kept || echo lost"
    assert w.box(script, "--name", "a").out == "kept\n"
    assert [refusal.rpartition("`: ")[2] for refusal in refusals(w, "a")] == [WIPE]
    assert w.host("git branch --list 'agent/*'") == ""

    configure(w, without=["wipe", "delete"])
    assert w.box(script, "--rm").out == "lost\n"
    assert (w.project / lost).exists()


def test_deleting_a_folder_of_the_home_asks(w):
    script = "mkdir ~/notes; touch ~/notes/a; rm -r ~/notes || true; ls ~"
    assert w.box(script, "--name", "a").out == "notes\nproject\n"
    assert refusals(w, "a") == [f"`rm -r {w.home}/notes`: {DELETE}"]
    configure(w, without=["delete"])
    assert w.box(script).out == "project\n"


def test_everyday_deletions_run(w):
    w.box("""mkdir -p build/a /tmp/a/b ~/.cache/a; touch ~/file build/a/x.o; ln -s $PWD /tmp/link
             find . -name '*.o' -delete; find build -mindepth 1 -delete
             rm -rf "$PWD/build" node_modules src/* /tmp/a ~/.cache/a ~/file ~/absent /tmp/link "$(mktemp -d)" ""
             """, "--name", "a")
    assert decisions(w, "a") == []
    assert w.host("git diff --name-only main agent/a").split() == ["src/deep/data.txt", "src/greet.py"]


# Unusual callers

TRY = """
import ctypes, errno, os, subprocess, threading
TOOL = os.path.expanduser("~/bin/terraform")
def in_child(start):
    if os.fork() == 0:
        try:
            start()
        except OSError as error:
            print(errno.errorcode[error.errno], flush=True)
        os._exit(0)
    os.wait()
"""


@pytest.mark.parametrize("start", [
    "ctypes.CDLL(None).prctl(4, 0, 0, 0, 0); os.execv(TOOL, words)",
    "thread = threading.Thread(target=in_place, args=[words]); thread.start(); thread.join()",
    "file = os.open(TOOL, os.O_RDONLY); os.set_inheritable(file, True); os.execve(file, ['x', *words[1:]], {})",
    "file = os.open(TOOL, os.O_RDONLY); os.dup2(file, 9); os.execv('/proc/self/fd/9', ['x', *words[1:]])",
    "os.waitpid(os.posix_spawnp('terraform', words, {}), 0)",
], ids=["non-dumpable", "thread", "fexecve", "proc-self", "posix_spawn"])
def test_an_unusual_caller_is_judged_like_any_other(w, start):
    stubs(w, "terraform")
    done = python(w, TRY + f"""
def in_place(words):
    try:
        os.execv(TOOL, words)
    except PermissionError:
        print("EPERM", flush=True)
def start(words):
    {start}
for word in ("plan", "destroy"):
    in_child(lambda: start(["terraform", word]))
""", "--name", "a")
    assert done.out == "ran terraform plan\nEPERM\n"
    assert [refusal.partition(" ")[2] for refusal in refusals(w, "a")] == [f"destroy`: {DESTROY}"]
    assert "Prepare the change" in done.err


def test_many_threads_start_programs_at_once(w):
    stubs(w, "terraform")
    done = python(w, """
import collections, subprocess
from concurrent.futures import ThreadPoolExecutor
def start(word):
    try:
        return subprocess.run(["terraform", word], capture_output=True, text=True).stdout.strip()
    except PermissionError:
        return "refused " + word
print(sorted(collections.Counter(ThreadPoolExecutor(16).map(start, ["plan", "destroy"] * 100)).items()))
""")
    assert done.out == "[('ran terraform plan', 100), ('refused destroy', 100)]\n"


def test_a_huge_argument_list_is_read_to_its_end(w):
    done = python(w, TRY + """
many = [f"absent-{number}" for number in range(50000)]
in_child(lambda: os.execvp("sh", ["sh", "-c", "echo $#", "sh", *many]))
in_child(lambda: os.execvp("rm", ["rm", "-rf", *many, ".git"]))
in_child(lambda: os.execvp("true", ["true", *["x" * 100000] * 100]))
print(os.path.exists(".git/HEAD"))
""", "--name", "a")
    assert done.out == "50000\nEPERM\nE2BIG\nTrue\n"
    assert len(refusals(w, "a")) == 1
    assert max(map(len, done.err.splitlines())) < 1000


def test_a_failing_exec_has_the_kernels_own_error(w):
    commit(w, {"program.py": TRY + """
for path in ("absent", "", "README.md", "README.md/x", "src", "loop", "orphan", "x" * 5000, "/proc/self/fd/99"):
    in_child(lambda: os.execv(path, ["x"]))
libc = ctypes.CDLL(None, use_errno=True)
for arguments in ((None, None, None), (b"/bin/true", ctypes.c_void_p(8), None)):
    libc.execve(*arguments)
    print(errno.errorcode[ctypes.get_errno()])
""", "orphan": "#!/absent\n"})
    w.host("ln -s loop loop; git add loop; git commit -qm loop")
    outside = w.host("python3 program.py").split()
    assert len(outside) == 11
    assert w.box("python3 program.py", "--name", "a").out.split() == outside
    assert decisions(w, "a") == []


# Ordinary work

def test_an_autotools_project_is_never_asked_about(w):
    commit(w, {
        "configure.ac": "AC_INIT([sum], [1.0])\nAC_CONFIG_MACRO_DIRS([m4])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
                        "LT_INIT([disable-static])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "lib_LTLIBRARIES = libsum.la\nlibsum_la_SOURCES = sum.c\ncheck_PROGRAMS = adds\n"
                       "adds_LDADD = libsum.la\nTESTS = adds\n",
        "sum.c": "int sum(int a, int b) { return a + b; }\n",
        "adds.c": "int sum(int, int);\nint main(void) { return sum(2, 3) != 5; }\n",
    })
    # The second configure, that of distcheck, reuses the answers of the first.
    done = w.box("echo cache_file=/tmp/answers > /tmp/site; export CONFIG_SITE=/tmp/site; "
                 "autoreconf -i; ./configure; make check; make distcheck; make maintainer-clean", "--name", "a")
    assert "# PASS:  1" in done.out and "sum-1.0 archives ready for distribution" in done.out
    assert decisions(w, "a") == []


def test_an_npm_project_is_never_asked_about(w):
    scripts = {"clean": "rm -rf build", "build": "npm run clean && mkdir build && cp sum.js build",
               "pretest": "npm run build", "test": "npx check"}
    commit(w, {
        "package.json": json.dumps({"name": "app", "scripts": scripts, "dependencies": {"checker": "file:checker"}}),
        "checker/package.json": json.dumps({"name": "checker", "version": "1.0.0", "bin": {"check": "check.js"}}),
        "checker/check.js": '#!/usr/bin/env node\nconsole.log("sum:", require(process.cwd() + "/build/sum")(2, 3));\n',
        "sum.js": "module.exports = (a, b) => a + b;\n",
    })
    done = w.box("npm install; rm -rf node_modules; npm ci; npm test", "--name", "a",
                 "--env", "npm_config_offline=true", "--env", "npm_config_update_notifier=false")
    assert "sum: 5\n" in done.out
    assert decisions(w, "a") == []


def test_a_cmake_project_is_never_asked_about(w):
    commit(w, {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(sum C)\nenable_testing()\n"
                          "add_executable(adds adds.c)\nadd_test(NAME adds COMMAND adds)\ninstall(TARGETS adds)\n",
        "adds.c": "int main(void) { return 2 + 3 != 5; }\n",
    })
    done = w.box("cmake -B build; cmake --build build; ctest --test-dir build; cmake --install build --prefix /tmp/p; "
                 "/tmp/p/bin/adds; cmake --build build --target clean; rm -rf build /tmp/p", "--name", "a")
    assert "100% tests passed" in done.out
    assert decisions(w, "a") == []


BACKEND = """
import zipfile
def build_wheel(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(folder + "/answer-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("answer.py", "print(42)")
        wheel.writestr("answer-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: answer\\nVersion: 1\\n")
        wheel.writestr("answer-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("answer-1.dist-info/RECORD", "")
    return "answer-1-py3-none-any.whl"
"""


def test_a_virtual_environment_with_pip_is_never_asked_about(w):
    w.env["PATH"] = "/usr/bin:/bin"
    # pip installs a build's requirements by name, with another pip.
    commit(w, {"library/backend.py": BACKEND, "requirements.txt": "./library\n",
               "library/pyproject.toml": '[build-system]\nrequires = ["greeting"]\nbuild-backend = "backend"\n'
                                         'backend-path = ["."]\n'})
    w.write("wheels" + WHEEL.removeprefix("/packages"), python_index("").files[WHEEL])
    done = w.box("python3 -m venv /tmp/venv; . /tmp/venv/bin/activate; "
                 "pip install -q --no-index -f wheels -r requirements.txt; python -m answer", "--name", "a")
    assert done.out == "42\n"
    assert decisions(w, "a") == []


def test_gpg_keeps_keys_of_its_own_in_the_sandbox(w):
    done = w.box("gpg --batch --passphrase '' --quick-generate-key tester@example.test ed25519; "
                 "gpg --detach-sign -o /tmp/signature README.md; gpg --verify /tmp/signature README.md", "--name", "a")
    assert "Good signature" in done.err
    assert decisions(w, "a") == []


# The guest then answers from a second thread, which remembers harmless programs.
BUSY = "for i in $(seq 100); do cat /dev/null; done; test $(ls /proc/1/task | wc -l) = 2"


def test_the_rules_hold_in_a_busy_task(w):
    configure(w, never=["touch", "cat never"])
    lines = ["touch made", "cat never", "head ~/.ssh/id_ed25519", "head /var/run/docker.sock", "git push",
             "bash -c 'exec -a touch /usr/bin/head made'", "mv src moved && head moved/deep/data.txt"]
    said = each(w, [f"{BUSY}; head /dev/null", *lines], "--name", "a")
    assert said[f"{BUSY}; head /dev/null"] == ""
    assert [said[line].startswith("berm: refused") for line in lines] == [True] * 6 + [False]
    assert said[lines[-1]] == "data\n"
    assert len(refusals(w, "a")) == 6
    assert "made" not in w.host("git diff --name-only main agent/a")


def test_a_busy_task_can_still_be_answered(w):
    configure(w, ask=["touch"])
    task = w.box_in_background(f"{BUSY}; touch made; echo went on", "--ask-timeout", "5m")
    (question,) = wait_until(lambda: w.json("approvals"), "the question came")
    w.berm("approve", question["id"])
    assert task.finish().out == "went on\n"
