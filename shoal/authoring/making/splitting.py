"""Which conditions are hidden. Labels in, labels out; the seed decides, and the order of the input does not."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress

from shoal.authoring.making import names
from shoal.authoring.making.choices import Task
from verifiers.errors import BenchmarkError
from verifiers.matching.perturbations import parts
from verifiers.text import counted, quoted, some

# The covariates' values, then the perturbation in its one spelling. Never a control.
Condition = tuple[str, ...]
Group = tuple[str, ...]
# What acts in each perturbation. Those with the same agents are forms of one, such as its guides or doses.
Agents = Mapping[str, frozenset[str]]

# With fewer, nothing can be ranked.
FEWEST = 2
_AS_ONE = "Guides, doses and variants of one gene or compound count as one. To part them, pass --split-column."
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
    aim: names.Aim = names.no_aim,
) -> set[Condition]:
    """About `fraction` of what the task could hide. `groups` are those that a transfer is tested in.

    The forms of one perturbation are all public or all hidden.
    """
    known = set(conditions)
    agents = names.agents({condition[-1] for condition in known}, separator, aim)
    if task is Task.PERTURBATIONS:
        return _unseen(known, agents, separator, fraction, seed)
    firsts: dict[frozenset[str], str] = {}
    family = {name: firsts.setdefault(agents[name], name) for name in sorted(agents)}
    if task is Task.TRANSFER:
        whole = {(*condition[:-1], family[condition[-1]]) for condition in known}
        if len(firsts) <= FEWEST:
            hidden = _whole_groups(whole, set(groups), fraction, seed)
        else:
            hidden = _transfer(whole, set(groups) or _target_groups(whole, seed), fraction, seed)
        return {condition for condition in known if (*condition[:-1], family[condition[-1]]) in hidden}
    lacking = {condition[-1] for condition in lacking_a_single(known, agents)}
    combined = {family[name] for name in agents if len(parts(name, separator)) > 1 and len(agents[name]) > 1}
    chosen = _choose(combined - lacking, fraction, seed, "combinations whose parts were all measured alone")
    return {condition for condition in known if family[condition[-1]] in chosen}


def possible(conditions: Collection[Condition], separator: str, aim: names.Aim = names.no_aim) -> list[Task]:
    tasks = []
    for task in Task:
        with suppress(CannotSplit):
            split(conditions, task, separator=separator, fraction=0.3, seed=0, aim=aim)
            tasks.append(task)
    return tasks


def tasks_of(train: Collection[Condition], test: Iterable[Condition], separator: str) -> Counter[Task]:
    """How many conditions of `test` pose each task."""
    hidden = sorted(test)
    agents = names.agents({condition[-1] for condition in (*train, *hidden)}, separator)
    seen = {condition[-1] for condition in train}
    singles = set().union(*(agents[name] for name in seen))
    groups = defaultdict(set)
    for condition in train:
        groups[agents[condition[-1]]].add(condition[:-1])

    def task(condition: Condition) -> Task:
        own = agents[name := condition[-1]]
        if name in seen or (own in groups and condition[:-1] not in groups[own]):
            return Task.TRANSFER
        return Task.COMBINATIONS if len(own) > 1 and singles.issuperset(own) else Task.PERTURBATIONS

    return Counter(map(task, hidden))


def lacking_a_single(conditions: Collection[Condition], agents: Agents) -> set[Condition]:
    """The combinations with a part that was not measured alone in the same group."""
    alone = {(*each[:-1], *agents[each[-1]]) for each in conditions if len(agents[each[-1]]) == 1}
    return {each for each in conditions if any((*each[:-1], one) not in alone for one in agents[each[-1]])}


def hidden_controls(groups: Sequence[Group], tested: Collection[Group], seed: int) -> list[int]:
    """Places in `groups`, which has one entry for each control cell: half of those of each tested group."""
    places = defaultdict(list)
    for place, group in enumerate(groups):
        if group in tested:
            places[group].append(place)
    halves = (sorted(cells, key=lambda place: lot(place, seed))[: len(cells) // 2] for cells in places.values())
    return sorted(place for half in halves for place in half)


def refuse_leaks(train: Collection[Condition], test: Collection[Condition], separator: str) -> None:
    """Raise BenchmarkError if a condition is both public and hidden, whatever the order of its parts."""
    for mark in dict.fromkeys((separator, *_OTHER_SEPARATORS)):
        public = {_essence(condition, mark) for condition in train}
        if both := [condition for condition in test if _essence(condition, mark) in public]:
            advice = (
                "Make all of a condition's rows public, or all hidden."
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
    return (*condition[:-1], *parts(condition[-1], separator))


def lot(item: object, seed: int) -> bytes:
    # Unlike a generator's stream, a hash is the same under every version of Python and numpy.
    return hashlib.sha256(f"{seed}:{item!a}".encode()).digest()


def _choose(found: Collection[str], fraction: float, seed: int, what: str) -> set[str]:
    if len(found) <= FEWEST:
        raise CannotSplit(f"This split needs at least {FEWEST + 1} {what}; the data has {len(found)}. {_AS_ONE}")
    count = min(max(round(fraction * len(found)), FEWEST), len(found) - 1)
    return set(sorted(found, key=lambda name: lot(name, seed))[:count])


def _target_groups(known: set[Condition], seed: int) -> set[Group]:
    """Up to half of the groups that share perturbations, such that enough of each can be learnt from the rest."""
    own: dict[Group, set[str]] = defaultdict(set)
    for condition in known:
        own[condition[:-1]].add(condition[-1])
    spread = Counter(condition[-1] for condition in known)
    sharing = [group for group in own if sum(spread[name] > 1 for name in own[group]) > FEWEST]
    targets: set[Group] = set()
    for group in sorted(sharing, key=lambda group: lot(group, seed)):
        sources = set().union(*(own[other] for other in own.keys() - targets - {group}))
        if len(targets) < len(sharing) // 2 and all(len(own[each] & sources) > FEWEST for each in {*targets, group}):
            targets.add(group)
    return targets


def _whole_groups(known: set[Condition], targets: set[Group], fraction: float, seed: int) -> set[Condition]:
    """With one or two perturbations, such as a stimulus, a tested group keeps nothing but its controls."""
    groups = sorted({condition[:-1] for condition in known}, key=lambda group: lot(group, seed))
    targets = targets or set(groups[: min(max(round(fraction * len(groups)), FEWEST), len(groups) - 1)])
    sources = {condition[-1] for condition in known if condition[:-1] not in targets}
    if hidden := {condition for condition in known if condition[:-1] in targets and condition[-1] in sources}:
        return hidden
    raise CannotSplit("This split needs a perturbation that was measured in a tested group and in one that is not.")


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


def _unseen(known: set[Condition], agents: Agents, separator: str, fraction: float, seed: int) -> set[Condition]:
    """Every combination with a hidden part is hidden too, or that part would have been seen."""
    families = {own: name for name, own in sorted(agents.items(), reverse=True)}
    holding = defaultdict(set)
    for own in families:
        for single in own:
            holding[single].add(own)
    wanted = len(_choose(families.values(), fraction, seed, "perturbations"))
    chosen: set[frozenset[str]] = set()
    # The lot is drawn on a name as the labels spell it, so that a gene's other names have no part in it.
    spelled = {one.casefold(): one for name in sorted(agents) for one in parts(name, separator)}
    spelled |= {min(own): name for own, name in families.items() if len(own) == 1}
    for single in sorted(holding, key=lambda name: lot(spelled.get(name, name), seed)):
        if len(chosen) < wanted and len(chosen) + len(holding[single] - chosen) <= min(
            1.25 * wanted, len(families) - 1
        ):
            chosen |= holding[single]
    if len(chosen) < FEWEST:
        raise CannotSplit("The perturbations share so many parts that none can be hidden with all its combinations.")
    return {condition for condition in known if agents[condition[-1]] in chosen}
