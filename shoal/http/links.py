from django.conf import settings
from django.http import HttpRequest

from shoal.apps.benchmarks.models import Benchmark


def absolute(request: HttpRequest, path: str = "") -> str:
    return (settings.PUBLIC_URL or f"{request.scheme}://{request.get_host()}") + path


def clone_url(request: HttpRequest, benchmark: Benchmark) -> str:
    return absolute(request, f"/b/{benchmark.slug}.git")
