import sqlite3
from contextlib import closing

import pytest
from django.db import OperationalError
from django.db.utils import ConnectionHandler

from shoal.database.config import database_from_url
from shoal.database.sqlite.base import keeping_connections


@pytest.fixture
def database(tmp_path, django_db_blocker):
    database = ConnectionHandler({"default": database_from_url("", tmp_path, connections=1)})["default"]
    with django_db_blocker.unblock():
        database.cursor().execute("CREATE TABLE numbers AS VALUES (1), (2), (3)")
        database.close()
        yield database
        database.close()


def reopened(database):
    before = database.connection
    database.close()
    database.ensure_connection()
    return database.connection is not before


def test_a_kept_connection_sees_what_was_written_since_a_read_that_was_left_unfinished(database, tmp_path):
    with keeping_connections():
        unfinished = database.cursor()
        unfinished.execute("SELECT * FROM numbers").fetchone()
        assert not reopened(database)
        with closing(sqlite3.connect(tmp_path / "shoal.sqlite3")) as other, other:
            other.execute("INSERT INTO numbers VALUES (4)")
        assert database.cursor().execute("SELECT count(*) FROM numbers").fetchone() == (4,)
    assert reopened(database)


def test_no_connection_is_kept_after_an_error_or_inside_a_transaction(database):
    with keeping_connections():
        database.cursor().execute("BEGIN IMMEDIATE")
        assert reopened(database)
        with pytest.raises(OperationalError):
            database.cursor().execute("SELECT * FROM nowhere")
        assert reopened(database)
