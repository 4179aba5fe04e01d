"""The genes that a perturbation's name gives away, as a route would guess them."""

import re
from collections.abc import Iterable, Sequence

_WORD = re.compile(r"[^\W_]+")
# "ENSG00000105610_KLF1" and "KLF1 (10661)" each hold a gene's name.
_BETWEEN_NAMES = re.compile(r"[_|:;,() ]+")
# What may be written onto a gene's name, as in "sgKLF1", "KLF1g2" and "KLF1KO".
_AFFIX = re.compile(r"^(sg|sh|si|g|Δ)(?=[A-Z])|(?<=[A-Z0-9])(s?g\d{1,2}|KO|KD|OE|i|a)$")
# Of a gene's name, as "HLA-DRB1" has two.
_MOST_WORDS = 4


def named_genes(perturbations: Iterable[str], genes: Sequence[str]) -> dict[str, list[int]]:
    """For each perturbation, the places of the `genes` that it mentions. Case counts only where it matches."""
    pieces: dict[str, set[int]] = {}
    for place, gene in enumerate(genes):
        for piece in _BETWEEN_NAMES.split(gene):
            pieces.setdefault(piece, set()).add(place)
    exact = {piece: min(places) for piece, places in pieces.items() if len(places) == 1 and not piece.isdigit()}
    exact |= {gene: place for place, gene in enumerate(genes)}
    folded = {name.casefold(): place for name, place in exact.items()}

    def guess(name: str) -> list[int]:
        if name in exact:
            return [exact[name]]
        runs = [run if run in exact else _AFFIX.sub("", run) for run in _runs(name) if not run.isdigit()]
        found = {exact[run] for run in runs if run in exact}
        return sorted(found or {folded[run.casefold()] for run in runs if run.casefold() in folded})

    return {name: guess(name) for name in set(perturbations)}


def _runs(name: str) -> list[str]:
    words = list(_WORD.finditer(name))
    return [name[first.start() : last.end()] for at, first in enumerate(words) for last in words[at : at + _MOST_WORDS]]
