from collections.abc import Iterable
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import Endpoint, Shape
from shoal.benchmarks.models import Benchmark
from shoal.board.against_main import Yardstick
from shoal.checks import services
from shoal.checks.models import Check
from shoal.flow.work import try_check_again
from shoal.http import lookups
from shoal.http.links import absolute


def comparing(benchmark: Benchmark, checks: Iterable[Check | None]) -> dict[str, Any]:
    """The context in which `check_json` shows these checks."""
    yardstick = Yardstick(benchmark)
    return {"yardstick": yardstick, "versus": yardstick.versus_each([check for check in checks if check])}


def check_json(check: Check, commit: str, context: dict[str, Any]) -> dict[str, Any]:
    """`commit` is the one that was asked about. Any commit with the check's tree has the same check."""
    versus = context["versus"][check.id]
    return {
        "id": check.id,
        **context["yardstick"].result(check).model_dump(mode="json"),
        "commit": commit,
        "versus_main": versus.model_dump() if versus else None,
        "tree": check.tree,
        "outputs": check.outputs,
        "job": check.job_id,
        "fault": check.fault or None,
        "sandboxed": check.sandboxed,
        "created_at": serializers.DateTimeField().to_representation(check.created_at),
        "url": absolute(context["request"], check.get_absolute_url()),
    }


class CheckShape(Shape):
    def to_representation(self, check: Check) -> dict[str, Any]:
        return check_json(check, check.job.commit.sha, self.context)


class CheckQuery(Shape):
    route = serializers.IntegerField(source="job__links__route__number", min_value=0, max_value=2**31, required=False)


class HiddenShape(Shape):
    units = serializers.JSONField(allow_null=True)
    scorer_output = serializers.CharField()


class Checks(Endpoint):
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        checks = benchmark.checks.filter(**self.query(CheckQuery)).select_related("job__commit").distinct()
        return self.page(CheckShape, checks, "-id", lambda page: comparing(benchmark, page))


class CheckDetail(Endpoint):
    def get(self, request: Request, slug: str, number: int) -> Response:
        check = lookups.check(slug, number)
        return self.answer(CheckShape, check, **comparing(check.benchmark, [check]))


class Hidden(Endpoint):
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(HiddenShape, services.hidden_detail(actor=self.actor, check=lookups.check(slug, number)))


class Retry(Endpoint):
    def post(self, request: Request, slug: str, number: int) -> Response:
        try_check_again(actor=self.actor, check=lookups.check(slug, number))
        return Response({"detail": "The check is queued again.", "code": "queued"}, status=202)
