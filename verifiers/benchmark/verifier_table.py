"""The [verifier] table: the keys that all kinds have, and what can be asked of any kind without reading data."""

import math
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import field_validator, model_validator

from verifiers.benchmark.fields import Bounds, Name, Seconds, Table
from verifiers.benchmark.sealing import Sealed, Unsealed
from verifiers.metrics.quantities import Quantity
from verifiers.metrics.table import Better
from verifiers.text import quoted, suggestion


class VerifierTable(Table):
    """Each kind's `Settings` adds its keys, and overrides the answers that differ for it."""

    # Raise it whenever the same files could get another check. It is part of every verifier's digest.
    revision: ClassVar[int] = 1
    # Its checks have a value for each unit, so scores have intervals and can be compared.
    gives_units: ClassVar[bool] = False
    # It runs a maintainer's code, which needs a sandbox and may read any of the data.
    runs_scorer: ClassVar[bool] = False
    # Its quantities are just those that the key `quantities` lists.
    lists_quantities: ClassVar[bool] = False
    # `BaseKind.answers` gives calibration its intervals and its chance.
    draws_answers: ClassVar[bool] = False
    # `BaseKind.prepare` does the part of each check that depends on the key alone.
    prepares_key: ClassVar[bool] = False

    score: Name | None = None
    better: Better = "higher"
    timeout_s: Seconds = 300
    # None is only in stored documents, of versions that were published before sealing was the default.
    sealed: Sealed | Literal[False] | None = Sealed()
    if TYPE_CHECKING:  # Each kind declares it, as its own name.
        kind: str

    # Quantities

    def quantity_names(self) -> tuple[str, ...]:
        """The quantities of every valid check."""
        return ()

    def quantity(self, name: str) -> Quantity | None:
        """What it stands for in the table of metrics, if it is computed from there."""
        return None

    def direction(self, name: str) -> Better | None:
        """Which values of a quantity are good by its nature, if that is known."""
        return known.better if (known := self.quantity(name)) else None

    def good(self, name: str) -> Better | None:
        """The same, but the score goes by `better`."""
        return self.better if name == self.score else self.direction(name)

    def perfect(self, name: str) -> float | None:
        """What the key itself would get. Outside the table of metrics, an error is taken to end at 0, a gain at 1."""
        known = self.quantity(name)
        return known.perfect if known else {"lower": 0, "higher": 1, None: None}[self.direction(name)]

    def extent(self, name: str) -> tuple[float, float]:
        """The least and the greatest value that a quantity can have."""
        return -math.inf, math.inf

    def watched(self, name: str) -> Quantity | None:
        """The quantity, if a value near the perfect one suggests a copy of the key. A fair rank can be perfect."""
        return known if (known := self.quantity(name)) and not known.is_ordinal else None

    def rescaled_names(self) -> tuple[str, ...]:
        """The quantities whose rescaled mean is `overall`."""
        return ()

    def pinned_bounds(self) -> dict[str, Bounds]:
        """The ends of their scales, as far as benchmark.toml fixes them."""
        return {}

    def control_names(self) -> tuple[str, ...]:
        """The controls that the kind can measure."""
        return ()

    # Units and groups

    def group_columns(self) -> tuple[str, ...]:
        """What a criterion's `where` may name."""
        return ()

    def resampled_units(self) -> str:
        """What calibration draws again for an interval, in words. Without any, it runs each arm several times."""
        return "the units" if self.gives_units else ""

    def has_regimes(self) -> bool:
        return False

    # Sealing

    def cannot_seal(self) -> str:
        """Why no key would allow it, as a sentence. A kind that returns none scores the part that `sealed` selects."""
        return f"A {self.kind} verifier cannot seal a part."

    def sealed_split(self) -> Sealed | None:
        return self.sealed or None

    @field_validator("sealed", mode="before")
    @classmethod
    def _is_a_split(cls, sealed: Any) -> Any:
        if sealed is None or sealed is False or isinstance(sealed, Sealed):
            return sealed
        if sealed is not True and not isinstance(sealed, dict):
            raise ValueError(f"Must be true, false or a table such as {{ share = 0.3 }}, not {quoted(sealed)}.")
        return Sealed.model_validate({} if sealed is True else sealed)

    @model_validator(mode="after")
    def _seals_only_if_it_can(self) -> Self:
        if self.sealed and (reason := self.cannot_seal()):
            if "sealed" in self.model_fields_set:
                raise ValueError(f"{reason} Leave out sealed.")
            object.__setattr__(self, "sealed", False)
        return self

    def of_sealed_part(self) -> Self:
        """The same table, grading the sealed units in place of the open ones."""
        return self.model_copy(update={"sealed": Unsealed(**dict(self.sealed_split() or {}))})

    # Files

    def key_files(self) -> tuple[str, ...]:
        """The files of the folder that hold answers."""
        return ()

    def input_files(self) -> tuple[str, ...]:
        """All the files that the table names."""
        return self.key_files()

    def mentioned_paths(self) -> tuple[str, ...]:
        """Files or folders that a command of the table refers to."""
        return ()

    def check_outputs(self, outputs: list[str]) -> None:
        """Raise ValueError if the kind cannot score a job that leaves these files."""

    def read_by_content(self, outputs: list[str]) -> list[str]:
        """Those of the outputs that Shoal's own readers take, and that may therefore come in another format."""
        return []

    def key_as_outputs(self, outputs: list[str]) -> dict[str, str]:
        """For each output, the file of the key that could be handed in as it. `benchmark check` tries that."""
        return {}

    def public_format(self) -> dict[str, Any]:
        """Fields of `Layout`, from which outputs are validated without the key. Anyone may read them."""
        return {}


def require_declared(output: str, outputs: list[str]) -> None:
    if output not in outputs:
        raise ValueError(f"[verifier] names {quoted(output)}, which job.outputs lacks. {suggestion(output, outputs)}")


def require_offered(quantities: list[str], offered: Collection[str]) -> list[str]:
    for name in quantities:
        if name not in offered:
            raise ValueError(f"There is no quantity {quoted(name)}. {suggestion(name, offered)}")
    return quantities
