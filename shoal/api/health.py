from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from shoal import outages
from shoal.activity import feed
from shoal.celery import broker_is_down
from shoal.outages import Outage


def healthz(request: HttpRequest) -> JsonResponse:
    if outage := _outage():
        headers = {"Retry-After": str(outages.RETRY_SECONDS)}
        return JsonResponse({"detail": outage.sentence, "code": outage.value}, status=503, headers=headers)
    if broker_is_down():
        detail = "The server cannot reach its broker, so work starts a few seconds late."
        return JsonResponse({"status": "degraded", "detail": detail, "code": "broker"})
    return JsonResponse({"status": "ok"})


def _outage() -> Outage | None:
    if outages.disk_is_full():
        return Outage.DISK
    try:
        feed.newest_id()
    except DatabaseError:
        return Outage.DATABASE
    return Outage.STORAGE if outages.storage_is_down() else None
