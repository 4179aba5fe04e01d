"""What the operator's commands need before they touch a site."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from shoal.errors import Conflict, Refusal


def applied_migrations() -> list[tuple[str, str]]:
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return []  # Connecting would make the file.
    return sorted(MigrationLoader(connection).applied_migrations)


def known_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationLoader(None).disk_migrations)


def require_site() -> None:
    """Refuse to act on a home or a database that was named by mistake. This never migrates."""
    if not (applied := applied_migrations()):
        raise Refusal("The database holds no site. Set SHOAL_HOME and DATABASE_URL as for `shoal serve`.")
    if applied != known_migrations():
        raise Refusal("The database is not that of this release. Use the release that last served it.")


@contextmanager
def alone(lock: Path, busy: str) -> Iterator[None]:
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(busy) from None
        yield


@contextmanager
def files_held(*, to_delete: bool) -> Iterator[None]:
    """Backups and fsck share this lock, and pruning waits to have it alone."""
    with (settings.HOME / "prune.lock").open("w+") as file:
        fcntl.flock(file, fcntl.LOCK_EX if to_delete else fcntl.LOCK_SH)
        yield
