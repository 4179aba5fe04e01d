from collections.abc import Sequence
from datetime import datetime

from django.db.models import Exists, F, OuterRef, Q, QuerySet

import verifiers.results.check
from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark, Verifier, superseded
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.checks import provenance
from shoal.apps.checks.alerts import mail_maintainers
from shoal.apps.checks.models import Check, HiddenDetail, Reproduction, Reseeding, Scoring, SealedResult, Verdict
from shoal.apps.checks.provenance import fingerprint_of
from shoal.apps.jobs import quotas
from shoal.apps.jobs.models import ASIDE, Fault, Job, Origin, Priority, outputs_of
from shoal.apps.jobs.services import index_failure, require_a_say
from shoal.celery import Queue, wake
from shoal.core.errors import Conflict
from shoal.database.prepared import Prepared
from shoal.recovery.leases import LIVE, MAX_LOSSES, Setback, State, rested
from shoal.runner.versions import versions
from verifiers.results.check import Scored
from verifiers.results.coarse import coarsened
from verifiers.text import some

NOT_SANDBOXED = "This check was not sandboxed: the server trusts pushed code, which could have read the answer key."
UPLOADED = "These outputs were uploaded, not reproduced: nothing shows that the commit's code makes them."

_FAULTS: dict[str, str] = {Verdict.FAILED: Fault.ROUTE, Verdict.INVALID: Fault.ROUTE, Verdict.ERROR: Fault.BENCHMARK}


def check_of(job: Job, verifier: Verifier) -> Check | None:
    """The job's check by this verifier. An error that is being tried again no longer counts."""
    check = max(_checks(job.id, verifier.id), key=lambda each: each.id, default=None)
    return None if check and check.verdict == Verdict.ERROR and _is_scoring(job, verifier) else check


@Prepared
def _checks(job: int, verifier: int) -> QuerySet[Check]:
    return Check.objects.filter(job=job, verifier=verifier)


@Prepared
def _last_scoring(job: int, verifier: int) -> QuerySet[Scoring]:
    return Scoring.objects.filter(job=job, verifier=verifier).order_by("-id")[:1]


def passing_check(benchmark: Benchmark, tree: str, *, uploads: Sequence[Job | None]) -> Check | None:
    """One that may stand as evidence for adopting the tree: of a run, or else of one of the adopted `uploads`."""
    passes = Check.objects.filter(verifier=benchmark.verifier, tree=tree, verdict=Verdict.PASSED)
    adopted = [job for job in uploads if job and benchmark.spec.adopt_uploaded]
    return passes.filter(Q(uploaded=False) | Q(job__in=adopted)).order_by("uploaded", "-sandboxed", "-job").first()


def ensure_scoring(*, job: Job, verifier: Verifier, priority: Priority) -> None:
    """Queue the job's outputs for this verifier, unless it has seen them or they were made from other data."""
    fits = job.state == State.SUCCEEDED and job.digest == verifier.job_digest and verifier.has_data
    wanted = (
        job.origin not in ASIDE
        or Reproduction.objects.filter(job=job, scores=True, of__verifier=verifier).exists()
        or Reseeding.objects.filter(job=job, of__verifier=verifier).exists()
    )
    if job.discredited or not (fits and wanted):
        return
    if (scoring := _last_scoring.first(job.id, verifier.id)) is None:
        _queue(job, verifier, priority)
    elif scoring.state == State.QUEUED and scoring.priority == Priority.PAST_AGAIN:
        Scoring.objects.filter(id=scoring.id).update(priority=priority)


def recheck_the_past(benchmark: Benchmark) -> None:
    """Queue for a new verifier the outputs that routes have moved on from, so that the history stays whole."""
    verifier, heads = benchmark.verifier, benchmark.standings.filter(job__isnull=False).values("job")
    past = benchmark.jobs.filter(digest=verifier.job_digest, state=State.SUCCEEDED, discredited=False).exclude(
        origin__in=ASIDE
    )
    jobs = past.exclude(id__in=heads).order_by("id").values_list("id", flat=True) if verifier.has_data else []
    rows = (Scoring(job_id=job, verifier=verifier, priority=Priority.PAST_AGAIN) for job in jobs)
    if Scoring.objects.bulk_create(rows, batch_size=1000):
        wake(Queue.CHECKS)


def try_again(*, actor: Account, check: Check) -> None:
    require_retriable(actor, check)
    _queue(check.job, check.verifier, Priority.FRESH)


def require_retriable(actor: Account, check: Check) -> None:
    require_a_say(actor, check.job)
    if check.verdict != Verdict.ERROR:
        raise Conflict("A check never changes. Only an error may be tried again.", code="final")
    if check.verifier != check.benchmark.verifier or check_of(check.job, check.verifier) != check:
        raise Conflict("A later check has taken this one's place, or is on its way.", code="superseded")


def hidden_detail(*, actor: Account, check: Check) -> HiddenDetail:
    require_maintainer(actor, check.benchmark, "read per-unit scores and the scorer's output")
    return check.hidden


def unanswered_errors(benchmark: Benchmark) -> QuerySet[Check]:
    """The current verifier's own failures that nobody has tried again, newest first."""
    later = Scoring.objects.filter(job=OuterRef("job"), verifier=OuterRef("verifier"), id__gt=OuterRef("scoring"))
    return Check.objects.filter(~Exists(later), verifier=benchmark.current_id, fault=Fault.BENCHMARK).order_by("-id")


def cancel_outdated(benchmark: Benchmark) -> None:
    """Drop the queued work of earlier verifier versions."""
    queued = Scoring.objects.filter(state=State.QUEUED, verifier__benchmark=benchmark)
    queued.exclude(verifier=benchmark.verifier).update(state=State.CANCELLED)


def runnable(now: datetime | None = None) -> QuerySet[Scoring]:
    queued = Scoring.objects.filter(rested(now), state=State.QUEUED, verifier=F("verifier__benchmark__current"))
    return queued.exclude(superseded("verifier")).order_by("priority", "id")


@Prepared
def next_scoring(now: datetime) -> QuerySet[Scoring]:
    return runnable(now).select_related("verifier", "job__commit", "job__benchmark")[:1]


@change(savepoint=False)
def finish(
    scoring: Scoring, scored: Scored, *, sandboxed: bool, flags: Sequence[str] = (), fault: Fault | None = None
) -> Check | None:
    """Write the check. Return None if the lease had passed to another worker, or the job only repeated another."""
    if not scoring.end(State.FAILED if scored.check.verdict == "error" else State.SUCCEEDED):
        return None
    job, verifier = scoring.job, scoring.verifier
    evidence = scored.evidence.model_dump(mode="json") if scored.evidence else None
    if job.origin == Origin.RESEEDED:
        found = {"verdict": scored.check.verdict, "fingerprint": fingerprint_of(job, scored), "evidence": evidence}
        Reseeding.objects.filter(job=job).update(**found)
        return None
    scored = coarsened(scored) if verifier.rounds else scored
    result = scored.check.stamped(version=verifier.version, digest=verifier.digest)
    if job.origin == Origin.RERUN:
        Reproduction.objects.filter(job=job).update(document=result.model_dump(mode="json"))
        return None
    uploaded = job.origin == Origin.UPLOADED
    sandboxed = sandboxed and (uploaded or bool(job.sandboxed))
    caveats = [UPLOADED] * uploaded + [NOT_SANDBOXED] * (not sandboxed)
    result = result.model_copy(update={"warnings": [*result.warnings, *caveats]})
    check = Check.objects.create(
        benchmark=job.benchmark,
        scoring=scoring,
        job=job,
        verifier=verifier,
        method=job.commit.method,
        tree=job.tree,
        outputs={each.name: each.digest for each in outputs_of(job.id)},
        verdict=result.verdict,
        fault=fault or _FAULTS.get(result.verdict, ""),
        score=result.score,
        document=result.model_dump(mode="json"),
        sandboxed=sandboxed,
        uploaded=uploaded,
        versions=versions(),
        tries=quotas.attempts_until.first(job.id, job.owner_id, job.benchmark_id) if job.owner_id else None,
        flags=[flag.replace("\0", "") for flag in flags],
    )
    if check.verdict == Verdict.INVALID:
        index_failure(job, f"checks/{check.id}/", *result.problems[:5])
    if scored.sealed:
        sealed = scored.sealed.model_dump(mode="json")
        SealedResult.objects.create(of=check, score=scored.sealed.score, document=sealed, evidence=evidence)
    units = scored.units.model_dump(mode="json") if scored.units else None
    HiddenDetail.objects.create(of=check, units=units, scorer_output=scored.private.replace("\0", ""))
    if check.verdict in (Verdict.PASSED, Verdict.FAILED):
        provenance.record(check, fingerprint_of(job, scored))
    _record(check)
    if check.fault == Fault.BENCHMARK:
        _alert(check)
        mail_maintainers(check)
    return check


@change()
def abandon(scoring: Scoring, setback: Setback) -> None:
    """Give up an attempt. It is queued again, unless the server has lost it too often."""
    if setback.is_loss and scoring.is_last_try:
        lost = f"The server lost this check {MAX_LOSSES} times, in the end as {setback.cause}."
        error = verifiers.results.check.Check.error(f"{lost} Try it again.")
        finish(scoring, Scored(check=error), sandboxed=True, fault=Fault.SERVER)
    elif scoring.release(setback):
        wake(Queue.CHECKS)


def _is_scoring(job: Job, verifier: Verifier) -> bool:
    return job.scorings.filter(verifier=verifier, state__in=LIVE).exists()


def _queue(job: Job, verifier: Verifier, priority: Priority) -> None:
    Scoring.objects.create(job=job, verifier=verifier, priority=priority)
    wake(Queue.CHECKS)


def _record(check: Check) -> None:
    job = check.job
    outcome = {"invalid": "is invalid", "error": "ended in an error"}.get(check.verdict, check.verdict)
    score = "" if check.score is None else f" with {check.score:.4g}"
    first = provenance.credited_for([check]).get(check.id)
    record(
        EventType.CHECK_FINISHED,
        check,
        f"The check of {job.subject} at {job.commit.short} {outcome}{score} (verifier v{check.verifier.version})"
        + (f", on the same outputs as route {first.number}" if first else ""),
        same_outputs_as=first.number if first else None,
        check=check.id,
        job=job.id,
        route=job.route.number,
        branch=job.route.branch,
        commit=job.commit.sha,
        method=check.method,
        of_merge=job.of_merge,
        uploaded=check.uploaded,
        verdict=check.verdict,
        score=check.score,
        verifier=check.verifier.version,
    )


def _alert(check: Check) -> None:
    names = list(check.benchmark.maintainers.order_by("name").values_list("name", flat=True))
    record(
        EventType.VERIFIER_FAILED,
        check,
        f"Verifier v{check.verifier.version} gave no verdict on {check.job.subject}, and needs {some(names)} to look",
        check=check.id,
        verifier=check.verifier.version,
        maintainers=names,
    )
