"""Queries that leave out what is private. Where nothing is, they are compiled once."""

from collections.abc import Callable
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from django.db.models import QuerySet

from shoal.apps.challenges.privacy import Circle, circle_in
from shoal.database.prepared import Prepared

Values = ParamSpec("Values")
Row = TypeVar("Row")


class ForTheViewer(Generic[Values, Row]):
    """As `Prepared`, for a function of the viewer's circle and a benchmark's id. The caller leaves the circle out."""

    def __init__(self, build: Callable[Concatenate[Circle, int, Values], QuerySet[Any, Row]]) -> None:
        self._build = build
        self._unrestricted: Callable[..., list[Row]] = Prepared(partial(build, None))

    def __call__(self, benchmark: int, /, *values: Values.args, **_: Values.kwargs) -> list[Row]:
        if (circle := circle_in(benchmark)) is None:
            return self._unrestricted(benchmark, *values)
        return list(self._build(circle, benchmark, *values, **_))
