"""What real agents cost in berm and in its peers. For `./dev bench agents`, this is a program: agent_costs.py CODEX CLAUDE SRT prints JSON."""

import contextlib
import json
import os
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path

from internet import Internet
from real_agents import KEY, LAST_WORDS, PRESETS, PROMPT
from scripted_model import Handler, ScriptedModel
from world import World

SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
STARTS = 40
CONVERSATIONS = 5
PROVIDER = 'model_providers.scripted={name="OpenAI", base_url="https://api.openai.com/v1", wire_api="responses", env_key="OPENAI_API_KEY"}'


def script():
    """Ten calls for each of five small changes: look around, edit, test, and look at the diff."""
    return [command for number in range(5) for command in (
        "ls -la", "git status --short", "grep -rn 'def ' --include='*.py' .", "cat src/greet.py", "find . -name '*.py' -not -path './.git/*'",
        f"printf 'def part{number}():\\n    return {number}\\n' > part{number}.py", f"sed -i 's/return {number}/return {number} + 1/' part{number}.py",
        f"python3 -B -c 'import part{number}; assert part{number}.part{number}() == {number} + 1'", "git log --oneline -5", "git diff --stat")]


class Timed(Handler):
    def respond(self):
        if self.command == "POST":
            self.model.arrivals.append(time.perf_counter())
        super().respond()


def take_turns(ways, rounds):
    times = [{label: way() for label, way in ways.items()} for _ in range(1 + rounds)]
    return {label: statistics.median(taken[label] for taken in times[1:]) for label in ways}


def run(w, command):
    done = w.start(command).finish()
    assert done.status == 0, done
    return done.out


def on_host(w, *command):
    """A real host has the system's authorities, as a sandbox does, and an agent takes time to parse them."""
    bundle = w.write(w.root / "bundle.pem", Path(SYSTEM_BUNDLE).read_text() + Path(w.env["SSL_CERT_FILE"]).read_text())
    return ["env", f"SSL_CERT_FILE={bundle}", f"CURL_CA_BUNDLE={bundle}", *command]


def first_request(w, model, claude):
    """The host's Claude Code gets the arguments and variables that berm gives it."""
    preset = PRESETS["claude"]

    def way(command):
        model.arrivals.clear()
        began = time.perf_counter()
        assert LAST_WORDS in run(w, command)
        return model.arrivals[0] - began

    bare = on_host(w, *preset["environment"], claude, "--print", *preset["arguments"], "--", PROMPT)
    return take_turns({"host": lambda: way(bare), "berm": lambda: way([w.program, "run", "claude", "-p", PROMPT])}, STARTS)


def conversation(w, model, codex, srt):
    model.commands = script()
    settings = w.write(w.root / "srt.json", json.dumps({"network": {"allowedDomains": [], "deniedDomains": []},
                                                        "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}))
    talk = on_host(w, codex, "exec", "--json", "-c", "model_provider=scripted", "-c", PROVIDER)
    unconfined = [*talk, *PRESETS["codex"]["arguments"], PROMPT]
    items = [json.loads(line) for line in run(w, unconfined).splitlines()]
    recorded = [line["item"]["command"] for line in items if line["type"] == "item.completed" and "command" in line["item"]]
    assert len(recorded) == len(model.commands), items

    def timed(command, is_talk=False):
        def way():
            w.host("git clean -fdq")
            began = time.perf_counter()
            output = run(w, command)
            taken = time.perf_counter() - began
            assert not is_talk or (LAST_WORDS in output and "part3.py" in model.turns[-1].outputs[-9])
            return taken

        return way

    def replay(*before):
        return ["sh", "-ec", "\n".join(f"{shlex.join(before)} {command}" for command in recorded)]

    return {"calls": len(recorded),
            "replayed": take_turns({"host": timed(replay()), "berm": timed([w.program, "run", "--", *replay()]),
                                    "codex": timed(replay(codex, "sandbox", "-c", "sandbox_mode=workspace-write", "--")),
                                    "srt": timed(replay(srt, "--settings", str(settings), "--"))}, CONVERSATIONS),
            "live": take_turns({"host": timed(unconfined, True), "berm": timed([w.program, "run", "codex", "-p", PROMPT], True),
                                "codex": timed([*talk, "--sandbox", "workspace-write", PROMPT], True)}, CONVERSATIONS)}


def measure(w, net, codex, claude, srt):
    w.env |= {"PATH": f"{os.path.dirname(claude)}:{w.env['PATH']}", "ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY,
              "NODE_EXTRA_CA_CERTS": str(net.authority)}
    model = ScriptedModel(net, [], LAST_WORDS, host=("api.anthropic.com", "api.openai.com"), handler=Timed)
    model.arrivals = []
    return {"first": first_request(w, model, claude), **conversation(w, model, codex, srt)}


if __name__ == "__main__":
    with contextlib.closing(World(tempfile.mkdtemp(dir="/var/tmp"), os.environ["BERM_PROGRAM"])) as world:
        with contextlib.closing(Internet(world)) as internet:
            print(json.dumps(measure(world, internet, *sys.argv[1:])))
