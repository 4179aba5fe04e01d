"""Is a score too near the truth to be a prediction's?"""

from verifiers.benchmark.spec import Spec
from verifiers.results.check import Check, Controls

# How much of the best baseline's distance from a perfect value may be left.
ERROR_LEFT = 0.25
SIMILARITY_LEFT = 0.02


def near_the_truth(spec: Spec, check: Check, controls: Controls) -> str | None:
    """The reason to think so, if there is one. A bound in benchmark.toml replaces the rule of thumb."""
    if spec.implausible is not None:
        sign = 1 if spec.verifier.better == "higher" else -1
        past = check.score is not None and sign * check.score >= sign * spec.implausible
        return (
            f"Its score of {check.score:.4g} is past {spec.implausible:g}, which is implausible here." if past else None
        )
    rivals = [result.quantities for result in controls.results.values() if result.rival] if spec.has_units else []
    for name, value in check.quantities.items() if rivals else ():
        if not (quantity := spec.verifier.watched(name)):
            continue
        perfect, power = quantity.perfect, 2 if quantity.metric.squared else 1
        left = ERROR_LEFT**power if quantity.better == "lower" else SIMILARITY_LEFT
        best = min((rival[name] for rival in rivals), key=lambda figure: abs(figure - perfect))
        if abs(value - perfect) < left * abs(best - perfect):
            return f"Its {name} of {value:.4g} is implausibly near the truth: the best baseline has {best:.4g}."
    return None
