from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from shoal.api.base import MAX_PAGE_SIZE, PAGE_SIZE, AccountName, Confirmed, Endpoint, SameOutputs, Shape
from shoal.api.operations import operation, page_of
from shoal.api.views.checks import IntervalShape
from shoal.board import leaderboard
from shoal.board.table import Table
from shoal.http import lookups
from shoal.http.links import absolute


class LeaderboardQuery(Shape):
    cursor = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
    offset = serializers.IntegerField(min_value=0, max_value=2**31, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=PAGE_SIZE)
    group = serializers.CharField(
        default="", trim_whitespace=False, help_text="COLUMN=NAME. Scores, intervals, places and ties are then its own."
    )
    sort = serializers.CharField(default="", trim_whitespace=False, help_text="A quantity. By default, the score.")
    first = serializers.ChoiceField(["higher", "lower"], required=False, help_text="By default, the good values.")
    by = serializers.ChoiceField(
        ["route", "method", "main"],
        required=False,
        help_text="`method` gives each one's best, and `main` as main holds it.",
    )


class LeadShape(Shape):
    verdict = serializers.ChoiceField(
        ["real", "unconfirmed", "tie", "behind", "failed", "unknown", "alone"],
        help_text="`real` if the leader has passed, is better than every rival by more than the noise, "
        "and is confirmed if a part is sealed.",
    )
    leader = serializers.IntegerField(source="leader.route.number", help_text="A route's number. Main is 0.")
    rival = serializers.IntegerField(
        source="rival.route.number", allow_null=True, help_text="The best one that ties, or else the runner-up."
    )
    gain = serializers.FloatField(allow_null=True)
    sentence = serializers.CharField()


class RowShape(Shape):
    kind = serializers.ChoiceField(["route", "main", "reference"])
    name = serializers.CharField()
    method = serializers.CharField(allow_null=True, allow_blank=True)
    score = serializers.FloatField(allow_null=True)
    interval = IntervalShape(allow_null=True)
    to_ceiling = serializers.FloatField(
        allow_null=True, help_text="The score's share of the way from the best baseline (0) to the ceiling (1)."
    )
    rank = serializers.IntegerField(allow_null=True, help_text="The place among routes. Equal scores share one.")
    leads = serializers.BooleanField()
    tied = serializers.BooleanField(allow_null=True, help_text="With the leader, by a paired comparison.")
    quantities = serializers.DictField(child=serializers.FloatField())
    rescaled = serializers.DictField(child=serializers.FloatField())
    groups = serializers.DictField()
    control = serializers.BooleanField()
    recomputed = serializers.BooleanField()
    note = serializers.CharField()
    route = serializers.SerializerMethodField()
    author = AccountName(source="standing.route.author", allow_null=True)
    uploaded = serializers.BooleanField()
    same_outputs_as = SameOutputs(source="standing.same_outputs_as")
    owner = AccountName(allow_null=True)
    attempts = serializers.IntegerField(allow_null=True)
    tries = serializers.IntegerField(
        source="standing.head_check.tries", allow_null=True, help_text="Its owner's, up to this one."
    )
    confirmation = Confirmed(source="standing.confirmation")
    check = serializers.IntegerField(source="standing.head_check_id", allow_null=True)
    verdict = serializers.CharField(source="standing.head_check.verdict", allow_null=True)
    since = serializers.DateTimeField(source="standing.since", allow_null=True, help_text="When it was first pushed.")
    after_reveal = serializers.BooleanField(source="standing.after_reveal", allow_null=True)
    disqualified = serializers.BooleanField(
        source="standing.holds_disqualified", allow_null=True, help_text="Main may hold a disqualified route's result."
    )
    url = serializers.SerializerMethodField()

    def get_route(self, row: leaderboard.Row) -> int | None:
        return row.standing.route.number if row.standing and row.kind == "route" else None

    def get_url(self, row: leaderboard.Row) -> str | None:
        if row.standing:
            return absolute(self.context["request"], row.standing.route.get_absolute_url())
        return row.url or None


class Leaderboard(Endpoint):
    @operation("Routes, main and references, best first", page_of(RowShape), query=LeaderboardQuery)
    def get(self, request: Request, slug: str) -> Response:
        asked = self.query(LeaderboardQuery)
        cursor, offset, limit = map(asked.pop, ("cursor", "offset", "limit"))
        start = cursor or offset
        rows = Table.asked(lookups.benchmark(slug), **asked).rows(start, start + limit + 1)
        following = replace_query_param(absolute(request, request.get_full_path()), "cursor", start + limit)
        results = self.render(RowShape, rows[:limit], many=True)
        return Response({"results": results, "next": following if len(rows) > limit else None})
