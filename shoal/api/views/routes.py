from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Confirmed, Endpoint, PageURL, SameOutputs, SearchByAuthor, Shape
from shoal.api.idempotency import REPEATABLE
from shoal.api.operations import operation, page_of
from shoal.api.views.checks import CheckShape, check_json, comparing
from shoal.api.views.composition import LossShape
from shoal.api.views.jobs import JobSummary
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.routes.models import Route, main_of
from shoal.board import search, standings
from shoal.board.models import Stage, Standing
from shoal.composition.reading import lost_regimes
from shoal.flow.disqualifying import disqualify, reinstate
from shoal.http import lookups


class RouteShape(Shape):
    # Made from the route's standing.
    number = serializers.IntegerField(source="route.number")
    branch = serializers.CharField(source="route.branch")
    head = serializers.CharField(source="route.head.sha")
    subject = serializers.CharField(source="route.head.subject")
    method = serializers.CharField(
        allow_blank=True, help_text="What it is an attempt at. Empty for the method at the top of the tree."
    )
    author = AccountName(source="route.author", allow_null=True)
    issue = serializers.IntegerField(source="route.issue_number", allow_null=True)
    state = serializers.ChoiceField(Route.State.values, source="route.state")
    stage = serializers.ChoiceField(Stage.values)
    started_from = serializers.IntegerField(source="route.origin_number", allow_null=True)
    conflicts = serializers.ListField(source="route.conflicts", child=serializers.CharField())
    disqualified = serializers.CharField(
        source="route.disqualified", allow_blank=True, help_text="The reason, if it is."
    )
    stands_as = serializers.IntegerField(
        source="route.stands_as.number",
        allow_null=True,
        help_text="Of a disqualified route: another that had the same work then, and was left standing.",
    )
    same_outputs_as = SameOutputs()
    after_reveal = serializers.BooleanField(help_text="Whether its result was made after the sealed part was revealed.")
    confirmation = Confirmed()
    confirmation_note = serializers.CharField(allow_blank=True, help_text="That answer in words, with what to do next.")
    job = JobSummary(allow_null=True)
    check = serializers.SerializerMethodField()
    created_at = serializers.DateTimeField(source="route.created_at")
    pushed_at = serializers.DateTimeField(source="route.pushed_at")
    url = PageURL(source="route.get_absolute_url")

    @extend_schema_field(CheckShape(allow_null=True))
    def get_check(self, standing: Standing) -> dict[str, Any] | None:
        if standing.head_check is None:
            return None
        # Routes with one tree share a check, and may be different people's.
        check = check_json(standing.head_check, standing.route.head.sha, self.context)
        return check | {"same_outputs_as": standing.same_outputs_as}


class RouteQuery(SearchByAuthor):
    branch = serializers.CharField(source="route__branch", required=False, trim_whitespace=False)
    issue = serializers.IntegerField(source="route__issue__number", min_value=0, max_value=2**31, required=False)
    state = serializers.ChoiceField(Route.State.values, source="route__state", required=False)
    stage = serializers.ChoiceField(Stage.values, required=False)
    method = serializers.CharField(required=False, allow_blank=True)
    passing = serializers.BooleanField(required=False)
    closed = serializers.BooleanField(source="is_closed", required=False, help_text="Whether its branch was deleted.")
    proposed = serializers.BooleanField(required=False, help_text="Whether it has an open pull request.")


class Routes(Endpoint):
    @operation("Routes, newest first", page_of(RouteShape), query=RouteQuery)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        asked = self.query(RouteQuery)
        rows = search.routes(benchmark, q=asked.pop("q"), author=asked.pop("author"))
        if "proposed" in asked:
            rows = search.proposed(rows, asked.pop("proposed"))
        rows = rows.filter(**asked)
        return self.page(
            RouteShape,
            standings.whole(rows),
            "-route_id",
            lambda page: comparing(benchmark, (s.head_check for s in page)),
        )


class RouteDetailShape(RouteShape):
    lost_regimes = serializers.SerializerMethodField(help_text="Where it is behind main, if it is ahead overall.")

    @extend_schema_field(LossShape(many=True))
    def get_lost_regimes(self, standing: Standing) -> list[dict[str, Any]]:
        return [loss.model_dump() for loss in lost_regimes(standing.route.benchmark, standing.head_check)]


class RouteDetail(Endpoint):
    @operation("A route, with its head's job and check", RouteDetailShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        route = lookups.route(slug, number)
        return self.answer(RouteDetailShape, route.standing, **comparing(route.benchmark, [route.standing.head_check]))


class Reason(Shape):
    reason = serializers.CharField(help_text="It is public.")


class Disqualification(Endpoint):
    @operation("Disqualify a route", {204: None}, body=Reason, once=REPEATABLE)
    def post(self, request: Request, slug: str, number: int) -> Response:
        route = lookups.route(slug, number)
        require_maintainer(self.actor, route.benchmark, "disqualify routes")
        disqualify(actor=self.actor, route=route, **self.body(Reason))
        return Response(status=204)

    @operation("Reinstate a route", {204: None})
    def delete(self, request: Request, slug: str, number: int) -> Response:
        reinstate(actor=self.actor, route=lookups.route(slug, number))
        return Response(status=204)


class Main(Endpoint):
    @operation("Main, in the shape of a route", RouteShape)
    def get(self, request: Request, slug: str) -> Response:
        benchmark = lookups.benchmark(slug)
        main = standings.whole(standings.listed(benchmark)).get(route=main_of(benchmark))
        return self.answer(RouteShape, main, **comparing(benchmark, [main.head_check]))
