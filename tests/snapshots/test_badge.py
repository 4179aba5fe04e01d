from xml.etree import ElementTree

from shoal.apps.benchmarks.models import Benchmark
from tests.support import sums


def words(site):
    answer = site.visitor.request("GET", "/b/sums/badge.svg")
    assert answer.headers["Content-Type"] == "image/svg+xml"
    return [each.text for each in ElementTree.fromstring(answer.text).iterfind(".//{*}text")]


def test_the_badge_has_the_leading_score_and_no_name(site, monkeypatch):
    assert words(site) == ["sums", "best 40.000, not passing"]
    site.checked("good", {"a.txt": "60\n"})
    assert words(site) == ["sums", "best 90.000"]
    with monkeypatch.context() as patch:
        patch.setattr(Benchmark, "routes_are_private", True, raising=False)
        assert words(site) == ["sums", "open"]
    sums.edit(site.benchmark, "benchmark.toml", 'score = "closeness"\n', "")
    site.publish()
    site.work()
    assert words(site) == ["sums", "1 route passing"]
