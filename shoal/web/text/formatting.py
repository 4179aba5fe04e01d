"""What one page may spend on formatting texts, and the HTML that is kept for the next page."""

import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass

from cachetools import LRUCache
from django.http import HttpRequest, HttpResponseBase

from shoal.core import limits

PAGE_SECONDS = 1.0
PAGE_CHARACTERS = 4_000_000
# More than a full page, so that no page can push its own texts out.
KEPT_BYTES = 32 * limits.MB
_BYTES_PER_ENTRY = 200


@dataclass
class Spending:
    seconds: float = 0
    characters: int = 0


_page: ContextVar[Spending] = ContextVar("page")


def spending() -> Spending:
    """That of the page which is being drawn. Outside a request, each text stands alone."""
    return _page.get(Spending())


def per_page(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        token = _page.set(Spending())
        try:
            return get_response(request)
        finally:
            _page.reset(token)

    return middleware


def new_cache() -> LRUCache[bytes, str]:
    """Bounded by size, since one text can weigh as much as thousands."""
    return LRUCache(KEPT_BYTES, getsizeof=lambda html: sys.getsizeof(html) + _BYTES_PER_ENTRY)
