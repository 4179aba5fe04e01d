"""Making Django and the database ready, for any command that works on the server's own state."""

import fcntl
import os
import signal
import threading

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor


def load_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "shoal.settings"
    django.setup()


def require_database() -> None:
    """Raise OperationalError with the real cause, at once. The pool would try in silence until its time ran out."""
    if connection.vendor == "postgresql":
        with connection.wrap_database_errors:
            connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]


def migrate() -> None:
    require_database()
    # `shoal admin` may be run at the moment that a server starts.
    with (settings.HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        # With nothing to do, the command still takes longer than all else that `shoal admin` does.
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def stop_with_parent() -> None:
    """For a supervised process. Its standard input closes however the parent ends, `kill -9` included."""

    def watch() -> None:
        while os.read(0, 1):
            pass
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
