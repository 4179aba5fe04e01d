"""The names of perturbations, and of their combinations."""

import re
from collections.abc import Collection

# Screens with two guide slots fill the unused one with a word for "nothing".
FILLERS = frozenset({"ctrl", "control"})


def parts(label: str, separator: str, controls: Collection[str] = ()) -> tuple[str, ...]:
    """The single perturbations in `label`, sorted: "B+A" is (A, B), "A+ctrl" is (A,), and a control is ().

    A separator in brackets or at an end belongs to the name, as in "(+)-JQ1" and "NAD+". With none, nothing is split.
    """
    if label in controls:
        return ()
    if not separator or separator not in label:
        return (label,)
    mark = re.escape(separator)
    names = [name.strip() for name in re.split(rf"(?<=.){mark}(?!{mark}|$)(?![^(\[]*[)\]])", label)]
    singles = {name for name in names if name not in controls and name.casefold() not in FILLERS}
    return tuple(sorted(singles, key=lambda name: (name.casefold(), name)))


def canonical(label: str, separator: str, controls: Collection[str] = ()) -> str:
    """One spelling for each perturbation. That of every control is ""."""
    return separator.join(parts(label, separator, controls))
