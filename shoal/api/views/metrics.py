from collections.abc import Iterator
from typing import TYPE_CHECKING

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from shoal.api.authentication import token_holder
from shoal.apps.accounts.models import Account
from shoal.http import request_metrics

if TYPE_CHECKING:
    from prometheus_client import Metric

_TEXT_FORMAT = "text/plain; version=0.0.4; charset=utf-8"


class _Everything:
    def collect(self) -> Iterator["Metric"]:
        from shoal.operations import metrics

        yield from metrics.of_records()
        yield from metrics.of_disk()
        yield from request_metrics.collect()


@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    account = token_holder(request) or request.user
    if not isinstance(account, Account):
        refusal = {"detail": "This takes an admin's token: `Authorization: Bearer TOKEN`.", "code": "token_needed"}
        return JsonResponse(refusal, status=401, headers={"WWW-Authenticate": 'Bearer realm="Shoal"'})
    if not account.is_admin:
        return JsonResponse({"detail": "Only an admin may read the metrics.", "code": "forbidden"}, status=403)
    # Not sooner: `request_metrics.shared_between` must come before the library is loaded.
    from prometheus_client import generate_latest

    return HttpResponse(generate_latest(_Everything()), content_type=_TEXT_FORMAT)
