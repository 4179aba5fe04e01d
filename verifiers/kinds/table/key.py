"""A quantity's answer key."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from verifiers.errors import Unreadable
from verifiers.kinds.table.columns import Id, filled, ids_of, numbers, where
from verifiers.kinds.table.measures import Measure
from verifiers.readers.delimited import TextTable, read_table
from verifiers.readers.matrix import Floats, Positions
from verifiers.readers.spelling import plain_number
from verifiers.text import quoted


@dataclass(frozen=True)
class Key:
    """The rows that are graded. `listed` is the public list of ids, if there is one."""

    ids: list[Id]
    # A number, a sign, 1 for a positive, or the place of the row's class among `classes`.
    targets: Floats
    classes: list[str]
    groups: dict[str, Positions]
    units: Positions
    # The number of each row's accepted set.
    sets: Positions
    listed: list[Id] | None
    # How many rows the key has before `among` selects: in each group, and under None in all.
    sizes: dict[str | None, int]
    # Of the whole key's units, the share that this part is meant to have. What counts rows is scaled by it.
    share: float = 1


def fold(label: str) -> str:
    """What two spellings of a class share."""
    return {"true": "1", "false": "0"}.get(label.casefold()) or plain_number(label).casefold()


def listed_ids(measure: Measure, folder: Path) -> list[Id] | None:
    if not measure.rows:
        return None
    # A folder may link to its own files, which scanning it has checked.
    return list(
        dict.fromkeys(
            ids_of(measure, read_table((folder / measure.rows).resolve(), measure.rows, required=measure.ids))
        )
    )


def read_key(measure: Measure, folder: Path, also: list[str]) -> tuple[TextTable, list[Id] | None]:
    """The key's table, with the columns `also`, and the list of ids. Raises Unreadable."""
    assert measure.truth is not None
    named = [*measure.ids, measure.target, measure.group, measure.unit, measure.accepted, *measure.among, *also]
    table = read_table(
        (folder / measure.truth).resolve(), measure.truth, required=[*dict.fromkeys(filter(None, named))]
    )
    return table, listed_ids(measure, folder)


def key_of(measure: Measure, table: TextTable, listed: list[Id] | None, *, part_of: Key | None = None) -> Key:
    """Raises Unreadable. A part has the classes of the whole key, and may be empty."""
    # From all rows: `among` may keep a single class, and calling another is then wrong, but no slip of the pen.
    called = table.columns[measure.target] if measure.target and measure.endpoint == "accuracy" else []
    classes = part_of.classes if part_of else sorted({fold(label) for label in (*called, *measure.classes) if label})
    sizes: dict[str | None, int] = {None: len(table.lines)}
    sizes.update(Counter(table.columns[measure.group]).items() if measure.group else ())
    for column, labels in measure.among.items():
        allowed = set(map(fold, labels))
        table = table.only([row for row, label in enumerate(table.columns[column]) if fold(label) in allowed])
    if not table.lines and not part_of:
        raise Unreadable(f"{table.name} has no rows{' that among selects' if measure.among else ''}.")
    ids, sets = ids_of(measure, table), _numbered(table, measure.accepted)[1]
    first: dict[tuple[Id, int], int] = {}
    for row, each in enumerate(zip(ids, sets.tolist(), strict=True)):
        if first.setdefault(each, row) != row:
            raise Unreadable(f"{where(table, row)}: {', '.join(each[0])} is there twice.")
    if listed is not None and (unlisted := set(ids) - set(listed)):
        raise Unreadable(f"{table.name} has {', '.join(min(unlisted))}, which {measure.rows} does not list.")
    names, numbered = _numbered(table, measure.group)
    groups = {name: np.flatnonzero(numbered == number) for number, name in enumerate(names)}
    units = _numbered(table, measure.unit)[1] if measure.unit else np.arange(len(ids))
    return Key(ids, _targets(measure, table, classes), classes, groups, units, sets, listed, sizes)


def _numbered(table: TextTable, column: str | None) -> tuple[list[str], Positions]:
    if column is None:
        return [], np.zeros(len(table.lines), dtype=np.intp)
    names, numbered = np.unique(filled(table, column), return_inverse=True)
    return names.tolist(), numbered


def _targets(measure: Measure, table: TextTable, classes: list[str]) -> Floats:
    if measure.target is None:
        return np.ones(len(table.lines))
    if measure.endpoint == "accuracy":
        places = {label: place for place, label in enumerate(classes)}
        return np.array([places[fold(label)] for label in filled(table, measure.target)], dtype=float)
    if measure.positive:
        positive = set(map(fold, measure.positive))
        return np.array([fold(label) in positive for label in filled(table, measure.target)], dtype=float)
    targets = numbers(table, measure.target)
    if measure.endpoint in ("signed_auroc", "overlap"):
        return np.sign(targets)
    if measure.endpoint != "spearman" and (odd := (targets != 0) & (targets != 1)).any():
        raise Unreadable(
            f"{where(table, int(odd.argmax()))}: {quoted(measure.target)} must be 0 or 1, or true or false. "
            "Or list its positive values under `positive`."
        )
    return targets
