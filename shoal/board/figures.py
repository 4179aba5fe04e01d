"""What a board has read of its checks, and worked out from them. Checks never change, so none of it goes stale."""

from collections.abc import Sequence
from functools import lru_cache

from shoal.apps.checks.models import Check, units_of
from verifiers.benchmark.spec import Spec
from verifiers.results import compare
from verifiers.results.check import Group, Groups, Quantities, within
from verifiers.results.compare import Comparison

_AT_ONCE, _LEADERS = 256, 16


class Figures:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._read: dict[int, tuple[Quantities, Groups]] = {}
        self._against = lru_cache(_LEADERS)(lambda group, leader: dict[int, Comparison | None]())

    def values(self, checks: Sequence[int], quantity: str, group: Group | None) -> dict[int, float]:
        """By check, for each that has the quantity."""
        unread = [check for check in checks if check not in self._read]
        for start in range(0, len(unread), _AT_ONCE):
            documents = Check.objects.filter(id__in=unread[start : start + _AT_ONCE]).values_list("id", "document")
            self._read.update({number: (each["quantities"], each["groups"]) for number, each in documents})
        return {n: value for n in checks if (value := within(*self._read[n], group).get(quantity)) is not None}

    def versus(self, group: Group | None, checks: Sequence[int], leader: int) -> dict[int, Comparison | None]:
        if not self._spec.has_units:
            return dict.fromkeys(checks)
        known = self._against(group, leader)
        unknown = [check for check in dict.fromkeys(checks) if check not in known]
        for start in range(0, len(unknown), _AT_ONCE):
            units = units_of([leader, *(some := unknown[start : start + _AT_ONCE])])
            made = compare.versus_each(self._spec, [units[n] for n in some], units[leader], group)
            known.update(zip(some, made, strict=True))
        return known
