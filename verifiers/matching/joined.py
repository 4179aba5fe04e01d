"""Names of rows that join several labels, as "B cells, Aspirin" does."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

from verifiers.matching.perturbations import parts
from verifiers.readers.spelling import Speller

Label = tuple[str, ...]

# None stands for a Python tuple, which is how pandas writes the columns of a MultiIndex to Parquet.
_JOINERS = (", ", "_", "__", ",", "|", " ", "-", "/", ":", ".", " - ", " / ", " | ", ": ", "::", ";", "", None)
_SAMPLE = 200
_MOST_PARTS = 3


def labels_in(
    names: Sequence[str], wanted: Sequence[Label], combinations: str, *, respelled: bool
) -> list[list[str]] | None:
    """The columns of labels that `names` join, or None if they join none. An unknown name stands in every column.

    `respelled` also finds names that are all in another spelling, which takes far longer.
    """
    distinct = list(dict.fromkeys(names))
    if all(name.isdigit() or not name for name in distinct):
        return None
    # Single cells have too many names to try every joiner on all of them.
    sample = distinct[:: 1 + len(distinct) // _SAMPLE]
    spellings = {(*label[:-1], name): label for label in wanted for name in _orders(label[-1], combinations)}
    spellings |= {label: label for label in wanted}

    def joins(joiners: Sequence[str | None]) -> Iterator[dict[str, Label]]:
        for joiner, direction in product(joiners, (1, -1)):
            known = {_join(spelling[::direction], joiner): label for spelling, label in spellings.items()}
            if len(known) == len(spellings):
                yield known

    present = [joiner for joiner in _JOINERS if any(("('" if joiner is None else joiner) in name for name in sample)]
    best = max(joins(present), key=lambda known: len(known.keys() & distinct), default={})
    if best.keys().isdisjoint(distinct):
        best = max(joins(_JOINERS if respelled else ()), key=lambda known: Speller(known).count(sample), default={})
        if not Speller(best).count(sample):
            return None
    speller, width = Speller(best), len(wanted[0])
    meant = {name: {best[each] for each in speller.meanings(name)} for name in distinct}
    found = {name: labels.pop() if len(labels) == 1 else (name,) * width for name, labels in meant.items()}
    return [[found[name][place] for name in names] for place in range(width)]


def _orders(perturbation: str, combinations: str) -> list[str]:
    singles = parts(perturbation, combinations)
    return [combinations.join(order) for order in permutations(singles)] if 1 < len(singles) <= _MOST_PARTS else []


def _join(labels: Label, joiner: str | None) -> str:
    return repr(labels) if joiner is None else joiner.join(labels)
