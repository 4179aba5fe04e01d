from django.http import HttpRequest, HttpResponse

from shoal.board import lineage, standings
from shoal.http import lookups
from shoal.web.charts.lineage import lineage_chart
from shoal.web.forms.actions import whole
from shoal.web.pages import api_path, benchmark_page, live
from shoal.web.paging import page_of


@live()
def lineage_page(request: HttpRequest, slug: str) -> HttpResponse:
    route = lookups.route_or_main(slug, whole(request, "route"))
    benchmark, line = route.benchmark, lineage.line_to(route)
    rows = standings.of_routes(benchmark).order_by("-route")
    page = page_of(request, lambda start, stop: rows[start:stop], size=60)
    nodes = lineage.nodes(page.items)
    chart = lineage_chart(nodes, line, benchmark.spec.verifier.better)
    context = {"route": route, "line": line, "page": page, "nodes": nodes, "chart": chart}
    twin = api_path(benchmark, "lineage/", page.query)
    return benchmark_page(request, benchmark, "routes/lineage.html", context, tab="routes", json=twin)
