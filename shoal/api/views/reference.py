"""The OpenAPI schema, and the pages that show it."""

import threading
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint

# The site's own policy, but for the icons that Swagger UI's stylesheet holds as data.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# The generator keeps its state in globals.
_generating = threading.Lock()


@cache
def document() -> dict[str, Any]:
    generator: Any = SchemaGenerator
    return dict(generator().get_schema(public=True))


class Schema(Endpoint):
    schema = None

    def get(self, request: Request) -> Response:
        with _generating:
            return Response(document())


@require_safe
def pages(request: HttpRequest) -> HttpResponse:
    response = render(request, "api/reference.html")
    response["Content-Security-Policy"] = _POLICY
    return response
