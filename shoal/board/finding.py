"""The one search. What an admin has hidden is left out here, as the index keeps it."""

from dataclasses import dataclass
from functools import partial

from django.db.models import Q, QuerySet

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.notes import services as notes
from shoal.apps.notes.models import Note
from shoal.apps.search import full_text
from shoal.apps.search.models import Kind, Passage
from shoal.apps.search.words import excerpt, marks, words_of
from shoal.board import search

NEWEST = 2**62
_MOST_WORDS, _AT_ONCE = 24, 2000


@dataclass(frozen=True)
class Found:
    passage: Passage
    excerpt: str


@dataclass(frozen=True)
class Findings:
    items: list[Found]
    # What to give as `before`, for the next ones.
    next: int | None


def find(benchmark: Benchmark, asked: str, *, kind: str = "", before: int = NEWEST, limit: int = 20) -> Findings:
    """Newest first: ranking all matches of a common word would take time that grows with the board."""
    ids = _matches(benchmark, asked, kind, before, limit + 1)
    rows = Passage.objects.filter(id__in=ids[:limit]).exclude(author__is_hidden=True).select_related("author")
    found = list(rows.order_by("-id"))
    routes = benchmark.routes.filter(number__in={each.route for each in found}, is_hidden=True)
    issues = benchmark.issues.filter(number__in={each.issue for each in found}, is_hidden=True)
    gone_routes, gone_issues = (set(each.values_list("number", flat=True)) for each in (routes, issues))
    shown = (each for each in found if each.route not in gone_routes and each.issue not in gone_issues)
    items = [Found(each, excerpt(each.text, asked[:500])) for each in shown]
    return Findings(items, ids[limit - 1] if len(ids) > limit else None)


def notes_of(benchmark: Benchmark, *, q: str = "", author: str = "", outcome: str = "") -> QuerySet[Note]:
    """With `q`, among the newest 1,000 that have its words."""
    rows = notes.readable(benchmark)
    if q.strip():
        paths = Passage.objects.filter(id__in=_matches(benchmark, q, Kind.NOTE, NEWEST, 1000)).values_list("path")
        rows = rows.filter(id__in=[int(path.split("/")[1]) for (path,) in paths])
    if author:
        rows = rows.filter(search.by("author", author))
    return rows.filter(outcome=outcome) if outcome else rows


def _matches(benchmark: Benchmark, asked: str, kind: str, before: int, count: int) -> list[int]:
    words = words_of(asked[:500])[:_MOST_WORDS]
    if not words:
        return []
    newest = partial(full_text.newest_with, [*words, *marks(benchmark.id, kind)])
    if (circle := privacy.circle_in(benchmark.id)) is None:
        return newest(before=before, count=count)
    # Others' matches are dropped before any are counted, or the count would tell that they have these words.
    routes = benchmark.routes.filter(privacy.routes_in(circle)).values("number")
    seen = Q(author__in=circle) | Q(route=None, issue__isnull=False) | (Q(route__in=routes) & ~Q(kind=Kind.NOTE))
    found: list[int] = []
    while len(found) < count and (some := newest(before=before, count=_AT_ONCE)):
        found += Passage.objects.filter(seen, id__in=some).order_by("-id").values_list("id", flat=True)
        before = some[-1]
    return found[:count]
