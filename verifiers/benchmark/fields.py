"""The building blocks of benchmark.toml: tables that refuse unknown keys, numbers, paths and addresses."""

import re
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, model_validator

from verifiers.text import quoted, suggestion

_UNSAFE = re.compile(r"[\\\x00-\x1f\x7f\ud800-\udfff]")
# Some file systems skip these characters, so that a name which holds them still opens .git.
_INVISIBLE = re.compile(r"[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?", re.IGNORECASE)


class Frozen(BaseModel):
    """A value that crosses a boundary. It cannot change and never holds NaN or infinity."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Table(Frozen):
    """A table that a person wrote, where an unknown key is a mistake."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := [str(key) for key in given if key not in cls.model_fields]):
            sentences = (f"Unknown key {quoted(key)}. {suggestion(key, cls.model_fields)}" for key in unknown[:10])
            raise ValueError(" ".join(sentences))
        return given


def safe_path(path: str) -> str:
    """`path`, if it stays inside the folder that it is joined to and has no second spelling."""
    parts = path.split("/")
    if _UNSAFE.search(path):
        raise ValueError(f"{quoted(path)} holds a backslash or a character that is not text. Separate folders with /.")
    if any(part in ("", ".", "..") for part in parts):
        raise ValueError(f"{quoted(path)} must be a relative path inside the folder, with no '.', '..' or empty part.")
    if any(_GIT.fullmatch(_INVISIBLE.sub("", part)) for part in parts):
        raise ValueError(f"{quoted(path)} goes through .git, which is git's own.")
    if len(path.encode()) > 1024 or any(len(part.encode()) > 255 for part in parts):
        raise ValueError(f"{quoted(path)} is too long. The limit is 1,024 bytes, and 255 for each part.")
    return path


def _without_dot(path: str) -> str:
    return safe_path(path.removeprefix("./"))


def _under(*folders: str) -> AfterValidator:
    def check(path: str) -> str:
        if not path.startswith(folders):
            raise ValueError(f"{quoted(path)} must be under {' or '.join(folders)}.")
        return path

    return AfterValidator(check)


def _web_address(url: str) -> str:
    parts = urlsplit(url)
    if url and (parts.scheme not in ("http", "https") or not parts.hostname or re.search(r"[\x00-\x20\x7f]", url)):
        raise ValueError(f"{quoted(url)} must be an http:// or https:// address with no spaces.")
    return url


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("Must not hold a NUL character.")
    return text


Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Flag = Annotated[bool, Field(strict=True)]
Seconds = Annotated[int, Field(strict=True, gt=0, le=7 * 24 * 3600)]
Text = Annotated[str, StringConstraints(max_length=20_000), AfterValidator(_no_nul)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_no_nul)]
Words = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000), AfterValidator(_no_nul)
]
Url = Annotated[str, StringConstraints(max_length=2000), AfterValidator(_web_address)]
RelativePath = Annotated[str, AfterValidator(_without_dot)]
HiddenPath = Annotated[RelativePath, _under("evaluator/")]
InputPath = Annotated[RelativePath, _under("data/", "evaluator/")]


class Bounds(Table):
    """The values of a metric that rescale to 0 and to 1."""

    worst: Number
    best: Number

    @property
    def limits(self) -> tuple[float | None, float | None]:
        """What a rescaled value is clipped to."""
        return 0, 1


class OpenBounds(Bounds):
    """Bounds that a rescaled value may go beyond."""

    least: float | None
    most: float | None

    @property
    def limits(self) -> tuple[float | None, float | None]:
        return self.least, self.most
