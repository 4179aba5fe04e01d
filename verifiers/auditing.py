"""Auditing a benchmark folder: its kind scores the entries, and `verifiers.audit` judges them."""

from pathlib import Path

from verifiers import kinds
from verifiers.audit.judging import judge
from verifiers.audit.report import Audit
from verifiers.benchmark.spec import Spec
from verifiers.results.check import Controls


def audit(spec: Spec, folder: Path, controls: Controls) -> Audit:
    """`controls` are all that were measured, with their units. Raises BenchmarkError."""
    spec, controls = controls.in_force(spec), controls.model_copy(update={"sealed": None})
    trials = kinds.of(spec, folder).try_entries(controls)
    return judge(spec, controls, trials) if trials else Audit.of_no_entries(spec.verifier.kind)
