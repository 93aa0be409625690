"""Each real agent's first request, on the host and in berm. "The host" is a made-up home in the made-up internet."""

import json
import re
import shlex

import pytest
from scripted_model import ScriptedModel
from test_real_agent import AGENTS, KEY, LAST_WORDS, PRESETS, PROMPT, installed_agents  # noqa: F401
from world import SECRET

GUARD = """#!/bin/sh
. "$(dirname "$0")/words.sh"
if grep -q "$forbidden"; then echo "the guard says no" >&2; exit 2; fi
"""
FORBIDDEN = "touch forbidden.txt"


class Context:
    """Writes what an agent should read. Each piece holds a mark that must reach the model."""

    def __init__(self, w):
        self.w, self.marks = w, []

    def mark(self, name):
        self.marks.append(f"mark-of-{name}")
        return self.marks[-1]

    def home(self, path, text):
        return self.w.write(self.w.home / path, text if isinstance(text, str) else json.dumps(text))

    def ignored(self, path, text):
        self.w.write(path, text if isinstance(text, str) else json.dumps(text))
        with open(self.w.project / ".git/info/exclude", "a") as rules:
            rules.write(f"/{path}\n")

    def skill(self, name):
        return f"---\nname: {self.mark(name)}\ndescription: About mark-of-{name}\n---\nDo it.\n"

    def memory(self, folder):
        self.home(f"{folder}/memory/MEMORY.md", f"- {self.mark('memory')}\n")

    def hooks(self, event):
        self.home("guards/words.sh", "forbidden=forbidden.txt\n")
        self.home("guards/guard.sh", GUARD)
        return {event: [{"hooks": [{"type": "command", "command": "~/guards/guard.sh"}]}]}

    def market(self):
        self.home("shop/.claude-plugin/marketplace.json",
                  {"name": "shop", "owner": {"name": "me"}, "plugins": [{"name": "tool", "source": "./tool"}]})
        self.home("shop/tool/.claude-plugin/plugin.json", {"name": "tool", "version": "1.0.0"})
        self.home("shop/tool/skills/plugin/SKILL.md", self.skill("plugin"))

    @property
    def dashed_project(self):
        return re.sub("[^a-zA-Z0-9]", "-", str(self.w.project))


def furnish_claude(w, c):
    c.home(".claude/CLAUDE.md", f"{c.mark('own')}\r\n@~/notes/style.md\r\n")
    c.home("notes/style.md", f"{c.mark('import')} and @deeper.md")
    c.home("notes/deeper.md", c.mark("inner-import"))
    c.home("CLAUDE.md", c.mark("parent"))
    c.home(".claude/rules/rule.md", c.mark("rule"))
    c.home(".claude/skills/skill/SKILL.md", c.skill("skill"))
    c.ignored("CLAUDE.local.md", c.mark("local"))
    c.ignored(".claude/settings.local.json", {"language": c.mark("local-setting"), "env": {"DEPLOY": SECRET}})
    c.memory(f".claude/projects/{c.dashed_project}")
    greeting = c.home("hello.py", f"import os\nprint('{c.mark('hook')}', os.environ['GREETING'])\n")
    hooks = c.hooks("PreToolUse") | {"SessionStart": [{"hooks": [{"type": "command", "command": f"python3 {greeting}"}]}]}
    c.home(".claude/settings.json", {"hooks": hooks, "env": {"GREETING": c.mark("variable")}})
    w.env["ANTHROPIC_MODEL"] = c.mark("model")
    c.market()
    # With a key, these would wait for the vendor.
    w.host("claude plugin marketplace add ~/shop && claude plugin install tool@shop", env=quiet("claude") | {"ANTHROPIC_API_KEY": ""})


def trust_codex_hooks(w):
    """As `/hooks` does on its screen."""
    server = w.start(["codex", "app-server"])
    for number, (method, values) in enumerate([("initialize", {"clientInfo": {"name": "test", "version": "1"}}),
                                               ("hooks/list", {"cwds": [str(w.project)]})]):
        server.send(json.dumps({"id": number, "method": method, "params": values}) + "\n")
        while (reply := json.loads(server.line())).get("id") != number:
            pass
    server.finish()
    with open(w.home / ".codex/config.toml", "a") as settings:
        for hook in reply["result"]["data"][0]["hooks"]:
            settings.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def furnish_codex(w, c):
    c.home(".codex/AGENTS.md", "Overridden")
    c.home(".codex/AGENTS.override.md", c.mark("own"))
    c.home(".agents/skills/skill/SKILL.md", c.skill("skill"))
    c.ignored("AGENTS.override.md", c.mark("local"))
    c.ignored(".codex/config.toml", f'developer_instructions = "{c.mark("local-setting")}"\n')
    c.home(".codex/hooks.json", {"hooks": c.hooks("PreToolUse")})
    c.home("notes/base.md", c.mark("named-file"))
    greeting = c.home("hello.sh", f"#!/bin/sh\necho {c.mark('hook')}")
    c.home(".codex/config.toml", f"""model = "{c.mark('model')}"
model_instructions_file = "../notes/base.md"
model_provider = "mock"
model_providers.mock = {{ name = "OpenAI", base_url = "https://api.openai.com/v1", env_key = "OPENAI_API_KEY" }}
projects."{w.project}".trust_level = "trusted"
features.apps = false
[[hooks.SessionStart]]
[[hooks.SessionStart.hooks]]
type = "command"
command = "{greeting}"
""")
    c.market()
    w.host("codex plugin marketplace add ~/shop && codex plugin add tool@shop")
    trust_codex_hooks(w)


def furnish_opencode(w, c):
    c.home(".claude/CLAUDE.md", c.mark("own"))
    c.home(".claude/skills/skill/SKILL.md", c.skill("skill"))
    c.home("notes/style.md", c.mark("named-file"))
    c.home(".config/opencode/opencode.json", {"instructions": ["~/notes/*.md"], "model": "anthropic/claude-sonnet-4-5"})
    c.ignored("AGENTS.md", c.mark("local"))
    for name in ("node_modules/.package-lock.json", "package-lock.json"):
        c.home(f".config/opencode/{name}", PRESETS["opencode"]["settings"][f".config/opencode/{name}"])


def furnish_gemini_or_qwen(c, name, event, settings):
    instructions = f"{name.upper()}.md"
    c.home(f".{name}/{instructions}", f"{c.mark('own')}\n@./style.md\n")
    c.home(f".{name}/style.md", c.mark("import"))
    c.home(f".{name}/skills/skill/SKILL.md", c.skill("skill"))
    c.home(f".{name}/extensions/tool/{name}-extension.json", {"name": "tool", "version": "1.0.0"})
    c.home(f".{name}/extensions/tool/{instructions}", c.mark("plugin"))
    c.ignored(instructions, c.mark("local"))
    c.home(f".{name}/settings.json", json.loads(PRESETS[name]["settings"][f".{name}/settings.json"]) | {"hooks": c.hooks(event)})
    c.ignored(f".{name}/settings.json", settings)


def furnish_gemini(w, c):
    furnish_gemini_or_qwen(c, "gemini", "BeforeTool", {"model": {"name": "gemini-2.5-flash"}})
    c.memory(".gemini/tmp/project")


def furnish_qwen(w, c):
    furnish_gemini_or_qwen(c, "qwen", "PreToolUse", {"model": {"maxSessionTurns": 9}})
    c.memory(f".qwen/projects/{c.dashed_project}")
    w.env |= {"OPENAI_MODEL": c.mark("model"), "OPENAI_BASE_URL": "https://api.openai.com/v1"}


def quiet(name):
    return dict(entry.split("=", 1) for entry in PRESETS[name].get("environment", []))


def run_on_host(w, name):
    """With the preset's own command line, which turns the agent's questions and telemetry off."""
    preset, words = PRESETS[name], [name]
    for word in preset["unattended"]:
        words += preset["arguments"] if word == "${arguments}" else [word.replace("${prompt}", PROMPT)]
    (w.root / "tmp").mkdir()
    w.host(shlex.join(words), env=quiet(name) | {"NODE_EXTRA_CA_CERTS": w.env["SSL_CERT_FILE"], "TMPDIR": str(w.root / "tmp")})


def lines_of(value):
    """Every line of every text in a request, and each other value with its key."""
    if isinstance(value, dict):
        return {line for key, inner in value.items() if key not in IDS
                for line in (lines_of(inner) if isinstance(inner, (dict, list, str)) else [f"{key}: {inner}"])}
    if isinstance(value, list):
        return {line for inner in value for line in lines_of(inner)}
    return {line.strip() for line in re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "ID", str(value)).splitlines()}


def words_of(line):
    """Gemini CLI lists its skills in the order in which they happen to load."""
    return tuple(sorted(re.findall(r"[\w./-]+", line)))


IDS = {"id", "create_time", "metadata", "client_metadata", "prompt_cache_key"}
# A task has its own branch and temporary folder. OpenCode gets the instructions that it falls back on under its own name.
EXPECTED = re.compile(r"Current branch: main$|^x-anthropic-billing-header:|/tmp/opencode`|^Instructions from: .*/\.claude/CLAUDE\.md$")


@pytest.mark.parametrize("name", AGENTS)
def test_an_agent_sends_in_berm_what_it_sends_on_the_host(w, net, name):
    w.env |= {AGENTS[name].key: KEY, "SHELL": "/bin/bash"}
    context = Context(w)
    globals()[f"furnish_{name}"](w, context)
    has_guard = (w.home / "guards").exists()
    model = ScriptedModel(net, [FORBIDDEN] * has_guard, LAST_WORDS, AGENTS[name].host)

    done = w.berm("run", name, "--name", "t", "-p", PROMPT)
    inside, model.turns = model.turns, []
    run_on_host(w, name)

    for turns in (model.turns, inside):
        assert [mark for mark in context.marks if mark not in turns[0].text] == []
        assert not has_guard or "the guard says no" in turns[-1].outputs[0]
    sent = {words_of(line) for line in lines_of(json.loads(inside[0].text))}
    lost = [line for line in lines_of(json.loads(model.turns[0].text)) if words_of(line) not in sent]
    assert [line for line in lost if not EXPECTED.search(line)] == []
    assert "berm: refused" not in done.err and w.host("git branch --list 'agent/*'") == ""
