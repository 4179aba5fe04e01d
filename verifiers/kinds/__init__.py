"""The kinds of verifier. Each has a table in `tables` and a module that is imported only when it is used."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, cast

if TYPE_CHECKING:
    from verifiers.benchmark.spec import Spec
    from verifiers.results.check import Controls, Scored

# Raise a kind's revision whenever the same files could get another check. It is part of every verifier's digest.
REVISIONS = {"rowwise": 2, "cells": 2, "table": 2, "script": 2}


class Kind(Protocol):
    """What the module of a kind offers. Both functions raise BenchmarkError for a fault of the folder."""

    def measure_controls(self, spec: "Spec", folder: Path) -> "Controls": ...

    def score(self, spec: "Spec", folder: Path, outputs: Path, scratch: Path, controls: "Controls") -> "Scored":
        """Raises InvalidOutputs for outputs that cannot be scored."""


def load(kind: str) -> Kind:
    if kind not in REVISIONS:
        raise LookupError(f"There is no verifier kind {kind!r}. The kinds are: {', '.join(REVISIONS)}.")
    return cast(Kind, import_module(f"{__name__}.{kind}"))
