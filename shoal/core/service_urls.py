"""From the three addresses that an operator may set to Django's settings for them."""

import sqlite3
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import environ
from django.db import connection

SQLITE_LOG_BYTES = 4 << 20
_S3_OPTIONS = {"endpoint": "endpoint_url", "region": "region_name"}


def database(url: str, home: Path, *, connections: int) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "shoal.sqlite3"}
    if url:
        config = environ.Env.db_url_config(url)
    if config["ENGINE"].endswith("sqlite3"):
        # A deferred transaction that later wants to write fails at once instead of waiting its turn.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        if sqlite_has_reset_bug():  # shoal/server/checkpoints.py takes over.
            pragmas += f"; PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={SQLITE_LOG_BYTES}"
        return config | {"OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}}
    # The back end does the waiting and the trying again, so the pool gives up on both soon.
    pool = {"min_size": 1, "max_size": connections, "timeout": 1, "reconnect_timeout": 0, "max_idle": 60}
    # Without these, a query to a machine that has vanished waits for a quarter of an hour or more.
    patience = {"connect_timeout": 5, "tcp_user_timeout": 10_000, "keepalives_idle": 5, "keepalives_interval": 2}
    return config | {
        "ENGINE": "shoal.database.postgres",
        "OPTIONS": {**patience, **config.get("OPTIONS", {}), "pool": pool},
    }


def sqlite_has_reset_bug() -> bool:
    """It was fixed in 3.51.3, and in a last release of two older series."""
    release = sqlite3.sqlite_version_info
    return release < {(3, 44): (3, 44, 6), (3, 50): (3, 50, 7)}.get(release[:2], (3, 51, 3))


def keep_database_private() -> None:
    """Call before the first query. An operator's own folder may be open to all, and the rows hold sealed scores."""
    if connection.vendor != "sqlite":
        return
    path = Path(connection.settings_dict["NAME"])
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)  # SQLite gives its other two files the mode of this one.
    connection.ensure_connection()  # This refuses what is no database, before its mode is changed.
    for file in (Path(f"{path}{ending}") for ending in ("", "-wal", "-shm")):
        with suppress(OSError):
            file.chmod(file.stat().st_mode & 0o700)


def make_room_for_slots(config: dict[str, Any], slots: int) -> None:
    """A slot keeps its connection while it works. With none left to renew them, a worker's leases would lapse."""
    if pool := config["OPTIONS"].get("pool"):
        pool["max_size"] = max(pool["max_size"], 2 * slots + 1)


def spare_connection() -> None:
    """Let others use this thread's connection until its next query. Requests that wait for git must not hold all."""
    if getattr(connection, "pool", None) and not connection.in_atomic_block:
        connection.close()


def take_connection_back() -> None:
    """For the holder of a lock. Were it to queue for a connection like any request, so would all who wait for it."""
    if connect := getattr(connection, "connect_ahead_of_others", None):
        connect()


def storage(url: str, home: Path) -> dict[str, Any]:
    """s3://KEY:SECRET@BUCKET/PREFIX?endpoint=URL&region=NAME, of which only the bucket is needed; or file:///FOLDER."""
    parts = urlsplit(url)
    if not url or (parts.scheme == "file" and not parts.netloc and parts.path):
        folder = Path(unquote(parts.path)) if url else home / "files"
        return {"BACKEND": "shoal.files.folder.FolderStorage", "OPTIONS": {"location": folder}}
    if parts.scheme != "s3" or not parts.hostname:
        raise ValueError("SHOAL_STORAGE_URL must be s3://BUCKET/PREFIX or file:///FOLDER; write a / in a secret as %2F")
    if unknown := [name for name, _ in parse_qsl(parts.query) if name not in _S3_OPTIONS]:
        raise ValueError(f"SHOAL_STORAGE_URL has the option {unknown[0]!r}, but takes only endpoint and region")
    options = {_S3_OPTIONS[name]: value for name, value in parse_qsl(parts.query)}
    if parts.username:
        options |= {"access_key": unquote(parts.username), "secret_key": unquote(parts.password or "")}
    place = {"bucket_name": parts.hostname, "location": unquote(parts.path).strip("/")}
    return {"BACKEND": "shoal.files.bucket.BucketStorage", "OPTIONS": place | options}
