"""How an operation's declaration becomes OpenAPI."""

import re
from http import HTTPStatus
from typing import Any

from drf_spectacular.drainage import warn
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse

from shoal.api import idempotency
from shoal.api.base import MAX_PAGE_SIZE, PAGE_SIZE
from shoal.api.operations import BYTES, DOWNLOAD, TEXT, Content, ErrorShape, Operation, Page

_JSON = "application/json"
_REFUSALS = {
    400: "The request is malformed.",
    401: "The token is missing, unknown or revoked.",
    403: "This account may not do that.",
    404: "There is no such thing.",
    409: "The present state of things does not allow it.",
    413: "Something is past its size limit.",
    422: f"The `{idempotency.HEADER}` was used for another request.",
    429: "Too many requests. Wait for `Retry-After` seconds.",
}
_PAGING = [
    OpenApiParameter("cursor", description="Follow the answer's `next` instead of making one."),
    OpenApiParameter("limit", {"type": "integer", "minimum": 1, "maximum": MAX_PAGE_SIZE}, default=PAGE_SIZE),
    OpenApiParameter("offset", {"type": "integer", "minimum": 0, "maximum": 2**31}, default=0),
]
_KEYED = [
    OpenApiParameter(
        idempotency.HEADER,
        location="header",
        pattern=f"^{idempotency.KEY_PATTERN}$",
        description="For 24 hours, the same key and request give the first answer again and do nothing more.",
    ),
    OpenApiParameter(idempotency.REPLAYED, location="header", enum=["true"], response=[200, 201, 202]),
]
_TAGGED = [
    OpenApiParameter("If-None-Match", location="header", description="An earlier answer's `ETag`."),
    OpenApiParameter("ETag", location="header", required=True, response=[200, 304]),
]
_RANGE = OpenApiParameter("Range", location="header", description="`bytes=N-` resumes a download.")
_RETRY_AFTER = OpenApiParameter("Retry-After", int, "header", required=True, response=[429])


class Declared(AutoSchema):
    @property
    def declared(self) -> Operation:
        declared: Operation = getattr(self.view, self.method.lower()).operation
        return declared

    def is_excluded(self) -> bool:
        if undeclared := not hasattr(getattr(self.view, self.method.lower()), "operation"):
            warn(f"{self.method} {self.path} has no @operation.")
        return undeclared

    def get_operation_id(self) -> str:
        path = self.path.removeprefix("/api/v1").replace("benchmarks/{slug}", "benchmark").replace("{", "by_")
        return "_".join([self.method.lower(), *re.findall(r"[a-z]+", path)])

    def get_summary(self) -> str:
        return self.declared.summary

    def get_description(self) -> str:  # type: ignore[override]
        return ""

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2]]

    def get_auth(self) -> list[Any]:
        return [{"token": []}] if self._takes_a_token else [{"token": []}, {}]

    def get_serializer_name(self, serializer: Any, direction: str) -> str:
        # The generator itself adds "Request" to the names of bodies.
        return re.sub("(Shape|Request)$", "", type(serializer).__name__)

    def get_override_parameters(self) -> list[Any]:
        declared = self.declared
        first = declared.answers.get(200)
        return [
            *(_PAGING if isinstance(first, type) and issubclass(first, Page) else []),
            *([declared.query] if declared.query else []),
            *(_KEYED if declared.keyed else []),
            *([_RANGE] if declared.answers is DOWNLOAD else []),
            *(_TAGGED if 304 in declared.answers else []),
            _RETRY_AFTER,
        ]

    def get_request_serializer(self) -> Any:
        body = self.declared.body
        return {_media_type(body): _schema(body)} if body else None

    def get_response_serializers(self) -> Any:
        answers = {
            (status, _media_type(content)): OpenApiResponse(_schema(content), HTTPStatus(status).phrase)
            for status, content in self.declared.answers.items()
        }
        if self.path.endswith(".atom") and 404 in self._refusals:
            # An address whose slug is malformed reaches no view, and gets the site's own page.
            answers[404, "text/html"] = OpenApiResponse(OpenApiTypes.STR, _REFUSALS[404])
        return answers | {(status, _JSON): OpenApiResponse(ErrorShape, _REFUSALS[status]) for status in self._refusals}

    def _is_list_view(self, serializer: Any = None) -> bool:
        return False

    @property
    def _takes_a_token(self) -> bool:
        return self.method != "GET" or self.declared.private

    @property
    def _refusals(self) -> list[int]:
        writes = self.method != "GET"
        # A file or a log may lie behind the data's terms.
        is_guarded = self._takes_a_token or self.declared.answers.get(200) in (BYTES, TEXT)
        possible = {403: is_guarded, 404: "{" in self.path, 409: writes, 413: writes, 422: self.declared.keyed}
        return [status for status in _REFUSALS if possible.get(status, True)]


def _media_type(content: Content) -> str:
    return content if isinstance(content, str) else _JSON


def _schema(content: Content) -> Any:
    if isinstance(content, str):
        return OpenApiTypes.BINARY if content == BYTES else OpenApiTypes.STR
    return content
