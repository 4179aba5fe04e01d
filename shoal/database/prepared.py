"""Queries that are compiled once. Django takes several times as long to build one as the database takes to run it."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from copy import copy
from datetime import datetime
from typing import Any, Generic, ParamSpec, TypeVar, get_args

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models import Expression, QuerySet

Values = ParamSpec("Values")
Row = TypeVar("Row")

_FIELDS: dict[object, "models.Field[Any, Any]"] = {
    int: models.BigIntegerField(),
    str: models.TextField(),
    datetime: models.DateTimeField(),
}


class _Parameter(Expression):
    def __init__(self, place: int, kind: object) -> None:
        self.place, self.is_list = place, bool(get_args(kind))
        super().__init__(_FIELDS[get_args(kind)[0] if self.is_list else kind])

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        if not self.is_list:
            return "%s", [self]
        if connection.vendor == "sqlite":
            return "(SELECT value FROM json_each(%s))", [self]
        return f"(SELECT unnest(%s::{self.output_field.db_type(connection)}[]))", [self]

    def bound(self, values: Sequence[Any], connection: Any) -> Any:
        if not self.is_list:
            return self.output_field.get_db_prep_value(values[self.place], connection)
        items = [self.output_field.get_prep_value(each) for each in values[self.place]]
        return json.dumps(items) if connection.vendor == "sqlite" else items


class Prepared(Generic[Values, Row]):
    """Decorates a function that makes a queryset of its arguments. Calling the result runs that, and gives the rows.

    The function is called only once, with stand-ins, so it may only pass its arguments to lookups, and must not
    depend on the time, the settings or the viewer. Each is annotated as an int, a str or a datetime, or for `__in` as a
    Collection of ints or strs. Pass them by position. None equals nothing, and an int must fit its column.
    """

    def __init__(self, build: Callable[Values, QuerySet[Any, Row]]) -> None:
        self._build = build
        self._compiled: tuple[QuerySet[Any, Row], Any, str, tuple[Any, ...]] | None = None

    def __call__(self, *values: Values.args, **_: Values.kwargs) -> list[Row]:
        connection = connections[DEFAULT_DB_ALIAS]
        template, compiler, sql, slots = self._compiled or self._compile()
        bound = [each.bound(values, connection) if type(each) is _Parameter else each for each in slots]
        compiler = copy(compiler)
        compiler.connection, compiler.as_sql = connection, lambda: (sql, bound)
        rows = template.all()
        vars(rows.query)["get_compiler"] = lambda *_, **__: compiler
        return list(rows)

    def first(self, *values: Values.args, **_: Values.kwargs) -> Row | None:
        """The query needs its own order and limit, if it can have many rows."""
        return next(iter(self(*values, **_)), None)

    def get(self, *values: Values.args, **_: Values.kwargs) -> Row:
        if not (rows := self(*values, **_)):
            assert self._compiled is not None
            raise self._compiled[0].model.DoesNotExist
        return rows[0]

    def _compile(self) -> tuple[QuerySet[Any, Row], Any, str, tuple[Any, ...]]:
        kinds = (each.annotation for each in inspect.signature(self._build).parameters.values())
        build: Callable[..., QuerySet[Any, Row]] = self._build
        template = build(*(_Parameter(place, kind) for place, kind in enumerate(kinds)))
        compiler: Any = template.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, slots = compiler.as_sql()
        # PostgreSQL plans a subquery as one more join, and past its `join_collapse_limit` that comes after all others.
        sql = re.sub(r"IN \(SELECT unnest(\(%s::\w+\[\]\))\)", r"= ANY\1", sql)
        converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda _: converters
        self._compiled = template, compiler, sql, tuple(slots)
        return self._compiled
