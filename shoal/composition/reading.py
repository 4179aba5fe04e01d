"""What pages and the API read."""

from dataclasses import dataclass, replace
from typing import Literal

from django.core.cache import cache

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.checks.models import Check, units_of
from shoal.board.against_main import Yardstick
from shoal.composition.lineup import Entrant, digest_of
from shoal.composition.models import Composition
from shoal.composition.report import Regime, Report
from verifiers.ranking import sort_key
from verifiers.regimes.mixing import Loss, losses


@dataclass(frozen=True)
class Latest:
    """While it is `updating`, the curves are those of an earlier line-up, but never of an earlier verifier."""

    state: Literal["no regimes", "private", "awaiting data", "computing", "updating", "current"]
    entrants: list[Entrant]
    regimes: list[Regime]

    def narrowed(self, regime: str, quantity: str) -> "Latest":
        """To the regime and the quantity of these names, where they are given."""
        regimes = [each for each in self.regimes if regime in ("", each.name)]
        kept = [[finding for finding in each.quantities if quantity in ("", finding.quantity)] for each in regimes]
        return replace(
            self, regimes=[each.model_copy(update={"quantities": own}) for each, own in zip(regimes, kept, strict=True)]
        )


def latest(benchmark: Benchmark) -> Latest:
    if not benchmark.spec.verifier.has_regimes():
        return Latest("no regimes", [], [])
    if privacy.circle_in(benchmark.id) is not None:
        return Latest("private", [], [])
    row = Composition.objects.filter(benchmark=benchmark, verifier=benchmark.current_id).first()
    if row is None:
        return Latest("computing" if benchmark.verifier.has_data else "awaiting data", [], [])
    report = Report.model_validate(row.document)
    return Latest("current" if row.made == digest_of(benchmark) else "updating", report.entrants, report.regimes)


def version(slug: str) -> str:
    """It changes when a worker has made new curves."""
    return Composition.objects.filter(benchmark__slug=slug).values_list("made", flat=True).first() or ""


def lost_regimes(benchmark: Benchmark, check: Check | None) -> list[Loss]:
    """The sides on which a check is behind main, although its score is better. Otherwise there are none."""
    if (
        check is None
        or not benchmark.spec.verifier.has_regimes()
        or (main := Yardstick(benchmark).rival(check)) is None
    ):
        return []
    own, mains = (sort_key(each.score, benchmark.spec.verifier.better) for each in (check, main))
    if own is None or mains is None or own >= mains or {check.verifier_id, main.verifier_id} != {benchmark.current_id}:
        return []
    key = f"lost-regimes:{check.id}:{main.id}"
    found: list[Loss] | None = cache.get(key)
    if found is None:
        units = units_of([check.id, main.id])
        found = losses(benchmark.spec, benchmark.verifier.all_controls.regimes, units[check.id], units[main.id])
        cache.set(key, found)
    return found
