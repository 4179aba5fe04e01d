"""What admins do about accounts."""

from collections.abc import Callable
from typing import cast

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache

from shoal.apps.accounts import invitations, resets
from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import find_account
from shoal.core.errors import Conflict
from shoal.flow import hiding, suspending
from shoal.http.links import absolute
from shoal.web.forms.actions import Action, Question, Shown, act, ask, field, whole
from shoal.web.pages import filters, page
from shoal.web.paging import page_of
from verifiers.text import some


@never_cache
@login_required
def accounts(request: HttpRequest) -> HttpResponse:
    if not cast(Account, request.user).is_admin:
        raise PermissionDenied("Only an admin may manage accounts.")

    def invite(actor: Account) -> Shown:
        link = invitations.invite(actor=actor, note=field(request, "note"), days=whole(request, "days"))
        return Shown(link=absolute(request, link), about="This invitation makes one account.")

    def reset(actor: Account) -> Shown:
        account = find_account(field(request, "name"))
        about = f"This link sets the password of {account.name}, once and within 24 hours."
        return Shown(link=absolute(request, resets.link_for(actor=actor, account=account)), about=about)

    def on_account(change: Callable[..., None], outcome: str) -> Action:
        def action(actor: Account) -> None:
            change(actor=actor, account=(account := find_account(field(request, "name"))))
            messages.success(request, outcome.format(account.name))

        return action

    done = act(
        request,
        invite=invite,
        withdraw=lambda actor: invitations.withdraw(actor=actor, number=whole(request, "invitation")),
        reset=reset,
        suspend=on_account(suspending.suspend, "{} is suspended."),
        unsuspend=on_account(suspending.unsuspend, "{} may take part again."),
        hide=on_account(hiding.hide, "{} is suspended, and what it wrote is hidden."),
        unhide=on_account(hiding.unhide, "What {} wrote is back. It is still suspended."),
    )
    return done or _question(request) or _listing(request)


def _question(request: HttpRequest) -> HttpResponse | None:
    def about(verb: str, consequence: str) -> Callable[[], Question]:
        def question() -> Question:
            account = find_account(request.GET.get("name", ""))
            agents = list(account.agents.order_by("name").values_list("name", flat=True))
            also = f" The same goes for the agents of {account.name}: {some(agents)}." if agents else ""
            return Question(f"{verb} {account.name}", consequence + also, {"name": account.name})

        return question

    def reset() -> Question:
        name = find_account(request.GET.get("name", "")).name
        consequence = "Whoever has the link can set the password, once and within 24 hours."
        return Question(f"Make a reset link for {name}", consequence, {"name": name})

    def withdraw() -> Question:
        if (found := invitations.pending().filter(id=whole(request, "invitation")).first()) is None:
            raise Conflict("That invitation was already used or withdrawn, or has expired.")
        return Question(
            f"Withdraw the invitation for {found.note}", "Its link stops working.", {"invitation": found.id}
        )

    return ask(
        request,
        suspend=about("Suspend", "Its logins and tokens stop working, its claims end and its jobs are cancelled."),
        unsuspend=about("Unsuspend", "Its logins and tokens work again."),
        hide=about("Hide", "It is suspended, and what it wrote is hidden from everyone."),
        unhide=about("Unhide", "What it wrote comes back. It stays suspended."),
        reset=reset,
        withdraw=withdraw,
    )


def _listing(request: HttpRequest) -> HttpResponse:
    asked = filters(request, "q", "page")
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
    }
    return page(request, "accounts/admin.html", context)
