"""From the entries' checks to the report: which of them pass, and which beat the linear baseline beyond luck."""

from typing import Any

from verifiers.audit import sensitivity
from verifiers.audit.entries import ENTRIES, Trials
from verifiers.audit.report import Audit, EntryResult, Figures, Skipped
from verifiers.benchmark.spec import Spec
from verifiers.confirmation import gains, passes
from verifiers.confirmation.budget import FRESH, Stake
from verifiers.results import jackknife
from verifiers.results.check import Check, Controls, Scored
from verifiers.results.evidence import Evidence
from verifiers.results.rounding import to_three_digits

LINEAR = "linear"
# The chance that any entry is said to beat a baseline that is as good. The entries share it equally.
LEVEL = 0.05
_ARITHMETIC = 1e-8


def judge(spec: Spec, controls: Controls, trials: Trials) -> Audit:
    """`spec` is the one in force. Of the sealed part, only the number of its units is read."""
    rivals = {name: _as_scored(controls, name) for name in controls.units}
    scores = {name: each for name, each in (rivals | trials.scored).items() if each.check.score is not None}
    evidence = {name: _evidence(spec, each, Controls()) for name, each in scores.items() if each.units}
    stake = Stake(LEVEL / max(len(trials.scored), 1))
    bar, bar_note = _bar(spec, scores, evidence, stake)

    def result(name: str, scored: Scored) -> EntryResult:
        meets = scored.check.verdict == "passed" and any(each.role == "required" for each in spec.criteria)
        is_lucky = meets and not controls.unsealed_because and not _would_hold(spec, scored, controls)
        return EntryResult(
            **_figures(spec, name, scored.check, controls),
            passes=meets and not is_lucky,
            is_lucky=is_lucky,
            beats=bool(bar and name in evidence and gains.holds(spec, evidence[name], evidence[bar], stake)),
            problem=" ".join(scored.check.problems),
        )

    ranges, ranges_note = sensitivity.dynamic_range(spec, controls, trials)
    gain, gain_note = sensitivity.smallest_gain(spec, controls, evidence, _best(spec, scores, {*rivals} & {*evidence}))
    return Audit(
        entries=[result(name, trials.scored[name]) for name in ENTRIES if name in trials.scored],
        skipped=[Skipped(name=name, title=ENTRIES[name].title, reason=why) for name, why in trials.skipped.items()],
        source=trials.source,
        bar=Figures(**_figures(spec, bar, scores[bar].check, controls)) if bar else None,
        bar_note=bar_note,
        dynamic_range=ranges,
        dynamic_range_note=ranges_note,
        smallest_gain=gain,
        smallest_gain_note=gain_note,
    )


def _bar(spec: Spec, scores: dict[str, Scored], evidence: dict[str, Evidence], stake: Stake) -> tuple[str | None, str]:
    """What no entry may beat, and why.

    With nothing to go on, a linear model is the mean response, and some multiple of that often beats it. That shows
    how large the mean should have been, and no fault of the benchmark. So the best such answer is the bar there.
    """
    line, mean = evidence.get(LINEAR), evidence.get("mean_response")
    if line and (not mean or gains.holds(spec, line, mean, Stake(LEVEL)) or gains.holds(spec, mean, line, stake)):
        bar, note = LINEAR, "No entry may beat the linear baseline beyond luck."
    else:
        flat = {name for name, entry in ENTRIES.items() if entry.trick == "average"}
        if (best := _best(spec, scores, {LINEAR, *flat} & evidence.keys())) is None:
            return None, ""
        why, also = ("cannot be told from the mean response", "it and ") if line else ("has nothing to go on", "")
        bar = best
        note = (
            f"The linear baseline {why} here. So the bar is the best of {also}the entries that give one answer for "
            "every perturbation, and no entry may beat that beyond luck."
        )
    if gains.smallest(stake, len(evidence[bar].open[0].folds) or 1) is None:
        note += " With so few perturbations, no gain is beyond luck, and only a pass can be a finding."
    return bar, note


def _best(spec: Spec, scores: dict[str, Scored], names: set[str]) -> str | None:
    """Of equals, the first in `scores`."""
    found = {
        name: _shown(spec, spec.verifier.score, each.check.score) for name, each in scores.items() if name in names
    }
    return (max if spec.verifier.better == "higher" else min)(found, key=found.__getitem__, default=None)


def _as_scored(controls: Controls, name: str) -> Scored:
    figures = controls.results[name].model_dump(include={"score", "interval", "quantities", "groups"})
    return Scored(check=Check(verdict="failed", **figures), units=controls.units[name])


def _evidence(spec: Spec, scored: Scored, controls: Controls) -> Evidence:
    """The open part stands in for the sealed one, so that the rules of confirmation can be asked."""
    evidence = jackknife.together(spec, scored, scored, Controls(sealed=controls)).evidence
    assert evidence is not None
    return evidence


def _would_hold(spec: Spec, scored: Scored, controls: Controls) -> bool:
    return scored.units is None or passes.holds(spec, _evidence(spec, scored, controls), controls, FRESH)


def _figures(spec: Spec, name: str, found: Check, controls: Controls) -> dict[str, Any]:
    entry, score, interval = ENTRIES.get(name), spec.verifier.score, found.interval
    ends = {end: _shown(spec, score, getattr(interval, end), found.score or 0) for end in ("low", "high") if interval}
    return {
        "name": name,
        "title": entry.title if entry else "The linear baseline",
        "note": entry.note if entry else controls.results[name].note,
        "score": found.score and _shown(spec, score, found.score),
        "interval": interval and interval.model_copy(update=ends),
        "quantities": {quantity: _shown(spec, quantity, value) for quantity, value in found.quantities.items()},
    }


def _shown(spec: Spec, quantity: str | None, value: float | None, like: float = 0) -> float:
    """To three digits. What arithmetic leaves of a similarity of 0 is 0, while an error may be of any size."""
    is_nothing = value is None or (abs(value) < _ARITHMETIC and spec.verifier.perfect(quantity or ""))
    return 0.0 if is_nothing else to_three_digits(value or 0, like)
