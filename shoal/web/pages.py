"""What all pages share: the frame of a benchmark's pages, live updates, and forms."""

import time
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.cache import add_never_cache_headers
from django.utils.http import urlencode

from shoal.accounts import leaks
from shoal.accounts.models import Account
from shoal.activity import feed
from shoal.benchmarks.models import Benchmark
from shoal.board import now
from shoal.checks.services import unanswered_errors
from shoal.errors import NotAllowed, Refusal, TooManyRequests
from shoal.http import lookups
from shoal.http.links import clone_url

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]
Action = Callable[[Account], object]

SEEN = "Shoal-Seen"
# Ages and presence change with no event, so an open page is drawn again at least this often.
_REDRAW_SECONDS = 30


def viewer(request: HttpRequest) -> Account | None:
    return request.user if isinstance(request.user, Account) else None


def is_update(request: HttpRequest) -> bool:
    """Whether an open page is asking what has changed."""
    return SEEN in request.headers


def page(request: HttpRequest, template: str, context: Mapping[str, Any], *, json: str = "") -> HttpResponse:
    shared = {"json_twin": json, "is_update": is_update(request), "seen": request.META.get("shoal.version", "")}
    response = render(request, template, {**shared, **context}, status=request.META.get("shoal.refused", 200))
    response["Cache-Control"] = "private, no-cache"
    if seconds := request.META.get("shoal.retry_after"):
        response["Retry-After"] = seconds
    return response


def benchmark_page(
    request: HttpRequest, benchmark: Benchmark, template: str, context: Mapping[str, Any], *, tab: str, json: str
) -> HttpResponse:
    account = viewer(request)
    is_maintainer = bool(account and benchmark.is_maintained_by(account))
    frame = {
        "benchmark": benchmark,
        "base": benchmark.get_absolute_url(),
        "api": api_path(benchmark),
        "clone_url": clone_url(request, benchmark),
        "bounded_by_main": [each.name for each in benchmark.spec.criteria if "main" in each.limits().values()],
        "tab": tab,
        "pulse": now.pulse(benchmark),
        "is_maintainer": is_maintainer,
        "alerts": is_maintainer and unanswered_errors(benchmark).values_list("id", flat=True)[:5],
    }
    return page(request, template, {**frame, **context}, json=json)


def api_path(benchmark: Benchmark, rest: str = "", query: Mapping[str, str] | None = None) -> str:
    return f"/api/v1/benchmarks/{benchmark.slug}/{rest}" + (f"?{urlencode(query)}" if query else "")


def filters(request: HttpRequest, *names: str) -> dict[str, str]:
    """Those of the named parameters that were filled in."""
    return {name: value for name in names if (value := request.GET.get(name, "").strip())}


def live(also: Callable[..., object] = lambda **address: "") -> Callable[[View[P]], View[P]]:
    """Make a benchmark's page update itself. It asks every second, and is drawn again only if something has changed.

    `also` gives, from the parts of the address, anything that can change without an event.
    """

    def decorate(view: View[P]) -> View[P]:
        @wraps(view)
        def wrapper(request: HttpRequest, /, *args: P.args, **kwargs: P.kwargs) -> HttpResponse:
            # Read first: a change that slips in while the page is drawn then causes one more update, not one fewer.
            newest = feed.newest_id_in(lookups.benchmark_id(str(kwargs["slug"])))
            version = request.META["shoal.version"] = f"{newest}.{int(time.time() // _REDRAW_SECONDS)}.{also(**kwargs)}"
            if request.headers.get(SEEN) == version:
                response = HttpResponse(status=204)
            else:
                response = view(request, *args, **kwargs)
            if is_update(request):
                add_never_cache_headers(response)
            return response

        return wrapper

    return decorate


def act(request: HttpRequest, **actions: Action) -> HttpResponse | None:
    """Carry out the action that a form names, and go to the row or answer that it returns, or back to this page.

    None means that the page is to be drawn: nothing was posted, or it was refused and the form keeps what was typed.
    """
    if request.method != "POST":
        return None
    account = viewer(request)
    if account is None:
        return redirect_to_login(request.get_full_path())
    try:
        action = actions.get(request.POST.get("action", ""))
        if action is None:
            raise Refusal("This page has no such action.")
        leaks.require_none_in_texts(request.POST.get(name, "") for name in request.POST)
        result = action(account)
    except NotAllowed as refusal:
        raise PermissionDenied(refusal.detail) from None
    except Refusal as refusal:
        refuse(request, refusal)
        return None
    if isinstance(result, HttpResponse):
        return result
    return HttpResponseRedirect(getattr(result, "get_absolute_url", lambda: request.path)())


def refuse(request: HttpRequest, refusal: Refusal) -> None:
    messages.error(request, refusal.detail)
    request.META["shoal.refused"] = refusal.status
    if isinstance(refusal, TooManyRequests):
        request.META["shoal.retry_after"] = refusal.seconds


def posted(request: HttpRequest, *names: str) -> dict[str, str]:
    return {name: request.POST.get(name, "") for name in names}


def posted_number(request: HttpRequest, name: str) -> int:
    """0 for anything but a whole number that a database can hold."""
    typed = request.POST.get(name, "").strip()
    return int(typed) if typed.isdecimal() and len(typed) < 19 else 0
