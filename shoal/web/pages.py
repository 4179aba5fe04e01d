"""What all pages share: the frame of a benchmark's pages, and live updates."""

import time
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.http import urlencode

from shoal.apps.accounts.models import Account
from shoal.apps.activity import feed
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.services import unanswered_errors
from shoal.board import now
from shoal.http import lookups
from shoal.http.links import clone_url
from shoal.web.forms import drafts, once

P = ParamSpec("P")
View = Callable[Concatenate[HttpRequest, P], HttpResponse]

SEEN = "Shoal-Seen"
# Ages and presence change with no event, so an open page is drawn again at least this often.
_REDRAW_SECONDS = 30


def viewer(request: HttpRequest) -> Account | None:
    return request.user if isinstance(request.user, Account) else None


def is_update(request: HttpRequest) -> bool:
    """Whether an open page is asking what has changed."""
    return SEEN in request.headers


def page(request: HttpRequest, template: str, context: Mapping[str, Any], *, json: str = "") -> HttpResponse:
    shown = once.outcome(request).shown
    typed = {} if shown or is_update(request) else drafts.take(request)
    shared = {"json_twin": json, "is_update": is_update(request), "seen": request.META.get("shoal.version", "")}
    just_sent = request.method == "POST" or once.JUST_SENT in request.COOKIES
    context = {**shared, "typed": typed, "shown": shown, "just_sent": just_sent, **context}
    html = render_to_string(template, context, request)
    # The form may be gone from the page, as when someone else has closed what it was about.
    if unsent := drafts.missing_from(html, typed):
        html = render_to_string(template, {**context, "unsent": unsent}, request)
    response = HttpResponse(html, status=request.META.get("shoal.refused", 200))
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
