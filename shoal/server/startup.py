"""Making Django and the database ready, for any command that works on the server's own state."""

import fcntl
import os

import django
from django.conf import settings
from django.core.management import call_command


def load_django() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "shoal.settings"
    django.setup()


def migrate() -> None:
    # `shoal admin` may be run at the moment that a server starts.
    with (settings.HOME / "migrate.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
