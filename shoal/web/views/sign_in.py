"""Signing in through a provider, and linking one to an account."""

import re
import time
from dataclasses import asdict
from typing import cast

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from shoal.api import rate_limits
from shoal.apps.accounts import services as accounts
from shoal.apps.accounts.models import Account
from shoal.apps.sign_in import handshake, services
from shoal.apps.sign_in.config import Provider
from shoal.apps.sign_in.handshake import Intent
from shoal.apps.sign_in.services import Proof
from shoal.core.errors import NotAllowed, Refusal
from shoal.web.forms.actions import Shown, act, field, refuse, whole
from shoal.web.forms.once import outcome
from shoal.web.pages import page, viewer
from shoal.web.views.auth import destination, known_browser, new_password

_OWN_PAGE = "/settings/sign-in/"
# In the session: whom a provider has vouched for that has no account yet.
_NEWCOMER = "sign_in.newcomer"
# A signed cookie: the account that a provider has just vouched for. The session would lose it in a double click.
_VOUCHED = "vouched"
_FRESH_SECONDS = 600


@never_cache
def begin(request: HttpRequest) -> HttpResponse:
    """Only by a form of this site, so that no other site can sign a visitor in."""
    if request.method != "POST":
        return HttpResponseRedirect(settings.LOGIN_URL)
    form = request.POST
    intent = Intent(onward=destination(form.get("next", "")), invitation=form.get("invitation") or None)
    try:
        return _leave(request, _set_out(request, form.get("provider", ""), intent))
    except Refusal as refusal:
        return _failed(request, refusal)


@never_cache
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        provider = _provider(provider_id)
        intent, proof = handshake.resume(request, provider)
        if intent.link_to is None:
            return _admit(request, provider, intent, proof)
        if (account := viewer(request)) is None or account.id != intent.link_to:
            raise Refusal("You are no longer logged in to the account that was to be linked. Start again.")
        services.link(account=account, proof=proof)
    except Refusal as refusal:
        return _failed(request, refusal)
    messages.success(request, f"You can now log in with {provider.name}.")
    return HttpResponseRedirect(_OWN_PAGE)


@never_cache
def choose_name(request: HttpRequest) -> HttpResponse:
    waiting = request.session.get(_NEWCOMER)
    if not waiting or time.time() - waiting["at"] > _FRESH_SECONDS or waiting["provider"] not in settings.SIGN_IN:
        return _failed(request, Refusal("No sign-up is under way in this browser, or it has expired. Start again."))
    proof, intent = Proof(**waiting["proof"]), Intent(**waiting["intent"])
    if request.method == "POST":
        try:
            rate_limits.count_address(request, "sign-up attempts")
            name = request.POST.get("name", "").strip()
            account = services.sign_up(proof=proof, name=name, invitation=intent.invitation)
        except Refusal as refusal:
            refuse(request, refusal)
        else:
            messages.success(request, f"Welcome, {account.name}. To push with git, make a token under Settings.")
            return _log_in(request, account, "/settings/" if intent.onward in ("", "/") else intent.onward)
    suggested = re.sub(r"[^A-Za-z0-9_-]+", "-", proof.name.partition("@")[0]).strip("-_")[:39]
    context = {"provider": settings.SIGN_IN[waiting["provider"]], "proof": proof, "next": _OWN_PAGE}
    return page(request, "sign_in/name.html", {**context, "suggested": suggested})


@sensitive_post_parameters()
@never_cache
@login_required
def links(request: HttpRequest) -> HttpResponse:
    account = cast(Account, request.user)

    def link(actor: Account) -> Shown:
        _require_presence(request, actor)
        return _set_out(request, field(request, "provider"), Intent(link_to=actor.id))

    def unlink(actor: Account) -> None:
        services.unlink(account=actor, number=whole(request, "identity"))
        messages.success(request, "It is unlinked, and no longer opens your account.")

    def set_password(actor: Account) -> None:
        if services.has_password(actor):
            raise Refusal("You have a password. Change it under Settings.")
        _require_presence(request, actor)
        accounts.set_password(account=actor, password=new_password(request))
        auth.update_session_auth_hash(request, actor)
        messages.success(request, "Your password is set, and your other logins have ended.")

    if response := act(request, link=link, unlink=unlink, password=set_password):
        return response
    if shown := outcome(request).shown:
        return _leave(request, Shown(shown))
    names = {each.issuer: each.name for each in settings.SIGN_IN.values()}
    linked = [(each, names.pop(each.issuer, "")) for each in account.identities.order_by("id")]
    context = {
        "linked": linked,
        "unlinked": [each for each in settings.SIGN_IN.values() if each.issuer in names],
        "has_password": services.has_password(account),
    }
    return page(request, "sign_in/links.html", context)


def _provider(key: str) -> Provider:
    if key not in settings.SIGN_IN:
        raise Refusal("This site does not offer that way to log in.")
    return settings.SIGN_IN[key]


def _set_out(request: HttpRequest, key: str, intent: Intent) -> Shown:
    provider = _provider(key)
    rate_limits.count_address(request, "sign-ins through a provider")
    if intent.invitation is not None:
        services.require_welcome(intent.invitation)
    return Shown(provider=provider.name, address=handshake.begin(request, provider, intent))


def _leave(request: HttpRequest, way: Shown) -> HttpResponse:
    """A page that moves on by itself. The pages' policy lets no form lead to another site, not even by a redirect."""
    response = page(request, "sign_in/leaving.html", {"way": way, "next": "/"})
    response["Refresh"] = f"0; url={way['address']}"
    return response


def _admit(request: HttpRequest, provider: Provider, intent: Intent, proof: Proof) -> HttpResponse:
    if account := services.account_of(proof):
        return _log_in(request, account, intent.onward or settings.LOGIN_REDIRECT_URL)
    try:
        services.require_welcome(intent.invitation)
    except NotAllowed as refusal:
        advice = f"If you have an account, log in with its password and link {provider.name} under Settings."
        raise NotAllowed(f"No account here is linked to {proof.label}. {advice} {refusal.detail}") from None
    # The session is about to hold what makes an account, so nobody else may know its key.
    request.session.cycle_key()
    waiting = {"provider": provider.key, "proof": asdict(proof), "intent": asdict(intent), "at": time.time()}
    request.session[_NEWCOMER] = waiting
    return HttpResponseRedirect("/login/new/")


def _log_in(request: HttpRequest, account: Account, onward: str) -> HttpResponse:
    auth.login(request, account)
    request.session.pop(_NEWCOMER, None)
    response, secure = HttpResponseRedirect(onward), settings.SESSION_COOKIE_SECURE
    mark = str(account.id)
    response.set_signed_cookie(_VOUCHED, mark, max_age=_FRESH_SECONDS, secure=secure, httponly=True, samesite="Lax")
    return response


def _require_presence(request: HttpRequest, account: Account) -> None:
    """A new way in outlasts the login that adds it, so a browser that was left open must not be enough."""
    if not services.has_password(account):
        if request.get_signed_cookie(_VOUCHED, default="", max_age=_FRESH_SECONDS) != str(account.id):
            raise Refusal("This takes a login from the last ten minutes. Log out, log in, and try again.")
        return
    take_back = rate_limits.count_guess(request, account.name, browser=known_browser(request, account.name))
    if not account.check_password(request.POST.get("old", "")):
        raise Refusal("That is not your current password.", code="wrong_password")
    take_back()


def _failed(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    response = page(request, "sign_in/failed.html", {"detail": refusal.detail, "next": "/"})
    response.status_code = refusal.status
    return response


# allauth finds the callbacks by these names.
urlpatterns = [
    path("login/provider/", begin),
    path("login/new/", choose_name),
    path("login/orcid/callback/", callback, {"provider_id": "orcid"}, name="orcid_callback"),
    path("login/github/callback/", callback, {"provider_id": "github"}, name="github_callback"),
    path("login/<slug:provider_id>/callback/", callback, name="openid_connect_callback"),
    path("settings/sign-in/", links),
]
