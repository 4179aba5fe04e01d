"""A benchmark's audit in the words that its page and the API share."""

from dataclasses import dataclass

from shoal.apps.benchmarks.models import Benchmark
from verifiers.audit import findings
from verifiers.audit.findings import Finding
from verifiers.audit.report import Audit


@dataclass(frozen=True)
class Audited:
    state: str
    summary: str
    # The maintainers' own words, where the audit did not clear the benchmark.
    reason: str
    findings: list[Finding]
    audit: Audit | None


def audited(benchmark: Benchmark) -> Audited:
    """Of the current verifier, with today's wording."""
    spec, audit = benchmark.spec, benchmark.verifier.audit
    if not benchmark.verifier.has_data:
        return Audited("awaiting data", "It is audited when its data is published.", "", [], None)
    if audit is None:
        summary = (
            "This version has no audit: it was published before there were audits, or its audit could not finish. "
            "Publishing its folder again runs one."
        )
        return Audited("not audited", summary, spec.audit_reason, [], None)
    found = findings.findings(spec, audit)
    state = "failed" if found else "passed" if audit.entries else "not audited"
    return Audited(state, findings.summary(audit), spec.audit_reason if found else "", found, audit)
