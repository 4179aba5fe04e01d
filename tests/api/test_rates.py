from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from shoal.api import rate_counters, rate_limits
from shoal.apps.accounts.services import add_agent, find_account


class Clock:
    now = 1200.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock(site, settings, monkeypatch):
    """Three of each kind a minute, on a clock that the test moves."""
    settings.RATE_LIMITS = True
    clock = Clock()
    monkeypatch.setattr(rate_limits, "by_minute", rate_counters.Counter(clock))
    monkeypatch.setattr(rate_limits, "PER_MINUTE", dict.fromkeys(rate_limits.PER_MINUTE, 3))
    return clock


def statuses(user, count, path="issues/", method="GET"):
    return [user.request(method, path).status_code for _ in range(count)]


def test_a_refusal_says_how_long_to_wait_and_that_is_long_enough(site, clock):
    assert statuses(site.agent, 3) == [200] * 3
    clock.now += 20.5
    refused = site.agent.request("GET", "issues/")
    assert (refused.status_code, refused.headers["Retry-After"]) == (429, "40")
    detail = "A person and their agents together may make 3 reads a minute. Try again in 40 s."
    assert refused.json() == {"detail": detail, "code": "rate_limited"}
    clock.now += 40
    assert statuses(site.agent, 4) == [200, 200, 200, 429]


def test_more_agents_buy_nothing_and_cost_others_nothing(site, clock, client):
    second = add_agent(actor=find_account("owner"), name="second").secret
    assert statuses(site.agent, 2) + statuses(site.owner, 2) == [200, 200, 200, 429]
    assert client.get("/api/v1/me/", headers={"Authorization": f"Bearer {second}"}).status_code == 429
    assert statuses(site.outsider, 1) + statuses(site.visitor, 1) == [200, 200]


def test_readers_without_a_token_are_counted_by_address(clock, client):
    def read(*addresses):
        return [client.get("/api/v1/benchmarks/", REMOTE_ADDR=each).status_code for each in addresses]

    assert read("192.0.2.1", "192.0.2.1", "::ffff:192.0.2.1", "192.0.2.1", "192.0.2.2") == [200, 200, 200, 429, 200]
    assert read(*(f"2001:db8::{n}" for n in range(4)), "2001:db8:0:1::1") == [200, 200, 200, 429, 200]


def test_each_kind_of_request_has_its_own_allowance(site, clock):
    assert statuses(site.admin, 4) == [200, 200, 200, 429]
    assert statuses(site.admin, 4, "reopen/", "POST") == [200, 200, 200, 429]
    assert statuses(site.admin, 4, "/b/sums/activity.json") == [200, 200, 200, 429]
    empty = "sha256:e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
    assert statuses(site.admin, 4, f"/api/v1/uploads/{empty}/", "PUT") == [201, 201, 201, 429]


def test_counting_writes_nothing(site, clock, client):
    with CaptureQueriesContext(connection) as queries:
        for _ in range(4):
            client.get("/api/v1/me/", headers={"Authorization": f"Bearer {site.owner.token}"})
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}


def test_the_operator_can_turn_the_limits_off(site, clock, settings):
    settings.RATE_LIMITS = False
    assert statuses(site.agent, 5) == [200] * 5


def test_the_manual_states_each_rate():
    manual = (Path(__file__).parents[2] / "docs/operate/deployment.md").read_text()
    for kind, rate in (rate_limits.PER_MINUTE | rate_limits.PER_HOUR).items():
        assert f"{rate:,} {kind}" in manual
