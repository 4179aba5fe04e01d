"""The error budget: how sure the sealed part must be before it says yes to whoever asks next.

A refusal uses up the level at which it was asked, and a confirmation uses nothing. The levels of all the refusals
that can ever be made add up to `TOTAL`, which therefore bounds the chance of a first false confirmation.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

TOTAL = 0.05
_FIRST = 0.85


def share(place: int) -> float:
    """Of a whole, for the places 0, 1, 2, …. The shares add up to 1, and fall so slowly that none is ever nothing."""
    return _FIRST if place == 0 else (1 - _FIRST) * (place**-0.5 - (place + 1) ** -0.5)


@dataclass(frozen=True)
class Stake:
    """`level` is the chance of a false yes that one question may take. `refusals` are those of the person who asks."""

    level: float
    refusals: int = 0


FRESH = Stake(TOTAL * _FIRST**3)


@dataclass
class Budget:
    """It is shared among persons, a person's share among their accounts, and an account's among its refusals.

    A person or an account takes the next place at its first refusal, so those who are never refused take none.
    """

    refusals: dict[Hashable, dict[Hashable, int]] = field(default_factory=dict)

    @classmethod
    def after(cls, counts: Iterable[tuple[Hashable, Hashable, int]]) -> "Budget":
        """From each (person, account, refusals), in the order of their first refusals."""
        budget = cls()
        for person, account, count in counts:
            budget.refusals.setdefault(person, {})[account] = count
        return budget

    def stake(self, person: Hashable, account: Hashable) -> Stake:
        accounts = self.refusals.get(person, {})
        places = _place(person, self.refusals), _place(account, accounts), accounts.get(account, 0)
        return Stake(TOTAL * share(places[0]) * share(places[1]) * share(places[2]), sum(accounts.values()))

    def refuse(self, person: Hashable, account: Hashable) -> None:
        accounts = self.refusals.setdefault(person, {})
        accounts[account] = accounts.get(account, 0) + 1

    @property
    def left(self) -> float:
        """Of `TOTAL`, including what is set aside for those who have been refused."""
        spent = (
            share(person) * share(account) * (1 - (1 - _FIRST) * count**-0.5)
            for person, accounts in enumerate(self.refusals.values())
            for account, count in enumerate(accounts.values())
        )
        return TOTAL * (1 - math.fsum(spent))


def _place(who: Hashable, among: Iterable[Hashable]) -> int:
    known = list(among)
    return known.index(who) if who in known else len(known)
