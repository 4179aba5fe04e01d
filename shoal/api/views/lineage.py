from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Confirmed, Endpoint, PageURL, Shape
from shoal.api.operations import operation, page_of
from shoal.board import lineage, standings
from shoal.board.models import Standing
from shoal.http import lookups


class NodeShape(Shape):
    route = serializers.IntegerField(source="route.number")
    branch = serializers.CharField(source="route.title")
    author = AccountName(source="route.author", allow_null=True)
    state = serializers.CharField(source="route.state")
    score = serializers.FloatField(source="head_check.score", allow_null=True)
    uploaded = serializers.BooleanField(source="head_check.uploaded", allow_null=True)
    confirmation = Confirmed()
    parents = serializers.SerializerMethodField(help_text="The routes whose work it took in. Main is 0.")
    children = serializers.SerializerMethodField(help_text="How many routes took in its work.")
    url = PageURL(source="route.get_absolute_url")

    def get_parents(self, row: Standing) -> list[int]:
        return list(self.context["nodes"][row.route_id].parents)

    def get_children(self, row: Standing) -> int:
        return int(self.context["nodes"][row.route_id].children)


class StepShape(Shape):
    route = serializers.IntegerField(source="route.number")
    branch = serializers.CharField(source="route.title")
    author = AccountName(source="route.author", allow_null=True)
    commit = serializers.CharField()
    score = serializers.FloatField(allow_null=True, help_text="At that commit.")
    gain = serializers.FloatField(allow_null=True, help_text="Over the step before. Positive is better.")
    also_from = serializers.ListField(child=serializers.IntegerField(), help_text="Its other parents.")


class CreditShape(Shape):
    author = AccountName(allow_null=True)
    owner = AccountName(source="author.owner", allow_null=True)
    gain = serializers.FloatField()
    steps = serializers.IntegerField()


class LineOfDescent(Shape):
    steps = StepShape(many=True, help_text="Oldest first.")
    credit = CreditShape(many=True)
    is_cut = serializers.BooleanField(help_text=f"Whether it has more than these {lineage.MOST_STEPS} steps.")


class Lineage(Endpoint):
    @operation("Which route came from which, newest first", page_of(NodeShape))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(
            NodeShape,
            standings.of_routes(lookups.benchmark(slug)),
            "-route_id",
            lambda rows: {"nodes": {node.standing.route_id: node for node in lineage.nodes(rows)}},
        )


class Line(Endpoint):
    @operation("The steps that led to a route, or to main, which is 0, and who gained what", LineOfDescent)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(LineOfDescent, lineage.line_to(lookups.route_or_main(slug, number)))
