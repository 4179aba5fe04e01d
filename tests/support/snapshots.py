"""A site's state, made once in each process. Restoring it is far quicker than making it again."""

import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest
from django.apps import apps
from django.conf import settings
from django.core import serializers
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction

from shoal.apps.activity import feed
from tests.support.users import Clone


class _SqliteRows:
    def __init__(self):
        self.copy = sqlite3.connect(":memory:")
        connection.connection.backup(self.copy)

    def restore(self):
        connection.ensure_connection()
        self.copy.backup(connection.connection)


class _PostgresRows:
    def __init__(self):
        ours = [model for model in apps.get_models() if model.__module__.startswith("shoal.")]
        self.rows = serializers.serialize("python", [row for model in ours for row in model.objects.all()])

    @transaction.atomic
    def restore(self):
        call_command("flush", interactive=False, reset_sequences=False, inhibit_post_migrate=True)
        for row in serializers.deserialize("python", self.rows):
            row.save()
        with connection.cursor() as cursor:
            cursor.execute("".join(connection.ops.sequence_reset_sql(no_style(), apps.get_models())))


class Snapshot:
    """A site's rows and repositories. Stored files stay from test to test anyway."""

    def __init__(self, site):
        self.folder, self.tokens = Path(tempfile.mkdtemp(dir=settings.HOME, prefix="snapshot-")), site.tokens
        self.rows = _SqliteRows() if connection.vendor == "sqlite" else _PostgresRows()
        shutil.copytree(settings.REPOSITORIES, self.folder / "repositories")

    def restore(self):
        self.rows.restore()
        shutil.rmtree(settings.REPOSITORIES, ignore_errors=True)
        shutil.copytree(self.folder / "repositories", settings.REPOSITORIES)


def scenario(build):
    """A fixture for which `build(site)` runs only once. Later tests get copies of the site and of the test's folder.

    `build` returns a clone, or plain values, which no test may change. It must not depend on settings or patches.
    """
    made = {}

    @pytest.fixture
    def fixture(site):
        # Another fixture may have changed the site first.
        start = feed.newest_id()
        if start not in made:
            value = build(site)
            snapshot = Snapshot(site)
            shutil.copytree(site.folder, snapshot.folder / "test")
            made[start] = snapshot, value
            return value
        snapshot, value = made[start]
        snapshot.restore()
        shutil.copytree(snapshot.folder / "test", site.folder, dirs_exist_ok=True)
        return Clone(site.folder / value.folder.name, value.name) if isinstance(value, Clone) else value

    return fixture
