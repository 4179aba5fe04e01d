"""The two halves that a ceiling is measured from, and the controls that each needs."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from shoal.authoring.making import splitting
from shoal.authoring.making.choices import Choices
from shoal.authoring.making.labelling import MAYBE_MISSING, MISSING, Labelled
from shoal.authoring.making.source import texts
from shoal.authoring.making.splitting import Group, named
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import halving
from verifiers.text import counted, quoted

# One for the training data, and one for each half of the key.
_FEWEST_CONTROLS = 3


def learn(rows: Labelled, obs: pd.DataFrame, column: str) -> None:
    """Give `rows` their replicates. A control needs none, as it has none in a column of guides."""
    if column in rows.frame.columns:
        raise BenchmarkError(f"{quoted(column)} names the conditions, so it cannot tell one's replicates apart.")
    found = texts(obs[column])
    rows.replicates = found.mask(found.str.casefold().isin(MISSING) | found.isin(MAYBE_MISSING), "")
    rows.drop(~rows.is_control() & (rows.replicates[rows.frame.index] == ""), f"with no {quoted(column)}")
    if max(_numbers(rows).values(), default=0) < 2:
        raise BenchmarkError(f"No perturbed condition has two values of {quoted(column)}, so it marks no replicates.")


def are_rows(rows: Labelled) -> bool:
    """Whether each perturbed row is a replicate of its own, and so no single cell."""
    return rows.replicates is not None and sum(_numbers(rows).values()) == int((~rows.is_control()).sum())


def _numbers(rows: Labelled) -> Counter[splitting.Condition]:
    assert rows.replicates is not None
    pairs = set(zip(rows.labels(), rows.replicates[rows.frame.index], strict=True))
    return Counter(label for label, _ in pairs if label[-1] != rows.control)


def note_halves(rows: Labelled, choices: Choices) -> None:
    """The sentence is the same whichever conditions are hidden."""
    if not choices.replicate:
        return
    alone = " A condition with just one is divided row by row." if min(_numbers(rows).values()) < 2 else ""
    rows.notes.append(f"The ceiling compares two halves of the key that share no {quoted(choices.replicate)}.{alone}")


def drop_unrepeated(rows: Labelled) -> None:
    sizes = Counter(rows.labels())
    alone = {label for label in rows.conditions() if sizes[label] < 2}
    why = f"of {counted(len(alone), 'condition')} with no second row for the ceiling: {named(alone)}"
    rows.drop((label in alone for label in rows.labels()), why)


def halves(rows: Labelled, frame: pd.DataFrame, seed: int) -> np.ndarray:
    """For each row of `frame`, which is a part of that of `rows`, its half: 0 or 1."""
    labels = list(frame.itertuples(index=False, name=None))
    return halving.in_turn(labels, _by_replicate(rows, frame, seed))


def _by_replicate(rows: Labelled, frame: pd.DataFrame, seed: int) -> np.ndarray:
    if rows.replicates is None:
        return np.full(len(frame), halving.UNDIVIDED)
    labels = list(frame.itertuples(index=False, name=None))
    return halving.by_replicate(labels, list(rows.replicates[frame.index]), rows.control, seed)


def hidden_controls(rows: Labelled, tested: Collection[Group], seed: int) -> list[int]:
    """The places in the file of the key's controls: about half of each replicate's, and some for both halves."""
    controls = rows.frame[rows.is_control()]
    replicates = rows.replicates if rows.replicates is not None else pd.Series("", index=controls.index)
    places: dict[Group, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for (place, *label), half in zip(controls.itertuples(name=None), _by_replicate(rows, controls, seed), strict=True):
        if (group := tuple(label[:-1])) in tested:
            places[group][half].append(place)
    if few := [group for group, own in places.items() if sum(map(len, own.values())) < _FEWEST_CONTROLS]:
        raise BenchmarkError(
            f"The ceiling needs {_FEWEST_CONTROLS} control rows in a tested group, one for the training data and one "
            f"for each half of the key, since shared noise would pass for skill. {named(few) or 'The file'} has fewer."
        )
    return [
        place
        for own in places.values()
        for half in own.values()
        for place in sorted(half, key=lambda place: (replicates[place], splitting.lot(place, seed)))[::2]
    ]
