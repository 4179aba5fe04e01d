import re
from collections.abc import Callable

from django.conf import settings
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.http.request import split_domain_port
from django.middleware.common import CommonMiddleware

from shoal.apps.workers import trust

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_FEED = re.compile(r"(/b/[^/]+)?/activity\.(json|atom)")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]", "::1")


def is_api(request: HttpRequest) -> bool:
    return request.path.startswith("/api/") or bool(_FEED.fullmatch(request.path))


def access(request: HttpRequest) -> dict[str, object]:
    """For templates."""
    facts = {"signup": settings.SIGNUP, "private": settings.REQUIRE_LOGIN, "sends_mail": settings.SENDS_MAIL}
    facts |= {"providers": list(settings.SIGN_IN.values()), "webhooks": bool(settings.WEBHOOKS)}
    # A template calls it only where it would offer to sign up.
    return {"access": {**facts, "may_sign_up": lambda: settings.SIGNUP == "open" and trust.all_sandboxed()}}


def local(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Behind a TLS proxy, the operator's own commands still reach the server on loopback, which crosses no network."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        host, _ = split_domain_port(request.headers.get("Host", ""))
        if host in _LOOPBACK and request.META.get("REMOTE_ADDR") in _LOOPBACK:
            request.META["shoal.local"] = "yes"
        return get_response(request)

    return middleware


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
        if settings.REQUIRE_LOGIN or not is_api(request):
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
