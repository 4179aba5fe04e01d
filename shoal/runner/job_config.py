"""shoal.toml, in which a route asks for more than the benchmark gives by default. Imports no Django."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from verifiers.benchmark.spec import Job
from verifiers.errors import Unreadable
from verifiers.readers import toml
from verifiers.readers.decoding import decode
from verifiers.text import quoted, suggestion

NAME = "shoal.toml"
MAX_BYTES = 64 * 1024
ASSET_NAME = r"^[a-z0-9][a-z0-9._-]{0,63}$"

Amount = Annotated[int, Field(strict=True, gt=0, lt=2**31)]


class BadAsks(Exception):
    """The route's fault. The text is a sentence for its author."""


@dataclass(frozen=True)
class Grant:
    timeout_s: float
    memory_mb: int


class Asks(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    timeout_s: Amount | None = None
    memory_mb: Amount | None = None
    cores: Amount | None = None
    assets: Annotated[list[Annotated[str, Field(pattern=ASSET_NAME)]], Field(max_length=50)] = []

    def granted(self, job: Job) -> Grant:
        """The job's limits. Raises BadAsks past one of the benchmark's ceilings."""
        for key, ceiling in job.ceilings().items():
            if (getattr(self, key) or 0) > ceiling:
                raise BadAsks(f"{NAME} asks for {key} = {getattr(self, key)}; this benchmark allows {ceiling:.12g}.")
        return Grant(self.timeout_s or job.timeout_s, self.memory_mb or job.memory_mb)


def parse(raw: bytes) -> Asks:
    if len(raw) > MAX_BYTES:
        raise BadAsks(f"{NAME} is larger than the limit of {MAX_BYTES // 1024} KB.")
    try:
        document = toml.parse(decode(raw, NAME))
    except Unreadable as error:
        raise BadAsks(str(error)) from None
    except ValueError as error:
        raise BadAsks(f"{NAME} is not valid TOML: {error}.") from None
    # benchmark.toml has these keys under [job], so people will write them there too.
    if list(document) == ["job"] and isinstance(document["job"], dict):
        document = document["job"]
    try:
        return Asks.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise BadAsks(f"{NAME} has the unknown key {quoted(key)}. {suggestion(key, Asks.model_fields)}") from None
        raise BadAsks(f"{NAME}: {key} cannot be {quoted(first['input'])}. {first['msg']}.") from None
