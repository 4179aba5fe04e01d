from django.conf import settings
from django.http import HttpRequest, HttpResponse

from shoal.operations.status import status
from shoal.web.pages import page, viewer


def site_status(request: HttpRequest) -> HttpResponse:
    account = viewer(request)
    now = status(in_full=bool(account and account.is_admin))
    return page(request, "status.html", {"status": now, "leaves_jobs": not settings.JOBS}, json="/api/v1/status/")
