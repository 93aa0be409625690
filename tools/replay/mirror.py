"""A copy on disk of what package clients have downloaded, and the HTTP handler that serves it under the registries' names."""

import hashlib
import http.client
import http.server
import json
import os
import shutil
import socket
import ssl
import tempfile
from pathlib import Path

REGISTRIES = (
    "registry.npmjs.org", "registry.yarnpkg.com", "pypi.org", "files.pythonhosted.org", "index.crates.io", "static.crates.io",
    "proxy.golang.org", "sum.golang.org", "repo.maven.apache.org", "repo1.maven.org",
)
LASTING_STATUSES = (200, 301, 302, 307, 308, 403, 404, 410)


class Mirror:
    """Each answer is one file: a line of JSON with the status and headers, then the body."""

    def __init__(self, folder: Path, records: bool) -> None:
        self.folder = folder
        self.records = records  # whether a download that it lacks is passed on to the registry
        self.misses: list[str] = []
        self.registry_tls = ssl.create_default_context() if records else None
        folder.mkdir(parents=True, exist_ok=True)

    def file_for(self, host: str, path: str, accept: str) -> Path:
        """npm and PyPI answer one address in several formats, so the Accept header is part of the name."""
        return self.folder / hashlib.sha256(f"{host}{path} {accept}".encode()).hexdigest()

    def find(self, host: str, path: str, headers: dict[str, str]) -> Path | None:
        file = self.file_for(host, path, headers.get("Accept", ""))
        if not file.exists() and self.records and host in REGISTRIES:
            self.record(host, path, headers, file)
        if file.exists():
            return file
        self.misses.append(host + path)
        return None

    def record(self, host: str, path: str, headers: dict[str, str], file: Path) -> None:
        connection = http.client.HTTPSConnection(host, timeout=120, context=self.registry_tls)
        try:
            connection.request("GET", path, headers=headers)
            answer = connection.getresponse()
            body = answer.read()
        except (OSError, http.client.HTTPException):
            return  # the caller counts a miss, and the client tries again
        finally:
            connection.close()
        if answer.status in LASTING_STATUSES:
            kept = {name: answer.headers[name] for name in ("Content-Type", "Content-Encoding", "Location") if name in answer.headers}
            head = json.dumps({"address": host + path, "status": answer.status, "headers": kept})
            with tempfile.NamedTemporaryFile(dir=self.folder, delete=False) as partial:
                partial.write(head.encode() + b"\n" + body)
            os.replace(partial.name, file)


class Handler(http.server.BaseHTTPRequestHandler):
    """Answers downloads only. The base class refuses any other method."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, mirror: Mirror) -> None:
        self.mirror = mirror
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        headers = {name: self.headers[name] for name in ("Accept", "User-Agent") if name in self.headers}
        file = self.mirror.find(self.headers.get("Host", "").removesuffix(":443"), self.path, headers)
        if file is None:
            self.send_error(502 if self.mirror.records else 404, "Not in the mirror")
            return
        with file.open("rb") as stored:
            head = json.loads(stored.readline())
            self.send_response(head["status"])
            for name, value in head["headers"].items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(file.stat().st_size - stored.tell()))
            self.end_headers()
            if self.command == "GET":
                shutil.copyfileobj(stored, self.wfile)

    do_HEAD = do_GET

    def do_POST(self) -> None:
        """An audit of packages. A status of 5xx would have npm wait and try again."""
        self.send_error(404, "The mirror has downloads only")

    def log_message(self, format: str, *arguments: object) -> None:
        pass
