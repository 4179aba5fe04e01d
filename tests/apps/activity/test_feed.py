from concurrent.futures import ThreadPoolExecutor

import feedparser
import pytest
from django.db import connection

from shoal.apps.activity import feed
from shoal.apps.activity.models import Event, EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark
from shoal.database.append_only import RewriteRefused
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
    assert list(everything[0]) == ["id", "type", "at", "actor", "url", "summary", "data", "benchmark"]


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


def test_the_site_wide_feed_has_every_benchmark_and_both_filter(site):
    site.agent.post("issues/", title="By the agent")
    sums.edit(site.benchmark, "benchmark.toml", 'slug = "sums"', 'slug = "other"')
    site.publish()
    site.owner.post("issues/", title="By its owner")

    def found(path, **query):
        return [(each["benchmark"], each["type"]) for each in site.visitor.get(path, after=0, **query)["events"]]

    assert found("/activity.json", type="issue") == [("sums", "issue.opened"), ("other", "issue.opened")]
    assert found("/activity.json", actor="Owner") == [("other", "issue.opened")]
    assert found("/b/other/activity.json", type="issue.opened, job") == [
        ("other", "job.queued"),
        ("other", "issue.opened"),
    ]
    mistyped = site.visitor.request("GET", "/activity.json?type=check.finish")
    assert (mistyped.status_code, "Did you mean 'check.finished'?" in mistyped.text) == (400, True)


def test_a_filtered_wait_sleeps_through_other_events(site):
    cursor = site.visitor.feed()["cursor"]
    with ThreadPoolExecutor() as pool:
        address = f"/activity.json?after={cursor}&wait=60&type=issue.claimed"
        reader = pool.submit(site.visitor.request, "GET", address)
        until(lambda: watcher._waiting)
        site.agent.post("issues/", title="Work")
        site.agent.post("issues/1/claim/")
        woken = reader.result(30)
    assert [event["type"] for event in woken.json()["events"]] == ["issue.claimed"]
    assert woken.headers["ETag"] == site.visitor.request("GET", address).headers["ETag"]


@pytest.mark.parametrize("path", ["/b/sums/activity.json", "/activity.atom"])
def test_an_unchanged_feed_answers_304_also_to_other_sites(site, path):
    headers = {"If-None-Match": site.visitor.http.get(path).headers["ETag"], "Origin": "https://example.org"}
    same = site.visitor.http.get(path, headers=headers)
    assert (same.status_code, same.headers["Access-Control-Allow-Origin"]) == (304, "*")
    allowed = site.visitor.http.options(path, headers={"Access-Control-Request-Method": "POST"}).headers
    assert allowed["Access-Control-Allow-Methods"] == "GET, HEAD"
    site.agent.post("issues/", title="News")
    assert site.visitor.http.get(path, headers=headers).status_code == 200
    assert "Access-Control-Allow-Origin" not in site.visitor.http.get("/b/sums/").headers


def test_a_feed_reader_reads_the_atom_twin_and_users_text_stays_text(site):
    site.agent.post("issues/", title="<b>Bold</b> & ]]> \uffff größe")
    parsed = feedparser.parse(site.visitor.http.get("/b/sums/activity.atom").content)
    assert (parsed.bozo, parsed.version, parsed.feed.title) == (False, "atom10", "Guess the sum")
    assert [entry.link for entry in parsed.entries] == [event["url"] for event in reversed(site.visitor.events())]
    assert len({entry.id for entry in parsed.entries}) == len(parsed.entries)
    newest = parsed.entries[0]
    assert (newest.author, newest.title) == ("agent", "agent opened issue #1: <b>Bold</b> & ]]>  größe")
    assert "<b>" not in newest.summary
