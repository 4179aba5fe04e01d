"""What anyone may know of the form that outputs must have. It names public files only."""

from typing import Any, Self

from verifiers.fields import Frozen, RelativePath
from verifiers.spec import Cells, Rowwise, Spec

STAND_IN_KEY = "evaluator/holdout.h5ad"

_PUBLIC = {"kind", "score", "better", "train", "rows", "layer", "quantities"}
_LABELS = {"context", "covariates", "perturbation", "control", "combinations"}


class Layout(Frozen):
    """`public` is part of the [verifier] table, and None where the public data does not settle the format."""

    kind: str
    outputs: list[RelativePath]
    by_content: list[RelativePath] = []
    public: dict[str, Any] | None = None

    @classmethod
    def of(cls, spec: Spec) -> Self:
        table, public = spec.verifier, None
        if isinstance(table, Rowwise | Cells) and all((p or "").startswith("data/") for p in (table.train, table.rows)):
            public = table.model_dump(include=_PUBLIC | _LABELS)
        outputs = spec.job.outputs
        return cls(kind=table.kind, outputs=outputs, by_content=table.read_by_content(outputs), public=public)

    def table(self) -> Rowwise | Cells | None:
        """The table as far as it is public. Its truth is a file that only a holdout has."""
        if self.public is None:
            return None
        whole = {**self.public, "truth": STAND_IN_KEY}
        return Rowwise.model_validate(whole) if self.kind == "rowwise" else Cells.model_validate(whole)
