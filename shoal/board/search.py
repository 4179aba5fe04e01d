"""Narrowing lists, in the same way for pages and the API."""

from collections.abc import Sequence
from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from shoal.adoptions.models import PullRequest
from shoal.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.models import Standing
from shoal.issues.models import Issue
from shoal.routes.models import Route

Row = TypeVar("Row", bound=Model)

_MAX_WORDS = 12


def benchmarks(q: str = "") -> QuerySet[Benchmark]:
    return _with_words(Benchmark.objects.all(), q, ["slug", "title", "summary"])


def issues(benchmark: Benchmark, *, q: str = "", author: str = "", state: str = "") -> QuerySet[Issue]:
    """An author is whoever opened the issue or last claimed it. `#12` finds issue 12, whatever else is asked."""
    rows = benchmark.issues.filter(is_hidden=False).select_related("author", "claimant")
    if q.strip().startswith("#") and (number := q.strip()[1:]).isascii() and number.isdigit():
        return rows.filter(number=int(number[:18]))
    if author:
        rows = rows.filter(_by("author", author) | _by("claimant", author))
    return _with_words(rows.filter(state=_text(state)) if state else rows, q, ["title", "body"])


def routes(benchmark: Benchmark, *, q: str = "", author: str = "", stage: str = "") -> QuerySet[Standing]:
    rows = standings.of_routes(benchmark)
    if author:
        rows = rows.filter(_by("route__author", author))
    if stage:
        rows = rows.filter(stage=_text(stage))
    return _with_words(rows, q, ["route__branch", "route__head__subject"])


def proposed(rows: QuerySet[Standing], wanted: bool = True) -> QuerySet[Standing]:
    """Those that have an open pull request, or those that have none."""
    has_one = Q(route__in=PullRequest.objects.filter(route__state=Route.State.OPEN).values("route"))
    return rows.filter(has_one if wanted else ~has_one)


def _by(field: str, name: str) -> Q:
    """A person's name also finds their agents' work."""
    name = _text(name).strip().removeprefix("@")
    return Q(**{f"{field}__name__iexact": name}) | Q(**{f"{field}__owner__name__iexact": name})


def _with_words(rows: QuerySet[Row], words: str, fields: Sequence[str]) -> QuerySet[Row]:
    for word in _text(words).split()[:_MAX_WORDS]:
        rows = rows.filter(Q(*((f"{field}__icontains", word) for field in fields), _connector=Q.OR))
    return rows


def _text(typed: str) -> str:
    return typed[:500].replace("\0", " ")
