"""Which of a benchmark's criteria anyone has met, and whose push was the first to."""

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import OuterRef, QuerySet, Subquery

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, Provenance, Verdict
from shoal.apps.confirmations.models import Answer, Claim
from shoal.apps.jobs.models import name_of_work
from shoal.board.against_main import Yardstick
from shoal.board.history import IN_ORDER, best_checks, best_first, cache_key, counting, newest_check
from shoal.database.prepared import Prepared
from verifiers.benchmark.spec import Criterion

_AGAINST_MAIN = 100


class First(NamedTuple):
    since: datetime
    job: int
    check: int
    value: float | None


@dataclass(frozen=True)
class Milestone:
    criterion: Criterion
    # The current verifier's check of the earliest result to meet it, with its value there.
    check: Check | None = None
    value: float | None = None

    @property
    def made(self) -> Provenance | None:
        return self.check.job.provenance if self.check else None

    @property
    def name(self) -> str:
        if not (self.check and self.made):
            return ""
        if self.made.route.is_main and self.check.method:
            return f"main's method {self.check.method}"
        return name_of_work(self.made.route.title, self.check.job.of_merge, self.check.job.origin)


def milestones(yardstick: Yardstick) -> list[Milestone]:
    """A progress criterion counts only in a passing check. One bounded by main is held against today's main."""
    benchmark = yardstick.benchmark
    valid, key = counting(benchmark.verifier.id).select_related("job__provenance"), cache_key("milestones", benchmark)
    newest = newest_check(benchmark)
    firsts = _of_fixed_bounds(benchmark, valid, key, newest) | _against_main(yardstick, key, newest)
    checks = {check.id: check for check in _named([first.check for first in firsts.values()])}
    return [
        Milestone(criterion, checks[first.check], first.value) if (first := firsts.get(place)) else Milestone(criterion)
        for place, criterion in enumerate(benchmark.spec.criteria)
        if criterion.role != "recorded"
    ]


def _of_fixed_bounds(benchmark: Benchmark, checks: QuerySet[Check], key: str, newest: int) -> dict[int, First]:
    """By the criterion's place. Each check is looked at once."""
    firsts: dict[int, First]
    seen, firsts = cache.get(key, (0, {}))
    if newest <= seen:
        return firsts
    # Nearly every new check is of a later push than those that were first, and so cannot take their place.
    earliest = _earliest.first(benchmark.verifier.id, seen, newest) if seen else None
    new = checks.filter(id__gt=seen, id__lte=newest).order_by(*IN_ORDER)
    refused = benchmark.verifier.confirmations.filter(claim=Claim.PASS, answer=Answer.NOT_CONFIRMED)
    held = new.exclude(job__provenance__fingerprint__in=refused.values("fingerprint"))
    for place, criterion in enumerate(benchmark.spec.criteria):
        is_settled = place in firsts and earliest is not None and firsts[place].since < earliest
        if criterion.role != "recorded" and "main" not in criterion.limits().values() and not is_settled:
            eligible = held if criterion.role == "required" else new.filter(verdict=Verdict.PASSED)
            earlier = eligible.filter(job__provenance__since__lte=firsts[place].since) if place in firsts else eligible
            if check := earlier.filter(**{f"document__criteria__{place}__met": True}).first():
                first = _first(check, check.result.criteria[place].value)
                firsts[place] = min(first, firsts.get(place, first))
    cache.set(key, (newest, firsts), timeout=None)
    return firsts


@Prepared
def _earliest(verifier: int, after: int, last: int) -> QuerySet[Check, Any]:
    since = Subquery(Provenance.objects.filter(job=OuterRef("job")).values("since"))
    new = Check.objects.filter(verifier=verifier, id__gt=after, id__lte=last).annotate(since=since)
    return new.exclude(since=None).order_by("since").values_list("since", flat=True)[:1]


def _against_main(yardstick: Yardstick, key: str, newest: int) -> dict[int, First]:
    """Among the best checks only, since all would have to be read again whenever main moves."""
    spec = yardstick.benchmark.spec
    places = [place for place, criterion in enumerate(spec.criteria) if "main" in criterion.limits().values()]
    if not places or yardstick.main is None:
        return {}
    # By each of the best checks, the criteria that it meets.
    met: dict[int, dict[int, First]]
    seen, met = cache.get(key := f"{key}:{yardstick.main.id}", (0, {}))
    if newest > seen:
        best = _best_passing(best_first(yardstick.benchmark))(yardstick.benchmark.verifier.id)
        for check in _whole({*best} - met.keys()):
            results = yardstick.result(check).criteria
            met[check.id] = {place: _first(check, results[place].value) for place in places if results[place].met}
        met = {check: met[check] for check in best if check in met}
        cache.set(key, (newest, met), timeout=3600)
    meeting = {place: [each[place] for each in met.values() if place in each] for place in places}
    return {place: min(firsts) for place, firsts in meeting.items() if firsts}


@functools.cache
def _best_passing(order: str) -> Callable[[int], list[int]]:
    def ids(verifier: int) -> QuerySet[Check, int]:
        return best_checks(verifier, order).filter(verdict=Verdict.PASSED).values_list("id", flat=True)[:_AGAINST_MAIN]

    return Prepared(ids)


@Prepared
def _whole(checks: Collection[int]) -> QuerySet[Check]:
    return Check.objects.filter(id__in=checks).select_related("job__provenance")


@Prepared
def _named(checks: Collection[int]) -> QuerySet[Check]:
    return Check.objects.filter(id__in=checks).select_related("job__provenance__route").defer("document")


def _first(check: Check, value: float | None) -> First:
    return First(check.job.provenance.since, check.job_id, check.id, value)
