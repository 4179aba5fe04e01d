"""A sealed split: a seeded share of the perturbations, on which nothing is reported until the benchmark closes."""

import hashlib
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from verifiers.benchmark.fields import Number, Table
from verifiers.errors import BenchmarkError
from verifiers.text import counted


class Sealed(Table):
    share: Annotated[Number, Field(gt=0, lt=1)]
    seed: Annotated[int, Field(strict=True, ge=0)] = 0

    def split(self, perturbations: Iterable[str]) -> tuple[set[str], set[str]]:
        """The open and the sealed ones. It depends on their names alone."""
        names = sorted(set(perturbations), key=lambda name: hashlib.sha256(f"{self.seed}:{name}".encode()).digest())
        count = round(self.share * len(names))
        if not 0 < count < len(names):
            raise BenchmarkError(
                f"Sealing a share of {self.share:g} of {counted(len(names), 'perturbation')} leaves one part empty."
            )
        return set(names[count:]), set(names[:count])

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        return self.split(perturbations)[0]


class Unsealed(Sealed):
    """The same split, as the verifier sees it while it grades the sealed part."""

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        return self.split(perturbations)[1]
