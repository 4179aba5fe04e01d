"""A sealed split: a seeded share of the units, on which nothing is reported until the benchmark closes."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, ClassVar

from pydantic import Field

from verifiers.benchmark.fields import Number, Table
from verifiers.errors import BenchmarkError
from verifiers.text import counted

# By default this share of the perturbations is sealed, or up to half of them if that makes it ENOUGH.
SHARE = 0.3
ENOUGH = 16
FEWEST_TO_SPLIT = 20


class CannotSeal(BenchmarkError):
    """The key is too small to be split. Anyone may read the sentence."""


class Sealed(Table):
    """Without a `share` it is the default split, which gives way where the key does not allow it."""

    # The part that a verifier with this split grades.
    part: ClassVar[str] = "open"

    share: Annotated[Number, Field(gt=0, lt=1)] | None = None
    seed: Annotated[int, Field(strict=True, ge=0)] = 0

    def lot(self, name: str) -> float:
        """Between 0 and 1, from the name and the seed alone. The lowest lots are sealed."""
        return int.from_bytes(hashlib.sha256(f"{self.seed}:{name}".encode()).digest()) / (1 << 256)

    def split(self, perturbations: Iterable[str]) -> tuple[set[str], set[str]]:
        """The open and the sealed ones. It depends on their names alone."""
        names = sorted(set(perturbations), key=self.lot)
        size = counted(len(names), "perturbation")
        if self.share is None:
            if len(names) < FEWEST_TO_SPLIT:
                raise CannotSeal(f"The key has {size}, and sealing a part needs {FEWEST_TO_SPLIT}.")
            count = max(round(SHARE * len(names)), min(ENOUGH, len(names) // 2))
        elif not 0 < (count := round(self.share * len(names))) < len(names):
            raise BenchmarkError(f"Sealing a share of {self.share:g} of {size} leaves one part empty.")
        return set(names[count:]), set(names[:count])

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        return self.split(perturbations)[0]


class Unsealed(Sealed):
    """The same split, as the verifier sees it while it grades the sealed part."""

    part = "sealed"

    def graded(self, perturbations: Iterable[str]) -> set[str]:
        return self.split(perturbations)[1]
