"""Trying everything that Shoal needs of this machine, and saying how to fix what fails."""

import os
import secrets
import sqlite3
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection

from shoal.apps.benchmarks.models import VerifierFile
from shoal.apps.runners import services as runners
from shoal.apps.workers import isolation
from shoal.celery import Queue, app
from shoal.core import limits
from shoal.core.diagnoses import Diagnosis, State, Unwell, diagnose, require_locks
from shoal.database.config import sqlite_has_reset_bug
from shoal.files import store
from shoal.git import process
from shoal.operations import site, status
from shoal.recovery import outages
from shoal.runner.images import unpacking
from shoal.runner.versions import versions
from shoal.sandbox import Unavailable
from verifiers.text import counted, some


def examine(connect: Callable[[], None]) -> list[Diagnosis]:
    """`connect` raises at once if the database is out of reach."""
    database = diagnose("database", lambda: _database(connect), "Start the database, and check DATABASE_URL.")
    has_site = database.state == "ok"
    storage = (
        "Check SHOAL_STORAGE_URL: the bucket or folder must exist, and let this user read, write, list and delete."
    )
    return [
        diagnose("git", _git, "Install a recent git, as with `apt install git`."),
        diagnose("sandbox", _sandbox, "See docs/operate/sandbox.md."),
        *([diagnose("images", _images, "")] if settings.IMAGE_REGISTRIES else []),
        database,
        *([diagnose("sqlite", _sqlite, "")] if connection.vendor == "sqlite" else []),
        diagnose(
            "repositories", _repositories if has_site else _needs_a_site, "Set SHOAL_HOME as on the other web nodes."
        ),
        diagnose("clock", _clock if has_site else _needs_a_site, "Check the database."),
        diagnose("broker", _broker, "Start Redis, and check SHOAL_BROKER_URL. Until then, work starts late."),
        diagnose("storage", lambda: _storage(has_site), storage),
        diagnose("disk", _disk, "Let this user write to SHOAL_HOME."),
        diagnose("workers", _workers if has_site else _needs_a_site, "Check the database."),
    ]


def _needs_a_site() -> str:
    raise Unwell("skipped", "This needs the site's database.")


def _may_be_a_worker() -> bool:
    return connection.vendor == "postgresql" and not (settings.HOME / "migrate.lock").exists()


def _repositories() -> str:
    if _may_be_a_worker() and not any(settings.REPOSITORIES.glob("*.git")):
        raise Unwell("skipped", f"{settings.HOME} has none. A worker needs none, but a web node does.")
    if foreign := [str(path) for path in outages.foreign_repositories()]:
        detail = f"{some(foreign, 2)} must be this user's, and writable, or git refuses to serve."
        raise Unwell("failed", detail, f"Run Shoal as their owner, or: chown -R {os.geteuid()} {settings.HOME}")
    site.require_repositories()
    return "Each holds the commits that the database names."


def _git() -> str:
    try:
        process.require_git()
    except process.GitError as error:
        if _may_be_a_worker():
            raise Unwell("warning", str(error), "Install it if this is to be a web node. Workers need none.") from None
        raise
    return process.run(Path(os.devnull), "version").stdout.decode().strip()


def _sandbox() -> str:
    try:
        sandbox = isolation.sandbox()
    except Unavailable as error:
        raise Unwell(
            "failed", str(error), "See docs/operate/sandbox.md. Until then, no job runs on this machine."
        ) from None
    if not sandbox.isolates:
        raise Unwell("warning", "Pushed code runs with no sandbox.", "Unset SHOAL_SANDBOX.")
    size = f"{settings.WORKER_MEMORY_MB:,} MB and {counted(settings.WORKER_CORES, 'core')}"
    return f"{sandbox.name} ran Python. Jobs may ask for {size} here."


def _images() -> str:
    if missing := unpacking.missing_tools():
        state: State = "failed" if "skopeo" in missing else "warning"
        detail = f"This machine lacks {some(missing)}. Fetching an image takes skopeo, and running one takes umoci too."
        raise Unwell(state, detail, "apt install skopeo umoci")
    return f"They may come from {some(settings.IMAGE_REGISTRIES)}."


def _database(connect: Callable[[], None]) -> str:
    connect()
    if not (applied := site.applied_migrations()):
        fix = "`shoal serve` makes one. On a worker's machine, set DATABASE_URL as on the server."
        raise Unwell("warning", f"{connection.display_name} holds no site yet.", fix)
    if applied != site.known_migrations():
        fix = "Install one release on all machines, and start `shoal serve`, which migrates."
        raise Unwell("failed", "The database is not that of this release.", fix)
    if connection.vendor == "sqlite":
        return f"SQLite, in {connection.settings_dict['NAME']}."
    with connection.cursor() as cursor:
        cursor.execute("SELECT sum(numbackends), current_setting('max_connections')::int FROM pg_stat_database")
        used, most = cursor.fetchone()
    return f"PostgreSQL, with {used} of {most} connections in use."


def _sqlite() -> str:
    if sqlite_has_reset_bug():
        detail = (
            f"SQLite {sqlite3.sqlite_version} has the WAL-reset bug, which can corrupt a database. Shoal avoids it by "
            "never letting a checkpoint meet a write, but another program that writes to the file would not."
        )
        fix = "Let no other program write to it, or use a Python with SQLite 3.51.3 or later, 3.50.7 or 3.44.6."
        raise Unwell("warning", detail, fix)
    return f"{sqlite3.sqlite_version}."


def _clock() -> str:
    if connection.vendor == "sqlite":
        return "There is only this machine's."
    with connection.cursor() as cursor:
        asked_at = time.time()
        cursor.execute("SELECT clock_timestamp()")
        theirs = cursor.fetchone()[0].timestamp()
    apart = max(0, asked_at - theirs, theirs - time.time())
    detail = f"It is {apart:.1f} s from the database's."
    if apart > settings.LEASE_SECONDS / 6:
        raise Unwell("failed", detail, "Run NTP on both machines, as with `timedatectl set-ntp true`.")
    return detail


def _broker() -> str:
    if not settings.BROKER_URL:
        tempfile.TemporaryFile(dir=settings.HOME / "queue").close()
        if connection.vendor == "postgresql":
            detail = "A folder, which wakes no worker on another machine."
            raise Unwell("warning", detail, "Set SHOAL_BROKER_URL if there are any.")
        return "A folder."
    with app.connection_for_write() as broker:
        broker.ensure_connection(max_retries=0, timeout=5)
        broker.channel().close()
        return f"{broker.transport.driver_name} answers at {broker.host}."


def _storage(has_site: bool) -> str:
    name, content = f"probe-{secrets.token_hex(8)}", secrets.token_bytes(1024)
    default_storage.save(name, ContentFile(content))
    try:
        with default_storage.open(name) as file:
            if file.read() != content:
                raise OSError("A file came back changed.")
        next(store.backend().walk())
    finally:
        default_storage.delete(name)
    default_storage.exists(name)  # Without the right to list the bucket, S3 refuses to say that a file is absent.
    known = VerifierFile.objects.filter(path__startswith="data/").last() if has_site else None
    if known and not default_storage.exists(store.name_of(known.digest)):
        fix = "Set SHOAL_STORAGE_URL as on the server. If it is, run `shoal admin fsck` there."
        raise Unwell("failed", "It works, but lacks a file that the database names.", fix)
    return "A file was written, read back and deleted."


def _disk() -> str:
    require_locks(settings.HOME)
    free, folder = outages.least_room()
    detail = f"{free / limits.GB:,.1f} GB is free in {folder}."
    if free < 10 * limits.GB:
        fix = "Make room: run `shoal admin prune`, or lower SHOAL_CACHE_GB and SHOAL_ENVIRONMENTS_GB."
        raise Unwell("failed" if free < outages.SCANT_BYTES else "warning", detail, fix)
    return detail


def _workers() -> str:
    now = status.status(in_full=True)
    # Under `shoal serve --no-jobs`, the runners that take every job stand in for that queue's workers.
    machines = runners.online().filter(runner__is_paused=False, runner__owner=None, runner__benchmark=None).count()
    if unserved := [queue for queue in now.queues if not (queue.workers or (machines and queue.name == Queue.JOBS))]:
        waiting = sum(queue.queued for queue in unserved)
        detail = f"No worker serves {' or '.join(queue.name for queue in unserved)}; {waiting:,} queued."
        raise Unwell("failed" if waiting else "warning", detail, "Start `shoal serve`, or `shoal worker`.")
    if unlike := sorted({str(worker.host) for worker in now.workers if worker.versions != versions()}):
        detail = f"The libraries on {some(unlike)} are not this machine's, so results may differ."
        raise Unwell("warning", detail, "Install from one requirements.lock everywhere, and restart the workers.")
    served = ", ".join(f"{counted(queue.workers, 'worker')} for {queue.name}" for queue in now.queues)
    return f"{served}, and {counted(machines, 'runner')}." if machines else f"{served}."
