from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.operations import operation
from shoal.composition.reading import latest
from shoal.composition.report import Finding
from shoal.http import lookups

_PLACE = "A place in `entrants`."


class EntrantShape(Shape):
    kind = serializers.ChoiceField(["main", "route", "baseline"])
    name = serializers.CharField()
    route = serializers.IntegerField(allow_null=True)
    check = serializers.IntegerField(allow_null=True)
    uploaded = serializers.BooleanField()
    failed = serializers.BooleanField()


class BandShape(Shape):
    values = serializers.ListField(
        child=serializers.FloatField(),
        help_text="At 0, 1, … 100 % of the first side. The nearest to its own share is at exactly that.",
    )
    low = serializers.ListField(child=serializers.FloatField())
    high = serializers.ListField(child=serializers.FloatField())


class CrossingShape(Shape):
    share = serializers.FloatField()
    value = serializers.FloatField()
    ahead = serializers.IntegerField(help_text=f"The better one above that share. {_PLACE}")
    behind = serializers.IntegerField(help_text=_PLACE)
    stability = serializers.FloatField(help_text="The share of resamplings in which the two swap between the sides.")


class MixLeadShape(Shape):
    share = serializers.FloatField(help_text="Where the lead begins.")
    curve = serializers.IntegerField(help_text=_PLACE)


class FindingShape(Shape):
    quantity = serializers.CharField()
    better = serializers.CharField()
    sentence = serializers.CharField()
    curves = BandShape(many=True, help_text="In the order of `entrants`.")
    regret = BandShape(help_text="Of keeping the first entrant, which is main if that has a score.")
    crossings = CrossingShape(many=True)
    leads = MixLeadShape(many=True)
    best = serializers.SerializerMethodField(help_text=f"At the `mix` that was asked for. {_PLACE}")

    def get_best(self, finding: Finding) -> int | None:
        return None if self.context["mix"] is None else finding.best_at(self.context["mix"])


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
    delta = serializers.FloatField(help_text="The gain over main on that side, which is negative.")
    low = serializers.FloatField()
    high = serializers.FloatField()


class CompositionQuery(Shape):
    regime = serializers.CharField(default="", trim_whitespace=False)
    quantity = serializers.CharField(default="")
    mix = serializers.IntegerField(min_value=0, max_value=100, default=None, help_text="Per cent of the first side.")


class Composition(Endpoint):
    @operation("Main, the best routes and the baselines at every mix", CompositionShape, query=CompositionQuery)
    def get(self, request: Request, slug: str) -> Response:
        asked = self.query(CompositionQuery)
        found = latest(lookups.benchmark(slug)).narrowed(asked["regime"], asked["quantity"])
        return self.answer(CompositionShape, found, mix=asked["mix"])
