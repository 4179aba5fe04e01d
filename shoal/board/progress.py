"""Which of a benchmark's criteria anyone has met, and whose push was the first to."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import QuerySet

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, Provenance, Verdict
from shoal.apps.confirmations.models import Answer, Claim
from shoal.apps.jobs.models import name_of_work
from shoal.board.against_main import Yardstick
from shoal.board.history import IN_ORDER, best_checks, cache_key, counting, newest_check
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
    valid, key = counting(benchmark).select_related("job__provenance"), cache_key("milestones", benchmark)
    newest = newest_check(benchmark)
    firsts = _of_fixed_bounds(benchmark, valid, key, newest) | _against_main(yardstick, valid, key, newest)
    named = benchmark.checks.select_related("job__provenance__route").defer("document")
    checks = named.in_bulk([first.check for first in firsts.values()])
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
    new = checks.filter(id__gt=seen, id__lte=newest).order_by(*IN_ORDER)
    refused = benchmark.verifier.confirmations.filter(claim=Claim.PASS, answer=Answer.NOT_CONFIRMED)
    held = new.exclude(job__provenance__fingerprint__in=refused.values("fingerprint"))
    for place, criterion in enumerate(benchmark.spec.criteria):
        if criterion.role != "recorded" and "main" not in criterion.limits().values():
            eligible = held if criterion.role == "required" else new.filter(verdict=Verdict.PASSED)
            earlier = eligible.filter(job__provenance__since__lte=firsts[place].since) if place in firsts else eligible
            if check := earlier.filter(**{f"document__criteria__{place}__met": True}).first():
                first = _first(check, check.result.criteria[place].value)
                firsts[place] = min(first, firsts.get(place, first))
    cache.set(key, (newest, firsts), timeout=None)
    return firsts


def _against_main(yardstick: Yardstick, checks: QuerySet[Check], key: str, newest: int) -> dict[int, First]:
    """Among the best checks only, since all would have to be read again whenever main moves."""
    spec = yardstick.benchmark.spec
    places = [place for place, criterion in enumerate(spec.criteria) if "main" in criterion.limits().values()]
    if not places or yardstick.main is None:
        return {}
    # By each of the best checks, the criteria that it meets.
    met: dict[int, dict[int, First]]
    seen, met = cache.get(key := f"{key}:{yardstick.main.id}", (0, {}))
    if newest > seen:
        best = best_checks(yardstick.benchmark).filter(verdict=Verdict.PASSED).values_list("id", flat=True)
        best = best[:_AGAINST_MAIN]
        for check in checks.filter(id__in={*best} - met.keys()):
            results = yardstick.result(check).criteria
            met[check.id] = {place: _first(check, results[place].value) for place in places if results[place].met}
        met = {check: met[check] for check in best if check in met}
        cache.set(key, (newest, met), timeout=3600)
    meeting = {place: [each[place] for each in met.values() if place in each] for place in places}
    return {place: min(firsts) for place, firsts in meeting.items() if firsts}


def _first(check: Check, value: float | None) -> First:
    return First(check.job.provenance.since, check.job_id, check.id, value)
