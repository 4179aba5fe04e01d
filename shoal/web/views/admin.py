"""What admins do about accounts."""

from collections.abc import Callable
from typing import cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.cache import never_cache

from shoal.accounts import invitations, resets
from shoal.accounts.models import Account
from shoal.accounts.services import find_account
from shoal.flow import hiding, suspending
from shoal.http.links import absolute
from shoal.web.pages import Action, act, filters, page, posted_number
from shoal.web.paging import page_of


@never_cache
@login_required
def accounts(request: HttpRequest) -> HttpResponse:
    if not cast(Account, request.user).is_admin:
        raise PermissionDenied("Only an admin may manage accounts.")
    name, asked = request.POST.get("name", ""), filters(request, "q")

    def show(link: str = "", about: str = "") -> HttpResponse:
        words = asked.get("q", "")[:254].replace("\0", " ")
        found = Account.objects.filter(Q(name__icontains=words) | Q(email__icontains=words))
        rows = found.select_related("owner").order_by("-id")
        context = {
            "page": page_of(request, lambda start, stop: rows[start:stop]),
            "asked": asked,
            "invitations": invitations.pending().select_related("made_by").order_by("-id"),
            "days": invitations.DEFAULT_DAYS,
            "max_days": invitations.MAX_DAYS,
            "signup": settings.SIGNUP,
            "link": link and absolute(request, link),
            "about": about,
        }
        return page(request, "accounts/admin.html", context)

    def invite(actor: Account) -> HttpResponse:
        link = invitations.invite(actor=actor, note=request.POST.get("note", ""), days=posted_number(request, "days"))
        return show(link, "This invitation makes one account.")

    def reset(actor: Account) -> HttpResponse:
        account = find_account(name)
        about = f"This link sets the password of {account.name}, once and within 24 hours."
        return show(resets.link_for(actor=actor, account=account), about)

    def on_account(change: Callable[..., None], outcome: str) -> Action:
        def action(actor: Account) -> HttpResponse:
            change(actor=actor, account=(account := find_account(name)))
            messages.success(request, outcome.format(account.name))
            return HttpResponseRedirect(request.get_full_path())

        return action

    return (
        act(
            request,
            invite=invite,
            withdraw=lambda actor: invitations.withdraw(actor=actor, number=posted_number(request, "invitation")),
            reset=reset,
            suspend=on_account(suspending.suspend, "{} is suspended."),
            unsuspend=on_account(suspending.unsuspend, "{} may take part again."),
            hide=on_account(hiding.hide, "{} is suspended, and what it wrote is hidden."),
            unhide=on_account(hiding.unhide, "What {} wrote is back. It is still suspended."),
        )
        or show()
    )
