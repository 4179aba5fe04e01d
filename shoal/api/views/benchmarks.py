from typing import Any
from urllib.parse import quote

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Items, PageURL, Search, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.idempotency import ATOMIC, REPEATABLE
from shoal.api.operations import DOWNLOAD, operation, page_of
from shoal.api.views.accounts import AccountShape, Name
from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks import services
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy, terms
from shoal.board import search, standings
from shoal.flow.publishing import publish
from shoal.http import lookups
from shoal.http.downloads import download
from shoal.http.links import absolute, clone_url
from verifiers.benchmark.folder import Entry


class VerifierShape(Shape):
    version = serializers.IntegerField()
    digest = serializers.CharField()
    kind = serializers.CharField(source="spec.verifier.kind")
    score = serializers.CharField(source="spec.verifier.score", allow_null=True)
    better = serializers.CharField(source="spec.verifier.better")
    changes = serializers.ListField(child=serializers.CharField())
    published_by = AccountName()
    created_at = serializers.DateTimeField()


class JobTable(Shape):
    run = serializers.CharField()
    outputs = serializers.ListField(child=serializers.CharField())
    app = serializers.BooleanField(help_text="The data is also at /app, where the job may leave its outputs.")
    timeout_s = serializers.FloatField()
    memory_mb = serializers.IntegerField()
    ceilings = serializers.DictField(child=serializers.FloatField(), help_text="What a route's shoal.toml may ask for.")


class CriterionShape(Shape):
    name = serializers.CharField()
    role = serializers.CharField()
    part = serializers.CharField()
    rule = serializers.CharField(source="describe")
    chance = serializers.FloatField(allow_null=True)


StagesShape = shape_of(standings.Stages)


class BenchmarkSummary(Shape):
    slug = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()
    status = serializers.CharField()
    simulated = serializers.BooleanField(source="spec.simulated")
    url = PageURL()
    clone_url = serializers.SerializerMethodField()
    verifier = VerifierShape()
    created_at = serializers.DateTimeField()

    def get_clone_url(self, benchmark: Benchmark) -> str:
        return clone_url(self.context["request"], benchmark)


class BenchmarkShape(BenchmarkSummary):
    stages = serializers.SerializerMethodField()
    job = JobTable(source="spec.job")
    read_by_content = serializers.ListField(
        source="spec.read_by_content",
        child=serializers.CharField(),
        help_text="The outputs that may be left as h5ad, parquet, CSV or TSV, under that format's suffix.",
    )
    criteria = CriterionShape(source="spec.criteria", many=True)
    statement = serializers.CharField()
    credit = serializers.CharField(source="spec.credit")
    public_key = serializers.BooleanField(source="spec.public_key", help_text="Anyone can get the answers elsewhere.")
    sealed_share = serializers.FloatField(source="verifier.sealed_share", allow_null=True)
    sealed = serializers.BooleanField(source="verifier.is_sealed", help_text="Whether results can be confirmed.")
    adopt_only_better = serializers.BooleanField(source="spec.adopt_only_better")
    adopt_automatically = serializers.BooleanField(source="spec.adopt_automatically")
    closes_at = serializers.DateTimeField(source="spec.closes_at", allow_null=True)
    routes_are_private = serializers.BooleanField(help_text="To their teams, until it closes.")
    terms = serializers.CharField(source="spec.terms", allow_blank=True, help_text="To accept before using its data.")
    source = serializers.CharField(source="spec.source")  # type: ignore[assignment]
    licence = serializers.CharField(source="spec.licence")
    notices = serializers.ListField(source="spec.notices", child=serializers.CharField())

    @extend_schema_field(StagesShape)
    def get_stages(self, benchmark: Benchmark) -> dict[str, int]:
        return StagesShape(standings.stages(benchmark)).data


class FileShape(Shape):
    path = serializers.CharField(trim_whitespace=False)
    digest = serializers.RegexField(r"\Asha256:[0-9a-f]{64}\Z")
    size = serializers.IntegerField(min_value=0)
    executable = serializers.BooleanField(default=False)


class Folder(Shape):
    files = Items(child=FileShape())


Publication = shape_of(services.Published, "Publication", benchmark=BenchmarkShape())


class DataFile(Shape):
    name = serializers.CharField()
    digest = serializers.CharField()
    size = serializers.IntegerField()
    url = serializers.SerializerMethodField()

    def get_url(self, file: Any) -> str:
        request = self.context["request"]
        return absolute(request, request.path + quote(file.name))


class CardShape(Shape):
    card = serializers.CharField()
    calibration = serializers.DictField(allow_null=True)


class Benchmarks(Endpoint):
    @operation("All benchmarks", page_of(BenchmarkSummary), query=Search)
    def get(self, request: Request) -> Response:
        found = search.benchmarks(**self.query(Search))
        return self.page(BenchmarkSummary, found.select_related("current__published_by"), "id")

    @operation("Publish a folder of uploaded files", {200: Publication, 201: Publication}, body=Folder, once=REPEATABLE)
    def post(self, request: Request) -> Response:
        published = publish(actor=self.actor, entries=[Entry(**file) for file in self.body(Folder)["files"]])
        return self.answer(Publication, published, 201 if published.created else 200)


class BenchmarkDetail(Endpoint):
    @operation("A benchmark, with its task and criteria", BenchmarkShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(BenchmarkShape, lookups.benchmark(slug))


class SetClosed(Endpoint):
    closed = True

    @operation("Close a benchmark, or open it again", BenchmarkShape, once=REPEATABLE)
    def post(self, request: Request, slug: str) -> Response:
        services.set_closed(actor=self.actor, benchmark=(benchmark := lookups.benchmark(slug)), closed=self.closed)
        return self.answer(BenchmarkShape, benchmark)


class Verifiers(Endpoint):
    @operation("The verifier's versions", page_of(VerifierShape))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(VerifierShape, lookups.benchmark(slug).verifiers.select_related("published_by"), "-version")


class Data(Endpoint):
    @operation("The public data", page_of(DataFile))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(DataFile, lookups.benchmark(slug).verifier.public_files(), "id")


class DataDownload(Endpoint):
    @operation("Download a file of the public data", DOWNLOAD)
    def get(self, request: Request, slug: str, name: str) -> HttpResponseBase:
        terms.require_accepted(privacy.reader(), benchmark := lookups.benchmark(slug))
        public = benchmark.verifier.public_files()
        file = lookups.one(public.filter(path=f"data/{name}"), "such file in the public data")
        return download(request, name=file.name, digest=file.digest, size=file.size)


class Card(Endpoint):
    @operation("CARD.md and the calibration, for maintainers", CardShape, private=True)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        card = services.read_card(actor=self.actor, benchmark=benchmark)
        return Response({"card": card, "calibration": benchmark.calibration})


class Maintainers(Endpoint):
    @operation("A benchmark's maintainers", page_of(AccountShape))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(
            AccountShape, lookups.benchmark(slug).maintainers.filter(is_hidden=False).select_related("owner"), "id"
        )

    @operation("Add a maintainer", {201: AccountShape}, body=Name, once=ATOMIC)
    def post(self, request: Request, slug: str) -> Response:
        benchmark, account = lookups.benchmark(slug), find_account(self.body(Name)["name"])
        services.add_maintainer(actor=self.actor, benchmark=benchmark, account=account)
        return self.answer(AccountShape, account, 201)


class MaintainerDetail(Endpoint):
    @operation("Remove a maintainer", {204: None})
    def delete(self, request: Request, slug: str, name: str) -> Response:
        services.remove_maintainer(actor=self.actor, benchmark=lookups.benchmark(slug), account=find_account(name))
        return Response(status=204)
