from django.http import HttpRequest, HttpResponse
from django.utils.http import urlencode

from shoal.apps.suites.models import Suite
from shoal.board import overview, search
from shoal.web.pages import page


def home(request: HttpRequest) -> HttpResponse:
    q = request.GET.get("q", "")
    twin = "/api/v1/overview/" + (f"?{urlencode({'q': q})}" if q else "")
    context = {
        "glances": overview.glances(search.benchmarks(q)),
        "q": q,
        "suites": Suite.objects.order_by("slug")[:100],
    }
    return page(request, "home.html", context, json=twin)
