"""What anyone may know of the form that outputs must have. It names public files only."""

from typing import Any, Self

from verifiers.benchmark.fields import Frozen, RelativePath
from verifiers.benchmark.spec import Cells, Rowwise, Script, Spec, Tabular
from verifiers.kinds.table.measures import Measure

STAND_IN_KEY = "evaluator/holdout.h5ad"

_PUBLIC = {"kind", "score", "better", "train", "rows", "layer", "quantities"}
_LABELS = {"context", "covariates", "perturbation", "control", "combinations"}
_ASKED = {"endpoint", "output", "id", "unordered", "value", "most", "most_per_sign"}


def _asked(measure: Measure) -> dict[str, Any]:
    asked = measure.model_dump(include=_ASKED, exclude_none=True)
    asked |= {"group": measure.group} if measure.group in measure.ids else {}
    return asked | ({"rows": measure.rows} if measure.lists_publicly else {})


class Layout(Frozen):
    """`public` is part of the [verifier] table, and None where the public data does not settle the format."""

    kind: str
    outputs: list[RelativePath]
    by_content: list[RelativePath] = []
    public: dict[str, Any] | None = None
    # Of a script verifier: the columns that outputs must have.
    columns: dict[str, dict[str, str]] = {}
    # Of a table verifier: for each quantity, what it asks of its output.
    measures: list[dict[str, Any]] = []

    @classmethod
    def of(cls, spec: Spec) -> Self:
        table, public = spec.verifier, None
        if isinstance(table, Rowwise | Cells) and all((p or "").startswith("data/") for p in (table.train, table.rows)):
            optional = {"origin", *(["targets"] if (table.targets or "").startswith("data/") else [])}
            public = table.model_dump(include=_PUBLIC | _LABELS)
            public |= table.model_dump(include=optional, exclude_defaults=True)
        outputs = spec.job.outputs
        return cls(
            kind=table.kind,
            outputs=outputs,
            by_content=spec.read_by_content,
            public=public,
            columns={name: {**each} for name, each in table.columns.items()} if isinstance(table, Script) else {},
            measures=[_asked(each) for each in table.measures().values()] if isinstance(table, Tabular) else [],
        )

    @property
    def needs_data(self) -> bool:
        return bool(self.public) or any(measure.get("rows") for measure in self.measures)

    def table(self) -> Rowwise | Cells | None:
        """The table as far as it is public. Its truth is a file that only a holdout has."""
        if self.public is None:
            return None
        whole = {**self.public, "truth": STAND_IN_KEY}
        return Rowwise.model_validate(whole) if self.kind == "rowwise" else Cells.model_validate(whole)
