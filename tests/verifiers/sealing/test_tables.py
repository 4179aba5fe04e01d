import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.verifiers.tiny import criterion
from tests.verifiers.wide import FEATURES, IS_SEALED, verified, wide_gate
from verifiers.errors import BenchmarkError

GOOD = FEATURES[["feature"]].assign(score=2.5 * FEATURES["planted"] + np.random.default_rng(0).normal(size=200))
ROWS = 'rows = "data/features.csv"'


def at_least(bound):
    return criterion(f"at_least = {bound}", quantity="q")


def listed(gate):
    FEATURES[["feature"]].to_csv(gate.folder / "data/features.csv", index=False)
    return gate


@pytest.mark.parametrize(
    ("endpoint", "bound", "options"),
    [
        ("auroc", 0.8, {}),
        ("recall", 0.6, {"top": 50}),
        ("spearman", 0.5, {}),
        ("mean", 1.5, {"target": None, "among": '{ planted = "1" }'}),
    ],
)
def test_only_the_confirmation_depends_on_the_sealed_rows(tmp_path, endpoint, bound, options):
    def gate(name, key):
        made = wide_gate(tmp_path / name, endpoint, key, extra=at_least(bound), **options)
        return made, made.check(GOOD), made.controls().public()

    changed = FEATURES.copy()
    changed.loc[IS_SEALED, "planted"] = np.resize([0, 0, 0, 0, 1], IS_SEALED.sum())
    (first, *before), (second, *after) = gate("first", FEATURES), gate("second", changed)
    assert before == after
    assert [verified(each).pass_confirmed for each in (first, second)] == [True, False]


def test_each_part_has_its_figure_its_error_and_its_chance(tmp_path):
    gate = wide_gate(tmp_path)
    planted, scores = FEATURES["planted"], GOOD["score"]
    assert gate.check(GOOD).score == pytest.approx(roc_auc_score(planted[~IS_SEALED], scores[~IS_SEALED]))
    assert gate.score().sealed.score == pytest.approx(roc_auc_score(planted[IS_SEALED], scores[IS_SEALED]))
    gate.check(GOOD.assign(score=np.random.default_rng(1).normal(size=200)))
    found, positives, size = gate.score().evidence.sealed[0].estimates["q"], planted[IS_SEALED].sum(), IS_SEALED.sum()
    deviation = np.sqrt((size + 1) / 12 / positives / (size - positives))
    assert (found.units, found.size, gate.controls().sealed_units) == (positives, size, size)
    assert (found.chance, found.chance_error, found.error) == pytest.approx((0.5, deviation, deviation), abs=0.015)


def test_the_rows_of_a_unit_stay_together_for_every_quantity(tmp_path):
    key = pd.concat([FEATURES.assign(gene=FEATURES["feature"], feature=FEATURES["feature"] + end) for end in "ab"])
    other = '[verifier.quantities.r]\nendpoint = "auroc"\nvalue = "score"\ntarget = "planted"\nunit = "gene"'
    answer = pd.concat([GOOD.assign(feature=GOOD["feature"] + end) for end in "ab"])
    expected = roc_auc_score(FEATURES["planted"][~IS_SEALED], GOOD["score"][~IS_SEALED])
    assert wide_gate(tmp_path, key=key, extra=other).check(answer).quantities == pytest.approx(
        dict.fromkeys("qr", expected)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"key": FEATURES[:40]},
        {
            "key": FEATURES.assign(line=["A"] * 20 + ["B"] * 180),
            "group": "line",
            "extra": at_least('0\nwhere = { line = "A" }'),
        },
        {
            "endpoint": "recall",
            "top": 50,
            "extra": at_least(1),
            "key": FEATURES.assign(
                planted=(IS_SEALED.cumsum() <= 35) & IS_SEALED | ((~IS_SEALED).cumsum() <= 15) & ~IS_SEALED
            ),
        },
    ],
)
def test_a_key_stays_whole_if_a_part_could_not_decide(tmp_path, options):
    gate = wide_gate(tmp_path / "default", **options)
    assert "too small to split" in gate.controls().unsealed_because
    assert gate.check(GOOD) == wide_gate(tmp_path / "whole", shared="sealed = false", **options).check(GOOD)
    with pytest.raises(BenchmarkError, match="too small to split"):
        wide_gate(tmp_path / "asked", shared="sealed = { share = 0.5 }", **options).controls()


def test_an_overlap_is_scaled_to_the_whole_key(tmp_path):
    members = FEATURES[["feature"]][:60]
    gate = listed(wide_gate(tmp_path, "overlap", members, shared=ROWS, value=None, target=None, most=60))
    assert gate.check(members[:30]).score == 2 * (~IS_SEALED[:30]).sum()
    found, hits = gate.score().evidence.sealed[0].estimates["q"], (np.arange(60) < 30)[IS_SEALED[:60]]
    assert (found.value, found.error) == pytest.approx((2 * hits.sum(), 2 * hits.std(ddof=1) * len(hits) ** 0.5))


def test_a_mean_that_reads_no_answer_is_over_all_rows(tmp_path):
    size = '[verifier.quantities.size]\nendpoint = "mean"\nvalue = "score"'
    gate = listed(wide_gate(tmp_path, shared=ROWS, extra=size))
    assert gate.check(GOOD).quantities["size"] == pytest.approx(GOOD["score"].mean())
    assert list(gate.score().sealed.quantities) == ["q"]


def test_a_missing_row_that_only_the_sealed_key_lists_is_not_told_and_confirms_nothing(tmp_path):
    gate = wide_gate(tmp_path, extra=at_least(0.8))
    assert gate.check(GOOD) == gate.check(GOOD.drop(IS_SEALED.idxmax()))
    assert verified(gate).pass_confirmed is False


def test_an_outlier_on_the_sealed_part_confirms_nothing(tmp_path):
    gate = wide_gate(tmp_path, "mean", target=None, among='{ planted = "1" }', extra=at_least(1.5))
    scores = GOOD["score"].mask(IS_SEALED, 0.1)
    scores[(IS_SEALED & (FEATURES["planted"] == 1)).idxmax()] = 1000
    assert gate.check(GOOD.assign(score=scores)).verdict == "passed"
    assert verified(gate).pass_confirmed is False


def test_a_gate_that_awaits_calibration_is_split_as_it_will_be(tmp_path):
    gate = wide_gate(tmp_path)
    unscored = (gate.folder / "benchmark.toml").read_text().replace('score = "q"', "")
    assert "no score and no required endpoint" in gate.configure(unscored).controls().unsealed_because
    assert gate.configure(unscored + '[[arms]]\nname = "A"\nrun = "true"').controls().sealed_units == IS_SEALED.sum()


def test_a_pass_that_rests_on_a_whole_key_alone_is_not_called_confirmed(tmp_path):
    small = (
        '[verifier.quantities.r]\nendpoint = "auroc"\nvalue = "score"\ntarget = "planted"\ntruth = "evaluator/r.csv"'
    )
    gate = wide_gate(tmp_path, extra=small + criterion("above = 0.5", quantity="r"))
    FEATURES[:12].to_csv(gate.folder / "evaluator/r.csv")
    assert (gate.check(GOOD).verdict, list(gate.score().sealed.quantities)) == ("passed", ["q"])
    assert verified(gate).pass_confirmed is None
