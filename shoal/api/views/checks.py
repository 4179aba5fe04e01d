from collections.abc import Iterable
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, SameOutputs, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation, page_of
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks import services
from shoal.apps.checks.models import Check, Verdict
from shoal.apps.checks.provenance import credited_for
from shoal.apps.jobs.models import Fault
from shoal.board.against_main import Yardstick
from shoal.board.withdrawn import why_not_standing
from shoal.flow.running import try_check_again
from shoal.http import lookups
from shoal.http.links import absolute
from verifiers.results.check import CriterionResult, Interval, VerifierId
from verifiers.results.compare import Comparison, caveat


def comparing(benchmark: Benchmark, checks: Iterable[Check | None]) -> dict[str, Any]:
    """The context in which `check_json` shows these checks."""
    yardstick = Yardstick(benchmark)
    shown = [check for check in checks if check]
    return {"yardstick": yardstick, "versus": yardstick.versus_each(shown), "firsts": credited_for(shown)}


def check_json(check: Check, commit: str, context: dict[str, Any]) -> dict[str, Any]:
    """`commit` is the one that was asked about. Any commit with the check's tree has the same check."""
    versus, first = context["versus"][check.id], context["firsts"].get(check.id)
    return {
        "id": check.id,
        **context["yardstick"].result(check).model_dump(mode="json"),
        "caveat": "" if check.score is None else caveat(check.result.interval),
        "commit": commit,
        "versus_main": versus.model_dump() if versus else None,
        "method": check.method,
        "tree": check.tree,
        "outputs": check.outputs,
        "job": check.job_id,
        "fault": check.fault or None,
        "sandboxed": check.sandboxed,
        "uploaded": check.uploaded,
        "tries": check.tries,
        "same_outputs_as": first.number if first else None,
        "created_at": serializers.DateTimeField().to_representation(check.created_at),
        "url": absolute(context["request"], check.get_absolute_url()),
    }


CriterionResultShape = shape_of(CriterionResult, met="Null without a bound, or while main's is unknown.")
VerifierIdShape = shape_of(VerifierId)
ComparisonShape = shape_of(
    Comparison,
    delta="The gain over main, positive when it is better.",
    low="With `high`, it spans 95 % of the resampled gains.",
)
IntervalShape = shape_of(Interval, low="With `high`, it spans 95 % of the scores of resampled units.")


def _quantities() -> serializers.DictField:
    return serializers.DictField(child=serializers.FloatField())


class CheckShape(Shape):
    # These fields describe what `check_json` gives.
    id = serializers.IntegerField()
    verdict = serializers.ChoiceField(Verdict.values)
    score = serializers.FloatField(allow_null=True)
    interval = IntervalShape(allow_null=True)
    caveat = serializers.CharField(allow_blank=True, help_text="Says so if no interval exists, or it is too narrow.")
    quantities = _quantities()
    rescaled = _quantities()
    groups = serializers.DictField(child=serializers.DictField(child=_quantities()))
    criteria = CriterionResultShape(many=True)
    problems = serializers.ListField(child=serializers.CharField())
    warnings = serializers.ListField(child=serializers.CharField())
    pass_confirmed = serializers.BooleanField(allow_null=True, help_text="Whether a pass held on the sealed part.")
    seeds = serializers.IntegerField(help_text="How many runs its figures are the mean of.")
    tries = serializers.IntegerField(allow_null=True, help_text="Its author's and their agents', up to this one.")
    verifier = VerifierIdShape()
    commit = serializers.CharField()
    versus_main = ComparisonShape(allow_null=True, help_text="The same method on main, or else main's best.")
    method = serializers.CharField(allow_blank=True)
    tree = serializers.CharField(help_text="The id of the files that its job saw.")
    outputs = serializers.DictField(child=serializers.CharField(), help_text="Each output's digest, by name.")
    job = serializers.IntegerField()
    fault = serializers.ChoiceField(Fault.values, allow_null=True)
    sandboxed = serializers.BooleanField()
    uploaded = serializers.BooleanField()
    same_outputs_as = SameOutputs()
    created_at = serializers.DateTimeField()
    url = serializers.CharField()

    def to_representation(self, check: Check) -> dict[str, Any]:
        return check_json(check, check.job.commit.sha, self.context)


class CheckQuery(Shape):
    route = serializers.IntegerField(source="job__links__route__number", min_value=0, max_value=2**31, required=False)


class UnitsShape(Shape):
    perturbations = serializers.ListField(child=serializers.CharField(), help_text="Of each condition.")
    groups = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    values = serializers.DictField(child=serializers.ListField(child=serializers.FloatField()))
    bounds = serializers.DictField(child=_quantities(), help_text="Each metric's `worst` and `best`.")


class Queued(Shape):
    detail = serializers.CharField()
    code = serializers.ChoiceField(["queued"])


class HiddenShape(Shape):
    units = UnitsShape(allow_null=True)
    scorer_output = serializers.CharField()
    flags = serializers.ListField(
        source="of.flags", child=serializers.CharField(), help_text="Signs of copied answers."
    )


class Checks(Endpoint):
    @operation("Checks, newest first", page_of(CheckShape), query=CheckQuery)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        checks = lookups.checks(benchmark, **self.query(CheckQuery)).select_related("job__commit").distinct()
        return self.page(CheckShape, checks, "-id", lambda page: comparing(benchmark, page))


class CheckDetailShape(CheckShape):
    off_board = serializers.ChoiceField(
        ["disqualified", "withdrawn", "superseded"], allow_null=True, help_text="Why no route stands on this result."
    )

    def to_representation(self, check: Check) -> dict[str, Any]:
        return super().to_representation(check) | {"off_board": why[0] if (why := why_not_standing(check)) else None}


class CheckDetail(Endpoint):
    @operation("A check", CheckDetailShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        check = lookups.check(slug, number)
        return self.answer(CheckDetailShape, check, **comparing(check.benchmark, [check]))


class Hidden(Endpoint):
    @operation("Per-unit scores, flags and the scorer's output, for maintainers", HiddenShape, private=True)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(HiddenShape, services.hidden_detail(actor=self.actor, check=lookups.check(slug, number)))


class Retry(Endpoint):
    @operation("Try a check that ended in an error again", {202: Queued}, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        try_check_again(actor=self.actor, check=lookups.check(slug, number))
        return Response({"detail": "The check is queued again.", "code": "queued"}, status=202)
