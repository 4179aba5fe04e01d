"""The quick form of `make bench ONLY=confirmation`."""

import pytest

from tests.support import trying
from tests.support.trying import share


@pytest.mark.parametrize("accounts", [1, 20])
@pytest.mark.parametrize("script", trying.SCRIPTS)
def test_trying_often_gets_no_gain_confirmed(script, accounts):
    assert share(trying.gets_a_gain_confirmed, 20, script, tries=100, accounts=accounts) <= 0.05


@pytest.mark.parametrize("script", trying.SCRIPTS)
def test_the_same_scripts_fool_the_public_comparison(script):
    assert share(trying.is_called_better, 5, script, tries=400) >= 0.6


def test_a_gate_is_passed_from_chance_only_where_nothing_is_sealed():
    assert share(trying.passes_from_chance, 20, tries=300, accounts=20) <= 0.05
    assert share(trying.passes_from_chance, 20, tries=300, accounts=1, is_sealed=False) == 1


def test_a_real_gain_is_confirmed_also_after_another_persons_refusals():
    assert share(trying.real_gain_is_confirmed, 600, standard_errors=3) >= 0.8
    assert share(trying.real_gain_is_confirmed, 300, standard_errors=5, others_refusals=200) >= 0.9


def test_honest_work_above_a_gate_passes():
    assert share(trying.honest_work_passes, 600, standard_errors=2) >= 0.95


def test_two_runs_of_one_method_tie_once_their_seeds_are_counted():
    assert share(trying.two_runs_tie, 200, seeds=3) >= 0.92
    assert share(trying.two_runs_tie, 200, seeds=1) < 0.9
