"""What all of the API's views share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Model, QuerySet
from rest_framework import serializers
from rest_framework.exceptions import NotAuthenticated, NotFound
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from shoal.api import rate_limits
from shoal.api.authentication import BearerToken
from shoal.api.parsing import json_object
from shoal.api.shape import Shape as Shape
from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import Account
from shoal.apps.activity import presence
from shoal.apps.confirmations.models import Answer
from shoal.http import lookups
from shoal.http.links import absolute

Row = TypeVar("Row", bound=Model)

PAGE_SIZE, MAX_PAGE_SIZE = 100, 500


class Items(serializers.ListSerializer[Any]):
    """A list in a request. Its first bad item ends it, as describing one costs far more than sending one."""

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            return super().to_internal_value(data)
        return [self.run_child_validation(item) for item in data]


class AlwaysJSON(DefaultContentNegotiation):
    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class Pages(CursorPagination):
    page_size, max_page_size, page_size_query_param = PAGE_SIZE, MAX_PAGE_SIZE, "limit"


class _Limit(Shape):
    """The paginator would take a malformed limit for none."""

    limit = serializers.IntegerField(min_value=1, required=False)
    offset = serializers.IntegerField(min_value=0, max_value=2**31, default=0)


class Endpoint(APIView):
    content_negotiation_class = AlwaysJSON

    def check_throttles(self, request: Request) -> None:
        rate_limits.count(request)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "slug" in kwargs and isinstance(request.successful_authenticator, BearerToken):
            presence.note(account=self.actor, benchmark_id=lookups.benchmark_id(kwargs["slug"]))

    @property
    def actor(self) -> Account:
        if not isinstance(self.request.user, Account):
            raise NotAuthenticated
        return self.request.user

    def body(self, shape: type[Shape]) -> dict[str, Any]:
        asked = self.body_with_secrets(shape)
        leaks.require_none_in_texts([str(asked)])
        return asked

    def body_with_secrets(self, shape: type[Shape]) -> dict[str, Any]:
        """For a caller that removes them itself."""
        return _valid(shape(data=json_object(self.request._request)))

    def query(self, shape: type[Shape]) -> dict[str, Any]:
        return _valid(shape(data=self.request.query_params.dict()))

    def render(self, shape: type[Shape], thing: Any, *, many: bool = False, **context: Any) -> Any:
        return shape(thing, many=many, context={"request": self.request, **context}).data

    def answer(self, shape: type[Shape], thing: Any, status: int = 200, **context: Any) -> Response:
        return Response(self.render(shape, thing, **context), status=status)

    def page(
        self,
        shape: type[Shape],
        rows: QuerySet[Row],
        order: str,
        context_for: Callable[[list[Row]], dict[str, Any]] = lambda rows: {},
    ) -> Response:
        if (offset := self.query(_Limit)["offset"]) and "cursor" not in self.request.query_params:
            first = rows.order_by(order).values(order.lstrip("-"))[offset : offset + 1]
            rows = rows.filter(**{f"{order.lstrip('-')}__{'lte' if order.startswith('-') else 'gte'}": first})
        pages = Pages()
        pages.ordering = order
        try:
            page: list[Any] = pages.paginate_queryset(rows, self.request) or []
        except (NotFound, ValueError, OverflowError):
            raise serializers.ValidationError({"cursor": "Use the `next` address as it was given."}) from None
        pages.base_url = absolute(self.request, self.request.get_full_path())
        results = self.render(shape, page, many=True, **context_for(page))
        return Response({"results": results, "next": pages.get_next_link()})


def _valid(serializer: Shape) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class PageURL(serializers.CharField):
    """The address of the thing's page."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"source": "get_absolute_url", **options})

    def to_representation(self, value: str) -> str:
        return absolute(self.context["request"], value)


class AccountName(serializers.CharField):
    def to_representation(self, value: Any) -> str:
        return str(value.name)


class Confirmed(serializers.ChoiceField):
    def __init__(self, **options: Any) -> None:
        about = "Whether its gain, or in a gate its pass, held on the sealed part. Null if that was not asked."
        super().__init__(Answer.values, **{"allow_null": True, "help_text": about, **options})

    def to_representation(self, value: str) -> Any:
        return value or None


class SameOutputs(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        text = (
            "The number of another person's route that had the same outputs first, and keeps the credit and the place."
        )
        super().__init__(**{"allow_null": True, "help_text": text, **options})


class Finite(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        if not math.isfinite(number := super().to_internal_value(data)):
            self.fail("invalid")
        return number


class OrNull(serializers.ChoiceField):
    """A choice that the database keeps as an empty text when there is none."""

    def __init__(self, choices: Any, **options: Any) -> None:
        super().__init__(choices, **{"allow_null": True, **options})

    def to_representation(self, value: str) -> Any:
        return value or None


class Body(Shape):
    body = serializers.CharField(trim_whitespace=False)


class CommentShape(Body):
    body = serializers.CharField(allow_blank=True, help_text="Empty once it is withdrawn.")
    id = serializers.IntegerField()
    author = AccountName()
    created_at = serializers.DateTimeField()
    edited_at = serializers.DateTimeField(allow_null=True)
    withdrawn_at = serializers.DateTimeField(allow_null=True)
    withdrawn_by = AccountName(allow_null=True)
    revision = serializers.CharField()


class Edit(Shape):
    revision = serializers.CharField(
        required=False, help_text="The `revision` that you read. If the text has changed since, the edit is refused."
    )


class CommentEdit(Edit, Body):
    pass


class WordingEdit(Edit):
    title = serializers.CharField(required=False)
    body = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)


class Search(Shape):
    q = serializers.CharField(default="", allow_blank=True, help_text="Words that must all appear.")


class SearchByAuthor(Search):
    author = serializers.CharField(
        default="", allow_blank=True, help_text="A person's name also finds their agents' work."
    )


class TitleAndBody(Shape):
    title = serializers.CharField()
    body = serializers.CharField(allow_blank=True, default="", trim_whitespace=False)
