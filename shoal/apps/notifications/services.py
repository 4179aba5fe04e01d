"""Asking for mail, confirming the address, and stopping it."""

import secrets
from dataclasses import asdict, dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from shoal.apps.accounts import mail
from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import clean_email, digest_of
from shoal.apps.activity import feed
from shoal.apps.notifications.models import Pace, Subscription
from shoal.core.errors import Conflict, NotAllowed, Refusal

PAGE = "/settings/notifications/"
_CHALLENGE_LASTS = timedelta(hours=24)


@dataclass(frozen=True)
class Wishes:
    verdicts: bool
    comments: bool
    reviews: bool
    minutes: int


def of(account: Account) -> Subscription | None:
    return Subscription.objects.filter(account=account).first()


def is_confirmed(account: Account, address: str) -> bool:
    return Subscription.objects.filter(account=account, address=address).exclude(confirmed_at=None).exists()


def clean_address(typed: str) -> str:
    if not (address := clean_email(typed)):
        raise Refusal("Give the address that is to get the mail.", code="bad_email")
    return address


@transaction.atomic
def subscribe(*, account: Account, address: str, wishes: Wishes) -> Subscription:
    """An address that is not confirmed gets one mail, with the link that confirms it, and no other."""
    if not settings.SENDS_MAIL:
        raise Conflict("This site sends no mail. An admin sets that up with SHOAL_EMAIL_URL.")
    if account.is_agent:
        raise NotAllowed("An agent's owner gets its mail.")
    if not (wishes.verdicts or wishes.comments or wishes.reviews):
        raise Refusal("Choose at least one thing to hear of.")
    if wishes.minutes not in Pace.values:
        raise Refusal(f"Mail comes at most every {' or '.join(map(str, Pace.values))} minutes.")
    values = asdict(wishes)
    if not is_confirmed(account, address := clean_address(address)):
        secret = secrets.token_urlsafe(24)
        values |= {"address": address, "confirmed_at": None, "failed_at": None, "way_out": secrets.token_urlsafe(24)}
        values |= {"challenge": digest_of(secret), "challenged_at": timezone.now()}
        body = (
            f"The account {account.name} at {settings.PUBLIC_URL} asks for its notifications to come to this address. "
            f"If that is you, confirm within 24 hours:\n\n{settings.PUBLIC_URL}{PAGE}?confirm={secret}\n\n"
            "If it is not, ignore this mail, and no notification will come.\n"
        )
        mail.send(to=address, subject="Confirm your address for Shoal's notifications", body=body)
    return Subscription.objects.update_or_create(account=account, defaults=values)[0]


def confirm(*, account: Account, secret: str) -> None:
    """It takes the login as well, so that nobody is signed up by opening a link that a stranger had sent."""
    now = timezone.now()
    waiting = Subscription.objects.filter(
        account=account, challenge=digest_of(secret), challenged_at__gt=now - _CHALLENGE_LASTS
    )
    if not waiting.update(challenge="", confirmed_at=now, cursor=feed.newest_id()):
        raise Refusal("This link was used, has expired, or is for another account. Save the address for a new one.")


def unsubscribe(*, account: Account) -> None:
    Subscription.objects.filter(account=account).delete()


def by_way_out(secret: str) -> Subscription | None:
    return Subscription.objects.filter(way_out=secret).first() if secret.isprintable() else None
