"""This thread's connection: opening it privately, lending it to others while waiting, and getting it back."""

from contextlib import suppress
from pathlib import Path

from django.db import connection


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


def spare_connection() -> None:
    """Let others use this thread's connection until its next query. Requests that wait for git must not hold all."""
    if getattr(connection, "pool", None) and not connection.in_atomic_block:
        connection.close()


def take_connection_back() -> None:
    """For the holder of a lock. Were it to queue for a connection like any request, so would all who wait for it."""
    if connect := getattr(connection, "connect_ahead_of_others", None):
        connect()
