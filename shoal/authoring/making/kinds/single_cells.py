"""What the kinds share whose files hold single cells."""

import anndata as ad
import pandas as pd

from shoal.authoring.making import labelling, replicates
from shoal.authoring.making.kinds.base import BaseMaker, Ceiling
from shoal.authoring.making.source import Values, renumbered
from verifiers.kinds.profiles.scale import Scale


class CellsMaker(BaseMaker):
    keeps_controls = True
    always_combines = True

    def require_labels(self) -> None:
        labelling.require_controls(self.rows)

    def prepare(self, matrix: Values, scale: Scale) -> None:
        labelling.drop_small(self.rows, self.choices.min_cells)

    def file(self, labels: pd.DataFrame, annotations: pd.DataFrame, matrix: Values, genes: pd.Series) -> ad.AnnData:
        obs = renumbered(labels.join(annotations))
        return ad.AnnData(X=matrix[labels.index.to_numpy()], obs=obs, var=pd.DataFrame(index=list(genes)))

    def add_ceiling(self, truth: ad.AnnData, labels: pd.DataFrame, matrix: Values, genes: pd.Series) -> Ceiling:
        """The verifier divides the cells itself."""
        if self.rows.replicates is None:
            return Ceiling()
        replicates.note_halves(self.rows, self.choices)
        truth.obs[self.choices.replicate] = pd.Categorical(self.rows.replicates[labels.index])
        return Ceiling({"replicate": self.choices.replicate or ""})
