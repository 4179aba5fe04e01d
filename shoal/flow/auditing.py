"""When the server audits a folder, and when what it finds bars publishing."""

from shoal.apps.benchmarks.drafts import BadBenchmark, Draft
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.execution import run_audit
from verifiers.audit.findings import WAY_OUT, refusal
from verifiers.audit.report import Audit
from verifiers.results.check import Controls


def require_sound(draft: Draft, controls: Controls, known: Benchmark | None) -> Audit | None:
    """The audit of a folder that may be published. None if it has no data, or the audit could not finish.

    A verifier that is published already is not refused, unless the folder takes back the reason that was given for it.
    """
    if known and known.verifier.digest == draft.digest:
        audit = known.verifier.audit or without_refusing(draft, controls)
        if audit and known.spec.audit_reason and (sentences := refusal(draft.spec, audit)):
            raise BadBenchmark(sentences, code="audit_failed")
        return audit
    if not draft.has_data:
        return None
    reply = run_audit(draft, controls)
    if reply.unfit:
        raise BadBenchmark(reply.unfit)
    if reply.audit is None and not draft.spec.audit_reason:
        raise BadBenchmark(f"The audit could not finish. {reply.problem.strip()}\n{WAY_OUT}", code="audit_failed")
    if reply.audit and (sentences := refusal(draft.spec, reply.audit)):
        raise BadBenchmark(sentences, code="audit_failed")
    return reply.audit


def without_refusing(draft: Draft, controls: Controls) -> Audit | None:
    """For files that are published already."""
    return run_audit(draft, controls).audit if draft.has_data else None
