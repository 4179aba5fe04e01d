import numpy as np
import pytest
from scipy import stats

from tests.verifiers.tiny import criterion, script_benchmark, spec_of
from tests.verifiers.wide import FEATURES, Race, over_seeds, wide_gate
from verifiers.results import compare
from verifiers.results.check import Units

MAE = "mean_rowwise_mae"
BY_MAE = spec_of(f'score = "{MAE}"\nbetter = "lower"')


def units(runs):
    names, values = [f"u{number}" for number in range(runs.shape[1])], {MAE: runs.mean(axis=0).tolist()}
    return Units(perturbations=names, values=values, runs=[{MAE: run} for run in runs.tolist()])


def leave(benchmark, name, *texts):
    for number, text in enumerate(texts, 1):
        (benchmark.outputs / f"seed-{number}").mkdir(exist_ok=True)
        (benchmark.outputs / f"seed-{number}" / name).write_text(text)
    return over_seeds(benchmark, len(texts)).check


def test_figures_are_means_and_the_criteria_are_judged_on_those(tmp_path):
    race = Race(tmp_path).build(extra=criterion("below = 2.5", quantity=MAE))
    runs = [race.truth + offset for offset in (1, 2, 3)]
    each, scored = [race.scored(run) for run in runs], race.over_seeds(*runs)
    check = scored.check
    assert [run.check.verdict for run in each] == ["passed", "passed", "failed"]
    assert (check.verdict, check.seeds) == ("passed", 3)
    figures = [check.criteria[0].value, check.groups["cell_type"]["B cells"][MAE], scored.sealed.quantities[MAE]]
    assert figures == pytest.approx([2] * 3)
    assert check.score == pytest.approx(np.mean([run.check.score for run in each]))
    assert scored.evidence.sealed == [run.evidence.sealed[0] for run in each]
    assert scored.fingerprint == race.over_seeds(*runs[::-1]).fingerprint != race.over_seeds(*runs[:2]).fingerprint


def test_equal_runs_are_one_such_run(tmp_path):
    race = Race(tmp_path).build()
    one, three = race.scored(race.noise), race.over_seeds(*[race.noise] * 3)
    assert three.check == one.check.model_copy(update={"seeds": 3})
    assert (three.fingerprint, three.units) == (one.fingerprint, one.units)


def test_an_invalid_run_is_named(tmp_path):
    race = Race(tmp_path).build()
    check = race.over_seeds(race.noise, race.noise[1:], race.noise).check
    assert (check.verdict, check.problems[0][:15]) == ("invalid", "In run 2 of 3: ")


def test_a_scorers_own_verdict_must_hold_in_every_run(tmp_path):
    benchmark = script_benchmark(tmp_path, "cat {outputs}/answer.txt")
    yes, no = '{"passes": true}', '{"passes": false}'
    assert [leave(benchmark, "answer.txt", yes, last).verdict for last in (yes, no)] == ["passed", "failed"]


def test_a_tables_mean_is_judged_exactly_although_it_is_shown_coarse(tmp_path):
    bound = criterion("at_least = 1.00001", quantity="q")
    gate = wide_gate(tmp_path, "mean", target=None, among='{ planted = "1" }', extra=bound)
    check = leave(gate, "answer.csv", *(FEATURES.assign(score=value).to_csv() for value in (1, 1.00004)))
    assert (check.score, check.verdict) == (1, "passed")


def test_an_interval_has_the_spread_between_seeds():
    found = compare.interval(BY_MAE, units(np.array([[1.0] * 9, [2.0] * 9, [3.0] * 9])))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 2, loc=2, scale=3**-0.5))


def test_two_runs_of_one_method_tie_where_the_seed_matters_as_much_as_the_units():
    generator, count = np.random.default_rng(0), 40

    def three_seeds():
        return units(5 + generator.normal(size=(3, count)) + generator.normal(size=(3, 1)) / count**0.5)

    verdicts = [compare.versus(BY_MAE, three_seeds(), three_seeds()).verdict for _ in range(300)]
    assert verdicts.count("tie") >= 0.92 * 300
    same = three_seeds()
    assert compare.versus_each(BY_MAE, [same], same)[0].high == 0
