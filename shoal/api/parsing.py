import json
from typing import Any

from django.http import HttpRequest
from rest_framework.exceptions import ParseError

from shoal.core import limits
from shoal.core.errors import TooLarge
from shoal.http.body_limit import was_cut


def json_object(request: HttpRequest) -> dict[str, Any]:
    """The body as JSON, whatever the headers say.

    `curl -d` calls it a form, and Django REST framework would take a body sent in chunks for an empty one.
    """
    if was_cut(request):
        raise TooLarge(f"A request may be at most {limits.REQUEST_BYTES // limits.MB} MB.")
    # Three bytes of JSON can become a hundred of memory. Those in strings count too, but no text is that long.
    if sum(map(request.body.count, (b",", b"[", b"{"))) > limits.REQUEST_VALUES:
        raise TooLarge(f"A request may hold at most {limits.REQUEST_VALUES:,} values.")
    try:
        document = json.loads(request.body or b"{}")
    except RecursionError:
        raise ParseError("The JSON is nested too deeply.") from None
    except ValueError as error:
        raise ParseError(f"The request's body is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise ParseError("The request's body must be a JSON object.")
    return document
