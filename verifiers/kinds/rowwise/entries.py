"""The audit's entries for the rowwise kind."""

from collections.abc import Callable

import numpy as np

from verifiers.audit.effects import Blind
from verifiers.audit.entries import OF_CELLS, Trials
from verifiers.kinds.rowwise import controls
from verifiers.kinds.rowwise.key import Key, Training
from verifiers.kinds.rowwise.settings import Settings
from verifiers.readers.matrix import Floats
from verifiers.results.check import Scored
from verifiers.results.grading import Label


def mean_response(key: Key, training: Training) -> Floats:
    return next(values for name, values in controls.predictions(key, training) if name == "mean_across_celltypes")


def trials(table: Settings, key: Key, training: Training, grade: Callable[[Floats], Scored]) -> Trials:
    """`grade` takes a prediction of every row and gene, as it is read from a route's file."""
    wanted = list(zip(key.contexts, key.perturbations, strict=True))
    labels = zip(training.contexts, training.perturbations, strict=True)
    effects: dict[Label, Floats] = dict(zip(labels, np.nan_to_num(training.values), strict=True))
    blind = Blind(wanted, key.genes, mean_response(key, training), effects, table.combinations)

    def whole(values: Floats) -> Floats:
        rows = np.zeros((len(key.rows.ids), len(key.all_genes)))
        rows[np.ix_(key.graded, key.places)] = values
        return rows

    return Trials(
        scored={name: grade(whole(values)) for name, values in blind.entries()},
        skipped=blind.skipped() | dict.fromkeys(OF_CELLS, "A prediction holds effects here, and no cells."),
        source="The entries were made from the training data.",
    )
