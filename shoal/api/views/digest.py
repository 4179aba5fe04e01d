from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from shoal.api.base import AccountName, Endpoint, PageURL, Shape
from shoal.api.derived_shapes import shape_of
from shoal.api.operations import operation
from shoal.board.digest.cost import Cost
from shoal.board.digest.whole import digest
from shoal.http import lookups


class ItemShape(Shape):
    sentence = serializers.CharField(help_text="Shoal's own words.")
    words = serializers.CharField(allow_blank=True, help_text="A user's, or their code's.")
    author = AccountName(allow_null=True)
    url = PageURL(source="path")


class SectionShape(Shape):
    name = serializers.CharField()
    title = serializers.CharField()
    count = serializers.IntegerField()
    items = ItemShape(many=True, help_text="The first few.")


class DigestShape(Shape):
    since = serializers.DateTimeField()
    headline = serializers.CharField()
    sections = SectionShape(many=True)
    cost = shape_of(Cost, sentences=serializers.ListField(child=serializers.CharField()))()
    url = PageURL(source="path")


class DigestQuery(Shape):
    since = serializers.CharField(default="12h", allow_blank=True, help_text="A length of time, or a moment.")
    owner = serializers.CharField(default="", allow_blank=True, help_text="Only this person's work, and their agents'.")


class Digest(Endpoint):
    @operation("What was gained, what failed, what needs a person, and the cost", DigestShape, query=DigestQuery)
    def get(self, request: Request, slug: str) -> Response:
        return self.answer(DigestShape, digest(lookups.benchmark(slug), **self.query(DigestQuery)))
