"""Sealing a part of a benchmark that was published before that was the default, from the files that it has."""

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks import services as benchmarks
from shoal.apps.benchmarks.drafts import Draft
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.execution import measure_controls
from shoal.core.errors import Conflict
from shoal.flow import auditing
from shoal.flow.advancing import advance_outdated, step
from shoal.flow.publishing import start_afresh
from shoal.flow.refs import record_branches, turn_at
from verifiers.benchmark.spec import Spec


def may_be_sealed(benchmark: Benchmark) -> bool:
    return benchmark.document["verifier"].get("sealed", False) is None and not benchmark.is_closed


def seal(*, actor: Account, benchmark: Benchmark) -> None:
    """As publishing its folder again would. Where that seals nothing, this says why and changes nothing."""
    benchmarks.require_maintainer(actor, benchmark, "seal a part")
    if not may_be_sealed(benchmark):
        raise Conflict("Its benchmark.toml settles what is sealed. Change it there, and publish.", code="settled")
    old, table = benchmark.verifier, {k: v for k, v in benchmark.document["verifier"].items() if k != "sealed"}
    spec, entries = Spec.model_validate(benchmark.document | {"verifier": table}), [f.entry for f in old.files.all()]
    draft = Draft(spec, entries, benchmark.statement, benchmark.card, old.has_data)
    if reason := (controls := measure_controls(draft)).unsealed_because:
        raise Conflict(f"Nothing can be sealed. {reason}", code="cannot_seal")
    audit = auditing.without_refusing(draft, controls)
    with turn_at(benchmark.repository):
        record_branches(benchmark, [])
        with step(benchmark.id) as locked:
            if locked.current_id != old.id:
                raise Conflict("A new verifier version was published meanwhile. Look again.", code="superseded")
            changed = benchmarks.change_table(actor=actor, benchmark=locked, draft=draft, controls=controls)
            benchmarks.keep_audit(changed, audit)
            start_afresh(changed)
    advance_outdated()
