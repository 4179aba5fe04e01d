"""The six controls: predictions that need no method, which mark the ends of each metric's scale."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from verifiers.kinds.profiles import additive, linear
from verifiers.kinds.rowwise.key import Key, Training
from verifiers.matching import plain_number
from verifiers.matching.perturbations import parts
from verifiers.readers.matrix import Floats

SEED = 0
NOTES = {
    "ground_truth": "The answer key itself",
    "zeros": "No effect on any gene",
    "mean_outcome": "Each gene's mean in the training data",
    "mean_across_celltypes": "The mean of the training rows with the same context",
    "mean_across_compounds": "The mean of the training rows with the same perturbation",
    "sample": "Values drawn at random from each gene's training values",
    "additive": additive.NOTE,
}


def predictions(key: Key, training: Training) -> Iterator[tuple[str, Floats]]:
    """Each control's name and prediction, one at a time, as each is as large as the key."""
    gene_means = _means(training.values, np.zeros(len(key.genes)))
    yield "ground_truth", key.truth
    yield "zeros", np.zeros_like(key.truth)
    yield "mean_outcome", np.broadcast_to(gene_means, key.truth.shape)
    yield "mean_across_celltypes", _group_means(training.values, training.contexts, key.contexts, gene_means)
    yield "mean_across_compounds", _group_means(training.values, training.perturbations, key.perturbations, gene_means)
    yield "sample", _sample(training.values, len(key.truth))


def added(key: Key, training: Training, separator: str) -> Floats:
    """The additive baseline. A single that was never seen counts as the mean of those that were."""
    labels = list(zip(training.contexts, training.perturbations, strict=True))
    singles: dict[tuple[str, ...], list[int]] = {}
    for row, (context, perturbation) in enumerate(labels):
        if len(names := parts(perturbation, separator)) == 1:
            singles.setdefault((context, names[0]), []).append(row)
    zeros = np.zeros(len(key.genes))
    effects = {label: _means(training.values[rows], zeros) for label, rows in singles.items()}
    typical = np.mean([*effects.values()] or [zeros], axis=0)
    wanted = list(zip(key.contexts, key.perturbations, strict=True))
    return additive.added_effects(wanted, effects, separator, lambda label: typical)


def fitted(
    key: Key, training: Training, separator: str, targets: Mapping[str, Sequence[str]]
) -> linear.Prediction | None:
    """The linear baseline. A missing training value counts as its gene's mean."""
    values = np.column_stack([training.values, *training.unscored.values()])
    gene_means = _means(values, np.zeros(values.shape[1]))
    members: dict[tuple[str, ...], list[int]] = {}
    for row, label in enumerate(zip(training.contexts, training.perturbations, strict=True)):
        members.setdefault(label, []).append(row)
    effects = {label: _means(values[rows], gene_means) for label, rows in members.items()}
    wanted = list(zip(key.contexts, key.perturbations, strict=True))
    found = linear.predict(effects, [*key.genes, *training.unscored], wanted, separator=separator, targets=targets)
    return found and linear.Prediction(found.effects[:, : len(key.genes)], found.note)


def _means(values: Floats, otherwise: Floats) -> Floats:
    """Each gene's mean over the values that are not missing, or `otherwise` where there are none."""
    counts = (~np.isnan(values)).sum(axis=0)
    return np.where(counts > 0, np.nansum(values, axis=0) / np.maximum(counts, 1), otherwise)


def _group_means(values: Floats, labels: list[str], wanted: list[str], gene_means: Floats) -> Floats:
    members: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        members.setdefault(label, []).append(row)
    respelled = {plain_number(label): rows for label, rows in members.items()}
    groups = {label: members.get(label) or respelled.get(plain_number(label), []) for label in wanted}
    means = {label: _means(values[rows], gene_means) for label, rows in groups.items()}
    return np.stack([means[label] for label in wanted])


def _sample(values: Floats, rows: int) -> Floats:
    # numpy promises this generator's stream for ever. A change in it would move the bounds under an unchanged digest.
    draws = np.random.RandomState(SEED).randint(len(values), size=(rows, values.shape[1]), dtype=np.int64)
    return np.nan_to_num(np.take_along_axis(values, draws, axis=0))
