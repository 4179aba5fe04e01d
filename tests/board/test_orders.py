"""A board's orders are mended change by change, and equal those of sorting everything again."""

import random
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

from shoal.board.ranking import Board, key_of
from verifiers.ranking import Entry, no_comparisons, rank

GROUP = ("cell_type", "B")


def values(checks, quantity, group):
    """Few different ones, and some checks lack them."""
    return {check: float((check * len(quantity) + bool(group)) % 5) for check in checks if (check + bool(group)) % 7}


def test_each_view_follows_the_changes_however_seldom_it_is_asked_for():
    benchmark = SimpleNamespace(spec=SimpleNamespace(verifier=SimpleNamespace(score="error", better="lower")))
    figures = SimpleNamespace(values=values, versus=lambda group, *checks: no_comparisons(*checks))
    generator, board = random.Random(0), Board(benchmark, "", figures)
    for check in range(600):
        route, method, same_as = generator.randrange(20), generator.choice(["", "a", "b"]), int(check % 6 == 0)
        new = Entry(
            route, check, generator.randrange(9), True, datetime(2026, 1, 1), str(check), same_as, method=method
        )
        entries = board.entries | {route: new}
        entries.pop(generator.randrange(40), None)
        board = replace(board, entries=entries)
        group, first = generator.choice([None, GROUP]), generator.choice(["higher", "lower"])
        scores = values([each.check for each in entries.values()], "error", group)
        grouped = [each._replace(score=scores[each.check]) for each in entries.values() if each.check in scores]
        plain = rank(grouped if group else entries.values(), "lower").entries
        assert board.ranking(group).entries == plain
        others = values([each.check for each in plain], "cosine", group)
        expected = sorted(plain, key=lambda each: key_of(others.get(each.check), first))
        assert [each for _, each in board.sorted_by("cosine", first, group)] == expected
        if not group:
            firsts = {each.method: each for each in reversed(plain) if each.is_own}
            assert {*board.first_of_each_method()} == {*firsts.values()}
            assert board.has_methods == any(each.method for each in plain)
