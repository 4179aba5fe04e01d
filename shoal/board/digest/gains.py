"""What was adopted, what was confirmed, and what only looked better."""

from collections.abc import Collection

from django.db.models import QuerySet

from shoal.apps.adoptions.models import Adoption
from shoal.apps.challenges.privacy import seen_routes
from shoal.apps.checks.models import Check
from shoal.apps.confirmations.models import Answer, Claim, Confirmation
from shoal.board import standings
from shoal.board.counts import count_of
from shoal.board.digest.window import SHOWN, InWindow, Item, Scope, Section, Window, named
from shoal.core.figures import figure
from shoal.database.prepared import Prepared
from verifiers.text import counted


def _moves(scope: Scope) -> QuerySet[Adoption]:
    return Adoption.objects.filter(benchmark=scope.benchmark, created_at__gte=scope.since)


_first_move = InWindow(lambda scope: _moves(scope).select_related("base").order_by("id")[:1])
_count_pushed = InWindow(lambda scope: count_of(scope.routes().filter(pushed_at__gte=scope.since)))


def headline(window: Window) -> str:
    benchmark = window.benchmark
    main, first = window.yardstick.main, next(iter(_first_move(window)), None)
    now = f"scores {figure(main.score)}" if main and main.score is not None else f"has {_state(main)}"
    pushed = sum(_count_pushed(window))
    work = f"{counted(pushed, 'route')} {'was' if pushed == 1 else 'were'} pushed to."
    if first is None:
        return f"Main has not moved, and {now}. {work}"
    before = benchmark.verifier.checks.filter(tree=first.base.tree, score__isnull=False).order_by("id").last()
    was = f", and scored {figure(before.score)} before" if before and main and main.score is not None else ""
    moves = benchmark.adoptions.filter(created_at__gte=window.since).values("commit").distinct().count()
    part = " on the open part" if benchmark.verifier.is_sealed and was else ""
    return f"Main moved {counted(moves, 'time')}. It {now}{part}{was}. {work}"


def _state(check: Check | None) -> str:
    return "no check yet" if check is None else f"the verdict {check.verdict}"


def adopted(window: Window) -> Section:
    rows = window.benchmark.adoptions.filter(window.by("route__author"), created_at__gte=window.since)
    ids, items = list(rows.exclude(route__is_hidden=True).order_by("-id").values_list("id", flat=True)), []
    for each in _adoptions(ids[:SHOWN]):
        who = each.maintainer or ("the server" if each.automatic else "the operator")
        score = each.evidence.score if each.evidence else None
        result = "unverified" if not each.verified else "verified" if score is None else f"scoring {figure(score)}"
        if route := each.route:
            sentence = f"{named(route)} was adopted by {who}, {result}."
            items.append(Item(sentence, route.get_absolute_url(), route.author, route.head.subject))
        else:
            items.append(Item(f"Main was pushed by {who}, {result}.", f"{window.benchmark.get_absolute_url()}main/"))
    return Section("adopted", "Adopted", len(ids), items)


@Prepared
def _adoptions(ids: Collection[int]) -> QuerySet[Adoption]:
    rows = Adoption.objects.filter(id__in=ids).order_by("-id")
    return rows.select_related("route__author", "route__head", "evidence__job", "maintainer")


@Prepared
def _confirmations(ids: Collection[int]) -> QuerySet[Confirmation]:
    rows = Confirmation.objects.filter(id__in=ids).order_by("-id")
    return rows.select_related("of__job__route__author", "of__job__commit", "rival__job__route")


def _answered(window: Window, answer: Answer) -> tuple[list[Confirmation], int]:
    """The newest, and how many there are."""
    rows = window.benchmark.verifier.confirmations.filter(answer=answer, answered_at__gte=window.since)
    rows = rows.filter(
        window.by("account"), seen_routes(window.benchmark.id, "of__job__route"), of__job__route__disqualified=""
    ).order_by("-id")
    ids = list(rows.values_list("id", flat=True))
    return _confirmations(ids[:SHOWN]), len(ids)


def _claim(asked: Confirmation, ending: str) -> Item:
    job, rival = asked.of.job, asked.rival
    what = "passed on the open part"
    if asked.claim == Claim.GAIN and rival:
        what = f"scored {figure(asked.of.score)} against {figure(rival.score)} for {asked.rival_name} at that time"
    merged = ", merged with main," if job.of_merge else ""
    words = job.route.head.subject if job.of_merge else job.commit.subject
    return Item(f"{named(job.route)}{merged} {what}. {ending}", asked.get_absolute_url(), job.route.author, words)


def confirmed(window: Window) -> Section:
    rows, count = _answered(window, Answer.CONFIRMED)
    items = [_claim(each, "That held on the sealed part.") for each in rows]
    return Section("confirmed", "Confirmed", count, items)


def looked_better(window: Window) -> Section:
    """Those that the sealed part refused, and those above main by no more than the noise."""
    benchmark, (refused, count) = window.benchmark, _answered(window, Answer.NOT_CONFIRMED)
    items = [_claim(each, each.obstacle or "The sealed part did not confirm that.") for each in refused]
    yardstick = window.yardstick
    if (main := yardstick.standing).sort_key is not None and main.head_check:
        above = window.scope.routes().filter(pushed_at__gte=window.since, sort_key__lt=main.sort_key, confirmation="")
        rows = standings.in_order(benchmark, above.filter(route__state="open").order_by("sort_key")[: 3 * SHOWN])
        gains = yardstick.versus_each([row.head_check for row in rows if row.head_check])
        for row in rows:
            if (check := row.head_check) and (gain := gains[check.id]) and gain.verdict == "tie":
                against = f"{figure(check.score)} against main's {figure(main.head_check.score)}"
                sentence = f"{named(row.route)} scored {against}, which is within the noise."
                items.append(Item(sentence, row.route.get_absolute_url(), row.route.author, row.route.head.subject))
                count += 1
    return Section("looked_better", "Looked better, and was not shown to be", count, items[:SHOWN])
