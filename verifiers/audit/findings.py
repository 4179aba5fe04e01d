"""What an audit holds against a benchmark, in words: which entry won, by which metric, and how to mend it."""

from dataclasses import dataclass

from verifiers.audit.entries import ENTRIES, Trick
from verifiers.audit.report import Audit, EntryResult, Figures
from verifiers.benchmark.spec import Spec
from verifiers.text import counted, joined

_REMEDIES: dict[Trick, str] = {
    "average": (
        "One answer for every perturbation must not do well. Score by a metric that sees through the average response, "
        "and require a criterion on a rank."
    ),
    "name": "Set verifier.targets to a table of each perturbation's genes, so that these are not scored.",
    "luck": (
        "The data is too small to tell a method from luck at these bounds. Hide more perturbations, or tighten the "
        "required criteria."
    ),
    "origin": 'Set verifier.origin = "train", so that a prediction cannot choose what its changes are measured from.',
    "variance": "Score by, or also require, a metric of the cells' means, which their spread cannot move.",
    "bound": "Set the bound beyond that.",
}
# Where the entry beats the bar, no criterion can mend that: only another score can.
_RESCORE = (
    'Score by a metric that sees through the average response: list "specific_pearson" under verifier.quantities, and '
    'set score = "specific_pearson" and better = "higher".'
)
_OF_THE_SCORE: dict[Trick, str] = {
    "average": f"One answer for every perturbation must not do well. {_RESCORE}",
    "luck": f"The score rewards changes of the right size, whichever perturbation they belong to. {_RESCORE}",
    "variance": f"The score rewards a spread of the cells that is not the real one. {_RESCORE}",
}
_BY_CHANCE = (
    "Such an entry averages 0 in this score, so this is luck, as in up to one audit in twenty. Hide more "
    "perturbations, or others."
)
# With fewer perturbations, any entry can win by luck.
_FEW = 8
_TOO_SMALL = f"The data is too small: with fewer than {_FEW} open perturbations, this may be luck. Hide more of them."
WAY_OUT = 'To publish it as it is, say why at the top of benchmark.toml: audit_reason = "…". Its pages will show that.'


@dataclass(frozen=True)
class Finding:
    entry: str
    sentence: str
    remedy: str


def findings(spec: Spec, audit: Audit) -> list[Finding]:
    winners = {entry.name for entry in audit.winners}
    units = max((entry.interval.units for entry in audit.entries if entry.interval), default=0)
    is_small = spec.has_units and units < _FEW

    def remedy(entry: EntryResult) -> str:
        name = entry.name
        # These entries are the mean response with a trick on top, which is not to blame if that wins without it.
        is_mean = ENTRIES[name].trick in ("origin", "variance") or name == "target_on_mean"
        trick = "average" if is_mean and "mean_response" in winners else ENTRIES[name].trick
        if not entry.passes and trick in _OF_THE_SCORE and spec.verifier.score != "specific_pearson":
            return _OF_THE_SCORE[trick]
        if not entry.passes and trick in _OF_THE_SCORE:
            return _BY_CHANCE
        return f"{_TOO_SMALL} {_REMEDIES[trick]}" if is_small and trick in ("average", "variance") else _REMEDIES[trick]

    return [Finding(entry.name, _sentence(spec, entry, audit.bar), remedy(entry)) for entry in audit.winners]


def explain(spec: Spec, audit: Audit) -> str:
    """A line for each finding, and each remedy once, below the findings that it mends."""
    by_remedy: dict[str, list[str]] = {}
    for finding in findings(spec, audit):
        by_remedy.setdefault(finding.remedy, []).append(f"- {finding.sentence}")
    return "\n".join(line for remedy, lines in by_remedy.items() for line in (*lines, f"  {remedy}"))


def refusal(spec: Spec, audit: Audit) -> str:
    """Why the benchmark may not be published. Empty if it may."""
    if spec.audit_reason or not audit.winners:
        return ""
    return f"The audit found that it can be won with no biology.\n{explain(spec, audit)}\n{WAY_OUT}"


def summary(audit: Audit) -> str:
    if not audit.entries:
        return audit.source
    entries = counted(len(audit.entries), "entry that knows", "entries that know")
    if audit.winners:
        return f"Of {entries} no biology, {len(audit.winners)} can win this benchmark."
    return f"The audit tried {entries} no biology, and none wins."


def deciding_quantities(spec: Spec) -> list[str]:
    """The score, and those that a required criterion bounds."""
    return list(dict.fromkeys(filter(None, [spec.verifier.score, *_required_quantities(spec)])))


def _required_quantities(spec: Spec) -> list[str]:
    return list(dict.fromkeys(each.quantity for each in spec.criteria if each.role == "required"))


def _sentence(spec: Spec, entry: EntryResult, bar: Figures | None) -> str:
    claims = []
    if entry.passes:
        known = (name for name in _required_quantities(spec) if name in entry.quantities)
        claims.append(f"passes, with {joined([f'{name} = {entry.quantities[name]:g}' for name in known])}")
    if entry.beats and bar:
        beaten = f"“{bar.title}”" if bar.name in ENTRIES else bar.title.lower()
        claims.append(f"beats {beaten} in {spec.verifier.score}, with {entry.score:g} against {bar.score:g}")
    return f"“{entry.title}” {'; and it '.join(claims)}."
