"""Django copies a request's whole body to disk before any view sees it. This bounds how much."""

import asyncio
from dataclasses import dataclass

from django.db import connection
from django.http import HttpRequest

from shoal.apps.accounts.services import authenticate
from shoal.apps.benchmarks.uploads import may_upload
from shoal.core import limits
from shoal.http.asgi_types import Application, Message, Receive, Scope, Send

_CUT = "shoal.body_cut"


def was_cut(request: HttpRequest) -> bool:
    """Whether the body went past its limit, so that the view has only the start of it."""
    return bool(getattr(request, "scope", {}).get(_CUT))


@dataclass
class BodyLimit:
    application: Application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        room = await _limit(scope) if scope["type"] == "http" else 0

        async def receive_within_limit() -> Message:
            nonlocal room
            message = await receive()
            body = message.get("body", b"")
            room -= len(body)
            if room >= 0:
                return message
            # The rest is read and dropped: git and most clients hear no answer until they have sent everything.
            scope[_CUT] = True
            return {**message, "body": body[: max(0, len(body) + room)]}

        await self.application(scope, receive_within_limit, send)


async def _limit(scope: Scope) -> int:
    if scope["path"].endswith(".git/git-receive-pack"):
        return limits.PUSH_BYTES
    if scope["method"] == "PUT" and scope["path"].startswith("/api/v1/uploads/"):
        token = dict(scope["headers"]).get(b"authorization", b"").decode("latin-1").partition(" ")[2]
        if await asyncio.to_thread(_is_uploader, token.strip()):
            return limits.BENCHMARK_FILE_BYTES
    return limits.REQUEST_BYTES


def _is_uploader(token: str) -> bool:
    try:
        account = authenticate(token)
        return account is not None and may_upload(account)
    finally:
        connection.close()
