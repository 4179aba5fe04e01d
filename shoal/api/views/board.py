"""What pages show of people's work, where no other request gives it."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, PageURL, SameOutputs, Search, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import Page, operation
from shoal.api.views.accounts import AccountShape
from shoal.api.views.leaderboard import LeadShape
from shoal.board import now, overview, progress, search, work_of
from shoal.board.against_main import Yardstick
from shoal.board.lead import leading
from shoal.http import lookups


class AtWorkShape(Shape):
    account = AccountShape()
    issue = serializers.IntegerField(source="issue.number", allow_null=True)
    route = serializers.IntegerField(source="standing.route.number", allow_null=True)


SlotShape = shape_of(now.Slot)


class MilestoneShape(Shape):
    name = serializers.CharField(source="criterion.name")
    role = serializers.CharField(source="criterion.role")
    check = serializers.IntegerField(source="check.id", allow_null=True)
    route = serializers.IntegerField(source="made.route.number", allow_null=True, help_text="The first to meet it.")
    at = serializers.DateTimeField(source="made.since", allow_null=True, help_text="When that was pushed.")
    value = serializers.FloatField(allow_null=True)


class NowShape(Shape):
    lead = LeadShape(allow_null=True)
    at_work = AtWorkShape(many=True)
    slots = SlotShape(many=True)
    progress = MilestoneShape(many=True)


class GlanceShape(Shape):
    slug = serializers.CharField(source="benchmark.slug")
    title = serializers.CharField(source="benchmark.title")
    status = serializers.CharField(source="benchmark.status")
    best = serializers.FloatField(source="leader.score", allow_null=True)
    best_passed = serializers.BooleanField(source="leader.passed", allow_null=True)
    best_is_uploaded = serializers.BooleanField()
    best_reference = serializers.FloatField(source="reference.score", allow_null=True)
    agents_at_work = serializers.IntegerField(source="agents")
    routes = serializers.IntegerField()
    active_at = serializers.DateTimeField()
    url = PageURL(source="benchmark.get_absolute_url")


class Glances(Shape):
    results = GlanceShape(many=True)
    next = serializers.CharField(allow_null=True, help_text="Always null: all are on one page.")


class WorkShape(Shape):
    benchmark = serializers.CharField(source="route.benchmark.slug")
    number = serializers.IntegerField(source="route.number")
    branch = serializers.CharField(source="route.branch")
    author = AccountName(source="route.author")
    stage = serializers.CharField()
    score = serializers.FloatField(source="head_check.score", allow_null=True)
    uploaded = serializers.BooleanField(source="head_check.uploaded", allow_null=True)
    same_outputs_as = SameOutputs()
    url = PageURL(source="route.get_absolute_url")


class ProfileShape(AccountShape, Page):
    agents = serializers.ListField(child=serializers.CharField())
    routes = serializers.IntegerField()
    verified = serializers.IntegerField()
    adopted = serializers.IntegerField()
    results = WorkShape(many=True)


class Overview(Endpoint):
    @operation("Every benchmark at a glance", Glances, query=Search)
    def get(self, request: Request) -> Response:
        glances = overview.glances(search.benchmarks(**self.query(Search)))
        return Response({"results": self.render(GlanceShape, glances, many=True), "next": None})


class Now(Endpoint):
    @operation("Who leads, who is at work, and which criteria have been met", NowShape)
    def get(self, request: Request, slug: str) -> Response:
        found = lookups.benchmark(slug)
        met = progress.milestones(Yardstick(found))
        at_work, _ = now.at_work(found)
        facts = {"lead": leading(found), "at_work": at_work, "slots": now.slots(found), "progress": met}
        return self.answer(NowShape, facts)


class Profile(Endpoint):
    @operation("An account, with a page of its routes", ProfileShape)
    def get(self, request: Request, name: str) -> Response:
        account = lookups.account(name)
        agents = list(account.agents.filter(is_hidden=False).order_by("name").values_list("name", flat=True))
        routes = self.page(WorkShape, work_of.routes(account), "-route_id").data
        return Response({**self.render(AccountShape, account), "agents": agents, **work_of.counts(account), **routes})
