"""Adoption by the server itself, where benchmark.toml allows it, so that agents can build on each other overnight."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from shoal.apps.adoptions import services as adoptions
from shoal.apps.adoptions.models import Merge
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Check
from shoal.apps.confirmations import answers
from shoal.apps.confirmations.models import Answer
from shoal.board import standings
from shoal.board.against_main import Yardstick
from shoal.board.models import Stage, Standing
from shoal.database.prepared import Prepared
from shoal.flow import confirming, merges
from shoal.flow.advancing import step

# The best few are compared with main. One that is far down the list is unlikely to win where they did not.
_CONSIDERED = 20


@Prepared
def adopting() -> QuerySet[Benchmark]:
    return Benchmark.objects.filter(is_closed=False, document__adopt_automatically=True)


def adopt_the_best(benchmark: Benchmark) -> None:
    """Ask for the best route whose gain over main may be confirmed to be merged, unless a merge is under way."""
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
    if not benchmark.verifier.confirms_gains:
        return None
    yardstick = Yardstick(benchmark)
    # The answer to an account's question may refuse its next route too, or make it needless.
    asking = answers.accounts_waiting(benchmark.verifier)
    if yardstick.best.sort_key is None or adoptions.pending_merges().filter(benchmark=benchmark).exists():
        return None
    # A head that was refused or withdrawn once is left to people, and so is a route whose pull request is withdrawn.
    tried = Merge.objects.filter(route=OuterRef("route"), head=OuterRef("route__head"))
    ahead = Q(sort_key__lt=yardstick.best.sort_key)
    for method, held in yardstick.held.items():
        ahead |= Q() if held.sort_key is None else Q(method=method, sort_key__lt=held.sort_key)
    candidates = list(
        standings.listed(benchmark, *standings.RESULT)
        .order_by("sort_key", "since")
        .filter(ahead, ~Exists(tried), stage=Stage.VERIFIED, is_main=False, route__conflicts=[])
        .exclude(route__pull_request__withdrawn_at__isnull=False)
        .exclude(
            Q(confirmation__in=[Answer.PENDING, Answer.NOT_CONFIRMED]) | Q(confirmation="", route__author__in=asking)
        )
        .filter(same_as=0, after_reveal=False, head_check__flags=[], head_check__uploaded=False)[:_CONSIDERED]
    )
    return next((each for each in candidates if _has_a_case(yardstick, each.head_check)), None)


def _has_a_case(yardstick: Yardstick, check: Check | None) -> bool:
    """Its gain over today's main is confirmed, or is worth the question that its merge will put."""
    if check is None or (main := yardstick.rival(check)) is None or main.score is None:
        return False
    known = answers.gain_over(check, main)
    return known == Answer.CONFIRMED or (
        known is None and confirming.is_worth_asking(yardstick.benchmark, check.id, main.id)
    )
