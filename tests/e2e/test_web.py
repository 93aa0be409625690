"""`--allow @web` lets a task read any public host, and nothing more. tests/unit/remedies_test.cpp has the private ones."""

import pytest
from scripted_model import Call, Handler
from test_allow import PROXY_URL, serve_proxy
from test_approvals import OBEY, run
from test_real_agent import AGENTS, installed_agents, start_model  # noqa: F401

RISK = ("@web let the task read any public host. A page can give it orders, and whatever it can read can leave in the "
        "address of a request. It read from ")


def test_any_host_is_read_but_not_written_and_the_summary_names_the_risk(w, net):
    plain, secure, other_port = net.serve_http(), net.serve_https("b.test"), net.serve_http(port=8080)
    assert w.host("curl -sS -d x http://a.test/control http://a.test:8080/control") == "far\nfar"
    done = w.box("curl -sS http://a.test/page https://b.test/page; curl -sS -d x https://b.test/post; "
                 "curl -s http://a.test:8080/ || echo $?; curl -s http://printer.local/ || echo $?", "--allow", "@web")
    assert done.out.splitlines() == [
        "far", "far", "berm: refused POST b.test/post: the host is download-only, and this is an upload", "7", "6"]
    assert RISK + "a.test, b.test\n" in done.err and "printer.local" not in net.lookups
    assert (plain.paths(), secure.paths(), other_port.paths()) == (["/control", "/page"], ["/page"], ["/control"])


def test_a_host_that_is_named_keeps_its_own_rule(w, net):
    plain, secure = net.serve_http(), net.serve_https("api.test")
    done = w.box('curl -sS -d x http://a.test/; curl -sS -d x -H "Authorization: Bearer $KEY" https://api.test/',
                 "--allow", "@web", "--allow", "a.test", "--secret", "KEY@api.test", env={"KEY": "dummy-key-0123456789"})
    assert done.out == "far\nfar\n" and RISK + "none\n" in done.err
    assert [request["method"] for request in plain.requests + secure.requests] == ["POST", "POST"]


def test_one_host_or_the_whole_web_can_be_revoked_and_allowed_again(w, net):
    server = net.serve_http()
    task = w.box_in_background(OBEY, "--name", "t", "--allow", "@web", "--allow", "named.test")

    def reached():
        return [host for host in ("a", "b", "named") if run(task, f"curl -s http://{host}.test/ > /dev/null") == "status 0"]

    w.berm("revoke", "t", "a.test")
    assert reached() == ["b", "named"]
    w.berm("revoke", "t", "@web")
    assert reached() == ["named"]
    assert "nothing to revoke" in w.berm("revoke", "t", "@web", status=1).err
    assert w.berm("allow", "t", "@web").err == "berm: allowed @web for downloads\n"
    assert reached() == ["a", "b", "named"] and len(server.requests) == 6


def test_a_name_that_only_the_proxy_knows_is_not_taken_for_public(w, net):
    proxy = serve_proxy(net)
    net.addresses["inner.test"] = []
    how = {"env": {"http_proxy": PROXY_URL}}
    assert w.box("curl -s http://inner.test/control", "--allow-read", "inner.test", **how).out == "proxied\n"
    done = w.box("curl -s http://inner.test/; curl -s http://far.test/", "--allow", "@web", **how)
    assert "@web cannot tell that it is public. Use --allow-read inner.test" in done.out
    assert proxy.paths() == ["http://inner.test/control", "http://far.test/"]


@pytest.mark.parametrize("route", ["key", "local"])
def test_claude_codes_own_tool_reads_a_page(w, net, monkeypatch, route):
    net.addresses["docs.test"] = ["203.0.113.11"]
    docs = net.serve_https("docs.test", address="203.0.113.11")
    model, options = start_model(w, net, AGENTS["claude"], route, ["true"])
    plain_answer, plain_respond = model.answer, Handler.respond

    def answer(api, text):
        plain = plain_answer(api, text)
        return Call(plain.id, "WebFetch", {"url": "https://docs.test/page", "prompt": "Sum up"}) if isinstance(plain, Call) else plain

    def respond(handler):
        return handler.reply_json({"can_fetch": True}) if "/domain_info" in handler.path else plain_respond(handler)

    model.answer = answer
    monkeypatch.setattr(Handler, "respond", respond)
    done = w.berm("run", "claude", *options, "--allow", "@web", "-p", "Read the page")
    assert docs.paths() == ["/page"] and "berm: refused" not in done.err


@pytest.mark.parametrize("option, word", [("--allow", "@web:write"), ("--allow-private", "@web")])
def test_the_web_cannot_be_opened_further(w, option, word):
    done = w.box("echo ran", option, word, status=125)
    assert "@web is only for reading public hosts" in done.err and done.out == ""
