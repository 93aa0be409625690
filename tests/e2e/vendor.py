"""A model's vendor in the made-up internet, which answers each request as the test has lined up."""

import json
import threading

from internet import Recorder

HOST, KEY = "api.openai.com", "dummy-key-5be01c77a3"
KEYED = ("--secret", f"OPENAI_API_KEY@{HOST}")
LOCAL = ("--local-model", "gpt-5")


def ask(model="gpt-5", text="Hello", url=f"https://{HOST}/v1/chat/completions", **fields):
    body = json.dumps({"model": model, "messages": [{"role": "user", "content": text}], **fields})
    return f"""curl -sS --fail-with-body -H "Authorization: Bearer $OPENAI_API_KEY" -d '{body}' {url}"""


ASK, ASK_LOCAL = ask(), ask(url="http://127.0.0.1:11434/v1/chat/completions")


def answer(text="Done"):
    """900 tokens in and 100 out, which at the price of gpt-5 is $0.002125."""
    value = {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": {"prompt_tokens": 900, "completion_tokens": 100}}
    return lambda handler: handler.reply(json.dumps(value).encode())


def refusal(status, message="Go away", **headers):
    return lambda handler: handler.reply(json.dumps({"error": {"message": message}}).encode(), status,
                                         {name.replace("_", "-"): value for name, value in headers.items()})


def hang(handler):
    handler.close_connection = True
    handler.rfile.read(1)


def drop(handler):
    handler.close_connection = True
    handler.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\ndata: {"choices": [{"delta": {"content": "' + b"a" * 300 + b'"}}]}\n\n')


class Vendor:
    def __init__(self, w, net, *replies, local=False):
        self.replies, self.usual, self.asked, lock = list(replies), answer(), [], threading.Lock()
        vendor = self

        class Handler(Recorder):
            def respond(self):
                if self.command == "GET":
                    return vendor.listing(self)
                with lock:
                    vendor.asked.append(self.server.requests[-1])
                    reply = vendor.replies.pop(0) if vendor.replies else vendor.usual
                reply(self)

        self.listing = lambda handler: handler.reply(b'{"data": [{"id": "gpt-5"}]}')
        w.env["OPENAI_API_KEY"] = KEY
        self.server = net.serve_http(Handler, 11434, "127.0.0.1") if local else net.serve_https(HOST, handler=Handler)


def usage(w, task="t"):
    return w.json("show", task)["usage"]
