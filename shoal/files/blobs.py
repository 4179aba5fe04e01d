"""A file as its content names it."""

import hashlib
from dataclasses import dataclass
from typing import IO


@dataclass(frozen=True)
class Blob:
    digest: str
    size: int


def measure(file: IO[bytes], *, copy_to: IO[bytes] | None = None) -> Blob:
    """The digest and size of what is left to read, in steady memory."""
    hasher, size = hashlib.sha256(), 0
    while chunk := file.read(1 << 20):
        hasher.update(chunk)
        size += len(chunk)
        if copy_to:
            copy_to.write(chunk)
    return Blob(f"sha256:{hasher.hexdigest()}", size)
