from functools import partial

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, PageURL, Shape
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import ErrorShape, operation, page_of
from shoal.apps.suites import services
from shoal.apps.suites.models import Suite
from shoal.board.suite.table import table_of
from shoal.http import lookups


class NewSuite(Shape):
    slug = serializers.CharField()
    title = serializers.CharField(allow_blank=True, default="")
    benchmarks = serializers.ListField(
        child=serializers.CharField(), max_length=100, help_text="Slugs. Methods are pushed to the first."
    )


class SuiteShape(Shape):
    slug = serializers.CharField()
    title = serializers.CharField()
    benchmarks = serializers.SerializerMethodField()
    url = PageURL()

    def get_benchmarks(self, suite: Suite) -> list[str]:
        return [each.slug for each in suite.benchmarks]


_figure = partial(serializers.FloatField, allow_null=True)


class SuiteCell(Shape):
    check = serializers.IntegerField(source="check.id", allow_null=True, help_text="Null for a missing result.")
    score = _figure(source="check.score")
    rescaled = _figure()
    low = _figure(help_text="With `high`, its 95 % interval, rescaled.")
    high = _figure()
    rank = serializers.FloatField(help_text="A missing result has the last.")
    is_best = serializers.BooleanField()
    tied = serializers.BooleanField(allow_null=True, help_text="With the best on this data set.")


class SuiteRow(Shape):
    rank = serializers.IntegerField()
    name = serializers.CharField()
    route = serializers.IntegerField(source="route.number", help_text="On the first benchmark. Main is 0.")
    author = AccountName(source="route.author", allow_null=True)
    tree = serializers.CharField()
    mean_rank = serializers.FloatField(source="mean_rank.mean")
    low = _figure(source="mean_rank.low", help_text="With `high`, it spans 95 % of the resampled mean ranks.")
    high = _figure(source="mean_rank.high")
    tied = serializers.BooleanField(source="mean_rank.tied", allow_null=True, help_text="With the leader.")
    mean_rescaled = _figure(help_text="Null if a result is missing.")
    cells = SuiteCell(many=True)


class DataSetShape(Shape):
    benchmark = serializers.CharField(source="benchmark.slug")
    score = serializers.CharField(source="benchmark.spec.verifier.score", allow_null=True)
    zero = _figure(source="scale.zero", help_text="The score that is rescaled to 0.")
    one = _figure(source="scale.one")
    meaning = serializers.CharField(source="scale.meaning", allow_null=True)
    obstacle = serializers.CharField(allow_blank=True, help_text="Why nothing more is run there.")


class SuiteTable(Shape):
    suite = SuiteShape()
    data_sets = DataSetShape(many=True)
    rows = SuiteRow(many=True)
    depends = serializers.ChoiceField(["yes", "no", "unclear"], help_text="Whether the winner depends on the data set.")
    sentence = serializers.CharField()
    is_under_way = serializers.BooleanField(help_text="Whether a missing result may be yet to come.")


class Suites(Endpoint):
    @operation("All suites", page_of(SuiteShape))
    def get(self, request: Request) -> Response:
        return self.page(SuiteShape, Suite.objects.all(), "id")

    @operation(
        "Make a suite of benchmarks that you maintain", {201: SuiteShape, 404: ErrorShape}, body=NewSuite, once=ATOMIC
    )
    def post(self, request: Request) -> Response:
        actor, asked = self.actor, self.body(NewSuite)
        benchmarks = [lookups.benchmark(slug) for slug in asked.pop("benchmarks")]
        return self.answer(SuiteShape, services.create(actor=actor, benchmarks=benchmarks, **asked), 201)


class SuiteDetail(Endpoint):
    @operation("A suite's table of methods by data sets", {200: SuiteTable, 409: ErrorShape})
    def get(self, request: Request, suite: str) -> Response:
        return self.answer(SuiteTable, table_of(lookups.suite(suite)))

    @operation("Delete a suite. Its routes and results stay", {204: None})
    def delete(self, request: Request, suite: str) -> Response:
        services.delete(actor=self.actor, suite=lookups.suite(suite))
        return Response(status=204)
