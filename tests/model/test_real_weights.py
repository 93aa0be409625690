"""A loop with nothing made up: Aider, Ollama and real weights. A model this small may fail, so the test asserts only
what must hold either way, and prints what happened."""

import json
import os
import re
import tempfile
from pathlib import Path

import pytest
from installs import PATIENCE
from world import wait_until

ROUNDS = 2
VERIFY = "python3 -m unittest"
PROMPT = "In calc.py, add() subtracts. Change `a - b` to `a + b`."
PROJECT = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "test_calc.py": "import unittest\n\nfrom calc import add\n\n\nclass AddTest(unittest.TestCase):\n"
                    "    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n\n"
                    "    def test_sum(self):\n        self.assertEqual(add(2, 3), 5)\n",
}
# The context is all that these models were trained for. A small model may never end an answer by itself.
MODELFILE = '''FROM {weights}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_ctx 8192
PARAMETER num_predict 150
PARAMETER num_thread {threads}
'''


def serve(w, weights):
    """Starts Ollama with these weights as the model `small`. Returns its log."""
    ollama, log = os.environ["BERM_TEST_OLLAMA"], w.root / "ollama.log"
    w.start(["sh", "-c", 'exec "$0" serve > "$1" 2>&1', ollama, log], cwd=w.root,
            env={"OLLAMA_MODELS": str(w.root / "models"), "OLLAMA_NO_CLOUD": "1", "OLLAMA_KEEP_ALIVE": "1h"})
    wait_until(lambda: w.attempt("curl -fs http://127.0.0.1:11434/api/version").status == 0, "ollama started")
    # Ollama's threads spin while they wait for each other, so a processor is left for the rest.
    threads = max(1, len(os.sched_getaffinity(0)) // 2)
    modelfile = w.write(w.root / "Modelfile", MODELFILE.format(weights=weights, threads=threads))
    done = w.start([ollama, "create", "small", "--file", modelfile]).finish(patience=PATIENCE)
    assert done.status == 0, done
    return log


def checkout(w):
    files = {path: path.read_bytes() for path in w.project.rglob("*") if path.is_file() and ".git" not in path.parts}
    return files, w.host("git rev-parse HEAD; git status --porcelain --branch")


def passes_on_the_host(w, commit):
    """Whether a commit passes its own tests, and the start's."""
    folder = Path(tempfile.mkdtemp(dir=w.root))
    w.host(f"git archive {commit} | tar -xC {folder}")
    own = w.attempt(VERIFY, cwd=folder)
    w.host(f"git archive main test_calc.py | tar -xmC {folder}")
    return own.status == 0 and w.attempt(VERIFY, cwd=folder).status == 0


@pytest.mark.parametrize("model", ["SmolLM2-135M-Instruct", "SmolLM2-360M-Instruct"])
def test_a_loop_with_real_weights_ends_in_a_true_verdict(w, net, aider, capsys, model):
    w.host("git rm -rq src test_greet.py README.md")
    for name, text in PROJECT.items():
        w.write(name, text)
    w.host("git add -A && git commit -qm calc")
    log = serve(w, Path(os.environ["BERM_TEST_MODEL"]) / "weights" / model)
    before, lookups = checkout(w), len(net.lookups)

    done = w.berm("loop", "aider", "--local-model", "small", "--name", "t", "--tests", "@tests", "--verify", VERIFY,
                  "--max-rounds", ROUNDS, "-p", PROMPT, status=None, patience=ROUNDS * PATIENCE)
    green = done.status == 0
    diff = w.berm("diff", "t", status=None).out
    answers = re.findall(r'\| (\d+) \|.*POST +"/v1/chat/completions"', log.read_text())
    received = [int(count) for count in re.findall(r"Tokens: \S+ sent, (\d+) received", done.out)]
    rounds = len(re.findall(r"^berm: round \d+ of", done.err, re.MULTILINE))
    version = json.loads(w.host("curl -fs http://127.0.0.1:11434/api/version"))["version"]
    with capsys.disabled():
        print(f"\n\n=== {model} on Ollama {version}\n--- Aider\n{done.out}\n--- berm\n{done.err}\n--- The change\n{diff}\n"
              f"=== {model}: {'green' if green else 'not green'}. Rounds: {rounds}. Requests: {len(answers)}. "
              f"Tokens in each answer, by Aider's count: {received}")

    assert done.status in (0, 1) and 1 <= rounds <= ROUNDS
    assert set(answers) == {"200"} and len(answers) >= len(received) >= rounds and min(received) > 0
    requests = {(event["subject"], event["decision"]) for event in w.events("t") if event["kind"] == "network"}
    assert requests == {("POST localhost:11434/v1/chat/completions", "allow")} and net.lookups[lookups:] == []

    # A failed attempt is on no branch, and a loop that changed nothing has no attempt.
    assert w.host("git log --format=%s --branches ^main") == (PROMPT if green else "")
    result = "agent/t" if green else w.host("git for-each-ref --format='%(objectname)' refs/berm/t/attempt") or "main"
    assert (result == "main") == (diff == "")
    assert not passes_on_the_host(w, "main") and passes_on_the_host(w, result) == green
    assert (w.json("show", "t")["verdict"] == "passed") == green

    # The model may make files up, but Aider says which it wrote.
    changed = set(filter(None, w.host(f"git diff -z --name-only main {result}").split("\0")))
    assert changed <= set(re.findall(r"^Applied edit to (.*?) *$", done.out, re.MULTILINE))
    assert checkout(w) == before
