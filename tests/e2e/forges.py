"""A mock of GitHub and GitLab on the made-up internet's loopback: git over https, and the API for pull requests."""

import json
import subprocess
from html.parser import HTMLParser
from urllib.parse import parse_qsl, unquote, urlsplit

from registries import GitHost

TOKEN = "dummy-token-91c2e07b44"
PROJECT_IDS = {"acme/library": 11, "fork/library": 12}
# What a forge would act on, or a terminal, were it not quoted.
HOSTILE = "`` @octocat #12 <img src=x> [here](https:evil.test) www.evil.test ` \x1b[2J **bold** {0}"


class Forge(GitHost):
    """Serves acme/library, which is the project's `origin`, and its fork, fork/library."""

    BRANCHES = 0

    def __init__(self, w, net, name="github.com"):
        super().__init__(w)
        self.net, self.name, self.pulls, self.calls, self.refusal = net, name, [], [], None
        self.fork = self.folder / "fork/library.git"
        net.addresses[name] = net.addresses[f"api.{name}"] = ["127.0.0.1"]
        self.server = self.serve_https(self.WithApi(self), name)
        w.host(f"""git config --global http.sslCAInfo {net.authority}; ln -s . {self.folder}/acme
                   git push -qf {self.repository} main; git clone -q --bare {self.repository} {self.fork}
                   git remote add origin https://{name}/acme/library.git""")

    def propose(self, commit, number=7, refs="pull"):
        """Someone else opens a pull request, or pushes to it."""
        self.w.host(f"git push -qf {self.repository} {commit}:refs/{refs}/{number}/head")

    def answer(self, method, path, query, body):
        words = [unquote(word) for word in path.split("/")]
        if words[-1] in ("graphql", "user", ""):
            return {"username": "tester", "data": {"viewer": {"login": "tester"}}}, 200
        if self.refusal and method != "GET":
            return {"message": "Validation Failed", "errors": [{"message": self.refusal}]}, 422
        if method == "POST":
            number = len(self.pulls) + 1
            url = f"https://{self.name}/acme/library/pull/{number}"
            source = {"source_project_id": int(words[-2])} if "merge_requests" in words else {}
            self.pulls.append({**body, **source, "number": number, "iid": number, "html_url": url, "web_url": url})
            return self.pulls[-1], 201
        if method in ("PATCH", "PUT"):
            self.pulls[int(words[-1]) - 1].update(body)
            return self.pulls[int(words[-1]) - 1], 200
        if words[-1] in ("pulls", "merge_requests"):
            del query["state"]
            return [pull for pull in self.pulls if query.items() <= pull.items()], 200
        return ({"id": PROJECT_IDS[words[-1]]}, 200) if words[-1] in PROJECT_IDS else ({"message": "Not Found"}, 404)

    class WithApi:
        """Stands for the internet, to put the API beside the git host's own handler."""

        def __init__(self, forge):
            self.forge = forge

        def serve_https(self, name, handler):
            forge = self.forge

            class Api(handler):
                def respond(self):
                    url = urlsplit(self.path)
                    if ".git/" in url.path or url.path.startswith("/large/"):
                        return super().respond()
                    if TOKEN not in self.headers.get("Authorization", "") + self.headers.get("Private-Token", ""):
                        return self.reply_json({"message": "Bad credentials"}, 401)
                    forge.calls.append(f"{self.command} {url.path}")
                    return self.reply_json(*forge.answer(self.command, url.path, dict(parse_qsl(url.query)), json.loads(self.body or "{}")))

            return forge.net.serve_https(name, f"api.{name}", handler=Api, address="127.0.0.1")


class Rendered(HTMLParser):
    """Markdown as GitHub's own parser reads it: its tags, its code, and the text outside code."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.code, self.prose, self.in_code = set(), "", "", False
        self.feed(subprocess.run(["cmark-gfm", "--unsafe", "-e", "autolink", "-e", "table"], input=markdown, text=True,
                                 check=True, stdout=subprocess.PIPE).stdout)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        if self.in_code:
            self.code += data
        else:
            self.prose += data

    def is_inert(self):
        return not self.tags & {"a", "img"} and not set(self.prose) & set("@#") and "\x1b" not in self.code + self.prose
