"""What the operator's commands need before they touch a site."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from shoal.apps.benchmarks.models import Benchmark, VerifierFile
from shoal.core.errors import Conflict, Refusal
from shoal.files import store
from shoal.flow.refs import OutOfDate, require_up_to_date
from shoal.recovery import outages


def applied_migrations() -> list[tuple[str, str]]:
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return []  # Connecting would make the file.
    return sorted(MigrationLoader(connection).applied_migrations)


def known_migrations() -> list[tuple[str, str]]:
    return sorted(MigrationLoader(None).disk_migrations)


def require_site() -> None:
    """Refuse to act on a home or a database that was named by mistake. This never migrates."""
    if not (applied := applied_migrations()):
        name = connection.settings_dict["NAME"]
        raise Refusal(f"The database {name} holds no site. Set SHOAL_HOME and DATABASE_URL as for `shoal serve`.")
    if applied != known_migrations():
        raise Refusal("The database is not that of this release. Use the release that last served it.")


def require_repositories() -> None:
    """Refuse a home that is a worker's, an old copy, or a volume that is not mounted."""
    for benchmark in Benchmark.objects.order_by("slug"):
        try:
            require_up_to_date(benchmark)
        except OutOfDate as error:
            advice = f"Is {settings.HOME} the web nodes' SHOAL_HOME? If so, run `shoal admin fsck`."
            raise OutOfDate(f"{error} {advice}") from None


def require_files() -> None:
    """Refuse another bucket, prefix or folder than the site's. An outage is none, and nor is one lost file."""
    known = list(VerifierFile.objects.order_by("-id").values_list("digest", flat=True)[:5])
    if known and not outages.storage_is_down() and not any(default_storage.exists(store.name_of(d)) for d in known):
        raise Refusal("Storage lacks the files that the database names. Set SHOAL_STORAGE_URL as the site had it.")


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
