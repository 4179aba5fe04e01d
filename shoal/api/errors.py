"""Every error is {"detail": a sentence, "code": a word}."""

from collections.abc import Iterator
from typing import Any

from django.http import Http404
from rest_framework.exceptions import NotAuthenticated, ValidationError
from rest_framework.response import Response

from shoal.core.errors import Refusal, TooManyRequests


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    # Django REST framework imports this module while its own views are loading.
    from rest_framework.views import exception_handler

    if isinstance(error, Refusal):
        headers = {"Retry-After": str(error.seconds)} if isinstance(error, TooManyRequests) else None
        return Response({"detail": error.detail, "code": error.code}, status=error.status, headers=headers)
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, ValidationError):
        response.data = {"detail": " ".join(list(_sentences(error.detail))[:10]), "code": "invalid"}
    elif isinstance(error, NotAuthenticated):
        response.data = {"detail": "This takes a token: `Authorization: Bearer TOKEN`.", "code": "token_needed"}
    else:
        detail = response.data["detail"]
        response.data = {"detail": str(detail), "code": "not_found" if isinstance(error, Http404) else detail.code}
    return response


def _sentences(detail: Any, place: str = "") -> Iterator[str]:
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from _sentences(inner, f"{place}.{name}".lstrip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from _sentences(inner, place)
    else:
        yield f"{place}: {detail}" if place else str(detail)
