import csv
import io
from types import SimpleNamespace

import pytest

from shoal.board.ceiling import Way, way_of
from tests.authoring.making.lab import logs, made_folder
from tests.verifiers.tiny import spec_of
from verifiers.results.check import ControlResult, Controls

IN_B = ("cell_type", "B")


def verifier(better="higher", **scores):
    """Each control has its score overall, and that within the group B."""
    results = {
        name: ControlResult(
            score=whole,
            quantities={"overall": whole},
            groups={"cell_type": {"B": {"overall": in_group}}},
            rival=name not in ("replicate", "ground_truth", "mean_response"),
        )
        for name, (whole, in_group) in scores.items()
    }
    table = spec_of().verifier.model_copy(update={"better": better})
    return SimpleNamespace(spec=SimpleNamespace(verifier=table), controls=Controls(results=results))


def test_the_way_runs_from_the_best_rival_to_the_replicate_in_each_group():
    measured = verifier(zeros=(0.1, 0.3), linear=(0.2, 0.1), ground_truth=(1, 1), replicate=(0.6, 0.8))
    assert (way_of(measured, None), way_of(measured, IN_B)) == (Way("linear", 0.2, 0.6), Way("zeros", 0.3, 0.8))
    assert [way_of(measured, None).share(score) for score in (0.1, 0.5, 0.8)] == pytest.approx([-0.25, 0.75, 1.5])
    errors = verifier("lower", zeros=(5, 5), linear=(4, 4), replicate=(2, 2))
    assert way_of(errors, None).share(3.5) == 0.25


def test_the_keys_own_mean_response_has_come_none_of_the_way():
    measured = verifier(linear=(-0.6, 0.2), mean_response=(0, 0), replicate=(1, 1))
    assert (way_of(measured, None), way_of(measured, IN_B)) == (Way("mean_response", 0, 1), Way("linear", 0.2, 1))


@pytest.mark.parametrize(
    "scores", [{"zeros": 0.3}, {"replicate": 0.3}, *({"zeros": 0.3, "replicate": x} for x in (0.3, 0.2))]
)
def test_there_is_no_way_without_a_ceiling_beyond_a_baseline(scores):
    assert way_of(verifier(**{name: (score, score) for name, score in scores.items()}), None) is None


def test_the_page_the_api_and_the_csv_give_the_share_that_the_shown_figures_imply(empty_site, tmp_path):
    site = empty_site
    site.publish(made_folder(logs(["control", *(f"drug{letter}" for letter in "ABCDEFGH")], cells=40), tmp_path))
    site.work()
    rows = {row["name"]: row for row in site.visitor.get("leaderboard/")["results"]}
    (baseline,) = (name for name, row in rows.items() if row["kind"] == "reference" and row["to_ceiling"] == 0)
    start, end = rows[baseline]["score"], rows["replicate"]["score"]
    assert rows["main"]["to_ceiling"] == pytest.approx((rows["main"]["score"] - start) / (end - start))
    lines = csv.DictReader(io.StringIO(site.visitor.page("leaderboard.csv").removeprefix("\ufeff")))
    shares = {line["name"]: float(line["to_ceiling"]) if line["to_ceiling"] else None for line in lines}
    assert shares == {name: row["to_ceiling"] for name, row in rows.items()}
    page = site.visitor.page("leaderboard/")
    assert f">{round(100 * shares['main'])}\xa0%<".replace("-", "−") in page
    assert f"at the best baseline, <i>{baseline}</i>" in page


def test_a_board_with_no_ceiling_has_no_such_column(site):
    assert "ceiling" not in site.visitor.page("leaderboard/") + site.visitor.page("leaderboard.csv")
