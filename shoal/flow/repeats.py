"""A disqualification follows the work, under whatever branch name. It spares whoever had that work first."""

from django.db.models import Q

from shoal.adoptions.services import cancel_pending
from shoal.benchmarks.models import Benchmark
from shoal.checks.models import Fingerprint
from shoal.jobs.models import Job
from shoal.routes.models import MAIN_NUMBER, Route, main_of
from shoal.routes.services import set_repeats


def follow(route: Route, job: Job | None, first: Fingerprint | None) -> None:
    """Disqualify or reinstate the route as its head calls for. `first` has the earliest outputs like its job's."""
    if route.is_main or route.is_hidden or (route.disqualified and not route.repeats_id):
        return
    source = _source(route, job, first)
    if (source and source.id) != route.repeats_id:
        set_repeats(route=route, source=source)
        if source:
            cancel_pending(route=route, message="The route was disqualified.")


def _source(route: Route, job: Job | None, first: Fingerprint | None) -> Route | None:
    if not (barred := route.benchmark.routes.disqualified_by_a_maintainer().in_bulk()):
        return None
    sources = [route.continues_id, *((first.route_id, first.route.continues_id) if first else ())]
    if found := next((barred[each] for each in sources if each in barred), None):
        return found
    # A person's other branches go with the one that was judged, even if the outputs were first someone else's.
    if not (job and first and route.author) or first.route.is_main or first.route.state == Route.State.ADOPTED:
        return None
    person = route.author.person_id
    theirs = Route.objects.filter(Q(author=person) | Q(author__owner=person), id__in=barred)
    return theirs.filter(standing__job__fingerprints__value__in=job.fingerprints.values("value")).first()


def alike(route: Route) -> Q:
    """The routes whose standing may depend on this one's."""
    prints = Fingerprint.objects.filter(benchmark=route.benchmark_id)
    own = prints.filter(Q(route=route) | Q(route__continues=route) | Q(job__links__route=route)).values("value")
    mains = prints.filter(route__number=MAIN_NUMBER).values("value")
    jobs = prints.filter(value__in=own).exclude(value__in=mains).values("job")
    return Q(id=route.id) | Q(repeats=route) | Q(continues=route) | Q(standing__job__in=jobs)


def continued_by(benchmark: Benchmark, sha: str) -> Route | None:
    """The disqualified route whose own head this commit holds, and main does not. This reaches git."""
    barred = [
        each for each in benchmark.routes.disqualified_by_a_maintainer().select_related("head") if _is_its_own(each)
    ]
    brought = benchmark.repository.parents_between(main_of(benchmark).head.sha, sha) if barred else {}
    return next((each for each in barred if each.head.sha in brought), None)


def continuing(route: Route) -> list[str]:
    """The other branches that hold the route's own head, unless main does. This reaches git."""
    branches = route.benchmark.repository.branches_holding(route.head.sha) if _is_its_own(route) else []
    return [] if main_of(route.benchmark).branch in branches else [each for each in branches if each != route.branch]


def _is_its_own(route: Route) -> bool:
    """Not where it merely stands on another person's commit."""
    first = route.head.first_route
    return first is not None and (first.author and first.author.person_id) == (route.author and route.author.person_id)
