import re

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from shoal.apps.challenges import privacy, terms
from shoal.apps.jobs import queue
from shoal.apps.jobs.logs import read_log
from shoal.apps.jobs.models import Job, LogChunk, Origin
from shoal.core import limits
from shoal.flow.running import cancel_job, require_cancellable, require_repeatable, try_job_again
from shoal.http import lookups
from shoal.recovery.leases import State
from shoal.web.forms.actions import act, would_work
from shoal.web.pages import api_path, benchmark_page, filters, live
from shoal.web.paging import page_of

_LOG_CHARACTERS = 100 * limits.KB
_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")


@live()
def job_list(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    asked = {name: value for name, value in filters(request, "state").items() if value in State.values}
    rows = lookups.jobs(benchmark).filter(**asked).select_related("route__author", "commit").order_by("-id")
    if re.fullmatch(r"[0-9]{1,9}", route := request.GET.get("route", "")):
        rows, asked["route"] = rows.filter(links__route__number=route).distinct(), route
    context = {
        "page": (page := page_of(request, lambda start, stop: rows[start:stop])),
        "asked": asked,
        "states": State,
    }
    twin = api_path(benchmark, "jobs/", asked | page.query)
    return benchmark_page(request, benchmark, "routes/jobs.html", context, tab="jobs", json=twin)


@live(also=lambda slug, number: LogChunk.objects.filter(job__id=min(number, 2**63 - 1)).count())
def job_detail(request: HttpRequest, slug: str, number: int) -> HttpResponse:
    job = lookups.job(slug, number)
    if response := act(
        request,
        again=lambda actor: try_job_again(actor=actor, job=job),
        cancel=lambda actor: cancel_job(actor=actor, job=job),
    ):
        return response
    has_accepted = terms.has_accepted(privacy.reader(), job.benchmark)
    log = as_a_terminal_shows(read_log(job)) if has_accepted else ""
    context = {
        "job": job,
        "needs_terms": not has_accepted,
        "log": log[-_LOG_CHARACTERS:],
        "log_is_cut": len(log) > _LOG_CHARACTERS,
        "waited": ((job.started_at or job.finished_at or timezone.now()) - job.queued_at).total_seconds(),
        "waiting": queue.waiting(job),
        "may_cancel": job.is_live and would_work(request, require_cancellable, job),
        "outputs": job.outputs.order_by("name"),
        "checks": job.checks.select_related("verifier", "job__commit").order_by("-id"),
        "may_try_again": _is_last_try(job) and would_work(request, require_repeatable, job),
    }
    twin = api_path(job.benchmark, f"jobs/{number}/")
    return benchmark_page(request, job.benchmark, "routes/job.html", context, tab="jobs", json=twin)


def _is_last_try(job: Job) -> bool:
    """Whether it came to nothing, and no later job of its tree has taken its place."""
    if job.state not in (State.FAILED, State.CANCELLED):
        return False
    later = lookups.jobs(job.benchmark).filter(id__gt=job.id, commit__tree=job.commit.tree, origin=Origin.RUN)
    return job.origin != Origin.RUN or not later.exists()


def as_a_terminal_shows(log: str) -> str:
    """Without colour codes, and with only the last state of each progress bar."""
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in _ESCAPES.sub("", log).split("\n"))
