"""What failed, with like causes together."""

from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from shoal.apps.checks.models import Check, Verdict
from shoal.apps.jobs.models import Fault, Job, Origin
from shoal.apps.notes import services as notes
from shoal.apps.notes.models import Note, Outcome
from shoal.apps.rounds import services as rounds
from shoal.apps.routes.models import Route
from shoal.board.counts import count_of
from shoal.board.digest.window import SHOWN, InWindow, Item, Scope, Section, Window
from shoal.client.briefing_text import holdout_words
from shoal.recovery.leases import State
from verifiers.ranking import MAIN
from verifiers.text import clipped, counted

_READ = 200
_OWNERS = {
    Fault.ROUTE: "",
    Fault.BENCHMARK: " through the benchmark's fault",
    Fault.SERVER: " through the server's fault",
}


def failed(window: Window) -> Section:
    causes = sorted([*_jobs(window), *_checks(window), *_rounds(window)], key=lambda pair: -pair[0])
    return Section("failed", "Failed", len(causes), [item for _, item in causes[:SHOWN]])


@InWindow
def _failed_jobs(scope: Scope) -> QuerySet[Job, Any]:
    jobs = Job.objects.filter(scope.by("route__author"), benchmark=scope.benchmark, finished_at__gte=scope.since)
    shown = jobs.filter(state=State.FAILED, route__is_hidden=False).exclude(origin=Origin.RESEEDED)
    return shown.values("fault", "message", "last_line").annotate(count=Count("id"), last=Max("id"))


def _jobs(window: Window) -> list[tuple[int, Item]]:
    found = []
    for each in _failed_jobs(window):
        sentence = f"{counted(each['count'], 'job')} failed{_OWNERS[each['fault']]}."
        path = Job(id=each["last"], benchmark=window.benchmark).get_absolute_url()
        found.append((each["count"], Item(sentence, path, words=f"{each['message']} {each['last_line']}".strip())))
    return found


def _judged(scope: Scope, verdict: Verdict, left_out: Q) -> QuerySet[Check]:
    """The few routes that are left out are looked up first, which spares a join for every check."""
    routes = Route.objects.filter(left_out, benchmark=scope.benchmark).values("id")
    checks = Check.objects.filter(scope.by("job__route__author"), verifier=scope.verifier, verdict=verdict)
    checks = checks.exclude(job__in=Job.objects.filter(route__in=routes).values("id"))
    return checks.filter(created_at__gte=scope.since).order_by("-created_at", "-id")


def _short(scope: Scope) -> QuerySet[Check]:
    return _judged(scope, Verdict.FAILED, Q(is_hidden=True) | Q(number=MAIN))


_invalid = InWindow(lambda scope: _judged(scope, Verdict.INVALID, Q(is_hidden=True))[:_READ])
_last_short = InWindow(lambda scope: _short(scope)[:1])
_count_short = InWindow(lambda scope: count_of(_short(scope)))


def _checks(window: Window) -> list[tuple[int, Item]]:
    causes: dict[str, list[str]] = {}
    for check in _invalid(window):
        causes.setdefault(" ".join(check.result.problems[:1]), []).append(check.get_absolute_url())
    found = [
        (
            len(paths),
            Item(f"The outputs of {counted(len(paths), 'job')} were invalid.", paths[0], words=clipped(cause, 300)),
        )
        for cause, paths in causes.items()
    ]
    for last in _last_short(window):
        unmet = ", ".join(each.name for each in last.result.criteria if each.role == "required" and not each.met)
        sentence = f"{counted(count := sum(_count_short(window)), 'check')} missed a required criterion. The last one:"
        found.append((count, Item(sentence, last.get_absolute_url(), words=unmet)))
    return found


def _rounds(window: Window) -> list[tuple[int, Item]]:
    rows = rounds.listed(window.benchmark).filter(window.by("agent"), started_at__gte=window.since)
    causes = (
        rows.exclude(ending__in=("", "finished", "stopped"))
        .values("remark")
        .annotate(count=Count("id"), last=Max("id"))
    )
    base = window.benchmark.get_absolute_url()
    return [
        (
            each["count"],
            Item(
                f"{counted(each['count'], 'round')} did not finish.",
                f"{base}rounds/{each['last']}/",
                words=each["remark"],
            ),
        )
        for each in causes
    ]


def _dead_ends(scope: Scope) -> QuerySet[Note]:
    rows = Note.objects.filter(notes.readable_in(scope.circle), scope.by("author"), benchmark=scope.benchmark)
    return rows.filter(created_at__gte=scope.since, outcome=Outcome.FAILED)


_last_dead_ends = InWindow(
    lambda scope: _dead_ends(scope).select_related("author").order_by("-created_at", "-id")[:SHOWN]
)
_count_dead_ends = InWindow(lambda scope: count_of(_dead_ends(scope)))


def dead_ends(window: Window) -> Section:
    items = [
        Item(
            f"Noted by {note.author}." + (f" {holdout_words(note.holdout)}" if note.holdout else ""),
            note.get_absolute_url(),
            note.author,
            clipped(note.body, 300),
        )
        for note in _last_dead_ends(window)
    ]
    return Section("dead_ends", "Tried, and noted as no gain", sum(_count_dead_ends(window)), items)
