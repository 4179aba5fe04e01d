"""What a round's command says that it used. What it does not say is unknown, and never zero."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from shoal.core.limits import one_line

MARK = "SHOAL_USAGE "

Tokens = Annotated[int, Field(ge=0, le=10**12)] | None


class Usage(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    model: str = ""
    # Cached ones included.
    input_tokens: Tokens = None
    # Those of reasoning included.
    output_tokens: Tokens = None
    cost_usd: Annotated[float, Field(ge=0, le=1e9)] | None = None
    # Whether the cost comes from the tokens and the user's prices.
    cost_is_calculated: bool = False

    @field_validator("model")
    @classmethod
    def _printable(cls, name: str) -> str:
        """A name that the server refused would stop its agent, at every later start too."""
        return one_line(name).encode(errors="replace").decode()

    def priced(self, prices: tuple[float, float] | None) -> "Usage":
        """`prices` are for a million tokens in, and out. They take the place of a program's own."""
        if prices is None or self.input_tokens is None or self.output_tokens is None:
            return self
        cost = (self.input_tokens * prices[0] + self.output_tokens * prices[1]) / 1e6
        return self.model_copy(update={"cost_usd": cost, "cost_is_calculated": True})


def total(parts: Iterable[Usage]) -> Usage:
    """A figure is known if every part gives it."""
    parts = list(parts)
    figures: dict[str, Any] = {}
    for name in ("input_tokens", "output_tokens", "cost_usd"):
        values = [getattr(part, name) for part in parts]
        figures[name] = sum(values) if values and None not in values else None
    return Usage(model=", ".join(dict.fromkeys(part.model for part in parts if part.model)), **figures)


def json_lines(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for line in lines:
        with suppress(ValueError, RecursionError):
            if line.startswith("{"):
                yield json.loads(line)


def from_marked_lines(lines: Iterable[str]) -> Usage:
    """The sum of the lines that start with `MARK`. One that cannot be read makes all figures unknown."""

    def read(line: str) -> Usage:
        try:
            return Usage.model_validate_json(line.removeprefix(MARK))
        except ValidationError:
            return Usage()

    return total(read(line) for line in lines if line.startswith(MARK))
