"""The [verifier] table of the table kind."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from verifiers.benchmark.fields import Name
from verifiers.benchmark.verifier_table import VerifierTable, require_declared
from verifiers.kinds.table.measures import Joining, Measure
from verifiers.metrics.table import Better

_ASKED = {"endpoint", "output", "id", "unordered", "value", "most", "most_per_sign"}


class Settings(VerifierTable, Joining):
    revision = 3
    draws_answers = True

    kind: Literal["table"]
    quantities: Annotated[dict[Name, Measure], Field(min_length=1, max_length=100)]

    def measures(self) -> dict[str, Measure]:
        return {name: measure.within(self, name) for name, measure in self.quantities.items()}

    def quantity_names(self) -> tuple[str, ...]:
        return tuple(self.quantities)

    def direction(self, name: str) -> Better | None:
        measure = self.quantities.get(name)
        return "higher" if measure and measure.endpoint != "mean" else None

    def extent(self, name: str) -> tuple[float, float]:
        return self.quantities[name].extent

    def cannot_seal(self) -> str:
        return ""

    def resampled_units(self) -> str:
        return "the key's units"

    def group_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.group for each in self.measures().values() if each.group))

    def input_files(self) -> tuple[str, ...]:
        return tuple(
            dict.fromkeys(path for each in self.measures().values() for path in (each.truth, each.rows) if path)
        )

    def key_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.truth for each in self.measures().values() if each.truth))

    def check_outputs(self, outputs: list[str]) -> None:
        for name, measure in self.measures().items():
            if measure.output is None and len(outputs) > 1:
                raise ValueError(f"verifier.quantities.{name} needs output, as the job has several.")
            require_declared(measure.output or outputs[0], outputs)

    def read_by_content(self, outputs: list[str]) -> list[str]:
        return list(dict.fromkeys(each.output or outputs[0] for each in self.measures().values()))

    def public_format(self) -> dict[str, Any]:
        return {"measures": [_asked(each) for each in self.measures().values()]}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self.measures()
        return self


def _asked(measure: Measure) -> dict[str, Any]:
    """What a quantity asks of its output, with nothing of its key."""
    asked = measure.model_dump(include=_ASKED, exclude_none=True)
    asked |= {"group": measure.group} if measure.group in measure.ids else {}
    return asked | ({"rows": measure.rows} if measure.lists_publicly else {})
