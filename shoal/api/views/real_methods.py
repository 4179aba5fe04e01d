"""What real methods need beyond a push: assets, exploratory jobs, and outputs computed elsewhere."""

from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Items, Shape
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import DOWNLOAD, operation, page_of
from shoal.api.views.jobs import JobDetailShape
from shoal.apps.assets.models import Asset
from shoal.apps.assets.services import add_asset
from shoal.apps.challenges import privacy, terms
from shoal.flow import running
from shoal.http import lookups
from shoal.http.downloads import download
from shoal.http.links import absolute


class NewAsset(Shape):
    name = serializers.CharField()
    filename = serializers.CharField()
    digest = serializers.CharField()
    licence = serializers.CharField()
    source = serializers.CharField()  # type: ignore[assignment]


class AssetShape(NewAsset):
    size = serializers.IntegerField()
    added_by = AccountName()
    created_at = serializers.DateTimeField()
    url = serializers.SerializerMethodField()

    def get_url(self, asset: Asset) -> str:
        return absolute(self.context["request"], f"/api/v1/benchmarks/{asset.benchmark.slug}/assets/{asset.name}/")


class PinShape(Shape):
    reference = serializers.CharField()
    digest = serializers.CharField(source="image_digest")


class Exploration(Shape):
    command = serializers.CharField()
    commit = serializers.CharField(default=None, allow_null=True, help_text="A whole id. By default, the route's head.")


class NamedFile(Shape):
    name = serializers.CharField()
    digest = serializers.CharField()


class UploadedOutputs(Shape):
    head = serializers.CharField()
    files = Items(child=NamedFile())


class Assets(Endpoint):
    @operation("Weights and outside data that routes may name", page_of(AssetShape))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(AssetShape, lookups.assets(lookups.benchmark(slug)), "id")

    @operation("Make an uploaded file an asset", {201: AssetShape}, body=NewAsset, once=ATOMIC)
    def post(self, request: Request, slug: str) -> Response:
        asset = add_asset(actor=self.actor, benchmark=lookups.benchmark(slug), **self.body(NewAsset))
        return self.answer(AssetShape, asset, 201)


class AssetDownload(Endpoint):
    @operation("Download an asset", DOWNLOAD)
    def get(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        terms.require_accepted(privacy.reader(), benchmark := lookups.benchmark(slug))
        asset = lookups.one(lookups.assets(benchmark).filter(name=name), f"such asset in {slug}")
        return download(request, name=asset.filename, digest=asset.digest, size=asset.size)


class Pins(Endpoint):
    @operation("The digests to which images' tags are pinned", page_of(PinShape))
    def get(self, request: Request, slug: str) -> Response:
        pins = (benchmark := lookups.benchmark(slug)).pins.all()
        if privacy.circle_in(benchmark.id) is not None:
            pins = pins.filter(image_digest__in=lookups.jobs(benchmark).values("image_digest"))
        return self.page(PinShape, pins, "id")


class Explore(Endpoint):
    @operation("Run any command on a commit, with no check", {202: JobDetailShape}, body=Exploration, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        job = running.explore(actor=self.actor, route=lookups.route(slug, number), **self.body(Exploration))
        return self.answer(JobDetailShape, job, 202)


class Outputs(Endpoint):
    @operation(
        "Have outputs checked that were computed elsewhere", {201: JobDetailShape}, body=UploadedOutputs, once=ATOMIC
    )
    def post(self, request: Request, slug: str, number: int) -> Response:
        route, asked = lookups.route(slug, number), self.body(UploadedOutputs)
        digests = {file["name"]: file["digest"] for file in asked["files"]}
        job = running.upload_outputs(actor=self.actor, route=route, head=asked["head"], digests=digests)
        return self.answer(JobDetailShape, job, 201)
