import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from shoal.apps.activity.models import Counter
from shoal.client import Client, ShoalError
from shoal.client.feed import Feed
from shoal.core.paths import BUNDLE
from shoal.http.long_poll import watcher
from tests.support.users import until


def test_the_manuals_script_prints_each_event_once_and_goes_on_where_it_stopped(site, tmp_path):
    (script,) = re.findall(
        r"```python\n(# python follow.py.*?)```", (BUNDLE / "docs/participate/api.md").read_text(), re.S
    )
    command, saved, lines = (
        [sys.executable, "-c", script, f"{site.url}/b/sums/activity.json"],
        tmp_path / "cursor.txt",
        [],
    )
    for title in ("First", "Second"):
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as follower:
            try:
                site.agent.post("issues/", title=title)
                until(lambda: saved.exists() and saved.read_text() == str(site.visitor.feed()["cursor"]))
            finally:
                follower.kill()
            lines += follower.stdout.read().splitlines()
    assert [line.split(" ", 2)[2] for line in lines] == [event["summary"] for event in site.visitor.events()]


@pytest.mark.parametrize("path", ["/activity.json", "/b/sums/activity.json", "/b/sums/activity.atom"])
def test_a_cursor_from_the_future_is_refused_and_the_newest_is_not(site, path):
    newest = site.visitor.get("/activity.json")["cursor"]
    assert site.visitor.request("GET", path, params={"after": newest, "type": "issue"}).status_code == 200
    refused = site.visitor.request("GET", path, params={"after": newest + 1, "wait": 60})
    assert (refused.status_code, refused.json()["code"]) == (409, "cursor_ahead")


def test_a_held_reader_is_let_go_when_the_database_goes_back(site):
    newest = site.visitor.feed()["cursor"]
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(site.visitor.feed, after=newest, wait=60)
        until(lambda: watcher._waiting)
        Counter.objects.update(value=newest - 1)
        assert held.result(timeout=30)["events"] == []


@pytest.mark.parametrize("restored", [False, True])
def test_after_an_outage_a_follower_notices_that_its_last_event_is_another(site, monkeypatch, restored):
    with Client(site.url) as client:
        events = Feed(client, types="issue").follow(site.visitor.feed()["cursor"])
        site.agent.post("issues/", title="First")
        seen, request = next(events), client.request

        def away(*arguments, **options):
            monkeypatch.setattr(client, "request", request)
            raise ShoalError("Away", code="unreachable")

        monkeypatch.setattr(client, "request", away)
        site.agent.post("issues/", title="Second")
        if restored:
            with connection.cursor() as cursor:
                cursor.execute("UPDATE activity_event SET at = '2020-01-01 00:00:00' WHERE id = %s", [seen["id"]])
            with pytest.raises(ShoalError, match="gone back to a backup"):
                next(events)
        else:
            assert "Second" in next(events)["summary"]
