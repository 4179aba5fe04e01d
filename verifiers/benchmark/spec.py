"""benchmark.toml, as frozen models."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

from pydantic import Field, StringConstraints, ValidationError, field_validator, model_validator

from verifiers.benchmark.fields import (
    Flag,
    InputPath,
    Name,
    Number,
    RelativePath,
    Seconds,
    Table,
    Text,
    Url,
    Words,
)
from verifiers.benchmark.gates import Archived, Arm
from verifiers.benchmark.registry import KINDS
from verifiers.benchmark.sealing import Sealed
from verifiers.benchmark.toml_errors import explain, explain_syntax
from verifiers.benchmark.verifier_table import VerifierTable
from verifiers.errors import BenchmarkError, Unreadable
from verifiers.readers import toml
from verifiers.readers.decoding import decode
from verifiers.text import joined, quoted, suggestion

MAX_BYTES = 1 << 20
RELATIONS = ("above", "at_least", "below", "at_most")

Role = Literal["required", "progress", "recorded"]
Limit = Number | Literal["main", "controls"]

if TYPE_CHECKING:
    Verifier = VerifierTable
else:
    Verifier = Annotated[Union[*KINDS.values()], Field(discriminator="kind")]


class Job(Table):
    run: Words
    outputs: Annotated[list[RelativePath], Field(min_length=1, max_length=100)]
    # The data is also at /app, where the job may leave its outputs.
    app: Flag = False
    timeout_s: Seconds = 600
    memory_mb: Annotated[int, Field(strict=True, gt=0, le=1 << 24)] = 4096
    # How often it runs, each time with another $SHOAL_SEED.
    seeds: Annotated[int, Field(strict=True, gt=0, le=100)] = 1
    # What a route may ask for. By default, no more time or memory than it gets anyway.
    max_timeout_s: Seconds | None = None
    max_memory_mb: Annotated[int, Field(strict=True, gt=0, le=1 << 24)] | None = None
    max_cores: Annotated[int, Field(strict=True, gt=0, le=1 << 12)] = 4
    max_gpus: Annotated[int, Field(strict=True, ge=0, le=64)] = 1
    max_seeds: Annotated[int, Field(strict=True, gt=0, le=100)] | None = None

    def ceilings(self) -> dict[str, float]:
        return {
            "timeout_s": self.max_timeout_s or self.timeout_s,
            "memory_mb": self.max_memory_mb or self.memory_mb,
            "cores": self.max_cores,
            "gpus": self.max_gpus,
            "seeds": self.max_seeds or max(self.seeds, 10),
        }

    @model_validator(mode="after")
    def _is_below_its_ceilings(self) -> Self:
        for key in ("timeout_s", "memory_mb", "seeds"):
            if self.ceilings()[key] < getattr(self, key):
                raise ValueError(f"max_{key} is below {key}.")
        return self

    @field_validator("outputs")
    @classmethod
    def _can_coexist(cls, outputs: list[str]) -> list[str]:
        for output in outputs:
            if outputs.count(output) > 1:
                raise ValueError(f"{quoted(output)} is listed twice.")
            if any(other.startswith(f"{output}/") for other in outputs):
                raise ValueError(f"{quoted(output)} cannot be both a file and the folder of another output.")
        return outputs


class Criterion(Table):
    name: Name
    quantity: Name
    role: Role = "required"
    above: Limit | None = None
    at_least: Limit | None = None
    below: Limit | None = None
    at_most: Limit | None = None
    where: dict[str, str | list[str]] = {}
    # These two are shown, and decide nothing.
    part: Literal["endpoint", "checkpoint", "guard"] = "endpoint"
    chance: Number | None = None

    def limits(self) -> dict[str, Limit]:
        """The bounds that are set, by relation, the lower one first."""
        return {relation: limit for relation in RELATIONS if (limit := getattr(self, relation)) is not None}

    def groups(self) -> list[tuple[str, str]]:
        """Each (column, group) that must meet the bounds. Empty when the criterion is about all rows."""
        listed = {column: [names] if isinstance(names, str) else names for column, names in self.where.items()}
        return [(column, name) for column, names in listed.items() for name in names]

    def describe(self) -> str:
        """Such as "overall above 0.257", or "overall above main's in B cells and Myeloid cells"."""
        names = joined([name for _, name in self.groups()])
        bounds = " and ".join(describe_limit(relation, limit) for relation, limit in self.limits().items())
        return " ".join(filter(None, [self.quantity, bounds, names and f"in {names}"]))

    @field_validator(*RELATIONS, mode="before")
    @classmethod
    def _is_a_limit(cls, limit: Any) -> Any:
        finite = type(limit) in (int, float) and abs(limit) < 1e308
        if not (finite or limit in (None, "main", "controls")):
            raise ValueError(f'Must be a finite number without quotes, "main" or "controls", not {quoted(limit)}.')
        return limit

    @field_validator("where", mode="before")
    @classmethod
    def _names_groups(cls, where: Any) -> Any:
        for column, names in where.items() if isinstance(where, dict) else ():
            listed = names if isinstance(names, list) else [names]
            if not listed or not all(isinstance(name, str) for name in listed):
                raise ValueError(f"{quoted(column)} must be a group's name in quotes, or a list of such names.")
        return where

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        limits = self.limits()
        if not limits and self.role != "recorded":
            raise ValueError(f"A {self.role} criterion needs a bound: above, at_least, below or at_most.")
        for pair in (RELATIONS[:2], RELATIONS[2:]):
            if all(relation in limits for relation in pair):
                raise ValueError(f"Give {pair[0]} or {pair[1]}, not both.")
        if "main" in limits.values() and self.role == "required":
            raise ValueError('The bound "main" needs role = "progress": a verdict cannot depend on main.')
        if len(limits) == 2:
            low, high = limits.values()
            if isinstance(low, str) and isinstance(high, str):
                raise ValueError("One end of a band must be a number.")
            closed = set(limits) == {"at_least", "at_most"}
            if isinstance(low, float) and isinstance(high, float) and (low > high or (low == high and not closed)):
                raise ValueError(f"No value meets {self.describe()}.")
        return self


def describe_limit(relation: str, limit: Limit) -> str:
    words = {"main": "main's", "controls": "the best control's"}[limit] if isinstance(limit, str) else f"{limit:.12g}"
    return f"{relation.replace('_', ' ')} {words}"


class Reference(Table):
    """A result published elsewhere. With `control`, it stands in for the control of its name until there is data."""

    name: Name
    url: Url = ""
    note: Text = ""
    quantities: dict[str, Number]
    control: Flag = False


class Download(Table):
    """Each of `files` is fetched from `url` plus its base name. `expect` is control, then quantity, then figure."""

    kind: Literal["download"]
    url: Annotated[Url, Field(min_length=1)]
    files: Annotated[list[InputPath], Field(min_length=1)]
    expect: dict[str, dict[str, Number]] = {}


class Simulate(Table):
    kind: Literal["simulate"]
    generator: Literal["perturbation", "cells"]


class Plant(Table):
    """A signal is planted in well profiles. `strength` is in standard errors."""

    kind: Literal["plant"]
    plate: Name = "Metadata_Plate"
    fraction: Annotated[Number, Field(gt=0, lt=1)] = 0.2
    strength: Annotated[Number, Field(gt=0, le=1000)] = 3.0


class Spec(Table):
    slug: str
    title: Name
    summary: Words
    simulated: Flag = False
    credit: Text = ""
    source: Text = ""
    licence: Text = ""
    notices: list[Literal["semi-synthetic", "non-commercial"]] = []
    # Anyone can get the answer key elsewhere.
    public_key: Flag = False
    # A score past this is flagged for maintainers.
    implausible: Number | None = None
    # Why it is published although the audit finds that it can be won with no biology. Empty, it is not stored.
    audit_reason: Annotated[Text, StringConstraints(strip_whitespace=True)] = Field("", exclude_if=lambda x: not x)
    # How long a person's jobs may hold trusted runners' GPUs in 24 hours.
    gpu_hours: Annotated[Number, Field(gt=0)] = 24
    adopt_uploaded: Flag = False
    adopt_only_better: Flag = False
    adopt_automatically: Flag = False
    # For a challenge. Unset, these are not stored.
    closes_at: datetime | None = Field(None, exclude_if=lambda x: not x)
    private_routes: Flag = Field(False, exclude_if=lambda x: not x)
    terms: Annotated[Text, StringConstraints(strip_whitespace=True)] = Field("", exclude_if=lambda x: not x)
    job: Job
    verifier: Verifier
    criteria: Annotated[list[Criterion], Field(max_length=200)] = []
    references: Annotated[list[Reference], Field(max_length=1000)] = []
    arms: Annotated[list[Arm], Field(max_length=100)] = []
    archived: Annotated[list[Archived], Field(max_length=100)] = []
    prepare: Annotated[Download | Simulate | Plant, Field(discriminator="kind")] | None = None

    @property
    def read_by_content(self) -> list[str]:
        """The outputs that may come in another format than their names say."""
        return self.verifier.read_by_content(self.job.outputs)

    @property
    def has_units(self) -> bool:
        """Whether scores have intervals, and can be compared."""
        return self.verifier.gives_units and self.verifier.score is not None

    @property
    def sealed(self) -> Sealed | None:
        """The split that is wished for. `Controls.unsealed_because` says if the key did not allow it."""
        return self.verifier.sealed_split()

    def on_the_whole_key(self) -> Self:
        """The same verifier without the default split. One that benchmark.toml gives a share, or a scorer's, stays."""
        if not self.sealed or self.sealed.share or self.verifier.runs_scorer:
            return self
        return self.model_copy(update={"verifier": self.verifier.model_copy(update={"sealed": False})})

    def of_sealed_part(self) -> Self:
        """The same verifier, grading the sealed part in place of the open one, with no criteria."""
        return self.model_copy(update={"verifier": self.verifier.of_sealed_part(), "criteria": []})

    @model_validator(mode="before")
    @classmethod
    def _seals_no_public_key(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("public_key") is True and isinstance(given.get("verifier"), dict):
            return given | {"verifier": {"sealed": False, **given["verifier"]}}
        return given

    @field_validator("closes_at", mode="before")
    @classmethod
    def _is_one_moment(cls, given: Any) -> Any:
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(given) if isinstance(given, str) else given
            if moment is None or (isinstance(moment, datetime) and moment.tzinfo and moment.astimezone(UTC)):
                return moment
        raise ValueError("Must be a date and a time with its offset from UTC, such as 2027-03-01T17:00:00+01:00.")

    @field_validator("slug")
    @classmethod
    def _fits_an_address(cls, slug: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,63}", slug):
            raise ValueError(f"{quoted(slug)} must be 1 to 64 lower-case letters, digits and hyphens, no hyphen first.")
        return slug

    @model_validator(mode="after")
    def _fits_its_verifier(self) -> Self:
        self.verifier.check_outputs(self.job.outputs)
        if self.verifier.score is not None:
            self._require_quantity("verifier.score", self.verifier.score)
        for criterion in self.criteria:
            self._check_criterion(criterion)
        self._check_references()
        for key in ("adopt_only_better", "adopt_automatically"):
            if getattr(self, key) and not self.has_units:
                raise ValueError(f"{key} needs comparisons with main, which only a rowwise or cells score has.")
        if self.private_routes and self.adopt_automatically:
            raise ValueError("adopt_automatically would put private routes on main. Drop it, or private_routes.")
        if self.implausible is not None and not self.verifier.score:
            raise ValueError("implausible is a bound on the score, and the verifier has none.")
        for archived in self.archived:
            if archived.score is not None and not self.verifier.score:
                raise ValueError(f"{archived.outputs} is archived with a score, but the verifier has none.")
            for quantity in archived.quantities:
                self._require_quantity(f"The archived {archived.outputs}", quantity)
        if isinstance(self.prepare, Download):
            for control, figures in self.prepare.expect.items():
                _require("prepare.expect", "control", control, self.verifier.control_names())
                for quantity in figures:
                    self._require_quantity(f"prepare.expect.{control}", quantity)
        return self

    def _check_criterion(self, criterion: Criterion) -> None:
        place = f"The criterion {quoted(criterion.name)}"
        self._require_quantity(place, criterion.quantity)
        for column in criterion.where:
            _require(place, "group column", column, self.verifier.group_columns())
        if "controls" in criterion.limits().values() and not self.verifier.control_names():
            raise ValueError(f'{place} has the bound "controls", but a {self.verifier.kind} verifier has none.')

    def _check_references(self) -> None:
        for noun, names in (("references", [r.name for r in self.references]), ("arms", [a.name for a in self.arms])):
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"Two {noun} are named {quoted(repeated[0])}. Rename one.")
        for reference in self.references:
            for quantity in reference.quantities:
                self._require_quantity(f"The reference {quoted(reference.name)}", quantity)

    def _require_quantity(self, place: str, quantity: str) -> None:
        if self.verifier.lists_quantities and quantity not in self.verifier.quantity_names():
            raise ValueError(f"{place} names the quantity {quoted(quantity)}. List it in verifier.quantities too.")
        _require(place, "quantity", quantity, self.verifier.quantity_names())


def _require(place: str, noun: str, name: str, known: tuple[str, ...]) -> None:
    if name not in known:
        raise ValueError(
            f"{place} names the {noun} {quoted(name)}, which the verifier lacks. {suggestion(name, known)}"
        )


def parse(raw: bytes) -> Spec:
    """The contents of a benchmark.toml. Raises BenchmarkError, which says what is wrong and where."""
    if len(raw) > MAX_BYTES:
        raise BenchmarkError("benchmark.toml is larger than the limit of 1 MiB.")
    try:
        text = decode(raw, "benchmark.toml", unicode_only=True)
        document = toml.parse(text)
    except Unreadable as error:
        raise BenchmarkError(str(error)) from error
    except ValueError as error:
        raise BenchmarkError(explain_syntax(error, text)) from error
    try:
        return Spec.model_validate(document)
    except ValidationError as error:
        raise BenchmarkError(explain(error)) from error


def load(folder: Path | str) -> Spec:
    path = Path(folder) / "benchmark.toml"
    if not path.is_file():
        raise BenchmarkError(f"{folder} is not a benchmark folder: it has no benchmark.toml.")
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BenchmarkError(f"{path} cannot be read: {error.strerror}.") from error
