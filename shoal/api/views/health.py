import socket
import time
from functools import lru_cache

from django.conf import settings
from django.db import DatabaseError
from django.http import HttpRequest, JsonResponse

from shoal.apps.activity import feed
from shoal.apps.workers import isolation
from shoal.apps.workers import services as workers
from shoal.celery import Queue, broker_is_down
from shoal.recovery import outages
from shoal.recovery.outages import Outage
from shoal.sandbox import Sandbox, Unavailable, still_works

_RETRY_SANDBOX_SECONDS = 30


def healthz(request: HttpRequest) -> JsonResponse:
    if outage := _outage():
        return _unavailable(outage.value, outage.sentence)
    if settings.WORKERS and (elsewhere := _queues_served_instead()) is not None:
        if elsewhere != set(Queue):
            return _unavailable("sandbox", "No sandbox works on the server, so no job runs. `shoal doctor` says why.")
        return _degraded("sandbox", "No sandbox works on the server, so work runs only on its other workers.")
    if broker_is_down():
        return _degraded("broker", "The server cannot reach its broker, so work starts a few seconds late.")
    return JsonResponse({"status": "ok"})


def _unavailable(code: str, detail: str) -> JsonResponse:
    headers = {"Retry-After": str(outages.RETRY_SECONDS)}
    return JsonResponse({"detail": detail, "code": code}, status=503, headers=headers)


def _degraded(code: str, detail: str) -> JsonResponse:
    return JsonResponse({"status": "degraded", "detail": detail, "code": code})


def _outage() -> Outage | None:
    if outages.disk_is_full():
        return Outage.DISK
    try:
        feed.newest_id()
    except DatabaseError:
        return Outage.DATABASE
    if outages.storage_is_down():
        return Outage.STORAGE
    return Outage.REPOSITORIES if outages.foreign_repositories() else None


def _queues_served_instead() -> set[str] | None:
    """None while this machine's sandbox works."""
    others = workers.alive()
    try:
        if _works(isolation.sandbox(), int(time.monotonic()) // _RETRY_SANDBOX_SECONDS):
            return None
        others = others.exclude(host=socket.gethostname())  # They were started before it broke.
    except Unavailable:
        pass
    return set(others.values_list("queue", flat=True))


@lru_cache(maxsize=1)
def _works(sandbox: Sandbox, period: int) -> bool:
    return still_works(sandbox)
