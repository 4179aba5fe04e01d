import numpy as np
import pytest

from tests.verifiers.tiny import criterion
from tests.verifiers.wide import Race
from verifiers.benchmark.spec import load
from verifiers.regimes import mixing
from verifiers.results import compare
from verifiers.results.coarse import coarsened, coarsened_controls

OPEN = 'sealed = false\nregimes = [{ derive = "effect_size" }]\n'


def numbers(document):
    if isinstance(document, dict | list):
        for each in document.values() if isinstance(document, dict) else document:
            yield from numbers(each)
    elif isinstance(document, float):
        yield document


def are_coarse(*models):
    return all(each == float(f"{each:.3g}") for model in models for each in numbers(model.model_dump()))


def test_every_figure_has_three_digits_and_the_verdict_is_the_exact_one(tmp_path):
    race = Race(tmp_path).build(extra=OPEN + criterion("above = 1", quantity="mean_rowwise_mae"))
    exact = race.scored(race.truth + 1.0001)
    check = coarsened(exact).check
    assert (check.verdict, check.criteria[0].value, check.score) == ("passed", 1, round(exact.check.score, 3))
    assert are_coarse(check, *coarsened_controls(race.controls()).results.values())


def test_a_comparison_is_no_finer_than_the_score(tmp_path):
    race = Race(tmp_path).build(extra=OPEN)
    main, nudged, better = (race.scored(race.truth + size * race.noise) for size in (1, 0.999, 0.9))
    spec, coarse = load(race.folder), [coarsened(each) for each in (main, nudged, better)]
    assert compare.versus(spec, nudged.units, main.units).verdict == "better"
    small, large = compare.versus_each(spec, [each.units for each in coarse[1:]], coarse[0].units)
    assert (small.verdict, small.low, large.verdict) == ("tie", 0, "better")
    assert large.delta == pytest.approx(coarse[2].check.score - coarse[0].check.score)
    assert [large.low, large.high] == [round(large.low, 3), round(large.high, 3)]
    assert are_coarse(compare.interval(spec, coarse[0].units, ("cell_type", "B cells")))


def test_curves_do_not_move_by_less_than_their_last_digit(tmp_path):
    race = Race(tmp_path).build(extra=OPEN)
    spec, split = load(race.folder), race.controls().regimes[0]
    checks = [coarsened(race.scored(race.truth + size * race.noise)).units for size in (1, 1.00001)]
    mix = mixing.mixes(spec, split, checks)[0]
    assert mix.curves[0].values == mix.curves[1].values
    assert are_coarse(*mix.curves, mix.regret)


@pytest.mark.parametrize(
    ("extra", "shown"),
    [
        ("", ["Myeloid cells"]),
        (criterion('above = 0\nwhere = { cell_type = "Rare" }'), ["B cells", "Myeloid cells", "Rare"]),
    ],
)
def test_a_small_group_is_withheld_and_cannot_be_had_by_subtraction(tmp_path, extra, shown):
    race = Race(tmp_path).build(extra=OPEN + extra)
    race.rows["cell_type"] = np.where(np.arange(80) == 0, "Rare", race.rows["cell_type"])
    assert list(coarsened(race.set_key(race.truth).scored(race.noise)).check.groups["cell_type"]) == shown
