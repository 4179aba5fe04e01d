"""An audit, as `shoal benchmark check` shows it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from shoal.cli.terminal import print_table, say

if TYPE_CHECKING:
    from verifiers.audit.report import Audit, Figures
    from verifiers.benchmark.spec import Spec

_COLUMNS = 4


def audit_document(spec: "Spec", audit: "Audit") -> dict[str, Any]:
    from verifiers.audit.findings import findings

    found = [asdict(each) for each in findings(spec, audit)]
    return {"findings": found, "reason": spec.audit_reason, **audit.model_dump(mode="json")}


def print_audit(spec: "Spec", audit: "Audit") -> None:
    """Findings that bar publishing are left for the last word."""
    from verifiers.audit import findings

    say(findings.summary(audit))
    shown = findings.deciding_quantities(spec)[:_COLUMNS]

    def row(each: "Figures", outcome: str) -> list[str]:
        return [each.title, *(f"{each.quantities[x]:g}" if x in each.quantities else "" for x in shown), outcome]

    if audit.entries:
        listed: dict[str, Figures] = {each.name: each for each in (*audit.entries, audit.bar) if each}
        outcomes = {each.name: [each.outcome] * (each.outcome != "does not win") for each in audit.entries}
        if audit.bar:
            outcomes.setdefault(audit.bar.name, []).append("is the bar")
        print_table([["", *shown, ""], *(row(each, ", and ".join(outcomes[name])) for name, each in listed.items())])
        say(" ".join(filter(None, [audit.source, audit.bar_note])))
        ranges = ", ".join(f"{name} {value:.2f}" for name, value in audit.dynamic_range.items())
        say(f"Dynamic range fraction: {f'{ranges}. ' if ranges else ''}{audit.dynamic_range_note}")
        gain = "" if audit.smallest_gain is None else f"{audit.smallest_gain:g} in {spec.verifier.score}. "
        say(f"Smallest gain that could be confirmed: {gain}{audit.smallest_gain_note}")
    if audit.winners and spec.audit_reason:
        say(f"{findings.explain(spec, audit)}\nIts pages will show this, with your reason: {spec.audit_reason}")
    say()
