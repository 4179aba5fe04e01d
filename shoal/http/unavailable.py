"""A 503 for an outage that strikes before Django has the request, as when its body finds no room on the disk."""

import json
from dataclasses import dataclass

from shoal.http.asgi_types import Application, Message, Receive, Scope, Send
from shoal.recovery import outages


@dataclass
class Unavailable:
    application: Application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def note_and_send(message: Message) -> None:
            nonlocal begun
            begun = True
            await send(message)

        try:
            await self.application(scope, receive, note_and_send)
        except Exception as error:
            if begun or not (outage := outages.behind(error)):
                raise
            headers = [(b"content-type", b"application/json"), (b"retry-after", b"%d" % outages.RETRY_SECONDS)]
            await send({"type": "http.response.start", "status": 503, "headers": headers})
            body = json.dumps({"detail": outage.advice, "code": outage.value})
            await send({"type": "http.response.body", "body": body.encode()})
