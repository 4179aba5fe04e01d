"""The work that needs the repositories and no request asks for: landing merges, and sweeping up after crashes."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.activity import feed, presence, statistics
from shoal.apps.activity.models import EventType
from shoal.apps.adoptions.services import pending_merges
from shoal.apps.benchmarks import uploads
from shoal.apps.benchmarks.models import Benchmark, repository_of
from shoal.apps.checks.models import Scoring
from shoal.apps.jobs import deliveries
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Push
from shoal.apps.routes.pushes import MAY_LAST, end_push
from shoal.apps.suites.models import Suite
from shoal.apps.trees.sending import tend_parcels
from shoal.composition import services as composition
from shoal.core.threads import in_background
from shoal.database.connections import spare_connection
from shoal.database.prepared import Prepared
from shoal.files.cache import clear_abandoned_scratch
from shoal.flow import (
    automatic,
    confirming,
    deadlines,
    merges,
    refs,
    renewing,
    suites,
    team_repositories,
    teamwork,
    work,
)
from shoal.flow.advancing import advance_outdated
from shoal.flow.pauses import Pauses
from shoal.git import leftovers
from shoal.recovery import outages
from shoal.recovery.leases import Setback
from shoal.recovery.outages import Outage

logger = logging.getLogger(__name__)

_TICK_SECONDS, _LONGEST_PAUSE = 0.2, 1.0
# A busy site has events on every tick. What these miss waits only for the next sweep.
_MOVES_HEADS = {kind for kind in EventType if kind.startswith(("route.", "main."))}
_MOVES_RANKING = {*_MOVES_HEADS, EventType.CHECK_FINISHED, EventType.VERIFIER_PUBLISHED, EventType.BENCHMARK_UPDATED}
_ONLY_TALK = {kind for kind in EventType if kind.startswith(("issue.", "pull_request."))}


class _Trouble:
    """When each kind of outage was last met."""

    def __init__(self) -> None:
        self._met_at: dict[Outage, float] = {}

    def note(self, outage: Outage, *, quietly: bool = False) -> None:
        if not (quietly or self._is_recent(outage)):
            logger.warning("%s Upkeep waits for it.", outage.sentence)
        self._met_at[outage] = time.monotonic()

    def let_workers_renew(self) -> bool:
        """A lease that ran out while nobody could write to the database says nothing about its worker."""
        if connection.vendor == "sqlite" and outages.disk_is_full():
            self.note(Outage.DATABASE, quietly=True)
        return not self._is_recent(Outage.DATABASE)

    def _is_recent(self, outage: Outage) -> bool:
        return outage in self._met_at and time.monotonic() - self._met_at[outage] < settings.LEASE_SECONDS


_trouble = _Trouble()


def keep_up(stop: threading.Event) -> None:
    """Run until `stop` is set."""
    seen, swept_at = -1, 0.0
    reconciled: set[int] = set()
    pauses = Pauses()
    _trouble.note(Outage.DATABASE, quietly=True)  # For all that is known, it was away until now.

    def tick() -> None:
        nonlocal seen, swept_at
        due = time.monotonic() - swept_at > settings.LEASE_SECONDS / 6
        if due:
            swept_at = time.monotonic()
            for benchmark in Benchmark.objects.exclude(id__in=reconciled):
                if not _guarded(partial(reconcile, benchmark)):
                    reconciled.add(benchmark.id)
            sweep(leases=not pauses.is_waking() and _trouble.let_workers_renew())
        if (newest := feed.newest_id()) != seen or due:
            after, seen = -1 if due else seen, newest
            if _follow_up(after):
                seen = -1  # There is more, so come again on the next tick.

    pause = _TICK_SECONDS
    with in_background([pauses.watch]):
        while not stop.wait(pause):
            began = time.monotonic()
            _guarded(tick)
            # On a busy site, fewer and fuller ticks leave more to the requests.
            rest = 0 if seen == -1 else min(10 * (time.monotonic() - began), _LONGEST_PAUSE)
            pause = max(_TICK_SECONDS, rest)
    connection.close()


def _follow_up(after: int) -> bool:
    """Do what the events since `after` call for; with -1, everything. Return whether more may be left."""
    news = set(EventType) if after < 0 else feed.types_after(after)
    if news & _MOVES_RANKING:
        _guarded(partial(composition.note_changes, after=after))
    if news - _ONLY_TALK:  # Whatever can free a merge writes an event.
        land_merges()
    outdated = EventType.VERIFIER_PUBLISHED in news and advance_outdated()
    more = bool(news & {*_MOVES_HEADS, EventType.BENCHMARK_UPDATED} and tend_suites())
    return bool(news & _MOVES_HEADS and teamwork.look_for_conflicts()) or outdated or more


def keep_tidy(stop: threading.Event) -> None:
    """Run until `stop` is set. Packing can take a while, so it does not share the other chores' thread."""

    def tidy() -> None:
        statistics.refresh()
        team_repositories.remove_unneeded()
        slugs = list(Benchmark.objects.values_list("slug", flat=True))
        connection.close()
        for repository in map(repository_of, slugs):
            for path in leftovers.clear(repository.path, older_than=settings.LEASE_SECONDS / 3):
                logger.warning("Removed %s, which a killed git had left.", path)
            if repository.is_untidy() and not outages.disk_is_full():
                _guarded(repository.tidy)

    while not stop.wait(settings.LEASE_SECONDS / 3):
        _guarded(tidy)


def keep_sending_trees(stop: threading.Event) -> None:
    """Run until `stop` is set. A worker's slot stands idle while it waits, so this has a thread of its own."""
    asked_at = 0.0

    def send() -> None:
        nonlocal asked_at
        if tend_parcels():
            asked_at = time.monotonic()
        spare_connection()

    while not stop.wait(_TICK_SECONDS / 4 if time.monotonic() - asked_at < 60 else _LONGEST_PAUSE):
        _guarded(send)
    connection.close()


def keep_renewing(stop: threading.Event) -> None:
    """Run until `stop` is set. Measuring a key's controls can take minutes, so this has a thread of its own."""
    while not stop.wait(_LONGEST_PAUSE):
        _guarded(renew_verifiers)
    connection.close()


def renew_verifiers() -> None:
    for benchmark in renewing.due():
        _guarded(partial(renewing.renew, benchmark))
    spare_connection()


def reconcile(benchmark: Benchmark, branches: list[str] | None = None) -> None:
    with refs.turn_at(benchmark.repository):
        refs.record_branches(benchmark, branches)


def tend_suites() -> bool:
    """Return whether more may be left."""
    more: list[bool] = []
    for suite in _suites():
        _guarded(partial(lambda each: more.append(suites.tend(each)), suite))
    return any(more)


def land_merges() -> None:
    _guarded(confirming.tend_all)
    for benchmark in _merging():
        _guarded(partial(merges.proceed, benchmark))
    for benchmark in automatic.adopting():
        _guarded(partial(automatic.adopt_the_best, benchmark))


@Prepared
def _suites() -> QuerySet[Suite]:
    return Suite.objects.all()


@Prepared
def _merging() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(id__in=pending_merges().values("benchmark"))


def sweep(*, leases: bool = True) -> None:
    """Pick up after dead workers, and servers that died in a push or a publication."""
    for job in Job.expired() if leases else ():
        _guarded(partial(work.abandon_job, job, Setback.RUNNER_SILENT if job.runner_id else Setback.SILENCE))
    for scoring in Scoring.expired() if leases else ():
        _guarded(partial(work.abandon_scoring, scoring, Setback.SILENCE))
    unsettled: defaultdict[int, list[Push]] = defaultdict(list)
    # Younger ones are most likely being settled by their own requests.
    overdue = timezone.now() - timedelta(seconds=settings.LEASE_SECONDS / 3)
    for push in Push.objects.filter(settled=False, created_at__lt=overdue):
        unsettled[push.benchmark_id].append(push)
    for pushes in unsettled.values():
        _guarded(partial(_sweep_pushes, pushes))
    for benchmark in deadlines.due():
        _guarded(partial(deadlines.close, benchmark))
    _guarded(advance_outdated)
    _guarded(teamwork.tend_claims)
    _guarded(clear_abandoned_scratch)
    _guarded(presence.forget_old)
    _guarded(uploads.forget_abandoned)
    _guarded(deliveries.forget_ended)


def _sweep_pushes(pushes: list[Push]) -> None:
    """Those of one benchmark, in one turn at its lock: when they are merely slow, that lock is what they wait for."""
    try:
        reconcile(pushes[0].benchmark, [branch for push in pushes for branch in push.wanted])
    except Exception as error:
        if len(pushes) == 1 or outages.explaining(error):
            raise
        for push in pushes:  # One that cannot be recorded must not hold up the rest.
            _guarded(partial(_sweep_pushes, [push]))
        return
    for push in pushes:
        if timezone.now() - push.created_at > MAY_LAST:
            end_push(push)


def _guarded(chore: Callable[[], object]) -> Outage | None:
    """One chore's failure must not hold up the others. It comes round again. Return the outage that stopped it."""
    try:
        chore()
    except Exception as error:
        if outage := outages.explaining(error):
            _trouble.note(outage)
        else:
            logger.exception("Upkeep failed")
        connection.close_if_unusable_or_obsolete()
        return outage
    return None
