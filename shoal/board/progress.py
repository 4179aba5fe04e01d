"""Which of a benchmark's criteria anyone has met."""

from dataclasses import dataclass

from django.core.cache import cache
from django.db.models import QuerySet

from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.against_main import Yardstick
from shoal.checks.models import Check, Verdict
from verifiers.spec import Criterion

_AGAINST_MAIN = 100
_NAMING = ("benchmark", "job__of_merge", "job__origin", "job__route__branch")

# By a criterion's place: the id of the first check to meet it, and its value there.
Firsts = dict[int, tuple[int, float | None]]


@dataclass(frozen=True)
class Milestone:
    criterion: Criterion
    # The first check by the current verifier to meet it, with its value there.
    check: Check | None
    value: float | None


def milestones(yardstick: Yardstick) -> list[Milestone]:
    """A progress criterion counts only in a passing check. One bounded by main is held against today's main."""
    benchmark = yardstick.benchmark
    barred = standings.barred(benchmark)
    valid = benchmark.verifier.checks.exclude(job__route__in=barred) if barred else benchmark.verifier.checks.all()
    key = f"milestones:{benchmark.verifier.id}:{benchmark.verifier.digest}:{hash(barred)}"
    firsts = _of_fixed_bounds(benchmark, valid, key) | _against_main(yardstick, valid, key)
    checks = benchmark.checks.select_related("job__route").only(*_NAMING).in_bulk([n for n, _ in firsts.values()])
    return [
        Milestone(criterion, checks[firsts[place][0]], firsts[place][1])
        if place in firsts
        else Milestone(criterion, None, None)
        for place, criterion in enumerate(benchmark.spec.criteria)
        if criterion.role != "recorded"
    ]


def _of_fixed_bounds(benchmark: Benchmark, checks: QuerySet[Check], key: str) -> Firsts:
    # Checks are only ever added, so each is looked at once.
    firsts: Firsts
    seen, firsts = cache.get(key, (0, {}))
    newest = benchmark.verifier.checks.order_by("-id").values_list("id", flat=True).first() or 0
    new = checks.filter(id__gt=seen, id__lte=newest).order_by("id")
    for place, criterion in enumerate(benchmark.spec.criteria if newest > seen else ()):
        if place not in firsts and criterion.role != "recorded" and "main" not in criterion.limits().values():
            eligible = new if criterion.role == "required" else new.filter(verdict=Verdict.PASSED)
            if first := eligible.filter(**{f"document__criteria__{place}__met": True}).first():
                firsts[place] = first.id, first.result.criteria[place].value
    cache.set(key, (newest, firsts), timeout=None)
    return firsts


def _against_main(yardstick: Yardstick, checks: QuerySet[Check], key: str) -> Firsts:
    """Among the best checks only, since all would have to be read again whenever main moves."""
    spec = yardstick.benchmark.spec
    places = [place for place, criterion in enumerate(spec.criteria) if "main" in criterion.limits().values()]
    if not places or yardstick.main is None:
        return {}
    passing = checks.filter(verdict=Verdict.PASSED)
    order = {"higher": "-score", "lower": "score"}[spec.verifier.better] if spec.verifier.score else "-id"
    best = sorted(passing.order_by(order).values_list("id", flat=True)[:_AGAINST_MAIN])

    def look() -> Firsts:
        firsts: Firsts = {}
        for check in Check.objects.filter(id__in=best).order_by("id"):
            for place, result in enumerate(yardstick.result(check).criteria):
                if place in places and result.met:
                    firsts.setdefault(place, (check.id, result.value))
        return firsts

    return cache.get_or_set(f"{key}:{yardstick.main.id}:{hash(tuple(best))}", look, timeout=3600) or {}
