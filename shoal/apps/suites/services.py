import re
from collections.abc import Sequence

from django.db import transaction

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import EventType
from shoal.apps.activity.services import change, record
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_maintainer
from shoal.apps.suites.models import Suite
from shoal.core.errors import Conflict, Refusal
from shoal.core.limits import clean_title
from verifiers.text import quoted

MOST_BENCHMARKS = 20


@change()
def create(*, actor: Account, slug: str, title: str, benchmarks: Sequence[Benchmark]) -> Suite:
    """It spends each benchmark's computing, so it takes a maintainer of them all."""
    for each in benchmarks:
        require_maintainer(actor, each, "put it in a suite")
    if not 2 <= len({each.id for each in benchmarks}) == len(benchmarks) <= MOST_BENCHMARKS:
        raise Refusal(f"A suite has 2 to {MOST_BENCHMARKS} different benchmarks.")
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", slug):
        raise Refusal(f"{quoted(slug)} must be 1 to 64 lower-case letters, digits and hyphens, no hyphen first.")
    home = lock(benchmarks[0].id)
    for each in benchmarks:
        if obstacle := obstacle_to(each, home):
            raise Conflict(obstacle, code="no_suite")
    suite, is_new = Suite.objects.get_or_create(slug=slug, defaults={"title": clean_title(title or slug)})
    if not is_new:
        raise Conflict(f"There is a suite named {slug}.", code="name_taken")
    for each in benchmarks:
        suite.members.create(benchmark=each)
    record(
        EventType.BENCHMARK_UPDATED, home, f"{actor.name} made {home.slug} the home of the suite {slug}", actor=actor
    )
    return suite


def obstacle_to(benchmark: Benchmark, home: Benchmark) -> str:
    """Why the home's methods cannot run there. Empty if they can."""
    if not benchmark.spec.verifier.score:
        return f"{benchmark.slug} is a gate, and has no score to rank by."
    if private := next((each for each in (home, benchmark) if each.routes_are_private), None):
        return f"The routes of {private.slug} are private, and a suite's table would show them."
    if benchmark.spec.job.run != home.spec.job.run:
        runs = " and ".join(f"{each.slug} runs {quoted(each.spec.job.run)}" for each in (home, benchmark))
        return f"One method must run on all, but {runs}."
    return ""


@transaction.atomic
def delete(*, actor: Account, suite: Suite) -> None:
    """The routes that it made stay on their boards."""
    require_maintainer(actor, suite.benchmarks[0], "delete its suite")
    suite.delete()
