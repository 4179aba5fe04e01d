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
    SearchByAuthor,
    Shape,
    TitleAndBody,
    WordingEdit,
)
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation, page_of
from shoal.apps.issues import services
from shoal.apps.issues.models import Issue
from shoal.board import search
from shoal.http import lookups


class IssueShape(Shape):
    number = serializers.IntegerField()
    title = serializers.CharField()
    body = serializers.CharField()
    state = serializers.ChoiceField(Issue.State.values)
    author = AccountName()
    claimed_by = AccountName(source="holder", allow_null=True)
    claimed_until = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()
    revision = serializers.CharField()
    url = PageURL()


class IssueQuery(SearchByAuthor):
    state = serializers.ChoiceField(Issue.State.values, required=False)


class Issues(Endpoint):
    @operation("Issues, newest first", page_of(IssueShape), query=IssueQuery)
    def get(self, request: Request, slug: str) -> Response:
        return self.page(IssueShape, search.issues(lookups.benchmark(slug), **self.query(IssueQuery)), "-number")

    @operation("Open an issue", {201: IssueShape}, body=TitleAndBody, once=ATOMIC)
    def post(self, request: Request, slug: str) -> Response:
        issue = services.open_issue(actor=self.actor, benchmark=lookups.benchmark(slug), **self.body(TitleAndBody))
        return self.answer(IssueShape, issue, 201)


class IssueDetail(Endpoint):
    @operation("An issue", IssueShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(IssueShape, lookups.issue(slug, number))

    @operation("Edit an issue", IssueShape, body=WordingEdit)
    def patch(self, request: Request, slug: str, number: int) -> Response:
        services.edit(actor=self.actor, issue=(issue := lookups.issue(slug, number)), **self.body(WordingEdit))
        return self.answer(IssueShape, issue)


class Comments(Endpoint):
    @operation("An issue's comments", page_of(CommentShape))
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.page(
            CommentShape, lookups.issue(slug, number).comments.select_related("author", "withdrawn_by"), "id"
        )

    @operation("Comment on an issue", {201: CommentShape}, body=Body, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        comment = services.comment(actor=self.actor, issue=lookups.issue(slug, number), **self.body(Body))
        return self.answer(CommentShape, comment, 201)


class CommentDetail(Endpoint):
    @operation("Correct a comment on an issue", CommentShape, body=CommentEdit)
    def patch(self, request: Request, slug: str, number: int, comment: int) -> Response:
        found = lookups.issue_comment(slug, number, comment)
        services.edit_comment(actor=self.actor, comment=found, **self.body(CommentEdit))
        return self.answer(CommentShape, found)

    @operation("Withdraw a comment on an issue, and erase its text", CommentShape)
    def delete(self, request: Request, slug: str, number: int, comment: int) -> Response:
        services.withdraw_comment(actor=self.actor, comment=(found := lookups.issue_comment(slug, number, comment)))
        return self.answer(CommentShape, found)


class Reopen(Endpoint):
    @operation("Open an issue again", IssueShape, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.reopen(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)


class Claim(Endpoint):
    @operation("Claim an issue, or renew your claim", IssueShape, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.claim(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)

    @operation("Release a claim", IssueShape)
    def delete(self, request: Request, slug: str, number: int) -> Response:
        services.release(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)


class Close(Endpoint):
    @operation("Close an issue", IssueShape, once=ATOMIC)
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.close(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)
