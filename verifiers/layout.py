"""What anyone may know of the form that outputs must have. It names public files only."""

from typing import Self

from verifiers.fields import Frozen, InputPath, RelativePath
from verifiers.spec import Rowwise, Spec


class RowwiseLayout(Frozen):
    prediction: RelativePath
    rows: InputPath
    train: InputPath
    context: str
    perturbation: str


class Layout(Frozen):
    """`rowwise` is None where the public data does not settle the format."""

    kind: str
    outputs: list[RelativePath]
    rowwise: RowwiseLayout | None = None

    @classmethod
    def of(cls, spec: Spec) -> Self:
        table, rowwise = spec.verifier, None
        if isinstance(table, Rowwise) and table.rows.startswith("data/") and table.train.startswith("data/"):
            rowwise = RowwiseLayout(
                prediction=table.prediction_file(spec.job.outputs),
                rows=table.rows,
                train=table.train,
                context=table.context,
                perturbation=table.perturbation,
            )
        return cls(kind=table.kind, outputs=spec.job.outputs, rowwise=rowwise)
