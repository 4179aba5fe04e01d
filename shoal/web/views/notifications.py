"""Choosing what to hear of by mail, and stopping it."""

from typing import cast

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt

from shoal.api import rate_limits
from shoal.apps.accounts.models import Account
from shoal.apps.notifications import services
from shoal.apps.notifications.models import Pace
from shoal.apps.notifications.services import Wishes
from shoal.web.forms.actions import act, field, whole
from shoal.web.pages import page


@never_cache
@login_required
def notifications(request: HttpRequest) -> HttpResponse:
    account, form = cast(Account, request.user), request.POST

    def sent_wishes() -> Wishes:
        return Wishes("verdicts" in form, "comments" in form, "reviews" in form, whole(request, "minutes"))

    def save(actor: Account) -> None:
        address = services.clean_address(field(request, "email"))
        if not services.is_confirmed(actor, address):
            rate_limits.spend(f"person {actor.id}", "address confirmations", "One person may ask for")
            rate_limits.spend(address.casefold(), "address confirmations", "One mailbox gets")
        saved = services.subscribe(account=actor, address=address, wishes=sent_wishes())
        messages.success(request, "Saved." if saved.confirmed_at else f"A link is on its way to {address}.")

    def confirm(actor: Account) -> None:
        services.confirm(account=actor, secret=field(request, "secret"))
        messages.success(request, "Your address is confirmed.")

    def stop(actor: Account) -> None:
        services.unsubscribe(account=actor)
        messages.success(request, "You get no more notifications.")

    if act(request, save=save, confirm=confirm, stop=stop):
        return HttpResponseRedirect(services.PAGE)
    subscription = services.of(account)
    context = {
        "subscription": subscription,
        "wishes": sent_wishes()
        if form.get("action") == "save"
        else subscription or Wishes(True, True, True, Pace.HOUR),
        "paces": Pace.choices,
        "secret": request.GET.get("confirm", ""),
    }
    return page(request, "notifications/settings.html", context)


@never_cache
@csrf_exempt  # A mail program posts here with no cookie (RFC 8058). The token is the proof.
def unsubscribe(request: HttpRequest) -> HttpResponse:
    """Opening the link only asks, since mail scanners open every link."""
    subscription = services.by_way_out(request.GET.get("token", ""))
    if subscription and request.method == "POST":
        services.unsubscribe(account=subscription.account)
    context = {"subscription": subscription, "done": request.method == "POST", "next": services.PAGE}
    return page(request, "notifications/unsubscribe.html", context)
