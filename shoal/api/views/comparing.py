from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, SameOutputs, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.api.views.checks import IntervalShape
from shoal.board.comparisons import Difference, SideBySide, side_by_side
from shoal.board.final import Final, Record, Result, final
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


DifferenceShape = shape_of(
    Difference,
    group="A column and its value.",
    delta="Positive when a is better; a − b where it is not known what is good.",
)
SideBySideShape = shape_of(SideBySide, a=SideShape(), b=SideShape())
SealedRowShape = shape_of(
    Result,
    "SealedRow",
    sealed_interval=IntervalShape(allow_null=True),
    moved=serializers.IntegerField(allow_null=True, help_text="Places gained on the sealed part."),
    passed="On the open part.",
    after_reveal="Such a result has no place, and counts in no finding.",
    same_outputs_as=SameOutputs(),
)
RecordShape = shape_of(Record)
FinalShape = shape_of(
    Final,
    is_final="False while jobs or checks are under way. There are no findings then.",
    agreement="Kendall's tau-b between the two rankings.",
    records="The checks that had the best open score so far.",
)


class Compare(Endpoint):
    @operation("Two routes' differences, for each quantity and group", SideBySideShape, query=CompareQuery)
    def get(self, request: Request, slug: str) -> Response:
        benchmark, asked = lookups.benchmark(slug), self.query(CompareQuery)
        return self.answer(SideBySideShape, side_by_side(benchmark, *lookups.pair(benchmark, **asked)))


class Sealed(Endpoint):
    @operation("The open and the sealed scores, once the benchmark is closed", FinalShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(FinalShape, final(lookups.sealed_benchmark(slug)))
