"""From the parts of an address to a row, or a 404 that says what is missing."""

from typing import TypeVar

from django.core.cache import cache
from django.db.models import Model, Q, QuerySet
from django.http import Http404

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.jobs.models import Job
from shoal.apps.notes.models import Note
from shoal.apps.rounds import services as rounds
from shoal.apps.rounds.models import Round
from shoal.apps.routes.models import Route, main_of
from shoal.apps.runners.models import Runner
from shoal.board import standings
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from verifiers.text import clipped

Row = TypeVar("Row", bound=Model)


def one(rows: QuerySet[Row], what: str) -> Row:
    row = rows.first()
    if row is None:
        raise Http404(f"There is no {what}.")
    return row


def account(name: str) -> Account:
    return one(
        Account.objects.filter(name__iexact=name, is_hidden=False).select_related("owner"), f"account named {name}"
    )


def benchmark(slug: str) -> Benchmark:
    return one(Benchmark.objects.filter(slug=slug).select_related("current"), f"benchmark named {slug}")


def benchmark_id(slug: str) -> int:
    """A benchmark is never renamed or deleted, so each process asks once."""
    if (number := cache.get(key := f"benchmark:{slug[:100]}")) is None:
        cache.set(key, number := benchmark(slug).id, timeout=None)
    return int(number)


def issue(slug: str, number: int) -> Issue:
    return one(benchmark(slug).issues.filter(number=number, is_hidden=False), f"issue #{number} in {slug}")


def route(slug: str, number: int) -> Route:
    return one(benchmark(slug).routes.attempts().filter(number=number, is_hidden=False), f"route {number} in {slug}")


def pull_request(slug: str, number: int) -> PullRequest:
    return one(PullRequest.objects.filter(route=route(slug, number)), f"pull request for route {number}")


def issue_comment(slug: str, number: int, comment: int) -> IssueComment:
    return one(issue(slug, number).comments.filter(id=comment), f"comment {comment} on issue #{number}")


def route_comment(slug: str, number: int, comment: int) -> PullRequestComment:
    return one(pull_request(slug, number).comments.filter(id=comment), f"comment {comment} on route {number}")


def pair(of: Benchmark, a: str, b: str) -> tuple[Standing, Standing]:
    """Two routes to compare. By default the best one, and main; or its closest rival, where main holds its result."""
    ranking = ranking_of(of)
    first = _standing(of, a or str(ranking.routes[0].route if ranking.routes else 0))
    own = next((each.outputs for each in ranking.entries if each.route == first.route.number), None)
    others = [each.route for each in ranking.entries if each.outputs != own] if not b else []
    is_mains = first.is_main or any(each.route == 0 and each.outputs == own for each in ranking.entries)
    return first, _standing(of, b or str(others[0] if is_mains and others else 0))


def _standing(of: Benchmark, name: str) -> Standing:
    """By its route's number, where main is 0, or else by the newest route of that branch."""
    is_number = name.isascii() and name.isdigit() and len(name) < 10
    wanted: dict[str, int | str]
    wanted = {"route__number": int(name)} if is_number else {"route__branch": name.replace("\0", " ")}
    shown = standings.whole(standings.listed(of)).filter(route__is_hidden=False)
    return one(shown.filter(**wanted).order_by("-route"), f"route {clipped(name)} in {of.slug}")


def sealed_benchmark(slug: str) -> Benchmark:
    if not (found := benchmark(slug)).verifier.is_sealed:
        raise Http404(f"{slug} has no sealed part.")
    return found


def job(slug: str, number: int) -> Job:
    shown = Q(links__route__is_hidden=False) | Q(reseeding__of__job__links__route__is_hidden=False)
    return one(benchmark(slug).jobs.filter(shown, id=number), f"job {number} in {slug}")


def check(slug: str, number: int) -> Check:
    return one(
        benchmark(slug).checks.filter(id=number, job__links__route__is_hidden=False), f"check {number} in {slug}"
    )


def runner(name: str) -> Runner:
    return one(Runner.objects.filter(name__iexact=name), f"runner {name}")


def note(slug: str, number: int) -> Note:
    return one(benchmark(slug).notes.filter(id=number, author__is_hidden=False), f"note {number} in {slug}")


def round(slug: str, number: int) -> Round:
    return one(rounds.listed(benchmark(slug)).filter(id=number), f"round {number} in {slug}")


def route_or_main(slug: str, number: int) -> Route:
    return route(slug, number) if number else main_of(benchmark(slug))
