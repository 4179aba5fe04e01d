"""One's own settings, and public profiles."""

from typing import cast

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from shoal.api import rate_limits
from shoal.apps.accounts import services
from shoal.apps.accounts.models import Account, Token
from shoal.board import work_of
from shoal.core.errors import Conflict
from shoal.core.limits import clean_title
from shoal.http import lookups
from shoal.web.forms.actions import Question, Shown, act, ask, field, whole
from shoal.web.pages import page
from shoal.web.paging import page_of
from shoal.web.views.auth import known_browser, new_password


@sensitive_post_parameters()
@never_cache
@login_required
def settings(request: HttpRequest) -> HttpResponse:
    account, form = cast(Account, request.user), request.POST

    def make_token(actor: Account) -> Shown:
        holder, label = services.find_account(field(request, "account")), field(request, "label")
        # Their names are how a person tells tokens apart when revoking one.
        if services.tokens_of(actor).filter(account=holder, name=clean_title(label, "token's name")).exists():
            raise Conflict(f"{holder.name} already has a token of that name. Revoke it, or choose another name.")
        return _shown(services.make_token(actor=actor, account=holder, name=label))

    def named_token() -> Token:
        return lookups.one(services.tokens_of(account).filter(id=whole(request, "token")), "such token of yours")

    def before_revoking() -> Question:
        token = named_token()
        consequence = f"Whatever uses the token that ends in {token.ending} stops working. This cannot be undone."
        return Question(f"Revoke “{token.name}” of {token.account.name}", consequence, {"token": token.id})

    def revoke(actor: Account) -> None:
        services.revoke_token(actor=actor, token=(token := named_token()))
        messages.success(request, f"The token “{token.name}” is revoked.")

    def change_password(actor: Account) -> None:
        take_back = rate_limits.count_guess(request, actor.name, browser=known_browser(request, actor.name))
        services.change_password(account=actor, old=form.get("old", ""), new=new_password(request))
        take_back()
        auth.update_session_auth_hash(request, actor)
        messages.success(request, "Your password is changed, and your other logins have ended.")

    def change_email(actor: Account) -> None:
        take_back = rate_limits.count_guess(request, actor.name, browser=known_browser(request, actor.name))
        services.change_email(account=actor, password=form.get("old", ""), email=field(request, "email"))
        take_back()
        messages.success(request, f"Your address is now {actor.email}." if actor.email else "Your address is removed.")

    def make_agent(actor: Account) -> Shown:
        return _shown(services.add_agent(actor=actor, name=field(request, "name").strip()))

    done = act(request, agent=make_agent, token=make_token, revoke=revoke, password=change_password, email=change_email)
    context = {"agents": account.agents.order_by("name"), "tokens": services.tokens_of(account).order_by("-id")}
    return (
        done
        or ask(request, revoke=before_revoking)
        or page(request, "accounts/settings.html", context, json="/api/v1/tokens/")
    )


def _shown(new: services.NewToken) -> Shown:
    return Shown(account=new.token.account.name, secret=new.secret)


def profile(request: HttpRequest, name: str) -> HttpResponse:
    account = lookups.account(name)
    context = {
        "account": account,
        "agents": account.agents.filter(is_hidden=False).order_by("name"),
        "maintained": account.maintained.order_by("slug").only("slug"),
        "counts": work_of.counts(account),
        "issues": work_of.issues(account)[:10],
        "page": (routes := page_of(request, lambda start, stop: work_of.routes(account)[start:stop], size=30)),
    }
    return page(
        request, "accounts/profile.html", context, json=f"/api/v1/accounts/{account.name}/?{urlencode(routes.query)}"
    )
