"""The user's and the project's configuration files, trust and `berm explain`."""

import json

import pytest
from repositories import commit, look, names, on_terminal, task
from world import SECRET

USERS = "~/.config/berm/config.toml"
HIDE_DATA = 'hide = ["src/deep/data.txt"]\n'
READ_DATA = "cat src/deep/data.txt 2>/dev/null || echo absent"
GREETING = 'env = ["GREETING=hello"]\n'


def users_file(w, text):
    return w.write(w.home / ".config/berm/config.toml", text)


def plan(w, *options, **where):
    """For each key, the values that apply and their sources."""
    found = {}
    for row in w.json("explain", *options, **where)["plan"]:
        if row["applied"]:
            found.setdefault(row["key"], []).append((row["value"], row["source"]))
    return found


def left_out(w):
    return [row["key"] for row in w.json("explain")["plan"] if not row["applied"]]


def why(w, *words, **where):
    return w.berm("explain", *words, **where).out.strip()


def greeting(w, **where):
    return look(w, "echo ${GREETING:-unset}", **where)


def test_the_project_follows_the_user_and_options_follow_both(w):
    users_file(w, 'hide = ["a"]\n[limits]\npids = 900\nmemory = "900M"\ntimeout = "9h"\n')
    w.write("berm.toml", 'hide = ["b"]\n[limits]\npids = 800\nmemory = "800M"\n')
    found = plan(w, "--hide", "c", "--pids", "1000")
    assert sorted(found["hide"]) == [("a", f"{USERS}:1"), ("b", "berm.toml:1"), ("c", "the command line")]
    assert found["limits.timeout"] == [("9h", f"{USERS}:5")]
    assert found["limits.memory"] == [("800M", "berm.toml:4")]
    assert found["limits.pids"] == [("1000", "the command line")]
    assert found["commands.unlisted"] == [("allow", "default")]


def test_the_users_file_needs_no_trust_and_follows_xdg(w):
    users_file(w, GREETING)
    w.write(w.home / "elsewhere/berm/config.toml", 'env = ["GREETING=moved"]\n')
    assert greeting(w) == "hello"
    assert greeting(w, env={"XDG_CONFIG_HOME": str(w.home / "elsewhere")}) == "moved"


def test_the_file_at_the_top_holds_in_a_subfolder_and_one_in_the_subfolder_does_not(w):
    w.write("berm.toml", HIDE_DATA)
    w.write("src/berm.toml", 'hide = ["greet.py"]\n')
    assert look(w, "ls", cwd=w.project / "src").split() == ["berm.toml", "greet.py"]


def test_an_option_turns_off_a_flag_of_a_file(w):
    users_file(w, "rm = true\n")
    task(w, "touch new")
    assert names(w) == []
    task(w, "touch new", "--rm=false")
    assert names(w) == ["t"]


@pytest.mark.parametrize("start, ending", [("\ufeff", "\n"), ("", "\r\n"), ("\ufeff", "\r\n")])
def test_a_file_saved_on_windows_means_the_same(w, start, ending):
    w.write("berm.toml", start + (HIDE_DATA + "# a comment\n" + GREETING).replace("\n", ending))
    w.berm("trust", "--yes")
    assert look(w, f'{READ_DATA}; echo "[$GREETING]"') == "absent\n[hello]"
    assert plan(w)["env"] == [("GREETING=hello", "berm.toml:3")]


BROKEN = [
    ('\nfreze = ["x"]', "2: there is no key freze. The nearest is freeze"),
    ('[network]\nalow = ["a.test"]', "2: there is no key network.alow. The nearest is network.allow"),
    ('[netwrk]\nallow = ["a.test"]', "2: there is no key netwrk.allow. The nearest is network.allow"),
    ('memory = "1G"', "1: there is no key memory. The nearest is limits.memory, which goes under [limits]"),
    ('[limits]\nhide = ["x"]', "2: there is no key limits.hide. The nearest is hide, which goes above the first"),
    ('network = "off"', "1: network is a table. Write [network]"),
    ('[env]\nA = "b"', '2: env is not a table. Write it as env = ["NAME=VALUE"]'),
    ('[limits]\nmemory = 8', "2: limits.memory: '8' is not a size"),
    ('[limits]\nmemory = ["1G"]', "2: limits.memory: give one value, not a list"),
    ('rm = "true"', "1: rm: give true or false, with no quotes"),
    ('hide = [\n"a",\n"../b",\n]', "3: hide: '../b' is not within the project"),
    ("hide = ['config\\prod.yml']", "1: hide: 'config\\prod.yml' has a backslash"),
    ('verify = ""', "1: verify: it is empty"),
    ('commands.unlisted = "maybe"', "1: commands.unlisted: 'maybe' is not an answer"),
    ('commands.never = ["a | b"]', "1: commands.never: 'a | b' is a shell's line"),
    ('commands.without = ["psh"]', "1: commands.without: there is no built-in rule 'psh'. The nearest is 'push'"),
    ('network.unlisted = "allow"', '1: network.unlisted: give "never" or "ask"'),
    ('network.allow = ["https://a.test/"]', "1: network.allow: give a host"),
    ('network.secrets = ["KEY=value"]', "1: network.secrets: give NAME@HOST"),
    (HIDE_DATA.encode("utf-16"), "1: it is UTF-16 or binary. Save it as UTF-8 text"),
    ("a" + ".a" * 9000 + " = 1", "1: it has more than 8192 dots"),
]


@pytest.mark.parametrize("name", ["berm.toml", USERS])
def test_a_bad_key_or_value_names_its_file_and_line_and_nothing_runs(w, name):
    write = (lambda text: users_file(w, text)) if name == USERS else (lambda text: w.write(name, text))
    for text, message in BROKEN:
        write(text)
        done = task(w, "echo ran", status=125)
        assert done.out == "" and f"{name}:{message}" in done.err, done
    assert names(w) == []
    write(HIDE_DATA)
    assert task(w, "echo ran").out == "ran\n"


def test_a_syntax_error_says_how_to_mend_it(w):
    for line, hint in [("limits.memory = 8G", "Text needs quotes"), ("verify = “make”", "Use straight quotes"),
                       ('verify = "make', "Close the quotes"), ("verify = 3", "give text, in quotes"),
                       ('verify\u00a0= "make"', "no-break space"), ("<<<<<<< HEAD", "Resolve the merge conflict"),
                       ('verify = "a\\d"', "A backslash needs 'single quotes'"), ('hide = ["b"]', "redefine"),
                       (b'verify = "caf\xe9"', "Save it as UTF-8 text")]:
        w.write("berm.toml", b'hide = ["a"]\n' + (line if isinstance(line, bytes) else line.encode()) + b"\n")
        done = w.berm("explain", status=2)
        assert done.out == "" and "berm.toml:2: " in done.err and hint in done.err, done


def test_a_mistyped_table_with_no_keys_gets_the_nearest_table(w):
    w.write("berm.toml", '[netwrk]\n# allow = ["@npm"]\n')
    assert "The nearest is network" in w.berm("explain", status=2).err


@pytest.mark.parametrize("make, message", [
    ("mkdir berm.toml", "is not a plain file"), ("mkfifo berm.toml", "is not a plain file"),
    ("yes '#' | head -c 300000 > berm.toml", "is over 256K"),
    ("touch ../outside; ln -s ../outside berm.toml", "is a link that leads out of the project")])
def test_what_is_not_a_settings_file_is_refused(w, make, message):
    w.host(make)
    done = task(w, "echo ran", status=125)
    assert done.out == "" and message in done.err


def test_a_broken_file_does_not_stand_between_the_user_and_a_tasks_work(w):
    task(w, "echo new > new.txt")
    w.write("berm.toml", "hide = [\n")
    assert names(w) == ["t"] and "+new" in w.berm("diff", "t").out
    assert "berm.toml:1: " in w.berm("trust", "--yes", status=2).err


LOOSENING = {
    "agent": '"claude"', "mcp": '["notes"]',
    "known_failing": '["test_vpn"]', "test_reports": '["junit.xml"]', "repeat_budget": '"1h"',
    "verify_timeout": '"2h"', "max_rounds": "9", "steps": '"README.md"', "attempts": "3", "attempt_with": '["codex"]',
    "setup": '"make"', "services": '["redis-server"]', "env": '["A=b"]', "env_file": '[".env"]', "copy": '[".env"]',
    "branches": '["main"]', "with": '["."]',
    "carry": '["node_modules"]', "isolation": '"microvm"', "root": "true", "user_namespaces": "true",
    "runtime": '"runsc"', "image": '"a.test/image"', "packages": '["jq"]', "docker": "true", "limits.image": '"50G"',
    "compose": '"none"', "compose_services": '["db"]',
    "name": '"one"', "from": '"main"',
    "rm": "true", "detach": "true", "ask_timeout": '"1h"', "network.allow": '["a.test"]',
    "network.allow_read": '["b.test"]', "network.allow_private": '["c.test"]', "network.unlisted": '"ask"',
    "network.allow_git": '["e.test"]', "network.allow_git_push": '["f.test/shop"]',
    "network.secrets": '["TOKEN@d.test"]', "network.host_ports": "[6379]", "network.publish": "[8123]",
    "network.local_model": '"tiny"', "network.model_url": '"http://127.0.0.1:8124"', "commands.without": '["push"]',
    "limits.memory": '"4000G"', "limits.pids": "100000", "limits.disk": '"900000G"',
    "kubernetes.namespace": '"other"', "kubernetes.pod_timeout": '"1h"', "kubernetes.checkpoint": '"1h"',
    "restart": "true", "keep_going": "true", "limits.tokens": '"5M"', "limits.cost": "5", "limits.round_timeout": '"2h"',
    "limits.model_timeout": '"1h"', "network.model_key": '"TOKEN"', "cloud": '"bedrock"',
}
TIGHTENING = {
    "setup_inputs": '["list"]', "untrusted": "true", "min_isolation": '"native"', "devcontainer": '"none"', "docker": "false",
    "verify": '"make test"', "freeze": '["test/"]', "hide": '["*.pem"]', "user_namespaces": "false", "rm": "false",
    "detach": "false", "network.unlisted": '"never"', "commands.never": '["make clean"]',
    "commands.ask": '["make deploy"]', "commands.allow": '["make test"]', "commands.unlisted": '"ask"',
    "limits.cpus": "1", "limits.memory": '"200M"', "limits.pids": "100", "limits.disk": '"100M"', "limits.io": '"50M"',
    "limits.timeout": '"1h"', "tests": '["@tests"]', "hold_out": '["exam/"]',
}


def toml(settings):
    return "".join(f"{key} = {value}\n" for key, value in settings.items())


def set_by_project(w):
    return {key for key, rows in plan(w).items() if any(source.startswith("berm.toml") for _, source in rows)}


def test_these_tests_know_every_key(w):
    keys = list(plan(w))
    assert set(keys[:keys.index("project")]) == {*LOOSENING, *TIGHTENING, "on", "notify", "kubernetes.guest_image", "kubernetes.layer_cache"}


def test_a_project_cannot_drop_the_users_precautions(w):
    w.write(w.home / ".config/berm/config.toml", 'untrusted = true\nisolation = "native"\n')
    w.write("berm.toml", "untrusted = false\n")
    assert set_by_project(w) == set() and set(left_out(w)) == {"untrusted"}


def test_every_key_that_loosens_is_left_out_until_it_is_trusted(w):
    w.env["TOKEN"] = SECRET
    w.write("berm.toml", toml(LOOSENING))
    assert set_by_project(w) == set() and set(left_out(w)) == set(LOOSENING)
    shown = w.berm("trust", "--yes", "--json")
    assert [row["key"] for row in json.loads(shown.out)["opens"]] == list(LOOSENING)
    assert set_by_project(w) == set(LOOSENING) and left_out(w) == []
    assert SECRET not in shown.out + why(w)


def test_every_key_that_tightens_holds_with_no_trust(w):
    w.write("berm.toml", toml(TIGHTENING))
    assert set_by_project(w) == set(TIGHTENING) and left_out(w) == []
    assert "only tightens" in w.berm("trust").out


def test_a_project_cannot_relax_what_the_user_set(w):
    strict = {"verify": '"make check"', "commands.unlisted": '"never"', "limits.cpus": "0.5", "limits.memory": '"100M"',
              "limits.pids": "50", "limits.disk": '"50M"', "limits.io": '"10M"', "limits.timeout": '"59m"'}
    users_file(w, toml(strict))
    w.write("berm.toml", toml(TIGHTENING))
    assert set(left_out(w)) == {*strict, "commands.allow"}
    assert all(plan(w)[key][0][1].startswith(USERS) for key in strict)
    w.berm("trust", "--yes")
    assert set_by_project(w) == set(TIGHTENING)


def test_what_the_user_allows_already_raises_no_notice(w):
    w.write("berm.toml", GREETING)
    assert "berm trust" in w.berm("explain").err
    users_file(w, GREETING)
    assert w.berm("explain").err == ""


def test_an_untrusted_file_gives_a_task_nothing_of_the_hosts(w):
    w.write(w.home / "private.txt", SECRET)
    w.env["TOKEN"] = SECRET
    w.write("berm.toml", 'copy = ["~/private.txt"]\nenv = ["TOKEN"]\nenv_file = [".env"]\n')
    script = 'echo "$(cat ~/private.txt 2>/dev/null),$TOKEN,$KEY"'
    done = w.box(script, "--rm")
    assert done.out == ",,\n"
    assert 'berm.toml is not trusted, so this was left out: copy = ["~/private.txt"]' in done.err
    assert "`berm trust` reviews it" in done.err
    w.berm("trust", "--yes")
    assert look(w, script) == ",".join([SECRET] * 3)


def test_an_untrusted_exception_cannot_undo_the_users_pattern(w):
    users_file(w, HIDE_DATA)
    w.write("berm.toml", 'hide = ["!data.txt"]\n')
    assert look(w, READ_DATA) == "absent"
    assert look(w, READ_DATA, "--hide", "!data.txt") == "data"


def test_trust_shows_an_exception_that_would_undo_the_users_pattern(w):
    users_file(w, HIDE_DATA)
    w.write("berm.toml", GREETING + 'hide = ["!data.txt"]\n')
    shown = w.berm("trust", "--yes").out
    assert "!data.txt" in shown or look(w, READ_DATA) == "absent"


@pytest.mark.parametrize("key", ["guest_image", "layer_cache"])
def test_a_project_never_sets_what_pods_share_or_trust(w, key):
    line = f'kubernetes.{key} = "theirs"\n'
    w.write("berm.toml", line)
    for done in (w.berm("trust", "--yes", status=2), task(w, "echo ran", status=125)):
        assert done.out == "" and f"berm.toml:1: kubernetes.{key} " in done.err and "a project cannot set it" in done.err
    w.host("rm berm.toml")
    users_file(w, line)
    assert plan(w)[f"kubernetes.{key}"][0][1].startswith(USERS)


def test_a_project_never_sets_the_hook_that_runs_on_the_host(w):
    line = 'notify = "touch ~/ran"\n'
    w.write("berm.toml", line)
    for done in (w.berm("trust", "--yes", status=2), task(w, "echo ran", status=125)):
        assert done.out == "" and "berm.toml:1: notify runs on the host, so a project cannot set it" in done.err
    w.host("rm berm.toml")
    users_file(w, line)
    assert plan(w)["notify"] == [("touch ~/ran", f"{USERS}:1")]


def test_a_trusted_path_cannot_be_turned_into_a_link_out_of_the_project(w):
    w.write(w.home / "private.env", f"GREETING={SECRET}\n")
    w.write("dev.vars", "GREETING=hello\n")
    w.write("berm.toml", 'env_file = ["dev.vars"]\n')
    w.berm("trust", "--yes")
    assert greeting(w) == "hello"
    w.host("ln -sf ../private.env dev.vars")
    done = task(w, "echo $GREETING", status=125)
    assert done.out == "" and "berm.toml:1: dev.vars leads out of the project" in done.err
    assert names(w) == []


def test_a_missing_path_is_an_error_but_for_a_folder_to_carry(w):
    users_file(w, 'carry = ["build"]\n')
    assert look(w, "test -e build || echo absent") == "absent"
    w.write("build/out", "built\n")
    assert look(w, "cat ../build/out", cwd=w.project / "src") == "built"
    users_file(w, 'copy = ["~/nothing"]\n')
    assert f"{USERS}:1: {w.home}/nothing does not exist" in task(w, "true", status=125).err


def test_trust_shows_what_opens_and_needs_a_yes(w):
    w.write("berm.toml", HIDE_DATA + GREETING)
    done = w.berm("trust", status=1, stdin=b"y\n")
    assert "berm.toml:2" in done.out and "GREETING=hello" in done.out and "data.txt" not in done.out
    assert "berm trust --yes" in done.err
    assert on_terminal(w, "trust", answer=b"n\n")[0] == 1
    assert greeting(w) == "unset"
    assert on_terminal(w, "trust", answer=b"y\n")[0] == 0
    assert greeting(w) == "hello"
    w.berm("trust", "--revoke")
    assert greeting(w) == "unset"


def test_any_edit_withdraws_trust_and_the_review_marks_what_is_new(w):
    w.write("berm.toml", GREETING)
    w.berm("trust", "--yes")
    assert greeting(w) == "hello"
    w.write("berm.toml", GREETING + "# a comment\n")
    assert greeting(w) == "unset"
    w.write("berm.toml", GREETING + 'network.allow = ["a.test"]\n')
    marked = [line for line in w.berm("trust", status=1).out.splitlines() if line.endswith("(new)")]
    assert len(marked) == 1 and "a.test" in marked[0]


def test_trust_is_for_one_repository_and_its_worktrees(w):
    w.write("berm.toml", GREETING)
    commit(w, "true")
    w.berm("trust", "--yes")
    w.host("git clone -q . ../clone; git worktree add -q ../linked")
    assert greeting(w, cwd=w.home / "linked") == "hello"
    assert greeting(w, cwd=w.home / "clone") == "unset"
    assert w.host("git status --porcelain") == ""


def test_a_file_cannot_draw_over_its_own_review(w):
    w.write("berm.toml", 'env = ["A=\\u001b[2K\\rharmless\\nB"]\n')
    for done in (w.berm("trust", status=1), w.berm("explain")):
        assert "harmless" in done.out and not {"\x1b", "\r"} & set(done.out + done.err)


def task_that_drops_the_rules(w):
    w.write("berm.toml", HIDE_DATA)
    commit(w, "true")
    task(w, "echo '# nothing' > berm.toml")


def test_a_tasks_edit_of_the_file_counts_only_once_it_is_merged(w):
    task_that_drops_the_rules(w)
    assert w.berm("resume", "t", "--", "sh", "-c", READ_DATA).out == "absent\n"
    assert look(w, READ_DATA, "--from", "agent/t") == "absent"
    assert look(w, READ_DATA, cwd=w.berm("open", "t", "--accept", "auto-run").out.strip()) == "absent"
    w.berm("merge", "t", "--accept", "auto-run")
    assert look(w, READ_DATA) == "data"


def test_checking_a_task_out_to_review_it_keeps_the_users_rules(w):
    task_that_drops_the_rules(w)
    w.host("git switch -q agent/t")
    assert look(w, READ_DATA) == "absent"


def test_a_file_that_git_ignores_still_holds_on_a_tasks_branch(w):
    w.write(".git/info/exclude", "berm.toml\n")
    w.write("berm.toml", HIDE_DATA)
    assert task(w, f"touch new; {READ_DATA}").out == "absent\n"
    w.host("git switch -q agent/t")
    assert look(w, READ_DATA) == "absent"


def test_resume_keeps_the_options_and_reads_the_files_again(w):
    users_file(w, 'env = ["A=old", "B=old"]\n')
    assert task(w, "touch new; echo $A,$B,$C", "--env", "C=typed").out == "old,old,typed\n"
    users_file(w, 'env = ["A=new", "C=new"]\n')
    assert w.berm("resume", "t").out == "new,,typed\n"


def test_explain_marks_what_is_left_out_and_shows_no_value_of_the_hosts(w):
    w.write("berm.toml", GREETING)
    table = why(w, "--env-file", ".env", "--env", "TOKEN", env={"TOKEN": SECRET})
    assert "# berm.toml:1, LEFT OUT until `berm trust`" in table
    assert " KEY " in table and SECRET not in table


def test_explain_names_the_rule_for_a_command_and_runs_nothing(w):
    w.write("berm.toml", '[commands]\nnever = ["touch"]\nask = ["make deploy"]\n')
    for command, answer, source in [("touch ran", "never", "berm.toml:2"), ("make deploy", "ask", "berm.toml:3"),
                                    ("env A=b git push", "ask", "the built-in rule push"),
                                    ("mkdir ran", "allow", "the built-in rule read"),
                                    ("frobnicate", "allow", "commands.unlisted, default")]:
        line = why(w, "--", *command.split())
        assert f": {answer}: " in line and line.endswith(f"({source})"), line
    assert not (w.project / "ran").exists() and names(w) == []


@pytest.mark.parametrize("wrapper", ["env -i", "timeout 5"])
def test_explain_agrees_with_a_task_about_a_wrapped_command(w, wrapper):
    w.write("berm.toml", 'commands.never = ["touch"]\n')
    assert w.berm("run", "--rm", "--", *wrapper.split(), "touch", "x", status=None).status != 0
    assert ": never: " in why(w, "--", *wrapper.split(), "touch", "x")


def test_explain_names_the_line_for_a_host(w):
    w.write("berm.toml", '[network]\nallow = ["@npm", "*.a.test"]\nhost_ports = [6379]\n')
    assert "is left out until `berm trust` (berm.toml:2)" in why(w, "--host", "x.a.test")
    w.berm("trust", "--yes")
    for host, answer, source in [("x.a.test", "allow", "berm.toml:2"), ("https://x.a.test/y", "allow", "berm.toml:2"),
                                 ("registry.npmjs.org", "download", "berm.toml:2"), ("x.a.test:22", "never", "default"),
                                 ("localhost:6379", "allow", "berm.toml:3"), ("b.test", "never", "default")]:
        line = why(w, "--host", host)
        assert f": {answer}: " in line and line.endswith(f"({source})"), line


def test_explain_agrees_with_a_task_about_paths(w):
    w.write("berm.toml", HIDE_DATA + 'freeze = ["test_*"]\n')
    w.write("id_rsa", SECRET)
    w.write(w.home / "notes.txt", "mine\n")
    answers = {"README.md": "writable", "test_greet.py": "frozen", "src/deep/data.txt": "hidden", "id_rsa": "hidden",
               ".env": "absent", "node_modules/pad/index.js": "shown", "../notes.txt": "absent",
               "/usr/bin/env": "shown"}
    assert {path: why(w, "--path", path).split(": ")[1] for path in answers} == answers
    seen = look(w, f"for path in {' '.join(answers)}; do test ! -e $path || echo $path; done").split()
    assert seen == [path for path, answer in answers.items() if answer not in ("hidden", "absent")]
    assert why(w, "--path", "data.txt", cwd=w.project / "src/deep").endswith("(berm.toml:1)")


def test_explain_does_not_promise_that_an_ignored_path_returns(w):
    task(w, "mkdir build; touch build/out new")
    assert w.host("git diff --name-only main agent/t") == "new"
    assert "returns on the task's branch" not in why(w, "--path", "build/out")
