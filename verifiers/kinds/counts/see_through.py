"""The see-through quantities that a benchmark lists, for one group's conditions."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from verifiers.kinds.counts.describing import OF_CELLS, Described
from verifiers.kinds.counts.measuring import Measured, Origin
from verifiers.metrics import see_through
from verifiers.metrics.changed_genes import standardised
from verifiers.metrics.energy import energy_distance
from verifiers.readers.matrix import Floats

# What was measured of the conditions, and the controls that they were measured against.
Group = tuple[Sequence[Measured], Origin]


def measure(name: str, truth: Group, prediction: Group, kept: NDArray[np.bool_]) -> Floats:
    """`kept` marks the genes that no perturbation aims at."""
    peers = [np.arange(len(truth[0]))]
    if name not in OF_CELLS:
        observed, predicted = (np.stack([each.bulk.profile[kept] for each in side]) for side, _ in (truth, prediction))
        return see_through.measure(name, observed, predicted, peers)
    theirs, ours = ([_described(each) for each in side] for side, _ in (truth, prediction))
    if name == "energy_distance":
        return np.array([energy_distance(x.sample, y.sample) for x, y in zip(theirs, ours, strict=True)])
    observed, predicted = (np.stack([each.means for each in side]) for side in (theirs, ours))
    spread = see_through.Spread(np.array([each.cells for each in theirs]), np.stack([x.variances for x in theirs]))
    if name == "top_recall":
        origin, own_origin = _described(truth[1]), _described(prediction[1])
        observed = standardised(observed - origin.means, spread.variances + origin.variances)
        predicted = standardised(predicted - own_origin.means, own_origin.variances)
    return see_through.measure(name, observed, predicted, peers, spread)


def _described(cells: Measured | Origin) -> Described:
    assert cells.described is not None
    return cells.described
