"""Cutting a list into pages without counting it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.http import Http404, HttpRequest

Item = TypeVar("Item")


@dataclass(frozen=True)
class Page(Generic[Item]):
    items: list[Item]
    previous: int | None
    next: int | None
    size: int

    @property
    def query(self) -> dict[str, str]:
        """What asks a list of the API for the same items."""
        return {"offset": str((self.previous or 0) * self.size), "limit": str(self.size)}


def page_of(request: HttpRequest, fetch: Callable[[int, int], Iterable[Item]], size: int = 50) -> Page[Item]:
    """`fetch` gives the items from a start up to a stop."""
    asked = request.GET.get("page", "")
    number = max(1, int(asked)) if asked.isascii() and asked.isdigit() and len(asked) < 8 else 1
    items = list(fetch((number - 1) * size, number * size + 1))
    if number > 1 and not items:
        raise Http404(f"This list does not reach page {number}.")
    return Page(items[:size], number - 1 or None, number + 1 if len(items) > size else None, size)
