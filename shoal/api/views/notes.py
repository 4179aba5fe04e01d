from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Body, Endpoint, Finite, OrNull, PageURL, SearchByAuthor, Shape
from shoal.api.idempotency import ATOMIC
from shoal.api.operations import operation, page_of
from shoal.apps.notes import services
from shoal.apps.notes.models import Outcome
from shoal.apps.search.models import Kind
from shoal.board import finding
from shoal.http import lookups
from shoal.http.links import absolute


class Gain(Shape):
    verdict = serializers.ChoiceField(["better", "tie", "worse"])
    delta = Finite()
    low = Finite()
    high = Finite()


class Holdout(Shape):
    seed = serializers.IntegerField(min_value=0, max_value=2**63 - 1)
    score = Finite()
    main_score = Finite(allow_null=True, default=None)
    main_commit = serializers.RegexField("^[0-9a-f]{40}$", allow_null=True, default=None)
    versus_main = Gain(allow_null=True, default=None)


class NewNote(Body):
    route = serializers.IntegerField(min_value=1, max_value=2**31, allow_null=True, default=None)
    outcome = OrNull(Outcome.values, default=None)
    holdout = Holdout(allow_null=True, default=None, help_text="Self-reported. The server has not recomputed it.")


class NoteShape(Shape):
    id = serializers.IntegerField()
    author = AccountName()
    body = serializers.CharField(allow_blank=True, help_text="Empty once it is withdrawn.")
    route = serializers.IntegerField(source="route.number", allow_null=True)
    outcome = OrNull(Outcome.values)
    holdout = Holdout(allow_null=True, help_text="Self-reported. The server has not recomputed it.")
    created_at = serializers.DateTimeField()
    withdrawn_at = serializers.DateTimeField(allow_null=True)
    url = PageURL()


class NoteQuery(SearchByAuthor):
    outcome = serializers.ChoiceField(Outcome.values, required=False)


class Notes(Endpoint):
    @operation("Notes, newest first", page_of(NoteShape), query=NoteQuery)
    def get(self, request: Request, slug: str) -> Response:
        return self.page(NoteShape, finding.notes_of(lookups.benchmark(slug), **self.query(NoteQuery)), "-id")

    @operation("Say what you tried, and what came of it", {201: NoteShape}, body=NewNote, once=ATOMIC)
    def post(self, request: Request, slug: str) -> Response:
        actor, benchmark, asked = self.actor, lookups.benchmark(slug), self.body(NewNote)
        asked["route"] = asked["route"] and lookups.route(slug, asked["route"])
        return self.answer(NoteShape, services.add_note(actor=actor, benchmark=benchmark, **asked), 201)


class NoteDetail(Endpoint):
    @operation("A note", NoteShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(NoteShape, lookups.note(slug, number))

    @operation("Withdraw a note, and erase its text", NoteShape)
    def delete(self, request: Request, slug: str, number: int) -> Response:
        services.withdraw(actor=self.actor, note=(note := lookups.note(slug, number)))
        return self.answer(NoteShape, note)


class FoundShape(Shape):
    kind = serializers.ChoiceField(Kind.values, source="passage.kind")
    author = AccountName(source="passage.author", allow_null=True)
    route = serializers.IntegerField(source="passage.route", allow_null=True)
    issue = serializers.IntegerField(source="passage.issue", allow_null=True)
    excerpt = serializers.CharField()
    at = serializers.DateTimeField(source="passage.at")
    url = PageURL(source="passage.get_absolute_url")


class SearchQuery(Shape):
    q = serializers.CharField(default="", allow_blank=True, help_text="Words that must all appear, in any form.")
    kind = serializers.ChoiceField(Kind.values, required=False)
    before = serializers.IntegerField(min_value=0, max_value=finding.NEWEST, required=False)
    limit = serializers.IntegerField(min_value=1, default=20)


class Search(Endpoint):
    @operation("Search notes, issues, comments, commit messages and failures", page_of(FoundShape), query=SearchQuery)
    def get(self, request: Request, slug: str) -> Response:
        asked = self.query(SearchQuery)
        found = finding.find(lookups.benchmark(slug), asked.pop("q"), **asked | {"limit": min(asked["limit"], 100)})
        rest = request.query_params.copy()
        rest["before"] = str(found.next)
        following = absolute(request, f"{request.path}?{rest.urlencode()}") if found.next else None
        return Response({"results": self.render(FoundShape, found.items, many=True), "next": following})
