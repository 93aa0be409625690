"""A model server on loopback that speaks the streaming form of /v1/responses, and follows a script."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    path: str
    headers: dict
    body: str


def tool_outputs(body):
    return [item["output"] for item in json.loads(body)["input"] if item.get("type") == "function_call_output"]


def message(text):
    return {"type": "message", "id": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


class ScriptedModel:
    """Asks the agent to run each of `commands` in turn, and then says `last_words`."""

    def __init__(self, commands, last_words):
        self.commands, self.last_words = commands, last_words
        self.requests = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.model = self
        self.port = self.server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def outputs(self):
        """What the agent reported of each command that it ran."""
        return max((tool_outputs(request.body) for request in self.requests if request.body), key=len, default=[])

    def next_item(self, body):
        # The full-screen interface also makes requests on the side, which offer no shell.
        if not any(tool.get("name") == "exec_command" for tool in json.loads(body).get("tools", [])):
            return message("Untitled")
        # The step comes from the conversation, not from a counter, so that a retried request gets the same answer.
        step = len(tool_outputs(body))
        if step >= len(self.commands):
            return message(self.last_words)
        # Without a long wait, a slow machine would get "still running" in place of the output.
        arguments = {"cmd": self.commands[step], "yield_time_ms": 30000}
        return {"type": "function_call", "call_id": f"call-{step}", "name": "exec_command",
                "arguments": json.dumps(arguments)}


class Handler(BaseHTTPRequestHandler):
    def record(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.model.requests.append(Request(self.path, headers, body))
        return body

    def do_GET(self):
        self.record()
        self.send_error(404)

    def do_POST(self):
        body = self.record()
        if self.path != "/v1/responses":
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.send_event("response.created", response={"id": "response"})
        self.send_event("response.output_item.done", output_index=0, item=self.server.model.next_item(body))
        self.send_event("response.completed", response={"id": "response"})

    def send_event(self, kind, **fields):
        self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())

    def log_message(self, *_):
        pass
