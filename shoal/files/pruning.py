"""Deleting stored files while others store them.

`store.put` skips a file that exists, and only later does a row name it. So `put` leaves a reservation and then looks
for the file again, while pruning moves the file aside and then looks for a reservation. One of them sees the other.
"""

import re
from collections.abc import Container, Iterator

from django.core.files.storage import default_storage

from shoal.files import store

_BLOB = re.compile(r"[0-9a-f]{2}/([0-9a-f]{64})")
_ASIDE = "aside/"
_LEFTOVER = re.compile(rf"{store.RESERVED}[0-9a-f]{{64}}|{store.PARCELS}[0-9a-f]{{32}}|\.draft-[^/]+/file")


def stored() -> Iterator[tuple[store.Blob, float]]:
    """Each file, and when it was written. Whatever else shares the folder or the bucket is passed over."""
    for name, size, written_at in store.backend().walk():
        if match := _BLOB.fullmatch(name):
            yield store.Blob(f"sha256:{match[1]}", size), written_at


def unused(named: Container[str], *, before: float) -> list[store.Blob]:
    old = (blob for blob, written_at in stored() if written_at < before and blob.digest not in named)
    return [blob for blob in old if not _is_reserved(blob.digest, before)]


def remove(digest: str, *, before: float) -> bool:
    """Return False if it has been wanted since `before`. Only one process at a time may remove files."""
    name, aside = store.name_of(digest), _ASIDE + digest.removeprefix("sha256:")
    store.backend().move(name, aside)
    if _is_reserved(digest, before):
        store.backend().move(aside, name)
        return False
    default_storage.delete(aside)
    return True


def clear_leftovers(*, before: float) -> None:
    """Put back what an interrupted removal left aside, and drop old reservations and half-written files."""
    backend = store.backend()
    for name, _, written_at in backend.walk():
        if name.startswith(_ASIDE):
            backend.move(name, store.name_of(name.removeprefix(_ASIDE)))
        elif _LEFTOVER.fullmatch(name) and written_at < before and (backend.written_at(name) or 0) < before:
            default_storage.delete(name)
            if name.startswith(".draft-"):
                default_storage.delete(name.partition("/")[0])


def _is_reserved(digest: str, since: float) -> bool:
    return (store.backend().written_at(store.RESERVED + digest.removeprefix("sha256:")) or 0) >= since
