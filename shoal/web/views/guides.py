"""What an agent reads first, made from the live benchmarks."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render

from shoal.board import search
from shoal.core import limits
from shoal.http import lookups
from shoal.http.links import absolute, clone_url
from shoal.web.pages import api_path
from verifiers.output_format import Layout

_LISTED = 100


def site_guide(request: HttpRequest) -> HttpResponse:
    benchmarks = search.benchmarks(q="").order_by("id")[:_LISTED]
    context = {"site": absolute(request), "benchmarks": benchmarks}
    return render(request, "llms.txt", context, content_type="text/plain; charset=utf-8")


def agent_guide(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    context = {
        "benchmark": benchmark,
        "site": absolute(request),
        "page": absolute(request, benchmark.get_absolute_url()),
        "api": absolute(request, api_path(benchmark)),
        "clone_url": clone_url(request, benchmark),
        "ceilings": benchmark.spec.job.ceilings(),
        "daily_checks": settings.DAILY_CHECKS,
        "push_mb": limits.PUSH_BYTES // limits.MB,
    }
    return render(request, "benchmark/agent.md", context, content_type="text/markdown; charset=utf-8")


def output_format(request: HttpRequest, slug: str) -> HttpResponse:
    return JsonResponse(Layout.of(lookups.benchmark(slug).spec).model_dump())
