"""`shoal worker`: jobs and checks on a machine of their own."""

import signal
import threading
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from shoal.cli.serve import load_settings
from shoal.cli.terminal import fail, say
from shoal.redacting import redacted


class Only(StrEnum):
    JOBS = "jobs"
    CHECKS = "checks"


def worker(
    queue: Annotated[Only | None, typer.Option(help="Serve this queue alone. Jobs never fetch an answer key.")] = None,
) -> None:
    """Run jobs and checks for the site that DATABASE_URL, SHOAL_BROKER_URL and SHOAL_STORAGE_URL name, until Ctrl-C."""
    load_settings()
    from shoal.celery import Queue
    from shoal.server.supervisor import in_background, supervised

    _require_a_site()
    _require_a_sandbox()
    names = [queue.value] if queue else [each.value for each in Queue]
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with in_background([supervised("worker", name) for name in names]):
        say(f"Working on {' and '.join(names)}.")
        stop.wait()


def _require_a_site() -> None:
    from django.conf import settings
    from django.db import OperationalError, connection
    from django.db.migrations.executor import MigrationExecutor

    from shoal.server.startup import require_database

    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        fail(
            f"{settings.HOME} holds no site. Set DATABASE_URL, SHOAL_BROKER_URL and SHOAL_STORAGE_URL as on the server."
        )
    try:
        require_database()
        executor = MigrationExecutor(connection)
    except OperationalError as error:
        fail(redacted(f"The database cannot be used: {error}"))
    if set(executor.loader.applied_migrations) != set(executor.loader.disk_migrations):
        fail("The database is not that of this release. Start `shoal serve` first, and install the same release here.")
    folder = settings.STORAGES["default"]["OPTIONS"]["location"]
    if folder == settings.HOME / "files" and not (settings.HOME / "migrate.lock").exists():
        fail("This machine has no way to the site's files. Set SHOAL_STORAGE_URL as on the server.")
    connection.close()


def _require_a_sandbox() -> None:
    from shoal import isolation
    from shoal.sandbox import Unavailable

    try:
        isolation.sandbox()
    except (Unavailable, ValueError) as error:
        fail(error)
