"""The page that `review --html` writes, as a parser reads it."""

import base64
import hashlib
from collections import defaultdict
from html.parser import HTMLParser

from repositories import add_submodule, task
from world import FIX


class Page(HTMLParser):
    """`text` has all the text inside each kind of element, and `files` the text of each file's heading."""

    def __init__(self, path):
        super().__init__()
        self.open, self.elements, self.files, self.text = [], [], [], defaultdict(str)
        self.feed(path.read_bytes().decode())
        assert self.open == []

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag != "meta":
            self.open.append((tag, dict(attributes).get("class")))
        if self.open[-1] == ("span", "name"):
            self.files.append("")

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        for tag in {tag for tag, _ in self.open}:
            self.text[tag] += data
        if ("span", "name") in self.open and ("bdi", None) in self.open:
            self.files[-1] += data

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.elements if attribute in attributes]


def page_of(w, status=0):
    w.berm("review", "t", "--html", "../page.html", status=status)
    return Page(w.home / "page.html")


def test_the_page_has_the_answer_findings_timeline_and_diff(w):
    task(w, f"{FIX}; echo z > zebra; getent hosts refused.test || true", "--freeze", "zebra")
    page = page_of(w, status=1)
    assert page.text["h1"] == "Not ready to merge"
    assert page.files == ["zebra", "src/greet.py"]
    assert "zebra" in page.text["a"] and "frozen" in page.text["ul"]
    assert {link.removeprefix("#") for link in page.values("href")} <= set(page.values("id"))
    assert "network deny refused.test" in page.text["ol"]
    assert 'return "Hello, " + name' in page.text["code"] and "berm merge t" in page.text["code"]
    assert w.host("git rev-parse agent/t")[:10] in page.text["dd"]


def test_task_text_stays_text_and_the_policy_admits_only_the_stylesheet(w):
    task(w, r"""printf '<script>alert(1)</script>\033]0;\342\200\256\377\n' > '<img src=x>'
                echo 1 > "$(printf 'a"\n\377 b')"; git mv README.md 'read b me.md'""")
    page = page_of(w, status=None)
    assert sorted(page.files) == ["<img src=x>", r'a"\x0a\xff b', "read b me.md"]
    assert r"<script>alert(1)</script>\x1b]0;\u{202e}\xff" in page.text["code"]
    assert not {"script", "img", "link"} & {tag for tag, _ in page.elements}
    assert page.values("src") == page.values("style") == []
    digest = base64.b64encode(hashlib.sha256(page.text["style"].encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'" in page.values("content")


def test_a_file_renamed_in_a_submodule_has_its_whole_path(w):
    add_submodule(w)
    task(w, "cd lib; git mv other.txt moved.txt; git commit -qm move")
    page = page_of(w, status=None)
    assert sorted(page.files) == ["lib", "lib/moved.txt"]
    assert "was lib/other.txt" in page.text["summary"]


def test_the_page_is_private_and_a_place_that_cannot_take_it_is_an_error(w):
    task(w, "true")
    assert page_of(w).text["h1"] == "Nothing to merge"
    assert (w.home / "page.html").stat().st_mode & 0o077 == 0

    (w.project / "link.html").symlink_to("README.md")
    for name, reason in ("missing/page.html", "No such file"), ("src", "Is a directory"), ("link.html", "it is a link"):
        assert f"cannot write the page to {w.project / name}: {reason}" in w.berm("review", "t", "--html", name, status=2).err
    assert (w.project / "README.md").read_text() == "# greeter\n"
