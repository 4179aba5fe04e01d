"""A disqualification follows the work, under whatever branch name. It spares whoever had that work first."""

from django.db.models import Q

from shoal.apps.adoptions.services import cancel_pending
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Provenance
from shoal.apps.routes.models import Commit, Route, judged_in, main_of
from shoal.apps.routes.services import set_repeats
from verifiers.ranking import MAIN


def follow(route: Route, first: Provenance | None) -> None:
    """Disqualify or reinstate the route as its head calls for. `first` has the earliest outputs like its own."""
    if route.is_main or route.is_hidden or (route.disqualified and not route.repeats_id):
        return
    source = _source(route, first)
    if (source and source.id) != route.repeats_id:
        set_repeats(route=route, source=source)
        if source:
            cancel_pending(route=route, message="The route was disqualified.")


def _source(route: Route, first: Provenance | None) -> Route | None:
    if not (judged := {each.id: each for each in judged_in(route.benchmark_id)}):
        return None
    for each in (route.continues_id, *((first.route_id, first.route.continues_id) if first else ())):
        if each in judged and not judged[each].stands_as_id:
            return judged[each]
    # Nor may its own person bring it back, where it was a duplicate or the outputs were first someone else's.
    if not (first and route.author) or first.route.is_main or first.route.state == Route.State.ADOPTED:
        return None
    person = route.author.person_id
    theirs = Route.objects.filter(Q(author=person) | Q(author__owner=person), id__in=judged)
    return theirs.filter(
        disqualified_at__lt=route.created_at, standing__job__provenance__fingerprint=first.fingerprint
    ).first()


def duplicate_of(route: Route) -> Route | None:
    """The earliest other route that stands on the same tree or outputs. Its maintainers can see and judge that too."""
    outputs = Provenance.objects.filter(job=route.standing.job_id).values("fingerprint")
    same = Q(head__tree=route.head.tree) | Q(standing__job__provenance__fingerprint__in=outputs)
    others = route.benchmark.routes.attempts().filter(same, disqualified="").exclude(state=Route.State.CLOSED)
    return others.exclude(id=route.id).order_by("standing__since", "id").first()


def alike(route: Route) -> Q:
    """The routes whose standing may depend on this one's."""
    made = Provenance.objects.filter(benchmark=route.benchmark_id)
    own = made.filter(Q(route=route) | Q(route__continues=route) | Q(job__links__route=route)).values("fingerprint")
    mains = made.filter(route__number=MAIN).values("fingerprint")
    jobs = made.filter(fingerprint__in=own).exclude(fingerprint__in=mains).values("job")
    return Q(id=route.id) | Q(repeats=route) | Q(continues=route) | Q(standing__job__in=jobs)


def continued_by(benchmark: Benchmark, sha: str) -> Route | None:
    """The disqualified route whose own head, then or now, this commit holds, and main does not. This reaches git."""
    if not judged_in(benchmark.id):
        return None
    routes = benchmark.routes.disqualified_by_a_maintainer().filter(stands_as=None).select_related("head", "judged")
    barred = {
        head.sha: each for each in routes for head in (each.judged, each.head) if head and _is_its_own(each, head)
    }
    brought = benchmark.repository.parents_between(main_of(benchmark).head.sha, sha) if barred else {}
    return next((each for head, each in barred.items() if head in brought), None)


def continuing(route: Route) -> list[str]:
    """The other branches that hold the route's own head, unless main does. This reaches git."""
    branches = route.benchmark.repository.branches_holding(route.head.sha) if _is_its_own(route, route.head) else []
    return [] if main_of(route.benchmark).branch in branches else [each for each in branches if each != route.branch]


def _is_its_own(route: Route, head: Commit) -> bool:
    """Not where it merely stands on another person's commit."""
    first = head.first_route
    return first is not None and (first.author and first.author.person_id) == (route.author and route.author.person_id)
