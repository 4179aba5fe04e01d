"""A form that is sent again does nothing more, and gets its first answer.

Each form that is drawn has a random key. With the address and the fields, it names one intent: going back and changing
the text makes another. A form without a key, as a program posts it, acts each time.

The answer is stored encrypted under the intent, and the key is stored nowhere. So the answer can hold a new token, and
the database alone gives away neither that nor a password among the fields.
"""

import base64
import hmac
import json
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import auth, messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils import timezone
from pydantic import BaseModel

from shoal.apps.accounts.models import Account, SentForm
from shoal.database.connections import spare_connection
from shoal.web.forms import drafts

FIELD = "once"
KEPT = timedelta(hours=24)
# How long a repeat waits for the first answer, and may still stand in for a login whose cookie never arrived.
PATIENCE = timedelta(seconds=60)
JUST_SENT = "just_sent"
_OUTCOME, _CLAIM = "shoal.outcome", "shoal.claim"


@dataclass
class Outcome:
    """What an action leaves for the next page."""

    # Whether it made something, and did not just set a state.
    made: bool = False
    # Secrets, which are drawn in the answer to the form itself.
    shown: dict[str, str] = field(default_factory=dict)
    draft: drafts.Draft = field(default_factory=dict)
    # Whether it was sent before, with no answer known.
    in_doubt: bool = False


class _Answer(BaseModel):
    outcome: Outcome
    location: str
    messages: list[tuple[int, str]]
    cookies: list[str]
    # The CSRF secrets before and after, by which the same browser is known.
    browser: list[str]
    # The account's session hash, if the form began or renewed a login.
    login: str


@dataclass(frozen=True)
class _Intent:
    digest: str
    cipher: Fernet


def new_key() -> str:
    return secrets.token_hex(32)


def outcome(request: HttpRequest) -> Outcome:
    found: Outcome = request.META.setdefault(_OUTCOME, Outcome())
    return found


class Once:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        if (intent := _intent(request)) is None:
            return self.get_response(request)
        before = request.session.session_key, request.META.get("CSRF_COOKIE", "")
        # Ahead of the checks of the login and the CSRF token, which the first sending may have replaced.
        response = _repeat(request, intent) or self.get_response(request)
        if claim := request.META.get(_CLAIM):
            _finish(request, response, intent, claim, *before)
        response.set_cookie(JUST_SENT, "1", max_age=2, secure=settings.SESSION_COOKIE_SECURE, httponly=True)
        return response

    def process_view(self, request: HttpRequest, *view: Any) -> HttpResponseBase | None:
        """Of those that arrive together, on any machine, the one whose row goes in acts."""
        intent = _intent(request)
        while intent and not (outcome(request).shown or outcome(request).in_doubt):
            row, is_ours = SentForm.objects.get_or_create(digest=intent.digest)
            if is_ours:
                request.META[_CLAIM] = row
                break
            if response := _repeat(request, intent):
                return response
        return None


def _intent(request: HttpRequest) -> _Intent | None:
    if not drafts.is_form(request) or not re.fullmatch("[0-9a-f]{64}", key := request.POST.get(FIELD, "")):
        return None
    fields = sorted(each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken")
    derived = hmac.digest(key.encode(), json.dumps([request.path, fields]).encode(), "sha512")
    return _Intent(derived[:32].hex(), Fernet(base64.urlsafe_b64encode(derived[32:])))


def _finish(
    request: HttpRequest, response: HttpResponseBase, intent: _Intent, claim: SentForm, session: str | None, csrf: str
) -> None:
    result, account = outcome(request), request.user if isinstance(request.user, Account) else None
    went_on = response.status_code == 302 and not drafts.wants_login(response)
    # What was refused may be tried again, and so may logging out, which must never be skipped.
    if not (went_on or result.shown) or request.path == "/logout/":
        claim.delete()
        return
    said = [(each.level, str(each.message)) for each in messages.get_messages(request)] if went_on else []
    for level, text in said:
        messages.add_message(request, level, text)
    answer = _Answer(
        outcome=result,
        location=response.get("Location", ""),
        messages=said,
        cookies=[each.OutputString() for each in response.cookies.values()],
        browser=[csrf, request.META.get("CSRF_COOKIE", "")],
        login=account.get_session_auth_hash() if account and request.session.session_key != session else "",
    )
    claim.account, claim.made = account, result.made
    claim.answer = intent.cipher.encrypt(answer.model_dump_json().encode()).decode()
    claim.save()
    # Claim, release, go back and claim: the last is a new intent, though its form is an old one.
    outdated = Q(account=account, made=False, id__lt=claim.id) if account else Q()
    SentForm.objects.filter(Q(created_at__lt=timezone.now() - KEPT) | outdated).delete()


def _repeat(request: HttpRequest, intent: _Intent) -> HttpResponseBase | None:
    """The first answer. None lets the view draw its page, with what `outcome` then holds."""
    rows = SentForm.objects.filter(digest=intent.digest)
    while (first := rows.first()) and not first.answer and timezone.now() < first.created_at + PATIENCE:
        spare_connection()
        time.sleep(0.05)
    if first is None:
        return None
    if not first.answer:
        outcome(request).in_doubt = True
        return None
    answer = _Answer.model_validate_json(intent.cipher.decrypt(first.answer))
    browser = request.META.get("CSRF_COOKIE")
    if answer.login and browser == answer.browser[0] and timezone.now() < first.created_at + PATIENCE:
        _log_in_again(request, first.account, answer.login)
    if request.user != first.account if first.account else browser not in answer.browser:
        outcome(request).in_doubt = True
        return None
    request.META[_OUTCOME] = answer.outcome
    if not answer.location:
        return None
    for level, text in answer.messages:
        messages.add_message(request, level, text)
    if first.account and SentForm.objects.filter(account=first.account, id__gt=first.id).exists():
        messages.info(request, "This form was sent before, so nothing more was done.")
    drafts.keep(request, answer.outcome.draft, request.path)
    response = HttpResponseRedirect(answer.location)
    for cookie in answer.cookies:
        response.cookies.load(cookie)
    return response


def _log_in_again(request: HttpRequest, account: Account | None, session_hash: str) -> None:
    """A second click makes the browser drop the first answer, cookies and all. This form has the password too."""
    is_lost = request.session.get(auth.HASH_SESSION_KEY) != session_hash
    if is_lost and account and account.is_active and account.get_session_auth_hash() == session_hash:
        auth.login(request, account)
