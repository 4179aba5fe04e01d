"""A backup's folder. Its manifest is written last, so a folder without one holds no backup."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, StringConstraints

from shoal.files import store

NAME = "backup.json"
FORMAT = 1
LIST_OF_FILES = "files.txt"

_Name = Annotated[str, StringConstraints(pattern=r"^[\w][\w.-]*$")]


class Table(BaseModel, frozen=True):
    columns: list[str]
    rows: int


class Manifest(BaseModel, frozen=True):
    format: int
    release: str
    taken_at: datetime
    migrations: list[tuple[str, str]]
    # The folder of this backup's rows and repositories. Stored files lie beside it, for the next backup to keep.
    snapshot: _Name
    tables: dict[_Name, Table]
    repositories: list[_Name]
    # The digest of each file in that folder.
    parts: dict[_Name, str]
    files: int
    # Files that rows name, and that the site itself had lost.
    lacking: list[str]


def place_of(folder: Path, digest: str) -> Path:
    return folder / "files" / store.name_of(digest)


def digest_of(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return store.measure(file).digest
    except FileNotFoundError:
        return None


def listed_files(snapshot: Path) -> Iterator[str]:
    with (snapshot / LIST_OF_FILES).open() as lines:
        yield from map(str.strip, lines)
