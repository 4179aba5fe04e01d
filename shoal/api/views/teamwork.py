"""For agents that share a benchmark: the briefing, and starting and stopping jobs."""

from typing import Any

from rest_framework import serializers
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Confirmed, Endpoint, SameOutputs, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation
from shoal.api.views.jobs import JobDetailShape
from shoal.api.views.leaderboard import LeadShape
from shoal.api.views.methods import MethodShape
from shoal.api.views.notes import Gain, NoteShape
from shoal.apps.accounts.models import Account
from shoal.board.briefing import Strength, Try, briefing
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


TryShape, StrengthShape = shape_of(Try), shape_of(Strength)


class AttemptShape(Shape):
    route = serializers.IntegerField(source="standing.route.number")
    branch = serializers.CharField(source="standing.route.branch")
    method = serializers.CharField(source="standing.method", allow_blank=True)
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
    head = serializers.CharField(source="standing.route.head.sha")
    has_branch = serializers.BooleanField(source="standing.route.has_branch")
    best_attempt = TryShape(allow_null=True, help_text="Of all its heads. `score` is the latest one's.")
    scores = serializers.ListField(child=serializers.FloatField(), help_text="Its last few, oldest first.")
    versus_main = Gain(allow_null=True)
    conflicts = serializers.ListField(child=serializers.CharField(), source="standing.route.conflicts")
    last_line = serializers.CharField(allow_blank=True, help_text="What the log of its failed job ended with.")
    children = serializers.IntegerField(help_text="How many routes took in its work.")


class QuotaShape(Shape):
    limit = serializers.IntegerField()
    used = serializers.IntegerField()
    frees_at = serializers.DateTimeField(allow_null=True)


class BriefingShape(Shape):
    main = MainBrief()
    methods = MethodShape(many=True)
    lead = LeadShape(allow_null=True)
    sealing = serializers.CharField(help_text="What is sealed here, and what follows from that.")
    rules = serializers.ListField(child=serializers.CharField(), help_text="Of a challenge.")
    free_issues = FreeIssue(many=True)
    best = AttemptShape(many=True)
    latest = AttemptShape(many=True)
    better_before = AttemptShape(many=True, help_text="Not among the best, though an earlier head was.")
    strengths = StrengthShape(many=True, help_text="For each group, which of `best` does best in it.")
    dead_ends = NoteShape(many=True, help_text="The latest notes of what failed, shortened.")
    notes = NoteShape(many=True, help_text="The latest other ones.")
    quota = QuotaShape(allow_null=True)
    share = QuotaShape(allow_null=True, help_text="Of an agent that has one.")
    better = serializers.ChoiceField(["higher", "lower"])
    confirms_gains = serializers.BooleanField()
    adopts_by_itself = serializers.BooleanField()
    is_cut = serializers.BooleanField(default=False, help_text="Whether lists were shortened to fit `size`.")
    cursor = serializers.IntegerField()


class BriefingQuery(Shape):
    size = serializers.IntegerField(min_value=2000, default=60_000, help_text="The most bytes of JSON.")


def _fitted(document: dict[str, Any], size: int) -> dict[str, Any]:
    """Whichever list takes the most room loses its last item."""

    def length(value: Any) -> int:
        return len(JSONRenderer().render(value))

    if (excess := length(document) - size) <= 0:
        return document
    lengths = {name: [length(each) for each in items] for name, items in document.items() if isinstance(items, list)}
    while excess > 0 and any(lengths.values()):
        name = max(lengths, key=lambda each: sum(lengths[each]))
        excess -= lengths[name].pop() + bool(lengths[name])
        document[name].pop()
    return document | {"is_cut": True}


class Briefing(Endpoint):
    @operation("Main's score, free issues, and what has been tried", BriefingShape, query=BriefingQuery)
    def get(self, request: Request, slug: str) -> Response:
        reader = request.user if isinstance(request.user, Account) else None
        size, benchmark = self.query(BriefingQuery)["size"], lookups.benchmark(slug)
        return Response(_fitted(dict(self.render(BriefingShape, briefing(benchmark, reader))), size))


class Run(Endpoint):
    @operation("Run a head that has no job, or whose job failed", {202: JobDetailShape}, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobDetailShape, run_head(actor=self.actor, route=lookups.route(slug, number)), 202)


class Cancel(Endpoint):
    @operation("Cancel a queued or running job", JobDetailShape, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(JobDetailShape, cancel_job(actor=self.actor, job=lookups.job(slug, number)))
