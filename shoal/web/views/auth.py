"""The ways in: signing up, logging in, and resetting a lost password."""

import re
import secrets
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.debug import sensitive_post_parameters

from shoal.api import rate_limits
from shoal.apps.accounts import invitations, resets, services
from shoal.apps.accounts.models import Account
from shoal.apps.workers import trust
from shoal.core.errors import NotAllowed, Refusal, TooManyRequests
from shoal.web.forms import drafts
from shoal.web.forms.actions import refuse
from shoal.web.pages import page

_KNOWN, _KNOWN_SECONDS = "known_browser", 365 * 86_400
_WAYS_IN = re.compile(r"/(login|logout|signup|reset|invitation)([/?].*)?")


@sensitive_post_parameters()
def sign_up(request: HttpRequest, secret: str | None = None) -> HttpResponse:
    try:
        invitations.require_welcome(secret)
        if secret is None:
            trust.require_sandboxes()
    except NotAllowed as refusal:
        raise PermissionDenied(refusal.detail) from None
    wanted = destination(request.POST.get("next") or request.GET.get("next", ""))
    onward = "/settings/" if wanted in ("", "/") else wanted
    if request.method == "POST":
        name, email = request.POST.get("name", "").strip(), request.POST.get("email", "")
        try:
            rate_limits.count_address(request, "sign-up attempts")
            account = invitations.sign_up(name=name, password=new_password(request), email=email, secret=secret)
        except Refusal as refusal:
            refuse(request, refusal)
        else:
            auth.login(request, account)
            messages.success(request, f"Welcome, {account.name}. To push with git, make a token under Settings.")
            return _remembering(HttpResponseRedirect(onward), account)
    return page(request, "accounts/signup.html", {"next": onward, "invitation": secret})


def destination(wanted: str) -> str:
    """Only within the site, and never back to a way in."""
    return wanted if url_has_allowed_host_and_scheme(wanted, None) and not _WAYS_IN.fullmatch(wanted) else ""


def new_password(request: HttpRequest) -> str:
    if request.POST.get("password") != request.POST.get("repeated"):
        raise Refusal("The two passwords differ.")
    return request.POST.get("password", "")


class LogIn(LoginView):
    template_name = "accounts/login.html"

    def get_redirect_url(self) -> str:
        wanted = super().get_redirect_url()
        return "" if _WAYS_IN.fullmatch(wanted) else wanted

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**drafts.login_context(self.request), **context)

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.get_form()
        # As the form reads it, so that another spelling of a name buys no further guesses.
        name = form.fields["username"].to_python(request.POST.get("username")) or ""
        try:
            take_back = rate_limits.count_guess(request, name, browser=known_browser(request, name))
        except TooManyRequests as refusal:
            refuse(request, refusal)
            return page(request, self.template_name, self.get_context_data(form=None, name=name))
        if not form.is_valid():
            return self.form_invalid(form)
        take_back()
        response = self.form_valid(form)
        drafts.carry_through_login(request, self.get_success_url())
        return _remembering(response, form.get_user())


def log_out(request: HttpRequest) -> HttpResponse:
    """A link must not end a login, so following one asks."""
    if request.method == "POST":
        auth.logout(request)
    if not request.user.is_authenticated:
        return HttpResponseRedirect("/")
    return page(request, "accounts/logout.html", {})


def known_browser(request: HttpRequest, name: str) -> str:
    """This browser's mark, if it has logged in under that name before."""
    cookie = request.get_signed_cookie(_KNOWN, default="", max_age=_KNOWN_SECONDS) or ""
    return cookie if cookie.partition("/")[0] == name.casefold() else ""


def _remembering(response: HttpResponse, account: Account) -> HttpResponse:
    mark, secure = f"{account.name.casefold()}/{secrets.token_hex(8)}", settings.SESSION_COOKIE_SECURE
    response.set_signed_cookie(_KNOWN, mark, max_age=_KNOWN_SECONDS, secure=secure, httponly=True, samesite="Lax")
    return response


def ask_for_reset(request: HttpRequest) -> HttpResponse:
    if request.method == "POST" and settings.SENDS_MAIL:
        try:
            rate_limits.count_address(request, "reset requests")
            if not (address := services.clean_email(request.POST.get("email", ""))):
                raise Refusal("Give the address that your account has.")
            rate_limits.spend(address.casefold(), "reset requests for one mailbox", "This site takes")
        except Refusal as refusal:
            refuse(request, refusal)
        else:
            resets.mail_links(address)
            messages.success(request, "If an account has that address, a link is on its way there.")
            return HttpResponseRedirect("/login/")
    return page(request, "accounts/reset.html", {"next": "/"})


class Reset(PasswordResetConfirmView):
    template_name = "accounts/reset_link.html"
    success_url = "/login/"
    extra_context = {"next": "/"}

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        # Reading an outdated login empties its session. That must happen before the link's token is put there.
        auth.get_user(request)
        super().setup(request, *args, **kwargs)

    def get_user(self, uidb64: str) -> Account | None:
        account = super().get_user(uidb64)
        return account if account and account.is_active and not account.is_agent else None

    def form_valid(self, form: Any) -> HttpResponse:
        messages.success(self.request, "Your password is set, and your other logins have ended. Log in with it.")
        return _remembering(super().form_valid(form), form.user)

    def render_to_response(self, context: dict[str, Any], **options: Any) -> HttpResponse:
        return super().render_to_response(context, status=200 if self.validlink else 403, **options)
