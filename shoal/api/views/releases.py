from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Shape
from shoal.api.idempotency import REPEATABLE
from shoal.api.operations import DOWNLOAD, ErrorShape, operation
from shoal.api.views.benchmarks import FileShape
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy, terms
from shoal.apps.releases import services
from shoal.http import lookups
from shoal.http.downloads import download


class KeyReleaseShape(Shape):
    version = serializers.IntegerField()
    released_by = AccountName()
    released_at = serializers.DateTimeField()
    revision = serializers.IntegerField(help_text="Of the kind's scoring.")
    settings = serializers.DictField(help_text="What scoring needs of benchmark.toml.")
    files = FileShape(many=True, help_text="All that the verifier's digest covers, under data/ and evaluator/.")


class KeyShape(Shape):
    release = KeyReleaseShape(allow_null=True, help_text="Null unless the current verifier's key was released.")


class VersionToRelease(Shape):
    version = serializers.IntegerField(help_text="The current verifier's.")


def _key(benchmark: Benchmark) -> dict[str, object]:
    if (release := services.release_of(benchmark)) is None:
        return {"release": None}
    facts = {
        "version": release.verifier.version,
        "released_by": release.released_by,
        "released_at": release.released_at,
        "revision": release.verifier.revision,
        "settings": services.released_settings(release),
        "files": release.verifier.files.order_by("path"),
    }
    return {"release": facts}


class Key(Endpoint):
    @operation("The answer key's files and the verifier's settings, once they are released", KeyShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(KeyShape, _key(lookups.benchmark(slug)))

    @operation("Make a closed benchmark's key public, for good", KeyShape, body=VersionToRelease, once=REPEATABLE)
    def post(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        services.release_key(actor=self.actor, benchmark=benchmark, **self.body(VersionToRelease))
        return self.answer(KeyShape, _key(benchmark))


class KeyDownload(Endpoint):
    @operation("Download a file of a released evaluator/", {**DOWNLOAD, 409: ErrorShape})
    def get(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        released = services.released_files(benchmark := lookups.benchmark(slug))
        terms.require_accepted(privacy.reader(), benchmark)
        file = lookups.one(released.filter(path=f"evaluator/{name}"), "such file in the released key")
        return download(request, name=file.name, digest=file.digest, size=file.size)
