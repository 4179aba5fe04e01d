"""One row of effects for each condition, as the rowwise kind scores them."""

import numpy as np
import pandas as pd
from scipy import sparse

from shoal.authoring.making import labelling, values
from shoal.authoring.making.choices import Choices, Undecided
from shoal.authoring.making.labelling import Labelled
from shoal.authoring.making.source import Values
from shoal.authoring.making.splitting import Group, named
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import scale

# A control's own effect is noise, and this much smaller than a perturbation's.
_NEGLIGIBLE = 0.1
_SHARED = "Scored as effects, one profile that knows nothing of any perturbation would get nearly full marks."


def means(frame: pd.DataFrame, matrix: Values) -> tuple[pd.DataFrame, np.ndarray]:
    """The distinct rows of `frame`, in order, and the mean of the matrix's rows for each."""
    labels = list(frame.columns)
    codes = frame.groupby(labels, sort=True).ngroup().to_numpy()
    shape = (codes.max() + 1, matrix.shape[0])
    found = sparse.csr_matrix((1 / np.bincount(codes)[codes], (codes, frame.index)), shape=shape) @ matrix
    return frame.drop_duplicates().sort_values(labels), found.toarray() if sparse.issparse(found) else found


def origins(frame: pd.DataFrame, matrix: Values, control: str) -> dict[Group, np.ndarray]:
    """The mean of each group's controls, among the rows that `frame` has."""
    controls = frame[frame.iloc[:, -1] == control]
    if controls.empty:
        return {}
    labels, profiles = means(controls, matrix)
    return {label[:-1]: row for label, row in zip(labels.itertuples(index=False, name=None), profiles, strict=True)}


def keep_controls_if_needed(rows: Labelled, matrix: Values, found: scale.Scale, choices: Choices) -> None:
    """Rows of expression need them, to subtract. Beside rows that are effects already, they are dropped."""
    frame, profiles = means(rows.frame, matrix)
    labels = list(frame.itertuples(index=False, name=None))
    resting = {label[:-1]: row for label, row in zip(labels, profiles, strict=True) if label[-1] == rows.control}
    places = [place for place, label in enumerate(labels) if label[-1] != rows.control]
    if not places:
        raise BenchmarkError("Every row is a control.")
    paired = [place for place in places if labels[place][:-1] in resting]
    controls = np.array([resting[labels[place][:-1]] for place in paired])
    is_expression = scale.are_levels(profiles[places])
    if not paired and (is_expression or choices.subtract_controls):
        reason = f"The rows look like expression, and no label is plainly the control to subtract. {_SHARED}"
        raise labelling.unknown_control(rows, reason if is_expression else "No label is plainly the control.")
    if is_expression and choices.subtract_controls is False:
        raise BenchmarkError(f"The rows look like expression. {_SHARED} Drop --no-subtract-controls.")
    if not paired or not _subtracts(profiles[paired], controls, choices.subtract_controls, is_expression):
        rows.drop(rows.is_control(), "of controls, which have no effect to predict")
        return
    values.require_logarithms(found)
    bare = {label[:-1] for label in labels} - resting.keys()
    rows.drop((each[:-1] in bare for each in rows.labels()), f"of groups with no control: {named(bare)}")
    rows.notes.append("The rows are expression, so each condition's effect is its mean less that of its controls.")


def _subtracts(perturbed: np.ndarray, controls: np.ndarray, chosen: bool | None, is_expression: bool) -> bool:
    if chosen is not None:
        return chosen
    size = np.linalg.norm(perturbed)
    if is_expression or np.linalg.norm(perturbed - controls) < size / 2:
        return True
    if np.linalg.norm(controls) <= _NEGLIGIBLE * size:
        return False
    reason = "The controls' rows are not zero. The values could be scaled expression, or effects with noise."
    raise Undecided("subtract_controls", "--subtract-controls or --no-subtract-controls", reason)
