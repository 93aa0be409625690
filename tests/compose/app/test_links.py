import http.client
import http.server
import threading

import links
import pytest


@pytest.fixture(scope="module")
def ask():
    def request(method, path, body=None):
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request(method, path, body)
        return connection.getresponse().read().decode()

    with http.server.HTTPServer(("127.0.0.1", 0), links.Links) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield request
        server.shutdown()


def test_both_stores_start_empty():
    assert links.query("SELECT url FROM links") == [] and links.visits.keys() == []


def test_a_short_link_leads_to_its_page(ask):
    assert ask("GET", ask("POST", "/", "https://example.test/one")) == "https://example.test/one"


def test_a_page_keeps_its_short_link(ask):
    assert ask("POST", "/", "https://example.test/two") == ask("POST", "/", "https://example.test/two")


def test_every_visit_counts(ask):
    link = ask("POST", "/", "https://example.test/three")
    for _ in range(3):
        ask("GET", link)
    assert ask("GET", f"{link}/visits") == "3"
