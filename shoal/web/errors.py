"""Error pages. A program that asked for JSON gets JSON."""

import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.urls import is_valid_path
from django.utils.log import log_response

from shoal.apps.benchmarks.models import Benchmark
from shoal.core.errors import Refusal
from shoal.recovery import outages
from shoal.web.forms import drafts


def plain(status: int, sentence: str) -> HttpResponse:
    """For programs. git prints it as `remote: …`."""
    return HttpResponse(f"{sentence}\n", status=status, content_type="text/plain; charset=utf-8")


def ask_for_password(sentence: str) -> HttpResponse:
    """git and feed readers send a password only when they are asked in this way."""
    response = plain(401, sentence)
    response["WWW-Authenticate"] = 'Basic realm="Shoal"'
    return response


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    detail = "The request is too large, is malformed, or names a host that this server does not answer to."
    return _answer(request, 400, "invalid", "Bad request", detail, personal=False)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _answer(request, 403, "forbidden", "Not allowed", str(exception) or "You may not do that.")


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    detail = "The form has expired, or cookies are off, so nothing was done. Go back, and load the page again."
    return drafts.after_expiry(request) or _answer(request, 403, "forbidden", "Not allowed", detail)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    said = exception.args[0] if exception.args else None
    detail = said if isinstance(said, str) else "There is nothing at this address."
    if not request.path.endswith("/") and is_valid_path(f"{request.path}/"):
        detail += " The one that you mean ends with a slash."
    return _answer(request, 404, "not_found", "Not found", detail)


def too_many(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return _answer(request, refusal.status, refusal.code, "Too many requests", refusal.detail, personal=False)


def unavailable(request: HttpRequest, outage: outages.Outage) -> HttpResponse:
    if request.path.endswith((".git/info/refs", "-pack")):  # git shows its user only plain text.
        response = HttpResponse(f"{outage.advice}\n", status=503, content_type="text/plain; charset=utf-8")
    else:
        response = _answer(request, 503, outage.value, "Briefly out of service", outage.advice, personal=False)
    response["Retry-After"] = outages.RETRY_SECONDS
    # One line takes the place of Django's traceback, which would be the same for every request of the outage.
    log_response("%s %r", outage.sentence, sys.exception(), response=response, request=request)
    return response


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := outages.explaining(sys.exception()):
        return unavailable(request, outage)
    detail = "The server failed, through no fault of yours. Its log says why."
    return _answer(request, 500, "server_error", "Something went wrong", detail, personal=False)


def _answer(
    request: HttpRequest, status: int, code: str, title: str, detail: str, *, personal: bool = True
) -> HttpResponse:
    """A page that is not `personal` needs neither the session nor the database, which may be what failed."""
    if request.path.startswith("/api/") or request.path.endswith(".json"):
        return JsonResponse({"detail": detail, "code": code}, status=status)
    context: dict[str, object] = {"status": status, "title": title, "detail": detail, "impersonal": not personal}
    context["unsent"] = drafts.missing_from("", drafts.posted(request))
    if personal and request.path.startswith("/b/") and "\0" not in request.path:
        context["benchmark"] = Benchmark.objects.filter(slug=request.path.split("/")[2]).first()
    return HttpResponse(render_to_string("error.html", context, request if personal else None), status=status)
