"""Making a rowwise benchmark: each condition becomes one row of effects."""

import anndata as ad
import numpy as np
import pandas as pd

from shoal.authoring.making import effects
from shoal.authoring.making.kinds.base import BaseMaker
from shoal.authoring.making.source import Values, renumbered
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles.scale import Scale
from verifiers.text import counted, quoted


class Maker(BaseMaker):
    rows_are = "means"
    predicts = "the effect on each gene of"
    layer = "effect"

    def recognises(self, typical: float) -> str:
        is_plain = typical == 1 and not self.rows.is_control().any()
        return "one row for each condition and no controls, taken for effects" if is_plain else ""

    def prepare(self, matrix: Values, scale: Scale) -> None:
        self._origins = effects.origins(self.rows, matrix, scale, self.choices)

    def file(self, labels: pd.DataFrame, annotations: pd.DataFrame, matrix: Values, genes: pd.Series) -> ad.AnnData:
        """One row for each condition, in order of labels."""
        obs, found = effects.means(labels, matrix)
        if self._origins:
            origins = {group: row[genes.index] for group, row in self._origins.items()}
            found -= np.array([origins[label[:-1]] for label in obs.itertuples(index=False, name=None)])
        obs, layers = renumbered(obs.join(annotations)), {self.layer: found.astype(matrix.dtype)}
        return ad.AnnData(layers=layers, obs=obs, var=pd.DataFrame(index=list(genes)))

    def finish(self, train: ad.AnnData, truth: ad.AnnData, listed: pd.DataFrame) -> list[str]:
        notes = self.rows.notes
        if (repeats := len(self.rows.frame) - train.n_obs - truth.n_obs) > 0:
            notes.append(f"Averaged the rows of each condition, which made {counted(repeats, 'row')} fewer.")
        covariates = _one_context(super().finish(train, truth, listed), [train.obs, truth.obs, listed], notes)
        if "id" in listed.columns:
            raise BenchmarkError("A rowwise benchmark numbers its rows in a column 'id'. Rename the file's own.")
        listed.insert(0, "id", range(len(listed)))
        return covariates


def _one_context(covariates: list[str], frames: list[pd.DataFrame], notes: list[str]) -> list[str]:
    if len(covariates) < 2:
        return covariates
    context = "_".join(covariates)
    for frame in frames:
        frame[context] = [" / ".join(row) for row in frame[covariates].itertuples(index=False)]
    notes.append(f"The covariates are joined in the column {quoted(context)}.")
    return [context]
