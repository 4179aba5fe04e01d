"""Luck, and how much a benchmark can see, on simulated scores for each unit."""

import numpy as np
import pytest

from tests.verifiers.tiny import criterion, spec_of
from verifiers.audit.entries import ENTRIES, Trials
from verifiers.audit.judging import judge
from verifiers.audit.sensitivity import dynamic_range_fraction
from verifiers.confirmation import gains
from verifiers.confirmation.budget import FRESH
from verifiers.results import grading, jackknife
from verifiers.results.check import Controls

SCORE = "mean_rowwise_pearson"
SPEC = spec_of(f'score = "{SCORE}"\n')
STRICT = spec_of(f'score = "{SCORE}"\n' + criterion('above = "controls"', quantity=SCORE))


def conditions_of(values):
    return grading.Conditions(("cell_type",), [("B", f"drug{number:02}") for number in range(len(values))])


def graded(values, spec=SPEC, controls=None):
    return grading.grade(spec, conditions_of(values), {SCORE: values}, controls or Controls(), [], "")


def judged(linear, entries, spec=SPEC, **parts):
    controls = Controls(
        results={"linear": grading.summarise(spec, conditions_of(linear), {SCORE: linear}, {})},
        units={"linear": graded(linear).units},
        **parts or {"open_units": len(linear), "sealed_units": 16},
    )
    scored = {name: graded(each, spec, controls) for name, each in zip(ENTRIES, entries, strict=False)}
    return judge(spec, controls, Trials(scored))


def test_a_dozen_entries_as_good_as_the_linear_baseline_are_seldom_said_to_beat_it():
    draws = np.random.default_rng(0).normal(size=(40, 13, 30))
    assert sum(bool(judged(each[0], each[1:]).winners) for each in draws) <= 3


def test_a_real_gain_beats_it_and_a_few_units_cannot_show_one():
    linear, noise = np.random.default_rng(0).normal(0, 0.1, (2, 30))
    assert [each.beats for each in judged(linear, [linear + noise + 0.1, linear + noise]).entries] == [True, False]
    few = judged(linear[:5], [linear[:5] + 1] * 12)
    assert (few.winners, "so few perturbations" in few.bar_note) == ([], True)


@pytest.mark.parametrize(("skill", "bar", "winners"), [(0.1, "linear", ["scaled_up"]), (0, "scaled_up", [])])
def test_a_multiple_of_the_mean_must_not_beat_a_linear_baseline_that_knows_more_than_the_mean(skill, bar, winners):
    mean, noise = np.random.default_rng(0).normal(0, 0.05, (2, 30))
    audit = judged(mean + noise - noise.mean() + skill, [mean, mean + 0.3])
    assert (audit.bar.name, [each.name for each in audit.winners]) == (bar, winners)


def test_a_pass_by_a_hair_is_a_finding_only_where_no_sealed_part_would_refuse_it():
    linear, noise = np.random.default_rng(0).normal(0, 0.1, (2, 30))
    entries = [linear + noise - noise.mean() + 0.005]
    (sealed,), (unsealed,) = (judged(linear, entries, STRICT, **x).entries for x in ({}, {"unsealed_because": "No."}))
    assert (sealed.passes, sealed.is_lucky, unsealed.passes) == (False, True, True)


def test_the_smallest_gain_is_confirmed_about_four_times_in_five():
    generator = np.random.default_rng(0)
    gain = judged(np.zeros(60), generator.normal(0, 0.1, (12, 60))).smallest_gain

    def evidence(values):
        return jackknife.together(SPEC, *[graded(values)] * 2, Controls()).evidence

    rival = evidence(np.zeros(16))
    held = [gains.holds(SPEC, evidence(each), rival, FRESH) for each in generator.normal(gain, 0.1, (150, 16))]
    assert np.mean(held) == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("parts", [{"unsealed_because": "No."}, {"open_units": 30, "sealed_units": 4}])
def test_no_gain_is_named_where_none_can_be_confirmed(parts):
    audit = judged(np.zeros(30), [np.arange(30.0)], **parts)
    assert (audit.smallest_gain, "no gain can be confirmed" in audit.smallest_gain_note) == (None, True)


def test_the_dynamic_range_fraction_is_clipped_for_each_condition_and_leaves_out_what_has_no_room():
    errors = dynamic_range_fraction([1, 9, 0, np.nan], [4, 2, -1, 1], 0, "lower")
    assert errors == pytest.approx((0.75 - 1) / 2, abs=1e-6)
    assert dynamic_range_fraction([0.8], [0.2], 1, "higher") == pytest.approx(0.75, abs=1e-5)
    assert dynamic_range_fraction([np.nan], [0.2], 1, "higher") is None
