"""Who may make an account: anyone, whoever holds an admin's invitation, or nobody."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account, Invitation
from shoal.apps.accounts.services import add_person, digest_of, require_admin
from shoal.core.errors import Conflict, NotAllowed, Refusal
from shoal.core.limits import clean_title

DEFAULT_DAYS, MAX_DAYS = 7, 90


def invite(*, actor: Account | None, note: str, days: int = DEFAULT_DAYS) -> str:
    """Return the path of the link. It is stored hashed, and cannot be shown again."""
    require_admin(actor, "invite people")
    if settings.SIGNUP == "closed":
        raise Conflict("Sign-up is closed, so an invitation would not work. Set SHOAL_SIGNUP=invitation.")
    if not 1 <= days <= MAX_DAYS:
        raise Refusal(f"An invitation lasts 1 to {MAX_DAYS} days.")
    secret, ends = secrets.token_hex(32), timezone.now() + timedelta(days=days)
    Invitation.objects.create(digest=digest_of(secret), note=clean_title(note, "note"), made_by=actor, expires_at=ends)
    return f"/invitation/{secret}/"


def pending() -> QuerySet[Invitation]:
    return Invitation.objects.filter(used_by=None, expires_at__gt=timezone.now()).exclude(made_by__is_suspended=True)


def withdraw(*, actor: Account, number: int) -> None:
    require_admin(actor, "withdraw invitations")
    if not pending().filter(id=number).update(expires_at=timezone.now()):
        raise Conflict("That invitation was already used or withdrawn, or has expired.")


def require_welcome(secret: str | None) -> None:
    if settings.SIGNUP == "closed":
        raise NotAllowed("Sign-up is closed. Ask an admin of this site for an account.")
    if secret is None and settings.SIGNUP != "open":
        raise NotAllowed("Sign-up is by invitation. Ask an admin of this site for one.")
    if secret is not None and not pending().filter(digest=digest_of(secret)).exists():
        raise NotAllowed("This invitation was used or withdrawn, or has expired. Ask an admin for another.")


@transaction.atomic
def sign_up(*, name: str, password: str | None, email: str = "", secret: str | None = None) -> Account:
    require_welcome(secret)
    account = add_person(name=name, password=password, email=email)
    unused = Invitation.objects.filter(digest=digest_of(secret or ""), used_by=None)
    if secret is not None and not unused.update(used_by=account):
        raise Conflict("Someone has just used this invitation. Ask an admin for another.")
    return account
