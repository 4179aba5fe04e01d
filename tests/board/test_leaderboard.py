from shoal.apps.benchmarks.models import Benchmark
from shoal.board.table import Table
from shoal.client import Client
from tests.support import sums

REFERENCES = "".join(
    f'\n[[references]]\nname = "paper-{score}"\nquantities = {{ closeness = {score} }}\n' for score in (30, 95, 80)
)


def test_one_order_serves_every_page_of_the_api_and_the_site(site):
    site.publish(sums.write(site.benchmark, {"benchmark.toml": sums.FILES["benchmark.toml"] + REFERENCES}))
    for answer in ("50", "70", "90", "-40", "none", "55"):
        site.agent.push(f"says{answer}", {"a.txt": answer})
    site.work()
    expected = ["says70", "paper-95", "says55", "paper-80", "says50", "says90", "main", "paper-30", "says-40"]

    with Client(site.url) as client:
        for limit in (1, 2, 100):
            assert [row["name"] for row in client.each("benchmarks/sums/leaderboard/", limit=limit)] == expected
    benchmark = Benchmark.objects.get()
    for start in range(12):
        for stop in range(start, 12):
            assert [row.name for row in Table(benchmark).rows(start, stop)] == expected[start:stop]


def test_a_score_that_is_no_number_never_ranks(site):
    scorer = 'print(\'{"passes": true, "closeness": NaN}\')'
    site.publish(sums.write(site.benchmark, {"evaluator/score.py": scorer}))
    site.work()
    assert site.visitor.get("main/")["check"]["score"] is None
    assert site.visitor.get("leaderboard/")["results"] == []
