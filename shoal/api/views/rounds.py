from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, Finite, OrNull, PageURL, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.idempotency import REPEATABLE
from shoal.api.operations import operation, page_of
from shoal.apps.accounts.services import find_account
from shoal.apps.rounds import services
from shoal.apps.rounds.models import Ending
from shoal.board import search
from shoal.core import limits
from shoal.http import lookups

_UNKNOWN = "As its command reported it. Null is unknown."


def _text(most: int) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, trim_whitespace=False, max_length=most)


class Used(Shape):
    model = _text(200)
    seconds = Finite(min_value=0, max_value=1e9, allow_null=True, default=None)
    input_tokens = serializers.IntegerField(
        min_value=0, max_value=10**12, allow_null=True, default=None, help_text=_UNKNOWN
    )
    output_tokens = serializers.IntegerField(
        min_value=0, max_value=10**12, allow_null=True, default=None, help_text=_UNKNOWN
    )
    cost_usd = Finite(min_value=0, max_value=1e9, allow_null=True, default=None, help_text=_UNKNOWN)
    cost_is_calculated = serializers.BooleanField(default=False, help_text="From the tokens, at its owner's prices.")
    remark = _text(200)


class RoundShape(Used):
    id = serializers.IntegerField()
    agent = AccountName()
    number = serializers.IntegerField(help_text="Among its agent's.")
    started_at = serializers.DateTimeField()
    ending = OrNull(Ending.values)
    routes = serializers.ListField(child=serializers.IntegerField(), help_text="Those that it pushed to.")
    published = serializers.BooleanField(help_text="Whether anyone may read its prompt and transcript.")
    url = PageURL()


class NewRound(Shape):
    agent = serializers.CharField()
    number = serializers.IntegerField(min_value=1, max_value=2**31 - 1)
    prompt = _text(limits.TRANSCRIPT_CHARACTERS)
    model = _text(200)
    again = serializers.BooleanField(
        default=False,
        help_text="If the agent's last round has this number and has not ended, it takes that one's place.",
    )


class RoundEnd(Used):
    ending = serializers.ChoiceField(Ending.values)
    transcript = _text(limits.TRANSCRIPT_CHARACTERS)


class Publication(Shape):
    published = serializers.BooleanField()


class RoundQuery(Shape):
    author = serializers.CharField(default="", allow_blank=True, help_text="An agent, or its owner.")


TranscriptShape = shape_of(services.Transcript)


class Rounds(Endpoint):
    @operation("Agents' rounds, newest first", page_of(RoundShape), query=RoundQuery)
    def get(self, request: Request, slug: str) -> Response:
        rows, author = services.listed(lookups.benchmark(slug)), self.query(RoundQuery)["author"]
        return self.page(RoundShape, rows.filter(search.by("agent", author)) if author else rows, "-id")

    @operation("Record that a round of your agent's has begun", {201: RoundShape}, body=NewRound, once=REPEATABLE)
    def post(self, request: Request, slug: str) -> Response:
        actor, benchmark, asked = self.actor, lookups.benchmark(slug), self.body_with_secrets(NewRound)
        asked["agent"] = find_account(asked["agent"])
        return self.answer(RoundShape, services.begin(actor=actor, benchmark=benchmark, **asked), 201)


class RoundDetail(Endpoint):
    @operation("A round", RoundShape)
    def get(self, request: Request, slug: str, number: int) -> Response:
        return self.answer(RoundShape, lookups.round(slug, number))

    @operation("Publish a round's prompt and transcript, or make them private", RoundShape, body=Publication)
    def patch(self, request: Request, slug: str, number: int) -> Response:
        services.set_published(actor=self.actor, round=(round := lookups.round(slug, number)), **self.body(Publication))
        return self.answer(RoundShape, round)


class End(Endpoint):
    @operation("Record how a round ended", RoundShape, body=RoundEnd, once=REPEATABLE)
    def post(self, request: Request, slug: str, number: int) -> Response:
        services.end(actor=self.actor, round=(round := lookups.round(slug, number)), **self.body_with_secrets(RoundEnd))
        return self.answer(RoundShape, round)


class Transcript(Endpoint):
    @operation("A round's prompt and output, for its owner unless they are published", TranscriptShape, private=True)
    def get(self, request: Request, slug: str, number: int) -> Response:
        round = lookups.round(slug, number)
        return self.answer(TranscriptShape, services.read(None if round.published else self.actor, round))
