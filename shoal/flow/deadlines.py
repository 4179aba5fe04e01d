"""Closing by the clock. Late work is refused from the very moment; the reveal waits for what came in time."""

from datetime import timedelta

from django.utils import timezone

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import set_closed
from shoal.apps.routes.pushes import MAY_LAST
from shoal.flow.advancing import step
from shoal.flow.refs import record_branches, turn_at

# For a push that arrived in time, and waits for the benchmark's lock.
GRACE = timedelta(seconds=3)


def due() -> list[Benchmark]:
    timed = Benchmark.objects.filter(is_closed=False, document__has_key="closes_at")
    return [each for each in timed if each.is_late(timezone.now() - GRACE)]


def close(benchmark: Benchmark) -> None:
    """Unless git may still be taking in a push."""
    with turn_at(benchmark.repository):
        unsettled = benchmark.pushes.filter(settled=False)
        record_branches(benchmark, names := {branch for push in unsettled.all() for branch in push.wanted})
        with step(benchmark.id) as locked:
            heads = dict(locked.routes.filter(branch__in=names, has_branch=True).values_list("branch", "head__sha"))
            recent = unsettled.filter(created_at__gt=timezone.now() - MAY_LAST)
            if locked.is_past_deadline and all(
                heads.get(b) == sha for push in recent for b, sha in push.wanted.items()
            ):
                set_closed(actor=None, benchmark=locked, closed=True)
