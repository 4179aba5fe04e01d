"""Which of a benchmark's criteria anyone has met."""

from dataclasses import dataclass

from django.core.cache import cache

from shoal.benchmarks.models import Benchmark
from shoal.board.against_main import Yardstick
from shoal.checks.models import Check, Verdict
from verifiers.spec import Criterion


@dataclass(frozen=True)
class Milestone:
    criterion: Criterion
    # The first check by the current verifier to meet it, with its value there.
    check: Check | None
    value: float | None


def milestones(benchmark: Benchmark) -> list[Milestone]:
    """A progress criterion counts only in a passing check, and one bounded by main is held against today's main."""
    yardstick = Yardstick(benchmark)
    firsts = _first_checks(yardstick)
    checks = benchmark.checks.select_related("job__route__author").in_bulk([check for check, _ in firsts.values()])
    return [
        Milestone(criterion, checks[firsts[place][0]], firsts[place][1])
        if place in firsts
        else Milestone(criterion, None, None)
        for place, criterion in enumerate(benchmark.spec.criteria)
        if criterion.role != "recorded"
    ]


def _first_checks(yardstick: Yardstick) -> dict[int, tuple[int, float | None]]:
    # Checks are only ever added, so each is looked at once for each main.
    verifier = yardstick.benchmark.verifier
    barred = list(yardstick.benchmark.routes.disqualified().order_by("id").values_list("id", flat=True))
    key = f"milestones:{verifier.id}:{verifier.digest}:{yardstick.main and yardstick.main.id}:{hash(tuple(barred))}"
    firsts: dict[int, tuple[int, float | None]]
    last, firsts = cache.get(key, (0, {}))
    new = verifier.checks.filter(id__gt=last, verdict__in=[Verdict.PASSED, Verdict.FAILED]).order_by("id")
    for check in new.exclude(job__route__in=barred).iterator():
        last = check.id
        for place, result in enumerate(yardstick.result(check).criteria):
            if result.met and (check.passed or result.role == "required"):
                firsts.setdefault(place, (check.id, result.value))
    cache.set(key, (last, firsts), timeout=None)
    return firsts
