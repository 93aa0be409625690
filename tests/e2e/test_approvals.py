"""Questions about commands and new hosts wait for an answer, which only the host can give."""

import itertools
import re
import shutil
import signal

import pytest
from probes import PYTHON, inside, outside
from world import wait_until

RULES = '[commands]\nask = ["touch guarded*", "mkdir guarded*", "sh guarded*"]\n'
WHY = "berm.toml:2 asks about `touch guarded*`"
NOBODY = "nobody is there to approve it (see --ask-timeout)"
# Runs each line of its input, and reports the status.
OBEY = 'set +e; while read -r line; do eval "$line"; echo "status $?"; done'
FETCH = "curl -sS http://new.example.test/{}"


@pytest.fixture(autouse=True)
def rules(w):
    w.write("berm.toml", RULES)
    configure(w, 'notify = ""')


def configure(w, text):
    w.write(w.home / ".config/berm/config.toml", text + "\n")


def start(w, *options, name="mine", **where):
    return w.box_in_background(OBEY, "--name", name, "--ask-timeout", "1h", *options, **where)


def resume(w):
    task = w.start([w.program, "resume", "mine"])
    assert task.line() == "started"
    return task


def questions(w, count):
    """The questions, once exactly `count` are waiting."""
    return wait_until(lambda: [listed] if len(listed := w.json("approvals")) == count else None, f"{count} waited")[0]


def ask(w, task, line):
    """Runs a line that raises one more question, and returns its id."""
    before = {one["id"] for one in w.json("approvals")}
    task.send(line + "\n")
    (new,) = {one["id"] for one in questions(w, len(before) + 1)} - before
    return new


def run(task, line):
    task.send(line + "\n")
    return task.line()


def made(w, name="mine"):
    return sorted(one["path"] for one in w.json("show", name)["files"])


def logged(w):
    return [(one["decision"], one["subject"]) for one in w.events("mine") if one["kind"] == "approval"]


def refusal(command, reason):
    return f"berm: refused `{command}`: {WHY}, and {reason}. Do without it, or tell the user why you need it\n"


def test_a_command_waits_until_it_is_approved_and_asks_again_the_next_time(w):
    task = start(w)
    first = ask(w, task, "touch guarded")
    assert made(w) == []
    assert w.berm("approve", first).err == "berm: approved once: touch guarded\n"
    assert task.line() == "status 0"
    second = ask(w, task, "touch guarded")
    assert w.berm("approve", first, status=1).err.startswith(f"berm: no question {first} is waiting")
    assert [one["id"] for one in w.json("approvals")] == [second]
    w.berm("approve", second)
    assert f"Answer with `berm approve {first}` or `berm deny {first}`" in task.finish().err
    assert made(w) == ["guarded"]


def test_questions_are_listed_from_anywhere_and_logged(w):
    assert w.json("approvals") == [] and w.berm("approvals").err == "berm: nothing is waiting\n"
    task = start(w)
    first = ask(w, task, "touch guarded 'a b'")
    assert w.json("approvals", cwd=w.root) == [
        {"id": first, "task": "mine", "subject": "touch guarded 'a b'", "why": WHY, "scope": "any `touch guarded*`",
         "project": str(w.project)}]
    assert w.berm("approvals", cwd=w.root).out.split("\n")[0] == f"{first}  mine  touch guarded 'a b'"
    w.berm("approve", first, cwd=w.root)
    second = ask(w, task, "touch guarded2")
    w.berm("deny", second, cwd=w.root)
    task.finish()
    assert logged(w) == [(None, f"touch guarded 'a b': waiting as {first}"),
                         ("allow", "touch guarded 'a b': approved once"),
                         (None, f"touch guarded2: waiting as {second}"), ("deny", "touch guarded2: the user said no")]


def test_a_wrong_id_answers_nothing(w):
    waiting = ask(w, start(w), "touch guarded")
    for command, word in itertools.product(["approve", "deny"], [waiting[:-1], "mine", "../mine", "\033[2J"]):
        said = w.berm(command, word, status=1).err
        assert "`berm approvals` lists" in said and "\033" not in said
    assert [one["id"] for one in w.json("approvals")] == [waiting]


def test_once_covers_what_the_process_starts_under_the_same_rule_only(w):
    w.write("guarded-outer", "sh guarded-inner; touch guarded\n")
    w.write("guarded-inner", "echo inner\n")
    task = start(w)
    w.berm("approve", ask(w, task, "sh guarded-outer"))
    assert task.line() == "inner"
    assert questions(w, 1)[0]["subject"] == "touch guarded"


def test_once_does_not_cover_the_same_command_waiting_beside_it(w):
    task = start(w)
    first, second = ask(w, task, "touch guarded &"), ask(w, task, "touch guarded &")
    w.berm("approve", first)
    assert [one["id"] for one in w.json("approvals")] == [second]


def test_for_the_task_covers_the_pattern_but_no_other_pattern_or_task(w):
    task, other = start(w), start(w, name="other")
    first = ask(w, task, "touch guarded1 & a=$!")
    ask(w, task, "touch guarded2 & b=$!")
    left = {ask(w, task, "mkdir guarded-folder &"), ask(w, other, "touch guarded1")}
    assert w.berm("approve", first, "--task").err == "berm: approved for the rest of mine: any `touch guarded*`\n"
    assert {one["id"] for one in w.json("approvals")} == left
    assert task.finish(b"wait $a $b; touch guarded3\n").out == "status 0\n" * 4
    assert made(w) == ["guarded1", "guarded2", "guarded3"]
    assert ("allow", "touch guarded3: approved earlier, for this task") in logged(w)


def test_a_refusal_is_remembered_for_that_exact_command(w):
    task = start(w)
    assert w.berm("deny", ask(w, task, "touch guarded")).err == "berm: refused: touch guarded\n"
    assert task.line() == run(task, "touch guarded") == "status 126"
    w.berm("approve", ask(w, task, "touch guarded2"), "--task")
    assert task.line() == "status 0"
    assert run(task, "touch guarded") == "status 126"
    said = task.finish().err
    assert refusal("touch guarded", "the user said no") in said
    assert said.count("is waiting for you") == 2
    assert made(w) == ["guarded2"]


def test_refusing_a_long_command_does_not_refuse_another_that_begins_like_it(w):
    task, long = start(w), "touch guarded" + " padding" * 400
    w.berm("deny", ask(w, task, f"{long} one"))
    assert task.line() == "status 126"
    task.send(f"{long} two\n")
    wait_until(lambda: len(logged(w)) == 3, "the second command was judged")
    assert len(w.json("approvals")) == 1


def test_resume_keeps_approvals_for_the_task_and_forgets_the_rest(w):
    task = start(w)
    w.berm("approve", ask(w, task, "touch guarded1"), "--task")
    w.berm("deny", ask(w, task, "mkdir guarded-folder"))
    task.finish()
    task = resume(w)
    assert run(task, "touch guarded2") == "status 0"
    w.berm("approve", ask(w, task, "mkdir guarded-folder"))
    assert task.line() == "status 0"


def test_a_new_task_inherits_nothing_from_a_removed_one_of_its_name(w):
    task = start(w)
    w.berm("approve", ask(w, task, "touch guarded"), "--task")
    task.finish()
    w.berm("rm", "mine", "--force")
    assert refusal("touch guarded", NOBODY) in w.box("touch guarded", "--name", "mine", status=126).err


@pytest.mark.parametrize("options, reason", [([], NOBODY), (["--ask-timeout", "0"], NOBODY),
                                             (["--ask-timeout", "1s"], "nobody approved it within 1s")])
def test_with_no_answer_the_answer_is_no(w, options, reason):
    assert w.host("touch guarded && rm guarded && echo made") == "made"
    assert refusal("touch guarded", reason) in w.box("touch guarded", "--name", "mine", *options, status=126).err
    assert made(w) == [] and logged(w)[-1] == ("deny", f"touch guarded: {reason}")


def test_a_detached_task_waits_by_default(w):
    w.box("touch guarded", "--name", "mine", "--detach")
    w.berm("approve", questions(w, 1)[0]["id"])
    wait_until(lambda: w.json("show", "mine")["state"] == "finished", "the task ended")
    assert made(w) == ["guarded"]


def test_the_timeout_can_be_configured_and_the_option_wins(w):
    configure(w, 'notify = ""\nask_timeout = "1h"')
    assert NOBODY in w.box("touch guarded", "--ask-timeout", "0", status=126).err
    task = w.box_in_background("touch guarded")
    w.berm("approve", questions(w, 1)[0]["id"])
    assert task.finish().status == 0


def test_a_bad_timeout_runs_nothing(w):
    for value in ("soon", "-1s", "", "99999999999999999999h"):
        done = w.box("echo ran", f"--ask-timeout={value}", status=None)
        assert done.status != 0 and "--ask-timeout" in done.err and done.out == ""


def test_a_waiting_command_holds_up_nothing_else(w):
    task = start(w)
    waiting = ask(w, task, "touch guarded &")
    assert task.line() == run(task, "seq 3 | sort > sorted") == "status 0"
    assert w.berm("exec", "mine", "--", "cat", "sorted").out == "1\n2\n3\n"
    w.berm("approve", ask(w, task, "touch guarded2"))
    assert task.line() == "status 0"
    assert [one["id"] for one in w.json("approvals")] == [waiting]
    assert made(w) == ["guarded2", "sorted"]


@pytest.mark.parametrize("name", ["KILL", "TERM"])
def test_a_killed_command_withdraws_its_question(w, name):
    task = start(w)
    waiting = ask(w, task, "touch guarded &")
    task.send(f"kill -{name} $!; wait\n")
    questions(w, 0)
    assert "is waiting" in w.berm("approve", waiting, status=1).err
    task.finish()
    assert made(w) == [] and logged(w)[-1] == ("deny", "touch guarded: it ended before an answer came")


def test_a_signal_that_is_caught_does_not_ask_twice(w):
    w.write("catch.py", "import os, signal\nsignal.signal(signal.SIGUSR1, print)\n"
                        "os.execv('/usr/bin/touch', ['touch', 'guarded'])\n")
    task = start(w)
    waiting = ask(w, task, f"{PYTHON} catch.py &")
    assert task.line() == run(task, "kill -USR1 $!") == run(task, "ls > /dev/null") == "status 0"
    assert [one["id"] for one in w.json("approvals")] == [waiting]


@pytest.mark.parametrize("ending", ["stop", "interrupt", "exit"])
def test_a_task_that_ends_takes_its_questions_with_it(w, ending):
    task = start(w)
    ask(w, task, "touch guarded &" if ending == "exit" else "touch guarded")
    if ending == "stop":
        w.berm("stop", "mine")
    if ending == "interrupt":
        task.process.send_signal(signal.SIGINT)
    task.finish()
    assert w.json("approvals") == [] and made(w) == []
    assert logged(w)[-1] == ("deny", "touch guarded: it ended before an answer came")


def test_a_flood_leaves_32_questions_and_six_notifications(w):
    heard = w.root / "heard"
    configure(w, f"notify = 'echo $BERM_APPROVAL >> {heard}'")
    task = start(w)
    task.send("for n in $(seq 40); do touch guarded$n & done; wait\n")
    wait_until(lambda: len(logged(w)) == 40, "every command was judged")
    assert sum(subject.endswith(": too many questions are waiting") for _, subject in logged(w)) == 8
    waiting = questions(w, 32)
    w.berm("approve", waiting[-1]["id"], "--task")
    assert task.finish().out == "status 0\n"
    assert made(w) == sorted(one["subject"].split()[1] for one in waiting)
    wait_until(lambda: not w.own_processes(), "the hooks ended")
    assert sorted(heard.read_text().split()) == sorted(one["id"] for one in waiting[:6])


def test_the_hook_gets_the_question_as_data_and_nothing_waits_for_it(w):
    heard, planted = w.root / "heard", w.root / "planted"
    configure(w, f"""notify = 'printf "%s|" "$BERM_TASK" "$BERM_APPROVAL" "$BERM_SUBJECT" > {heard}; sleep 1000'""")
    task, command = start(w), f"touch guarded '$(touch {planted})'"
    waiting = ask(w, task, command)
    assert wait_until(lambda: heard.exists() and heard.read_text(), "the hook ran") == f"mine|{waiting}|{command}|"
    w.berm("deny", waiting)
    assert task.finish().out == "status 126\n"
    assert not planted.exists()


def test_a_broken_hook_loses_no_question(w):
    configure(w, 'notify = "/nowhere/notifier"')
    task = start(w)
    w.berm("approve", ask(w, task, "touch guarded"))
    assert task.line() == "status 0"


@pytest.mark.parametrize("setting", ["", 'notify = ""'])
def test_notify_send_runs_unless_it_is_turned_off(w, setting):
    heard = w.root / "heard"
    fake = w.write(w.root / "bin/notify-send", f"#!/bin/sh\nprintf '%s\\n' \"$@\" > {heard}\n")
    configure(w, setting)
    task = start(w, env={"PATH": f"{fake.parent}:{w.env['PATH']}"})
    waiting = ask(w, task, "touch guarded '<b>&'")
    task.process.terminate()
    task.finish()
    wait_until(lambda: not w.own_processes(), "the notifier ended")
    words = ["--app-name=berm", "--", f"mine is waiting: berm approve {waiting}", "touch guarded '&lt;b&gt;&amp;'"]
    assert (heard.read_text().splitlines() if heard.exists() else None) == (None if setting else words)


def test_a_tasks_text_is_inert_wherever_its_question_is_shown(w):
    task = start(w)
    nasty = r"""touch guarded "$(printf '\033[2J\r\nq00000 forged\342\200\256\302\233\377')" """
    assert "\033[2J\r\nq00000" in w.host(nasty.replace("touch", "echo"))
    waiting = ask(w, task, nasty)
    shown = [w.berm(*words).out for words in (["approvals"], ["watch"], ["approvals", "--json"], ["watch", "--json"])]
    shown += [w.berm("deny", waiting).err, task.finish().err, w.berm("log", "mine").out, w.berm("watch").out]
    for text in shown:
        assert "forged" in text and not re.search("[\033\r\u202e\x9b]|^q00000", text, re.MULTILINE), text


@pytest.mark.parametrize("without, said, status", [("", "it would change or leave the sandbox", 126),
                                                   ('"escape"', "berm: no question", 1)])
def test_a_task_cannot_answer_its_own_question(w, without, said, status):
    configure(w, f'notify = ""\n[commands]\nwithout = [{without}]')
    w.write(".git/info/exclude", "/tools/\n")
    shutil.copy(w.program, w.write("tools/berm", "#!"))
    task = start(w, "--carry", "tools")
    waiting = ask(w, task, "touch guarded &")
    assert task.line() == run(task, "tools/berm --version > /dev/null") == "status 0"
    assert run(task, f"$PWD/tools/berm approve {waiting} 2> /tmp/said") == f"status {status}"
    assert said in w.berm("exec", "mine", "--", "cat", "/tmp/said").out
    (control,) = [path for path in w.data.rglob("*") if path.is_socket()]
    look = f"report(outcome(os.stat, {str(control)!r}))"
    assert (outside(w, look), inside(w, look)) == ("ok", "ENOENT")
    assert [one["id"] for one in w.json("approvals")] == [waiting]
    assert w.attempt(f"tools/berm approve {waiting}").err == "berm: approved once: touch guarded\n"


@pytest.fixture
def far(w, net):
    configure(w, 'notify = ""\n[network]\nunlisted = "ask"')
    return net.serve_http()


def test_connections_to_a_new_host_wait_for_one_answer(w, net, far):
    task = start(w)
    waiting = ask(w, task, f"{FETCH.format('one')} & {FETCH.format('two')}; wait")
    assert [(one["subject"], one["why"], one["scope"]) for one in w.json("approvals")] == [
        ("new.example.test", "it is not a listed host, and a yes lets the task send to it too", "the host new.example.test")]
    assert far.connections == 0 and net.lookups == []
    assert w.berm("approve", waiting).err == "berm: approved for 10m: new.example.test\n"
    assert task.finish(FETCH.format("three\n").encode()).out == "far\nfar\nstatus 0\nfar\nstatus 0\n"
    assert sorted(far.paths()) == ["/one", "/three", "/two"]


def test_a_refused_host_is_never_reached_or_asked_about_again(w, net, far):
    assert w.host(FETCH.format("control")) == "far"
    net.lookups.clear()
    task = start(w)
    w.berm("deny", ask(w, task, FETCH.format("one")))
    assert task.line() != "status 0"
    assert run(task, FETCH.format("two")) == "status 6"
    said = task.finish().err
    assert "it is not a listed host, and the user said no" in said and said.count("is waiting for you") == 1
    assert far.paths() == ["/control"] and net.lookups == []


def test_with_nobody_there_a_new_host_is_refused_and_a_listed_one_is_not_asked_about(w, far):
    assert w.box(FETCH.format("listed"), "--allow", "new.example.test").out == "far\n"
    assert f"it is not a listed host, and {NOBODY}" in w.box(FETCH.format("new"), status=6).err
    assert far.paths() == ["/listed"]


def test_a_yes_opens_only_that_hosts_web_ports(w, net, far):
    other_port = net.serve_http(port=8080)
    assert w.host("curl -sS http://new.example.test:8080/control") == "far"
    task = start(w)
    w.berm("approve", ask(w, task, FETCH.format("")), "--task")
    assert (task.line(), task.line()) == ("far", "status 0")
    assert run(task, "curl -sS http://new.example.test:8080/") != "status 0"
    ask(w, task, "curl -sS http://sub.new.example.test/")
    assert other_port.paths() == ["/control"] and far.paths() == ["/"]


@pytest.mark.parametrize("option, status", [(["--task"], 0), ([], 6)])
def test_only_a_host_that_was_approved_for_the_task_outlasts_a_resume(w, far, option, status):
    task = start(w)
    w.berm("approve", ask(w, task, FETCH.format("")), *option)
    task.finish()
    w.berm("resume", "mine", "--ask-timeout", "0", "--", *FETCH.format("again").split(), status=status)
    assert ("/again" in far.paths()) == (status == 0)


def test_a_revoked_host_is_not_asked_about(w, far):
    task = start(w)
    w.berm("approve", ask(w, task, FETCH.format("before")), "--task")
    assert (task.line(), task.line()) == ("far", "status 0")
    w.berm("revoke", "mine", "new.example.test")
    assert run(task, FETCH.format("after")) == "status 6"
    assert w.json("approvals") == [] and far.paths() == ["/before"]


def test_allowing_a_host_settles_its_question(w, far):
    task = start(w)
    ask(w, task, FETCH.format(""))
    w.berm("allow", "mine", "new.example.test")
    assert w.json("approvals") == []
    assert task.line() == "far"
