"""Running a result's tree again before a gain rests on it, since its first seed may have been luck."""

from shoal.apps.checks.models import Check, Reseeding, SealedResult
from shoal.apps.jobs import side_jobs
from shoal.apps.jobs.models import Fault, Origin
from shoal.recovery.leases import State
from verifiers.confirmation.gains import FRESH_RUNS
from verifiers.results.evidence import Evidence

# Of jobs or checks that the server lost.
_MOST_LOSSES = 3


class CannotRepeat(Exception):
    """The text says why, as a sentence for the route's author."""


def first_evidence(check: int) -> Evidence | None:
    found = SealedResult.objects.filter(of=check).values_list("evidence", flat=True).first()
    return Evidence.model_validate(found) if found else None


def fresh_evidence(check: Check) -> Evidence | None:
    """None while runs are under way; this queues those that are needed. Raises CannotRepeat.

    One fresh run shows whether the seed matters. If it does, the first result is left out: it was chosen for its luck.
    """
    if check.job.origin == Origin.UPLOADED:
        return first_evidence(check.id)
    rows = list(check.reseedings.select_related("job").order_by("job"))
    if any(row.job.is_live or (row.job.state == State.SUCCEEDED and not row.verdict) for row in rows):
        return None
    _require_no_failure(rows)
    done = [row for row in rows if row.evidence]
    if done and done[0].fingerprint == check.job.provenance.fingerprint:
        return first_evidence(check.id)
    had, wanted = sum(len(row.job.seeds) for row in done), max(FRESH_RUNS, len(check.job.seeds))
    if had < wanted:
        check.job.route.benchmark = check.benchmark
        Reseeding.objects.create(of=check, job=side_jobs.reseed(check.job, wanted - had if had else 1))
        return None
    runs = [Evidence.model_validate(row.evidence) for row in done]
    return Evidence(
        open=[part for run in runs for part in run.open], sealed=[part for run in runs for part in run.sealed]
    )


def _require_no_failure(rows: list[Reseeding]) -> None:
    failed = [row for row in rows if not row.evidence]
    for row in failed:
        if row.verdict == "invalid":
            raise CannotRepeat(f"With a fresh seed, in job {row.job_id}, its outputs were invalid.")
        if row.job.state == State.CANCELLED or row.job.fault in (Fault.ROUTE, Fault.BENCHMARK):
            raise CannotRepeat(f"It did not run again with a fresh seed, in job {row.job_id}. {row.job.message}")
    if len(failed) >= _MOST_LOSSES:
        raise CannotRepeat("The server could not run and score it again. That is not held against it.")
