"""Can this benchmark be won with no biology?"""

from django.http import HttpRequest, HttpResponse

from shoal.board.audits import audited
from shoal.http import lookups
from shoal.web.charts import audit as charts
from shoal.web.pages import api_path, benchmark_page


def audit(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    context: dict[str, object] = {"audited": (found := audited(benchmark))}
    if found.audit and found.audit.entries:
        context |= {
            "audit": found.audit,
            "charts": charts.entry_charts(benchmark.spec, benchmark.verifier.controls, found.audit),
            "ranges": charts.range_bars(found.audit),
        }
    return benchmark_page(
        request, benchmark, "benchmark/audit.html", context, tab="", json=api_path(benchmark, "audit/")
    )
