"""A board worked out the plain way, from a list of what was pushed. It shares no code with the server's."""

from dataclasses import dataclass

import numpy as np

from tests.support.race import LUCK, ROWS, SIGNAL, TRUTH
from verifiers.benchmark.sealing import Sealed

IS_OPEN = ROWS["sm_name"].isin(Sealed(share=0.4).graded(ROWS["sm_name"])).to_numpy()
IN_B = (ROWS["cell_type"] == "B").to_numpy()
# The benchmark fails what is too good to be true.
FLOOR = 0.6
METHODS = {
    "starter": 0.2 * SIGNAL,
    "weak": 0.5 * SIGNAL,
    "good": SIGNAL,
    "tweaked": SIGNAL + 0.003 * LUCK,
    "rival": 0.98 * SIGNAL + 0.05 * LUCK[::-1],
    "best in B": np.where(IN_B[:, None], SIGNAL + 0.2 * (TRUTH - SIGNAL), 0.3 * SIGNAL),
    "fitted": np.where(IS_OPEN[:, None], SIGNAL + 0.6 * (TRUTH - SIGNAL), 0.1 * SIGNAL),
}


def errors(method, rows):
    return np.sqrt(((METHODS[method].round(6) - TRUTH) ** 2).mean(axis=1))[rows]


def score(method, rows=IS_OPEN):
    return errors(method, rows).mean()


def ties(first, second, rows):
    gains = (errors(first, rows) - errors(second, rows)).reshape(ROWS["sm_name"][rows].nunique(), -1).mean(axis=1)
    draws = gains[np.random.RandomState(0).randint(len(gains), size=(2000, len(gains)), dtype=np.int64)].mean(axis=1)
    return bool(np.quantile(draws, 0.025) <= 0 <= np.quantile(draws, 0.975))


@dataclass(eq=False)
class Route:
    name: str
    person: str | None
    number: int
    work: "Work" = None
    is_off = False


@dataclass(eq=False)
class Work:
    """A tree, when it was first pushed, and the route that has the credit for that."""

    method: str
    time: int
    route: Route


class Board:
    def __init__(self):
        self.main = Route("main", None, 0)
        self.routes, self.works, self.revealed_at = [self.main], [], None
        self.disqualified = set()
        self.push(self.main, "starter")

    def push(self, route, method):
        self.works.append(work := Work(method, len(self.works), route))
        route.work = work

    def disqualify(self, route):
        route.is_off = True
        holders = [each for each in self.routes[1:] if each.work.method == route.work.method and not each.is_off]
        for work in self.works if holders else ():
            if work.route is route and work.method == route.work.method:
                work.route = min(holders, key=lambda each: (self.since(each), each.number))

    def first(self, route):
        return next(work for work in self.works if work.method == route.work.method)

    def same_as(self, route):
        maker = self.first(route).route
        return maker.number if route.person and maker.person and maker.person != route.person else None

    def is_barred(self, route):
        return route is self.main and self.first(route).route.number in self.disqualified

    def since(self, route):
        first = self.first(route)
        return first.time if route is self.main or first.route.person == route.person else route.work.time

    def is_late(self, route):
        return self.revealed_at is not None and self.since(route) >= self.revealed_at

    def rows(self, rows=IS_OPEN):
        """Each one's name, place, whether it leads and whether it ties."""
        order = sorted(
            (each for each in self.routes if not each.is_off),
            key=lambda each: (score(each.work.method, rows), bool(self.same_as(each)), self.since(each), each.number),
        )
        own = [each for each in order if not (self.same_as(each) or self.is_barred(each))]
        placed = [score(each.work.method, rows) for each in own if each is not self.main]
        best, found = own[0].work.method if own else None, []
        for each in order:
            place = placed.index(score(each.work.method, rows)) + 1 if each in own and each is not self.main else None
            leads = each in own and each.work.method == best
            is_rival = best and not (leads or self.is_barred(each))
            found.append((each.name, place, leads, ties(each.work.method, best, rows) if is_rival else None))
        return found

    def lead(self):
        rivals = [each for each in self.routes if not (each.is_off or self.is_barred(each))]
        rows = [row for row in self.rows() if row[0] in {each.name for each in rivals}]
        leader = next(each for each in self.routes if (each.name, True) in [(row[0], row[2]) for row in rows])
        if score(leader.work.method) < FLOOR:
            return "failed"
        if min(score(each.work.method) for each in rivals) < score(leader.work.method):
            return "behind"
        return "alone" if all(row[2] for row in rows) else "tie" if any(row[3] for row in rows) else "real"
