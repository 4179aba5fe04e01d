import random

import pytest

from shoal.authoring.calibration import card, writing
from shoal.authoring.calibration.deciding import decide, in_gap, targets_of
from shoal.authoring.calibration.report import Finding, Interval
from tests.verifiers.tiny import ROWWISE, criterion
from verifiers.benchmark.spec import load, parse
from verifiers.errors import BenchmarkError

ARMS = "".join(
    f'\n[[arms]]\nname = "{name}"\nrun = "true"\n{skips}'
    for name, skips in [("good", ""), ("a", 'skips = "A"\n'), ("b", 'skips = "B"\n')]
)
ENDPOINT = criterion("above = 0.01")
CHECKPOINT = criterion('part = "checkpoint"\nat_most = 9', "Inside", "mean_rowwise_rmse")


def around(value):
    return Interval(value=value, low=value - 0.05, high=value + 0.05)


def decided(criteria, *rows, chance=0.0):
    """Each row has the values of good, a and b on one target."""
    spec = parse((ROWWISE + criteria + ARMS).encode())
    measured = [
        Finding(target=target, arms=dict(zip(["good", "a", "b"], map(around, row), strict=True)), chance=around(chance))
        for target, row in zip(targets_of(spec), rows, strict=True)
    ]
    return decide(spec.arms, spec.criteria, measured)


@pytest.mark.parametrize(
    ("row", "chance", "bound"),
    [
        ((0.9, 0.5, 0.3), 0, "at least 0.7"),
        ((0.1, 0.5, 0.7), 0.9, "at most 0.3"),
        ((0.5, 0.1, 0.9), 0, "at least 0.3 and at most 0.7"),
        ((0.5, 0.9, 0.9), 0.1, "at least 0.3 and at most 0.7"),
        ((0.9, 0.1, 0.1), 0.5, "at least 0.7"),
    ],
)
def test_bounds_go_in_the_gaps_and_shut_out_chance(row, chance, bound):
    found = decided(ENDPOINT, row, chance=chance)
    assert (found.gap, found.findings[0].bound, found.findings[0].catches) == (True, bound, ["a", "b"])


@pytest.mark.parametrize(
    ("row", "chance", "reason"),
    [
        ((0.9, 0.82, 0.3), 0, "No bound separates 'a'"),
        ((0.9, 0.89, 0.92), 0, "No arm is broken"),
        ((0.9, 0.3, 0.3), 0.82, "Random answers would pass"),
    ],
)
def test_with_no_gap_nothing_is_proposed_or_frozen(row, chance, reason, tmp_path):
    found = decided(ENDPOINT, row, chance=chance)
    assert (found.gap, found.findings[0].bound) == (False, "")
    assert reason in found.problems[0]
    with pytest.raises(BenchmarkError, match="no gap"):
        writing.freeze(tmp_path, found)


def test_a_step_that_does_not_move_the_answer_is_not_filed_as_broken():
    found = decided(ENDPOINT, (0.9, 0.88, 0.3))
    assert [arm.standing for arm in found.arms] == ["working", "not necessary", "broken"]
    assert (found.gap, found.unnecessary_steps) == (True, ["A"])


def test_a_checkpoint_is_required_only_if_it_catches_what_the_endpoint_lets_through():
    useful = decided(ENDPOINT + CHECKPOINT, (0.9, 0.9, 0.3), (1, 2, 1))
    assert (useful.findings[1].outcome, useful.findings[1].bound) == ("required", "at most 1.5")
    assert (useful.gap, useful.unnecessary_steps, useful.useless_checkpoints) == (True, [], [])
    useless = decided(ENDPOINT + CHECKPOINT, (0.9, 0.3, 0.3), (1, 2, 2))
    assert (useless.findings[1].outcome, useless.useless_checkpoints) == ("recorded", ["Inside"])


def test_a_guard_keeps_its_bound_and_must_let_working_arms_through():
    guarded = ENDPOINT + CHECKPOINT.replace("checkpoint", "guard")
    found = decided(guarded, (0.9, 0.9, 0.3), (1, 12, 1))
    assert (found.gap, found.findings[1].bound, found.findings[1].catches) == (True, "at most 9", ["a"])
    assert "The guard 'Inside' fails 'good'" in decided(guarded, (0.9, 0.3, 0.3), (10, 1, 1)).problems[0]


def test_a_rounded_threshold_stays_in_its_gap():
    generator = random.Random(0)
    for _ in range(2000):
        low = generator.uniform(-1, 1) * 10 ** generator.randint(-30, 30)
        high = low + abs(low) * 10 ** generator.uniform(-9, 2)
        assert low < in_gap(low, high) < high


def test_freezing_gives_each_group_its_own_band_and_keeps_comments(tmp_path):
    criteria = criterion('role = "recorded"\nwhere = { cell_type = ["B", "T"] }') + "# Mine\n" + CHECKPOINT
    (tmp_path / "benchmark.toml").write_text(ROWWISE + criteria + ARMS)
    rows = (0.5, 0.1, 0.9), (0.9, 0.3, 0.3), (1, 2, 2)
    found = decided(criteria, *rows)
    assert not found.is_frozen_in(load(tmp_path))
    assert writing.freeze(tmp_path, found)
    assert [(each.name, each.role, each.describe(), each.chance) for each in load(tmp_path).criteria] == [
        ("Good (B)", "required", "overall at least 0.3 and at most 0.7 in B", 0),
        ("Inside", "recorded", "mean_rowwise_rmse at most 9", 0),
        ("Good (T)", "required", "overall at least 0.6 in T", 0),
    ]
    assert found.is_frozen_in(load(tmp_path))
    assert "# Mine" in (tmp_path / "benchmark.toml").read_text()


@pytest.mark.parametrize("criteria", ["", ENDPOINT])
def test_freezing_adds_a_criterion_or_replaces_its_bound(criteria, tmp_path):
    text = ROWWISE.replace('"rowwise"', '"rowwise"\nscore = "overall"') + criteria + ARMS
    (tmp_path / "benchmark.toml").write_text(text)
    spec, arms = load(tmp_path), {"good": around(0.9), "a": around(0.5), "b": around(0.5)}
    writing.freeze(tmp_path, decide(spec.arms, spec.criteria, [Finding(target=t, arms=arms) for t in targets_of(spec)]))
    assert [each.describe() for each in load(tmp_path).criteria] == ["overall at least 0.7"]


def test_the_card_keeps_its_own_text_and_names_stay_text():
    first = card.with_section("# Mine\n", decided(ENDPOINT, (0.9, 0.5, 0.3))) + "\nAfter.\n"
    second = card.with_section(first, decided(criterion("above = 0", "a|b <i>"), (0.9, 0.3, 0.3)))
    assert (second[:7], second[-7:], second.count("## Calibration")) == ("# Mine\n", "After.\n", 1)
    assert "at least 0.6." in second
    assert r"### a\|b \<i\>" in second
    with pytest.raises(BenchmarkError, match="Restore them"):
        card.with_section(first.replace(card.END, ""), decided(ENDPOINT, (0.9, 0.5, 0.3)))
