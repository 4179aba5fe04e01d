"""What workers do: take the next job or scoring, carry it out under a lease, and record how it ended."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from typing import TypeVar

from django.utils import timezone

from shoal.apps.checks import services as checks
from shoal.apps.checks.execution import score
from shoal.apps.checks.flags import flags_of
from shoal.apps.checks.models import Scoring
from shoal.apps.checks.process import spares
from shoal.apps.jobs import capacity, logs, queue
from shoal.apps.jobs import services as jobs
from shoal.apps.jobs.execution import execute
from shoal.apps.jobs.models import Job, Priority
from shoal.apps.workers import isolation
from shoal.apps.workers.attempts import logged
from shoal.flow import confirming
from shoal.flow.advancing import advance_after_check, advance_users_of, step
from shoal.recovery import outages
from shoal.recovery.leases import Leased, Setback, held
from shoal.recovery.outages import Outage
from shoal.runner.errors import RegistryDown
from shoal.runner.protocol import Result
from shoal.sandbox import Interrupted, Killed
from verifiers.results.check import Scored

logger = logging.getLogger(__name__)
Work = TypeVar("Work", Job, Scoring)

# Set when this process is asked to end. Work in hand then goes back to the queue, with nothing held against it.
stopping = threading.Event()

_storage_failed = threading.Event()
_in_hand: list[Leased] = []
_in_hand_lock = threading.Lock()


def run_next_job() -> bool:
    """Return False if there was none to run."""
    with capacity.next_that_fits() as job, _admitted(job) as admitted:
        if job is None or not admitted:
            return False
        with step(job.benchmark_id):
            if not (queue.may_start(job) and jobs.start(job)):
                return True
        with _attempt(job, abandon_job) as should_stop:
            result = execute(job, should_stop=should_stop)
            outages.patiently(partial(finish_job, job, result), should_stop=should_stop)
    return True


def finish_job(job: Job, result: Result) -> bool:
    """Return False if the lease had passed to another."""
    last_line = logs.last_line(result.log) if result.problem else ""
    with step(job.benchmark_id) as benchmark:
        if finished := jobs.finish(job, result, last_line):
            # Also where its route has moved on: work that was done gets its verdict.
            checks.ensure_scoring(job=job, verifier=benchmark.verifier, priority=Priority(job.priority))
            advance_users_of(job, benchmark)
    return finished


def run_next_scoring() -> bool:
    """Return False if there was none to run."""
    scoring = checks.next_scoring.first(timezone.now())
    with _admitted(scoring) as admitted:
        if scoring is None or not admitted:
            return False
        if not scoring.claim():
            return True
        with _attempt(scoring, abandon_scoring) as should_stop:
            scored = score(scoring, should_stop=should_stop)
            outages.patiently(partial(_finish_scoring, scoring, scored, should_stop), should_stop=should_stop)
    if not stopping.is_set():
        spares.replenish(scoring.verifier.spec.verifier.kind)
    return True


def _finish_scoring(scoring: Scoring, scored: Scored, should_stop: Callable[[], bool]) -> None:
    flags = flags_of(scoring.job, scoring.verifier, scored.check, should_stop=should_stop)
    with step(scoring.job.benchmark_id) as benchmark:
        scoring.job.benchmark = benchmark
        finish = partial(checks.finish, scoring, sandboxed=isolation.sandbox().isolates, flags=flags)
        if confirming.finish_with_answer(scoring, scored, finish):
            advance_after_check(scoring.job, benchmark)
        confirming.tend(benchmark)


def abandon_job(job: Job, setback: Setback) -> None:
    with step(job.benchmark_id):
        if jobs.abandon(job, setback):
            advance_users_of(job)


def abandon_scoring(scoring: Scoring, setback: Setback) -> None:
    with step(scoring.job.benchmark_id):
        checks.abandon(scoring, setback)
        advance_users_of(scoring.job)


@contextmanager
def _admitted(work: Leased | None) -> Iterator[bool]:
    """Whether this worker may take it now. A last try runs alone, so that nothing fails for its neighbour's deeds."""
    if work is None or stopping.is_set() or _is_out_of_order():
        yield False
        return
    with _in_hand_lock:
        if admitted := not (_in_hand and any(each.is_last_try for each in (work, *_in_hand))):
            _in_hand.append(work)
    try:
        yield admitted
    finally:
        if admitted:
            with _in_hand_lock:
                _in_hand.remove(work)


def _is_out_of_order() -> bool:
    """Work that is sure to fail here is left in the queue, where a sound worker can find it."""
    if _storage_failed.is_set() and not outages.storage_is_down():
        _storage_failed.clear()
    return _storage_failed.is_set() or outages.disk_is_full()


@contextmanager
def _attempt(work: Work, abandon: Callable[[Work, Setback], None]) -> Iterator[Callable[[], bool]]:
    """Hold the lease until the end is recorded, be that the block's own or its failure."""
    with logged(work), held(work) as gone:

        def should_stop() -> bool:
            return gone.is_set() or stopping.is_set()

        try:
            yield should_stop
            return
        except Exception as error:
            setback = _setback(error, work)
        # A copy each time, as a transaction that fails leaves its changes on the object.
        with suppress(Interrupted):
            outages.patiently(lambda: abandon(copy(work), setback), should_stop=should_stop)


def _setback(error: Exception, work: Leased) -> Setback:
    if isinstance(error, Interrupted):
        return Setback.STOPPED
    if isinstance(error, Killed):
        return _lost(work, Setback.NO_MEMORY if error.for_memory else Setback.KILLED)
    if isinstance(error, RegistryDown):
        logger.error("%r got no image. %s", work, error)
        return Setback.NO_IMAGE
    if (outage := outages.explaining(error)) is None:
        logger.error("The server failed at %r", work, exc_info=error)
        return Setback.FAILED
    # Its own files are gone by now. If that made room, it may be too large for this disk, and must not go on for ever.
    if outage is Outage.DISK and not outages.disk_is_full():
        return _lost(work, Setback.NO_ROOM)
    if outage is Outage.STORAGE:
        _storage_failed.set()
    logger.warning("%s %r goes back to the queue. %r", outage.sentence, work, error)
    return Setback.OUTAGE


def _lost(work: Leased, setback: Setback) -> Setback:
    logger.error("%r was lost, as %s. See `shoal doctor`.", work, setback.cause)
    return setback
