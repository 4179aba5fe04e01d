"""What each of the API's methods takes and gives. The schema is made from these declarations."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any, TypeVar, cast

from rest_framework import serializers
from rest_framework.request import Request

from shoal.api import idempotency
from shoal.api.base import Endpoint, Shape

Method = TypeVar("Method", bound=Callable[..., Any])
# JSON of that shape, bytes of that media type, or nothing.
Content = type[Shape] | str | None

BYTES, TEXT = "application/octet-stream", "text/plain"
DOWNLOAD: Mapping[int, Content] = {200: BYTES, 206: BYTES, 416: None}


@dataclass(frozen=True)
class Operation:
    summary: str
    answers: Mapping[int, Content]
    body: Content
    query: type[Shape] | None
    private: bool
    keyed: bool


def operation(
    summary: str,
    answers: type[Shape] | Mapping[int, Content],
    *,
    body: Content = None,
    query: type[Shape] | None = None,
    private: bool = False,
    once: idempotency.Once | None = None,
) -> Callable[[Method], Method]:
    """`private` marks a read that takes a token. With `once`, the method honours `Idempotency-Key`."""
    by_status = answers if isinstance(answers, Mapping) else {200: answers}

    def declare(method: Method) -> Method:
        @wraps(method)
        def declared(view: Endpoint, request: Request, **path: Any) -> Any:
            if once is None or idempotency.HEADER not in request.headers:
                return method(view, request, **path)
            return once.answer(view.actor, request, lambda: method(view, request, **path))

        vars(declared)["operation"] = Operation(summary, by_status, body, query, private, once is not None)
        return cast(Method, declared)

    return declare


class Page(Shape):
    next = serializers.CharField(allow_null=True, help_text="The address of the next page.")


@cache
def page_of(shape: type[Shape]) -> type[Page]:
    return type(f"{shape.__name__.removesuffix('Shape')}Page", (Page,), {"results": shape(many=True)})


class ErrorShape(Shape):
    detail = serializers.CharField(help_text="What went wrong, for people.")
    code = serializers.CharField(help_text="The same in a word, for programs.")
