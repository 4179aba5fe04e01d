"""shoal.toml, in which a route asks for more than the benchmark gives by default."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from shoal.methods import layout
from shoal.runner.errors import BadConfig
from verifiers.benchmark.spec import Job
from verifiers.errors import Unreadable
from verifiers.readers import toml
from verifiers.readers.decoding import decode
from verifiers.text import quoted, suggestion

NAME = layout.CONFIG
MAX_BYTES = 64 * 1024
ASSET_NAME = r"^[a-z0-9][a-z0-9._-]{0,63}$"

Label = Annotated[str, Field(pattern=ASSET_NAME)]
Amount = Annotated[int, Field(strict=True, gt=0, lt=2**31)]


@dataclass(frozen=True)
class Resources:
    """What a job is given. A field of the same name in `JobConfig` lets a tree ask for more."""

    timeout_s: float
    memory_mb: int
    # None leaves the number of threads to the back end.
    cores: int | None = None
    # How many runs it gets, each within the limits above.
    seeds: int = 1
    gpus: int = 0


class JobConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # At the top of the tree, what a route is an attempt at. In a method's folder it can only repeat that one's name.
    method: Annotated[str, Field(pattern=f"^{layout.NAME}$")] | None = None
    timeout_s: Amount | None = None
    memory_mb: Amount | None = None
    cores: Amount | None = None
    seeds: Amount | None = None
    gpus: Annotated[int, Field(strict=True, ge=0, lt=2**15)] | None = None
    # Only a runner that has all of them takes the job.
    labels: Annotated[list[Label], Field(max_length=16)] = []
    # `images/names.py` reads it.
    image: Annotated[str, Field(min_length=1, max_length=400, pattern=r"^[^\x00-\x1f]*$")] | None = None
    assets: Annotated[list[Annotated[str, Field(pattern=ASSET_NAME)]], Field(max_length=50)] = []

    def resources(self, job: Job) -> Resources:
        """Raises BadConfig past one of the benchmark's ceilings."""
        asked = self.model_dump(include={each.name for each in fields(Resources)}, exclude_none=True)
        for key, ceiling in job.ceilings().items():
            if asked.get(key, 0) > ceiling:
                raise BadConfig(f"{NAME} asks for {key} = {asked[key]}; this benchmark allows {ceiling:.12g}.")
        return replace(Resources(job.timeout_s, job.memory_mb, seeds=job.seeds), **asked)


def read(tree: Path, method: str = layout.TOP) -> JobConfig:
    """`tree` is the folder of the method."""
    if (path := tree / NAME).is_symlink():
        raise BadConfig(f"{NAME} must be a regular file.")
    if not path.is_file():
        return JobConfig()
    with path.open("rb") as file:
        return parse(file.read(MAX_BYTES + 1), method)


def parse(raw: bytes, method: str = layout.TOP) -> JobConfig:
    try:
        config = _parse(raw)
        if method and config.method not in (None, method):
            raise BadConfig(f"{NAME} says method = {quoted(config.method)}. Name its folder, or nothing.")
    except BadConfig as error:
        raise BadConfig(f"{layout.folder_of(method)}/{error}") if method else error from None
    return config


def _parse(raw: bytes) -> JobConfig:
    if len(raw) > MAX_BYTES:
        raise BadConfig(f"{NAME} is larger than the limit of {MAX_BYTES // 1024} KB.")
    try:
        document = toml.parse(decode(raw, NAME))
    except Unreadable as error:
        raise BadConfig(str(error)) from None
    except ValueError as error:
        raise BadConfig(f"{NAME} is not valid TOML: {error}.") from None
    # benchmark.toml has these keys under [job], so people will write them there too.
    if list(document) == ["job"] and isinstance(document["job"], dict):
        document = document["job"]
    try:
        return JobConfig.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise BadConfig(
                f"{NAME} has the unknown key {quoted(key)}. {suggestion(key, JobConfig.model_fields)}"
            ) from None
        raise BadConfig(f"{NAME}: {key} cannot be {quoted(first['input'])}. {first['msg']}.") from None
