import numpy as np
import pandas as pd
import pytest

from tests.verifiers.kinds import test_cells as cells
from tests.verifiers.tiny import DRUGS, ROWWISE, rowwise_benchmark, spec_of, write_h5ad
from verifiers.errors import BenchmarkError
from verifiers.kinds.rowwise.settings import RESCALED
from verifiers.regimes import mixing
from verifiers.regimes.disclosure import exposes
from verifiers.results.check import Split, Units

TABLE = 'regimes = [{ table = "evaluator/classes.csv", column = "class", arms = ["x", "y"] }]\n'


def test_a_column_gives_the_arms_and_small_ones_are_withheld(tmp_path):
    controls = rowwise_benchmark(tmp_path, 'regimes = [{ column = "cell_type" }]\n').controls()
    (split,) = controls.regimes
    assert split.labels == ["B cells", "Myeloid cells"] * 3
    assert "fewer than 5" in split.withheld
    assert controls.public().regimes == []


def test_a_table_is_joined_on_the_columns_that_it_has(tmp_path):
    benchmark = rowwise_benchmark(tmp_path, TABLE)
    classes = pd.DataFrame({"SM name": DRUGS[::2], "class": list("yzx")})
    classes[::-1].to_csv(benchmark.folder / "evaluator/classes.csv", sep=";", index=False)
    assert benchmark.controls().regimes[0].labels == ["y", "y", "", "", "x", "x"]
    classes[1:].to_csv(benchmark.folder / "evaluator/classes.csv", index=False)
    with pytest.raises(BenchmarkError, match="has no class for 'Aspirin'"):
        benchmark.controls()


def test_derived_arms_part_at_the_median_and_a_double_without_its_single_is_in_neither(tmp_path):
    regimes = 'combinations = "+"\nregimes = [{ derive = "additivity_violation" }, { derive = "effect_size" }]\n'
    benchmark = rowwise_benchmark(tmp_path).configure(ROWWISE.replace('context = "cell_type"\n', "") + regimes)
    a, b, c = singles = np.eye(3, 5)
    benchmark.train_on(singles, obs={"sm_name": ["A+ctrl", "B", "C"]})
    # B+C is the furthest from its sum, but not for its size.
    truth = {"B+A": a + b, "A+C": (a + c) / 10, "B+C": 9 * (b + c), "A+D": 5 * a}
    (benchmark.folder / "data/id_map.csv").write_text("\n".join(["sm_name", *truth]))
    write_h5ad(benchmark.key, np.array([*truth.values()]), layer="effect")
    additivity, size = benchmark.controls().regimes
    assert additivity.labels == ["near-additive", "non-additive", "near-additive", ""]
    assert size.labels == ["weak", "weak", "strong", "strong"]


def test_cells_are_measured_from_their_controls(tmp_path):
    benchmark = cells.Cells(tmp_path)
    values, obs = cells.cells(noise=0.01)
    bent = ((obs["line"] == "one") & (obs["guide"] != "NT")).to_numpy()
    cells.write(benchmark.key, values + 3 * bent[:, None], obs)
    regimes = 'regimes = [{ derive = "additivity_violation" }, { derive = "effect_size" }]\n'
    benchmark.train_on(*cells.cells(["NT", "A", "B", "C"], seed=2, noise=0.01), extra=regimes)
    for split in benchmark.controls().regimes:
        assert split.labels == [split.arms[0]] * 3 + [split.arms[1]] * 3


@pytest.mark.parametrize(
    ("regimes", "said"),
    [
        ("{}", "either column or derive"),
        ('{ derive = "additivity_violation" }', "needs combinations"),
        ('{ column = "a" }, { column = "a" }', "same name"),
        ('{ column = "dose" }', "'dose'"),
        ('{ column = "sm_name" }', "Name two of them"),
        ('{ column = "cell_type", arms = ["B cell", "Myeloid cells"] }', "Did you mean 'B cells'"),
    ],
)
def test_a_mistake_in_a_regime_is_named(tmp_path, regimes, said):
    with pytest.raises(BenchmarkError, match=said):
        rowwise_benchmark(tmp_path, f"regimes = [{regimes}]\n").controls()


@pytest.mark.parametrize(
    ("public", "sides", "exposed"),
    [
        ([], [range(20), range(20, 40)], False),
        ([], [range(20), range(20, 35)], False),
        ([], [range(20), range(20, 36)], True),
        ([range(20)], [range(20), range(20, 40)], False),
        ([range(20)], [range(1, 21), [0, *range(21, 40)]], True),
        # Two public groups together, but for one condition.
        ([range(10), range(10, 20)], [range(21), range(21, 40)], True),
        # A small group that was public already is not the regime's doing.
        ([range(2)], [range(20), range(20, 40)], False),
    ],
)
def test_no_remainder_of_fewer_than_five_can_be_worked_out(public, sides, exposed):
    known, added = (np.array([np.isin(range(40), each) for each in sets]) for sets in ([range(40), *public], sides))
    assert exposes(known, added) == exposed


def test_overall_mixes_the_five_means_before_clipping_them():
    def units(in_a, in_b):
        values = dict.fromkeys(spec.verifier.quantity_names()[1:], [in_a] * 5 + [in_b] * 5)
        bounds = {metric: {"worst": 0, "best": 1} for metric in RESCALED}
        return Units(perturbations=list("abcdefghij"), values=values, bounds=bounds)

    spec, split = spec_of(), Split(name="r", arms=("a", "b"), labels=list("aaaaabbbbb"))
    mix, *_ = mixing.mixes(spec, split, [units(0.3, 0.3), units(1, -1)])
    assert mix.curves[1].values[::25] == [0, 0, 0, 0.5, 1]
    assert mix.curves[1].low[::100] == mix.curves[1].high[::100] == [0, 1]
    assert [(lead.curve, round(lead.share, 9)) for lead in mix.leads] == [(0, 0), (1, 0.65)]
    assert mix.regret.values[::50] == pytest.approx([0, 0, 0.7])
