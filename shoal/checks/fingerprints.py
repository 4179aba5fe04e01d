"""Who had these outputs first. Outputs are public, and one deterministic method gives one output."""

import hashlib
from collections.abc import Collection

from django.db.models import Max, OuterRef, Subquery

from shoal.checks.models import Check, Fingerprint
from shoal.jobs.models import Job, Origin
from shoal.leases import State
from shoal.routes.models import Route


def record(check: Check, of_values: str) -> None:
    """A file's name says nothing of its content, so only the digests count."""
    job = first = check.job
    if job.origin == Origin.RUN:
        runs = Job.objects.filter(benchmark=job.benchmark_id, tree=job.tree, origin=Origin.RUN, state=State.SUCCEEDED)
        first = runs.earliest("id")
    since = first.queued_at
    if names := job.commit.asks.assets:  # A job can wait in the queue for an asset that is someone's output by then.
        since = max(
            since, job.benchmark.assets.filter(name__in=names).aggregate(at=Max("created_at", default=since))["at"]
        )
    of_bytes = f"sha256:{hashlib.sha256(' '.join(sorted(check.outputs.values())).encode()).hexdigest()}"
    facts = {"benchmark_id": job.benchmark_id, "job": job, "route_id": first.route_id, "since": since}
    rows = [Fingerprint(value=value, **facts) for value in (of_bytes, of_values) if value]
    Fingerprint.objects.bulk_create(rows, ignore_conflicts=True)


def firsts(job_ids: Collection[int]) -> dict[int, Fingerprint]:
    """By job, the earliest outputs that equal its own, which may be its own. A hidden account's count for nothing."""
    alike = Fingerprint.objects.filter(benchmark=OuterRef("benchmark"), value=OuterRef("value"), route__is_hidden=False)
    own = Fingerprint.objects.filter(job__in=job_ids).annotate(
        first=Subquery(alike.order_by("since", "id").values("id")[:1])
    )
    pairs = list(own.values_list("job", "first"))
    found = Fingerprint.objects.select_related("route__author").in_bulk([first for _, first in pairs if first])
    earliest_last = sorted((pair for pair in pairs if pair[1]), key=lambda pair: (found[pair[1]].since, pair[1]))[::-1]
    return {job: found[first] for job, first in earliest_last}


def credited(route: Route, first: Fingerprint | None) -> Route | None:
    """The other person's route that had the outputs before this one. Main's own outputs are nobody's."""
    if first is None or route.author is None or first.route.author is None:
        return None
    return first.route if first.route.author.person_id != route.author.person_id else None


def credited_for(checks: Collection[Check]) -> dict[int, Route]:
    """By check, where its job's own route was not the first."""
    earliest = firsts({check.job_id for check in checks})
    later = [job for job, first in earliest.items() if first.job_id != job]
    routes = {job.id: job.route for job in Job.objects.filter(id__in=later).select_related("route__author")}
    found = {c.id: credited(routes[c.job_id], earliest[c.job_id]) for c in checks if c.job_id in routes}
    return {number: route for number, route in found.items() if route}
