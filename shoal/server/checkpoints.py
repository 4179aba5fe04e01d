"""Moving SQLite's write-ahead log into the database, where SQLite cannot be left to do so.

In the releases that have the WAL-reset bug, a checkpoint that starts just as another connection restarts the log can
later skip committed pages. No connection restarts the log without the write lock, so a checkpoint is safe under it.
"""

import logging
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

from django.db import connection

from shoal.database.config import SQLITE_LOG_BYTES, sqlite_has_reset_bug

logger = logging.getLogger(__name__)


def keep_log_short(stop: threading.Event) -> None:
    if connection.vendor != "sqlite" or not sqlite_has_reset_bug():
        return
    database = Path(connection.settings_dict["NAME"])
    while not stop.wait(1):
        try:
            checkpoint_if_due(database)
        except sqlite3.Error as error:
            logger.warning("Could not move SQLite's log into the database: %r", error)


def checkpoint_if_due(database: Path) -> None:
    with suppress(FileNotFoundError):
        # SQLite cuts the file back to this size when it restarts the log.
        if Path(f"{database}-wal").stat().st_size > SQLITE_LOG_BYTES:
            with closing(sqlite3.connect(database)) as holder, closing(sqlite3.connect(database)) as mover:
                holder.execute("BEGIN IMMEDIATE")
                mover.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
