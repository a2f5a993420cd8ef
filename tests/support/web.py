"""A loopback HTTP server and RSS builders."""

import hashlib
import json
import threading
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        response = self.server.pages.get(self.path, (404, {}, b""))
        with suppress(ConnectionError):
            if callable(response):
                response(self)
                return
            status, headers, body = response if isinstance(response, tuple) else (200, {}, response)
            body = body.encode() if isinstance(body, str) else body
            etag = f'"{hashlib.sha256(body).hexdigest()}"'
            if status == 200 and self.headers["If-None-Match"] == etag:
                status, body = 304, b""
            self.server.statuses.append(status)
            self.send_response(status)
            for name, value in ({"ETag": etag, "Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.do_GET()

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    """`pages` maps a path to a response: a body, (status, headers, body), or a function of the request handler."""

    request_queue_size = 128

    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.pages, self.requests, self.statuses = {}, [], []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def add_route(self, path, response):
        """Serve `response` at `path` and return its URL."""
        self.pages[path] = response
        return self.url + path

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def build_feed_item(title, link=None, at="2027-01-04T12:00", body="", guid=""):
    link = link or f"https://news.test/{hashlib.sha256(title.encode()).hexdigest()[:8]}"
    date = f"<pubDate>{format_datetime(datetime.fromisoformat(at).replace(tzinfo=UTC))}</pubDate>" if at else ""
    guid = guid and f"<guid>{guid}</guid>"
    return f"<item><title>{title}</title><link>{link}</link>{guid}{date}<description>{body}</description></item>"


def build_rss(*items, encoding="utf-8"):
    header = f'<?xml version="1.0" encoding="{encoding}"?><rss version="2.0"><channel><title>Test Feed</title>'
    return f"{header}{''.join(items)}</channel></rss>".encode(encoding)


def build_json_feed(*items):
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "JSON Blog", "items": items}).encode()
