"""What a request meets before any view: the rates of pages and git, and a private site's demand for a login."""

import re
from collections.abc import Callable

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.utils.cache import add_never_cache_headers, patch_cache_control, patch_vary_headers

from shoal.api import rate_limits
from shoal.api.authentication import is_a_machines, token_holder
from shoal.apps.challenges import privacy
from shoal.core.errors import TooManyRequests
from shoal.web import errors
from shoal.web.middleware import is_api
from shoal.web.pages import is_update, viewer

_FREE = re.compile(r"/healthz|/static/.*")
# A runner's addresses ask for a token themselves.
_WAYS_IN = re.compile(r"/runner/.*|/(login|reset|invitation|seat|unsubscribe)(/.*)?")
_GIT = re.compile(r"/b/[^/]+\.git/.*")


def keep_machines_out(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if is_a_machines(request) and not request.path.startswith("/runner/"):
            detail = "A runner's token takes jobs, and a job's opens that job. Neither does anything else."
            return JsonResponse({"detail": detail, "code": "bad_token"}, status=401)
        return get_response(request)

    return middleware


def admit(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if _FREE.fullmatch(request.path):
            return get_response(request)
        is_git = bool(_GIT.fullmatch(request.path))
        if not is_api(request):
            try:
                rate_limits.count_address(request, "git requests" if is_git else "page requests")
            except TooManyRequests as refusal:
                response = errors.plain(429, refusal.detail) if is_git else errors.too_many(request, refusal)
                response["Retry-After"] = refusal.seconds
                return response
        if not settings.REQUIRE_LOGIN or _WAYS_IN.fullmatch(request.path):
            return get_response(request)
        if not (token_holder(request) or request.user.is_authenticated):
            add_never_cache_headers(turned_away := _turn_away(request, is_git))
            return turned_away
        answer = get_response(request)
        patch_cache_control(answer, private=True)
        patch_vary_headers(answer, ["Authorization", "Cookie"])
        return answer

    return middleware


def for_the_viewer(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        with privacy.viewing(lambda: token_holder(request) or viewer(request)) as seen:
            answer = get_response(request)
        if seen.is_personal:
            patch_cache_control(answer, private=True)
            patch_vary_headers(answer, ["Authorization", "Cookie"])
        return answer

    return middleware


def _turn_away(request: HttpRequest, is_git: bool) -> HttpResponse:
    """The answer is the same whether or not there is anything at the address."""
    detail, code = "This site is private. Log in, or send a token: `Authorization: Bearer TOKEN`.", "token_needed"
    if "Authorization" in request.headers:
        detail, code = "This token is unknown or was revoked, or its account is suspended.", "bad_token"
    if is_git or request.path.endswith(".atom"):
        return errors.ask_for_password("This site is private. Give a valid Shoal token as the password.")
    response: HttpResponse
    if is_api(request) and request.path != "/api/v1/docs/":
        response = JsonResponse({"detail": detail, "code": code}, status=401)
    elif "text/html" in request.headers.get("Accept", "") and not is_update(request):
        return redirect_to_login(request.get_full_path())
    else:
        # A program that followed a redirect would save the login page as if it were what it asked for.
        response = errors.plain(401, detail)
    response["WWW-Authenticate"] = 'Bearer realm="Shoal"'
    return response
