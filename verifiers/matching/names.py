"""Matching names, some of which a library or a spreadsheet may have changed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from verifiers.errors import Unreadable
from verifiers.readers.matrix import Labelled, Positions
from verifiers.readers.numbers import MISSING
from verifiers.readers.spelling import Speller, plain_number
from verifiers.text import counted, joined, quoted, some, some_quoted


@dataclass(frozen=True)
class Match:
    """For each wanted row or gene, its position in the matrix."""

    positions: Positions
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Respelling:
    """The wanted name for each found name that has one."""

    names: dict[str, str]
    warnings: tuple[str, ...] = ()


def repeats(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def respell(found: Iterable[str], wanted: Iterable[str], *, what: str, name: str, unique: bool = False) -> Respelling:
    """Trace the names `found` in the file `name` back to the `wanted` ones.

    A label may be spelled in several ways in one file. A `unique` name may not: its exact spelling wins.
    """
    present, known = dict.fromkeys(found), dict.fromkeys(wanted)
    names = {text: text for text in present if text in known}
    speller = Speller(text for text in known if not (unique and text in present))
    if not speller.known or len(names) == len(present):
        return Respelling(names)
    _refuse_codes([text for text in present if text], known, what, name)
    changed: dict[str, str] = {}
    # pandas reads a name such as "None" or "NA" as a missing value, and writes that in its own way.
    blanked = [text for text in speller.known if text.casefold() in MISSING and text not in present]
    for text in present:
        if text in known or not (meanings := blanked if text.casefold() in MISSING else speller.meanings(text)):
            continue
        meanings = [meant for meant in meanings if meant not in present] or meanings
        if len(meanings) > 1:
            raise Unreadable(
                f"{name} has the {what} {quoted(text)}, which could be {joined([*map(quoted, meanings[:3])], 'or')}. "
                "R, pandas or a spreadsheet may have changed it: write the names as the benchmark spells them."
            )
        if (other := changed.setdefault(meanings[0], text)) != text and unique:
            raise Unreadable(
                f"{name} has both {quoted(other)} and {quoted(text)} for the {what} {quoted(meanings[0])}. Keep one."
            )
        names[text] = meanings[0]
    examples = [
        f"{quoted(text)} as {quoted(meant)}"
        for meant, text in changed.items()
        if plain_number(text) != plain_number(meant)
    ]
    warning = f"Read {counted(len(examples), f'{what} name')} of {name} in another spelling: {some(examples, 3)}."
    return Respelling(names, (warning,) if examples else ())


def _refuse_codes(found: list[str], wanted: Iterable[str], what: str, name: str) -> None:
    if found and all(map(_is_whole, found)) and not any(_is_whole(text) or _is_decimal(text) for text in wanted):
        raise Unreadable(
            f"{name} gives each {what} as a bare integer, such as {_some(found)}. "
            "Those are positions or the codes of a factor: write the names themselves."
        )


def _is_whole(text: str) -> bool:
    return plain_number(text.removeprefix("-")).isdigit()


def _is_decimal(text: str) -> bool:
    return text.replace(".", "", 1).isdigit()


def match_genes(matrix: Labelled, genes: list[str]) -> Match:
    if matrix.genes == genes:
        return Match(np.arange(len(genes)))
    spelling = respell(matrix.genes, genes, what="gene", name=matrix.name, unique=True)
    if repeated := repeats([gene for gene in matrix.genes if gene in spelling.names]):
        long = " If it has a line for each value, pivot it to a column for each gene." if matrix.is_table else ""
        raise Unreadable(
            f"{matrix.name} repeats {counted(len(repeated), 'gene')}: {_some(repeated)}. Name each once.{long}"
        )
    places = {spelling.names[gene]: place for place, gene in enumerate(matrix.genes) if gene in spelling.names}
    if missing := [gene for gene in genes if gene not in places]:
        by = "the names in the header" if matrix.is_table else "var_names"
        raise Unreadable(
            f"{matrix.name} lacks {len(missing):,} of the {counted(len(genes), 'gene')}. Missing: {_some(missing)}."
            + ("" if places else f" Genes match by {by}, which here are {_some(matrix.genes) or 'empty'}.")
        )
    extra = [gene for gene in matrix.genes if gene not in spelling.names]
    ignored = [f"Ignored {counted(len(extra), 'extra gene')} of {matrix.name}: {_some(extra)}."] if extra else []
    return Match(np.array([places[gene] for gene in genes]), (*spelling.warnings, *ignored))


def _some(names: list[str]) -> str:
    return some_quoted(names, 3)
