import csv
import gzip
import hashlib
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from shoal.cli.author.analyse import app
from tests.reference import reference
from verifiers.analyses.composition import curves, geometry, resampling, writing

SCORES = "model,condition,value\n" + "".join(
    f"{model},c{place},{value}\n"
    for model, values in {"steady": (2, 2, 2, 2), "bold": (5, 5, 1, 1)}.items()
    for place, value in enumerate(values)
)
ARMS = "condition,arm\nc0,hard\nc1,hard\nc2,mild\nc3,mild\n"


def run(*arguments):
    return CliRunner().invoke(app, ["composition", *map(str, arguments)])


def plain(folder, *options, scores=SCORES, arms=ARMS, out="out"):
    (folder / "scores.csv").write_text(scores)
    (folder / "arms.csv").write_text(arms)
    files = "--scores", folder / "scores.csv", "--regimes", folder / "arms.csv", "--out", folder / out
    return run(*files, "--draws", 50, "--step", 0.25, *options)


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


def test_the_eleven_tables_match_the_published_ones(tmp_path):
    data = reference("data/composition")
    inputs = "--scores", data / "condition_metrics.tsv", "--regimes", data / "regime_manifest.csv"
    result = run(*inputs, "--policy", data / "policy.json", "--out", tmp_path)
    assert "from pb_latent_additive to pb_cpa at λ = 0.819033" in " ".join(result.output.split())
    tables = sorted(tmp_path.glob("*.tsv"))
    assert len(tables) == 11
    for table in tables:
        for ours, theirs in zip(rows(table), rows(data / "expected" / f"{table.name}.gz"), strict=True):
            for cell, expected in zip(ours, theirs, strict=True):
                assert cell == expected or abs(float(cell) - float(expected)) <= 1e-9, (table.name, ours, theirs)


def test_a_plain_table_needs_no_policy(tmp_path):
    (found,) = json.loads(plain(tmp_path, "--better", "lower", "--json").output)["metrics"]
    assert found["leads"] == [{"model": "bold", "share": 0}, {"model": "steady", "share": 0.25}]
    assert (found["aggregate_winner"], found["greatest_regret"]) == ("steady", 1)
    header, *winners = rows(tmp_path / "out/composition_winners.tsv")
    assert header[3:6] == ["lambda_a", "weight_b", "winner_model_ids"]
    assert [row[5] for row in winners] == ["bold", "bold;steady", "steady", "steady", "steady"]


def test_direction_and_arms_are_the_users_to_choose(tmp_path):
    result = plain(tmp_path, "--better", "higher", "--arm", "mild", "--arm", "hard", "--json")
    assert json.loads(result.output)["metrics"][0]["leads"][1] == {"model": "steady", "share": 0.75}


def test_two_runs_give_the_same_bytes_and_true_checksums(tmp_path):
    for out in ("one", "two"):
        plain(tmp_path, "--better", "lower", out=out)
    one, two = ({path.name: path.read_bytes() for path in (tmp_path / out).iterdir()} for out in ("one", "two"))
    assert one == two
    assert set(one) == set(writing.FILES)
    sums = dict(line.split()[::-1] for line in one.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in one.items()}


def test_names_stay_text_in_tables_and_figure(tmp_path):
    plain(tmp_path, "--better", "lower", scores=SCORES.replace("bold", "=<b>&"))
    assert rows(tmp_path / "out/pairwise_crossovers.tsv")[1][2] == "'=<b>&"
    assert "=<b>&" in ElementTree.parse(tmp_path / "out/composition.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"scores": SCORES.replace("bold,c2,1\n", "")}, "'bold' has no 'value' for 'c2'"),
        ({"scores": SCORES.replace("bold,c2,1", "bold,c2,NA")}, "model 'bold', condition 'c2'"),
        ({"scores": SCORES + "bold,c2,3\n"}, "both score the model 'bold' on 'c2'"),
        ({"scores": SCORES.replace("value", "loss")}, "no column 'metric_value' or 'value'"),
        ({"arms": ARMS.replace("c3,mild\n", "")}, "no label for the condition 'c3'"),
        ({"arms": ARMS.replace("c3,mild", "c3,")}, "(condition 'c3') has no arm"),
        ({"arms": ARMS + "c9,mild\n"}, "no scores for the condition 'c9'"),
        ({"arms": ARMS.replace("c3,mild", "c3,odd")}, "Name two of them"),
    ],
)
def test_a_gap_is_an_error_that_names_it(tmp_path, change, named):
    assert named in str(plain(tmp_path, "--better", "lower", **change).exception)
    assert not (tmp_path / "out").exists()


def test_the_direction_is_never_guessed(tmp_path):
    assert "--better" in str(plain(tmp_path).exception)


@pytest.mark.parametrize("draws", [1, 2, 41, 700])
@pytest.mark.parametrize("decimals", [0, 8])
def test_bands_are_numpys_quantiles(draws, decimals):
    a, b = np.random.default_rng(draws).normal(size=(2, draws, 4)).round(decimals)
    shares, levels = np.linspace(0, 1, 101), (0, 0.025, 0.5, 0.975, 1)
    risks = curves.mixed(a, b, shares)
    expected = np.quantile(risks[..., 1], levels, axis=1)
    np.testing.assert_allclose(resampling.risk_band(a[:, 1], b[:, 1], shares, levels), expected, atol=1e-12)
    expected = np.quantile(curves.regrets(risks)[..., 1], levels, axis=1)
    np.testing.assert_allclose(resampling.regret_band(a, b, 1, shares, levels), expected, atol=1e-12)


def test_ranks_and_tau_are_scipys():
    first, second = np.random.default_rng(0).integers(3, size=(2, 60, 4)).astype(float)
    np.testing.assert_array_equal(curves.ranks(first, 1e-12), stats.rankdata(first, axis=1))
    expected = [stats.kendalltau(*pair).statistic for pair in zip(first, second, strict=True)]
    np.testing.assert_allclose(curves.tau_b(first, second), expected, atol=1e-12)


def test_leaving_one_out_is_refitting_without_it():
    design = np.column_stack([np.ones(6), np.arange(6), np.arange(6) == 2])
    targets = np.random.default_rng(0).normal(size=(6, 2))
    fits = [np.linalg.lstsq(np.delete(design, row, 0), np.delete(targets, row, 0))[0] for row in range(6)]
    expected = [targets[row] - design[row] @ fit for row, fit in enumerate(fits)]
    np.testing.assert_allclose(geometry.left_out_errors(design, targets), expected)


def test_a_pair_that_never_crosses_says_why():
    found = [curves.crossing_status(*ends, 1e-12) for ends in ((0, 0), (1, 1), (1, 2))]
    assert found == ["coincident_all_compositions", "parallel_no_crossover", "no_crossover_in_unit_interval"]
