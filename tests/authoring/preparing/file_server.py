"""A file server on loopback that can misbehave in the ways real ones do."""

import hashlib
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer


class FileServer(HTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.files = files
        self.asked = []  # (name, Range header) of each request
        self.script = []  # for the next requests, one each: {"cut": bytes to send}, {"status": …} or {"headers": …}
        self.honours_range = True
        self.honours_if_range = True
        self.version_header = "ETag"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.removeprefix("/")
        self.server.asked.append((name, self.headers["Range"]))
        step = self.server.script.pop(0) if self.server.script else {}
        status, headers, body = self.answer(name)
        self.send_response(step.get("status", status))
        for key, value in {"Content-Length": len(body), **headers, **step.get("headers", {})}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(body[: step.get("cut")])

    def answer(self, name):
        if name not in self.server.files:
            return 404, {}, b"No such file"
        body = self.server.files[name]
        version = f'"{hashlib.sha256(body).hexdigest()}"'
        headers = {self.server.version_header: version} if self.server.version_header else {}
        changed = self.server.honours_if_range and self.headers["If-Range"] != version
        if not self.headers["Range"] or not self.server.honours_range or changed:
            return 200, headers, body
        start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if start >= len(body):
            return 416, {**headers, "Content-Range": f"bytes */{len(body)}"}, b""
        return 206, {**headers, "Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}, body[start:]

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(files):
    """Serve `files`, a dict of names to bytes."""
    with FileServer(files) as server:
        thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
