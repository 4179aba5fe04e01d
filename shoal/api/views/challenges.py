"""Terms, teams, the roster, final entries and final results."""

from functools import partial
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Items, Shape
from shoal.api.idempotency import ATOMIC, REPEATABLE
from shoal.api.operations import ErrorShape, operation, page_of
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_maintainer
from shoal.apps.challenges import privacy, roster, teams, terms
from shoal.apps.challenges.models import Team
from shoal.board.challenge.entries import Entrant, entrants
from shoal.board.challenge.results import results
from shoal.flow.picking import pick
from shoal.http import lookups
from shoal.http.links import absolute


class Acceptance(Shape):
    digest = serializers.CharField(help_text="Of the terms that you read.")


class TermsShape(Acceptance):
    terms = serializers.CharField(allow_blank=True)
    accepted = serializers.BooleanField(help_text="Whether you may use the data.")


class Terms(Endpoint):
    @operation("The terms of the benchmark's data", TermsShape)
    def get(self, request: Request, slug: str) -> Response:
        return self._shown(lookups.benchmark(slug))

    @operation("Accept them, for yourself and your agents", TermsShape, body=Acceptance, once=REPEATABLE)
    def post(self, request: Request, slug: str) -> Response:
        actor, benchmark = self.actor, lookups.benchmark(slug)
        terms.accept(actor=actor, benchmark=benchmark, read=self.body(Acceptance)["digest"])
        return self._shown(benchmark)

    def _shown(self, benchmark: Benchmark) -> Response:
        accepted = terms.has_accepted(privacy.reader(), benchmark)
        return Response({"terms": benchmark.spec.terms, "digest": terms.digest(benchmark), "accepted": accepted})


class NewTeam(Shape):
    name = serializers.CharField()


class TeamShape(NewTeam):
    people = serializers.SerializerMethodField()

    def get_people(self, team: Any) -> list[str]:
        return [seat.person.name for seat in team.taken]


class Teams(Endpoint):
    @operation("The teams", page_of(TeamShape))
    def get(self, request: Request, slug: str) -> Response:
        return self.page(TeamShape, teams.listed(lookups.benchmark(slug)), "id")

    @operation("Form a team, with yourself in it", {201: TeamShape}, body=NewTeam, once=ATOMIC)
    def post(self, request: Request, slug: str) -> Response:
        actor, benchmark = self.actor, lookups.benchmark(slug)
        team: Team = teams.form(actor=actor, benchmark=benchmark, **self.body(NewTeam))
        return self.answer(TeamShape, teams.listed(benchmark).get(id=team.id), 201)


class LinkShape(Shape):
    link = serializers.CharField(help_text="It works once, and is not shown again.")


class TeamLinks(Endpoint):
    @operation("Make a link that brings one person into your team", {201: LinkShape})
    def post(self, request: Request, slug: str) -> Response:
        return Response(
            {"link": absolute(request, teams.invite(actor=self.actor, benchmark=lookups.benchmark(slug)))}, 201
        )


def _text() -> serializers.CharField:
    return serializers.CharField(allow_blank=True, default="")


class RosterPerson(Shape):
    name = _text()
    email = _text()
    account = _text()
    team = serializers.CharField(allow_blank=True, required=False, help_text="Without it, their team stays as it is.")


class NewRoster(Shape):
    people = Items(child=RosterPerson())
    renew = serializers.BooleanField(default=False, help_text="Give the seats that are still free new links.")


class SeatShape(Shape):
    id = serializers.IntegerField()
    name = serializers.CharField(allow_blank=True)
    email = serializers.CharField(allow_blank=True)
    account = AccountName(source="person", allow_null=True, help_text="Null while the seat is free.")
    team = serializers.CharField(source="team.name", allow_null=True)


class InvitedShape(Shape):
    seat = SeatShape()
    link = serializers.CharField(allow_blank=True, help_text="Only if it was made just now. It is not shown again.")
    mailed = serializers.BooleanField()


class InvitedRoster(Shape):
    results = InvitedShape(many=True)


class Roster(Endpoint):
    @operation("Every seat on the roster or in a team, for maintainers", page_of(SeatShape), private=True)
    def get(self, request: Request, slug: str) -> Response:
        return self.page(SeatShape, roster.seats(actor=self.actor, benchmark=lookups.benchmark(slug)), "id")

    @operation("Invite people, or correct their seats. Only they may then push", InvitedRoster, body=NewRoster)
    def post(self, request: Request, slug: str) -> Response:
        require_maintainer(self.actor, benchmark := lookups.benchmark(slug), "invite a roster")
        asked = self.body(NewRoster)
        people = [roster.Person(**each) for each in asked["people"]]
        invited = roster.invite(
            actor=self.actor,
            benchmark=benchmark,
            people=people,
            renew=asked["renew"],
            address=partial(absolute, request),
        )
        return self.answer(InvitedRoster, {"results": invited})


class SeatDetail(Endpoint):
    @operation("Take someone off the roster, or out of their team", {204: None})
    def delete(self, request: Request, slug: str, number: int) -> Response:
        seats = roster.seats(actor=self.actor, benchmark=(benchmark := lookups.benchmark(slug)))
        teams.remove(actor=self.actor, benchmark=benchmark, seat=lookups.one(seats.filter(id=number), f"seat {number}"))
        return Response(status=204)


class NewPick(Shape):
    route = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    commit = _text()


class CountedEntry(Shape):
    name = serializers.CharField(allow_blank=True, help_text="A team's, or a person's.")
    people = serializers.ListField(child=AccountName())
    basis = serializers.CharField(help_text="Why this result counts.")
    route = serializers.IntegerField(source="result.route", allow_null=True)
    branch = serializers.CharField(source="result.branch", allow_null=True)
    commit = serializers.CharField(source="result.commit", allow_null=True)
    check = serializers.IntegerField(source="result.check", allow_null=True)
    verdict = serializers.CharField(source="result.verdict", allow_null=True)
    open_score = serializers.FloatField(source="result.score", allow_null=True)
    uploaded = serializers.BooleanField(source="result.uploaded", allow_null=True)
    picked = serializers.CharField(source="pick.commit.sha", allow_null=True)


class FinalEntry(Endpoint):
    @operation("The result that counts for you or your team", CountedEntry, private=True)
    def get(self, request: Request, slug: str) -> Response:
        return self._shown(lookups.benchmark(slug))

    @operation("Pick it", CountedEntry, body=NewPick, once=REPEATABLE)
    def post(self, request: Request, slug: str) -> Response:
        actor, asked = self.actor, self.body(NewPick)
        route = lookups.route(slug, asked["route"])
        pick(actor=actor, benchmark=route.benchmark, route=route, commit=asked["commit"])
        return self._shown(route.benchmark)

    @operation("Let your best open result count", CountedEntry)
    def delete(self, request: Request, slug: str) -> Response:
        pick(actor=self.actor, benchmark=(benchmark := lookups.benchmark(slug)), route=None)
        return self._shown(benchmark)

    def _shown(self, benchmark: Benchmark) -> Response:
        own: Entrant = entrants(benchmark, self.actor.person_id)[0]
        return self.answer(CountedEntry, own)


class ResultLine(Shape):
    rank = serializers.IntegerField(allow_null=True, help_text="Equal scores share one.")
    entrant = CountedEntry()
    score = serializers.FloatField(allow_null=True)
    tied_with_first = serializers.BooleanField(allow_null=True, help_text="By a paired comparison.")
    tied_with_previous = serializers.BooleanField(allow_null=True)
    same_outputs_as = serializers.IntegerField(allow_null=True, help_text="Another entrant's earlier route.")


class ResultsShape(Shape):
    is_final = serializers.BooleanField(help_text="False while jobs or checks are under way.")
    part = serializers.ChoiceField(["sealed", "open"], help_text="What the scores are of.")
    lost = serializers.ListField(
        child=serializers.IntegerField(), help_text="Routes that have no verdict by no fault of theirs. Try them again."
    )
    lines = ResultLine(many=True)


class FinalResults(Endpoint):
    @operation("One line for each entrant, once the benchmark is closed", {200: ResultsShape, 409: ErrorShape})
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(ResultsShape, results(lookups.benchmark(slug)))


urlpatterns = [
    path("terms/", Terms.as_view()),
    path("teams/", Teams.as_view()),
    path("teams/links/", TeamLinks.as_view()),
    path("roster/", Roster.as_view()),
    path("roster/<int:number>/", SeatDetail.as_view()),
    path("entry/", FinalEntry.as_view()),
    path("results/", FinalResults.as_view()),
]
