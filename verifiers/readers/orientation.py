"""Which way a matrix lies. In a genetic screen the rows are named after genes too, so it may fit both ways."""

from collections.abc import Sequence
from dataclasses import dataclass

from verifiers.errors import Unreadable
from verifiers.readers.matrix import Wanted
from verifiers.readers.spelling import Speller
from verifiers.text import quoted


@dataclass(frozen=True)
class Axis:
    """Its `names`, how many of the wanted `genes` they are, and whether the file labels it as it would label rows."""

    names: Sequence[str]
    genes: int
    labelled: bool


def is_transposed(name: str, across: Axis, down: Axis, wanted: Wanted, place: str) -> bool:
    """Whether the genes go `down`. Raises Unreadable if nothing tells. `place` is where the format keeps labels."""
    total = len(set(wanted.genes))
    if 2 * across.genes <= total or down.genes < total:
        return 2 * across.genes <= total and down.genes > across.genes
    if across.labelled != down.labelled:
        return across.labelled
    if across.genes < total:
        return True
    genes, rows = set(wanted.genes), Speller(wanted.rows)

    def fit_as_rows(axis: Axis) -> tuple[bool, int]:
        # Cells may share a name, and genes may not.
        return sum(each in genes for each in axis.names) > total, rows.count(axis.names)

    if (transposed := fit_as_rows(across)) != (upright := fit_as_rows(down)):
        return transposed > upright
    column = next((column for column in reversed(wanted.columns) if column != "id"), "id")
    raise Unreadable(
        f"{name} could lie either way: both its rows and its columns are named after the genes. Give each measured "
        f"gene a column, and put the rows' names in its {place}, under {quoted(column)}."
    )
