"""Who had these outputs first. Outputs are public, and one deterministic method gives one output."""

import hashlib
from collections.abc import Collection
from datetime import datetime

from django.db.models import F, Max, OuterRef, QuerySet, Subquery

from shoal.apps.checks.models import Check, Provenance
from shoal.apps.jobs.models import Fault, Job, Origin, outputs_of
from shoal.apps.routes.models import Route
from shoal.database.prepared import Prepared
from verifiers.results.check import Scored


def fingerprint_of(job: Job, scored: Scored) -> str:
    """Where the verifier gives none, the files' digests serve. Their names say nothing of their content."""
    if scored.fingerprint:
        return scored.fingerprint
    digests = [each.digest for each in outputs_of(job.id)]
    digests = sorted(set(digests) if job.seeds[1:] else digests)
    return f"sha256:{hashlib.sha256(' '.join(digests).encode()).hexdigest()}"


def settled_at(job: Job) -> datetime:
    """From when its author had no more say in its outputs."""
    if job.origin == Origin.UPLOADED:  # One's own runner can send anything, until the job ends.
        return max(job.queued_at, job.finished_at or job.queued_at)
    replaced = Job.objects.filter(
        benchmark=job.benchmark_id, tree=job.tree, digest=job.digest, origin=Origin.RUN, discredited=True
    )
    return min([job.queued_at, *replaced.values_list("queued_at", flat=True)])


def record(check: Check, fingerprint: str) -> None:
    job = first = check.job
    if _of_jobs([job.id]):
        Provenance.objects.filter(job=job).update(fingerprint=fingerprint)
        return
    if job.origin == Origin.RUN:
        first = _first_run.get(job.benchmark_id, job.tree)
    since, maker = first.queued_at if job.origin == Origin.RUN else settled_at(job), first.route
    if names := job.commit.config.assets:  # A job can wait in the queue for an asset that is someone's output by then.
        assets = job.benchmark.assets.filter(name__in=names)
        since = max(since, assets.aggregate(at=Max("created_at", default=since))["at"])
    inherited = maker.stands_as_id and maker.standing.job and maker.standing.job.tree == job.tree
    credit = {"maker": maker, "route_id": maker.stands_as_id if inherited else maker.id, "since": since}
    Provenance.objects.create(job=job, benchmark_id=job.benchmark_id, fingerprint=fingerprint, **credit)


@Prepared
def _first_run(benchmark: int, tree: str) -> QuerySet[Job]:
    runs = Job.objects.filter(benchmark=benchmark, tree=tree, origin=Origin.RUN)
    return runs.exclude(fault=Fault.ROUTE, discredited=False).select_related("route").order_by("id")[:1]


def hand_over(route: Route, job: Job, heir: Route) -> None:
    """Let `heir` stand for what `route` made that equals the job's outputs."""
    own = Provenance.objects.filter(job=job).values("fingerprint")
    Provenance.objects.filter(route=route, fingerprint__in=own).update(route=heir)


def hand_back(route: Route) -> None:
    Provenance.objects.filter(maker=route).update(route=F("maker"))


def firsts(job_ids: Collection[int]) -> dict[int, Provenance]:
    """By job, the earliest outputs that equal its own, which may be its own. A hidden account's count for nothing,
    nor do those from a runner that is no longer trusted.
    """
    if not (pairs := dict(_with_earliest(job_ids)) if job_ids else {}):
        return {}
    found = {each.job_id: each for each in _of_jobs({*pairs.values()})}
    return {job: found[first] for job, first in pairs.items() if first}


@Prepared
def _with_earliest(jobs: Collection[int]) -> QuerySet[Provenance, tuple[int, int]]:
    equal = Provenance.objects.filter(benchmark=OuterRef("benchmark"), fingerprint=OuterRef("fingerprint"))
    earliest = equal.filter(route__is_hidden=False, job__discredited=False).order_by("since", "job").values("job")[:1]
    return Provenance.objects.filter(job__in=jobs).values_list("job", Subquery(earliest))


@Prepared
def _of_jobs(jobs: Collection[int]) -> QuerySet[Provenance]:
    return Provenance.objects.filter(job__in=jobs).select_related("route__author")


def credited(route: Route, first: Provenance | None) -> Route | None:
    """The other person's route that had the outputs before this one. Main's own outputs are nobody's."""
    if first is None or route.author is None or first.route.author is None:
        return None
    return first.route if first.route.author.person_id != route.author.person_id else None


def credited_for(checks: Collection[Check]) -> dict[int, Route]:
    """By check, where its job's own route was not the first."""
    earliest = firsts({check.job_id for check in checks})
    copies = [job for job, first in earliest.items() if first.job_id != job]
    routes = {each.job_id: credited(each.route, earliest[each.job_id]) for each in (_of_jobs(copies) if copies else ())}
    return {check.id: route for check in checks if (route := routes.get(check.job_id))}
