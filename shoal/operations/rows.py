"""Tables as lines of JSON that either database can load.

Django's own fixtures make an object and a query of every row, and round times to milliseconds.
"""

import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, product
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.models import Field, Model

# Sessions, workers and their parcels are left behind, and Django's other tables are filled by migrating.
_LEFT_OUT: tuple[str, ...] = ("auth", "contenttypes", "sessions", "trees", "workers")
# django-allauth's models have no tables.
_LEFT_OUT += ("account", "socialaccount")
_BATCH = 500


def tables(apps: Apps) -> dict[str, type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.app_label not in _LEFT_OUT}


def columns(model: type[Model]) -> list[str]:
    return [str(field.column) for field in _fields(model)]


def _fields(model: type[Model]) -> list["Field[Any, Any]"]:
    return sorted(model._meta.concrete_fields, key=lambda field: str(field.column))


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees one moment, and no writer waits."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            with transaction.atomic():
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
                yield
        else:
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock.
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")


def dump(model: type[Model], path: Path) -> int:
    """Write a batch of rows to each line, and return how many rows there were."""
    quote, count = connection.ops.quote_name, 0
    selected = ", ".join(map(_portable, _fields(model)))
    with connection.chunked_cursor() as cursor, gzip.open(path, "wt", compresslevel=1) as sink:
        cursor.execute(f"SELECT {selected} FROM {quote(model._meta.db_table)}")
        # Documents and logs can be large, so tables start with a batch of one, which grows while lines stay short.
        size = 1
        while batch := cursor.fetchmany(size):
            length = sink.write(json.dumps(batch, default=_as_text) + "\n")
            count += len(batch)
            size = max(1, min(_BATCH, size * 2, size * (1 << 20) // length))
    return count


def _portable(field: "Field[Any, Any]") -> str:
    column, kind = connection.ops.quote_name(str(field.column)), field.get_internal_type()
    if kind == "DateTimeField" and connection.vendor == "postgresql":
        return f"{column} AT TIME ZONE 'UTC'"
    return f"CAST({column} AS TEXT)" if kind in ("DateTimeField", "JSONField") else column


def _as_text(value: object) -> str:
    """A time comes out just as Django writes it to SQLite, which compares times as text."""
    return value.hex() if isinstance(value, bytes | memoryview) else str(value)


def load(model: type[Model], path: Path) -> None:
    """Inside one transaction for all tables, at whose end the foreign keys are checked."""
    quote = connection.ops.quote_name
    target = f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns(model)))})"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "postgresql":
            with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in chain.from_iterable(_batches(model, path)):
                    copy.write_row(row)
        else:
            blanks = ", ".join(["%s"] * len(columns(model)))
            for batch in _batches(model, path):  # Django would keep all that one call is given.
                cursor.executemany(f"INSERT INTO {target} VALUES ({blanks})", batch)
        for statement in connection.ops.sequence_reset_sql(no_style(), [model]):
            cursor.execute(statement)


def _batches(model: type[Model], path: Path) -> Iterator[list[list[Any]]]:
    binary = [place for place, field in enumerate(_fields(model)) if field.get_internal_type() == "BinaryField"]
    with gzip.open(path, "rt") as lines:
        for batch in map(json.loads, lines):
            for row, place in product(batch, binary):
                row[place] = None if row[place] is None else bytes.fromhex(row[place])
            yield batch
