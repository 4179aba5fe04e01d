"""Content-addressed storage. Nothing here knows who may read a file: the row that owns it decides."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Protocol, cast

from django.core.files import File
from django.core.files.storage import default_storage

from shoal.files.blobs import Blob as Blob
from shoal.files.blobs import measure as measure
from shoal.files.folder import FolderStorage

RESERVED = "reserved/"
# Trees on their way to a worker. They are not named by their content, and do not stay.
PARCELS = "parcels/"


class Backend(Protocol):
    """What both kinds of storage offer beyond Django's own methods."""

    def walk(self) -> Iterator[tuple[str, int, float]]:
        """Every file's name, size and time of writing."""

    def written_at(self, name: str) -> float | None: ...

    def touch(self, name: str) -> None: ...

    def move(self, name: str, to: str) -> None: ...


def name_of(digest: str) -> str:
    figures = digest.removeprefix("sha256:")
    return f"{figures[:2]}/{figures}"


def put(file: IO[bytes]) -> Blob:
    """Store a seekable file."""
    file.seek(0)
    blob = measure(file)
    if not (default_storage.exists(name_of(blob.digest)) and reserve(blob.digest)):
        file.seek(0)
        default_storage.save(name_of(blob.digest), File(file))
    return blob


def reserve(digest: str) -> bool:
    """Keep an old file from being pruned before a row names it. Return False if it is too late for that."""
    backend().touch(RESERVED + digest.removeprefix("sha256:"))
    return default_storage.exists(name_of(digest))


def backend() -> Backend:
    return cast(Backend, default_storage)


def put_bytes(content: bytes) -> Blob:
    return put(io.BytesIO(content))


def open_blob(digest: str) -> IO[bytes]:
    return default_storage.open(name_of(digest), "rb")


def read(digest: str) -> bytes:
    with open_blob(digest) as file:
        return file.read()


def local_path(digest: str) -> Path | None:
    """Where the file lies on this machine, if storage is a folder."""
    return Path(default_storage.path(name_of(digest))) if isinstance(default_storage, FolderStorage) else None
