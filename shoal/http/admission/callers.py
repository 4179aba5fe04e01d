"""Whose a request is, without asking the database.

A view that has checked a token or a login says whose it is, and that is remembered for the next request. This
only picks a share of the line, and allows nothing. Until then a request counts for its address, so that made-up
tokens win no further shares.
"""

import hashlib

from cachetools import LRUCache
from django.conf import settings
from django.http import HttpRequest, parse_cookie

from shoal.http.addresses import network_of
from shoal.http.asgi_types import Scope

_NOTED = "shoal.caller"
_REMEMBERED = 50_000


def note(request: HttpRequest, kind: str, number: int) -> None:
    """`kind` is person, runner or job."""
    getattr(request, "scope", {})[_NOTED] = f"{kind} {number}"


def is_job(caller: str) -> bool:
    return caller.startswith("job ")


class Callers:
    def __init__(self) -> None:
        self._known: LRUCache[bytes, str] = LRUCache(_REMEMBERED)

    def of(self, scope: Scope) -> str:
        return self._known.get(_credentials(scope)) or f"address {network_of((scope.get('client') or [''])[0])}"

    def learn(self, scope: Scope) -> None:
        if _NOTED in scope and (credentials := _credentials(scope)):
            self._known[credentials] = scope[_NOTED]


def _credentials(scope: Scope) -> bytes:
    """A digest, so that no secret stays in memory."""
    headers = dict(scope["headers"])
    secret = headers.get(b"authorization", b"")
    if cookies := headers.get(b"cookie"):
        secret += parse_cookie(cookies.decode("latin-1")).get(settings.SESSION_COOKIE_NAME, "").encode()
    return secret and hashlib.sha256(secret).digest()
