from typing import Any

from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock
from shoal.apps.challenges.privacy import Circle, circle_in
from shoal.apps.issues import corrections
from shoal.apps.notes.models import Note, Outcome
from shoal.apps.routes.models import Route
from shoal.apps.search import services as search
from shoal.apps.search.models import Kind
from shoal.core import limits
from shoal.core.errors import Refusal, TooLarge


def readable(benchmark: Benchmark) -> QuerySet[Note]:
    return benchmark.notes.filter(readable_in(circle_in(benchmark.id))).select_related("author", "route")


def readable_in(circle: Circle) -> Q:
    return Q(withdrawn_at=None, author__is_hidden=False) & (Q() if circle is None else Q(author__in=circle))


@change()
def add_note(
    *,
    actor: Account,
    benchmark: Benchmark,
    body: str,
    route: Route | None = None,
    outcome: str | None = None,
    holdout: dict[str, Any] | None = None,
) -> Note:
    """A closed benchmark still takes notes, as it does comments."""
    if not (body := limits.clean_body(body, "note")).strip():
        raise Refusal("The note is empty.")
    if len(body) > limits.NOTE_CHARACTERS:
        raise TooLarge(f"The note has {len(body):,} characters; the limit is {limits.NOTE_CHARACTERS:,}.")
    if outcome and outcome not in Outcome.values:
        raise Refusal("A note's outcome is worked or failed.")
    note = benchmark.notes.create(author=actor, body=body, route=route, outcome=outcome or "", holdout=holdout)
    result = {Outcome.WORKED: " of what worked", Outcome.FAILED: " of what did not work", "": ""}[note.outcome]
    _tell(EventType.NOTE_ADDED, note, actor, f"left a note{result}")
    return note


@change()
def withdraw(*, actor: Account, note: Note) -> None:
    if corrections.withdraw(actor=actor, comment=note, benchmark=lock(note.benchmark_id)):
        note.holdout, note.outcome = None, ""
        note.save(update_fields=["holdout", "outcome"])
        _tell(EventType.NOTE_WITHDRAWN, note, actor, "withdrew a note")


def _tell(kind: EventType, note: Note, actor: Account, deed: str) -> None:
    """The event has none of its words, so that they can be erased."""
    route = note.route.number if note.route else None
    place = note.benchmark_id, Kind.NOTE, f"notes/{note.id}/"
    search.put(search.passage(*place, note.body, author=note.author_id, route=route))
    about = f" on route {route}" if route else ""
    record(kind, note, f"{actor.name} {deed}{about}", actor=actor, note=note.id, route=route)
