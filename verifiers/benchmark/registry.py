"""The kinds of verifier. Each is the package of that name in `verifiers.kinds`, and is found by name alone."""

from importlib import import_module

from verifiers.benchmark.verifier_table import VerifierTable

_NAMES = (
    "rowwise",
    "cells",
    "counts",
    "table",
    "script",
)

KINDS: dict[str, type[VerifierTable]] = {
    name: import_module(f"verifiers.kinds.{name}.settings").Settings for name in _NAMES
}
