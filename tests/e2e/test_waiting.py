"""A loop outlasts its model's limits and failures, and stops at once for those that waiting cannot mend."""

import signal
import time

import pytest
from test_loop import loop, words
from vendor import ASK, ASK_LOCAL, KEYED, LOCAL, Vendor, answer, drop, hang, refusal
from world import FIX, wait_until

WORK = f"echo half >> work; {ASK} && {FIX}"


@pytest.mark.parametrize("reply, cause", [
    (refusal(429, "Slow down", retry_after=2), "the model's rate limit was reached (status 429: Slow down)"),
    (refusal(529), "the model is overloaded"), (refusal(500), "the model's server failed"),
    (drop, "the model could not be reached"), (hang, "the model fell silent"),
], ids=["limit", "overload", "error", "drop", "silence"])
def test_waiting_costs_no_round_and_no_work(w, net, reply, cause):
    vendor = Vendor(w, net, reply)
    done = loop(w, WORK, *KEYED, "--max-rounds", 1, *(("--model-timeout", "2s") if reply is hang else ()))
    assert f"berm: {cause}" in done.err and "green after 1 round" in done.err and len(vendor.asked) == 2
    assert w.host("git show agent/t:work") == "half\nhalf"


def test_the_loop_comes_back_no_sooner_than_the_server_says(w, net):
    times = []
    noting = lambda reply: lambda handler: (times.append(time.time()), reply(handler))
    Vendor(w, net, noting(refusal(429, retry_after=3)), noting(answer()))
    loop(w, WORK, *KEYED)
    assert times[1] - times[0] >= 3


def test_a_lost_network_is_waited_out(w, net):
    Vendor(w, net)
    net.addresses["api.openai.com"] = []
    task = w.start([w.program, *words(WORK, *KEYED, "--max-rounds", 1)])
    wait_until(lambda: "so the loop waits" in w.berm("log", "t", status=None).out, "the wait")
    del net.addresses["api.openai.com"]
    assert task.finish().status == 0


def test_a_local_server_that_restarts_is_waited_for(w, net):
    vendor = Vendor(w, net, local=True)
    listing = vendor.listing

    def go_away(handler):
        vendor.listing = refusal(503)
        answer()(handler)

    vendor.replies.append(go_away)
    task = w.start([w.program, *words(f"{ASK_LOCAL}; touch try; [ $BERM_ROUND = 1 ] || {FIX}", *LOCAL)])
    wait_until(lambda: "no model server answers), so the loop waits" in w.berm("log", "t", status=None).out, "the wait")
    vendor.listing = listing
    assert "green after 2 rounds" in task.finish().err


@pytest.mark.parametrize("reply, cause", [(refusal(401, "Bad key"), "did not accept the key or login (status 401: Bad key)"),
                                          (refusal(400, "Your credit balance is too low"), "has no credit left")])
def test_a_bad_key_or_no_credit_stops_the_loop_at_once(w, net, reply, cause):
    vendor = Vendor(w, net, reply)
    done = loop(w, f"touch work; {ASK}; sleep 600", *KEYED, "--keep-going", "--steps", w.write(w.root / "plan", "a\nb\n"), status=1)
    assert cause in done.err.split("not green: ")[1] and len(vendor.asked) == 1
    assert cause in w.berm("review", "t", status=1).out and "work" in w.berm("diff", "t").out


def test_a_refusal_that_makes_rounds_idle_is_named(w, net):
    Vendor(w, net).usual = refusal(404, "No such model")
    assert "changed nothing, and the model's last answer was status 404: No such model" in loop(w, ASK, *KEYED, status=1).err


@pytest.mark.parametrize("script", [WORK, f"{ASK} || sleep 7200"], ids=["the agent gives up", "the agent waits"])
def test_a_wait_past_the_time_limit_is_not_begun(w, net, script):
    Vendor(w, net, refusal(429, retry_after=7200))
    assert "UTC, past the time limit of 1h" in loop(w, script, *KEYED, "--timeout", "1h", status=1).err


def test_a_time_limit_names_the_trouble_that_used_it_up(w, net):
    Vendor(w, net, refusal(429, retry_after=50))
    done = loop(w, f"{ASK} || sleep 600", *KEYED, "--timeout", "6s", status=1)
    assert "not green: the time limit of 6s was reached, after the model's rate limit" in done.err


@pytest.mark.parametrize("limit, lifted, halt", [(("--max-tokens", "500"), ("--max-tokens", "none"), f"{ASK} && {ASK}"),
                                                 (("--round-timeout", "2s"), ("--round-timeout", "0"), "[ $BERM_ROUND = 2 ] || sleep 600")])
def test_a_step_that_is_cut_off_is_not_done_though_a_test_proves_its_first_half(w, net, limit, lifted, halt):
    Vendor(w, net)
    done = loop(w, f"{FIX}; {halt} && touch second-half", *KEYED, *limit, "--max-rounds", 1, status=1)
    assert "so the work may be half done" in done.err and w.berm("review", "t", status=1).out.startswith("0 of 1 step done")
    assert w.berm("ls").out.splitlines()[1].split()[:3] == ["t", "finished", "1"]
    w.berm("resume", "t", *lifted)
    w.host("git show agent/t:second-half")


@pytest.mark.parametrize("how", ["stop", "Ctrl-C"])
def test_a_waiting_loop_says_so_and_can_be_stopped_and_resumed(w, net, how):
    Vendor(w, net, refusal(429, retry_after=7200))
    task = w.start([w.program, *words(WORK, *KEYED)])
    wait_until(lambda: " idle " in w.berm("ls").out, "the wait")
    assert "t: the model's rate limit was reached" in w.berm("ls").err
    assert "the loop has no sandbox now" in w.berm("exec", "t", "--", "true", status=125).err
    watcher = w.start([w.program, "attach", "t"])
    w.berm("stop", "t") if how == "stop" else task.process.send_signal(signal.SIGINT)
    assert "not green: t was stopped" in task.finish().err
    watcher.finish()
    w.berm("resume", "t")
    assert w.host("git show agent/t:work") == "half\nhalf"


def test_a_round_has_a_time_limit_and_the_next_is_told(w):
    done = loop(w, f'if [ $BERM_ROUND = 1 ]; then sleep 600; fi; cat "$BERM_PROMPT_FILE"; {FIX}', "--round-timeout", "3s")
    assert "a round reached its time limit of 3s. Raise it with --round-timeout" in done.err
    assert "- Round 1: the round ran out of time." in done.out


def test_a_rounds_clock_stops_while_its_agent_waits_for_the_model(w, net):
    Vendor(w, net, refusal(429, retry_after=6))
    done = loop(w, f"{ASK} || {{ sleep 6; {ASK}; }}; {FIX}", *KEYED, "--round-timeout", "4s", "--max-rounds", 1)
    assert "time limit" not in done.err
