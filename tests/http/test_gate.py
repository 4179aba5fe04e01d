"""The gate before a stand-in for Django, whose every request runs until the test ends it."""

import asyncio
import math

import pytest

from shoal.http.admission import gate as gates
from shoal.http.admission.gate import Gate


class Request:
    def __init__(self, gate, path="/", *, method="GET", address="192.0.2.1", token="", proves="", whole=True):
        self.sent, self.runs, self.proves = [], False, proves
        self.may_answer, self.may_end, self.incoming = asyncio.Event(), asyncio.Event(), asyncio.Queue()
        self.incoming.put_nowait({"type": "http.request", "body": b"", "more_body": not whole})
        scope = {"type": "http", "method": method, "path": path, "query_string": b"", "client": (address, 1)}
        scope |= {"headers": [(b"authorization", token.encode())], "request": self}
        self.task = asyncio.ensure_future(gate(scope, self.incoming.get, self.send))

    async def send(self, message):
        self.sent.append(message)

    async def finish(self):
        self.may_answer.set(), self.may_end.set()
        await self.task


async def application(scope, receive, send):
    request = scope["request"]
    while (message := await receive()).get("more_body"):
        pass
    if message["type"] == "http.request":
        request.runs = True
        await request.may_answer.wait()
        if request.proves:
            scope["shoal.caller"] = request.proves
        await send({"type": "http.response.start", "status": 200})
        await request.may_end.wait()


async def running(*requests):
    for _ in range(20):
        await asyncio.sleep(0)
    return [request.runs for request in requests]


@pytest.fixture
def gate(settings, monkeypatch):
    """Two seats, so one for each caller."""

    async def never(slug):
        return math.inf

    settings.REQUESTS_AT_ONCE = 2
    monkeypatch.setattr(gates, "SLOW_SECONDS", 3600)
    made = Gate(application)
    made.deadlines.seconds_to_last_call = never
    return made


def on_a_loop(test):
    return lambda gate, monkeypatch: asyncio.run(test(gate, monkeypatch))


@on_a_loop
async def test_neither_a_slow_upload_nor_a_slow_download_holds_a_seat(gate, monkeypatch):
    upload, download, last = Request(gate, whole=False), Request(gate), Request(gate)
    assert await running(upload, download, last) == [False, True, False]
    download.may_answer.set()
    assert await running(last) == [True]


@on_a_loop
async def test_a_request_whose_sender_has_gone_is_never_run(gate, monkeypatch):
    first, dropped, last = Request(gate), Request(gate), Request(gate)
    await running()
    dropped.incoming.put_nowait({"type": "http.disconnect"})
    await dropped.task
    await first.finish()
    assert (await running(dropped, last), dropped.sent) == ([False, True], [])


@on_a_loop
async def test_proven_tokens_count_for_their_person_and_others_for_their_address(gate, monkeypatch):
    for token in ("own", "agent's"):
        await Request(gate, token=token, proves="person 1").finish()
    own, agents = Request(gate, token="own"), Request(gate, token="agent's", address="192.0.2.2")
    assert await running(own, agents) == [True, False]
    await own.finish(), await agents.finish()
    assert await running(Request(gate, token="made"), Request(gate, token="up")) == [True, False]


@on_a_loop
async def test_a_crowd_holds_up_neither_runners_nor_monitoring_nor_other_benchmarks(gate, monkeypatch):
    for slug in "ab":
        await Request(gate, f"/b/{slug}.git/info/refs").finish()
    crowd = [Request(gate, path, address=str(n)) for path in ("/", "/b/a.git/git-receive-pack") for n in range(3)]
    assert await running(*crowd) == [True, True, False] * 2
    others = [Request(gate, path, address="0") for path in ("/runner/take/", "/healthz", "/b/b.git/git-receive-pack")]
    assert all(await running(*others))


@on_a_loop
async def test_a_job_is_let_in_past_full_seats_unless_it_floods(gate, monkeypatch):
    monkeypatch.setattr(gates, "JOB_WAIT_SECONDS", 0)
    await Request(gate, "/runner/job/tree/", token="job", proves="job 1").finish()
    assert all(await running(*(Request(gate, "/runner/take/", address=each) for each in "12")))
    renewals = [(await running(Request(gate, "/runner/job/renew/", token="job")))[0] for _ in range(5)]
    assert renewals == [True] * 4 + [False]


@on_a_loop
async def test_a_slow_request_lets_the_next_one_in(gate, monkeypatch):
    monkeypatch.setattr(gates, "SLOW_SECONDS", 0)
    assert all(await running(Request(gate), Request(gate)))


@on_a_loop
async def test_a_stopping_server_tells_those_who_wait_to_come_back(gate, monkeypatch):
    first, second = Request(gate), Request(gate)
    await running()
    gate.refuse_all()
    await second.task
    assert (first.sent, second.runs, second.sent[0]["status"]) == ([], False, 429)
