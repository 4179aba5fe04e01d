"""Saying that the server is busy, in the form that the sender shows to its user. It takes no thread and no query."""

import io
import json
from contextlib import suppress
from functools import cache

from django.conf import settings
from django.template.loader import render_to_string

from shoal.git import packets
from shoal.http.asgi_types import Message, Scope
from shoal.http.request_kinds import Kind

CODE = "overloaded"
# Not 503, which tells a load balancer that the node is down, and leaves a client in doubt whether its write was done.
_STATUS = 429
_FOR_PROGRAMS = (Kind.API_READ, Kind.API_WRITE, Kind.FEED, Kind.RUNNER, Kind.JOB, Kind.MONITORING)


def refusal(scope: Scope, kind: Kind, seconds: int, start_of_body: bytes) -> list[Message]:
    status, content_type, body = _content(scope, kind, seconds, start_of_body)
    headers = {"content-type": content_type, "content-length": len(body), "retry-after": seconds}
    headers |= {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    if kind in (Kind.API_READ, Kind.FEED) and not settings.REQUIRE_LOGIN:
        headers |= {"access-control-allow-origin": "*", "access-control-expose-headers": "Retry-After"}
    encoded = [(name.encode(), str(value).encode()) for name, value in headers.items()]
    return [
        {"type": "http.response.start", "status": status, "headers": encoded},
        {"type": "http.response.body", "body": body},
    ]


def _sentence(seconds: int) -> str:
    return f"The server is busy, so nothing was done. Try again in {seconds} s."


def _content(scope: Scope, kind: Kind, seconds: int, start_of_body: bytes) -> tuple[int, str, bytes]:
    sentence = _sentence(seconds)
    # Past its first request, git shows only the number of an HTTP error. The reason must come in its own protocol.
    if kind is Kind.GIT_FETCH:
        return 200, "application/x-git-upload-pack-result", packets.packet(f"ERR {sentence}".encode())
    if kind is Kind.GIT_PUSH:
        with suppress(packets.ProtocolError):
            asked = packets.read_push(io.BytesIO(start_of_body))
            reasons = {update.ref: sentence for update in asked.updates}
            # With no refs it is git's probe before a large push, and the push itself will be told.
            return 200, "application/x-git-receive-pack-result", packets.refusal(asked, reasons) if reasons else b""
    if kind in _FOR_PROGRAMS or scope["path"].endswith(".json"):
        return _STATUS, "application/json", json.dumps({"detail": sentence, "code": CODE}).encode()
    if b"text/html" in dict(scope["headers"]).get(b"accept", b""):
        return _STATUS, "text/html; charset=utf-8", _page(seconds, is_form=scope["method"] == "POST")
    return _STATUS, "text/plain; charset=utf-8", f"{sentence}\n".encode()


@cache
def _page(seconds: int, *, is_form: bool) -> bytes:
    detail = _sentence(seconds) + (" Reloading this page sends the form again, as you filled it in." if is_form else "")
    context = {"status": _STATUS, "title": "Busy", "detail": detail, "impersonal": True}
    return render_to_string("error.html", context).encode()
