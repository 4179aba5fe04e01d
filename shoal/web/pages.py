from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from shoal.benchmarks.models import Benchmark
from shoal.board import leaderboard, standings
from shoal.http import lookups
from shoal.http.links import clone_url


def home(request: HttpRequest) -> HttpResponse:
    return render(request, "home.html", {"benchmarks": Benchmark.objects.order_by("id")})


def benchmark(request: HttpRequest, slug: str) -> HttpResponse:
    found = lookups.benchmark(slug)
    context = {"stages": standings.stages(found), "rows": leaderboard.rows(found, stop=100)}
    return render(request, "benchmark.html", {"benchmark": found, "clone_url": clone_url(request, found), **context})
