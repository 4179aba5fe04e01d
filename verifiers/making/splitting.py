"""Which conditions are hidden. Labels in, labels out; the seed decides, and the order of the input does not."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from verifiers.errors import BenchmarkError
from verifiers.making.choices import Task
from verifiers.perturbations import parts
from verifiers.text import counted, quoted, some

# The covariates' values, then the perturbation in its one spelling. Never a control.
Condition = tuple[str, ...]
Group = tuple[str, ...]

# With fewer, nothing can be ranked.
FEWEST = 2
_OTHER_SEPARATORS = ("+", "_", "|", ",", ";", "&", "/")


class CannotSplit(BenchmarkError):
    """The labels do not allow the task."""


def split(
    conditions: Collection[Condition],
    task: Task,
    *,
    separator: str,
    fraction: float,
    seed: int,
    groups: Collection[Group] = (),
) -> set[Condition]:
    """About `fraction` of what the task could hide. `groups` are those that a transfer is tested in."""
    known = set(conditions)
    if task is Task.TRANSFER:
        return _transfer(known, set(groups) or _target_groups(known, seed), fraction, seed)
    if task is Task.COMBINATIONS:
        lacking = {condition[-1] for condition in lacking_a_single(known, separator)}
        whole = {condition[-1] for condition in known if len(parts(condition[-1], separator)) > 1} - lacking
        chosen = _choose(whole, fraction, seed, "combinations whose parts were all measured alone")
        return {condition for condition in known if condition[-1] in chosen}
    return _unseen(known, separator, fraction, seed)


def possible(conditions: Collection[Condition], separator: str) -> list[Task]:
    tasks = []
    for task in Task:
        try:
            split(conditions, task, separator=separator, fraction=0.3, seed=0)
        except CannotSplit:
            continue
        tasks.append(task)
    return tasks


def tasks_of(train: Collection[Condition], test: Iterable[Condition], separator: str) -> Counter[Task]:
    """How many conditions of `test` pose each task."""
    seen = {condition[-1] for condition in train}
    singles = {single for name in seen for single in parts(name, separator)}

    def task(name: str) -> Task:
        if name in seen:
            return Task.TRANSFER
        members = parts(name, separator)
        return Task.COMBINATIONS if len(members) > 1 and singles.issuperset(members) else Task.PERTURBATIONS

    return Counter(task(condition[-1]) for condition in sorted(test))


def lacking_a_single(conditions: Collection[Condition], separator: str) -> set[Condition]:
    """The combinations with a part that was not measured alone in the same group."""
    known = set(conditions)
    return {each for each in known if any((*each[:-1], one) not in known for one in parts(each[-1], separator))}


def hidden_controls(groups: Sequence[Group], tested: Collection[Group], seed: int) -> list[int]:
    """Places in `groups`, which has one entry for each control cell: half of those of each tested group."""
    places = defaultdict(list)
    for place, group in enumerate(groups):
        if group in tested:
            places[group].append(place)
    halves = (sorted(cells, key=lambda place: _lot(place, seed))[: len(cells) // 2] for cells in places.values())
    return sorted(place for half in halves for place in half)


def refuse_leaks(train: Collection[Condition], test: Collection[Condition], separator: str) -> None:
    """Raise BenchmarkError if a condition is on both sides, under any spelling."""
    for mark in dict.fromkeys((separator, *_OTHER_SEPARATORS)):
        public = {_essence(condition, mark) for condition in train}
        if both := [condition for condition in test if _essence(condition, mark) in public]:
            advice = (
                "Put all of a condition's rows on one side."
                if mark == separator
                else f"If {quoted(mark)} joins the parts of a combination, pass --combinations {quoted(mark)}."
            )
            raise BenchmarkError(
                f"The split leaks: {counted(len(both), 'condition')} would be both public and hidden: "
                f"{named(both)}. {advice}"
            )


def named(conditions: Iterable[Condition], limit: int = 4) -> str:
    return some([" / ".join(quoted(part) for part in condition) for condition in sorted(conditions)], limit)


def _essence(condition: Condition, separator: str) -> tuple[str, ...]:
    folded = [" ".join(part.casefold().split()) for part in condition]
    return (*folded[:-1], *parts(folded[-1], separator))


def _lot(item: object, seed: int) -> bytes:
    # Unlike a generator's stream, a hash is the same under every version of Python and numpy.
    return hashlib.sha256(f"{seed}:{item!a}".encode()).digest()


def _choose(names: Collection[str], fraction: float, seed: int, what: str) -> set[str]:
    if len(names) <= FEWEST:
        raise CannotSplit(f"This split needs at least {FEWEST + 1} {what}; the data has {len(names)}.")
    count = min(max(round(fraction * len(names)), FEWEST), len(names) - 1)
    return set(sorted(names, key=lambda name: _lot(name, seed))[:count])


def _target_groups(known: set[Condition], seed: int) -> set[Group]:
    """Up to half of the groups that share perturbations, such that enough of each can be learnt from the rest."""
    names: dict[Group, set[str]] = defaultdict(set)
    for condition in known:
        names[condition[:-1]].add(condition[-1])
    spread = Counter(condition[-1] for condition in known)
    sharing = [group for group in names if sum(spread[name] > 1 for name in names[group]) > FEWEST]
    targets: set[Group] = set()
    for group in sorted(sharing, key=lambda group: _lot(group, seed)):
        sources = set().union(*(names[other] for other in names.keys() - targets - {group}))
        if len(targets) < len(sharing) // 2 and all(len(names[each] & sources) > FEWEST for each in {*targets, group}):
            targets.add(group)
    return targets


def _transfer(known: set[Condition], targets: set[Group], fraction: float, seed: int) -> set[Condition]:
    sources = {condition[-1] for condition in known if condition[:-1] not in targets}
    eligible = {condition for condition in known if condition[:-1] in targets and condition[-1] in sources}
    what = "perturbations that were measured both in a tested group and in one that is not tested"
    chosen = _choose({condition[-1] for condition in eligible}, fraction, seed, what)
    hidden = {condition for condition in eligible if condition[-1] in chosen}
    # A group that would keep no example of its own is left whole.
    taught = {condition[:-1] for condition in known - hidden}
    if len(hidden := {condition for condition in hidden if condition[:-1] in taught}) < FEWEST:
        raise CannotSplit("The tested groups have too few perturbations to keep some and hide others.")
    return hidden


def _unseen(known: set[Condition], separator: str, fraction: float, seed: int) -> set[Condition]:
    """Every combination with a hidden part is hidden too, or that part would have been seen."""
    names = {condition[-1] for condition in known}
    holding = defaultdict(set)
    for name in names:
        for single in parts(name, separator):
            holding[single].add(name)
    wanted = len(_choose(names, fraction, seed, "perturbations"))
    chosen: set[str] = set()
    for single in sorted(holding, key=lambda name: _lot(name, seed)):
        if len(chosen) < wanted and len(chosen) + len(holding[single] - chosen) <= min(1.25 * wanted, len(names) - 1):
            chosen |= holding[single]
    if len(chosen) < FEWEST:
        raise CannotSplit("The perturbations share so many parts that none can be hidden with all its combinations.")
    return {condition for condition in known if condition[-1] in chosen}
