"""Which rows of a lab's file are public, and which are the key."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from verifiers.errors import BenchmarkError
from verifiers.making import columns, splitting
from verifiers.making.choices import TASKS, Choices, Task, Undecided
from verifiers.making.labelling import MISSING, Labelled
from verifiers.making.source import texts
from verifiers.making.splitting import Condition, Group, named
from verifiers.text import counted, joined, quoted


def hidden_conditions(rows: Labelled, obs: pd.DataFrame, choices: Choices) -> set[Condition]:
    """Raises BenchmarkError for a split that leaks."""
    if choices.split_column:
        return _by_column(rows, obs, choices, choices.split_column)
    known, separator = rows.conditions(), choices.combinations
    task = Task(choices.split) if choices.split else Task.TRANSFER if choices.test_in else _only_task(known, separator)
    groups = _groups(known, choices.test_in)
    test = splitting.split(
        known, task, separator=separator, fraction=choices.fraction, seed=choices.seed, groups=groups
    )
    splitting.refuse_leaks(known - test, test, separator)
    where = f", in {named({each[:-1] for each in test}, 10)}" if task is Task.TRANSFER else ""
    rows.notes.append(f"The split hides {TASKS[task]}{where} (fraction {choices.fraction:g}, seed {choices.seed}).")
    if task is Task.COMBINATIONS and (lacking := splitting.lacking_a_single(known, separator)):
        rows.notes.append(
            f"Left in the public data {counted(len(lacking), 'combination')} with a part that was not measured alone: "
            f"{named(lacking)}."
        )
    if task is Task.PERTURBATIONS and separator and any(separator in each[-1] for each in known):
        rows.notes.append("Every combination with a hidden part is hidden too.")
    return test


def hidden_rows(labels: Sequence[Condition], test: set[Condition], control: str | None, seed: int) -> np.ndarray:
    """For each row, whether it belongs to the key: the test conditions, and half of their groups' control cells."""
    hidden = np.array([label in test for label in labels], dtype=bool)
    controls = np.array([place for place, label in enumerate(labels) if label[-1] == control], dtype=int)
    groups = [labels[place][:-1] for place in controls]
    hidden[controls[splitting.hidden_controls(groups, {each[:-1] for each in test}, seed)]] = True
    return hidden


def _only_task(known: set[Condition], separator: str) -> Task:
    tasks = splitting.possible(known, separator)
    if len(tasks) > 1:
        reason = f"The data allows several tests: {'; '.join(f'{task} hides {TASKS[task]}' for task in tasks)}."
        raise Undecided("split", "--split, or --split-column", reason, [task.value for task in tasks])
    return tasks[0] if tasks else Task.PERTURBATIONS


def _groups(known: set[Condition], values: Sequence[str]) -> set[Group]:
    groups = {condition[:-1] for condition in known}
    present = sorted({value for group in groups for value in group})
    for value in values:
        if value not in present:
            raise Undecided("test_in", "--test-in", f"No covariate has the value {quoted(value)}.", present)
    return {group for group in groups if not set(group).isdisjoint(values)}


def _by_column(rows: Labelled, obs: pd.DataFrame, choices: Choices, column: str) -> set[Condition]:
    side = texts(obs[columns.require(obs, column, "split_column", "--split-column")])
    perturbed = rows.frame.iloc[:, -1] != rows.control
    rows.drop(perturbed & side[rows.frame.index].str.casefold().isin(MISSING), f"with no {quoted(column)}")
    present = sorted(set(side[rows.frame.index]) - {""})
    values = choices.test_values or [value for value in present if value.casefold() == "test"]
    if not values or not set(values) <= set(present):
        reason = f"Which values of {quoted(column)} mark the test set is not plain."
        raise Undecided("test_values", "--test-value", reason, present)
    train, test = set[Condition](), set[Condition]()
    for label, value in zip(rows.labels(), side[rows.frame.index], strict=True):
        if label[-1] != rows.control:
            (test if value in values else train).add(label)
    splitting.refuse_leaks(train, test, choices.combinations)
    if not train or len(test) < splitting.FEWEST:
        raise BenchmarkError(
            f"{quoted(column)} makes {counted(len(train), 'condition')} public and {len(test):,} hidden. "
            f"A benchmark needs at least 1 and {splitting.FEWEST}."
        )
    marks = joined([quoted(value) for value in values], "or")
    rows.notes.append(f"The split hides the conditions whose {quoted(column)} is {marks}. All others are public.")
    return test
