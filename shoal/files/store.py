"""Content-addressed storage. Nothing here knows who may read a file: the row that owns it decides."""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

from shoal.files.folder import FolderStorage


@dataclass(frozen=True)
class Blob:
    digest: str
    size: int


def _name(digest: str) -> str:
    figures = digest.removeprefix("sha256:")
    return f"{figures[:2]}/{figures}"


def put(file: IO[bytes]) -> Blob:
    """Store a seekable file, in steady memory."""
    file.seek(0)
    hasher = hashlib.sha256()
    while chunk := file.read(1 << 20):
        hasher.update(chunk)
    blob = Blob(f"sha256:{hasher.hexdigest()}", file.tell())
    if not default_storage.exists(_name(blob.digest)):
        file.seek(0)
        default_storage.save(_name(blob.digest), File(file))
    return blob


def put_bytes(content: bytes) -> Blob:
    return put(io.BytesIO(content))


def open_blob(digest: str) -> IO[bytes]:
    return default_storage.open(_name(digest), "rb")


def read(digest: str) -> bytes:
    with open_blob(digest) as file:
        return file.read()


def local_path(digest: str) -> Path | None:
    """Where the file lies on this machine, if storage is a folder."""
    return Path(default_storage.path(_name(digest))) if isinstance(default_storage, FolderStorage) else None
