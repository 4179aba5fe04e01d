"""Finding each cell's condition, by all the labels that a matrix carries. Many cells may share one."""

from collections.abc import Callable, Sequence

from verifiers.errors import Unreadable
from verifiers.matching.joined import Label
from verifiers.matching.readings import Column, Labelling, Reading
from verifiers.readers.matrix import Labelled
from verifiers.readers.spelling import plain_number
from verifiers.text import joined, quoted


def label_cells(
    matrix: Labelled, columns: Sequence[str], wanted: Sequence[Label], combinations: str, spell: Callable[[str], str]
) -> Reading:
    """In the spelling of `wanted`. Raises Unreadable if the file says nothing of its cells, or two things."""
    labelling = Labelling(matrix, columns, wanted, combinations, spell)
    named = {column: _named(labelling, column) for column in columns if column in matrix.columns}
    is_named = len(named) == len(columns)
    if not (readings := list(labelling.readings(named)) or list(labelling.implied(named))):
        absent = [quoted(column) for column in columns if column not in named]
        raise Unreadable(
            f"{matrix.name} has no column {joined(absent, 'or')}. "
            f"Label each row with {joined(columns)}, in its {matrix.labels_place}."
        )
    shares = [labelling.share_found(reading) for reading in readings]
    best = 0 if is_named else shares.index(max(shares))
    chosen, known = readings[best], set(wanted)
    for rival in (each for each, share in zip(readings, shares, strict=True) if share >= shares[best]):
        for row, (label, other) in enumerate(
            zip(chosen.labels, rival.labels, strict=True) if rival is not chosen else ()
        ):
            # Beside the named columns, another may hold a part of them: A, for the cells of A+B that are not graded.
            if label != other and (all if is_named else any)((label in known, other in known)):
                raise labelling.contradiction(row, (chosen.source, label), (rival.source, other))
    for column, found in named.items() if not is_named else ():
        place = columns.index(column)
        for row, (label, cell) in enumerate(zip(chosen.labels, found.cells, strict=True)):
            if label in known and label[place] != cell:
                raise labelling.contradiction(row, (found.source, (cell,)), (chosen.source, label))
    return chosen


def _named(labelling: Labelling, column: str) -> Column:
    """Two spellings of one label may as well be two labels, as the genes Dl and dl are, and would be pooled."""
    cells, first = labelling.matrix.columns[column], dict[str, str]()
    for cell, meant in sorted(labelling.respelled(column, cells).names.items()):
        plain = plain_number(labelling.spell(cell) if column == labelling.columns[-1] else cell)
        if (other := first.setdefault(meant, plain)) != plain:
            raise Unreadable(
                f"{labelling.matrix.name} has both {quoted(other)} and {quoted(plain)} for the {column} "
                f"{quoted(meant)}. If they are one, spell them alike. If not, leave out the one that is not asked for."
            )
    return labelling.column(column, cells)
