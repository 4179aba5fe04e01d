"""Django's PostgreSQL back end, quick to notice an outage.

The pool alone cannot tell a busy database from a dead one, and waits out its whole time for either. With a long time,
requests hang while the database is away; with a short one, they fail while it is only busy.
"""

import logging
import threading
import time
from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

_BUSY_SECONDS = 30
_FRESH_SECONDS = 0.25
# Lists join eight tables by their keys. Trying every order took 20 ms, for a query that then ran in one.
# Compiling a query, too, only pays for far longer ones than Shoal's.
_PLANNING = "SET join_collapse_limit = 4; SET jit = off"

# It would warn several times of each failure, which whoever meets it reports anyway.
logging.getLogger("psycopg.pool").setLevel(logging.ERROR)


class _Probe:
    """Whether a connection can be made. Threads share the answer, and none waits for another's attempt."""

    def __init__(self) -> None:
        self._turn, self._tried_at = threading.Lock(), 0.0
        self.failure = ""

    def require(self, parameters: dict[str, Any]) -> None:
        if time.monotonic() - self._tried_at > _FRESH_SECONDS and self._turn.acquire(blocking=False):
            try:
                psycopg.connect(**parameters).close()
                self.failure = ""
            except psycopg.OperationalError as error:
                # A server with no connection to spare is up, and one of ours will come free.
                crowded = "too many" in str(error) or "connection slots" in str(error)
                self.failure = "" if crowded else str(error)
            finally:
                self._tried_at = time.monotonic()
                self._turn.release()
        if failure := self.failure:
            raise psycopg.OperationalError(failure)


_probe = _Probe()
# One thread at a time waits at the pool. Were all to, each would go to the back whenever it had looked at the database.
_turn = threading.Lock()


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any
    _goes_first = False

    def connect_ahead_of_others(self) -> None:
        self._goes_first = True
        try:
            self.ensure_connection()
        finally:
            self._goes_first = False

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        if not self.pool:
            return super().get_new_connection(conn_params)
        deadline = time.monotonic() + _BUSY_SECONDS
        if _probe.failure:
            _probe.require(conn_params)
        while True:
            connection = self._from_pool(conn_params, deadline)
            # This also tells whether it is alive. The pool's own check sleeps ever longer between the connections
            # that a restart has broken.
            try:
                connection.autocommit = True
                connection.execute(_PLANNING)
            except psycopg.Error:
                self.pool.putconn(connection)
                _probe.require(conn_params)
            else:
                return connection

    def _from_pool(self, parameters: dict[str, Any], deadline: float) -> Any:
        turn = threading.Lock() if self._goes_first else _turn
        if turn.acquire(timeout=max(0, deadline - time.monotonic())):
            try:
                while time.monotonic() < deadline:
                    if failure := _probe.failure:
                        raise psycopg.OperationalError(failure)
                    with suppress(PoolTimeout):
                        return super().get_new_connection(parameters)
                    _probe.require(parameters)
            finally:
                turn.release()
        raise PoolTimeout(f"No connection to the database came free in {_BUSY_SECONDS} s.")
