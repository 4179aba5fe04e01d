"""The launcher's decisions, with no server."""

import io
import json
from pathlib import Path

import pytest

from shoal.agents.directing import Director, best_that_held
from shoal.agents.journal import Journal, Round, State
from shoal.agents.plan import Plan, Stops
from shoal.agents.run import Run
from shoal.agents.spending import Spending
from shoal.agents.transcripts import Recorder
from shoal.agents.usage import Usage, from_marked_lines


def ended(cost, seconds=10, ending="finished"):
    return Round(agent="a", number=1, id=1, started_at=0, seconds=seconds, ending=ending, usage=Usage(cost_usd=cost))


@pytest.mark.parametrize(
    ("rounds", "charged"),
    [
        ([], 0),
        ([ended(None)], None),
        ([ended(1), ended(3), ended(None, 1)], 7),
        ([ended(1), ended(None, 100)], 11),
        ([ended(0, ending="failed"), ended(None)], None),
    ],
)
def test_an_unknown_cost_is_never_taken_for_none(rounds, charged):
    assert Spending.of(rounds).charged == charged


def test_usage_lines_add_up_and_a_bad_one_makes_the_cost_unknown():
    lines = ['SHOAL_USAGE {"cost_usd": 1}', 'said SHOAL_USAGE {"cost_usd": 9}', 'SHOAL_USAGE {"cost_usd": 0.5}']
    assert from_marked_lines(lines) == Usage(cost_usd=1.5)
    for bad in ('{"cost_usd": -1}', '{"cost_usd": NaN}', '{"cost_usd": 1', "{}"):
        assert from_marked_lines([*lines, f"SHOAL_USAGE {bad}"]).cost_usd is None


@pytest.mark.parametrize("size", [1, 5, 1000])
def test_a_secret_never_reaches_the_disk_however_it_arrives(size):
    secret, file = 'pa"ss/wörd', io.BytesIO()
    text, recorder = f"pa{secret} {json.dumps(secret)} pa%22ss%2Fw%C3%B6rd pa".encode(), Recorder(file, [secret])
    for start in range(0, len(text), size):
        recorder.add(text[start : start + size])
    recorder.close()
    assert file.getvalue() == b'pa[secret removed] "[secret removed]" [secret removed] pa'


def test_a_limit_hides_neither_a_fault_nor_an_interrupt():
    run, codes = Run(*[None] * 7), []
    for code in ("cost", "time", "fault", "interrupted", "rounds"):
        run.end(code, "")
        codes.append(run.stop.code)
    assert codes == ["cost", "cost", "fault", "interrupted", "interrupted"]


def attempt(route, score, **facts):
    plain = {"has_branch": True, "uploaded": False, "same_outputs_as": None, "state": "open", "children": 0}
    return {"route": route, "score": score, "versus_main": None, "confirmation": None, **plain, **facts}


BRIEFING = {
    "main": {"score": 0.3},
    "better": "higher",
    "confirms_gains": True,
    "free_issues": [{"number": 1}, {"number": 2}],
    "best": [attempt(1, 0.6, confirmation="not_confirmed"), attempt(2, 0.5, confirmation="confirmed"), attempt(3, 0.4)],
    "strengths": [{"route": 2, "group": "B"}, {"route": 3, "group": "T"}],
}


def test_only_a_gain_that_held_is_progress():
    assert best_that_held(BRIEFING) == 0.5


def test_a_plateau_waits_for_a_gain_that_is_being_confirmed():
    journal = Journal(Path("night"))
    journal.state, journal.rounds = State(benchmark="", owner="", name="", tokens={"a": ""}), [ended(0)]
    run = Run(Plan(None, 1, Stops(plateau=1), None), journal, *[None] * 5)
    for author, stop in (("a", False), ("another", True)):
        asked = attempt(1, 0.6, confirmation="pending", stage="verified", author=author)
        assert run.is_on_a_plateau({"best": [asked], "latest": []})
        assert bool(run.stop) == stop


def test_agents_get_different_issues_and_parents():
    director = Director([])
    given = [director.direct(name, BRIEFING, is_stuck=False) for name in "abcd"]
    assert [each.issue and each.issue["number"] for each in given] == [1, 2, None, None]
    assert [[parent["route"] for parent in each.parents] for each in given] == [[], [2], [], [3]]


def test_on_a_plateau_some_combine_and_some_change():
    director = Director([])
    one, other = (director.direct(name, BRIEFING, is_stuck=True) for name in "ab")
    assert (one.kind, [each["route"] for each in one.parents], other.kind) == ("combine", [2, 3], "change")
    assert director.direct("c", BRIEFING, is_stuck=True).kind == "change"
