"""Django's ASGI handler, for a site whose middleware and views are all synchronous."""

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase

from shoal.apps.accounts.models import Account
from shoal.core.garbage_collection import Litter
from shoal.database.connections import spare_connection
from shoal.http.admission import callers

_litter = Litter()


class Handler(ASGIHandler):
    """Django's own goes back to the event loop between the middleware, the view and the rendering.

    On a busy server each of those is a wait, during which the request keeps its database connection from others.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self._answer)(request)

    def _answer(self, request: HttpRequest) -> HttpResponseBase:
        _litter.clear_if_heavy()
        try:
            response = self.get_response(request)
            # Reading `user` would look up a login that no view has wanted.
            if isinstance(account := getattr(request, "_cached_user", None), Account):
                callers.note(request, "person", account.person_id)
            # Reading `body` would load one that no view has wanted.
            _litter.add(len(getattr(request, "_body", b"")))
            _litter.add(0 if response.streaming else int(response.get("Content-Length", "0")))
            return response
        finally:
            # Django would keep it until the last byte is sent, or for good if that fails.
            spare_connection()
