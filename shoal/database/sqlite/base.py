"""Django's SQLite back end, which in a server's processes keeps a few connections for the next request.

A new one has to read the whole schema, which takes longer than most requests' queries.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from weakref import WeakSet

from django.db.backends.sqlite3 import base

_MOST_IDLE = 8


class DatabaseWrapper(base.DatabaseWrapper):
    # None where a command may replace the database's file, as a restore does.
    idle: list[sqlite3.Connection] | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        self._cursors = WeakSet[sqlite3.Cursor]()
        with suppress(IndexError):
            return (self.idle or []).pop()
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: str | None = None) -> Any:
        self._cursors.add(cursor := super().create_cursor(name))
        return cursor

    def _close(self) -> None:
        idle, is_unsettled = self.idle, self.errors_occurred or self.in_atomic_block or self.connection.in_transaction
        if idle is None or len(idle) >= _MOST_IDLE or is_unsettled:
            super()._close()  # type: ignore[misc]
        else:
            # One that was not read to its end would keep the next user at an old state of the database.
            for cursor in list(self._cursors):
                cursor.close()
            idle.append(self.connection)


@contextmanager
def keeping_connections() -> Iterator[None]:
    DatabaseWrapper.idle = idle = list[sqlite3.Connection]()
    try:
        yield
    finally:
        DatabaseWrapper.idle = None
        while idle:
            idle.pop().close()
