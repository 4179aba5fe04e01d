"""A benchmark's best result, as a picture for a README. It names no route and no account."""

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from shoal.apps.benchmarks.models import Benchmark
from shoal.board.overview import glances
from shoal.http import lookups
from shoal.web.text import figures
from verifiers.text import counted

_GOOD, _DOUBTFUL, _NEUTRAL = "#09647b", "#7d5400", "#55646e"
# In pixels. The picture stretches or squeezes each text to the width that these give it.
_LETTER, _MARGIN = 6.2, 7


@require_safe
def badge(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    message, colour = _message(benchmark)
    parts, x = [], 0
    for text, fill in ((benchmark.slug, "#17232b"), (message, colour)):
        length = round(_LETTER * len(text))
        width = length + 2 * _MARGIN
        parts.append({"text": text, "fill": fill, "x": x, "width": width, "start": x + _MARGIN, "length": length})
        x += width
    picture = render_to_string("benchmark/badge.svg", {"parts": parts, "width": x, "words": f"{slug}: {message}"})
    return HttpResponse(picture, content_type="image/svg+xml", headers={"Cache-Control": "max-age=300"})


def _message(benchmark: Benchmark) -> tuple[str, str]:
    if not benchmark.verifier.has_data or benchmark.routes_are_private:
        return benchmark.status, _NEUTRAL
    (glance,) = glances(Benchmark.objects.filter(id=benchmark.id))
    if not benchmark.spec.verifier.score:
        return f"{counted(glance.passing, 'route')} passing", _GOOD if glance.passing else _NEUTRAL
    if glance.leader is None or glance.leader.score is None:
        return "no result yet", _NEUTRAL
    doubts = ["not passing"] * (not glance.leader.passed) + ["uploaded"] * glance.best_is_uploaded
    return ", ".join([f"best {figures.measure(glance.leader.score)}", *doubts]), _DOUBTFUL if doubts else _GOOD
