from collections.abc import Mapping
from typing import IO, Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from shoal import limits
from shoal.errors import TooLarge
from shoal.http.body_limit import was_cut


class BoundedJSONParser(JSONParser):
    # `curl -d` calls its body a form, and many clients call it nothing. JSON is all that the API takes.
    media_type = "*/*"

    def parse(
        self, stream: IO[Any], media_type: str | None = None, parser_context: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        if parser_context and was_cut(parser_context["request"]):
            raise TooLarge(f"A request may be at most {limits.REQUEST_BYTES // limits.MB} MB.")
        try:
            document = super().parse(stream, media_type, {"encoding": "utf-8-sig"})
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None
        if not isinstance(document, dict):
            raise ParseError("The request's body must be a JSON object.")
        return document
