from shoal.apps.benchmarks.models import Benchmark
from shoal.board.history import history


def dots():
    return [point.name for point in history(Benchmark.objects.get()).checks]


def test_each_check_is_one_dot_in_order_however_often_the_chart_is_read(site, monkeypatch):
    assert dots() == dots() == ["main"]
    site.checked("first", {"a.txt": "50"})
    site.checked("second", {"a.txt": "60"})
    assert dots() == dots() == ["main", "first", "second"]

    monkeypatch.setattr("shoal.board.history.MAX_DOTS", 3)
    assert not history(Benchmark.objects.get()).is_cut
    site.checked("third", {"a.txt": "70"})
    assert dots() == ["first", "second", "third"]
    assert history(Benchmark.objects.get()).is_cut


def test_a_disqualified_routes_dots_go_and_come_back_with_it(site):
    site.checked("copied", {"a.txt": "70"})
    assert dots() == ["main", "copied"]
    site.admin.post("routes/1/disqualification/", reason="It holds the key")
    site.checked("honest", {"a.txt": "60"})
    assert dots() == ["main", "honest"]
    site.admin.request("DELETE", "routes/1/disqualification/")
    assert dots() == ["main", "copied", "honest"]
