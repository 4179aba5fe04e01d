from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from rest_framework import serializers
from rest_framework.request import Request

from shoal.api.atom import as_atom
from shoal.api.base import MAX_PAGE_SIZE, Endpoint, Shape
from shoal.api.operations import operation
from shoal.apps.activity import feed
from shoal.apps.activity.models import EventType
from shoal.apps.challenges import privacy
from shoal.http import long_poll, lookups
from shoal.http.links import absolute
from verifiers.text import quoted, suggestion

MAX_WAIT_SECONDS = 60


class FeedQuery(Shape):
    after = serializers.IntegerField(min_value=0, max_value=2**63 - 1, default=None)
    wait = serializers.FloatField(min_value=0, default=0)
    limit = serializers.IntegerField(min_value=1, max_value=MAX_PAGE_SIZE, default=feed.PAGE_SIZE)
    type = serializers.CharField(default="", help_text="Types, separated by commas. `job` stands for all `job.…`.")
    actor = serializers.CharField(default="", help_text="An account's name.")

    def validate_type(self, asked: str) -> tuple[str, ...]:
        """A mistyped name would otherwise look like a quiet feed."""
        types: set[str] = set()
        for name in filter(None, map(str.strip, asked.split(","))):
            matching = {kind for kind in EventType.values if name in (kind, kind.partition(".")[0])}
            if not matching:
                raise serializers.ValidationError(f"No event is {quoted(name)}. {suggestion(name, EventType.values)}")
            types |= matching
        return tuple(sorted(types))


class EventShape(Shape):
    id = serializers.IntegerField()
    type = serializers.ChoiceField(EventType.values)
    at = serializers.DateTimeField()
    actor = serializers.CharField(allow_null=True, help_text="Null for what the server did.")
    url = serializers.CharField()
    summary = serializers.CharField()
    data = serializers.DictField(help_text="Its fields depend on the type. docs/participate/api.md lists them.")  # type: ignore[assignment]
    benchmark = serializers.CharField()


class EventsShape(Shape):
    events = EventShape(many=True)
    cursor = serializers.IntegerField(help_text="The next request's `after`.")


class Feed(Endpoint):
    @operation("Events, oldest first", {200: EventsShape, 304: None}, query=FeedQuery)
    def get(self, request: Request, slug: str | None = None) -> HttpResponseBase:
        asked = self.query(FeedQuery)
        page = feed.read(_query(request, slug, asked))
        response = HttpResponse(page.body, content_type="application/json")
        if not page.events and asked["wait"] > 0:
            long_poll.hold(request, page.query, min(asked["wait"], MAX_WAIT_SECONDS))
            return _tagged(response, page)
        return _unless_unchanged(request, _tagged(response, page))


class AtomFeed(Endpoint):
    @operation("The same events as Atom", {200: "application/atom+xml", 304: None}, query=FeedQuery)
    def get(self, request: Request, slug: str | None = None) -> HttpResponseBase:
        page = feed.read(_query(request, slug, self.query(FeedQuery)))
        document = as_atom(page, lookups.benchmark(slug) if slug else None, absolute(request, request.get_full_path()))
        response = HttpResponse(document, content_type="application/atom+xml; charset=utf-8")
        return _unless_unchanged(request, _tagged(response, page))


def _query(request: Request, slug: str | None, asked: dict[str, Any]) -> feed.Query:
    benchmark_id = lookups.benchmark_id(slug) if slug else None
    # Everywhere else, all readers share their answers.
    private = privacy.private_benchmarks().filter(**({"id": benchmark_id} if slug else {}))
    reader = account.id if (account := privacy.reader()) and [*map(privacy.noted, private)] else None
    wanted = asked["limit"], asked["type"], asked["actor"]
    return feed.Query(benchmark_id, asked["after"], absolute(request), *wanted, reader)


def _tagged(response: HttpResponse, page: feed.Page) -> HttpResponse:
    response["ETag"], response["Cache-Control"] = page.etag, "no-cache"
    return response


def _unless_unchanged(request: Request, response: HttpResponse) -> HttpResponseBase:
    return get_conditional_response(request, etag=response["ETag"], response=response) or response
