from typing import cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from shoal.apps.accounts.models import Account
from shoal.apps.webhooks import services
from shoal.apps.webhooks.models import Delivery, Webhook
from shoal.core.errors import Conflict, NotAllowed
from shoal.http import lookups
from shoal.web.forms.actions import Question, Shown, act, ask, field, whole
from shoal.web.pages import api_path, benchmark_page

_SHOWN = 15


@never_cache
@login_required
def webhooks(request: HttpRequest, slug: str) -> HttpResponse:
    benchmark = lookups.benchmark(slug)
    try:
        rows = services.listed(actor=cast(Account, request.user), benchmark=benchmark)
    except NotAllowed as refusal:
        raise PermissionDenied(refusal.detail) from None

    def named() -> Webhook:
        if (webhook := rows.filter(id=whole(request, "webhook")).first()) is None:
            raise Conflict(f"{slug} has no such webhook. It may have been removed.")
        return webhook

    def add(actor: Account) -> Shown:
        types = field(request, "types").replace(",", " ").split()
        added = services.add(actor=actor, benchmark=benchmark, url=field(request, "url"), types=types)
        return Shown(secret=added.secret)

    def retry(actor: Account) -> None:
        services.retry(actor=actor, webhook=named())
        messages.success(request, "It is tried again in a moment. Reload to see how that went.")

    def before_removing() -> Question:
        webhook, consequence = named(), "It gets no more events, and its secret and deliveries are forgotten."
        return Question("Remove this webhook", consequence, {"webhook": webhook.id}, quoted=webhook.url)

    done = act(
        request,
        add=add,
        retry=retry,
        skip=lambda actor: services.skip(actor=actor, webhook=named(), event=whole(request, "event")),
        remove=lambda actor: services.remove(actor=actor, webhook=named()),
    )
    if response := done or ask(request, remove=before_removing):
        return response
    latest = Prefetch("deliveries", Delivery.objects.order_by("-id")[:_SHOWN], to_attr="latest")
    context = {"webhooks": rows.prefetch_related(latest), "prefixes": settings.WEBHOOKS.prefixes}
    twin = api_path(benchmark, "webhooks/")
    return benchmark_page(request, benchmark, "benchmark/webhooks.html", context, tab="maintainers", json=twin)
