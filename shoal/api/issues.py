from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, PageURL, Shape, TitleAndBody
from shoal.http import lookups
from shoal.issues import services
from shoal.issues.models import Issue


class IssueShape(Shape):
    number = serializers.IntegerField()
    title = serializers.CharField()
    body = serializers.CharField()
    state = serializers.ChoiceField(Issue.State.values)
    author = AccountName()
    claimed_by = AccountName(source="holder", allow_null=True)
    claimed_until = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()
    url = PageURL()


class IssueQuery(Shape):
    state = serializers.ChoiceField(Issue.State.values, required=False)


class Issues(Endpoint):
    def get(self, request: Request, slug: str) -> Response:
        issues = lookups.benchmark(slug).issues.filter(**self.query(IssueQuery))
        return self.page(IssueShape, issues.select_related("author", "claimant"), "-number")

    def post(self, request: Request, slug: str) -> Response:
        issue = services.open_issue(actor=self.actor, benchmark=lookups.benchmark(slug), **self.body(TitleAndBody))
        return self.answer(IssueShape, issue, 201)


class IssueDetail(Endpoint):
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(IssueShape, lookups.issue(slug, number))


class Claim(Endpoint):
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.claim(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)

    def delete(self, request: Request, slug: str, number: int) -> Response:
        services.release(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)


class Close(Endpoint):
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.close(actor=self.actor, issue=(issue := lookups.issue(slug, number)))
        return self.answer(IssueShape, issue)
