"""What anyone may know of the form that outputs must have. It names public files only."""

from typing import Any, Self

from verifiers.benchmark.fields import Frozen, RelativePath
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.spec import Spec


class Layout(Frozen):
    """The kind fills in those of the last three that it needs, and only the kind reads them."""

    kind: str
    outputs: list[RelativePath]
    by_content: list[RelativePath] = []
    # A part of the [verifier] table, where that and the public data settle the format.
    public: dict[str, Any] | None = None
    # For some outputs, the columns that they must have.
    columns: dict[str, dict[str, str]] = {}
    # For each quantity, what it asks of its output.
    measures: list[dict[str, Any]] = []

    @classmethod
    def of(cls, spec: Spec) -> Self:
        table = spec.verifier
        return cls(kind=table.kind, outputs=spec.job.outputs, by_content=spec.read_by_content, **table.public_format())

    @property
    def is_known(self) -> bool:
        """Whether it says more than the outputs' names. A newer server may have a kind that is not installed here."""
        return self.kind in KINDS and bool(self.public or self.columns or self.measures)

    @property
    def has_hidden_scorer(self) -> bool:
        return self.kind in KINDS and KINDS[self.kind].runs_scorer

    @property
    def needs_data(self) -> bool:
        return bool(self.public) or any(measure.get("rows") for measure in self.measures)
