"""Names of rows that may be no more than their positions."""

from verifiers.readers.spelling import plain_number


def counts_from(first: int, names: list[str]) -> bool:
    return all(plain_number(name) == str(number) for number, name in enumerate(names, first))


def only_counts(names: list[str]) -> bool:
    return counts_from(0, names) or counts_from(1, names)


def are_positions(names: list[str]) -> bool:
    """In any order."""
    return only_counts(sorted(map(plain_number, names), key=lambda name: (len(name), name)))
