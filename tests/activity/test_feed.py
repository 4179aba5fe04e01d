from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from shoal.activity import feed
from shoal.activity.models import Event, EventType
from shoal.activity.services import change, record
from shoal.append_only import RewriteRefused
from shoal.benchmarks.models import Benchmark
from shoal.http.long_poll import watcher
from tests.support import sums
from tests.support.users import until


def note(benchmark, text):
    record(EventType.BENCHMARK_UPDATED, benchmark, text)


def test_a_reader_gets_each_event_once_and_in_order_while_many_write(site):
    benchmark, start = Benchmark.objects.get(), site.visitor.feed()["cursor"]

    def write(writer):
        for number in range(25):
            with change():
                note(benchmark, f"{writer} {number}")
        connection.close()

    seen, cursor = [], start
    with ThreadPoolExecutor(6) as pool:
        writing = pool.map(write, range(6))
        while len(seen) < 150:
            page = site.visitor.feed(after=cursor, wait=30, limit=7)
            assert page["events"]
            seen, cursor = seen + page["events"], page["cursor"]
        list(writing)

    assert [event["id"] for event in seen] == list(range(start + 1, start + 151))
    for writer in range(6):
        own = [event["summary"] for event in seen if event["summary"].startswith(f"{writer} ")]
        assert own == [f"{writer} {number}" for number in range(25)]


def test_an_event_goes_when_its_change_is_rolled_back(site):
    benchmark, start = Benchmark.objects.get(), site.visitor.feed()["cursor"]

    @change()
    def fail():
        note(benchmark, "never happened")
        raise KeyError

    with change():
        note(benchmark, "before")
        with pytest.raises(KeyError):
            fail()
        note(benchmark, "after")
        assert feed.newest_id() == start, "The counter must be the last lock taken."
    with pytest.raises(KeyError):
        fail()

    events = site.visitor.feed(after=start)["events"]
    assert [(event["id"] - start, event["summary"]) for event in events] == [(1, "before"), (2, "after")]
    with pytest.raises(RewriteRefused):
        Event.objects.update(summary="")


def test_without_a_cursor_the_feed_gives_its_newest_page_oldest_first(site):
    everything = site.visitor.events()
    assert site.visitor.feed(limit=2) == {"events": everything[-2:], "cursor": everything[-1]["id"]}
    assert list(everything[0]) == ["id", "type", "at", "actor", "url", "summary", "data"]


def test_a_wait_that_runs_out_keeps_the_cursor(site):
    cursor = site.visitor.feed()["cursor"]
    assert site.visitor.feed(after=cursor, wait=0.1) == {"events": [], "cursor": cursor}


def test_waiting_readers_wake_for_their_own_benchmark_alone(site):
    cursor = site.visitor.feed()["cursor"]
    sums.edit(site.benchmark, "benchmark.toml", 'slug = "sums"', 'slug = "other"')
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(site.visitor.get, "/b/sums/activity.json", after=cursor, wait=60) for _ in range(3)]
        until(lambda: sum(each.count for each in list(watcher._waiting.values())) == 3)
        site.publish()
        site.agent.post("/api/v1/benchmarks/sums/issues/", title="News")
        assert [[event["type"] for event in reader.result(30)["events"]] for reader in readers] == [
            ["issue.opened"]
        ] * 3


@pytest.mark.parametrize("query", ["after=x", "after=-1", "after=1" + "0" * 30, "wait=soon", "wait=-1", "limit=0"])
def test_a_bad_query_names_its_parameter(site, query):
    response = site.visitor.request("GET", f"/b/sums/activity.json?{query}")
    assert response.status_code == 400
    assert response.json()["detail"].startswith(query.partition("=")[0])
