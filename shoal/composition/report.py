"""The document that a worker makes. Anyone may read all of it."""

from collections.abc import Sequence

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import units_of
from shoal.composition.lineup import Entrant
from verifiers.benchmark.fields import Frozen
from verifiers.ranking import sort_key
from verifiers.regimes import mixing
from verifiers.regimes.mixing import Mix
from verifiers.results.check import Split


class Side(Frozen):
    name: str
    conditions: int
    perturbations: int


class Finding(Mix):
    sentence: str


class Regime(Frozen):
    """One that is `withheld` has the reason, and nothing else."""

    name: str
    withheld: str = ""
    arms: list[Side] = []
    in_neither: int = 0
    quantities: list[Finding] = []


class Report(Frozen):
    entrants: list[Entrant]
    regimes: list[Regime]


def draw_up(benchmark: Benchmark, lineup: list[Entrant]) -> Report:
    spec, controls = benchmark.verifier.spec, benchmark.verifier.all_controls
    keys = {name: sort_key(controls.results[name].score, spec.verifier.better) or 0 for name in controls.units}
    baselines = sorted(keys, key=lambda name: (keys[name], name))
    entrants = [*lineup, *(Entrant(kind="baseline", name=name) for name in baselines)]
    units = units_of([each.check or 0 for each in lineup])
    checks = [*(units[each.check or 0] for each in lineup), *(controls.units[name] for name in baselines)]

    def regime(split: Split) -> Regime:
        if split.withheld or not checks:
            return Regime(name=split.name, withheld=split.withheld)
        pairs = list(zip(split.labels, checks[0].perturbations, strict=True))
        members = {side: [name for label, name in pairs if label == side] for side in split.arms}
        return Regime(
            name=split.name,
            arms=[Side(name=side, conditions=len(own), perturbations=len(set(own))) for side, own in members.items()],
            in_neither=split.labels.count(""),
            quantities=[
                Finding(**dict(mix), sentence=sentence(mix, entrants, split.arms))
                for mix in mixing.mixes(spec, split, checks)
            ],
        )

    return Report(entrants=entrants, regimes=[regime(split) for split in controls.regimes])


def sentence(mix: Mix, entrants: Sequence[Entrant], sides: tuple[str, str]) -> str:
    first, *later = (entrants[lead.curve].title for lead in mix.leads)
    if not later:
        return f"{first} leads at every mix, whether conditions are {sides[0]} or {sides[1]}."
    shares = [per_cent(lead.share) for lead in mix.leads[1:]]
    between = "".join(f", then {name} until {share}" for name, share in zip(later, shares[1:], strict=False))
    return f"{first} leads until {shares[0]} of conditions are {sides[0]}{between}; beyond that, {later[-1]} does."


def per_cent(share: float) -> str:
    return f"{100 * share:.{0 if 0.01 <= share <= 0.99 else 1}f} %"
