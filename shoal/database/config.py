"""From DATABASE_URL to Django's settings for the database."""

import sqlite3
from pathlib import Path
from typing import Any

import environ

SQLITE_LOG_BYTES = 4 << 20


def database_from_url(url: str, home: Path, *, connections: int) -> dict[str, Any]:
    config: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": home / "shoal.sqlite3"}
    if url:
        config = environ.Env.db_url_config(url)
    if config["ENGINE"].endswith("sqlite3"):
        # A deferred transaction that later wants to write fails at once instead of waiting its turn.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL"
        if sqlite_has_reset_bug():  # shoal/server/checkpoints.py takes over.
            pragmas += f"; PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={SQLITE_LOG_BYTES}"
        options = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas, "cached_statements": 512}
        return config | {"ENGINE": "shoal.database.sqlite", "OPTIONS": options}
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


def make_room_for_slots(config: dict[str, Any], slots: int) -> None:
    """A slot keeps its connection while it works. With none left to renew them, a worker's leases would lapse."""
    if pool := config["OPTIONS"].get("pool"):
        pool["max_size"] = max(pool["max_size"], 2 * slots + 1)
