from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, SameOutputs, Shape
from shoal.api.operations import operation
from shoal.api.views.checks import IntervalShape
from shoal.board.comparisons import side_by_side
from shoal.board.final import final
from shoal.http import lookups


class CompareQuery(Shape):
    a = serializers.CharField(
        default="", help_text="A route's number or branch; main is 0. By default, the best route."
    )
    b = serializers.CharField(default="", help_text="By default main, or the best other route if main has that result.")


class SideShape(Shape):
    route = serializers.IntegerField(source="route.number")
    branch = serializers.CharField(source="route.branch")
    check = serializers.IntegerField(source="head_check_id")
    uploaded = serializers.BooleanField(source="head_check.uploaded")
    same_outputs_as = SameOutputs()


class DifferenceShape(Shape):
    quantity = serializers.CharField()
    group = serializers.ListField(child=serializers.CharField(), allow_null=True, help_text="A column and its value.")
    a = serializers.FloatField()
    b = serializers.FloatField()
    delta = serializers.FloatField(help_text="Positive when a is better; a − b where it is not known what is good.")
    low = serializers.FloatField(allow_null=True)
    high = serializers.FloatField(allow_null=True)
    verdict = serializers.ChoiceField(["better", "tie", "worse"], allow_null=True)


class SideBySideShape(Shape):
    a = SideShape()
    b = SideShape()
    differences = DifferenceShape(many=True)
    caveat = serializers.CharField(allow_blank=True)


class SealedRowShape(Shape):
    kind = serializers.ChoiceField(["route", "main", "reference"])
    name = serializers.CharField()
    route = serializers.IntegerField(allow_null=True)
    open_score = serializers.FloatField()
    sealed_score = serializers.FloatField()
    sealed_interval = IntervalShape(allow_null=True)
    open_rank = serializers.IntegerField(allow_null=True)
    sealed_rank = serializers.IntegerField(allow_null=True)
    moved = serializers.IntegerField(allow_null=True, help_text="Places gained on the sealed part.")
    uploaded = serializers.BooleanField()
    passed = serializers.BooleanField(allow_null=True, help_text="On the open part.")
    after_reveal = serializers.BooleanField(help_text="Such a result has no place, and counts in no finding.")
    same_outputs_as = SameOutputs()


class RecordShape(Shape):
    attempt = serializers.IntegerField()
    name = serializers.CharField()
    open_score = serializers.FloatField()
    sealed_score = serializers.FloatField()


class FinalShape(Shape):
    is_final = serializers.BooleanField(
        help_text="False while jobs or checks are under way. There are no findings then."
    )
    summary = serializers.ListField(child=serializers.CharField())
    agreement = serializers.FloatField(allow_null=True, help_text="Kendall's tau-b between the two rankings.")
    attempts = serializers.IntegerField()
    records = RecordShape(many=True, help_text="The checks that had the best open score so far.")
    results = SealedRowShape(many=True)


class Compare(Endpoint):
    @operation("Two routes' differences, for each quantity and group", SideBySideShape, query=CompareQuery)
    def get(self, request: Request, slug: str) -> Response:
        benchmark, asked = lookups.benchmark(slug), self.query(CompareQuery)
        return self.answer(SideBySideShape, side_by_side(benchmark, *lookups.pair(benchmark, **asked)))


class Sealed(Endpoint):
    @operation("The open and the sealed scores, once the benchmark is closed", FinalShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(FinalShape, final(lookups.sealed_benchmark(slug)))
