"""Making a cells benchmark: the cells stay as they are."""

import anndata as ad
import pandas as pd

from shoal.authoring.making import labelling, values
from shoal.authoring.making.kinds.base import BaseMaker
from shoal.authoring.making.source import Values, renumbered
from verifiers.kinds.profiles.scale import Scale

_SINGLE_CELLS = 5
_QUANTITIES = ("rmse_average", "rmse_rank_average", "pearson_average")
_CHANGES = ("cosine_logfc", "cosine_rank_logfc", "relative_l2_logfc")


class Maker(BaseMaker):
    rows_are = "single cells"
    predicts = "gene expression after"
    keeps_controls = True
    always_combines = True

    def recognises(self, typical: float) -> str:
        return f"a typical condition has {typical:g} rows, taken for single cells" if typical >= _SINGLE_CELLS else ""

    def require_labels(self) -> None:
        if not self.rows.is_control().any():
            raise labelling.unknown_control(self.rows, "No label is plainly that of the control cells.")

    def prepare(self, matrix: Values, scale: Scale) -> None:
        values.require_logarithms(scale)
        labelling.drop_small(self.rows, self.choices.min_cells)

    def file(self, labels: pd.DataFrame, annotations: pd.DataFrame, matrix: Values, genes: pd.Series) -> ad.AnnData:
        obs = renumbered(labels.join(annotations))
        return ad.AnnData(X=matrix[labels.index.to_numpy()], obs=obs, var=pd.DataFrame(index=list(genes)))

    def quantities(self, *, signed: bool) -> list[str]:
        return [*_QUANTITIES, *(("relative_l2_average",) if signed else _CHANGES)]
