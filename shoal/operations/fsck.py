"""Checking that rows, repositories and storage agree. It may run while the site serves."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db.models import Count, Exists, F, Max, Min, OuterRef
from django.utils import timezone

from shoal.apps.accounts import leaks
from shoal.apps.activity import feed
from shoal.apps.activity.models import Counter, Event
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check, Scoring
from shoal.apps.checks.services import cancel_outdated
from shoal.apps.jobs.models import ASIDE, Job
from shoal.apps.routes.models import Push, Route
from shoal.board.models import Standing
from shoal.files import pruning, store
from shoal.flow import upkeep, work
from shoal.flow.advancing import advance, step
from shoal.flow.refs import OutOfDate, require_up_to_date, turn_at
from shoal.git import process
from shoal.git.repository import KEPT
from shoal.operations import named, rows, site
from shoal.operations.published_tokens import published_tokens
from shoal.recovery.leases import Setback, State


@dataclass(frozen=True)
class Finding:
    kind: str
    detail: str
    repair: Callable[[], object] | None = None


@dataclass(frozen=True)
class Problem:
    kind: str
    detail: str
    repairable: bool
    repaired: bool


def fsck(*, quick: bool = False, repair: bool = False) -> list[Problem]:
    """`quick` reads neither stored files nor git's blobs, and skips the standings, which take a transaction each."""
    # A repair may write an event, so those come first.
    checks = [_events(), _repositories(quick), _files(quick), _work(), *(() if quick else (_standings(), _tokens()))]
    with site.files_held(to_delete=False):
        return [_settle(finding, repair) for check in checks for finding in list(check)]


def _settle(finding: Finding, repair: bool) -> Problem:
    if repair and finding.repair:
        try:
            finding.repair()
        except (process.GitError, OSError) as error:
            return Problem(finding.kind, f"{finding.detail} Repairing it failed: {error}", False, False)
    return Problem(finding.kind, finding.detail, bool(finding.repair), repair and bool(finding.repair))


def _events() -> Iterator[Finding]:
    with rows.snapshot():
        ids = Event.objects.aggregate(first=Min("id", default=1), last=Max("id", default=0), count=Count("id"))
        counted = feed.newest_id()
    if (lost := max(ids["last"], counted) - ids["count"]) > 0:
        yield Finding("events", f"The log lacks {lost:,} of its events 1 to {max(ids['last'], counted):,}.")
    if counted < ids["last"]:
        catch_up = partial(Counter.objects.update_or_create, id=1, defaults={"value": ids["last"]})
        yield Finding("events", f"The counter is at {counted:,}, behind event {ids['last']:,}.", catch_up)


def _repositories(quick: bool) -> Iterator[Finding]:
    for benchmark in Benchmark.objects.order_by("slug"):
        options = ["--no-dangling", "--no-progress", *["--connectivity-only"] * quick]
        # A repack can take a pack from under git's feet, so only a second failure counts.
        tries = (process.run(benchmark.repository.path, "fsck", *options, accept=None) for _ in range(2))
        if all((done := each).returncode for each in tries):
            words = " ".join((done.stderr + done.stdout).decode(errors="replace").splitlines()[:5])
            yield Finding("git", f"The repository of {benchmark.slug} is damaged or missing. {words}")
            continue
        try:
            require_up_to_date(benchmark)
        except OutOfDate as error:
            yield Finding("git", f"{error} Check SHOAL_HOME.")
        else:
            yield from _branches(benchmark)
            yield from _kept_commits(benchmark)


def _branches(benchmark: Benchmark) -> Iterator[Finding]:
    with turn_at(benchmark.repository):
        real = benchmark.repository.branches()
        recorded = dict(benchmark.routes.filter(has_branch=True).values_list("branch", "head__sha"))
        arriving = {branch for push in benchmark.pushes.filter(settled=False) for branch in push.wanted}
    for branch in sorted({*real, *recorded} - arriving):
        if (found := real.get(branch)) != (expected := recorded.get(branch)):
            detail = f"{benchmark.slug}: git has {branch} at {found or 'nothing'}, the rows at {expected or 'nothing'}."
            yield Finding("refs", detail, partial(upkeep.reconcile, benchmark, [branch]))


def _kept_commits(benchmark: Benchmark) -> Iterator[Finding]:
    recorded = set(benchmark.commits.values_list("sha", flat=True))
    kept = benchmark.repository.text("for-each-ref", "--format=%(objectname)", KEPT).split()
    for sha in sorted(recorded - set(kept)):
        yield Finding("refs", f"{benchmark.slug}: no ref keeps commit {sha}.", partial(benchmark.repository.keep, sha))


def _files(quick: bool) -> Iterator[Finding]:
    wanted = set(named.digests())
    missing = wanted - {blob.digest for blob, _ in pruning.stored()}
    for digest in sorted(missing if quick else wanted):
        if digest in missing or not _is_sound(digest):
            detail = f"{digest}, {named.owner_of(digest)}, is {'missing' if digest in missing else 'damaged'}."
            yield Finding("files", detail)


def _is_sound(digest: str) -> bool:
    with store.open_blob(digest) as file:
        return store.measure(file).digest == digest


def _work() -> Iterator[Finding]:
    # Upkeep is given time to come round.
    overdue = timezone.now() - timedelta(seconds=settings.LEASE_SECONDS)
    for job in Job.expired().filter(lease_until__lt=overdue):
        yield Finding(
            "work", f"Job {job.id} is running, with no worker.", partial(work.abandon_job, job, Setback.SILENCE)
        )
    for scoring in Scoring.expired().filter(lease_until__lt=overdue):
        detail = f"The check of job {scoring.job_id} is running, with no worker."
        yield Finding("work", detail, partial(work.abandon_scoring, scoring, Setback.SILENCE))
    for scoring in Scoring.objects.filter(state=State.QUEUED).exclude(verifier=F("verifier__benchmark__current")):
        detail = f"The check of job {scoring.job_id} waits for a verifier that has been replaced."
        yield Finding("work", detail, partial(cancel_outdated, scoring.verifier.benchmark))
    done = Scoring.objects.filter(state__in=(State.SUCCEEDED, State.FAILED)).exclude(job__origin__in=ASIDE)
    for scoring in done.filter(~Exists(Check.objects.filter(scoring=OuterRef("id")))):
        yield Finding("work", f"Job {scoring.job_id} was scored, but its check is gone.")
    for push in Push.objects.filter(settled=False, created_at__lt=overdue - timedelta(hours=1)):
        yield Finding("work", f"Push {push.id} was never recorded.", upkeep.sweep)


def _tokens() -> Iterator[Finding]:
    for token, place in published_tokens().items():
        yield Finding("tokens", f"Others can read {leaks.named(token)}, in {place}.", partial(leaks.revoke, token))


class _Undo(Exception):
    pass


def _standings() -> Iterator[Finding]:
    """Each route is really advanced, and that is undone. Those that await a new verifier's turn are upkeep's."""
    waiting = Standing.objects.filter(route=OuterRef("id"), verifier=None)
    for number in list(Route.objects.filter(~Exists(waiting)).values_list("id", flat=True)):
        route = Route.objects.get(id=number)
        try:
            with step(route.benchmark_id):
                before = _state_of(route)
                advance(route)
                after = _state_of(route)
                raise _Undo
        except _Undo:
            pass
        if before != after and before.get("verifier_id", True):
            wrong = ", ".join(name.removesuffix("_id") for name in after if before.get(name) != after[name])
            detail = f"{route.benchmark.slug}: the standing of {route.branch} is wrong in its {wrong}."
            yield Finding("standings", detail, partial(advance, route))


def _state_of(route: Route) -> dict[str, Any]:
    standing = Standing.objects.filter(route=route).annotate(scorings=Count("job__scorings"))
    return {name: value for row in standing.values() for name, value in row.items() if name != "revision"}
