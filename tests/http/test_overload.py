"""What people, git and the client see of a site whose lines are full."""

import os
import random
import re
import subprocess
import time
from types import SimpleNamespace

import httpx
import pytest

from shoal.agents import agent
from shoal.apps.accounts.services import find_account
from shoal.asgi import gate
from shoal.client import Client, ShoalError, busy
from shoal.client.checkout import Checkout
from shoal.http.admission.callers import Callers
from shoal.http.admission.deadlines import Deadlines
from shoal.http.admission.lines import Lines
from shoal.http.request_kinds import Kind
from shoal.runner.remote import site as remote
from tests.challenges.conftest import Clock
from tests.support import sums

BUSY = r"The server is busy, so nothing was done\. Try again in (\d+) s\."
LOOPBACK = "address 127.0.0.1"


@pytest.fixture
def crowd(site, monkeypatch):
    """Takes all seats of a line, in which nobody then waits for long. With `share_of`, that caller's share too."""
    for name, fresh in (("lines", Lines()), ("known", Callers()), ("deadlines", Deadlines())):
        monkeypatch.setattr(gate, name, fresh)
    gate.lines.open_for_pushes("sums")

    def fill(kind, *, share_of=None, patience=0.01):
        line = gate.lines.of(kind, "sums")
        places = [line.join(share_of or f"other {number}") for number in range(600)]
        line.patience = 3600 if share_of else patience
        return lambda: [line.leave(place) for place in places]

    return fill


def test_a_persons_full_share_refuses_their_agents_and_browser_and_nobody_else(site, crowd):
    browser = site.holder_of("owner", None).logged_in()
    browser.page("/"), site.agent.get()
    crowd(Kind.PAGE, share_of=f"person {find_account('owner').id}")
    refused = site.agent.request("GET", "")
    assert (refused.status_code, refused.json()["code"]) == (429, "overloaded")
    assert re.fullmatch(BUSY, refused.json()["detail"])[1] == refused.headers["Retry-After"]
    assert re.search(f"(?s)<h1.*{BUSY}", browser.page("/", 429, headers={"Accept": "text/html"}))
    assert site.outsider.get()["slug"] == site.visitor.get()["slug"] == "sums"


def test_the_client_waits_as_asked_and_its_write_is_done_once(site, crowd, monkeypatch):
    disperse, slept = crowd(Kind.API_WRITE), []
    assert site.visitor.http.get("/healthz").json().get("code") != "overloaded"
    monkeypatch.setattr(time, "sleep", lambda seconds: (slept.append(seconds), disperse()))
    with Client(site.url, site.owner.token) as client:
        assert client.post("benchmarks/sums/issues/", title="Once")["number"] == 1
    assert len(slept) == 1
    assert slept[0] >= 2


def test_git_shows_the_reason_at_each_of_its_steps(site, crowd):
    clone = site.agent.clone()
    clone.commit({"small": "1"})
    push = ("-c", "http.postBuffer=65536", "push", "origin", "HEAD:refs/heads/mine")
    disperse = crowd(Kind.GIT_PUSH, share_of=LOOPBACK)
    assert re.search(f"remote: {BUSY}", clone.refused(*push))
    disperse()
    crowd(Kind.GIT_PUSH)
    assert re.search(rf"remote rejected.* mine \({BUSY}", clone.refused(*push))
    clone.commit({"large": random.Random(0).randbytes(100_000).hex()})  # git probes before this one.
    assert re.search(rf"remote rejected.* mine \({BUSY}", clone.refused(*push))
    assert clone.remote("mine") is None
    crowd(Kind.GIT_FETCH)
    assert re.search(f"remote error: {BUSY}", clone.refused("fetch"))


def test_the_clients_git_pushes_again_when_it_was_told_to(site, crowd, monkeypatch):
    clone, slept = site.agent.clone(), []
    head, disperse = clone.commit({"idea": "1"}), crowd(Kind.GIT_PUSH)
    pause = SimpleNamespace(sleep=lambda seconds: (slept.append(seconds), disperse()))
    monkeypatch.setattr("tenacity.nap.time", pause)
    Checkout(clone.folder, site.url, "sums").git_as(site.agent.token).push("origin", "HEAD:refs/heads/mine")
    assert (site.agent.route("mine")["head"], len(slept), slept[0] >= 2) == (head, 1, True)


def test_a_client_that_gives_up_says_how_long_to_stay_away(site, crowd, monkeypatch):
    crowd(Kind.API_READ)
    monkeypatch.setattr("shoal.client.connection.MAX_TRIES", 1)
    with Client(site.url) as client, pytest.raises(ShoalError, match=BUSY) as refused:
        client.get("benchmarks/")
    assert refused.value.is_outage
    assert refused.value.retry_after >= 2


def test_a_push_just_before_the_deadline_passes_the_line(site, crowd, monkeypatch):
    clock, file = Clock(monkeypatch), site.benchmark / "benchmark.toml"
    sums.write(site.benchmark, {file.name: clock.toml + file.read_text()})
    site.publish()
    crowd(Kind.GIT_PUSH, patience=30)
    clock.hold_at(-1)
    assert site.agent.push("in-time", {"idea": "1"}).head == site.agent.route("in-time")["head"]


@pytest.mark.parametrize(("options", "waited"), [({}, 20), ({"longest_pause": 5}, 5)])
def test_a_runner_stays_away_as_asked_but_not_for_as_long_as_its_lease(monkeypatch, options, waited):
    slept, answers = [], [httpx.Response(429, headers={"Retry-After": "20"}), httpx.Response(200, text="in")]
    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", lambda transport, request: answers.pop(0))
    monkeypatch.setattr(remote, "time", SimpleNamespace(sleep=slept.append, monotonic=lambda: sum(slept)))
    site = remote.Site("http://shoal.invalid")
    assert remote.patiently(lambda: site.request("POST", "take/", "token"), lambda: False, **options) == b"in"
    assert sum(slept) == pytest.approx(waited)


def test_a_launchers_checkout_is_not_taken_for_broken_when_its_fetch_is_refused(site, crowd, tmp_path):
    (folder := tmp_path / "agent/home").mkdir(parents=True)
    site.agent.clone().folder.rename(folder.parent / "checkout")
    site.owner.push("news", {"idea": "1"})
    crowd(Kind.GIT_FETCH)
    variables = {"SHOAL_URL": site.url, "SHOAL_TOKEN": site.agent.token, "SHOAL_BENCHMARK": "sums", "SHOAL_AGENT": "a"}
    variables |= {"PATH": os.environ["PATH"], "HOME": tmp_path / "own", "SHOAL_ROUND": folder.parent}
    done = subprocess.run(["sh", agent._RENEW], cwd=folder.parent, env=variables, capture_output=True, text=True)
    assert (done.returncode, len(re.findall(BUSY, done.stderr))) == (1, 1)
    assert busy.refusal_in(done.stderr).retry_after >= 2
