"""What is pushed to a suite's home becomes its author's route on each other benchmark, and runs there."""

from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import teams, terms
from shoal.apps.routes import services as routes
from shoal.apps.routes.commits import stored_commit
from shoal.apps.routes.models import Commit, Route, main_of
from shoal.apps.suites.models import Suite
from shoal.apps.suites.services import obstacle_to
from shoal.flow.advancing import advance, step
from shoal.git.repository import KEPT

_AT_ONCE = 20


def tend(suite: Suite) -> bool:
    """Return whether more may be left."""
    home, *others = suite.benchmarks
    more = False
    for member in (each for each in others if each.status != "closed" and not obstacle_to(each, home)):
        _close_stale(home, member)
        for count, (source, commit) in enumerate(_lacking(suite, home, member), 1):
            member.repository.take_from(home.repository, {KEPT + commit.sha: commit.sha})
            head = stored_commit(member, commit.sha, commit.method)
            with step(member.id) as locked:
                if locked.status != "closed":
                    advance(routes.record_copy(benchmark=locked, source=source, head=head), locked)
            if count == _AT_ONCE:
                more = True
                break
    return more


def _lacking(suite: Suite, home: Benchmark, member: Benchmark) -> Iterator[tuple[Route, Commit]]:
    main, standing = main_of(home), member.routes.filter(disqualified="").exclude(state=Route.State.CLOSED)
    copies = member.routes.filter(state=Route.State.OPEN)
    sources = home.routes.attempts().filter(
        ~Exists(copies.filter(copy_of=OuterRef("id"), head__sha=OuterRef("head__sha"))),
        pushed_at__gte=suite.created_at,
        wants_job=True,
        disqualified="",
        is_hidden=False,
        author__is_suspended=False,
        copy_of=None,
    )
    admitted: dict[int, bool] = {}
    for source in sources.exclude(state=Route.State.CLOSED).select_related("head", "author").order_by("pushed_at"):
        assert source.author is not None
        if (person := source.author.person_id) not in admitted:
            admitted[person] = terms.has_accepted(source.author, member) and teams.is_entrant(source.author, member)
        if admitted[person]:
            yield source, source.head
    for commit in main.head.as_each_method():
        is_copied = copies.filter(copy_of=main, head__sha=commit.sha, head__method=commit.method)
        if not (standing.filter(head__tree=commit.tree).exists() or is_copied.exists()):
            yield main, commit


def _close_stale(home: Benchmark, member: Benchmark) -> None:
    main = main_of(home)
    gone = Q(copy_of__state=Route.State.CLOSED) | Q(copy_of__disqualified__gt="") | Q(copy_of__is_hidden=True)
    gone |= Q(copy_of=main) & ~Q(head__method__in=main.head.trees)
    for route in member.routes.filter(gone, copy_of__benchmark=home, state=Route.State.OPEN):
        with step(member.id) as locked:
            routes.close_copy(route)
            advance(route, locked)
