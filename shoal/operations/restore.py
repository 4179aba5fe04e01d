"""Filling an empty site from a backup, on either stack."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.apps import apps
from django.apps.registry import Apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import DataError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from shoal.apps.benchmarks.models import repository_of
from shoal.apps.checks.models import Scoring
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Push
from shoal.composition.models import Composition
from shoal.core.errors import Conflict, Refusal
from shoal.database.connections import keep_database_private
from shoal.files import store
from shoal.flow import work
from shoal.git import process
from shoal.operations import manifest, rows, site
from shoal.operations.manifest import Manifest
from shoal.recovery.leases import Setback, State
from shoal.sandbox import remove_tree


def restore(folder: Path) -> Manifest:
    """Nothing is written until all of the backup has been checked. The rows go in last, and all or none."""
    backup = _read_manifest(folder)
    snapshot, begun = folder / backup.snapshot, settings.HOME / "restoring"
    models = _models_of(backup)
    with _setting_up(begun):
        keep_database_private()
        # What an interrupted attempt at the same backup left does not count.
        _require_empty(but_for_files=begun.exists() and begun.read_text() == backup.snapshot)
        _require_sound(folder, backup)
        with _all_or_nothing(folder, backup, begun):
            begun.write_text(backup.snapshot)
            for digest in _files(folder, backup):
                with manifest.place_of(folder, digest).open("rb") as file:
                    store.put(file)
            for slug in backup.repositories:
                _restore_repository(slug, snapshot)
            MigrationExecutor(connection).migrate(list(dict(backup.migrations).items()))
            _load_rows(snapshot, models)
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("ANALYZE")
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        _requeue()
        begun.unlink()
    return backup


@contextmanager
def _setting_up(begun: Path) -> Iterator[None]:
    """Other commands take the lock's file or a database for a site, so neither may stay where there is none."""
    lock = settings.HOME / "migrate.lock"
    database = [Path(connection.settings_dict["NAME"])] if connection.vendor == "sqlite" else []
    new = [] if lock.exists() else [lock]
    with site.alone(lock, "Another command is setting this site up."):
        new += [path for path in database if not path.exists()]
        try:
            yield
        except Exception:
            if not begun.exists():
                connection.close()
                for path in new:
                    path.unlink(missing_ok=True)
            raise


@contextmanager
def _all_or_nothing(folder: Path, backup: Manifest, begun: Path) -> Iterator[None]:
    """Take back what a failed attempt wrote. `begun` goes last, so that an outage here stops no later attempt."""
    earlier, was_migrated = set(connection.introspection.table_names()), bool(site.applied_migrations())
    try:
        yield
    except Exception:
        for digest in _files(folder, backup):
            default_storage.delete(store.name_of(digest))
            default_storage.delete(store.RESERVED + digest.removeprefix("sha256:"))
        for repository in map(repository_of, backup.repositories):
            remove_tree(repository.path)
            remove_tree(repository.locks)
        if not was_migrated:
            with connection.schema_editor() as editor:
                # SQLite's full-text index sorts before its own tables, and takes them along.
                for table in sorted(set(connection.introspection.table_names()) - earlier):
                    if table in connection.introspection.table_names():
                        editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})
        begun.unlink(missing_ok=True)
        raise


def _read_manifest(folder: Path) -> Manifest:
    path = folder / manifest.NAME
    if not path.is_file():
        raise Refusal(f"{folder} holds no complete backup: it has no {manifest.NAME}.")
    try:
        document = json.loads(path.read_bytes())
        later = document["format"] > manifest.FORMAT
        later = later or not {(app, name) for app, name in document["migrations"]} <= set(site.known_migrations())
        if later:
            raise Refusal(f"This backup is from a later release, Shoal {document['release']}. Install that one.")
        return Manifest.model_validate(document)
    except (ValueError, KeyError, TypeError):
        raise Refusal(f"The backup is damaged: {path} cannot be read.") from None


def _models_of(backup: Manifest) -> Apps:
    """As they were in the backup's release."""
    models: Apps = MigrationLoader(None).project_state(list(backup.migrations)).apps
    expected = {name: rows.columns(model) for name, model in rows.tables(models).items()}
    if expected != {name: table.columns for name, table in backup.tables.items()}:
        raise Refusal(f"The backup's tables are not this release's. Restore it with Shoal {backup.release}.")
    return models


def _require_empty(*, but_for_files: bool) -> None:
    advice = "A backup is restored only where there are no records, repositories or stored files."
    with connection.cursor() as cursor:
        for table in sorted(set(connection.introspection.table_names()) & set(rows.tables(apps))):
            cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
            if cursor.fetchone():
                raise Conflict(f"The database is not empty: {table} has rows. {advice}")
    if but_for_files:
        return
    if any(settings.REPOSITORIES.glob("*.git")):
        raise Conflict(f"{settings.REPOSITORIES} is not empty. {advice}")
    for name, _, _ in store.backend().walk():
        raise Conflict(f"Storage is not empty: it holds {name}. {advice}")


def _files(folder: Path, backup: Manifest) -> Iterator[str]:
    lacking = set(backup.lacking)
    return (digest for digest in manifest.listed_files(folder / backup.snapshot) if digest not in lacking)


def _require_sound(folder: Path, backup: Manifest) -> None:
    def require(path: Path, digest: str) -> None:
        if (found := manifest.digest_of(path)) != digest:
            raise Refusal(f"The backup is damaged: {path} {'has changed' if found else 'is missing'}.")

    for name, digest in backup.parts.items():
        require(folder / backup.snapshot / name, digest)
    for digest in _files(folder, backup):
        require(manifest.place_of(folder, digest), digest)


def _restore_repository(slug: str, snapshot: Path) -> None:
    repository = repository_of(slug)
    with repository.locked():
        repository.create()
        with (snapshot / f"{slug}.pack").open("rb") as pack:
            process.run(repository.path, "index-pack", "--stdin", stdin=pack)
        with (snapshot / f"{slug}.refs").open("rb") as refs:
            process.run(repository.path, "update-ref", "--stdin", stdin=refs)
        repository.tidy()


def _load_rows(snapshot: Path, models: Apps) -> None:
    with transaction.atomic():
        for name, model in rows.tables(models).items():
            try:
                rows.load(model, snapshot / f"{name}.jsonl.gz")
            except DataError as error:
                raise Refusal(f"This database cannot hold a row of {name}, so none was restored. {error}") from None


def _requeue() -> None:
    """Whoever was working on something is not here."""
    for job in Job.objects.filter(state=State.RUNNING):
        work.abandon_job(job, Setback.STOPPED)
    for scoring in Scoring.objects.filter(state=State.RUNNING):
        work.abandon_scoring(scoring, Setback.STOPPED)
    Push.objects.filter(settled=False).update(settled=True)
    Composition.objects.update(claimed="")
