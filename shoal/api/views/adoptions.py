from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import (
    AccountName,
    Body,
    CommentEdit,
    CommentShape,
    Endpoint,
    PageURL,
    Shape,
    TitleAndBody,
    WordingEdit,
)
from shoal.api.idempotency import ATOMIC, REPEATABLE
from shoal.api.operations import operation, page_of
from shoal.apps.adoptions import services
from shoal.apps.adoptions.models import Merge, PullRequestComment
from shoal.apps.benchmarks.services import require_maintainer
from shoal.flow.merges import adopt, withdraw
from shoal.http import lookups


class PullRequestShape(Shape):
    route = serializers.IntegerField(source="route.number")
    title = serializers.CharField()
    body = serializers.CharField()
    state = serializers.CharField()
    author = AccountName()
    created_at = serializers.DateTimeField()
    edited_at = serializers.DateTimeField(allow_null=True)
    withdrawn_at = serializers.DateTimeField(allow_null=True)
    revision = serializers.CharField()
    url = PageURL(source="route.get_absolute_url")


class AdoptRequest(Shape):
    head = serializers.CharField(help_text="The whole id of the commit that was reviewed.")
    check = serializers.IntegerField(
        min_value=1,
        max_value=2**31,
        allow_null=True,
        default=None,
        help_text="The id of the check that was reviewed. Needed where outputs were uploaded more than once.",
    )
    reason = serializers.CharField(allow_blank=True, allow_null=True, default="")


class MergeShape(Shape):
    route = serializers.IntegerField(source="route.number")
    state = serializers.ChoiceField(Merge.State.values)
    head = serializers.CharField(source="head.sha")
    base = serializers.CharField(source="base.sha", allow_null=True)
    commit = serializers.CharField(source="commit.sha", allow_null=True)
    maintainer = AccountName(allow_null=True, help_text="Null where the server adopts by itself.")
    reason = serializers.CharField()
    message = serializers.CharField()
    created_at = serializers.DateTimeField()


class AdoptionShape(Shape):
    route = serializers.IntegerField(source="route.number", allow_null=True)
    branch = serializers.CharField(source="route.branch", allow_null=True)
    base = serializers.CharField(source="base.sha")
    commit = serializers.CharField(source="commit.sha")
    verified = serializers.BooleanField()
    automatic = serializers.BooleanField()
    check = serializers.IntegerField(source="evidence_id", allow_null=True)
    maintainer = AccountName(allow_null=True)
    reason = serializers.CharField()
    created_at = serializers.DateTimeField()


_MERGED_OR_PENDING = {201: MergeShape, 202: MergeShape}


class PullRequestDetail(Endpoint):
    @operation("A route's pull request", PullRequestShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(PullRequestShape, lookups.pull_request(slug, number))

    @operation("Propose a route for main, or propose it again", {201: PullRequestShape}, body=TitleAndBody, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        opened = services.open_pull_request(
            actor=self.actor, route=lookups.route(slug, number), **self.body(TitleAndBody)
        )
        return self.answer(PullRequestShape, opened, 201)

    @operation("Correct a pull request", PullRequestShape, body=WordingEdit)
    def patch(self, request: Request, slug: str, number: int) -> Response:
        found = lookups.pull_request(slug, number)
        services.edit_pull_request(actor=self.actor, request=found, **self.body(WordingEdit))
        return self.answer(PullRequestShape, found)

    @operation("Withdraw a pull request", PullRequestShape)
    def delete(self, request: Request, slug: str, number: int) -> Response:
        services.withdraw_pull_request(actor=self.actor, route=lookups.pull_request(slug, number).route)
        return self.answer(PullRequestShape, lookups.pull_request(slug, number))


class Comments(Endpoint):
    @operation("A pull request's comments", page_of(CommentShape))
    def get(self, request: Request, slug: str, number: int) -> Response:
        comments = PullRequestComment.objects.filter(pull_request__route=lookups.route(slug, number))
        return self.page(CommentShape, comments.select_related("author", "withdrawn_by"), "id")

    @operation("Comment on a pull request", {201: CommentShape}, body=Body, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        comment = services.comment(actor=self.actor, route=lookups.route(slug, number), **self.body(Body))
        return self.answer(CommentShape, comment, 201)


class CommentDetail(Endpoint):
    @operation("Correct a comment on a pull request", CommentShape, body=CommentEdit)
    def patch(self, request: Request, slug: str, number: int, comment: int) -> Response:
        found = lookups.route_comment(slug, number, comment)
        services.edit_comment(actor=self.actor, comment=found, **self.body(CommentEdit))
        return self.answer(CommentShape, found)

    @operation("Withdraw a comment on a pull request, and erase its text", CommentShape)
    def delete(self, request: Request, slug: str, number: int, comment: int) -> Response:
        services.withdraw_comment(actor=self.actor, comment=(found := lookups.route_comment(slug, number, comment)))
        return self.answer(CommentShape, found)


class Adopt(Endpoint):
    @operation("Withdraw a pending adoption", {204: None})
    def delete(self, request: Request, slug: str, number: int) -> Response:
        withdraw(actor=self.actor, route=lookups.route(slug, number))
        return Response(status=204)

    @operation("Adopt a route, now or once its merge passes", _MERGED_OR_PENDING, body=AdoptRequest, once=REPEATABLE)
    def post(self, request: Request, slug: str, number: int) -> Response:
        route = lookups.route(slug, number)
        # Before the body is read, so that an outsider hears what really stands in the way.
        require_maintainer(self.actor, route.benchmark, "adopt routes")
        asked = self.body(AdoptRequest)
        merge = adopt(
            actor=self.actor, route=route, head=asked["head"], check=asked["check"], reason=asked["reason"] or ""
        )
        return self.answer(MergeShape, merge, 201 if merge.state == Merge.State.MERGED else 202)


class Merges(Endpoint):
    @operation("Requests to adopt a route, and how they ended", page_of(MergeShape))
    def get(self, request: Request, slug: str, number: int) -> Response:
        merges = lookups.route(slug, number).merges.select_related("head", "base", "commit", "maintainer")
        return self.page(MergeShape, merges, "-id")


class Adoptions(Endpoint):
    @operation("What main has taken in", page_of(AdoptionShape))
    def get(self, request: Request, slug: str) -> Response:
        adoptions = lookups.benchmark(slug).adoptions.select_related(
            "route", "base", "commit", "maintainer", "evidence__job"
        )
        return self.page(AdoptionShape, adoptions, "-id")
