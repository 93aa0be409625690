"""The count of what a task spends at its model, and the caps on that."""

import threading

import pytest
from test_loop import loop, words
from vendor import ASK, ASK_LOCAL, HOST, KEY, KEYED, LOCAL, Vendor, answer, ask, drop, hang, refusal, usage
from world import FIX, wait_until


def test_spending_is_counted_over_resumes_and_shown_everywhere(w, net):
    vendor = Vendor(w, net, refusal(400))
    done = w.box(f"{ASK} || true; {ASK}; {ASK} --compressed", "--name", "t", *KEYED)
    assert "berm: used 2k tokens in 2 requests, $0.01 at list prices" in done.err
    assert vendor.asked[-1]["headers"]["Accept-Encoding"] == "identity"
    w.berm("resume", "t", "--", "sh", "-c", ASK)
    assert usage(w) == {"requests": 3, "input_tokens": 2700, "output_tokens": 300, "cached_tokens": 0, "estimated_tokens": 0, "cost": 0.006375}
    assert "3k $0.01" in w.berm("ls").out and w.json("watch")[0]["usage"] == usage(w)
    for command in ("show", "review"):
        assert "3k tokens in 3 requests" in w.berm(command, "t").out


def test_a_stream_is_not_held_back(w, net):
    seen = threading.Event()

    def stream(handler):
        handler.close_connection = True
        handler.wfile.write(b'HTTP/1.1 200 OK\r\n\r\ndata: {"choices": [{"delta": {"content": "first"}}]}\n\n')
        assert seen.wait(60)
        handler.wfile.write(b'data: {"usage": {"prompt_tokens": 5, "completion_tokens": 2}}\n\n')

    Vendor(w, net, stream)
    task = w.box_in_background(f"{ASK} -N", "--name", "t", *KEYED)
    assert "first" in task.line()
    assert usage(w)["estimated_tokens"] > 0
    seen.set()
    task.finish()
    assert [usage(w)[key] for key in ("input_tokens", "output_tokens", "estimated_tokens")] == [5, 2, 0]


@pytest.mark.parametrize("reply", [drop, hang, lambda handler: handler.reply(b'{"choices": []}')], ids=["dropped", "hung up", "no usage"])
def test_a_reply_without_a_count_is_estimated(w, net, reply):
    Vendor(w, net, reply)
    done = w.box(f"{ask(text='word ' * 600)} -m 1 || true", "--name", "t", *KEYED)
    spent = usage(w)
    assert spent["input_tokens"] > 1000 and spent["estimated_tokens"] == spent["input_tokens"] + spent["output_tokens"]
    assert "estimated" in done.err


@pytest.mark.parametrize("cap, words_of_cap", [(("--max-tokens", "2500"), "2.5k tokens"), (("--max-cost", "0.005"), "$0.005")])
def test_a_cap_holds_over_rounds_and_resume_raises_it(w, net, cap, words_of_cap):
    vendor = Vendor(w, net)
    script = f"{ASK} && {ASK} && if [ $BERM_ROUND = 3 ]; then {FIX}; else echo >> try; fi"
    done = loop(w, script, *KEYED, *cap, status=1)
    reason = f"the cap of {words_of_cap} was reached. Raise it with {cap[0]}"
    assert f"not green: {reason}" in done.err and len(vendor.asked) == 3
    assert reason in w.berm("resume", "t", status=1).err and len(vendor.asked) == 3
    shown = w.json("show", "t")
    assert (shown["stop_reason"], shown["loop"]["rounds"]) == (reason, 2)
    w.berm("resume", "t", cap[0], "none")
    assert len(vendor.asked) == 5


def test_requests_side_by_side_pass_a_cap_by_one_at_most(w, net):
    vendor = Vendor(w, net)
    burst = f"for n in $(seq 12); do {ask(max_tokens=1000)} & done; wait"
    w.box(burst, "--rm", *KEYED)
    assert len(vendor.asked) == 12
    done = w.box(burst, "--name", "t", *KEYED, "--max-tokens", "2500")
    assert len(vendor.asked) == 12 + 3 and done.out.count("the cap of 2.5k tokens was reached") == 9


def test_a_cap_holds_after_a_kill(w, net):
    vendor = Vendor(w, net, answer(), hang)
    task = w.start([w.program, *words(f"{ASK}; {ask(text='word ' * 600)}", *KEYED, "--max-tokens", "2000")])
    wait_until(lambda: len(vendor.asked) == 2, "the second request")
    w.kill_all()
    task.finish()
    w.wait_until_interrupted()
    assert "the cap of 2k tokens was reached" in w.berm("resume", "t", status=1).err and len(vendor.asked) == 2


def test_attempts_share_a_cap(w, net):
    vendor = Vendor(w, net)
    done = loop(w, f"{ASK} && {ASK} && echo >> try", *KEYED, "--max-tokens", "2500", "--attempts", 3, status=1)
    assert len(vendor.asked) == 3 and usage(w)["requests"] == 3 and "berm: used 3k tokens" in done.err
    assert sum(usage(w, f"t.{n}")["requests"] for n in (1, 2, 3)) == 3


def test_a_cap_on_cost_needs_a_price_which_the_user_can_give(w, net):
    vendor = Vendor(w, net)
    w.box(ask("new"), "--name", "free", *KEYED)
    assert usage(w, "free")["cost"] is None
    done = w.box(ask("new"), "--name", "t", *KEYED, "--max-cost", 5, status=22)
    assert "needs a price for the model 'new'. Add it to ~/.config/berm/prices.toml" in done.err and len(vendor.asked) == 1
    prices = w.home / ".config/berm/prices.toml"
    w.write(prices, '\ufeff# Mine\r\n[prices]\r\nNew = { input = 1000, output = 0.5 }\r\n"gpt-5" = { input = 0, output = 0 }\r\n')
    w.berm("resume", "t", "--", "sh", "-ec", f"{ask('new')}; {ASK}")
    assert usage(w)["cost"] == 0.90005
    for text, problem in [("new = { input = 1 }", "needs both input and output"), ("gpt-4.1 = { input = 1, output = 1 }", "with the name in quotes"),
                          ("new = { in = 1 }", "prices.toml:2: a price has no key 'in'"), ("new = { input = -1 }", "a number of dollars")]:
        w.write(prices, f"[prices]\n{text}")
        assert problem in w.box("true", "--rm", *KEYED, status=125).err


def test_a_loop_whose_local_model_has_no_price_does_not_detach(w, net):
    Vendor(w, net, local=True).listing = lambda handler: handler.reply(b'{"data": [{"id": "new"}]}')
    w.write(w.root / "bin/codex", "#!/bin/sh\n")
    w.env["PATH"] = f"{w.root}/bin:{w.env['PATH']}"
    done = w.berm("loop", "codex", "--verify", "true", "--local-model", "new", "--max-cost", 5, "--detach", status=2)
    assert "needs a price for the model 'new'" in done.err and w.json("ls") == []


@pytest.mark.parametrize("options, problem", [
    (("--allow", HOST), f"berm does not read what the task sends to {HOST}"),
    ((*LOCAL, "--allow", "*.openai.com"), f"berm does not read what the task sends to {HOST}"),
    ((*KEYED, "--host-port", 11434), "--host-port 11434 leads past berm to the model"),
    (("--allow", "model.test"), "the task reaches no model through berm"),
])
def test_a_cap_beside_a_route_that_is_not_counted_is_an_error(w, net, options, problem):
    Vendor(w, net, local=True)
    w.box("true", "--rm", *options)
    assert problem in w.box("true", "--name", "t", *options, "--max-tokens", "1M", status=125).err
    assert w.json("ls") == []


def test_a_host_that_is_allowed_later_is_no_way_round_a_cap(w, net):
    Vendor(w, net, local=True)
    vendor = Vendor(w, net)
    for name, cap, asked in (("free", (), 1), ("capped", ("--max-tokens", "1M"), 1)):
        task = w.box_in_background(f"read go; {ASK} --cacert {w.write('ca.pem', net.authority.read_text())}", "--name", name, *LOCAL, *cap,
                                   "--copy", "ca.pem")
        w.berm("allow", name, HOST)
        done = task.finish(b"go\n")
        assert len(vendor.asked) == asked, done
    assert "the task has a cap, and berm can count only what is sent there with a key of --secret" in done.err


@pytest.mark.parametrize("request_, problem", [
    (ask(background=True), "runs in the background or in a batch"),
    (ask(url=f"https://{HOST}/v1/batches"), "runs in the background or in a batch"),
    (ASK.replace("-d '", "-d 'zip"), "is not plain JSON"),
    (ask(url=f"https://{HOST}/v1/images/edits").replace("-d '", "-d 'zip"), "is not plain JSON"),
])
def test_what_cannot_be_counted_is_refused_under_a_cap(w, net, request_, problem):
    vendor = Vendor(w, net)
    w.box(request_, "--rm", *KEYED)
    assert f"berm cannot count a request that {problem}" in w.box(request_, "--rm", *KEYED, "--max-tokens", "1M", status=22).out
    assert len(vendor.asked) == 1


def test_a_cap_in_the_users_file_spares_a_task_with_no_model(w):
    w.write(w.home / ".config/berm/config.toml", '[limits]\ntokens = "1M"\ncost = 2.50\n')
    assert w.box("echo ran", "--rm", "--allow", "example.test").out == "ran\n"


def test_a_loop_on_a_paid_key_has_a_cap_and_one_on_a_local_model_has_none(w, net):
    huge = lambda handler: handler.reply(b'{"usage": {"prompt_tokens": 20000000, "completion_tokens": 1}}')
    Vendor(w, net, huge)
    done = loop(w, f"{ASK}; echo >> try", *KEYED, status=1)
    assert done.err.index("the loop uses a paid key, so it stops at 20M tokens") < done.err.index("round 1")
    assert "not green: the cap of 20M tokens was reached" in done.err
    w.berm("rm", "t", "--force")
    Vendor(w, net, huge, local=True)
    assert "paid key" not in loop(w, f"{ASK_LOCAL} && {ASK_LOCAL} && {FIX}", *LOCAL).err


def test_the_transcript_is_readable_live_and_inert(w, net):
    Vendor(w, net, answer(f"\x1b]0;title\x07Two\n== lines {KEY}"))
    task = w.box_in_background(f"read go; {ask(text='What now?')} >/dev/null; read go", "--name", "t", *KEYED)
    following = w.start([w.program, "transcript", "t", "-f"])
    task.send()
    assert following.line().endswith(" user") and following.line() == "    What now?"
    task.finish(b"go\n")
    said = following.finish().out
    assert " assistant\n" in said and "Two\n    == lines berm-placeholder" in said and "\x1b" not in said
    assert KEY not in w.host(f"cat {w.data}/repositories/*/tasks/t/transcript.jsonl")
    w.box("true", "--name", "mute")
    assert "no model has answered mute" in w.berm("transcript", "mute").err
