"""Holding a runner's empty answer until there may be a job for it.

As with the feed, Django answers at once, and the waiting happens out here with no thread and no connection. One
watcher looks at the queue for all, and lets just as many go as there are jobs.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from django.db import DatabaseError, connection
from django.http import HttpRequest

from shoal.apps.activity import feed
from shoal.apps.jobs import queue
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Machine
from shoal.http.asgi_types import Application, Message, Receive, Scope, Send
from shoal.http.long_poll import held_back
from shoal.runner.protocol import HOLD_SECONDS

logger = logging.getLogger(__name__)
T = TypeVar("T")

_HOLD = "shoal.idle_runner"
_POLL_SECONDS = 0.1
# A pause or a quota ends with no event, so the queue is also looked at this often.
_SWEEP_SECONDS = 2


def hold(request: HttpRequest, machine: Machine) -> None:
    getattr(request, "scope", {})[_HOLD] = machine


@dataclass
class Watcher:
    _waiting: dict[asyncio.Future[None], Machine] = field(default_factory=dict)
    _thread: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "runners"))
    _task: asyncio.Task[None] | None = None
    # The newest event's id when the queue was last looked at.
    _seen: int | None = None
    _looked_at: float = 0
    _arrivals: int = 0

    async def wait(self, machine: Machine, gone: asyncio.Future[Message]) -> None:
        loop = asyncio.get_running_loop()
        self._waiting[woken := loop.create_future()] = machine
        self._arrivals += 1
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())
        try:
            await asyncio.wait([woken, gone], timeout=HOLD_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._waiting.pop(woken, None)
        if gone.done():
            await loop.run_in_executor(self._thread, _guarded, runners.went_away, machine)

    def release_all(self) -> None:
        while self._waiting:
            self._waiting.popitem()[0].set_result(None)

    async def _watch(self) -> None:
        while self._waiting:
            waiting, arrivals, self._arrivals = dict(self._waiting), self._arrivals, 0
            chosen = await asyncio.get_running_loop().run_in_executor(
                self._thread, _guarded, self._look, list(waiting.values()), arrivals
            )
            for woken, machine in waiting.items():
                if any(machine is each for each in chosen or ()) and woken in self._waiting:
                    del self._waiting[woken]
                    woken.set_result(None)
            await asyncio.sleep(_POLL_SECONDS)

    def _look(self, machines: list[Machine], arrivals: int) -> list[Machine]:
        newest, now = feed.newest_id(), time.monotonic()
        if newest == self._seen and not arrivals and now - self._looked_at < _SWEEP_SECONDS:
            return []
        self._seen, self._looked_at = newest, now
        return queue.could_take_one(machines)


def _guarded(act: Callable[..., T], *arguments: object) -> T | None:
    try:
        return act(*arguments)
    except DatabaseError as error:
        logger.warning("Could not look for jobs for runners: %r", error)
        connection.close()
        time.sleep(1)
        return None


watcher = Watcher()


@dataclass
class IdleRunners:
    application: Application

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if kept := await held_back(self.application, scope, receive, send, _HOLD):
            gone = asyncio.ensure_future(receive())
            try:
                await watcher.wait(scope[_HOLD], gone)
            finally:
                gone.cancel()
            for message in kept:
                await send(message)
