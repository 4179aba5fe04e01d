"""One request's way through its line.

It joins once the last of its body has arrived, and leaves as its answer begins. So a slow upload, a download and a
held answer take no seat. Django is kept waiting for that last piece, and has not yet given the request a thread.
"""

import asyncio
import math
import random
from contextlib import ExitStack
from dataclasses import dataclass, field

from shoal.core import limits
from shoal.http import request_metrics
from shoal.http.admission import callers
from shoal.http.admission.deadlines import Deadlines
from shoal.http.admission.line import Line, Place, State
from shoal.http.admission.lines import Lines
from shoal.http.admission.refusals import refusal
from shoal.http.asgi_types import Application, Message, Receive, Scope, Send
from shoal.http.request_kinds import Kind, kind_of, slug_of, writes

# A request that has run for so long gives up its seat.
SLOW_SECONDS = 2.0
# A job's lease must not run out in the line. It has a renewal and a transfer or two under way, and no more.
JOB_WAIT_SECONDS, _JOB_REQUESTS = 0.5, 4
_PAUSE_SECONDS = (2, 15)
# Enough for the refs of the largest push.
_START_BYTES = 128 * limits.KB
_DISCONNECT = {"type": "http.disconnect"}


@dataclass
class Gate:
    application: Application
    lines: Lines = field(default_factory=Lines)
    known: callers.Callers = field(default_factory=callers.Callers)
    deadlines: Deadlines = field(default_factory=Deadlines)
    # Setting one ends that request's wait.
    waiting: set[asyncio.Event] = field(default_factory=set)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.application(scope, receive, send)
            return
        passage = _Passage(self, scope, receive, send)
        with passage.held:
            await self.application(scope, passage.receive, passage.send)

    def refuse_all(self) -> None:
        """Tell all who wait to come back, as the server is stopping."""
        for over in self.waiting:
            over.set()


class _Passage:
    def __init__(self, gate: Gate, scope: Scope, receive: Receive, send: Send) -> None:
        self._gate, self._scope, self._receive, self._send = gate, scope, receive, send
        self._kind, self._slug = kind_of(scope), slug_of(scope)
        self._start_of_body = b""
        self._loop = asyncio.get_running_loop()
        # The place and its timers.
        self.held = ExitStack()

    async def receive(self) -> Message:
        message = await self._receive()
        if message["type"] != "http.request":
            return message
        if self._kind is Kind.GIT_PUSH:
            self._start_of_body += message.get("body", b"")[: _START_BYTES - len(self._start_of_body)]
        # Django drops a request whose sender has gone, and answers nothing.
        return message if message.get("more_body") or await self._enter() else _DISCONNECT

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._gate.known.learn(self._scope)
            if self._kind in (Kind.GIT_REFS, Kind.GIT_PUSH) and message["status"] == 200:
                self._gate.lines.open_for_pushes(self._slug)
            if self._kind is Kind.GIT_FETCH:  # git only now begins to pack.
                self.held.callback(self._loop.call_later(SLOW_SECONDS, self.held.close).cancel)
            else:
                self.held.close()
        await self._send(message)

    async def _enter(self) -> bool:
        caller, line = self._gate.known.of(self._scope), self._gate.lines.of(self._kind, self._slug)
        for ahead in (line, *self._lines_after()):
            if not ahead.has_room(caller):
                return await self._refuse("share_full", ahead.longest_wait(caller))
            # A push was asked this at its first request, and a job's work would be lost.
            is_committed = self._kind is Kind.GIT_PUSH or callers.is_job(caller)
            if not (is_committed or ahead.is_moving(caller) or await self._deadline_is_near(ahead)):
                return await self._refuse("line_slow", ahead.longest_wait(caller))
        place = line.join(caller)
        self.held.callback(line.leave, place)
        if place.state is State.WAITING:
            is_wanted = await self._wait(line, place)
            if not is_wanted or place.state is State.WAITING:
                self.held.close()
                return is_wanted and await self._refuse("waited_too_long", line.patience)
        # More pushes at a lock that is held would only wait there, where they can no longer be refused.
        if line is not self._gate.lines.for_pushes(self._slug):
            self.held.callback(self._loop.call_later(SLOW_SECONDS, line.stand_aside, place).cancel)
        return True

    def _lines_after(self) -> list[Line]:
        """A push that its own line would refuse is told at its first request, before it sends a pack."""
        begins_push = self._kind is Kind.GIT_REFS and b"git-receive-pack" in self._scope["query_string"]
        return [line] if begins_push and (line := self._gate.lines.for_pushes(self._slug)) else []

    async def _deadline_is_near(self, line: Line) -> bool:
        return await self._seconds_to_last_call() < line.patience

    async def _seconds_to_last_call(self) -> float:
        brings_work = bool(self._lines_after()) or (writes(self._scope) and self._kind is not Kind.GIT_FETCH)
        return await self._gate.deadlines.seconds_to_last_call(self._slug) if brings_work and self._slug else math.inf

    async def _wait(self, line: Line, place: Place) -> bool:
        """Until it has a seat or has waited enough. Return False if its sender has gone."""
        over, began = asyncio.Event(), self._loop.time()
        place.on_seated = over.set
        gone = asyncio.ensure_future(self._receive())
        gone.add_done_callback(lambda _: over.set())
        with ExitStack() as undo:
            undo.callback(gone.cancel)
            undo.callback(asyncio.ensure_future(self._hurry(line, place)).cancel)
            undo.callback(self._loop.call_later(line.patience, over.set).cancel)
            undo.callback(self._gate.waiting.discard, over)
            self._gate.waiting.add(over)
            await over.wait()
            request_metrics.count_wait(self._kind, self._loop.time() - began)
            return not gone.done()

    async def _hurry(self, line: Line, place: Place) -> None:
        """Let it in out of turn, when any later would be too late."""
        is_urgent = callers.is_job(place.caller) and line.present(place.caller) <= _JOB_REQUESTS
        seconds = JOB_WAIT_SECONDS if is_urgent else await self._seconds_to_last_call()
        if seconds < line.patience:
            await asyncio.sleep(seconds)
            line.seat(place)

    async def _refuse(self, reason: str, waited: float) -> bool:
        request_metrics.count_refusal(self._kind, reason)
        least, most = _PAUSE_SECONDS
        seconds = min(max(math.ceil(waited), least), most)
        # Those who are refused together must not come back together.
        for message in refusal(self._scope, self._kind, random.randint(seconds, 2 * seconds), self._start_of_body):
            await self._send(message)
        return False
