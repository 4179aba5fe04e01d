import math

import pytest

from verifiers.ranking import sort_key


@pytest.mark.parametrize(("better", "order"), [("higher", [2, 0, -1]), ("lower", [-1, 0, 2])])
def test_the_best_score_sorts_first(better, order):
    assert sorted([0, 2, -1], key=lambda score: sort_key(score, better)) == order


@pytest.mark.parametrize("score", [None, math.nan, math.inf, -math.inf])
def test_a_score_that_is_no_number_does_not_rank(score):
    assert [sort_key(score, "higher"), sort_key(score, "lower")] == [None, None]
