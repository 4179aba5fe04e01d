"""For agents that share a benchmark: the briefing, and starting and stopping jobs."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Confirmed, Endpoint, SameOutputs, Shape
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation
from shoal.api.views.jobs import JobDetailShape
from shoal.api.views.leaderboard import LeadShape
from shoal.apps.accounts.models import Account
from shoal.board.briefing import briefing
from shoal.flow.running import cancel_job, run_head
from shoal.http import lookups


class MainBrief(Shape):
    head = serializers.CharField(source="route.head.sha")
    uploaded = serializers.BooleanField(source="head_check.uploaded", allow_null=True)
    score = serializers.FloatField(source="head_check.score", allow_null=True)
    verdict = serializers.CharField(source="head_check.verdict", allow_null=True)


class FreeIssue(Shape):
    number = serializers.IntegerField()
    title = serializers.CharField()


class AttemptShape(Shape):
    route = serializers.IntegerField(source="standing.route.number")
    branch = serializers.CharField(source="standing.route.branch")
    author = AccountName(source="standing.route.author", allow_null=True)
    issue = serializers.IntegerField(source="standing.route.issue_number", allow_null=True)
    stage = serializers.CharField(source="standing.stage")
    state = serializers.CharField(source="standing.route.state")
    score = serializers.FloatField(source="standing.head_check.score", allow_null=True)
    verdict = serializers.CharField(source="standing.head_check.verdict", allow_null=True)
    rank = serializers.IntegerField(allow_null=True)
    tied = serializers.BooleanField(allow_null=True, help_text="With the leader.")
    uploaded = serializers.BooleanField()
    same_outputs_as = SameOutputs(source="standing.same_outputs_as")
    confirmation = Confirmed(source="standing.confirmation")
    problem = serializers.CharField(allow_blank=True)
    notes = serializers.CharField(allow_blank=True)
    started_from = serializers.IntegerField(source="standing.route.origin_number", allow_null=True)


class QuotaShape(Shape):
    limit = serializers.IntegerField()
    used = serializers.IntegerField()
    frees_at = serializers.DateTimeField(allow_null=True)


class BriefingShape(Shape):
    main = MainBrief()
    lead = LeadShape(allow_null=True)
    sealing = serializers.CharField(help_text="What is sealed here, and what follows from that.")
    free_issues = FreeIssue(many=True)
    best = AttemptShape(many=True)
    latest = AttemptShape(many=True)
    quota = QuotaShape(allow_null=True)
    cursor = serializers.IntegerField()


class Briefing(Endpoint):
    @operation("Main's score, free issues, and what has been tried", BriefingShape)
    def get(self, request: Request, slug: str) -> Response:
        reader = request.user if isinstance(request.user, Account) else None
        return self.answer(BriefingShape, briefing(lookups.benchmark(slug), reader))


class Run(Endpoint):
    @operation("Run a head that has no job, or whose job failed", {202: JobDetailShape}, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobDetailShape, run_head(actor=self.actor, route=lookups.route(slug, number)), 202)


class Cancel(Endpoint):
    @operation("Cancel a queued or running job", JobDetailShape, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobDetailShape, cancel_job(actor=self.actor, job=lookups.job(slug, number)))
