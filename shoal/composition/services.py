"""Upkeep notes which curves are wanted, and a worker makes them when no check is waiting."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from shoal.apps.activity.models import Event
from shoal.apps.benchmarks.models import Benchmark
from shoal.celery import Queue, wake
from shoal.composition.lineup import Entrant, digest_of, lineup
from shoal.composition.models import Composition
from shoal.composition.report import draw_up
from shoal.database.prepared import Prepared

logger = logging.getLogger(__name__)

# After this, the worker that claimed them is taken to have failed or died.
_PATIENCE = timedelta(minutes=2)


def note_changes(*, after: int = -1) -> None:
    """Look at the benchmarks that have had an event since `after`, or at all of them."""
    if not (wanting := _with_regimes() if after < 0 else _with_regimes_and_news(after)):
        return
    known = dict(Composition.objects.filter(benchmark__in=wanting).values_list("benchmark", "wanted"))
    for benchmark in wanting:
        if (wanted := digest_of(benchmark)) != known.get(benchmark.id):
            Composition.objects.update_or_create(benchmark=benchmark, defaults={"wanted": wanted})
    if _runnable().exists():
        wake(Queue.CHECKS)


def _having_regimes() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(document__verifier__regimes__0__isnull=False, current__has_data=True)


_with_regimes = Prepared(_having_regimes)


@Prepared
def _with_regimes_and_news(after: int) -> QuerySet[Benchmark]:
    return _having_regimes().filter(id__in=Event.objects.filter(id__gt=after).values("benchmark_id"))


@Prepared
def _next(stale: datetime) -> QuerySet[Composition, tuple[int, str]]:
    return _runnable(stale).order_by(F("claimed_at").asc(nulls_first=True)).values_list("benchmark", "wanted")[:1]


def _runnable(stale: datetime | None = None) -> QuerySet[Composition]:
    free = Q(claimed="") | Q(claimed_at__lt=stale or timezone.now() - _PATIENCE)
    return Composition.objects.filter(free).exclude(made=F("wanted"))


def run_next() -> bool:
    """Return False if no curves were waiting."""
    waiting = _next.first(timezone.now() - _PATIENCE)
    if waiting is None:
        return False
    (benchmark_id, wanted), now = waiting, timezone.now()
    if not _runnable().filter(benchmark=benchmark_id).update(claimed=wanted, claimed_at=now):
        return True
    try:
        benchmark = Benchmark.objects.select_related("current").get(id=benchmark_id)
        digest, entrants = digest_of(benchmark), lineup(benchmark)
        document = _unchanged(benchmark, entrants) or draw_up(benchmark, entrants).model_dump(mode="json")
    except Exception:
        logger.exception("Could not draw up the composition of benchmark %s", benchmark_id)
        return True
    # A stalled worker can wake after its claim was handed on; the time of the claim keeps it from overwriting.
    Composition.objects.filter(benchmark=benchmark_id, claimed_at=now).update(
        claimed="", wanted=digest, made=digest, verifier=benchmark.current_id, document=document
    )
    # What is wanted may have changed meanwhile, and was just overwritten.
    Composition.objects.filter(benchmark=benchmark_id).update(wanted=digest_of(Benchmark.objects.get(id=benchmark_id)))
    return True


def _unchanged(benchmark: Benchmark, entrants: list[Entrant]) -> Any:
    """The last document, if it has just these curves. Most new results are the best nowhere."""
    last = Composition.objects.filter(benchmark=benchmark, verifier=benchmark.current_id).first()
    drawn = (
        [Entrant.model_validate(each) for each in last.document["entrants"] if each["kind"] != "baseline"]
        if last
        else None
    )
    return last.document if last and drawn == entrants else None
