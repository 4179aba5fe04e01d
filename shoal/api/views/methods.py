from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.operations import operation
from shoal.board import methods
from shoal.http import lookups


class MethodShape(Shape):
    name = serializers.CharField(allow_blank=True, help_text="Empty for the one at the top of the tree.")
    tree = serializers.CharField(help_text="The id of the files that its job sees.")
    job = serializers.IntegerField(source="job.id", allow_null=True)
    state = serializers.CharField(source="job.state", allow_null=True, help_text="Its job's.")
    check = serializers.IntegerField(source="check.id", allow_null=True)
    verdict = serializers.CharField(source="check.verdict", allow_null=True)
    score = serializers.FloatField(source="check.score", allow_null=True)
    route = serializers.IntegerField(source="route.number", allow_null=True, help_text="Its last adopted attempt.")


class MethodsShape(Shape):
    results = MethodShape(many=True)


class Methods(Endpoint):
    @operation("The methods that main holds, best first. None if it has no folders of methods", MethodsShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(MethodsShape, {"results": methods.on_main(lookups.benchmark(slug))})
