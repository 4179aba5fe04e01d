from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.operations import operation
from shoal.apps.confirmations.models import Claim
from shoal.board import confirmations
from shoal.http import lookups


class BarShape(Shape):
    name = serializers.CharField(allow_null=True)
    refusals = serializers.IntegerField()
    level = serializers.FloatField(help_text="The chance of a false yes that its next question may take.")
    gain = serializers.FloatField(allow_null=True, help_text="In standard errors: what is confirmed 4 times in 5.")


class ErrorBudgetShape(Shape):
    claim = serializers.ChoiceField(Claim.values)
    left = serializers.FloatField(help_text="As a share of the whole.")
    refusals = serializers.IntegerField()
    is_low = serializers.BooleanField()
    newcomer = BarShape()
    accounts = BarShape(many=True, help_text="The ten that have been refused most.")


class SealingShape(Shape):
    sentence = serializers.CharField()
    budgets = ErrorBudgetShape(many=True)


class Budget(Endpoint):
    @operation("What is sealed, and what is left of the error budgets", SealingShape)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        found = {"sentence": confirmations.rule(benchmark), "budgets": confirmations.budgets(benchmark)}
        return self.answer(SealingShape, found)
