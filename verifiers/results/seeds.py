"""The runs of a job with several seeds, as one result."""

import hashlib
from collections.abc import Sequence
from statistics import mean

import numpy as np

from verifiers.benchmark.spec import Spec
from verifiers.results import compare, criteria
from verifiers.results.check import Check, ControlResult, Controls, Quantities, Scored, Units
from verifiers.results.evidence import Evidence


def combined(spec: Spec, runs: Sequence[Scored], controls: Controls) -> Scored:
    """Every run must have passed or failed. The figures are their means, and the criteria are judged on those."""
    scored = _of_one_part(spec, runs, controls)
    private = "\n".join(f"Run {number}:\n{run.private}" for number, run in enumerate(runs, 1) if run.private)
    update: dict[str, object] = {"private": private, "fingerprint": _fingerprint([run.fingerprint for run in runs])}
    if sealed := [run.of_sealed_part for run in runs if run.of_sealed_part]:
        unscored = [run.check for run in sealed if run.check.verdict in ("invalid", "error")]
        found = [run.evidence for run in runs if run.evidence]
        update["sealed"] = next(iter(unscored), None) or _of_one_part(spec.of_sealed_part(), sealed, Controls()).check
        update["evidence"] = Evidence(open=[each.open[0] for each in found], sealed=[each.sealed[0] for each in found])
    return scored.model_copy(update=update)


def _of_one_part(spec: Spec, runs: Sequence[Scored], controls: Controls) -> Scored:
    checks = [run.check for run in runs]
    exact = [run.exact for run in runs if run.exact]
    shown = _figures(checks)
    results = criteria.evaluate(
        spec, shown.quantities, shown.groups, controls, exact=_figures(exact) if exact else None
    )
    # A scorer's own verdict must hold in every run.
    own = [result for check in checks for result in check.criteria[len(spec.criteria) :]]
    results += sorted(own, key=lambda result: bool(result.met))[:1]
    units = _units([run.units for run in runs if run.units])
    score = shown.quantities.get(spec.verifier.score or "")
    check = Check(
        verdict=criteria.verdict(results),
        score=score,
        interval=compare.interval(spec, units) if units and score is not None else None,
        quantities=shown.quantities,
        rescaled=_means([check.rescaled for check in checks]),
        groups=shown.groups,
        criteria=results,
        warnings=list(dict.fromkeys(warning for check in checks for warning in check.warnings)),
        seeds=len(runs),
    )
    return Scored(check=check, units=units)


def _figures(runs: Sequence[Check | ControlResult]) -> ControlResult:
    groups = {
        column: {name: _means([run.groups.get(column, {}).get(name, {}) for run in runs]) for name in names}
        for column, names in runs[0].groups.items()
    }
    return ControlResult(score=None, quantities=_means([run.quantities for run in runs]), groups=groups)


def _means(runs: Sequence[Quantities]) -> Quantities:
    """Of the quantities that every run has. That of equal values is exactly that value."""
    return {name: mean(run[name] for run in runs) for name in runs[0] if all(name in run for run in runs)}


def _units(runs: Sequence[Units]) -> Units | None:
    if all(run == runs[0] for run in runs):
        return next(iter(runs), None)
    means = {name: np.mean([run.values[name] for run in runs], axis=0).tolist() for name in runs[0].values}
    return runs[0].model_copy(update={"values": means, "runs": [run.values for run in runs]})


def _fingerprint(prints: Sequence[str]) -> str:
    """Equal runs have that of one such run."""
    if not all(prints) or len(set(prints)) == 1:
        return min(prints)
    return f"sha256:{hashlib.sha256(''.join(sorted(prints)).encode()).hexdigest()}"
