"""Random histories, after each step of which every view must agree with a plain recomputation."""

import csv
import os
import random
import re

import pytest

from shoal.apps.benchmarks.models import Benchmark
from shoal.board.history import history
from tests.board import plain
from tests.support import race
from tests.support.html import text

VERIFIER = f"""sealed = {{ share = 0.4 }}
[[criteria]]
name = "Plausible"
quantity = "mean_rowwise_rmse"
at_least = {plain.FLOOR}
[[criteria]]
name = "Good"
quantity = "mean_rowwise_rmse"
below = 1.05
role = "progress"
"""
ANSWERS = {
    "unconfirmed": "Not confirmed",
    "real": "Yes",
    "tie": "Not yet",
    "behind": "No",
    "failed": "No",
    "alone": "Nobody can tell",
}
# Each history has all of these, in its own order.
STEPS = ["push"] * 6 + ["again", "again", "edit", "duplicate", "duplicate", "delete", "disqualify", "adopt", "adopt"]
STEPS += ["correct", "close"]
# Each database gets a history of its own.
FIRST_SEED = 1 if "TEST_DATABASE_URL" in os.environ else 0


class History:
    def __init__(self, site, seed):
        self.site, self.random, self.board = race.publish(site, verifier=VERIFIER), random.Random(seed), plain.Board()
        self.users = {"owner": site.agent, "outsider": site.outsider}
        self.clones = {person: user.clone() for person, user in self.users.items()}
        self.open, self.corrections = [], 0

    def _new_route(self):
        number = len(self.board.routes)
        self.board.routes.append(route := plain.Route(f"route-{number}", self.random.choice(list(self.users)), number))
        self.open.append(route)
        return route

    def _push(self, route, start, method=None):
        clone = self.clones[route.person]
        clone.git("fetch", "origin")
        clone.git("checkout", "--detach", f"origin/{start}")
        if method:
            clone.commit({**race.route(plain.METHODS[method]), "notes": str(len(self.board.works))})
            self.board.push(route, method)
        clone.git("push", "--force", "origin", f"HEAD:refs/heads/{route.name}")

    def push(self):
        self._push(self._new_route(), "main", self.random.choice(list(plain.METHODS)))

    def again(self, route):
        self._push(route, "main", self.random.choice(list(plain.METHODS)))

    def edit(self, route):
        self._push(route, route.name, route.work.method)

    def duplicate(self, route):
        (copy := self._new_route()).work = route.work
        self._push(copy, route.name)

    def delete(self, route):
        self.clones[route.person].git("push", "origin", f":{route.name}")
        self.open.remove(route)
        route.is_off = True

    def disqualify(self, route):
        assert self.site.admin.post(f"routes/{route.number}/disqualification/", reason="Simulated").status_code == 204
        self.board.disqualify(route)

    def adopt(self, route):
        if self.site.admin.adopt(route.name, reason="Simulated").status_code == 201:
            self.board.main.work = route.work
            self.open.remove(route)

    def close(self):
        """And open it again."""
        self.board.revealed_at = self.board.revealed_at or len(self.board.works)
        assert self.site.admin.post("close/").is_success
        assert self.site.admin.post("reopen/").is_success

    def correct(self):
        before, truth = self.findings(), race.TRUTH.copy()
        self.corrections += 1
        truth[:, 0] += 1e-8 * self.corrections
        race.publish(self.site, verifier=VERIFIER, truth=truth)
        assert self.findings() == before

    def take(self, step):
        if step in ("push", "close", "correct"):
            getattr(self, step)()
        elif candidates := [each for each in self.open if not each.is_off]:
            getattr(self, step)(self.random.choice(candidates))
        self.site.work()
        # Which routes a disqualification spreads to has tests of its own.
        routes = self.site.visitor.get("routes/")["results"]
        self.board.disqualified = {each["number"] for each in routes if each["disqualified"]}
        for each in routes:
            self.board.routes[each["number"]].is_off = bool(each["disqualified"]) or each["state"] == "closed"

    def findings(self):
        """All that tells of order and of time."""
        visitor, past = self.site.visitor, history(Benchmark.objects.get())
        sealed = visitor.request("GET", "sealed/").json()
        return {
            "board": [
                (row["name"], row["rank"], row["tied"], row["since"]) for row in visitor.get("leaderboard/")["results"]
            ],
            "firsts": [(each["route"], each["at"]) for each in visitor.get("now/")["progress"]],
            # What follows the first sentence is of confirmations, which a new version asks for anew.
            "lead": visitor.get("now/")["lead"]["sentence"].partition(". ")[0].rstrip("."),
            "chart": [(point.at, point.name, round(point.score, 5)) for point in (*past.checks, *past.main)],
            "sealed": [sealed.get("summary"), [(each["attempt"], each["name"]) for each in sealed.get("records", ())]],
            "places": [(each["name"], each["open_rank"], each["sealed_rank"]) for each in sealed.get("results", ())],
        }


def require_agreement(site, board):
    visitor, expected = site.visitor, board.rows()
    for query, rows in (({}, plain.IS_OPEN), ({"group": "cell_type=B"}, plain.IS_OPEN & plain.IN_B)):
        shown = [row for row in visitor.get("leaderboard/", **query)["results"] if row["kind"] != "reference"]
        assert [(row["name"], row["rank"], row["leads"], row["tied"]) for row in shown] == board.rows(rows)
        routes = [board.routes[row["route"] or 0] for row in shown]
        assert [row["score"] for row in shown] == pytest.approx(
            [plain.score(each.work.method, rows) for each in routes]
        )
        assert [row["after_reveal"] for row in shown] == list(map(board.is_late, routes))
        written = [tuple("" if each is None else str(each) for each in row) for row in board.rows(rows)]
        lines = csv.DictReader(visitor.page("leaderboard.csv", params=query).removeprefix("\ufeff").splitlines())
        assert [(row["name"], row["rank"], row["leads"], row["tied"]) for row in lines if row["leads"]] == written
        page = visitor.page("leaderboard/", params=query)
        drawn = re.findall(
            r'<tr class="row-(?:route|main)".*?"rank">(\d*)<.*?class="title"[^>]*>(.*?)<(.*?)</th>', page, re.DOTALL
        )
        badges = [(name, place, "Leads" in rest, "Tied with" in rest) for place, name, rest in drawn]
        assert badges == [(name, place, leads == "True", tied == "True") for name, place, leads, tied in written]

    leader = next((row[0] for row in expected if row[2] and row[0] != "main"), "main")
    briefing, overview = visitor.get("briefing/"), text(visitor.page(""))
    is_confirmed = visitor.get("main/" if leader == "main" else f"routes/{briefing['lead']['leader']}/")["confirmation"]
    is_first_commit = leader == "main" and not visitor.get("adoptions/")["results"]
    is_unconfirmed = board.lead() == "real" and is_confirmed != "confirmed" and not is_first_commit
    verdict = "unconfirmed" if is_unconfirmed else board.lead()
    assert briefing["lead"] == visitor.get("now/")["lead"]
    assert (briefing["lead"]["verdict"], board.routes[briefing["lead"]["leader"]].name) == (verdict, leader)
    routes = [(name, place, tied) for name, place, _, tied in expected if name != "main"]
    assert [(each["branch"], each["rank"], each["tied"]) for each in briefing["best"]] == routes[:10]
    assert f", by {leader}" in re.search("The best on the board is.*", text(visitor.page("leaderboard/")))[0][:60]
    best = plain.score(next(each for each in board.routes if each.name == leader).work.method)
    glance = visitor.get("/api/v1/overview/")["results"][0]
    assert (glance["best"], glance["best_passed"]) == (pytest.approx(best), board.lead() != "failed")
    if first := next((name for name, place, _ in routes if place), None):
        assert f"Best route {first} by" in overview
        assert f"Is the lead real? {ANSWERS[verdict]}: {briefing['lead']['sentence']}" in overview
        assert visitor.get("compare/")["a"]["branch"] == first
    for name, _, tied in [row for row in routes if row[2] is not None][:1]:
        assert (visitor.get("compare/", a=name, b=leader)["differences"][0]["verdict"] == "tie") == tied


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("HISTORIES", "1"))))
def test_every_view_agrees_with_a_plain_recomputation_and_a_corrected_key_moves_nothing(empty_site, seed):
    story = History(empty_site, seed)
    for step in ["push", *story.random.sample(STEPS, len(STEPS))]:
        story.take(step)
        require_agreement(story.site, story.board)

    story.site.admin.post("close/")
    story.correct()
    records = []
    for work in story.board.works[: story.board.revealed_at]:
        if work.route.number not in story.board.disqualified and (
            not records or plain.score(work.method) < plain.score(records[-1].method)
        ):
            records.append(work)
    sealed = story.site.visitor.get("sealed/")
    assert [(each["name"], each["sealed_score"]) for each in sealed["records"]] == [
        (work.route.name, pytest.approx(plain.score(work.method, ~plain.IS_OPEN))) for work in records
    ]
    assert not [each for each in sealed["results"] if each["after_reveal"] and each["sealed_rank"]]
