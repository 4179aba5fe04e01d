from collections.abc import Callable

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.middleware.common import CommonMiddleware

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


class Common(CommonMiddleware):
    def should_redirect_with_slash(self, request: HttpRequest) -> bool:
        """Clients follow a redirect with a GET, so a write would seem to succeed and do nothing."""
        return request.method in ("GET", "HEAD") and super().should_redirect_with_slash(request)


def guard(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Refuse what no database can be asked about, and tell browsers to run and load nothing but Shoal's own files."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if "\0" in request.path:
            raise Http404
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    return middleware


def cors(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Let other sites' pages read the API and the feeds. Under `*`, browsers share nothing that a cookie gave."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not (request.path.startswith("/api/") or request.path.endswith(("/activity.json", "/activity.atom"))):
            return get_response(request)
        response: HttpResponseBase
        if request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers:
            response = HttpResponse(status=204)
            response["Access-Control-Allow-Methods"] = "GET, HEAD"
            response["Access-Control-Allow-Headers"] = "If-None-Match, Range"
            response["Access-Control-Max-Age"] = 86400
        else:
            response = get_response(request)
        response["Access-Control-Allow-Origin"] = "*"
        response["Access-Control-Expose-Headers"] = "ETag, Retry-After"
        return response

    return middleware
