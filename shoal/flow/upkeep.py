"""The work that needs the repositories and no request asks for: landing merges, and sweeping up after crashes."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import connection
from django.utils import timezone

from shoal.activity import feed, presence
from shoal.adoptions.services import pending_merges
from shoal.benchmarks import uploads
from shoal.benchmarks.models import Benchmark, repository_of
from shoal.checks.models import Scoring
from shoal.composition import services as composition
from shoal.files.cache import clear_abandoned_scratch
from shoal.flow import automatic, merges, refs, teamwork, work
from shoal.flow.advancing import advance_outdated
from shoal.jobs.models import Job
from shoal.routes.models import Push
from shoal.routes.services import end_push

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.2
# Until then git may still be unpacking, even if the process that started it is gone.
_PUSH_MAY_LAST = timedelta(minutes=10)


def keep_up(stop: threading.Event) -> None:
    """Run until `stop` is set."""
    for benchmark in Benchmark.objects.all():
        _guarded(partial(reconcile, benchmark))
    seen, swept_at = -1, 0.0

    def tick() -> None:
        nonlocal seen, swept_at
        due = time.monotonic() - swept_at > settings.LEASE_SECONDS / 6
        if due:
            swept_at = time.monotonic()
            sweep()
        # Whatever can free a merge writes an event.
        if (newest := feed.newest_id()) != seen or due:
            _guarded(partial(composition.note_changes, after=-1 if due else seen))
            seen = newest
            land_merges()
            if advance_outdated() | teamwork.look_for_conflicts():
                seen = -1  # There are more, so come again on the next tick.

    while not stop.wait(_TICK_SECONDS):
        _guarded(tick)
    connection.close()


def keep_tidy(stop: threading.Event) -> None:
    """Run until `stop` is set. Packing can take a while, so it does not share the other chores' thread."""

    def tidy() -> None:
        slugs = list(Benchmark.objects.values_list("slug", flat=True))
        connection.close()
        for repository in map(repository_of, slugs):
            if repository.is_untidy():
                _guarded(repository.tidy)

    while not stop.wait(settings.LEASE_SECONDS):
        _guarded(tidy)


def reconcile(benchmark: Benchmark, branches: list[str] | None = None) -> None:
    with benchmark.repository.locked():
        refs.record_branches(benchmark, branches)


def land_merges() -> None:
    for benchmark in Benchmark.objects.filter(merges__in=pending_merges()).distinct():
        _guarded(partial(merges.proceed, benchmark))
    for benchmark in automatic.adopting():
        _guarded(partial(automatic.adopt_the_best, benchmark))


def sweep() -> None:
    """Pick up after dead workers, and servers that died in a push or a publication."""
    for job in Job.expired():
        _guarded(partial(work.abandon_job, job, lost=True))
    for scoring in Scoring.expired():
        _guarded(partial(work.abandon_scoring, scoring, lost=True))
    for push in Push.objects.filter(settled=False, created_at__lt=timezone.now() - timedelta(seconds=2)):
        _guarded(partial(_sweep_push, push))
    _guarded(advance_outdated)
    _guarded(teamwork.tend_claims)
    _guarded(clear_abandoned_scratch)
    _guarded(presence.forget_old)
    _guarded(uploads.forget_abandoned)


def _sweep_push(push: Push) -> None:
    reconcile(push.benchmark, list(push.wanted))
    if timezone.now() - push.created_at > _PUSH_MAY_LAST:
        end_push(push)


def _guarded(chore: Callable[[], object]) -> None:
    """One chore's failure must not hold up the others. It comes round again."""
    try:
        chore()
    except Exception:
        logger.exception("Upkeep failed")
        connection.close_if_unusable_or_obsolete()
