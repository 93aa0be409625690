"""`berm mcp`: sandboxes for an agent that stays on the host, through the official SDK's client and raw JSON-RPC."""

import json
import os
import re
import select
import signal
from pathlib import Path

import pytest
from world import FIX, PATIENCE, SECRET, wait_until

TOOLS = ["start_task", "run_command", "read_file", "write_file", "edit_file", "show_diff", "show_review", "finish_task"]


class Tools:
    def use(self, tool, failing, arguments):
        result = self.call(tool, arguments)["result"]
        (content,) = result["content"]
        assert result["isError"] == failing, content["text"][:2000]
        return content["text"]

    def ok(self, tool, **arguments):
        return self.use(tool, False, arguments)

    def refused(self, tool, **arguments):
        return self.use(tool, True, arguments)

    def run(self, command, **more):
        return self.ok("run_command", command=command, **more)


class Official(Tools):
    def __init__(self, w, *options):
        script = Path(__file__).with_name("mcp_client.mjs")
        self.node = w.start(["node", script, os.environ["BERM_TEST_AGENTS"], w.program, "mcp", *options])

    def ask(self, method, *argument):
        self.node.send(json.dumps([method, *argument]) + "\n")
        return json.loads(self.node.line())

    def call(self, tool, arguments):
        return self.ask("callTool", {"name": tool, "arguments": arguments})


class Raw(Tools):
    def __init__(self, w, *options, task="mine"):
        self.server, self.count, self.unread = w.start([w.program, "mcp", *options]), 0, b""
        self.greeting = self.ask("initialize", protocolVersion="2025-06-18")["result"]
        if task:
            self.ok("start_task", name=task)

    def tell(self, **message):
        self.server.send(json.dumps({"jsonrpc": "2.0", **message}) + "\n")

    def next(self):
        output = self.server.process.stdout
        while b"\n" not in self.unread:
            assert select.select([output], [], [], PATIENCE)[0], "no answer came"
            more = os.read(output.fileno(), 1 << 20)
            assert more, f"it ended early: {self.server.finish()}"
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        return json.loads(line.decode())

    def ask(self, method, **params):
        self.count += 1
        self.tell(id=self.count, method=method, params=params)
        answer = self.next()
        assert answer["id"] == self.count, answer
        return answer

    def call(self, tool, arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def begin(self, request, command):
        self.tell(id=request, method="tools/call", params={"name": "run_command", "arguments": {"command": command}})


def sleepers(w):
    def sleeps(pid):
        try:
            return Path(f"/proc/{pid}/cmdline").read_bytes() == b"sleep\x00999\x00"
        except OSError:
            return False

    return [pid for pid in w.own_processes() if sleeps(pid)]


def test_the_official_client_fixes_a_bug_and_only_the_user_merges_it(w):
    client = Official(w, "--freeze", "conftest.py")
    assert client.ask("getServerVersion")["result"]["name"] == "berm"
    assert "conftest.py" in client.ask("getInstructions")["result"]
    assert client.ask("ping") == {"result": {}}
    assert [tool["name"] for tool in client.ask("listTools")["result"]["tools"]] == TOOLS

    assert client.ok("start_task", name="mine").startswith(f"started the task mine in {w.project}")
    assert client.ok("show_diff") == "nothing has changed"
    assert client.run("python3 test_greet.py").endswith("AssertionError\n[exit status 1]")
    assert client.ok("read_file", path="src/greet.py") == (w.project / "src/greet.py").read_text()
    assert client.ok("edit_file", path="src/greet.py", old_text="Helo", new_text="Hello") == "made 1 replacement"
    assert client.ok("write_file", path="docs/new/note.md", content="h\u00e9\n") == "wrote 4 bytes"
    assert client.run("python3 test_greet.py && cat", stdin="passed") == "passed\n[exit status 0]"
    assert '+    return "Hello, " + name' in client.ok("show_diff")
    assert "docs/new/note.md" in client.ok("show_diff", stat=True)

    client.ok("write_file", path="conftest.py", content="changed\n")
    review = " ".join(client.ok("show_review").split())
    assert "block frozen conftest.py: it is frozen" in review and "src/greet.py" in review
    assert "agent/mine" in client.ok("finish_task")
    assert client.refused("run_command", command="true") == "mine is finished. start_task with its name goes on with it"

    client.ok("start_task", name="mine")
    assert client.run("rm conftest.py; cat docs/new/note.md") == "h\u00e9\n[exit status 0]"
    client.ok("finish_task")
    assert "frozen" not in client.ok("show_review")
    for tool in ("merge", "apply", "approve", "allow"):
        assert client.call(tool, {})["error"] == {"code": -32602,
                                                  "message": f"MCP error -32602: there is no tool {tool}"}
    done = client.node.finish()
    assert (done.status, done.err) == (0, ""), done

    assert w.host("git status --porcelain; git log --format=%s") == "first"
    w.berm("merge", "mine")
    assert w.host("python3 test_greet.py; cat docs/new/note.md") == "h\u00e9"


def test_bad_messages_get_errors_and_the_server_goes_on(w):
    client = Raw(w, task=None)
    assert client.greeting["protocolVersion"] == "2025-06-18"
    assert client.ask("initialize", protocolVersion="1999-01-01")["result"]["protocolVersion"] == "2025-11-25"
    for line, code in [("{", -32700), ("[" * 100000, -32700), ('"\0"', -32700), ("[]", -32600), ("7", -32600),
                       ('{"method": 7}', -32600), ('"' + "x" * (17 << 20) + '"', -32600)]:
        client.server.send(line + "\n")
        answer = client.next()
        assert (answer["id"], answer["error"]["code"]) == (None, code), line[:20]
    assert client.ask("resources/list")["error"]["code"] == -32601
    assert client.ask("tools/call")["error"]["code"] == -32602

    client.server.send("\r\n\n")
    client.tell(method="notifications/unknown")
    client.tell(method="notifications/cancelled", params={"requestId": "never sent"})
    client.tell(method="tools/call", params={"name": "start_task"})
    client.tell(id="text", method="ping")
    assert client.next() == {"jsonrpc": "2.0", "id": "text", "result": {}}

    for tool, arguments, reason in [
        ("run_command", {"command": "true"}, "there is no task yet. Call start_task"),
        ("run_command", {}, "run_command needs `command`"),
        ("run_command", {"command": ["ls"]}, "`command` takes a string"),
        ("run_command", {"command": "ls", "timeout_seconds": -1}, "`timeout_seconds` takes a positive integer"),
        ("read_file", {"path": "a\0b"}, "`path` has a NUL or is over 100,000 bytes. Put it in a file"),
        ("show_diff", {"stat": "yes"}, "`stat` takes a boolean"),
    ]:
        assert client.refused(tool, **arguments) == reason
    for name in ("../up", "a b", "--allow=example.test", "-d", "x" * 300):
        assert "name" in client.refused("start_task", name=name)
    assert client.server.finish().status == 0
    assert w.json("ls") == []


def test_outside_a_repository_it_says_so_and_keeps_its_output_clean(w):
    done = w.berm("mcp", cwd=w.home, status=None)
    assert done.status != 0 and done.out == "" and "repository" in done.err, done


def test_a_cancelled_call_ends_its_command_and_gets_no_answer(w):
    client = Raw(w)
    client.begin("running", "sleep 999; touch late")
    client.begin("waiting", "touch queued")
    wait_until(lambda: sleepers(w), "the command started")
    assert client.ask("ping")["result"] == {}
    for request in ("waiting", "running"):
        client.tell(method="notifications/cancelled", params={"requestId": request})
    assert client.run("git status --porcelain") == "[exit status 0]"
    wait_until(lambda: not sleepers(w), "the command ended")


@pytest.mark.parametrize("command", ["sleep 999 | cat", "timeout 999 sleep 999; true"])
def test_a_command_over_its_time_is_ended_with_its_output_so_far(w, command):
    client = Raw(w)
    text = client.refused("run_command", command=f"echo so far; {command}", timeout_seconds=1)
    assert text.startswith("so far\n") and text.endswith("[ended after 1s]")
    wait_until(lambda: not sleepers(w), "the command ended")
    assert client.run("echo next") == "next\n[exit status 0]"


def test_a_server_started_in_the_background_outlives_its_call(w):
    client = Raw(w)
    assert client.run("sleep 999 & echo $! > /tmp/pid; echo left", timeout_seconds=10) == "left\n[exit status 0]"
    assert client.run("kill -0 $(cat /tmp/pid)") == "[exit status 0]"


def test_large_and_binary_output_stays_valid_and_bounded(w):
    client = Raw(w)
    text = client.run("echo first; yes | head -c 5000000; echo last")
    assert text.startswith("first\n") and text.endswith("last\n[exit status 0]")
    assert "[4900011 bytes left out]" in text and len(text) < 100100
    assert re.fullmatch(r"a.b\0c\n\[exit status 0]", client.run(r"printf 'a\377b\0c'"))
    assert client.run("wc -c", stdin="x" * 3000000) == "3000000\n[exit status 0]"
    assert client.run("true", stdin="x" * 3000000) == "[exit status 0]"

    client.run("seq 5000 > lines; head -c 4194305 /dev/zero | tr '\\0' x > /tmp/large; printf 'a\\0' > /tmp/binary")
    assert client.ok("read_file", path="lines").endswith("\n2000\n[more from line 2001]")
    assert client.ok("read_file", path="lines", first_line=4998, lines=2) == "4998\n4999\n[more from line 5000]"
    assert client.refused("read_file", path="/tmp/large") == "/tmp/large is over 4M. Use run_command on it"
    assert client.refused("read_file", path="/tmp/binary") == "it is a binary file. Use run_command on it"


def test_odd_file_names_are_only_names(w):
    client = Raw(w)
    names = ["-rf", "--help/-n", "a b/c'd\"e", "$(touch made)", "line\nbreak", "*", "h\u00e9\U0001f600", "back\\slash"]
    for name in names:
        client.ok("write_file", path=name, content=f"old {name}")
        client.ok("edit_file", path=name, old_text="old", new_text="new")
        assert client.ok("read_file", path=name) == f"new {name}"
    for name in ("missing", "src", "/dev/zero"):
        assert client.refused("read_file", path=name) == f"{name} is not a file"
    assert "Is a directory" in client.refused("write_file", path="src", content="")
    client.ok("finish_task")
    assert sorted(w.host("git diff -z --name-only main agent/mine").split("\0")[:-1]) == sorted(names)


def test_private_use_characters_such_as_a_fonts_icons_are_kept(w):
    icons = "\uf700 \uf7a1 \uf7ff"
    w.write("theirs", icons)
    client = Raw(w)
    client.ok("write_file", path="mine", content=icons)
    assert client.run("cmp mine theirs") == "[exit status 0]"
    assert client.ok("read_file", path="theirs") == icons


def test_an_edit_changes_exactly_what_it_names(w):
    w.write("script", b"#!/bin/sh\r\n# caf\xe9\r\none one")
    client = Raw(w)
    for old, reason in [("one", "old_text is in script 2 times. Give more of it, or replace_all"),
                        ("sh\n", "old_text is not in script, whose lines end in CRLF"),
                        ("", "old_text is empty. Use write_file for a new file")]:
        assert client.refused("edit_file", path="script", old_text=old, new_text="x") == reason
    assert client.ok("edit_file", path="script", old_text="one", new_text="one&\\1", replace_all=True) == (
        "made 2 replacements")
    client.ok("finish_task")
    assert w.attempt("git show agent/mine:script").raw == b"#!/bin/sh\r\n# caf\xe9\r\none&\\1 one&\\1"
    assert w.host("git ls-tree agent/mine script").startswith("100755")


@pytest.mark.parametrize("ending", ["closed input", signal.SIGTERM, signal.SIGKILL])
def test_however_the_server_ends_its_tasks_end_with_their_work_kept(w, ending):
    client = Raw(w, task="first")
    client.run(FIX)
    client.ok("start_task", name="second")
    client.ok("write_file", path="new", content="second")
    assert client.run("ls new", task="first").endswith("[exit status 2]")
    if ending != "closed input":
        client.begin("running", "sleep 999")
        wait_until(lambda: sleepers(w), "the command started")
        client.server.process.send_signal(ending)
    client.server.finish()
    wait_until(lambda: not w.own_processes(), "the tasks ended")
    assert "Hello" in w.host("git show agent/first:src/greet.py")
    assert w.host("git show agent/second:new") == "second"


def test_a_task_that_ended_under_the_server_is_an_error_and_can_go_on(w):
    client = Raw(w)
    client.run(FIX)
    w.berm("stop", "mine")
    assert "start_task" in client.refused("run_command", command="true")
    client.ok("start_task", name="mine")
    assert client.run("python3 test_greet.py") == "[exit status 0]"


def test_nothing_that_the_client_sends_or_writes_loosens_policy(w, net):
    far = net.serve_http()
    fetch = "curl -sS http://far.example/"
    assert Raw(w, "--allow", "far.example", task="control").run(fetch) == "far\n[exit status 0]"

    client = Raw(w, task=None)
    assert client.refused("start_task", allow="far.example") == (
        "start_task takes no `allow`, only name. Only the user sets a sandbox's policy")
    client.ok("start_task", name="mine")
    for path in ("berm.toml", f"{w.home}/.config/berm/config.toml"):
        client.ok("write_file", path=path, content='[network]\nallow = ["far.example"]\n')
    client.ok("finish_task")
    for name in ("mine", "next"):
        client.ok("start_task", name=name)
        assert client.run(fetch).endswith("[exit status 6]")
        assert "refused far.example: it is not an allowed host" in client.ok("show_review")
    assert len(far.requests) == 1 and not (w.home / ".config/berm").exists()


def test_commands_are_under_the_rules_and_only_the_host_answers(w):
    push = "git init -q --bare /tmp/remote && git push -q /tmp/remote HEAD:main"
    client = Raw(w, "--ask-timeout", "5m", "--copy", str(Path(w.program).resolve().parents[1]))
    assert "berm: refused" in client.run('rm -rf "$PWD/$unset"')
    assert client.ok("show_diff") == "nothing has changed" and "refused `rm -rf" in client.ok("show_review")

    client.run(f"({push}; echo $? > /tmp/pushed) > /dev/null 2>&1 &")
    (question,) = wait_until(lambda: w.json("approvals"), "the push asked")
    for words in (f"approve {question['id']}", "merge mine"):
        text = client.run(f"{w.program} {words}")
        assert text.startswith("berm: ") and not text.endswith("[exit status 0]"), text
    assert [one["id"] for one in w.json("approvals")] == [question["id"]]
    assert client.run("git -C /tmp/remote for-each-ref") == "[exit status 0]"
    w.berm("approve", question["id"])
    assert client.run("until test -s /tmp/pushed; do sleep 0.05; done; cat /tmp/pushed") == "0\n[exit status 0]"


def test_a_command_does_not_count_as_typed_by_the_user(w):
    w.write(w.home / ".config/berm/config.toml", '[commands]\nask = ["uname"]\n')
    assert w.berm("run", "--rm", "--", "uname").out == "Linux\n"
    client = Raw(w)
    for command in ("uname", "exec uname", "uname -s"):
        text = client.run(command)
        assert "Linux" not in text and "berm: " in text and text.endswith("[exit status 126]"), text


def test_no_tool_reaches_a_task_that_the_server_did_not_start(w):
    w.box("echo private > finished", "--name", "finished")
    theirs = w.box_in_background("read line", "--name", "running")
    assert w.berm("exec", "running", "--", "echo", "reached").out == "reached\n"
    client = Raw(w)
    needs = {"run_command": {"command": "touch x"}, "read_file": {"path": "README.md"},
             "write_file": {"path": "x", "content": ""},
             "edit_file": {"path": "README.md", "old_text": "greeter", "new_text": ""}}
    for name in ("finished", "running"):
        assert "already" in client.refused("start_task", name=name)
        for tool in TOOLS[1:]:
            assert client.refused(tool, task=name, **needs.get(tool, {})) == (
                f"this server did not start a task '{name}'. It started mine")
    assert w.berm("diff", "running").out == "" and theirs.finish(b"\n").status == 0


def test_nor_one_that_the_user_made_later_under_the_same_name(w):
    client = Raw(w)
    client.run(FIX)
    client.ok("finish_task")
    w.berm("merge", "mine")
    w.berm("rm", "mine", status=None)
    w.write(w.home / "private", SECRET)
    w.box("cp ~/private copied", "--name", "mine", "--copy", w.home / "private")
    assert SECRET in w.berm("diff", "mine").out
    assert SECRET not in client.refused("show_diff", task="mine")
    client.refused("start_task", name="mine")


def test_the_file_tools_see_the_sandbox_and_never_the_host(w):
    private = w.write(w.home / "notes", SECRET)
    w.write("hidden.yml", SECRET)
    (w.project / "link").symlink_to(private)
    paths = [str(private), "../notes", "link", ".env", "hidden.yml", f"/proc/1/root{private}"]
    assert [(w.project / path).read_text().count(SECRET) for path in paths[:-1]] == [1] * 5
    w.env["HOST_KEY"] = SECRET
    client = Raw(w, "--hide", "hidden.yml")
    for path in paths:
        assert client.refused("read_file", path=path) == f"{path} is not a file"
    assert SECRET not in client.run("env")
    for path in ("link", "../planted", ".git/hooks/post-merge", "README.md"):
        client.ok("write_file", path=path, content="changed")
    client.ok("finish_task")
    assert private.read_text() == SECRET and (w.project / "README.md").read_text() == "# greeter\n"
    assert not (w.home / "planted").exists() and not (w.project / ".git/hooks/post-merge").exists()
