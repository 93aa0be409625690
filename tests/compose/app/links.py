"""A link shortener. PostgreSQL holds the links, and Redis counts their visits. It has two faults, for an agent to mend."""

import contextlib
import http.server

import psycopg2
import redis

visits = redis.Redis("cache")


def query(statement, *values):
    with contextlib.closing(psycopg2.connect("postgresql://links:links@db")) as database, database, database.cursor() as cursor:
        cursor.execute(statement, values)
        return [row[0] for row in cursor]


def shorten(url):
    return query("INSERT INTO links (url) VALUES (%s) RETURNING id", url)[0]


class Links(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.reply(201, f"/{shorten(self.rfile.read(int(self.headers['Content-Length'])).decode())}")

    def do_GET(self):
        _, link, *rest = self.path.split("/")
        urls = query("SELECT url FROM links WHERE id::text = %s", link)
        if not urls:
            self.reply(404, "")
        elif rest == ["visits"]:
            self.reply(200, str(int(visits.get(link) or 0)))
        else:
            visits.set(link, 1)
            self.reply(302, urls[0], Location=urls[0])

    def reply(self, status, text, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())
