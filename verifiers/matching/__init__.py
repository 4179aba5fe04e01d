"""Finding the benchmark's rows and genes in a matrix, whichever reader it came from."""

from verifiers.matching.cells import label_cells
from verifiers.matching.names import Match, Respelling, match_genes, repeats, respell
from verifiers.matching.rows import ID, Rows, match_key_rows, match_rows
from verifiers.readers.spelling import plain_number

__all__ = [
    "ID",
    "Match",
    "Respelling",
    "Rows",
    "label_cells",
    "match_genes",
    "match_key_rows",
    "match_rows",
    "plain_number",
    "repeats",
    "respell",
]
