"""Real agents work through a plan against a vendor that limits, overloads, hangs and drops at seeded random, while berm
is killed along the way. `./dev test faults` gives them 30 steps."""

import collections
import json
import random
import re
import signal
import threading

import pytest
from scripted_model import APIS, BYTES_A_TOKEN, SHELLS, Call, Handler
from test_real_agent import AGENTS, KEY, installed_agents  # noqa: F401
from vendor import hang, usage
from world import FIX

MISHAPS = ["window", "limit", "overload", "hang", "drop", "kill"]


class MoodyVendor:
    def __init__(self, w, net, host, mishaps):
        self.w, self.mishaps, self.lock = w, mishaps, threading.Lock()
        self.tokens, self.met, self.prompts = 0, collections.Counter(), []
        net.serve_https(host, handler=type("Moody", (Handler,), {"respond": lambda handler: self.respond(handler)}))

    def respond(self, handler):
        api = next((api for api in APIS if handler.path.split("?")[0].endswith(api.route)), None)
        if not api or handler.command != "POST":
            return handler.reply_json({}, 404)
        body, tokens = json.loads(handler.body), len(handler.body) // BYTES_A_TOKEN
        shell = next((name for name in api.tools(body) if name in SHELLS), None)
        with self.lock:
            mishap = self.mishaps.pop(0) if shell and self.mishaps else None
            self.met[mishap] += 1
        answer = "Untitled"
        if shell:
            self.prompts.append(handler.body.decode())
            step = re.findall(r"Write note (\d+)", self.prompts[-1])[-1]
            command = f"{FIX}; echo {step} > note-{step}; echo wrote-{step}"
            is_written = any(f"wrote-{step}" in json.dumps(output) for output in api.outputs(body))
            answer = f"Note {step} is written." if is_written else Call(f"call_{len(self.prompts)}", shell, SHELLS[shell](command))
        events = list(api.stream(answer, tokens))
        error = lambda kind, **more: json.dumps({"type": "error", "error": {"type": kind, "message": "Later", **more}}).encode()
        if mishap == "window":
            handler.reply(error("usage_limit_reached", resets_in_seconds=2), 429, {"x-should-retry": "false", "retry-after": 2})
        elif mishap == "limit":
            handler.reply(error("rate_limit_error"), 429, {"retry-after": 1})
        elif mishap == "overload":
            handler.reply(error("overloaded_error"), 529)
        elif mishap == "drop":
            handler.close_connection = True
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: 99999\r\n\r\n" + events[0].encode())
        elif mishap:
            if mishap == "kill":
                self.w.kill_all()
            hang(handler)
        else:
            with self.lock:
                self.tokens += tokens + 1
            handler.reply("".join(events).encode(), headers={"Content-Type": "text/event-stream"})


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_night_with_a_moody_vendor(w, net, request, name):
    steps = 30 if request.config.getoption("--all-faults") else 2
    chance = random.Random(name)
    mishaps = MISHAPS * max(steps // 6, 1) + [None] * (steps - 2)
    chance.shuffle(mishaps)
    # The first step meets a closed window after its command has run.
    vendor = MoodyVendor(w, net, AGENTS[name].host, [None, "window", None, *mishaps])
    w.env[AGENTS[name].key] = KEY
    plan = w.write(w.root / "plan.md", "".join(f"- [ ] Write note {n}\n" for n in range(1, steps + 1)))

    done = w.berm("loop", name, "--name", "t", "--verify", "python3 test_greet.py", "--steps", plan, "--max-rounds", 1, "--model-timeout", "3s",
                  status=None, patience=3000)
    while done.status == -signal.SIGKILL:
        w.wait_until_interrupted()
        done = w.berm("resume", "t", status=None, patience=3000)

    assert done.status == 0 and set(vendor.met) == {None, *MISHAPS}, done
    assert "wrote-1" in vendor.prompts[2] and "out of reach for a while" in vendor.prompts[2], "the conversation did not go on"
    assert w.host("git log --reverse --format=%s main..agent/t").splitlines() == [f"Write note {n}" for n in range(1, steps + 1)]
    report = w.json("review", "t")["loop"]["steps"]
    assert [(step["state"], step["last_words"]) for step in report] == [("done", f"Note {n} is written.") for n in range(1, steps + 1)]
    spent = usage(w)
    assert spent["input_tokens"] + spent["output_tokens"] - spent["estimated_tokens"] == vendor.tokens
    assert spent["estimated_tokens"] > 0 and spent["cost"] is not None
    said = w.berm("transcript", "t").out
    assert all(words in said for words in ("Write note 2", "echo 2 > note-2", "    Note 2 is written."))
    print(f"{name}: {dict(vendor.met)}, {spent}, the vendor's count {vendor.tokens}")
