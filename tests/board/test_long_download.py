"""The CSV of a large board is sent in batches, and is the same as if it were sent whole."""

import pytest

from shoal.apps.benchmarks.models import Benchmark
from shoal.board.table import Table
from tests.challenges.conftest import configure


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("shoal.board.table._BATCH", 1)
    return lambda: monkeypatch.setattr("shoal.web.views.leaderboard._SENT_WHOLE", 0)


def test_a_streamed_download_keeps_private_routes_private(site, small_batches):
    configure(site, "private_routes = true\n")
    site.agent.push("secret-idea", {"a.txt": "50"})
    site.work()
    readers = site.visitor, site.agent
    whole = [each.page("leaderboard.csv") for each in readers]
    small_batches()
    answers = [each.http.get(each.page_path("leaderboard.csv")) for each in readers]
    assert [each.headers["Transfer-Encoding"] for each in answers] == ["chunked"] * 2
    assert [each.text for each in answers] == whole
    assert ["secret-idea" in each for each in whole] == [False, True]


def test_a_route_that_moves_on_during_a_download_keeps_its_row(site, small_batches):
    def facts(rows):
        return [(row.name, row.rank, row.quantities, row.standing.route.head.sha, row.standing.since) for row in rows]

    site.agent.push("first", {"a.txt": "55"})
    clone = site.agent.push("second", {"a.txt": "50"})
    site.work()
    before, batches = facts(Table(Benchmark.objects.get()).rows()), Table(Benchmark.objects.get()).batches()
    rows = next(batches)
    clone.commit({"a.txt": "20"})
    clone.git("push", "origin", "HEAD:second")
    site.work()
    assert facts([*rows, *(row for batch in batches for row in batch)]) == before
    assert facts(Table(Benchmark.objects.get()).rows()) != before
