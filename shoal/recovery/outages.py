"""Telling an outage from a fault. An outage is nobody's doing, so work waits for it and requests get a 503."""

import errno
import logging
import os
import shutil
import sqlite3
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import InterfaceError, OperationalError, connection
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_delay, wait_fixed

from shoal.core import limits
from shoal.git.process import GitError
from shoal.sandbox import Interrupted

logger = logging.getLogger(__name__)
T = TypeVar("T")

RETRY_SECONDS = 5
# With less than this free, a disk counts as full.
ROOM_BYTES, _ROOM_FILES = 16 * limits.MB, 64
# With less than this, it is nearly full.
SCANT_BYTES = 1 * limits.GB
# Finished work waits for so many leases to be recorded. After that it is done again.
_PATIENCE_LEASES = 120

_WRITTEN_BY_GIT = (".", "objects", "refs")
_SQLITE_AWAY = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
# Connection failures, want of resources, shutdowns, and a standby that has not been promoted yet.
_POSTGRES_AWAY = ("08", "53", "57P", "25006")
# These come with a status that would blame the request.
_S3_AWAY = ("NoSuchBucket", "ExpiredToken", "RequestTimeout")


class Outage(StrEnum):
    DATABASE = "database"
    STORAGE = "storage"
    DISK = "disk"
    REPOSITORIES = "repositories"

    @property
    def sentence(self) -> str:
        return {
            Outage.DATABASE: "The server cannot reach its database.",
            Outage.STORAGE: "The server cannot reach its file storage.",
            Outage.DISK: "The server's disk is full.",
            Outage.REPOSITORIES: "The server's repositories belong to another user, or cannot be written.",
        }[self]

    @property
    def advice(self) -> str:
        return f"{self.sentence} What it has accepted is safe. Try again shortly."


def behind(error: BaseException | None) -> Outage | None:
    """The outage that caused this error, if one did."""
    while error is not None:
        if outage := _named_by(error):
            return outage
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return None


def _named_by(error: BaseException) -> Outage | None:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Outage.DISK
    if isinstance(error, sqlite3.Error):
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return Outage.DISK if code == sqlite3.SQLITE_FULL else Outage.DATABASE if code in _SQLITE_AWAY else None
    if connection.vendor == "postgresql":
        state = getattr(error.__cause__, "sqlstate", None)
        if state.startswith(_POSTGRES_AWAY) if state else isinstance(error, OperationalError | InterfaceError):
            return Outage.DATABASE
    # It takes long to import, and has been if storage is a bucket.
    if boto := sys.modules.get("botocore.exceptions"):
        if isinstance(error, boto.ConnectionError | boto.HTTPClientError | boto.IncompleteReadError):
            return Outage.STORAGE
        if isinstance(error, boto.ClientError):
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            named = error.response.get("Error", {}).get("Code") in _S3_AWAY
            return Outage.STORAGE if named or status >= 500 or status in (401, 403, 429) else None
    return None


def explaining(error: BaseException | None) -> Outage | None:
    """As `behind`, but git and others report trouble in words of their own, so the machine is looked at too."""
    if disk_is_full():
        return Outage.DISK
    if isinstance(error, GitError | PermissionError) and foreign_repositories():
        return Outage.REPOSITORIES
    return behind(error)


def foreign_repositories() -> list[Path]:
    """git serves no repository of another user's, not even to root."""
    top = settings.REPOSITORIES
    if top.exists() and not os.access(top, os.R_OK | os.W_OK | os.X_OK):
        return [top]
    return [path for path in sorted(top.glob("*.git")) if not all(_is_ours(path / part) for part in _WRITTEN_BY_GIT)]


def _is_ours(folder: Path) -> bool:
    with suppress(FileNotFoundError):  # It is just being made.
        return folder.stat().st_uid == os.geteuid() and os.access(folder, os.W_OK | os.X_OK)
    return True


def disk_is_full() -> bool:
    return least_room()[0] < ROOM_BYTES


def disk_is_nearly_full() -> bool:
    return least_room()[0] < SCANT_BYTES


def least_room() -> tuple[int, Path]:
    """The bytes that are free in the fullest of the folders that the server writes to, and that folder."""
    files = settings.STORAGES["default"]["OPTIONS"]["location"]
    folders = [settings.HOME, settings.SCRATCH, settings.REPOSITORIES, settings.CACHE, settings.ENVIRONMENTS]
    rooms = []
    for folder in (*folders, *([files] if isinstance(files, Path) else []), Path(tempfile.gettempdir())):
        with suppress(OSError):
            status = os.statvfs(folder)
            out_of_inodes = status.f_files > 0 and status.f_favail < _ROOM_FILES
            rooms.append((0 if out_of_inodes else shutil.disk_usage(folder).free, folder))
    return min(rooms, key=lambda room: room[0])


def found_no_room(log: bytes) -> bool:
    """Whether a program that failed was refused room. It may have cleared its files away before anyone looked."""
    refusals = (os.strerror(number).encode() for number in (errno.ENOSPC, errno.EDQUOT))
    return any(words in log for words in refusals) and disk_is_nearly_full()


def require_room() -> None:
    if disk_is_full():
        raise no_room()


def no_room() -> OSError:
    return OSError(errno.ENOSPC, Outage.DISK.sentence)


def storage_is_down() -> bool:
    files = settings.STORAGES["default"]["OPTIONS"]["location"]
    if isinstance(files, Path) and os.access(files, os.F_OK) and not os.access(files, os.W_OK):
        return True
    try:
        # To `exists`, a missing bucket looks like a missing file.
        with suppress(FileNotFoundError):
            default_storage.open("00/probe").close()
    except Exception:
        return True
    return False


def patiently(act: Callable[[], T], *, should_stop: Callable[[], bool], holds_disk: bool = False) -> T:
    """Try `act` until no outage is in its way. One who `holds_disk` must not wait for room, but give theirs back."""

    def is_worth_waiting_for(error: BaseException) -> bool:
        outage = behind(error) if isinstance(error, Exception) else None
        return outage is not None and not (holds_disk and outage is Outage.DISK)

    def before_waiting(state: RetryCallState) -> None:
        if state.attempt_number == 1 and state.outcome and (outage := behind(error := state.outcome.exception())):
            logger.warning("%s Waiting for it. %r", outage.sentence, error)
        connection.close()
        if should_stop():
            raise Interrupted

    return Retrying(
        retry=retry_if_exception(is_worth_waiting_for),
        wait=wait_fixed(min(1, settings.LEASE_SECONDS / 12)),
        stop=stop_after_delay(_PATIENCE_LEASES * settings.LEASE_SECONDS),
        before_sleep=before_waiting,
        reraise=True,
    )(act)
