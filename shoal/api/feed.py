from django.http import JsonResponse
from rest_framework import serializers
from rest_framework.request import Request

from shoal.activity import feed
from shoal.api.base import MAX_PAGE_SIZE, Endpoint, Shape
from shoal.http import long_poll, lookups
from shoal.http.links import absolute

MAX_WAIT_SECONDS = 60


class FeedQuery(Shape):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=None)
    wait = serializers.FloatField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=feed.PAGE_SIZE)


class Feed(Endpoint):
    def get(self, request: Request, slug: str) -> JsonResponse:
        asked = self.query(FeedQuery)
        query = feed.Query(lookups.benchmark(slug).id, asked["after"], absolute(request), asked["limit"])
        page = feed.read(query)
        if not page["events"] and asked["wait"] > 0:
            long_poll.hold(request, query, min(asked["wait"], MAX_WAIT_SECONDS))
        return JsonResponse(page, headers={"Cache-Control": "no-cache"})
