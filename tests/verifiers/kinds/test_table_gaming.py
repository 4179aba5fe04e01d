"""No trick passes a table gate, and its public figures do not spell out the key."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.verifiers.kinds.gate import ANSWER, KEY
from tests.verifiers.tiny import criterion
from verifiers.audit.findings import refusal
from verifiers.auditing import audit
from verifiers.benchmark.spec import load

PLANTED = np.random.default_rng(0).permutation(40) < 20
LONG = pd.DataFrame({"feature": [f"f{row}" for row in range(40)], "planted": PLANTED * 1, "line": [*"ABCD"] * 10})


def long_check(gate, endpoint, values, key=LONG, **options):
    options |= {"among": '{ planted = "1" }'} if endpoint == "mean" else {"target": "planted"}
    gate.measure(endpoint, key=key.to_csv(index=False), value="score", **options)
    return gate.check(LONG[["feature"]].assign(score=values))


def test_the_separation_of_calls_is_sensitivity_plus_specificity_less_one(gate):
    calls = np.where(np.arange(40) < 9, ~PLANTED, PLANTED)
    expected = calls[PLANTED].mean() + (~calls[~PLANTED]).mean() - 1
    assert long_check(gate, "separation", calls * 1).score == pytest.approx(expected)


@pytest.mark.parametrize("endpoint", ["auroc", "signed_auroc", "spearman", "recall", "separation", "mean"])
@pytest.mark.parametrize(("row", "value"), [(PLANTED.argmax(), 1e6), (PLANTED.argmin(), -1e6)])
def test_one_huge_value_passes_no_endpoint(gate, endpoint, row, value):
    bound = criterion("at_least = 0.7", quantity="q")
    assert long_check(gate, endpoint, (np.arange(40) == row) * value, extra=bound).verdict != "passed"
    assert long_check(gate, endpoint, PLANTED * 1.5, extra=bound).verdict == "passed"


def test_one_value_that_cancels_the_rest_does_not_pass_a_guard(gate):
    values = np.where(np.arange(40) == PLANTED.argmax(), -95, 5)
    check = long_check(gate, "mean", values, extra=criterion("below = 0.1", quantity="q"))
    assert "'Good' is met only through a few values" in check.problems[0]


def test_a_rare_call_is_no_outlier(gate):
    calls = (np.arange(40) == PLANTED.argmax()) * 1
    assert long_check(gate, "mean", calls, extra=criterion("above = 0.04", quantity="q")).verdict == "passed"


@pytest.mark.parametrize("endpoint", ["auroc", "signed_auroc", "spearman", "recall", "separation", "mean"])
def test_powers_of_two_get_the_same_check_from_another_key(gate, endpoint):
    # In line A, the outer two of its first four rows trade labels with the inner two.
    keys = [LONG.copy(), LONG.copy()]
    keys[0].loc[[0, 4, 8, 12], "planted"], keys[1].loc[[0, 4, 8, 12], "planted"] = [1, 0, 0, 1], [0, 1, 1, 0]
    options = {"shared": 'group = "line"', "extra": criterion("above = 0", quantity="q")}
    one, other = (long_check(gate, endpoint, 2.0 ** np.arange(40), key, **options) for key in keys)
    assert one == other
    assert set(one.groups["line"]) == set("ABCD")


def test_a_mean_over_hidden_rows_is_judged_exactly_and_shown_roughly(gate):
    values = np.random.default_rng(1).normal(size=40)
    mean = values[PLANTED].mean()
    band = criterion(f"above = {mean - 1e-9}\nbelow = {mean + 1e-9}", quantity="q")
    check = long_check(gate, "mean", values, extra=band)
    assert (check.verdict, check.criteria[0].value) == ("passed", check.score)
    assert 1e-9 < abs(check.score - mean) < 2e-3


def test_a_mean_over_every_row_is_exact(gate):
    values = np.random.default_rng(1).normal(size=6)
    assert gate.measure("mean", value="score").check(ANSWER.assign(score=values)).score == pytest.approx(values.mean())


def test_a_mean_does_not_show_who_is_in_a_small_group(gate):
    assert gate.measure("mean", 'group = "class"', value="score").check().groups == {}
    reported = gate.measure("mean", 'group = "feature"', value="score").check().groups["feature"]
    assert reported["HLA-B"] == {"q": -2}


def test_a_small_group_has_a_figure_only_if_a_criterion_names_it(gate):
    bound = criterion('at_least = 1\nwhere = { feature = "c" }', quantity="q")
    gate.measure("accuracy", 'group = "feature"', bound, value="call", target="class")
    assert gate.check().groups == {"feature": {"c": {"q": 1}}}
    assert set(gate.controls().results["chance"].groups["feature"]) == {"c"}


@pytest.mark.parametrize(
    ("endpoint", "options"), [("signed_auroc", ("score", "planted")), ("accuracy", ("call", "class"))]
)
def test_a_gate_that_one_answer_for_every_row_passes_is_not_ready(gate, endpoint, options):
    key = KEY.replace("5,y", "5,x")

    def check(bound):
        bar = f'[[criteria]]\nname = "Bar"\nquantity = "q"\nat_least = {bound}\n'
        gate.measure(endpoint, key=key, extra=bar, value=options[0], target=options[1])
        return refusal(spec := load(gate.folder), audit(spec, gate.folder, gate.controls()))

    assert check(0.8) == ""
    assert re.search(r"“One answer for every row” passes, with q = 0\.(75|667)\.", check(0.6))
