"""Recognise a benchmark's files by what its controls score on them, which outlasts recompression as no digest does."""

import tomllib
from decimal import Decimal
from pathlib import Path

from verifiers.benchmark.spec import Spec
from verifiers.errors import BenchmarkError
from verifiers.readers.decoding import decode
from verifiers.scoring import measure_controls

Figures = dict[tuple[str, str], Decimal]


def stated_figures(folder: Path) -> Figures:
    """prepare.expect by (control, quantity), as it is written: a float would forget the last decimal of 0.6350."""
    path = folder / "benchmark.toml"
    document = tomllib.loads(decode(path.read_bytes(), path.name), parse_float=Decimal)
    return {
        (control, quantity): Decimal(figure)
        for control, figures in document["prepare"].get("expect", {}).items()
        for quantity, figure in figures.items()
    }


def mismatch(spec: Spec, figures: Figures, folder: Path) -> str:
    """Sentences on why the files under `folder` are not the expected ones; empty if they are."""
    try:
        controls = measure_controls(spec.on_the_whole_key(), folder)
    except BenchmarkError as error:
        return str(error)
    faults = []
    for (control, quantity), expected in figures.items():
        found = controls.results[control].quantities[quantity]
        places = max(0, -int(expected.as_tuple().exponent))
        # Half a unit either way, since publishers differ in how they round a tie.
        if not abs(found - float(expected)) <= 0.5 * 10.0**-places + 1e-12:
            faults.append(f"The {control} control has {quantity} {found:.{places}f}; expected {expected}.")
    return " ".join(faults)
