"""Adoption by the server itself, where benchmark.toml allows it, so that agents can build on each other overnight."""

from django.db.models import Exists, OuterRef, QuerySet

from shoal.apps.adoptions import services as adoptions
from shoal.apps.adoptions.models import Merge
from shoal.apps.benchmarks.models import Benchmark
from shoal.board import standings
from shoal.board.against_main import Yardstick
from shoal.board.models import Stage, Standing
from shoal.flow import merges
from shoal.flow.advancing import step

# The best few are compared with main. One that is far down the list is unlikely to win where they did not.
_CONSIDERED = 20


def adopting() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(is_closed=False, document__adopt_automatically=True)


def adopt_the_best(benchmark: Benchmark) -> None:
    """Ask for the best route that is better than main to be merged, unless a merge is under way."""
    # Upkeep asks all the time, and mostly in vain. That must not hold the benchmark's lock.
    if _best(benchmark) is None:
        return
    with step(benchmark.id) as benchmark:
        best = _best(benchmark) if benchmark.spec.adopt_automatically and not benchmark.is_closed else None
        if best:
            adoptions.request_merge(actor=None, route=best.route, reason="")
    if best:
        merges.proceed(benchmark)


def _best(benchmark: Benchmark) -> Standing | None:
    main = standings.of_main(benchmark)
    if main.sort_key is None or adoptions.pending_merges().filter(benchmark=benchmark).exists():
        return None
    # A head that was refused or withdrawn once is left to people, and so is a route whose pull request is withdrawn.
    tried = Merge.objects.filter(route=OuterRef("route"), head=OuterRef("route__head"))
    candidates = list(
        standings.listed(benchmark, *standings.RESULT)
        .order_by("sort_key", "since")
        .filter(~Exists(tried), stage=Stage.VERIFIED, sort_key__lt=main.sort_key, route__conflicts=[])
        .exclude(route__pull_request__withdrawn_at__isnull=False)
        .filter(same_as=0, head_check__flags=[], head_check__uploaded=False)[:_CONSIDERED]
    )
    versus = Yardstick(benchmark).versus_each([each.head_check for each in candidates if each.head_check])
    return next((each for each in candidates if (v := versus[each.head_check_id or 0]) and v.verdict == "better"), None)
