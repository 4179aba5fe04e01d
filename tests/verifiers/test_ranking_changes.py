"""A ranking that is mended change by change equals one worked out plainly from the same entries."""

import random
from datetime import datetime, timedelta

import pytest

from verifiers.ranking import MAIN, Entry, rank
from verifiers.results.compare import Comparison


def verdict_of(check, other):
    return "tie" if (check + other) % 23 == 0 else "worse"


def versus(checks, other):
    return {check: Comparison(verdict=verdict_of(check, other), delta=0, low=0, high=0) for check in checks}


def entry(generator, route, is_gate):
    outputs = generator.randrange(25)
    # Equal outputs may differ in their last digits, and different ones may score the same.
    score = None if is_gate else outputs // 2 + generator.choice([0, 0, 1e-9])
    since = datetime(2026, 1, 1) + timedelta(seconds=generator.randrange(20))
    same_as, barred = int(route != MAIN and generator.random() < 0.2), route == MAIN and generator.random() < 0.2
    return Entry(
        route, generator.randrange(1000), score, generator.random() < 0.9, since, str(outputs), same_as, barred
    )


def plainly(entries):
    """The order, the places, and the lead's verdict and rival."""
    by_age = sorted(entries, key=lambda each: (each.since, each.same_as, each.route))
    keys = {each.outputs: each.score or 0 for each in reversed(by_age)}
    order = sorted(by_age, key=lambda e: (keys[e.outputs], e.same_as, e.since, (e.route == MAIN) == (e.score is None)))
    own = [each for each in order if each.route != MAIN and not each.same_as]
    scores = [keys[each.outputs] for each in own]
    places = {each.route: scores.index(keys[each.outputs]) + 1 for each in own if each.score is not None}
    leader = next((each for each in order if each.may_lead and each.score is not None), None)
    if leader is None:
        return order, places, None
    rivals = [each for each in order if not (each.disqualified or (each.may_lead and each.outputs == leader.outputs))]
    rivals = [each for each in rivals if each.route != MAIN or each.outputs not in {other.outputs for other in own}]
    if not (leader.passed and rivals):
        return order, places, ("alone" if leader.passed else "failed", None)
    if keys[rivals[0].outputs] < keys[leader.outputs]:
        return order, places, ("behind", rivals[0])
    for each in rivals:
        if (
            each.score == leader.score
            or each.outputs == leader.outputs
            or verdict_of(each.check, leader.check) == "tie"
        ):
            return order, places, ("tie", each)
    return order, places, ("real", rivals[0])


@pytest.mark.parametrize("is_gate", [False, True])
def test_any_changes_leave_the_plain_ranking(is_gate):
    generator, entries, ranking = random.Random(1), {}, rank([], "lower", versus)
    for _ in range(1500):
        routes = generator.sample(range(14), generator.randint(1, 3))
        changes = {route: entry(generator, route, is_gate) if generator.random() < 0.8 else None for route in routes}
        entries = {route: each for route, each in (entries | changes).items() if each}
        earlier, before, ranking = ranking, list(ranking), ranking.after(changes)
        order, places, lead = plainly(entries.values())
        assert list(ranking) == order == rank(entries.values(), "lower").entries
        assert [ranking.place_of(route) for route in range(14)] == [places.get(route) for route in range(14)]
        assert list(earlier) == before
        if generator.random() < 0.7:
            assert (ranking.lead and (ranking.lead.verdict, ranking.lead.rival)) == lead


def test_a_real_lead_is_defended_against_new_rivals_only():
    asked = []

    def beaten(checks, other):
        asked.extend(checks)
        return dict.fromkeys(checks, Comparison(verdict="worse", delta=0, low=0, high=0))

    entries = [Entry(number, number, number, True, datetime(2026, 1, 1), str(number)) for number in range(1, 501)]
    ranking = rank(entries[::-1], "lower", beaten)
    assert (ranking.lead.verdict, len({*asked})) == ("real", 499)
    asked.clear()
    assert ranking.after({300: entries[299]._replace(check=999)}).lead.verdict == "real"
    assert sorted(asked) == [2, 999]
