"""Three sums benchmarks, whose keys are 70, 40 and 60."""

import numpy as np

from shoal.operations.fsck import fsck
from tests.methods.test_side_by_side import method
from tests.support import sums
from tests.support.html import text
from verifiers.results.mean_ranks import Column, mean_ranks, ranks_of


def another(site, slug, key, top=""):
    toml = top + sums.FILES["benchmark.toml"].replace('"sums"', f'"{slug}"')
    files = {"benchmark.toml": toml, "evaluator/key.txt": f"{key} key", "data/hint.txt": slug}
    site.publish(sums.write(site.folder / slug, sums.FILES | files))
    site.publish()


def table(site):
    found = site.visitor.get("/api/v1/suites/three/")
    return found, {row["name"]: [cell["score"] for cell in row["cells"]] for row in found["rows"]}


def test_a_method_that_is_pushed_once_runs_on_all_and_a_missing_result_never_helps(site):
    another(site, "low", 40)
    another(site, "middle", 60)
    site.checked("before", method("held", 45))
    site.admin.adopt("before")
    asked = {"slug": "three", "benchmarks": ["sums", "low", "middle"]}
    assert site.owner.post("/api/v1/suites/", **asked).status_code == 403
    assert site.admin.post("/api/v1/suites/", **asked).status_code == 201
    clone = site.checked("high", method("high", 60))
    picky = 'grep -qx low "$SHOAL_DATA/hint.txt" && exit 1; echo 65 > "$SHOAL_OUTPUT/answer.txt"'
    site.checked("picky", method("picky", 0) | {"methods/picky/run.sh": picky})
    found, scores = table(site)
    assert scores == {"held": [85, 85, 95], "high": [100, 70, 90], "picky": [95, None, 95], "main": [40, 70, 50]}
    rows = {row["name"]: row for row in found["rows"]}
    assert ([cell["rank"] for cell in rows["picky"]["cells"]], rows["picky"]["mean_rescaled"]) == ([2, 4, 1.5], None)
    assert (rows["held"]["rank"], rows["held"]["mean_rank"], found["depends"]) == (1, 5.5 / 3, "unclear")
    page = text(site.visitor.page("/suites/three/"))
    assert "The best is high on sums, held on low" in page
    assert '">' not in page
    assert "score (low)" in site.visitor.page("/suites/three/table.csv")

    site.checked("poor-version", {"methods/held/own.txt": "-20\n"})
    clone.commit({"methods/high/own.txt": "30\n"})
    clone.git("push", "origin", "HEAD:high")
    assert (found["is_under_way"], table(site)[0]["is_under_way"]) == (False, True)
    site.admin.post(f"routes/{site.admin.route('picky')['number']}/disqualification/", reason="Picky")
    site.work()
    assert table(site)[1] == {"held": [85, 85, 95], "high": [70, 100, 80], "main": [40, 70, 50]}
    assert {0, 1} <= {row["cells"][0]["rescaled"] for row in table(site)[0]["rows"]}
    copies = site.visitor.get("/api/v1/benchmarks/low/routes/")["results"]
    assert {(each["branch"], each["author"], each["state"]) for each in copies} == {
        ("sums/main/held", None, "open"),
        ("sums/high", "agent", "open"),
        ("sums/poor-version", "agent", "open"),
        ("sums/picky", "agent", "closed"),
    }
    assert "follows high of sums" in text(
        site.visitor.page(next(each["url"] for each in copies if each["branch"] == "sums/high").removeprefix(site.url))
    )
    assert not fsck()


def test_a_suite_gets_round_neither_terms_nor_privacy(site):
    another(site, "closed-doors", 40, "private_routes = true\n")
    another(site, "with-terms", 40, 'terms = "Cite us."\n')
    assert (
        "private"
        in site.admin.post("/api/v1/suites/", slug="three", benchmarks=["sums", "closed-doors"]).json()["detail"]
    )
    site.admin.post("/api/v1/suites/", slug="three", benchmarks=["sums", "with-terms"])
    site.checked("idea", method("idea", 50))
    assert table(site)[1]["idea"] == [90, None]
    site.owner.post(path := "/api/v1/benchmarks/with-terms/terms/", digest=site.owner.get(path)["digest"])
    site.work()
    assert table(site)[1]["idea"] == [90, 80]


def test_withholding_any_result_never_improves_a_mean_rank():
    generator = np.random.default_rng(0)
    for _ in range(200):
        keys = np.where(generator.random((3, 5)) < 0.3, np.nan, generator.integers(4, size=(3, 5)))
        less = keys.copy()
        less[generator.integers(3), 0] = np.nan
        assert ranks_of(less)[:, 0].mean() >= ranks_of(keys)[:, 0].mean()


def test_a_method_ties_with_the_leader_only_if_resampling_can_swap_them():
    generator, keys = np.random.default_rng(0), np.array([0, 0.01, 5])
    ranks = mean_ranks([Column(keys, keys + generator.normal(0, 0.1, (2000, 3))) for _ in range(3)])
    assert [(each.mean, each.tied) for each in ranks] == [(1, None), (2, True), (3, False)]
    assert (ranks[0].low, ranks[0].high, ranks[2].low) == (1, 2, 3)
    assert mean_ranks([Column(keys), Column(keys, keys[None])])[1].tied is None


def test_a_method_named_main_has_a_row_beside_the_top_of_main(site):
    another(site, "low", 40)
    site.checked("before", method("main", 45))
    site.admin.adopt("before")
    site.admin.post("/api/v1/suites/", slug="three", benchmarks=["sums", "low"])
    site.work()
    assert table(site)[1] == {"main": [85, 85], "(top level)": [40, 70]}
