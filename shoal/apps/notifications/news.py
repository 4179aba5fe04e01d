"""What a stretch of the log holds for one person.

A route is spoken of only to its author, that agent's owner and the benchmark's maintainers, who may see it even where
routes are private. Each line is made from the rows as they are now, and what was hidden or withdrawn since is left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import Event, EventType, HiddenEvent
from shoal.apps.adoptions.models import PullRequestComment
from shoal.apps.adoptions.services import pending_merges
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.notifications.models import Subscription
from shoal.apps.routes.models import Route
from verifiers.text import counted, some

# Of each section. The rest is only counted.
LISTED = 15
_VERDICTS = {"passed": "passed", "failed": "failed", "invalid": "is invalid", "error": "got no verdict"}
_ANSWERS = {"confirmed": "The sealed part confirmed it.", "not_confirmed": "The sealed part did not confirm it."}


@dataclass(frozen=True)
class Item:
    sentence: str
    path: str


@dataclass(frozen=True)
class Section:
    title: str
    # Such as "3 verdicts". Only Shoal's own words.
    tally: str
    items: list[Item]
    unlisted: int


@dataclass
class _Thread:
    """The comments on one issue or route."""

    count: int = 0
    authors: set[str] = field(default_factory=set)


def gather(subscription: Subscription, *, until: int) -> list[Section]:
    """The events after its cursor, up to and including `until`."""
    person = subscription.account
    events = Event.objects.filter(id__gt=subscription.cursor, id__lte=until).order_by("id")
    events = events.exclude(Exists(HiddenEvent.objects.filter(event=OuterRef("id"))))
    wanted = {_reviews: subscription.reviews, _comments: subscription.comments, _verdicts: subscription.verdicts}
    return [section for make, is_wanted in wanted.items() if is_wanted and (section := make(person, events)).items]


def _reviews(person: Account, events: QuerySet[Event]) -> Section:
    waiting = _routes().filter(benchmark__maintainers=person, state=Route.State.OPEN, disqualified="")
    waiting = waiting.filter(pull_request__isnull=False, pull_request__withdrawn_at=None)
    waiting = waiting.exclude(id__in=pending_merges().values("route"))
    opened = events.filter(type=EventType.PULL_REQUEST_OPENED).exclude(actor=person)
    ids = list(dict.fromkeys(number for number, _ in _about(opened, waiting, "route")))
    items = [
        Item(f"{_named(route)}: {route.pull_request.title}", route.get_absolute_url()) for route in _load(ids[:LISTED])
    ]
    return Section("Waiting for your review", f"{counted(len(ids), 'review')} waiting", items, len(ids) - len(items))


def _comments(person: Account, events: QuerySet[Event]) -> Section:
    events = events.exclude(actor=person)
    joined = Q(id__in=IssueComment.objects.filter(author=person).values("issue"))
    issues = Issue.objects.filter(_of(person, "author") | _of(person, "claimant") | joined, is_hidden=False)
    routes = _routes().filter(_of(person, "author") | Q(benchmark__in=person.maintained.all()))
    on_issues = _threads(_about(events.filter(type=EventType.ISSUE_COMMENTED), issues, "issue"), IssueComment)
    commented = events.filter(type=EventType.PULL_REQUEST_COMMENTED)
    on_routes = _threads(_about(commented, routes, "route"), PullRequestComment)

    def item(name: str, path: str, thread: _Thread) -> Item:
        return Item(f"{name}: {counted(thread.count, 'comment')} by {some(sorted(thread.authors))}", path)

    items = [item(_named(each), each.get_absolute_url(), on_routes[each.id]) for each in _load([*on_routes][:LISTED])]
    listed = Issue.objects.filter(id__in=[*on_issues][: LISTED - len(items)]).select_related("benchmark")
    for each in listed.order_by("id"):
        name = f"{each.benchmark.slug}, issue #{each.number} ({each.title})"
        items.append(item(name, each.get_absolute_url(), on_issues[each.id]))
    total = sum(thread.count for thread in (*on_issues.values(), *on_routes.values()))
    return Section("Comments", counted(total, "comment"), items, len(on_issues) + len(on_routes) - len(items))


def _verdicts(person: Account, events: QuerySet[Event]) -> Section:
    """Of each route, the latest. Those that passed come first, and the newest before the older."""
    told = events.filter(type__in=[EventType.CHECK_FINISHED, EventType.CONFIRMATION_FINISHED])
    latest: dict[int, dict[str, Any]] = {}
    total = 0
    for number, data in _about(told, _routes().filter(_of(person, "author")), "route"):
        earlier = latest.pop(number, {})
        latest[number] = earlier | data if earlier.get("check") == data.get("check") else data
        total += 1
    newest_first = reversed(latest)
    ids = sorted(newest_first, key=lambda number: latest[number].get("verdict", "passed") != "passed")
    items = [
        Item(f"{_named(route)}: {_outcome(latest[route.id])}", route.get_absolute_url())
        for route in _load(ids[:LISTED])
    ]
    return Section("Verdicts, the latest of each route", counted(total, "verdict"), items, len(ids) - len(items))


def _outcome(data: dict[str, Any]) -> str:
    sentences = []
    if verdict := _VERDICTS.get(data.get("verdict", "")):
        score = "" if data.get("score") is None else f" with {data['score']:.4g}"
        sentences.append(f"{'Its merge with main' if data.get('of_merge') else 'It'} {verdict}{score}.")
    return " ".join([*sentences, _ANSWERS.get(data.get("confirmation") or "", "")]).strip()


def _about(events: QuerySet[Event], rows: QuerySet[Any], kind: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """For each event on the timeline of one of these routes or issues: that row's id, and the event's data."""
    subject = rows.filter(benchmark_id=OuterRef("benchmark_id"), number=OuterRef(kind)).values("id")[:1]
    found = events.annotate(subject=Subquery(subject)).filter(subject__isnull=False)
    return found.values_list("subject", "data").iterator()


def _threads(
    told: Iterator[tuple[int, dict[str, Any]]], model: type[IssueComment] | type[PullRequestComment]
) -> dict[int, _Thread]:
    subjects = {data["comment"]: subject for subject, data in told}
    standing = model.objects.filter(withdrawn_at=None, author__is_hidden=False).select_related("author")
    threads: dict[int, _Thread] = {}
    for number, comment in sorted(standing.only("author__name").in_bulk(subjects).items()):
        thread = threads.setdefault(subjects[number], _Thread())
        thread.count += 1
        thread.authors.add(comment.author.name)
    return threads


def _routes() -> QuerySet[Route]:
    return Route.objects.attempts().filter(is_hidden=False)


def _of(person: Account, role: str) -> Q:
    return Q(**{role: person}) | Q(**{f"{role}__owner": person})


def _load(ids: list[int]) -> list[Route]:
    found = Route.objects.select_related("benchmark", "author", "pull_request").in_bulk(ids)
    return [found[number] for number in ids]


def _named(route: Route) -> str:
    by = f" by {route.author.name}" if route.author else ""
    return f"{route.benchmark.slug}, route {route.number} ({route.branch}{by})"
