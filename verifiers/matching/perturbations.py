"""The names of perturbations, and of their combinations."""

import re
from collections.abc import Collection

# Screens with two guide slots fill the unused one with a word for "nothing".
FILLERS = frozenset({"ctrl", "control"})
# A plus may be a charge, as in "NAD+ booster" and "Na+/K+ pump", or a guide's strand, as in "KLF1_+_12997".
_NO_SIGN = r"(?!(?<=\S)\+[\s/,-]|(?<=_)\+_\d)"


def pieces(label: str, separator: str) -> list[str]:
    """What `separator` joins in `label`, as it is written. With no separator, nothing is split.

    One in brackets, at an end or as a charge belongs to the name, as in "(+)-JQ1", "NAD+" and "Na+/K+ pump".
    """
    if not separator or separator not in label:
        return [label]
    mark = re.escape(separator)
    return [name.strip() for name in re.split(rf"(?<=.){_NO_SIGN}{mark}(?!{mark}|$)(?![^(\[]*[)\]])", label)]


def parts(label: str, separator: str, controls: Collection[str] = ()) -> tuple[str, ...]:
    """The single perturbations in `label`, sorted: "B+A" is (A, B), "A+ctrl" is (A,), and a control is ()."""
    if label in controls:
        return ()
    if not separator or separator not in label:
        return (label,)
    singles = {name for name in pieces(label, separator) if name not in controls and name.casefold() not in FILLERS}
    return tuple(sorted(singles, key=lambda name: (name.casefold(), name)))


def canonical(label: str, separator: str, controls: Collection[str] = ()) -> str:
    """One spelling for each perturbation. That of every control is ""."""
    return separator.join(parts(label, separator, controls))
