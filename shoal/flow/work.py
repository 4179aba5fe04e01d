"""What workers do: take the next job or scoring, carry it out under a lease, and record how it ended."""

import logging
import threading

from shoal import isolation
from shoal.checks import services as checks
from shoal.checks.execution import score
from shoal.checks.flags import flags_of
from shoal.checks.models import Scoring
from shoal.checks.process import spares
from shoal.flow.advancing import advance_users_of, step
from shoal.jobs import capacity, queue
from shoal.jobs import services as jobs
from shoal.jobs.execution import execute
from shoal.jobs.models import Job, Priority
from shoal.leases import Interrupted, held

logger = logging.getLogger(__name__)

# Set when this process is asked to end. Work in hand then goes back to the queue, with nothing held against it.
stopping = threading.Event()


def run_next_job() -> bool:
    """Return False if there was none to run."""
    with capacity.next_that_fits() as job:
        if job is None or stopping.is_set():
            return False
        _run(job)
    return True


def _run(job: Job) -> None:
    with step(job.benchmark_id):
        if not (queue.may_start(job) and jobs.start(job)):
            return
    try:
        with held(job) as gone:
            result = execute(job, should_stop=lambda: gone.is_set() or stopping.is_set())
        with step(job.benchmark_id) as benchmark:
            if jobs.finish(job, result):
                # Also where its route has moved on: work that was done gets its verdict.
                checks.ensure_scoring(job=job, verifier=benchmark.verifier, priority=Priority(job.priority))
                advance_users_of(job)
    except Exception as error:
        abandon_job(job, lost=_is_loss(error, job))


def run_next_scoring() -> bool:
    """Return False if there was none to run."""
    scoring = None if stopping.is_set() else checks.runnable().first()
    if scoring is None:
        return False
    if not scoring.claim():
        return True
    try:
        with held(scoring) as gone:
            scored = score(scoring, should_stop=lambda: gone.is_set() or stopping.is_set())
            flags = flags_of(scoring.job, scoring.verifier, scored.check)
        with step(scoring.job.benchmark_id):
            if checks.finish(scoring, scored, sandboxed=isolation.sandbox().isolates, flags=flags):
                advance_users_of(scoring.job)
    except Exception as error:
        abandon_scoring(scoring, lost=_is_loss(error, scoring))
    else:
        spares.replenish(scoring.verifier.spec.verifier.kind)
    return True


def abandon_job(job: Job, *, lost: bool) -> None:
    with step(job.benchmark_id):
        if jobs.abandon(job, lost=lost):
            advance_users_of(job)


def abandon_scoring(scoring: Scoring, *, lost: bool) -> None:
    with step(scoring.job.benchmark_id):
        checks.abandon(scoring, lost=lost)
        advance_users_of(scoring.job)


def _is_loss(error: Exception, work: Job | Scoring) -> bool:
    if isinstance(error, Interrupted):
        return False
    logger.error("The server failed at %r", work, exc_info=error)
    return True
