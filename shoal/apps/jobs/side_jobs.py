"""Jobs that no push causes: an exploratory command, a rerun, and outputs that were computed elsewhere."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.services import change
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_author, require_open
from shoal.apps.benchmarks.uploads import own_upload
from shoal.apps.challenges import privacy, teams, terms
from shoal.apps.jobs import quotas, services
from shoal.apps.jobs.models import ASIDE, ASKED_ASIDE, Fault, Job, JobLink, Origin, Output
from shoal.apps.routes.models import Commit, Route
from shoal.core import limits
from shoal.core.errors import Conflict, Refusal, TooLarge, TooManyRequests
from shoal.recovery.leases import LIVE, State
from verifiers.readers.outputs import are_complete
from verifiers.text import joined


@change()
def explore(*, actor: Account, route: Route, commit: Commit, command: str) -> Job:
    require_right(actor, route, "run commands on this route")
    if not (command := limits.clean_body(command, "command").strip()):
        raise Refusal("The command is empty.")
    if len(command.encode()) > limits.COMMAND_BYTES:
        raise TooLarge(f"A command may be at most {limits.COMMAND_BYTES:,} bytes. Commit it as a script.")
    return _queue_aside(actor, route, commit, origin=Origin.EXPLORATORY, command=command, seeds=services.fresh_seeds(1))


@change()
def rerun(*, actor: Account, job: Job) -> Job:
    """Anyone may ask, also once the benchmark is closed. Whatever comes of it, the first result stands."""
    require_same_data(job)
    terms.require_accepted(actor, job.benchmark)
    # Routes with one tree share a job, and the first may be another team's.
    seen = job.links.filter(privacy.seen_routes(job.benchmark_id, "route")).order_by("id")
    source = job if job.route.is_visible else seen[0]
    fields: dict[str, Any] = {"origin": Origin.RERUN, "of_merge": job.of_merge, "seeds": job.seeds or [0]}
    return _queue_aside(actor, source.route, source.commit, **fields)


def reseed(job: Job, runs: int) -> Job:
    """The same tree with fresh seeds. It uses none of its owner's quota, and only maintainers can stop it."""
    fields: dict[str, Any] = {"origin": Origin.RESEEDED, "of_merge": job.of_merge, "owner_id": job.owner_id}
    again = services.new_job(job.route, job.commit, seeds=services.fresh_seeds(runs), **fields)
    services.announce(again)
    return again


def require_same_data(job: Job) -> None:
    if job.digest != job.benchmark.verifier.job_digest:
        raise Conflict("The public data or [job] has changed since, so that run cannot be repeated.", code="outdated")


def _queue_aside(actor: Account, route: Route, commit: Commit, **fields: Any) -> Job:
    if (
        Job.objects.filter(owner=actor.person_id, origin__in=ASKED_ASIDE, state__in=LIVE).count()
        >= limits.EXPLORATORY_JOBS
    ):
        under_way = f"{limits.EXPLORATORY_JOBS} exploratory jobs or reruns under way"
        raise Conflict(f"You have {under_way}. Let one end.", code="too_many")
    _require_daily_room(actor)
    job = services.new_job(route, commit, owner_id=actor.person_id, **fields)
    JobLink.objects.create(route=route, commit=commit, job=job, wanted=False)
    services.announce(job)
    return job


def _require_daily_room(actor: Account) -> None:
    """Over all benchmarks. A job that never ran, or that the server lost, does not count."""
    now = timezone.now()
    asked = Job.objects.filter(owner=actor.person_id, origin__in=ASKED_ASIDE, queued_at__gt=now - quotas.DAY)
    counted = asked.exclude(state=State.CANCELLED, started_at=None).exclude(fault=Fault.SERVER)
    times = list(counted.order_by("-id").values_list("queued_at", flat=True)[: limits.EXPLORATORY_JOBS_A_DAY])
    if settings.RATE_LIMITS and len(times) == limits.EXPLORATORY_JOBS_A_DAY:
        used = f"You and your agents have asked for {len(times)} exploratory jobs or reruns in 24 hours."
        raise TooManyRequests(f"{used} That is the limit.", int((times[-1] + quotas.DAY - now).total_seconds()) + 1)


@change()
def take_outputs(*, actor: Account, route: Route, head: str, digests: Mapping[str, str]) -> Job:
    """Record a job that the server did not run. It counts against the quota like any other."""
    benchmark = route.benchmark
    require_right(actor, route, "upload outputs for this route")
    if not route.is_open:
        raise Conflict(f"The route {route.branch} is {route.state}.", code=route.state)
    if head != route.head.sha:
        raise Conflict(f"The route's head is {route.head.sha}, not the commit that you named.", code="head_moved")
    if not benchmark.verifier.has_data:
        raise Conflict("The benchmark is awaiting its data, so nothing can be checked yet.", code="awaiting_data")
    if not are_complete(digests, names := benchmark.spec.job.outputs, benchmark.spec.read_by_content):
        raise Refusal(f"The outputs must be exactly {joined(names)}.")
    uploads = {name: own_upload(actor, digest) for name, digest in digests.items()}
    if any(upload.size > limits.OUTPUT_BYTES for upload in uploads.values()):
        raise TooLarge(f"An output may be at most {limits.OUTPUT_BYTES // limits.GB} GB.")
    if (last := services.job_of(route, route.head)) and last.state == State.SUCCEEDED:
        if last.origin == Origin.RUN:
            raise Conflict(f"Job {last.id} has already run this commit here, and its result stands.", code="reproduced")
        if dict(last.outputs.values_list("name", "digest")) == digests:
            return last
    owner = (route.author or actor).person_id
    _require_quota(owner, agent := quotas.as_agent(actor), benchmark)
    now = timezone.now()
    ended: dict[str, Any] = {"state": State.SUCCEEDED, "started_at": now, "finished_at": now}
    job = services.new_job(
        route, route.head, origin=Origin.UPLOADED, owner_id=owner, agent_id=agent, counted=True, seeds=[], **ended
    )
    Output.objects.bulk_create(Output(job=job, name=n, digest=u.digest, size=u.size) for n, u in uploads.items())
    JobLink.objects.create(route=route, commit=route.head, job=job)
    services.record_end(job)
    return job


@change()
def cancel_outdated(benchmark: Benchmark) -> None:
    """No route wants an exploratory job or a rerun, so nothing else would take one out of the queue."""
    queued = benchmark.jobs.filter(origin__in=ASIDE, state=State.QUEUED)
    for job in queued.exclude(digest=benchmark.verifier.job_digest):
        services.cancel(job, message="The public data or [job] changed.")


def require_right(actor: Account, route: Route, action: str) -> None:
    require_author(actor, route.author, route.benchmark, action)
    teams.require_entrant(actor, route.benchmark)
    terms.require_accepted(actor, route.benchmark)
    require_open(route.benchmark)


def _require_quota(owner: int, agent: int | None, benchmark: Benchmark) -> None:
    if until := quotas.used_up_until(owner, agent, benchmark.id):
        seconds = int((until - timezone.now()).total_seconds()) + 1
        raise TooManyRequests(f"The daily quota is used up until {until:%Y-%m-%d %H:%M} UTC.", seconds)
