"""Which rows of a lab's file are public, and which are the key."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shoal.authoring.making import columns, labelling, names, splitting
from shoal.authoring.making.choices import TASKS, Choices, Task, Undecided
from shoal.authoring.making.genes import Genes
from shoal.authoring.making.labelling import MAYBE_MISSING, MISSING, Labelled
from shoal.authoring.making.source import texts
from shoal.authoring.making.splitting import Condition, Group, named
from verifiers.errors import BenchmarkError
from verifiers.matching.perturbations import parts
from verifiers.text import counted, joined, quoted


def hidden_conditions(rows: Labelled, obs: pd.DataFrame, genes: Genes, choices: Choices) -> set[Condition]:
    """Raises BenchmarkError for a split that leaks."""
    if choices.split_column:
        return _by_column(rows, obs, genes, choices, choices.split_column)
    known, separator, aim = rows.conditions(), rows.separator, genes.aimed_at_by
    coarse = _without_times(rows, known, choices)
    main = set(coarse.values())
    task = Task(choices.split or (Task.TRANSFER if choices.test_in else _only_task(main, separator, aim)))
    agents = names.agents({each[-1] for each in known}, separator, aim)
    groups = _groups(main, choices.test_in)
    chosen = splitting.split(
        main, task, separator=separator, fraction=choices.fraction, seed=choices.seed, groups=groups, aim=aim
    )
    test = {each for each in known if coarse[each] in chosen}
    splitting.refuse_leaks(known - test, test, separator)
    where = f", in {named({each[:-1] for each in test}, 10)}" if task is Task.TRANSFER else ""
    rows.notes.append(f"The split hides {TASKS[task]}{where} (fraction {choices.fraction:g}, seed {choices.seed}).")
    if task is Task.COMBINATIONS and (lacking := splitting.lacking_a_single(known, agents)):
        rows.notes.append(
            f"Left in the public data {counted(len(lacking), 'combination')} with a part that was not measured alone: "
            f"{named(lacking)}."
        )
    if task is Task.PERTURBATIONS and any(len(own) > 1 for own in agents.values()):
        rows.notes.append("Every combination with a hidden part is hidden too.")
    if len(set(agents.values())) < len(agents):
        rows.notes.append("Labels that could be forms of one perturbation, such as its guides or doses, stay together.")
    return test


def hidden_rows(labels: Sequence[Condition], test: set[Condition], control: str | None, seed: int) -> np.ndarray:
    """For each row, whether it belongs to the key: the test conditions, and half of their groups' control cells."""
    hidden = np.array([label in test for label in labels], dtype=bool)
    controls = np.array([place for place, label in enumerate(labels) if label[-1] == control], dtype=int)
    groups = [labels[place][:-1] for place in controls]
    hidden[controls[splitting.hidden_controls(groups, {each[:-1] for each in test}, seed)]] = True
    return hidden


def _without_times(rows: Labelled, known: set[Condition], choices: Choices) -> dict[Condition, Condition]:
    """A transfer to a cell type hides all its times and doses, unless it is asked for between those."""
    places = [place for place, name in enumerate(rows.frame.columns) if name not in rows.added]
    named_values = {each[place] for each in known for place in places[:-1]}
    is_between = not named_values.issuperset(choices.test_in) or (choices.split == Task.TRANSFER and len(places) == 1)
    if is_between or choices.split == Task.COMBINATIONS:
        return {each: each for each in known}
    return {each: tuple(each[place] for place in places) for each in known}


def _only_task(known: set[Condition], separator: str, aim: names.Aim) -> Task:
    tasks = splitting.possible(known, separator, aim)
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


def _by_column(rows: Labelled, obs: pd.DataFrame, genes: Genes, choices: Choices, column: str) -> set[Condition]:
    marked = texts(obs[columns.require(obs, column, "split_column", "--split-column")])
    missing = marked.str.casefold().isin(MISSING) | marked.isin(MAYBE_MISSING)
    rows.drop(~rows.is_control() & missing[rows.frame.index], f"with no {quoted(column)}")
    present = sorted(set(marked[rows.frame.index]) - {""})
    values = choices.test_values or [value for value in present if value.casefold() == "test"]
    if not values or not set(values) <= set(present):
        reason = f"Which values of {quoted(column)} mark the test set is not plain."
        raise Undecided("test_values", "--test-value", reason, present)
    train, test = set[Condition](), set[Condition]()
    for label, value in zip(rows.labels(), marked[rows.frame.index], strict=True):
        if label[-1] != rows.control:
            (test if value in values else train).add(label)
    splitting.refuse_leaks(train, test, rows.separator)
    if choices.merge_case is None:
        _require_plain_case(train, test, rows.separator, genes)
    fewest = splitting.FEWEST if len({each[-1] for each in train | test}) > 1 else 1
    if not train or len(test) < fewest:
        raise BenchmarkError(
            f"{quoted(column)} makes {counted(len(train), 'condition')} public and {len(test):,} hidden. "
            f"A benchmark needs at least 1 and {fewest}."
        )
    marks = joined([quoted(value) for value in values], "or")
    rows.notes.append(f"The split hides the conditions whose {quoted(column)} is {marks}. All others are public.")
    agents = names.agents({each[-1] for each in train | test}, rows.separator, genes.aimed_at_by)
    public = {(*each[:-1], one) for each in train for one in agents[each[-1]]}
    if seen := {each for each in test if len(own := agents[each[-1]]) == 1 and (*each[:-1], *own) in public}:
        rows.notes.append(
            f"Not wholly unseen, as they are public in a combination, or with another guide or dose: {named(seen)}."
        )
    return test


def _require_plain_case(train: set[Condition], test: set[Condition], separator: str, genes: Genes) -> None:
    """A public and a hidden label that differ in case alone are a leak, unless each is a gene of its own."""

    def folded(each: Condition) -> Condition:
        return (*each[:-1], *parts(each[-1].casefold(), separator))

    public = {folded(each): each[-1] for each in train}
    for each in sorted(test):
        if twin := public.get(folded(each)):
            differing = set(parts(twin, separator)) ^ set(parts(each[-1], separator))
            if not all(name in genes for name in differing):
                raise labelling.case_question([twin, each[-1]])
