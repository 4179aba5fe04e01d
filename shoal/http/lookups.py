"""From the parts of an address to a row, or a 404 that says what is missing."""

from typing import TypeVar

from django.core.cache import cache
from django.db.models import Model, Q, QuerySet
from django.http import Http404

from shoal.apps.accounts.models import Account
from shoal.apps.adoptions.models import PullRequest, PullRequestComment
from shoal.apps.assets.models import Asset
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy, terms
from shoal.apps.challenges.privacy import seen_routes
from shoal.apps.checks.models import Check
from shoal.apps.issues.models import Issue, IssueComment
from shoal.apps.jobs.models import Job, JobLink
from shoal.apps.notes.models import Note
from shoal.apps.rounds import services as rounds
from shoal.apps.rounds.models import Round
from shoal.apps.routes.models import Route, main_of
from shoal.apps.runners.models import Runner
from shoal.apps.suites.models import Suite
from shoal.board import standings
from shoal.board.models import Standing
from shoal.board.ranking import ranking_of
from shoal.database.prepared import Prepared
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
    if "\0" in slug or (found := _benchmark.first(slug)) is None:
        raise Http404(f"There is no benchmark named {slug}.")
    return privacy.noted(found)


@Prepared
def _benchmark(slug: str) -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(slug=slug).select_related("current")


def benchmark_id(slug: str) -> int:
    """A benchmark is never renamed or deleted, so each process asks once."""
    if (number := cache.get(key := f"benchmark:{slug[:100]}")) is None:
        cache.set(key, number := benchmark(slug).id, timeout=None)
    return int(number)


def issue(slug: str, number: int) -> Issue:
    return one(benchmark(slug).issues.filter(number=number, is_hidden=False), f"issue #{number} in {slug}")


def route(slug: str, number: int) -> Route:
    of = benchmark(slug)
    return one(
        of.routes.attempts().filter(seen_routes(of.id), number=number, is_hidden=False), _what("route", number, of)
    )


def pull_request(slug: str, number: int) -> PullRequest:
    return one(PullRequest.objects.filter(route=route(slug, number)), f"pull request for route {number}")


def issue_comment(slug: str, number: int, comment: int) -> IssueComment:
    return one(issue(slug, number).comments.filter(id=comment), f"comment {comment} on issue #{number}")


def route_comment(slug: str, number: int, comment: int) -> PullRequestComment:
    return one(pull_request(slug, number).comments.filter(id=comment), f"comment {comment} on route {number}")


def pair(of: Benchmark, a: str, b: str) -> tuple[Standing, Standing]:
    """Two routes to compare. By default the best one, and main; or its closest rival, where main holds its result."""
    ranking = ranking_of(of)
    seen = standings.seen_among(of, ranking)
    first = _standing(of, a or next((str(each.route) for each in seen if each.is_own), "0"))
    own = next((each.outputs for each in ranking.among([first.route.number])), None)
    is_mains = first.is_main or any(each.outputs == own for each in ranking.among([0]))
    rival = next((each.route for each in seen if each.outputs != own), 0) if is_mains else 0
    return first, _standing(of, b or str(rival))


def _standing(of: Benchmark, name: str) -> Standing:
    """By its route's number, where main is 0, or else by the newest route of that branch."""
    is_number = name.isascii() and name.isdigit() and len(name) < 10
    wanted: dict[str, int | str]
    wanted = {"route__number": int(name)} if is_number else {"route__branch": name.replace("\0", " ")}
    shown = standings.whole(standings.listed(of)).filter(seen_routes(of.id, "route"), route__is_hidden=False)
    return one(shown.filter(**wanted).order_by("-route"), f"route {clipped(name)} in {of.slug}")


def sealed_benchmark(slug: str) -> Benchmark:
    if not (found := benchmark(slug)).verifier.is_sealed:
        raise Http404(f"{slug} has no sealed part.")
    return found


def job(slug: str, number: int) -> Job:
    of = benchmark(slug)
    ways = "links__route", "reseeding__of__job__links__route"
    shown = Q(*(Q(seen_routes(of.id, way), **{f"{way}__is_hidden": False}) for way in ways), _connector=Q.OR)
    return one(of.jobs.filter(shown, id=number), _what("job", number, of))


def job_with_data(slug: str, number: int) -> Job:
    """For its log or its outputs, which may hold the benchmark's data."""
    terms.require_accepted(privacy.reader(), (found := job(slug, number)).benchmark)
    return found


def jobs(of: Benchmark) -> QuerySet[Job]:
    seen = seen_routes(of.id, "route")
    return (
        of.jobs.filter(id__in=JobLink.objects.filter(seen, route__benchmark=of).values("job"))
        if seen
        else of.jobs.all()
    )


def check(slug: str, number: int) -> Check:
    return one(checks(of := benchmark(slug)).filter(id=number), _what("check", number, of))


def checks(of: Benchmark, **more: object) -> QuerySet[Check]:
    """A hidden route's are left out, as their problems may quote an output."""
    return of.checks.filter(seen_routes(of.id, "job__links__route"), job__links__route__is_hidden=False, **more)


def assets(of: Benchmark) -> QuerySet[Asset]:
    seen = privacy.assets_in(of, privacy.circle_in(of.id))
    return of.assets.filter(seen, added_by__is_hidden=False).select_related("added_by")


def _what(noun: str, number: int, of: Benchmark) -> str:
    private = " that you may see. Routes are private to their teams until it closes" * of.routes_are_private
    return f"{noun} {number} in {of.slug}{private}"


def suite(slug: str) -> Suite:
    return one(Suite.objects.filter(slug=slug), f"suite named {slug}")


def runner(name: str) -> Runner:
    return one(Runner.objects.filter(name__iexact=name), f"runner {name}")


def note(slug: str, number: int) -> Note:
    of = benchmark(slug)
    seen = of.notes.filter(privacy.seen_authors(of.id, "author"), author__is_hidden=False)
    return one(seen.filter(id=number), _what("note", number, of))


def round(slug: str, number: int) -> Round:
    return one(rounds.listed(benchmark(slug)).filter(id=number), f"round {number} in {slug}")


def route_or_main(slug: str, number: int) -> Route:
    return route(slug, number) if number else main_of(benchmark(slug))
