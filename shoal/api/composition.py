from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.operations import operation
from shoal.composition.reading import latest
from shoal.http import lookups

_PLACE = "A place in `entrants`."


class EntrantShape(Shape):
    kind = serializers.ChoiceField(["main", "route", "baseline"])
    name = serializers.CharField()
    route = serializers.IntegerField(allow_null=True)
    check = serializers.IntegerField(allow_null=True)
    uploaded = serializers.BooleanField()


class BandShape(Shape):
    values = serializers.ListField(child=serializers.FloatField(), help_text="At 0, 1, … 100 % of the first arm.")
    low = serializers.ListField(child=serializers.FloatField())
    high = serializers.ListField(child=serializers.FloatField())


class CrossingShape(Shape):
    share = serializers.FloatField()
    value = serializers.FloatField()
    ahead = serializers.IntegerField(help_text=f"The better one above that share. {_PLACE}")
    behind = serializers.IntegerField(help_text=_PLACE)
    stability = serializers.FloatField(help_text="The share of resamplings in which the two swap between the arms.")


class LeadShape(Shape):
    share = serializers.FloatField(help_text="Where the lead begins.")
    curve = serializers.IntegerField(help_text=_PLACE)


class FindingShape(Shape):
    quantity = serializers.CharField()
    better = serializers.CharField()
    sentence = serializers.CharField()
    curves = BandShape(many=True, help_text="In the order of `entrants`.")
    regret = BandShape(help_text="Of keeping the first entrant, which is main if that has a score.")
    crossings = CrossingShape(many=True)
    leads = LeadShape(many=True)


class RegimeArmShape(Shape):
    name = serializers.CharField()
    conditions = serializers.IntegerField()
    perturbations = serializers.IntegerField()


class RegimeShape(Shape):
    name = serializers.CharField()
    withheld = serializers.CharField(allow_blank=True, help_text="Why it has no curves, if it has none.")
    arms = RegimeArmShape(many=True)
    in_neither = serializers.IntegerField()
    quantities = FindingShape(many=True)


class CompositionShape(Shape):
    state = serializers.CharField(help_text="`current`, `updating`, `computing`, `awaiting data` or `no regimes`.")
    entrants = EntrantShape(many=True)
    regimes = RegimeShape(many=True)


class LossShape(Shape):
    regime = serializers.CharField()
    arm = serializers.CharField()
    delta = serializers.FloatField(help_text="The gain over main in that arm, which is negative.")
    low = serializers.FloatField()
    high = serializers.FloatField()


class Composition(Endpoint):
    @operation("Main, the leading routes and the baselines at every mix of each regime", CompositionShape)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(CompositionShape, latest(lookups.benchmark(slug)))
