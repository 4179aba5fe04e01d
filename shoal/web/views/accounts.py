"""One's own settings, and public profiles."""

from typing import cast

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django.views.decorators.debug import sensitive_post_parameters

from shoal.accounts import services
from shoal.accounts.models import Account
from shoal.api import rates
from shoal.board import work_of
from shoal.errors import Conflict
from shoal.http import lookups
from shoal.limits import clean_title
from shoal.web.pages import act, page, posted_number
from shoal.web.paging import page_of
from shoal.web.views.entering import known_browser, new_password


@sensitive_post_parameters()
@login_required
def settings(request: HttpRequest) -> HttpResponse:
    account, form = cast(Account, request.user), request.POST

    def show(new: services.NewToken | None = None) -> HttpResponse:
        context = {"agents": account.agents.order_by("name"), "tokens": services.tokens_of(account).order_by("-id")}
        response = page(request, "accounts/settings.html", {**context, "new": new}, json="/api/v1/tokens/")
        add_never_cache_headers(response)
        return response

    def make_token(actor: Account) -> HttpResponse:
        holder, label = services.find_account(form.get("account", "")), form.get("label", "")
        # The secret is shown in the answer to the form, since it is stored nowhere. A reload sends the form again.
        if services.tokens_of(actor).filter(account=holder, name=clean_title(label, "token's name")).exists():
            raise Conflict(f"{holder.name} already has a token of that name. Revoke it, or choose another name.")
        return show(services.make_token(actor=actor, account=holder, name=label))

    def revoke(actor: Account) -> None:
        tokens = services.tokens_of(actor).filter(id=posted_number(request, "token"))
        token = lookups.one(tokens, "such token of yours")
        services.revoke_token(actor=actor, token=token)
        messages.success(request, f"The token “{token.name}” is revoked.")

    def change_password(actor: Account) -> None:
        take_back = rates.count_guess(request, actor.name, browser=known_browser(request, actor.name))
        services.change_password(account=actor, old=form.get("old", ""), new=new_password(request))
        take_back()
        auth.update_session_auth_hash(request, actor)
        messages.success(request, "Your password is changed, and your other logins have ended.")

    def change_email(actor: Account) -> None:
        take_back = rates.count_guess(request, actor.name, browser=known_browser(request, actor.name))
        services.change_email(account=actor, password=form.get("old", ""), email=form.get("email", ""))
        take_back()
        messages.success(request, f"Your address is now {actor.email}." if actor.email else "Your address is removed.")

    def make_agent(actor: Account) -> HttpResponse:
        return show(services.add_agent(actor=actor, name=form.get("name", "").strip()))

    done = act(request, agent=make_agent, token=make_token, revoke=revoke, password=change_password, email=change_email)
    return done or show()


def profile(request: HttpRequest, name: str) -> HttpResponse:
    account = lookups.account(name)
    context = {
        "account": account,
        "agents": account.agents.order_by("name"),
        "maintained": account.maintained.order_by("slug").only("slug"),
        "counts": work_of.counts(account),
        "issues": work_of.issues(account)[:10],
        "page": page_of(request, lambda start, stop: work_of.routes(account)[start:stop], size=30),
    }
    return page(request, "accounts/profile.html", context, json=f"/api/v1/accounts/{account.name}/")
