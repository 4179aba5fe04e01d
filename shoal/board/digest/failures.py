"""What failed, with like causes together."""

from django.db.models import Count, Max

from shoal.apps.checks.models import Verdict
from shoal.apps.jobs.models import Fault, Job, Origin
from shoal.apps.notes import services as notes
from shoal.apps.notes.models import Outcome
from shoal.apps.rounds import services as rounds
from shoal.board.digest.window import SHOWN, Item, Section, Window
from shoal.client.briefing_text import holdout_words
from shoal.recovery.leases import State
from verifiers.ranking import MAIN
from verifiers.text import clipped, counted

_READ = 200
_NEWEST = ("-created_at", "-id")
_OWNERS = {
    Fault.ROUTE: "",
    Fault.BENCHMARK: " through the benchmark's fault",
    Fault.SERVER: " through the server's fault",
}


def failed(window: Window) -> Section:
    causes = sorted([*_jobs(window), *_checks(window), *_rounds(window)], key=lambda pair: -pair[0])
    return Section("failed", "Failed", len(causes), [item for _, item in causes[:SHOWN]])


def _jobs(window: Window) -> list[tuple[int, Item]]:
    jobs = window.benchmark.jobs.filter(window.by("route__author"), state=State.FAILED, finished_at__gte=window.since)
    shown = jobs.filter(route__is_hidden=False).exclude(origin=Origin.RESEEDED)
    found = []
    for each in shown.values("fault", "message", "last_line").annotate(count=Count("id"), last=Max("id")):
        sentence = f"{counted(each['count'], 'job')} failed{_OWNERS[each['fault']]}."
        path = Job(id=each["last"], benchmark=window.benchmark).get_absolute_url()
        found.append((each["count"], Item(sentence, path, words=f"{each['message']} {each['last_line']}".strip())))
    return found


def _checks(window: Window) -> list[tuple[int, Item]]:
    checks = window.benchmark.verifier.checks.filter(
        window.by("job__route__author"), created_at__gte=window.since, job__route__is_hidden=False
    )
    causes: dict[str, list[str]] = {}
    for check in checks.filter(verdict=Verdict.INVALID).order_by(*_NEWEST)[:_READ]:
        causes.setdefault(" ".join(check.result.problems[:1]), []).append(check.get_absolute_url())
    found = [
        (
            len(paths),
            Item(f"The outputs of {counted(len(paths), 'job')} were invalid.", paths[0], words=clipped(cause, 300)),
        )
        for cause, paths in causes.items()
    ]
    # Not `number > 0`, from which SQLite would start, and go through every route.
    short = checks.filter(verdict=Verdict.FAILED).exclude(job__route__number=MAIN)
    if last := short.order_by(*_NEWEST).first():
        unmet = ", ".join(each.name for each in last.result.criteria if each.role == "required" and not each.met)
        sentence = f"{counted(count := short.count(), 'check')} missed a required criterion. The last one:"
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


def dead_ends(window: Window) -> Section:
    rows = notes.readable(window.benchmark).filter(
        window.by("author"), created_at__gte=window.since, outcome=Outcome.FAILED
    )
    items = [
        Item(
            f"Noted by {note.author}." + (f" {holdout_words(note.holdout)}" if note.holdout else ""),
            note.get_absolute_url(),
            note.author,
            clipped(note.body, 300),
        )
        for note in rows.order_by("-id")[:SHOWN]
    ]
    return Section("dead_ends", "Tried, and noted as no gain", rows.count(), items)
