"""The kinds that `shoal benchmark new` can make.

Each member of `choices.Kind` is the module of that name here, with its `Maker`. Its three templates have the name too.
"""

from collections import Counter
from importlib import import_module

import pandas as pd

from shoal.authoring.making.choices import Choices, Kind, Undecided
from shoal.authoring.making.kinds.base import BaseMaker
from shoal.authoring.making.labelling import Labelled
from verifiers.errors import BenchmarkError
from verifiers.text import joined


def choose(rows: Labelled, choices: Choices) -> BaseMaker:
    """The kind that was asked for, or else the one that the rows suggest. Raises Undecided."""
    makers: dict[str, BaseMaker] = {
        kind: import_module(f"{__name__}.{kind}").Maker(kind, rows, choices) for kind in Kind
    }
    if choices.pseudobulk:
        if choices.kind not in (None, Kind.ROWWISE):
            raise BenchmarkError(f"--pseudobulk makes a rowwise benchmark. Drop it, or --kind {choices.kind}.")
        rows.notes.append("The kind is rowwise: each condition's cells become one row of effects.")
        return makers[Kind.ROWWISE]
    if choices.kind:
        rows.notes.append(f"The kind is {choices.kind}, as chosen.")
        return makers[choices.kind]
    typical = float(pd.Series(list(Counter(rows.labels()).values())).median())
    for kind, maker in makers.items():
        if reason := maker.recognises(typical):
            rows.notes.append(f"The kind is {kind}: {reason}.")
            return maker
    could_be = joined([f"{maker.rows_are} ({kind})" for kind, maker in makers.items()], "or")
    raise Undecided(
        "kind", "--kind", f"With {typical:g} for a typical condition, the rows could be {could_be}.", [*Kind]
    )
