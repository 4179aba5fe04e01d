"""Narrowing lists, in the same way for pages and the API."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeVar

from django.db.models import Model, Q, QuerySet

from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.routes.models import Route
from shoal.board import standings
from shoal.board.models import Standing

Row = TypeVar("Row", bound=Model)

_MAX_WORDS = 12


class Also(NamedTuple):
    """Other rows whose text counts as that of the row which their `owner` field names."""

    rows: QuerySet[Any]
    owner: str
    fields: Sequence[str]


def benchmarks(q: str = "") -> QuerySet[Benchmark]:
    return _with_words(Benchmark.objects.all(), q, ["slug", "title", "summary"])


def issues(benchmark: Benchmark, *, q: str = "", author: str = "", state: str = "") -> QuerySet[Issue]:
    """An author is whoever opened the issue or last claimed it. `#12` finds issue 12, whatever else is asked."""
    rows = benchmark.issues.filter(is_hidden=False).select_related("author", "claimant")
    if q.strip().startswith("#") and (number := q.strip()[1:]).isascii() and number.isdigit():
        return rows.filter(number=int(number[:18]))
    if author:
        rows = rows.filter(by("author", author) | by("claimant", author))
    return _with_words(
        rows.filter(state=_text(state)) if state else rows,
        q,
        ["title", "body"],
        Also(IssueComment.objects.filter(issue__benchmark=benchmark), "issue", ["body"]),
    )


def routes(benchmark: Benchmark, *, q: str = "", author: str = "", stage: str = "") -> QuerySet[Standing]:
    rows = standings.of_routes(benchmark)
    if author:
        rows = rows.filter(by("route__author", author))
    if stage:
        rows = rows.filter(stage=_text(stage))
    proposals = Also(PullRequest.objects.filter(route__benchmark=benchmark), "route", ["title", "body"])
    remarks = PullRequestComment.objects.filter(pull_request__route__benchmark=benchmark)
    return _with_words(
        rows, q, ["route__branch", "route__head__subject"], proposals, Also(remarks, "pull_request__route", ["body"])
    )


def proposed(rows: QuerySet[Standing], wanted: bool = True) -> QuerySet[Standing]:
    """Those that have an open pull request, or those that have none."""
    has_one = Q(route__in=PullRequest.objects.filter(route__state=Route.State.OPEN, withdrawn_at=None).values("route"))
    return rows.filter(has_one if wanted else ~has_one)


def by(field: str, name: str) -> Q:
    """A person's name also finds their agents' work."""
    name = _text(name).strip().removeprefix("@")
    return Q(**{f"{field}__name__iexact": name}) | Q(**{f"{field}__owner__name__iexact": name})


def _with_words(rows: QuerySet[Row], words: str, fields: Sequence[str], *also: Also) -> QuerySet[Row]:
    for word in _text(words).split()[:_MAX_WORDS]:
        elsewhere = (Q(pk__in=each.rows.filter(_holding(word, each.fields)).values(each.owner)) for each in also)
        rows = rows.filter(Q(_holding(word, fields), *elsewhere, _connector=Q.OR))
    return rows


def _holding(word: str, fields: Sequence[str]) -> Q:
    """SQLite ignores the case of ASCII alone, and PostgreSQL as its locale says. So other letters are spelled out."""
    spelled_out = "".join(map(_spellings, re.findall("[sS]{2}|.", unicodedata.normalize("NFC", word))))
    lookup, value = ("icontains", word) if word.isascii() and "ss" not in word.lower() else ("regex", spelled_out)
    return Q(*((f"{field}__{lookup}", value) for field in fields), _connector=Q.OR)


def _spellings(letter: str) -> str:
    if letter.casefold() == "ss":
        return "(?:[sS][sS]|ß|ẞ)"
    # After another letter, a Greek sigma takes its final form.
    cases = {letter, letter.upper(), letter.lower(), letter.casefold(), f"A{letter.upper()}".lower()[1:]}
    forms = {
        form for each in cases for form in (unicodedata.normalize("NFC", each), unicodedata.normalize("NFD", each))
    }
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


def _text(typed: str) -> str:
    return typed[:500].replace("\0", " ")
