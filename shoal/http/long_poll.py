"""Holding an empty feed answer until there is an event.

A view that waited would keep a thread and a database connection. So Django authorises and answers as usual, and
the waiting happens out here, where all readers share one watcher.
"""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from django.db import DatabaseError, connection
from django.http import HttpRequest

from shoal.apps.activity import feed
from shoal.http.asgi_types import Application, Message, Receive, Scope, Send

logger = logging.getLogger(__name__)

_HOLD = "shoal.hold"
_POLL_SECONDS = 0.025


def hold(request: HttpRequest, query: feed.Query, seconds: float) -> None:
    """Have this request's answer kept back for up to `seconds`, and replaced if `query` comes to have events."""
    getattr(request, "scope", {})[_HOLD] = (query, seconds)


@dataclass(frozen=True)
class _Answer:
    body: bytes
    etag: str


@dataclass
class _Readers:
    answer: asyncio.Future[_Answer | None]
    count: int = 0
    # The newest event's id when their query was last found empty.
    empty_at: int | None = None


@dataclass
class Watcher:
    _waiting: dict[feed.Query, _Readers] = field(default_factory=dict)
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "feed"))
    _task: asyncio.Task[None] | None = None

    async def next_page(self, query: feed.Query, seconds: float, gone: asyncio.Future[Any]) -> _Answer | None:
        readers = self._waiting.setdefault(query, _Readers(asyncio.get_running_loop().create_future()))
        readers.count += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([readers.answer, gone], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        finally:
            readers.count -= 1
            if not readers.count and self._waiting.get(query) is readers:
                del self._waiting[query]
        return readers.answer.result() if readers.answer.done() else None

    def release_all(self) -> None:
        """Send everyone their empty answer now, as the server is stopping."""
        while self._waiting:
            self._waiting.popitem()[1].answer.set_result(None)

    async def _watch(self) -> None:
        while self._waiting:
            pages = await asyncio.get_running_loop().run_in_executor(self._thread, _look, dict(self._waiting))
            for query, page in pages.items():
                if readers := self._waiting.pop(query, None):
                    readers.answer.set_result(page)
            await asyncio.sleep(_POLL_SECONDS)


def _look(waiting: dict[feed.Query, _Readers]) -> dict[feed.Query, _Answer | None]:
    pages: dict[feed.Query, _Answer | None] = {}
    try:
        newest = feed.newest_id()
        for query, readers in waiting.items():
            if readers.empty_at != newest:
                try:
                    if (page := feed.read(query)).events:
                        pages[query] = _Answer(page.body, page.etag)
                except feed.CursorAhead:
                    pages[query] = None  # The database has gone back. Their next request is told so.
                readers.empty_at = newest
    except DatabaseError as error:
        logger.warning("Could not read the feed: %r", error)
        connection.close()
        time.sleep(1)
    return pages


watcher = Watcher()


async def held_back(application: Application, scope: Scope, receive: Receive, send: Send, mark: str) -> list[Message]:
    """The answer, unsent, if the view has put `mark` in the scope. Any other answer is sent."""
    kept: list[Message] = []

    async def send_or_keep(message: Message) -> None:
        if mark in scope:
            kept.append(message)
        else:
            await send(message)

    await application(scope, receive, send_or_keep)
    return kept


@dataclass
class LongPoll:
    application: Application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (kept := await held_back(self.application, scope, receive, send, _HOLD)):
            return
        query, seconds = scope[_HOLD]
        gone = asyncio.ensure_future(receive())
        try:
            page = await watcher.next_page(query, seconds, gone)
        finally:
            gone.cancel()
        for message in kept if page is None else _with_body(kept[0], page):
            await send(message)


def _with_body(start: Message, answer: _Answer) -> list[Message]:
    new = {b"content-length": b"%d" % len(answer.body), b"etag": answer.etag.encode()}
    headers = [*((name, value) for name, value in start["headers"] if name.lower() not in new), *new.items()]
    return [{**start, "headers": headers}, {"type": "http.response.body", "body": answer.body}]
