"""`shoal worker`: jobs and checks on a machine of their own."""

import signal
import threading
from enum import StrEnum
from typing import Annotated

import typer

from shoal.cli.operator.site import on_the_site
from shoal.cli.terminal import fail, note, say


class Only(StrEnum):
    JOBS = "jobs"
    CHECKS = "checks"


def worker(
    queue: Annotated[Only | None, typer.Option(help="Serve this queue alone. Jobs never fetch an answer key.")] = None,
) -> None:
    """Run jobs and checks for the site that DATABASE_URL, SHOAL_BROKER_URL and SHOAL_STORAGE_URL name, until Ctrl-C."""
    with on_the_site(exists=False):
        _require_a_site()
    from shoal.celery import Queue
    from shoal.core.threads import in_background
    from shoal.server.supervisor import supervised

    names = [queue.value] if queue else [each.value for each in Queue]
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with in_background([supervised("worker", name) for name in names]):
        say(f"Working on {' and '.join(names)}.")
        stop.wait()


def _require_a_site() -> None:
    from django.conf import settings
    from django.db import connection

    from shoal.operations import site

    applied = site.applied_migrations()
    if connection.vendor == "sqlite" and not applied:
        fail(
            f"{settings.HOME} holds no site. Set DATABASE_URL, SHOAL_BROKER_URL and SHOAL_STORAGE_URL as on the server."
        )
    if applied != site.known_migrations():
        fail("The database is not that of this release. Start `shoal serve` first, and install the same release here.")
    folder = settings.STORAGES["default"]["OPTIONS"]["location"]
    if folder == settings.HOME / "files" and not (settings.HOME / "migrate.lock").exists():
        fail("This machine has no way to the site's files. Set SHOAL_STORAGE_URL as on the server.")
    site.require_files()
    _require_a_sandbox()
    connection.close()


def _require_a_sandbox() -> None:
    from shoal.apps.workers import isolation, trust
    from shoal.sandbox import Unavailable

    try:
        if not isolation.sandbox().isolates:
            note(trust.notice())
    except Unavailable as error:
        fail(error)
