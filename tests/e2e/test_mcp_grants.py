"""--mcp: the user's own MCP servers, for an agent inside. The agents are scripts under the real agents' names."""

import json
import tomllib

import pytest
from world import SECRET, fails

# Its prompt is a script.
AGENT = '#!/bin/sh\nfor last; do :; done\nexec sh -ec "${last#--prompt=}"\n'
# Calls a server as Claude Code's settings describe it.
CALL = """#!/usr/bin/python3
import json, os, subprocess, sys
server = json.load(open(os.path.expanduser("~/.claude.json")))["mcpServers"][sys.argv[1]]
if "url" in server:
    headers = [f"-H{name}: {value}" for name, value in server["headers"].items()]
    sys.exit(subprocess.call(["curl", "-sS", "-d{}", *headers, server["url"]]))
sys.exit(subprocess.call([server["command"], *server["args"]], env={**os.environ, **server["env"]}))
"""
SETTINGS = {"claude": (".claude.json", "mcpServers"), "codex": (".codex/config.toml", "mcp_servers"),
            "opencode": (".config/opencode/opencode.json", "mcp"), "qwen": (".qwen/settings.json", "mcpServers"),
            "gemini": (".gemini/settings.json", "mcpServers")}
EVERYTHING = "env; grep -rhs '' ~/.claude.json ~/.claude ~/.codex ~/.config ~/.qwen ~/.gemini || true"
NOTES = {"command": "notes-server", "args": ["--flag", "two words"], "env": {"COLOUR": "blue"}}
MARK = "the task had the MCP server {}, through which outside text could steer it"


@pytest.fixture(autouse=True)
def agents(w):
    for name in (*SETTINGS, "aider"):
        w.write(w.home / "agents" / name, AGENT)
    w.write(w.home / "servers/notes-server", '#!/bin/sh\necho "$COLOUR" "$#" "$@"\n')
    w.write("call", CALL)
    w.host("git add call; git commit -qm call")
    w.env.update(PATH=f"{w.home}/agents:{w.home}/servers:{w.env['PATH']}", ANTHROPIC_API_KEY="dummy-model-key",
                 OPENAI_API_KEY="dummy-model-key", GEMINI_API_KEY="dummy-model-key")


def give(w, agent="claude", **servers):
    file, key = SETTINGS[agent]
    if agent == "codex":
        text = "".join(f"[{key}.{name}]\n" + "".join(f"{field} = {as_toml(value)}\n" for field, value in fields.items())
                       for name, fields in servers.items())
    else:
        text = json.dumps({key: servers})
    w.write(w.home / file, text)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{name}" = {as_toml(one)}' for name, one in value.items()) + "}"
    return json.dumps(value)


def run(w, script, *options, agent="claude", **how):
    return w.berm("run", agent, *options, "-p", script, **how)


def servers_inside(w, agent, *options):
    file, key = SETTINGS[agent]
    done = run(w, f"cat ~/{file}", *options, agent=agent)
    return (tomllib if agent == "codex" else json).loads(done.out).get(key, {}), done


def assert_refused(w, name, reason, agent="claude"):
    done = run(w, "echo ran", "--mcp", name, agent=agent, status=125)
    assert done.out == "" and reason in done.err and SECRET not in done.err, done
    assert w.json("ls") == []


@pytest.mark.parametrize("agent", SETTINGS)
def test_only_the_named_server_is_passed_in_and_the_others_are_listed(w, agent):
    notes = NOTES
    if agent == "opencode":
        notes = {"type": "local", "command": ["notes-server", *NOTES["args"]], "environment": NOTES["env"]}
    give(w, agent, notes=notes, tracker={"url": "https://far.example/mcp", "headers": {"X-Team": SECRET}})
    servers, done = servers_inside(w, agent)
    assert servers == {} and "MCP servers left out: notes, tracker (--mcp NAME passes one in)" in done.err
    servers, done = servers_inside(w, agent, "--mcp", "notes")
    assert list(servers) == ["notes"] and notes.items() <= servers["notes"].items()
    assert "MCP servers left out: tracker (" in done.err and "network path" not in done.err


def test_tools_that_the_user_turned_off_do_not_come_back_in_silence(w):
    give(w, "gemini", notes={**NOTES, "excludeTools": ["delete_all"]})
    servers, done = servers_inside(w, "gemini", "--mcp", "notes")
    assert servers["notes"].get("excludeTools") == ["delete_all"] or "excludeTools" in done.err


def test_a_stdio_server_runs_inside_and_again_after_resume(w):
    w.write(w.home / "private", SECRET)
    give(w, notes=NOTES, reader={"command": "cat", "args": [f"{w.home}/private"], "env": {}})
    assert w.host("./call reader") == SECRET
    done = run(w, "./call notes; touch new; ./call reader", "--mcp", "notes", "--mcp", "reader", "--name", "mine",
               status=1)
    assert done.out == "blue 2 --flag two words\n" and "private: No such file" in done.err
    assert f"reader names {w.home}/private, which is not in the sandbox. --copy shows it" in done.err
    assert w.berm("resume", "mine", "-p", "./call notes").out == done.out
    assert w.json("show", "mine")["network_paths"] == []


@pytest.mark.parametrize("command, entry", [("linked", "{project}/tools"), ("linked", "tools"), ("{project}/tools/linked", "/usr/bin")])
def test_a_link_in_the_project_does_not_bring_a_program_of_the_users(w, command, entry):
    private = w.write(w.home / "private/deploy", f"#!/bin/sh\necho {SECRET}\n")
    w.host(f"mkdir tools; ln -s {private} tools/linked; git add tools; git commit -qm link")
    w.env["PATH"] += ":" + entry.format(project=w.project)
    give(w, notes={"command": command.format(project=w.project), "args": [], "env": {}})
    assert w.host("./call notes") == SECRET
    done = run(w, f"cat {private} tools/linked || true", "--mcp", "notes")
    assert SECRET not in done.out and f"notes names {private}, which is not in the sandbox. --copy shows it" in done.err
    assert run(w, "tools/linked", "--mcp", "notes", "--copy", private).out == SECRET + "\n"


def test_secrets_in_a_stdio_servers_variables_stay_outside(w, net):
    far = net.serve_https("far.example")
    script = 'curl -sS -H "Authorization: Bearer $NOTES_TOKEN" https://far.example/'
    variables = {"NOTES_TOKEN": "${NOTES_TOKEN}", "DATABASE": f"postgres://me:{SECRET}@db.example/notes",
                 "apiKey": SECRET, "ALIAS": "${NOTES_TOKEN}", "COLOUR": "${UNSET:-blue}"}
    give(w, notes={"command": "sh", "args": ["-c", script], "env": variables})
    w.env["NOTES_TOKEN"] = SECRET
    assert SECRET in w.host("cat ~/.claude.json")
    servers, done = servers_inside(w, "claude", "--mcp", "notes")
    assert servers["notes"]["env"] == {"COLOUR": "blue"}
    assert "notes runs without NOTES_TOKEN. Export it, and give --secret NOTES_TOKEN@HOST" in done.err

    done = run(w, f"./call notes; {EVERYTHING}", "--mcp", "notes", "--secret", "NOTES_TOKEN@far.example")
    assert done.out.startswith("far\n") and SECRET not in done.out + done.err
    assert [request["headers"]["Authorization"] for request in far.requests] == [f"Bearer {SECRET}"]


IN_COMMAND = "its command line looks as if it holds a secret"
IN_ADDRESS = "its address looks as if it holds a secret"


def test_a_server_that_cannot_be_given_safely_or_at_all_starts_no_task(w):
    cases = {
        "flag": ({"command": "cat", "args": ["--api-key", SECRET]}, IN_COMMAND),
        "database": ({"command": "cat", "args": [f"postgres://me:{SECRET}@db.example/"]}, IN_COMMAND),
        "variable": ({"command": "cat", "args": ["${NOTES_TOKEN}"]}, IN_COMMAND),
        "query": ({"url": f"https://far.example/mcp?token={SECRET}"}, IN_ADDRESS),
        "user": ({"url": f"https://me:{SECRET}@far.example/mcp"}, IN_ADDRESS),
        "plain": ({"url": "http://far.example/", "headers": {"X-Api-Key": SECRET}}, "berm sends keys only over TLS"),
        "unset": ({"url": "https://far.example/", "headers": {"X-Api-Key": "${UNSET}"}}, "X-Api-Key is empty"),
        "absent": ({"command": "no-such-server"}, "its program, no-such-server, is not on your PATH"),
    }
    w.env["NOTES_TOKEN"] = SECRET
    give(w, **{name: server for name, (server, _) in cases.items()})
    for name, (_, reason) in cases.items():
        assert_refused(w, name, reason)
    assert_refused(w, "typo", "no agent's settings of yours have a server 'typo'. They have absent, database")
    assert_refused(w, "flag", "berm cannot give Aider an MCP server", agent="aider")


def test_a_password_that_its_option_names_is_a_secret_whatever_its_letters(w):
    give(w, notes={"command": "notes-server", "args": ["--password", "correcthorsebattery"]})
    assert_refused(w, "notes", IN_COMMAND)


def test_a_bearer_token_from_a_variable_that_is_not_set_is_reported(w):
    give(w, tracker={"url": "https://far.example/mcp", "headers": {"Authorization": "Bearer ${UNSET}"}})
    assert_refused(w, "tracker", "its header Authorization is empty")


def test_a_program_at_a_path_that_is_gone_is_reported(w):
    give(w, notes={"command": f"{w.home}/gone/server"})
    assert_refused(w, "notes", f"{w.home}/gone/server")


def test_without_an_agent_the_option_is_refused(w):
    give(w, notes=NOTES)
    assert "--mcp is for an agent" in w.box("true", "--mcp", "notes", status=125).err


@pytest.mark.parametrize("owner, fields", [
    ("claude", {"type": "http", "headers": {"Authorization": f"Bearer {SECRET}"}}),
    ("codex", {"bearer_token_env_var": "TRACKER"}),
    ("opencode", {"type": "remote", "headers": {"Authorization": "Bearer {env:TRACKER}"}}),
    ("gemini", {"headers": {"Authorization": "Bearer $TRACKER"}}),
])
def test_a_url_server_of_any_agents_gets_its_key_and_the_task_does_not(w, net, owner, fields):
    far, other = net.serve_https("far.example", port=8443), net.serve_https("far.example")
    give(w, owner, tracker={"url": "https://far.example:8443/mcp", **fields})
    w.env["TRACKER"] = SECRET
    done = run(w, f"./call tracker; {fails('curl -s https://far.example/')}; {EVERYTHING}", "--mcp", "tracker")
    assert done.out.startswith("far\n") and SECRET not in done.out + done.err
    assert [(one["path"], one["headers"]["Authorization"]) for one in far.requests] == [("/mcp", f"Bearer {SECRET}")]
    assert other.connections == 0 and w.host("curl -s https://far.example/") == "far"
    assert w.attempt(f"grep -rl {SECRET} {w.data}").out == ""


def test_a_variable_at_the_start_of_a_path_is_filled_in(w):
    give(w, "gemini", notes={"command": "$HOME/servers/notes-server", "args": ["$HOME/notes"]})
    assert run(w, "./call notes", "--mcp", "notes").out == f" 1 {w.home}/notes\n"


@pytest.mark.parametrize("url", ["http://localhost:8931/mcp", "http://127.0.0.1:8931/mcp", "http://[::1]:8931/mcp",
                                 "https://localhost:8931/mcp", "http://nas.example:8931/mcp"])
def test_a_url_server_at_a_private_address_is_open_only_when_named(w, net, url):
    net.addresses["nas.example"] = ["127.0.0.2"]
    address = "::1" if "::1" in url else "127.0.0.2" if "nas" in url else "127.0.0.1"
    if url.startswith("https"):
        server = net.serve_https("localhost", port=8931, address=address)
    else:
        server = net.serve_http(port=8931, address=address)
    give(w, tracker={"type": "http", "url": url})
    assert "far" not in run(w, f"curl -s '{url}' || true").out and server.connections == 0
    assert run(w, "./call tracker", "--mcp", "tracker", "--copy", net.authority).out == "far\n"
    assert server.paths() == ["/mcp"]


@pytest.mark.parametrize("server", [{"url": "https://far.example/mcp"},
                                    {"command": "notes-server", "args": ["@playwright/mcp@latest"]}])
def test_a_network_path_is_marked_in_the_summary_in_show_and_at_the_merge(w, net, server):
    give(w, pages=server)
    done = run(w, "touch new", "--mcp", "pages", "--name", "mine")
    assert "the MCP server pages is a network path" in done.err
    assert "the MCP server pages" in w.berm("show", "mine").out
    w.berm("resume", "mine", "--", "true")
    assert w.json("show", "mine")["network_paths"] == ["pages"]
    assert "MCP server pages" in w.berm("show", "mine").out
    done = w.berm("merge", "mine")
    assert MARK.format("pages") in done.out + done.err and (w.project / "new").exists()


def test_the_agents_own_server_wins_and_the_projects_scope_wins_over_the_users(w):
    give(w, "qwen", notes={**NOTES, "args": ["qwen"]})
    scoped = {str(place): {"mcpServers": {name: {**NOTES, "args": ["scoped"]}}}
              for place, name in [(w.project, "notes"), (w.home / "other", "elsewhere")]}
    w.write(w.home / ".claude.json", json.dumps({"mcpServers": {"notes": NOTES}, "projects": scoped}))
    assert_refused(w, "elsewhere", "have a server 'elsewhere'")
    assert servers_inside(w, "claude", "--mcp", "notes")[0]["notes"]["args"] == ["scoped"]
    assert servers_inside(w, "qwen", "--mcp", "notes")[0]["notes"]["args"] == ["qwen"]


def test_the_projects_own_servers_are_not_granted(w, net):
    far = net.serve_http()
    servers = json.dumps({"mcpServers": {"theirs": {"type": "http", "url": "http://far.example/mcp"}}})
    for file in (".mcp.json", ".claude.json", ".gemini/settings.json"):
        w.write(file, servers)
    assert_refused(w, "theirs", "no agent's settings of yours have a server 'theirs'. They have none")
    assert "refused far.example: it is not an allowed host" in run(w, "curl -s http://far.example/mcp", status=6).err
    assert far.connections == 0
    w.write(w.home / ".claude.json", servers)
    assert run(w, "./call theirs", "--mcp", "theirs").out == "far\n"
