from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.apps.confirmations.models import Claim
from shoal.board import confirmations
from shoal.http import lookups

BarShape = shape_of(
    confirmations.Bar,
    level="The chance of a false yes that its next question may take.",
    gain="In standard errors: what is confirmed 4 times in 5.",
)
ErrorBudgetShape = shape_of(
    confirmations.ErrorBudget,
    claim=serializers.ChoiceField(Claim.values),
    left="As a share of the whole.",
    accounts="The ten that have been refused most.",
    is_low=serializers.BooleanField(),
)


class SealingShape(Shape):
    sentence = serializers.CharField()
    budgets = ErrorBudgetShape(many=True)


class Budget(Endpoint):
    @operation("What is sealed, and what is left of the error budgets", SealingShape)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        found = {"sentence": confirmations.rule(benchmark), "budgets": confirmations.budgets(benchmark)}
        return self.answer(SealingShape, found)
