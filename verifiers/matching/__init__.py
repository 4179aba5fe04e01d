"""Finding the benchmark's rows and genes in a matrix, whichever reader it came from."""

from verifiers.matching.joined import labels_in
from verifiers.matching.names import Match, Respelling, match_genes, repeats, respell
from verifiers.matching.rows import ID, Rows, match_rows
from verifiers.readers.spelling import plain_number

__all__ = [
    "ID",
    "Match",
    "Respelling",
    "Rows",
    "labels_in",
    "match_genes",
    "match_rows",
    "plain_number",
    "repeats",
    "respell",
]
