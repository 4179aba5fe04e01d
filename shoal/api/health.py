from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from shoal.activity import feed


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        feed.newest_id()
    except DatabaseError:
        return JsonResponse({"detail": "The database cannot be read.", "code": "database"}, status=503)
    return JsonResponse({"status": "ok"})
