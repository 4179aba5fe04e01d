"""An output's values beside the key's rows. No message names an id that only the key holds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from verifiers.errors import Unreadable
from verifiers.kinds.table.agreeing import require_agreement
from verifiers.kinds.table.columns import Id, filled, ids_of, in_order, numbers, where
from verifiers.kinds.table.key import Key, fold
from verifiers.kinds.table.measures import Measure
from verifiers.matching import respell
from verifiers.readers.delimited import INDEX, TextTable, read_table
from verifiers.readers.matrix import Floats
from verifiers.readers.numbers import MISSING
from verifiers.readers.spelling import Speller
from verifiers.text import counted, joined, quoted, some

Answers = dict[Id, float | str]


def read_answers(
    measure: Measure, folder: Path, path: Path, name: str, listed: list[Id] | None
) -> tuple[Answers, list[str]]:
    """The value of each id, and warnings, as far as the public list can judge them. Raises Unreadable."""
    table = read_table(path, name, required=[*measure.ids, *([measure.value] if measure.value else [])], spare=[INDEX])
    ids, warnings = ids_of(measure, table), list(table.warnings)
    if listed is not None and measure.lists_publicly:
        ids, respelled = _respelled(measure, name, ids, listed)
        warnings += respelled
    require_agreement(measure, folder, path, table, ids)
    answers: Answers = {}
    for row, (each, value) in enumerate(zip(ids, _values(measure, table), strict=True)):
        if answers.setdefault(each, value) != value:
            raise Unreadable(f"{where(table, row)}: {_some([each])} is there twice, with different values. Keep one.")
    if measure.endpoint == "overlap":
        _require_few(measure, name, answers)
    if listed is not None and measure.lists_publicly:
        warnings += _against_the_list(measure, name, answers, listed)
    return answers, warnings


def _values(measure: Measure, table: TextTable) -> Sequence[float | str]:
    if measure.value is None:
        return [1.0] * len(table.lines)
    if measure.endpoint == "accuracy":
        return [fold(label) for label in filled(table, measure.value)]
    values = numbers(table, measure.value, ranked=measure.endpoint != "mean")
    return list((np.sign(values) if measure.endpoint == "overlap" else values).tolist())


def _require_few(measure: Measure, name: str, answers: Answers) -> None:
    place = measure.ids.index(measure.group) if measure.group else None
    sets: dict[str, list[float | str]] = {}
    for each, sign in answers.items():
        sets.setdefault("" if place is None else fold(each[place]), []).append(sign)
    for group, signs in sets.items():
        within = f" for {quoted(group)}" if group else ""
        if measure.most and len(signs) > measure.most:
            raise Unreadable(f"{name} names {len(signs):,} members{within}; at most {measure.most:,} may be named.")
        if measure.most_per_sign and (named := max(signs.count(1), signs.count(-1))) > measure.most_per_sign:
            raise Unreadable(f"{name} names {named:,} of one sign{within}; at most {measure.most_per_sign:,} may be.")


def _against_the_list(measure: Measure, name: str, answers: Answers, listed: list[Id]) -> list[str]:
    if measure.endpoint != "overlap" and (missing := [each for each in listed if each not in answers]):
        lacks = f"{name} lacks {len(missing):,} of the {counted(len(listed), 'row')}."
        raise Unreadable(f"{lacks} Missing: {_some(missing)}.")
    known = set(listed)
    if not (extra := [each for each in answers if each not in known]):
        return []
    return [f"Ignored {counted(len(extra), 'row')} of {name} that {measure.rows} does not list: {_some(extra)}."]


def _respelled(measure: Measure, name: str, ids: list[Id], wanted: list[Id]) -> tuple[list[Id], list[str]]:
    """`ids` in the spelling of `wanted`."""
    if set(ids) >= set(wanted):
        return ids, []
    paired = [place for place, column in enumerate(measure.ids) if measure.unordered and column != measure.group]
    spellings, warnings = [], list[str]()
    for place, column in enumerate(measure.ids):
        places = paired if place in paired else [place]
        found, known = (sorted({each[at] for each in side for at in places}) for side in (ids, wanted))
        spellings.append(respell(found, known, what=column, name=name))
        warnings += spellings[-1].warnings if place == places[0] else ()
    changed = [tuple(s.names.get(part, part) for s, part in zip(spellings, each, strict=True)) for each in ids]
    return [in_order(measure, each) for each in changed], warnings


def aligned(measure: Measure, name: str, answers: Answers, key: Key) -> Floats:
    """The answer for each of the key's rows. For an overlap that is its sign, or 0 if the output leaves it out."""
    advice = f"Spell {joined(measure.ids)} as the data does."
    wanted = key.listed or key.ids
    if not measure.lists_publicly:
        try:
            answers = _quietly_respelled(measure, name, answers, wanted)
        except Unreadable:
            raise Unreadable(f"{name} has ids that are ambiguous, or are bare row numbers. {advice}") from None
    if measure.endpoint != "overlap" and (missing := sum(each not in answers for each in wanted)):
        raise Unreadable(f"{name} lacks {counted(missing, 'row')} that must be answered. {advice}")
    if measure.endpoint != "accuracy":
        return np.array([answers.get(each, 0) for each in key.ids], dtype=float)
    # Judging the graded rows alone would show which they are.
    judged = wanted if measure.lists_publicly else list(answers)
    places = _classes(measure, name, {each: str(answers[each]) for each in judged}, key.classes)
    return np.array([places[str(answers[each])] for each in key.ids], dtype=float)


def _classes(measure: Measure, name: str, calls: dict[Id, str], classes: list[str]) -> dict[str, int]:
    """For each class that the output calls, its place among the key's. An unknown one is a slip, not a wrong call."""
    places, speller = {}, Speller(classes)
    numbers = {label: number for number, label in enumerate(classes)}
    for call in dict.fromkeys(calls.values()):
        if call in MISSING and call not in numbers:
            rows = [each for each in calls if calls[each] in MISSING and calls[each] not in numbers]
            count = counted(len(rows), "missing value")
            raise Unreadable(f"{name} has {count} in {quoted(measure.value)}, for {_some(rows)}. Give each a class.")
        if len(meanings := speller.meanings(call)) == 1:
            places[call] = numbers[meanings[0]]
    if unknown := [quoted(call) for call in dict.fromkeys(calls.values()) if call not in places]:
        raise Unreadable(
            f"{name} has {some(unknown, 3)} in {quoted(measure.value)}, and the task has no one class of "
            f"{'that name' if len(unknown) == 1 else 'those names'}. Spell each class as the task does."
        )
    return places


def _quietly_respelled(measure: Measure, name: str, answers: Answers, wanted: list[Id]) -> Answers:
    """A warning would show which ids are hidden. An exact spelling wins: the other may be an ungraded row."""
    found: Answers = {}
    for each, value in zip(_respelled(measure, name, list(answers), wanted)[0], answers.values(), strict=True):
        if each not in answers and found.setdefault(each, value) != value:
            raise Unreadable(f"{name} spells one id in two ways.")
    return found | answers


def _some(ids: list[Id]) -> str:
    return some([quoted(each[0]) if len(each) == 1 else f"({', '.join(map(quoted, each))})" for each in ids], 3)
