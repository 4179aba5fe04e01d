import pytest

from tests.verifiers.tiny import criterion, spec_of
from verifiers.results.check import Check, ControlResult, Controls
from verifiers.results.criteria import against_main, evaluate, verdict

BOTH = 'where = { cell_type = ["B", "T"] }'


def measured(overall, b, t):
    return {"quantities": {"overall": overall}, "groups": {"cell_type": {"B": {"overall": b}, "T": {"overall": t}}}}


CONTROLS = Controls(
    results={
        name: ControlResult(score=None, rival=name != "ground_truth", **measured(*values))
        for name, values in {"ground_truth": (1, 1, 1), "zeros": (0.1, 0.3, 0.1), "sample": (0.2, 0.1, 0.7)}.items()
    }
)


def check(spec, *values):
    results = evaluate(spec, **measured(*values), controls=CONTROLS)
    return Check(verdict=verdict(results), criteria=results, **measured(*values))


@pytest.mark.parametrize(
    ("keys", "value", "met", "bound"),
    [
        ("above = 0.5", 0.5, False, "above 0.5"),
        ("at_least = 0.5", 0.5, True, "at least 0.5"),
        ("below = 0.5", 0.5, False, "below 0.5"),
        ("at_most = 0.5", 0.5, True, "at most 0.5"),
        ("above = 0.1\nbelow = 0.4", 0.5, False, "above 0.1 and below 0.4"),
        ('above = 0.5\nwhere.cell_type = "T"', 0.6, True, "above 0.5 in T"),
        (f"above = 0.5\n{BOTH}", 0.4, False, "above 0.5 in B and T"),
        (f"below = 0.7\n{BOTH}", 0.6, True, "below 0.7 in B and T"),
        ('above = "controls"', 0.5, True, "above 0.2"),
        ('below = "controls"', 0.5, False, "below 0.1"),
        (f'above = "controls"\n{BOTH}', 0.6, False, "above 0.3 in B and above 0.7 in T"),
    ],
)
def test_a_required_criterion_decides_the_verdict(keys, value, met, bound):
    result = check(spec_of(criterion(keys)), 0.5, 0.4, 0.6)
    assert [(row.value, row.met, row.bound) for row in result.criteria] == [(value, met, bound)]
    assert result.verdict == ("passed" if met else "failed")


def test_other_roles_never_fail_a_check():
    spec = spec_of(criterion('role = "progress"\nabove = 0.9') + criterion('role = "recorded"'))
    result = check(spec, 0.5, 0.4, 0.6)
    assert (result.verdict, [row.met for row in result.criteria]) == ("passed", [False, None])


def test_a_bound_of_main_is_open_until_main_is_known():
    spec = spec_of(criterion('above = "controls"') + criterion(f'role = "progress"\nabove = "main"\n{BOTH}'))
    route, weaker = check(spec, 0.5, 0.4, 0.6), check(spec, 0.4, 0.3, 0.5)
    mains = [None, Check.error("Broken."), weaker.stamped(version=2, digest="other"), weaker, route]
    assert [against_main(spec, route, main).criteria[1].met for main in mains] == [None, None, None, True, False]
    assert [row.bound for row in against_main(spec, route, weaker).criteria] == [
        "above 0.2",
        "above 0.3 in B and above 0.5 in T",
    ]
    assert against_main(spec, Check.invalid(["Bad."]), weaker).criteria == []


@pytest.mark.parametrize("rival", ["controls", "main"])
@pytest.mark.parametrize(
    ("relation", "gain", "met"),
    [
        ("above", 1e-8, False),
        ("above", 2e-5, False),
        ("above", 1e-3, True),
        ("at_least", -1e-8, True),
        ("at_least", -1e-3, False),
        ("below", -1e-8, False),
        ("at_most", 1e-8, True),
    ],
)
def test_a_value_that_differs_from_a_rivals_by_rounding_equals_it(rival, relation, gain, met):
    spec = spec_of(criterion(f'role = "progress"\n{relation} = "{rival}"'))
    bound = 0.2 if relation in ("above", "at_least") else 0.1
    assert against_main(spec, check(spec, bound + gain, 0, 0), check(spec, bound, 0, 0)).criteria[0].met is met


@pytest.mark.parametrize(("keys", "met"), [("at_most = 0.3", True), ("above = 0.3", False), ("above = 0.29999", True)])
def test_a_sum_that_rounds_past_a_fixed_bound_equals_it(keys, met):
    assert check(spec_of(criterion(keys)), 0.1 + 0.2, 0, 0).criteria[0].met is met
