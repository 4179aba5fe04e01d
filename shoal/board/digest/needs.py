"""What waits for a person now, however long ago it began to."""

from collections.abc import Iterator

from django.db.models import Max

from shoal.apps.adoptions.services import pending_merges
from shoal.apps.checks.services import unanswered_errors
from shoal.apps.confirmations.models import Answer
from shoal.apps.jobs import queue
from shoal.apps.rounds import services as rounds
from shoal.apps.rounds.models import WENT_WRONG
from shoal.board import search, standings
from shoal.board.digest.window import SHOWN, Item, Section, Window, named
from shoal.board.models import Stage
from shoal.core.figures import figure
from shoal.recovery.leases import State
from verifiers.text import counted, some

_IN_A_ROW = 3


def needs_a_person(window: Window) -> Section:
    items = [*_routes(window), *_machines(window), *_agents(window)]
    return Section("needs_a_person", "Needs a person", len(items), items[: 2 * SHOWN])


def _routes(window: Window) -> Iterator[Item]:
    benchmark, yardstick = window.benchmark, window.yardstick
    ready = window.scope.routes().filter(stage=Stage.VERIFIED)
    ready = ready.exclude(route__in=pending_merges().values("route"))
    bar = yardstick.standing.sort_key
    ahead = ready if bar is None else ready.filter(sort_key__lt=bar)
    rows = standings.in_order(
        benchmark,
        ahead.filter(same_as=0).exclude(confirmation=Answer.NOT_CONFIRMED).order_by("sort_key", "route")[:SHOWN],
    )
    gains, told = yardstick.versus_each([row.head_check for row in rows if row.head_check]), []
    for row in rows:
        check, route = row.head_check, row.route
        if check is None or (
            (gain := gains[check.id]) and gain.verdict != "better" and row.confirmation != Answer.CONFIRMED
        ):
            continue
        result = "passes" if check.score is None or bar is None else f"scores {figure(check.score)}, ahead of main"
        result += ", and is confirmed" * (row.confirmation == Answer.CONFIRMED)
        result += ", and is being confirmed" * (row.confirmation == Answer.PENDING)
        step = "It conflicts with main, so its author must merge." if route.conflicts else "A maintainer can adopt it."
        told.append(route.id)
        yield Item(f"{named(route)} {result}. {step}", route.get_absolute_url(), route.author, route.head.subject)
    if count := search.proposed(ready).exclude(route__in=told).count():
        sentence = f"{counted(count, 'other pull request' if told else 'pull request')} could be reviewed."
        yield Item(sentence, f"{benchmark.get_absolute_url()}routes/?proposed=1")


def _machines(window: Window) -> Iterator[Item]:
    benchmark = window.benchmark
    if last := (errors := unanswered_errors(benchmark)).first():
        yield Item(f"The verifier gave no verdict in {counted(errors.count(), 'check')}.", last.get_absolute_url())
    queued = benchmark.jobs.filter(window.by("route__author"), state=State.QUEUED, route__is_hidden=False)
    if (oldest := queued.order_by("id").first()) and (why := queue.waiting(oldest)) and why.reason != "turn":
        sentence = f"{counted(count := queued.count(), 'job')} {'is' if count == 1 else 'are'} queued. The oldest:"
        yield Item(sentence, oldest.get_absolute_url(), words=why.sentence)


def _agents(window: Window) -> Iterator[Item]:
    rows = rounds.listed(window.benchmark).filter(window.by("agent"), started_at__gte=window.since)
    last_good = dict(rows.filter(ending="finished").values_list("agent").annotate(last=Max("id")))
    failures: dict[str, list[int]] = {}
    for number, agent, name in (
        rows.filter(ending__in=WENT_WRONG).order_by("id").values_list("id", "agent", "agent__name")
    ):
        if number > last_good.get(agent, 0):
            failures.setdefault(name, []).append(number)
    if stuck := {name: numbers for name, numbers in failures.items() if len(numbers) >= _IN_A_ROW}:
        last_round = max(numbers[-1] for numbers in stuck.values())
        sentence = (
            f"At least the last {_IN_A_ROW} rounds of {some(sorted(stuck))} went wrong. A transcript may say why."
        )
        yield Item(sentence, f"{window.benchmark.get_absolute_url()}rounds/{last_round}/")
