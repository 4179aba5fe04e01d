"""Metrics that compare a prediction with what sets its perturbation apart from the others.

Each takes the observed and the predicted profiles, and `peers`: the sets of rows that differ in their perturbation
alone. Centres and weights come from the observed rows of a set, and so from nothing else: neither from the prediction
nor from conditions that the caller left out.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verifiers.metrics import changed_genes, ranks, rows
from verifiers.metrics.quantities import WEIGHTED
from verifiers.metrics.table import pearson
from verifiers.readers.matrix import Floats, Positions

_BLOCK = 1 << 18
# A difference this small, as a share of the values, is their rounding.
_ROUNDING = 1e-12
# The search for a median ends when no constant could average more than this, or after this many steps.
_SETTLED, _MOST_STEPS = 1e-10, 500
_GRID = 2.0**-36


class Spread(NamedTuple):
    """For each row of profiles: its number of cells, and each gene's variance among them (n − 1; 0 for one cell)."""

    cells: Positions
    variances: Floats


def measure(
    name: str, truth: Floats, prediction: Floats, peers: Sequence[Positions], spread: Spread | None = None
) -> Floats:
    """Any of these by its name, or top_recall, for which the rows are changes from the controls."""
    if name in WEIGHTED:
        return {"weighted_mse": weighted_mse, "weighted_r2": weighted_r2}[name](truth, prediction, peers, spread)
    if name == "top_recall":
        return rows.in_blocks(changed_genes.top_recall, truth, prediction)
    others = {each.__name__: each for each in (centred_pearson, specific_pearson, centroid_accuracy)}
    return others[name](truth, prediction, peers)


def centred_pearson(truth: Floats, prediction: Floats, peers: Sequence[Positions]) -> Floats:
    """Pearson's correlation of the two, each less the mean of the observed peers. 0 where either equals that mean."""
    return _pearson_about(_mean, truth, prediction, peers)


def specific_pearson(truth: Floats, prediction: Floats, peers: Sequence[Positions]) -> Floats:
    """The same about the peers' geometric median, so that one prediction for all averages 0, whatever it is.

    Seen from their mean, the many weak perturbations lie on one side, and a constant there earns a correlation with
    most of them. The median is the point from which their directions cancel.
    """
    found = _pearson_about(_median, truth, prediction, peers)
    for members in peers:
        if abs(found[members].mean()) <= 10 * _SETTLED:
            # Sums on this grid have no rounding, so every constant shows as 0, and ties with the others.
            found[members] = np.rint(found[members] / _GRID) * _GRID
            found[members[np.abs(found[members]).argmin()]] -= found[members].sum()
    return found


def _pearson_about(
    centre_of: Callable[[Floats, Positions], Floats], truth: Floats, prediction: Floats, peers: Sequence[Positions]
) -> Floats:
    found = np.empty(len(truth))
    for members in peers:
        centre = centre_of(truth, members)
        for block in _blocks(members, truth):
            found[block] = pearson(_apart(truth[block], centre), _apart(prediction[block], centre))
    return found


def centroid_accuracy(truth: Floats, prediction: Floats, peers: Sequence[Positions]) -> Floats:
    """The share of the other observed peers that lie farther from a prediction than its own. A tie counts a half.

    So one prediction for all gets 0.5, as does a row that has no peer.
    """
    found = 1 - ranks.normalised(ranks.rank("rmse", prediction, truth, peers), peers)
    found[[members[0] for members in peers if len(members) == 1]] = 0.5
    return found


def weighted_mse(truth: Floats, prediction: Floats, peers: Sequence[Positions], spread: Spread | None = None) -> Floats:
    """Σ weight × (truth − prediction)², with the weights of `gene_weights`."""
    found = np.empty(len(truth))
    for members in peers:
        for block, weights in gene_weights(truth, members, spread):
            found[block] = rows.dot(weights, (truth[block] - prediction[block]) ** 2)
    return found


def weighted_r2(truth: Floats, prediction: Floats, peers: Sequence[Positions], spread: Spread | None = None) -> Floats:
    """The weighted R² of the two, each less the mean of the observed peers. That mean itself gets at most 0.

    It is 0 where the truth does not differ from the mean.
    """
    found = np.empty(len(truth))
    for members in peers:
        centre = _mean(truth, members)
        for block, weights in gene_weights(truth, members, spread):
            apart = _apart(truth[block], centre)
            variation = rows.dot(weights, _apart(apart, rows.dot(weights, apart)[:, None]) ** 2)
            found[block] = 1 - rows.unexplained(rows.dot(weights, (truth[block] - prediction[block]) ** 2), variation)
    return found


def gene_weights(truth: Floats, members: Positions, spread: Spread | None) -> Iterator[tuple[Positions, Floats]]:
    """For a few of `members` at a time: each gene's |t| against all the others' cells, scaled to [0, 1] and squared.

    A row's weights sum to 1. With no `spread`, each row counts as one cell. A gene that varies on neither side has
    t = 0, and where all genes have the same t, they weigh the same.
    """
    cells = np.ones(len(truth)) if spread is None else spread.cells.astype(np.float64)
    everyone, centre = cells[members].sum(), _mean(truth, members, cells)

    def within(block: Positions) -> Floats:
        return np.zeros((len(block), 1)) if spread is None else spread.variances[block]

    def squares(block: Positions) -> Floats:
        """Of the cells' distances from `centre`."""
        counts = cells[block, None]
        return np.asarray((counts - 1) * within(block) + counts * _apart(truth[block], centre) ** 2)

    total = sum(squares(block).sum(axis=0) for block in _blocks(members, truth))
    for block in _blocks(members, truth):
        apart, others = _apart(truth[block], centre), np.maximum(everyone - cells[block, None], 1)
        rest = -apart * cells[block, None] / others
        scatter = total - squares(block) - others * rest**2
        variances = within(block) + np.where(scatter > _ROUNDING * total, scatter, 0) / np.maximum(others - 1, 1)
        # The source counts as many cells on the other side as on this one. That number cancels in the scaling.
        sizes = np.abs(apart - rest) / np.sqrt(np.where(variances > 0, variances, np.inf))
        sizes -= sizes.min(axis=1, keepdims=True)
        largest = sizes.max(axis=1, keepdims=True)
        weights = np.divide(sizes, largest, out=np.ones_like(sizes), where=largest > 0) ** 2
        yield block, weights / weights.sum(axis=1, keepdims=True)


def _blocks(members: Positions, truth: Floats) -> Iterator[Positions]:
    step = max(1, _BLOCK // truth.shape[1])
    return (members[start : start + step] for start in range(0, len(members), step))


def _mean(truth: Floats, members: Positions, cells: Floats | None = None) -> Floats:
    shares = np.ones(len(truth)) if cells is None else cells
    return np.asarray(sum(shares[block] @ truth[block] for block in _blocks(members, truth)) / shares[members].sum())


def _median(truth: Floats, members: Positions) -> Floats:
    """By Weiszfeld's iteration, with distances as a correlation sees them: a shift of all genes alike is none."""
    centre, distances, nearness = _mean(truth, members), np.zeros(len(truth)), np.zeros(len(truth))
    for _ in range(_MOST_STEPS):
        for block in _blocks(members, truth):
            distances[block] = np.sqrt(rows.sums_of_squares(rows.centred(_apart(truth[block], centre))))
        is_on_it = distances[members] <= _SETTLED * distances.max()
        nearness[members] = 1 / np.where(is_on_it, np.inf, distances[members])
        pull = sum(nearness[block] @ (truth[block] - centre) for block in _blocks(members, truth))
        # A row that lies on the centre has no direction, and holds it against a pull of up to 1.
        if np.linalg.norm(pull - np.mean(pull)) <= _SETTLED * len(members) + is_on_it.sum():
            return np.asarray(truth[members[is_on_it.argmax()]]) if is_on_it.any() else centre
        centre = centre + pull / nearness.sum()
    return centre


def _apart(values: Floats, centre: Floats) -> Floats:
    """values − centre. Rounding alone must not give a row a direction."""
    apart = values - centre
    apart[np.abs(apart) <= _ROUNDING * np.abs(centre)] = 0
    return apart
