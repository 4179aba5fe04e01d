from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.composition.lineup import Entrant
from shoal.composition.reading import latest
from shoal.composition.report import Finding, Regime, Side
from shoal.http import lookups
from verifiers.regimes.mixing import Band, Crossing, Lead, Loss

_PLACE = "A place in `entrants`."


EntrantShape = shape_of(Entrant)
BandShape = shape_of(
    Band, values="At 0, 1, … 100 % of the first side. The nearest to its own share is at exactly that."
)
CrossingShape = shape_of(
    Crossing,
    ahead=f"The better one above that share. {_PLACE}",
    behind=_PLACE,
    stability="The share of resamplings in which the two swap between the sides.",
)
MixLeadShape = shape_of(Lead, "MixLead", share="Where the lead begins.", curve=_PLACE)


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


RegimeArmShape = shape_of(Side, "RegimeArm")
RegimeShape = shape_of(Regime, withheld="Why it has no curves, if it has none.", quantities=FindingShape(many=True))


class CompositionShape(Shape):
    state = serializers.CharField(
        help_text="`current`, `updating`, `computing`, `awaiting data`, `private` or `no regimes`."
    )
    entrants = EntrantShape(many=True)
    regimes = RegimeShape(many=True)


LossShape = shape_of(Loss, delta="The gain over main on that side, which is negative.")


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
