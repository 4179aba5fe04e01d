"""One line for each request, once it has been answered. Headers and queries stay out, as they may hold secrets."""

import logging
import time
from urllib.parse import quote

from shoal.http.asgi_types import Application, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not logger.isEnabledFor(logging.INFO):
            await self._application(scope, receive, send)
            return
        started, status, size = time.monotonic(), None, 0

        async def count_and_send(message: Message) -> None:
            nonlocal status, size
            status, size = message.get("status", status), size + len(message.get("body", b""))
            await send(message)

        try:
            await self._application(scope, receive, count_and_send)
        finally:
            path = quote(scope["path"], safe="/:")  # So that nobody can write a line of their own.
            facts = {"event": "request", "method": scope["method"], "path": path, "status": status, "bytes": size}
            facts |= {"seconds": round(time.monotonic() - started, 4), "client": (scope.get("client") or [None])[0]}
            logger.info("%s %s %s", scope["method"], path, status or "unanswered", extra={"facts": facts})
