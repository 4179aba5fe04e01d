"""The kinds of verifier. Code outside this package asks a kind what it needs to know, and never which kind it is.

Each is a package, listed in `verifiers.benchmark.registry`, with two modules:

- `settings` has `Settings`, a `VerifierTable`: its keys, and the facts that follow from them. It imports no numpy.
- `kind` has `Kind`, a `BaseKind`: all that reads data. It is imported only when it is used.
"""

import hashlib
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verifiers.benchmark.spec import Spec
    from verifiers.kinds.base import BaseKind


def load(name: str) -> "type[BaseKind[Any]]":
    kind: type[BaseKind[Any]] = import_module(f"{__name__}.{name}.kind").Kind
    return kind


def of(spec: "Spec", folder: Path, *, for_verdicts: bool = False, prepared: Path | None = None) -> "BaseKind[Any]":
    return load(spec.verifier.kind)(spec, folder, for_verdicts=for_verdicts, prepared=prepared)


@cache
def code_digest(name: str) -> str:
    """Another release may lay out a prepared key differently, though it gives the same checks."""
    files = sorted((Path(__file__).parent / name).glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
