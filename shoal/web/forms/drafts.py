"""What was typed into a form and not used. It follows the writer to the next page that can show it."""

import json
import re
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.html import escape
from django.utils.http import url_has_allowed_host_and_scheme, urlencode

from shoal.apps.accounts import leaks
from shoal.core import limits
from shoal.web.middleware import is_api

Draft = dict[str, str]

# Where people write. A page that has no field for one of these shows its text to copy.
_PROSE = ("title", "body", "about", "reason", "why", "note", "label")
# No password is ever among them.
_FIELDS = (*_PROSE, "name", "email", "days", "account", "revision", "action")
_CHARACTERS = 4 * limits.BODY_CHARACTERS
_SESSION, _POSTED = "draft", "shoal.typed"


def is_form(request: HttpRequest) -> bool:
    kinds = ("application/x-www-form-urlencoded", "multipart/form-data")
    return request.method == "POST" and request.content_type in kinds and not is_api(request)


def posted(request: HttpRequest) -> Draft:
    """It is empty unless the body has been read, so that an error page can ask whatever went wrong."""
    return dict(request.META.get(_POSTED, {}))


def keep(request: HttpRequest, draft: Mapping[str, str], path: str) -> None:
    """For the next time that this login loads `path`."""
    if draft.keys() - {"action"}:
        fields = {name: re.sub(leaks.PATTERN, "[a token]", text[:_CHARACTERS]) for name, text in draft.items()}
        request.session[_SESSION] = {"path": path, "fields": fields}


def take(request: HttpRequest) -> Draft:
    """What this page's fields are to hold: a refused form's text, or what was kept for it."""
    if request.method == "POST":
        return posted(request)
    if _POSTED not in request.META and request.session.get(_SESSION, {}).get("path") == request.path:
        request.META[_POSTED] = request.session.pop(_SESSION)["fields"]
    return posted(request)


def missing_from(html: str, draft: Draft) -> list[str]:
    return [text for name in _PROSE if (text := draft.get(name, "")).strip() and escape(text) not in html]


def carry_through_login(request: HttpRequest, onward: str) -> None:
    """The login form has held the draft, so that nothing is stored for someone who cannot log in."""
    if draft := posted(request):
        keep(request, draft, urlsplit(onward).path)
        messages.warning(request, "Nothing was saved while you were logged out. Send the form again.")


def login_context(request: HttpRequest) -> dict[str, object]:
    draft = posted(request)
    return {"draft": json.dumps(draft) if draft else "", "unsent": missing_from("", draft)}


def after_expiry(request: HttpRequest) -> HttpResponse | None:
    """Where one of this site's own forms goes if its CSRF token is out of date, as it is after any later login."""
    if not is_form(request) or "Origin" not in request.headers or is_foreign(request):
        return None
    if not request.user.is_authenticated and "action" in request.POST:
        return _to_login(request)
    if not request.user.is_authenticated:
        return None
    onward = request.POST.get("next", "")
    if request.path == settings.LOGIN_URL and url_has_allowed_host_and_scheme(onward, None):
        carry_through_login(request, onward)  # Another tab has logged in meanwhile.
        return HttpResponseRedirect(onward)
    keep(request, posted(request), request.path)
    messages.warning(request, "The form had expired, so nothing was done. Send it again.")
    return HttpResponseRedirect(request.get_full_path())


def is_foreign(request: HttpRequest) -> bool:
    """Another site must not choose what stands in a form here."""
    origin = request.headers.get("Origin")
    return origin is not None and origin != settings.PUBLIC_URL and origin.partition("://")[2] != request.get_host()


def rescue(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """A form that is sent after its login has ended goes to the login page whole."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if not is_form(request) or is_foreign(request):
            return get_response(request)
        request.META[_POSTED] = _read(request)
        if request.path == settings.LOGIN_URL and "action" in request.POST and "username" not in request.POST:
            context = {"next": request.GET.get("next", ""), **login_context(request)}
            add_never_cache_headers(page := render(request, "accounts/login.html", context))
            return page
        response = get_response(request)
        return _to_login(request) if wants_login(response) and "action" in request.POST else response

    return middleware


def _read(request: HttpRequest) -> Draft:
    """The form's own text, or that which a login form carries."""
    try:
        sent = json.loads(request.POST["draft"]) if "draft" in request.POST else request.POST
    except (ValueError, RecursionError):
        return {}
    if not isinstance(sent, dict):
        return {}
    # A field that was filled in for the reader, in a form with other uses, has its first text under `NAME_was`.
    return {name: str(text) for name in _FIELDS if (text := sent.get(name)) and text != sent.get(f"{name}_was")}


def wants_login(response: HttpResponseBase) -> bool:
    return response.get("Location", "").startswith(f"{settings.LOGIN_URL}?next=")


def _to_login(request: HttpRequest) -> HttpResponse:
    query = urlencode({"next": request.get_full_path()})
    return HttpResponseRedirect(f"{settings.LOGIN_URL}?{query}", preserve_request=True)
