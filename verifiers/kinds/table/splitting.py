"""Which keys are split into an open and a sealed part, and how."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import cast

from verifiers.benchmark.spec import Criterion, Spec
from verifiers.errors import BenchmarkError, blaming
from verifiers.kinds.table.columns import in_order
from verifiers.kinds.table.key import Key, key_of, read_key
from verifiers.kinds.table.measures import Measure
from verifiers.kinds.table.measuring import Joined
from verifiers.kinds.table.settings import Settings
from verifiers.readers.delimited import TextTable
from verifiers.results.parts import asked_about

SHARE = 0.5
# Each part needs this many units of each class.
FEWEST = 8


@dataclass(frozen=True)
class Parts:
    """A quantity's key. One that stays whole is all `open`. `units` counts those of the file in each part."""

    open: Key
    sealed: Key | None = None
    units: tuple[int, int] = (0, 0)


def keys_of(spec: Spec, folder: Path) -> dict[str, Parts]:
    """By quantity. If the key of no quantity that is `deciding` can be split, all stay whole."""
    measures = cast(Settings, spec.verifier).measures()
    with blaming(BenchmarkError):
        namers = {name: _namer(measure, measures) for name, measure in measures.items()}
        read = {name: read_key(measure, folder, _names(namers[name])) for name, measure in measures.items()}
        whole = {name: Parts(key_of(measure, *read[name])) for name, measure in measures.items()}
        if not spec.sealed:
            return whole
        share, lot = spec.sealed.share or SHARE, cache(spec.sealed.lot)
        halves = {
            name: _split(measure, whole[name].open, read[name][0], partial(_units, namers[name]), share, lot)
            for name, measure in measures.items()
            if not _reads_no_answer(measure, whole[name].open)
        }
    unfit = {
        measures[name].truth for name in halves if not _is_fit(spec, name, measures[name], whole[name], halves[name])
    }
    split = {name: parts for name, parts in halves.items() if measures[name].truth not in unfit}
    return whole | split if split.keys() & set(deciding(spec)) else whole


def deciding(spec: Spec) -> list[str]:
    """The score, or else the required endpoints. Before calibration has made any required, each quantity may be."""
    if spec.verifier.score:
        return [spec.verifier.score]
    endpoints = [each.quantity for each in spec.criteria if (each.role, each.part) == ("required", "endpoint")]
    return endpoints or list(spec.verifier.quantity_names() if spec.arms else ())


def _namer(measure: Measure, measures: dict[str, Measure]) -> Measure:
    """Of the quantities that read one key, the one whose units split it for all: one with a `unit`, if any has."""
    return min((each for each in measures.values() if each.truth == measure.truth), key=lambda each: not each.unit)


def _names(namer: Measure) -> list[str]:
    return [namer.unit] if namer.unit else namer.ids


def _units(namer: Measure, table: TextTable) -> list[str]:
    rows = zip(*(table.columns[column] for column in _names(namer)), strict=True)
    return ["\t".join(row if namer.unit else in_order(namer, row)) for row in rows]


def _reads_no_answer(measure: Measure, key: Key) -> bool:
    """A mean over all the rows of a public list is one that the output's author can work out."""
    is_plain = measure.endpoint == "mean" and not measure.among and measure.group in (None, *measure.ids)
    return is_plain and measure.lists_publicly and len(key.ids) == len(key.listed or ())


def _split(
    measure: Measure,
    whole: Key,
    table: TextTable,
    units_of: Callable[[TextTable], list[str]],
    share: float,
    lot: Callable[[str], float],
) -> Parts:
    units, keys, counts = units_of(table), [], []
    for is_sealed, own_share in ((False, 1 - share), (True, share)):
        rows = [row for row, unit in enumerate(units) if (lot(unit) < share) == is_sealed]
        key = key_of(measure, table.only(rows), whole.listed, part_of=whole)
        keys.append(replace(key, share=own_share))
        counts.append(len({units[row] for row in rows}))
    return Parts(keys[0], keys[1], (counts[0], counts[1]))


def _is_fit(spec: Spec, name: str, measure: Measure, whole: Parts, parts: Parts) -> bool:
    """Each part can decide what it is asked, and the open one has every figure that the benchmark names."""
    assert parts.sealed
    entire, shown, sealed = (Joined(measure, key, key.targets) for key in (whole.open, parts.open, parts.sealed))
    own = [each for each in spec.criteria if each.quantity == name]
    for group in [None, *(group for each in own for group in _groups(each))]:
        if not shown.has(group) or shown.value(group) is None:
            return False
    asked = [group and group[1] for quantity, group in asked_about(spec) if quantity == name]
    asked += [None] if name in deciding(spec) else []
    if not all(part.has(group) and part.rarest(group) >= FEWEST for part in (shown, sealed) for group in asked):
        return False
    if not (measure.top or measure.endpoint == "overlap"):
        return True
    # What counts rows is scaled by the share. A part with more or fewer than that may put a bound out of reach.
    return not any(
        min(_best(shown, group), _best(sealed, group)) < limit <= _best(entire, group)
        for each in own
        for limit in (each.above, each.at_least)
        for group in _groups(each)
        if each.role == "required" and isinstance(limit, float)
    )


def _groups(criterion: Criterion) -> list[str | None]:
    return [group for _, group in criterion.groups()] or [None]


def _best(perfect: Joined, group: str | None) -> float:
    return max(replace(perfect, values=sign * perfect.values).value(group) or 0 for sign in (1, -1))
