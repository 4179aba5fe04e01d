from typing import Any

from django.http import HttpRequest, HttpResponse
from whitenoise.middleware import WhiteNoiseMiddleware


class StaticFiles(WhiteNoiseMiddleware):  # type: ignore[misc]
    @staticmethod
    def serve(static_file: Any, request: HttpRequest) -> HttpResponse:
        """Answer whole. The files are small, and under ASGI Django warns of WhiteNoise's synchronous stream."""
        found = static_file.get_response(request.method, request.META)
        response = HttpResponse(status=found.status, headers=dict(found.headers))
        if found.file:
            with found.file:
                response.content = found.file.read()
        return response
