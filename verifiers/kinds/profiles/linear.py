"""The linear baseline of Ahlmann-Eltze, Huber and Anders: effects ≈ G W Pᵀ + mean.

G has each gene's place along 10 principal components of the training effects, P describes the perturbations, and W
is a ridge fit. For a perturbation that training lacks, P is G's row for its target gene, as in the paper. For one that
training has, in another group or as the parts of a combination, P says which perturbations were applied.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from verifiers.matching.perturbations import canonical, parts
from verifiers.readers.matrix import Floats
from verifiers.results.grading import Label

COMPONENTS = 10
RIDGE = 0.1

# The paper's code refuses fewer training perturbations with a measured target.
_FEWEST = 2
# With more training conditions than this, an exact decomposition would take minutes.
_EXACT = 2000

Clue = Literal["targets", "seen", "nothing"]
_USED: dict[Clue, str] = {
    "targets": "the target genes",
    "seen": "what the same perturbations did in training",
    "nothing": "the mean effect alone",
}


@dataclass(frozen=True)
class Prediction:
    """`effects` has a row for each wanted label. `note` says what the model could use, and has no full stop."""

    effects: Floats
    note: str


def predict(
    effects: Mapping[Label, Floats],
    genes: Sequence[str],
    wanted: Sequence[Label],
    *,
    separator: str = "",
    targets: Mapping[str, Sequence[str]] | None = None,
) -> Prediction | None:
    """From the finite training `effects`, which leave out the controls. None if no wanted label gives a clue.

    `genes` should include the targets, scored or not. `targets` is by `canonical` name; a perturbation that it lacks
    aims at the gene of its own name.
    """
    labels, places = sorted(effects), {gene: place for place, gene in enumerate(genes)}
    singles = {label[-1]: parts(label[-1], separator) for label in (*labels, *wanted)}
    aims = {name: _aims(name, separator, targets or {}, places) for name in singles}
    seen = sorted({single for label in labels for single in singles[label[-1]]})
    aimed = [row for row, label in enumerate(labels) if aims[label[-1]]]
    known = set(seen) if len(labels) >= _FEWEST else set()
    clues = [_clue(singles[label[-1]], known, bool(aims[label[-1]]) and len(aimed) >= _FEWEST) for label in wanted]
    if set(clues) <= {"nothing"}:
        return None

    values = np.stack([effects[label] for label in labels], dtype=np.float64)
    embedding = _components(values)
    # Each effect in terms of G. The fit is linear, so a mean can be taken off afterwards.
    scores = _ridge(embedding, values.T).T
    groups = _members(labels)
    means: dict[Label, Floats] = {group: values[rows].mean(axis=0) for group, rows in groups.items()}
    overall: Floats = np.mean(list(means.values()), axis=0)
    found = np.stack([means.get(label[:-1], overall) for label in wanted])

    if rows := [row for row, clue in enumerate(clues) if clue == "seen"]:
        centred = scores.copy()
        for members in groups.values():
            centred[members] -= scores[members].mean(axis=0)
        weights = _ridge(_applied([singles[label[-1]] for label in labels], seen), centred)
        found[rows] += _applied([singles[wanted[row][-1]] for row in rows], seen) @ weights @ embedding.T

    def described(label: Label) -> Floats:
        return np.asarray(embedding[aims[label[-1]]].sum(axis=0))

    for group, members in _members(wanted).items():
        if rows := [row for row in members if clues[row] == "targets"]:
            own = [row for row in aimed if labels[row][:-1] == group]
            fitted = own if len(own) >= _FEWEST else aimed
            # As in the paper, the control is one more training condition, with no target and no effect.
            nothing = np.zeros((1, embedding.shape[1]))
            features = np.vstack([*(described(labels[row]) for row in fitted), nothing])
            outcomes = np.vstack([scores[fitted], nothing])
            weights = _ridge(features, outcomes - outcomes.mean(axis=0))
            centre = values[fitted].sum(axis=0) / len(outcomes)
            found[rows] = np.stack([described(wanted[row]) for row in rows]) @ weights @ embedding.T + centre
    return Prediction(found, _note(clues))


def _aims(name: str, separator: str, targets: Mapping[str, Sequence[str]], places: Mapping[str, int]) -> list[int]:
    """The places of the measured genes that a perturbation, or any of its parts, aims at."""
    of_parts = [gene for single in parts(name, separator) for gene in targets.get(single, [single])]
    return sorted({places[gene] for gene in targets.get(canonical(name, separator), of_parts) if gene in places})


def _clue(singles: Sequence[str], seen: set[str], has_targets: bool) -> Clue:
    if singles and seen.issuperset(singles):
        return "seen"
    return "targets" if has_targets else "nothing" if seen.isdisjoint(singles) else "seen"


def _members(labels: Sequence[Label]) -> dict[Label, list[int]]:
    members: dict[Label, list[int]] = {}
    for row, label in enumerate(labels):
        members.setdefault(label[:-1], []).append(row)
    return members


def _applied(conditions: Sequence[Sequence[str]], seen: Sequence[str]) -> Any:
    """A sparse row for each condition, with a 1 for each of its singles that is among the `seen`."""
    columns = {name: column for column, name in enumerate(seen)}
    pairs = [(row, columns[name]) for row, names in enumerate(conditions) for name in names if name in columns]
    return sparse.csr_array((np.ones(len(pairs)), np.array(pairs, dtype=np.int32).T), (len(conditions), len(seen)))


def _components(values: Floats) -> Floats:
    """G. As in the paper, the genes are the observations, and the components keep their sizes."""
    from sklearn.decomposition import PCA  # Its import takes longer than most checks do.

    solver = "covariance_eigh" if len(values) <= _EXACT else "randomized"
    model = PCA(min(COMPONENTS, *values.shape), svd_solver=solver, random_state=0)
    # Effects that are all alike have no variance to take shares of.
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(model.fit_transform(values.T))


def _ridge(features: Any, outcomes: Floats) -> Floats:
    """The weights, features × outcomes, with no intercept."""
    from sklearn.linear_model import ridge_regression

    solver = "sparse_cg" if sparse.issparse(features) else "cholesky"
    weights = ridge_regression(features, outcomes, RIDGE, solver=solver, tol=1e-12)
    return np.asarray(weights.reshape(outcomes.shape[1], features.shape[1]).T)


def _note(clues: Sequence[Clue]) -> str:
    counts = Counter(clues)
    used = [
        words + (f" for {counts[clue]:,} of {len(clues):,} conditions" if len(counts) > 1 else "")
        for clue, words in _USED.items()
        if clue in counts
    ]
    return f"A ridge fit on principal components of the training effects, using {'; '.join(used)}"
