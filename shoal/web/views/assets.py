from django.http import HttpRequest, HttpResponse

from shoal.http import lookups
from shoal.web.pages import api_path, benchmark_page
from shoal.web.paging import page_of


def asset_list(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    rows = lookups.assets(benchmark).order_by("id")
    context = {"page": (page := page_of(request, lambda start, stop: rows[start:stop]))}
    twin = api_path(benchmark, "assets/", page.query)
    return benchmark_page(request, benchmark, "benchmark/assets.html", context, tab="jobs", json=twin)
