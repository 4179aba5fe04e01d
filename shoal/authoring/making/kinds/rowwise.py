"""Making a rowwise benchmark: each condition becomes one row of effects."""

from dataclasses import replace

import anndata as ad
import numpy as np
import pandas as pd

from shoal.authoring.making import effects, labelling, replicates, values
from shoal.authoring.making.kinds.base import BaseMaker, Ceiling
from shoal.authoring.making.source import Values, renumbered
from shoal.authoring.making.splitting import named
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles.scale import Scale
from verifiers.text import counted, quoted

_REPLICATES = "evaluator/replicates.h5ad"
_HALVES = ("first", "second")


class Maker(BaseMaker):
    rows_are = "means"
    predicts = "the effect on each gene of"
    layer = "effect"

    def recognises(self, typical: float) -> str:
        if replicates.are_rows(self.rows):
            return "each row is a replicate"
        is_plain = typical == 1 and not self.rows.is_control().any()
        return "one row for each condition and no controls, taken for effects" if is_plain else ""

    def require_labels(self) -> None:
        if self.choices.pseudobulk:
            labelling.require_controls(self.rows)

    def should_normalise(self, scale: Scale) -> tuple[bool, str]:
        if self.choices.pseudobulk and self.choices.normalise is None:
            return values.should_normalise(scale, normalise=scale in ("counts", "linear"))
        return super().should_normalise(scale)

    def prepare(self, matrix: Values, scale: Scale) -> None:
        rows, choices = self.rows, self.choices
        if choices.pseudobulk:
            labelling.drop_small(rows, max(choices.min_cells, 2))
            choices = replace(choices, subtract_controls=True)
        elif self.has_halves:
            replicates.drop_unrepeated(rows)
        effects.keep_controls_if_needed(rows, matrix, scale, choices)

    def file(self, labels: pd.DataFrame, annotations: pd.DataFrame, matrix: Values, genes: pd.Series) -> ad.AnnData:
        """One row for each condition, in order of labels."""
        obs, found = self._effects(labels, matrix)
        obs, layers = renumbered(obs.join(annotations)), {self.layer: found}
        return ad.AnnData(layers=layers, obs=obs, var=pd.DataFrame(index=list(genes)))

    def _effects(self, labels: pd.DataFrame, matrix: Values) -> tuple[pd.DataFrame, np.ndarray]:
        """Measured from the controls among `labels`. A group that has a single control row has it in every file."""
        control = self.rows.control
        obs, found = effects.means(labels[labels.iloc[:, -1] != control], matrix)
        if origins := effects.origins(self.rows.frame, matrix, control) | effects.origins(labels, matrix, control):
            found -= np.array([origins[label[:-1]] for label in obs.itertuples(index=False, name=None)])
        return obs, found.astype(matrix.dtype)

    def add_ceiling(self, truth: ad.AnnData, labels: pd.DataFrame, matrix: Values, genes: pd.Series) -> Ceiling:
        self._note_controls(labels)
        if not self.has_halves:
            return Ceiling()
        replicates.note_halves(self.rows, self.choices)
        halves = replicates.halves(self.rows, labels, self.choices.seed)
        layers = {name: self._effects(labels[halves == half], matrix)[1] for half, name in enumerate(_HALVES)}
        file = ad.AnnData(layers=layers, obs=truth.obs.copy(), var=truth.var.copy())
        return Ceiling({"replicates": _REPLICATES}, {_REPLICATES: file})

    def _note_controls(self, hidden: pd.DataFrame) -> None:
        if not self.rows.is_control().any():
            return
        labels = set(hidden.itertuples(index=False, name=None))
        shared = {label[:-1] for label in labels if (*label[:-1], self.rows.control) not in labels}
        if any(label[-1] == self.rows.control for label in labels):
            halves = ", and so has each half of the key for the ceiling" if self.has_halves else ""
            self.rows.notes.append(f"The training data and the key have controls of their own{halves}.")
        if shared:
            where = f" of {named(shared)}" if any(shared) else ""
            self.rows.notes.append(
                f"The one control row{where} is subtracted from public and hidden rows alike, so they share its noise."
            )

    def finish(self, train: ad.AnnData, truth: ad.AnnData, listed: pd.DataFrame, ceiling: Ceiling) -> list[str]:
        notes, frames = self.rows.notes, [file.obs for file in (train, truth, *ceiling.files.values())]
        if (repeats := int((~self.rows.is_control()).sum()) - train.n_obs - truth.n_obs) > 0:
            notes.append(f"Averaged the rows of each condition, which made {counted(repeats, 'row')} fewer.")
        covariates = _one_context(super().finish(train, truth, listed, ceiling), [*frames, listed], notes)
        if "id" in listed.columns:
            raise BenchmarkError("A rowwise benchmark numbers its rows in a column 'id'. Rename the file's own.")
        listed.insert(0, "id", range(len(listed)))
        return covariates

    def quantities(self, *, signed: bool) -> list[str]:
        return ["specific_pearson", "centroid_accuracy", "weighted_r2"]


def _one_context(covariates: list[str], frames: list[pd.DataFrame], notes: list[str]) -> list[str]:
    if len(covariates) < 2:
        return covariates
    context = "_".join(covariates)
    for frame in frames:
        frame[context] = [" / ".join(row) for row in frame[covariates].itertuples(index=False)]
    notes.append(f"The covariates are joined in the column {quoted(context)}.")
    return [context]
