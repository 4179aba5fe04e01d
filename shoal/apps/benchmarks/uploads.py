"""Uploading a file: whole, or in pieces so that a broken connection loses only the last one."""

import fcntl
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from django.conf import settings
from django.db.models import Q, Sum

from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Upload
from shoal.core import limits
from shoal.core.errors import Conflict, NotAllowed, Refusal, TooLarge
from shoal.files import store

_KEPT_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Progress:
    received: int
    complete: bool


def missing_uploads(*, actor: Account, wanted: Sequence[str]) -> list[str]:
    require_uploader(actor)
    uploaded = set(actor.uploads.values_list("digest", flat=True))
    return [digest for digest in dict.fromkeys(wanted) if digest not in uploaded]


def upload(*, actor: Account, digest: str, file: IO[bytes]) -> Upload:
    require_uploader(actor)
    return _accept(actor, digest, _store(file))


def _store(file: IO[bytes]) -> store.Blob:
    leaks.require_none_in_file(file)
    return store.put(file)


def _accept(actor: Account, digest: str, blob: store.Blob) -> Upload:
    if blob.digest != digest:
        raise Refusal("The upload does not have the digest that was named. Did the file change?", code="bad_digest")
    return Upload.objects.get_or_create(account=actor, digest=digest, defaults={"size": blob.size})[0]


def may_upload(actor: Account) -> bool:
    return actor.is_admin or actor.maintained.exists()


def require_uploader(actor: Account) -> None:
    if not may_upload(actor):
        raise NotAllowed("Only admins and maintainers may publish benchmarks.", code="not_a_maintainer")


def own_upload(actor: Account, digest: str) -> Upload:
    upload = actor.uploads.filter(digest=digest).first()
    if upload is None:
        raise Refusal("This account has not uploaded a file with that digest.", code="not_uploaded")
    return upload


def progress(*, actor: Account, digest: str) -> Progress:
    part = _part(actor, digest)
    if upload := actor.uploads.filter(digest=digest).first():
        return Progress(upload.size, True)
    return Progress(part.stat().st_size if part.exists() else 0, False)


def append(*, actor: Account, digest: str, offset: int, size: int, piece: bytes) -> Progress:
    """Add a piece of a file of `size` bytes. The last one puts the file in storage."""
    so_far, part = progress(actor=actor, digest=digest), _part(actor, digest)
    if so_far.complete:
        return so_far
    if offset + len(piece) > size:
        raise Refusal("This piece goes past the file's size.")
    _require_room(actor, size, part)
    settings.UPLOADS.mkdir(mode=0o700, exist_ok=True)
    with part.open("a+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if (received := file.seek(0, 2)) != offset:
            raise Conflict(f"The server has {received:,} bytes of this file. Go on from there.", code="wrong_offset")
        file.write(piece)
        if file.tell() < size:
            return Progress(file.tell(), False)
        try:
            blob = _store(file)
        except leaks.HoldsToken:
            part.unlink(missing_ok=True)
            raise
        part.unlink(missing_ok=True)
    _accept(actor, digest, blob)
    return Progress(size, True)


def forget_abandoned() -> None:
    for part in settings.UPLOADS.glob("*"):
        if time.time() - part.stat().st_mtime > _KEPT_SECONDS:
            part.unlink()


def _part(actor: Account, digest: str) -> Path:
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise Refusal("A digest is `sha256:` and 64 lower-case hex digits.", code="bad_digest")
    folder: Path = settings.UPLOADS
    return folder / f"{actor.person_id}-{actor.id}-{digest.removeprefix('sha256:')}"


def _require_room(actor: Account, size: int, part: Path) -> None:
    if size > limits.BENCHMARK_FILE_BYTES:
        raise TooLarge(f"A file may be at most {limits.BENCHMARK_FILE_BYTES // limits.GB} GB.")
    if may_upload(actor):
        return
    uploads = Upload.objects.filter(Q(account=actor.person_id) | Q(account__owner=actor.person_id))
    unfinished = sum(other.stat().st_size for other in settings.UPLOADS.glob(f"{actor.person_id}-*") if other != part)
    if uploads.aggregate(total=Sum("size", default=0))["total"] + unfinished + size > limits.UPLOADS_PER_PERSON:
        raise TooLarge(f"A person and their agents may upload {limits.UPLOADS_PER_PERSON // limits.GB} GB in all.")
