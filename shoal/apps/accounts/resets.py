"""Links that set a password. Django's token covers the old password, so a link works once."""

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.utils.http import urlsafe_base64_encode

from shoal.apps.accounts import mail
from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import require_admin
from shoal.core.errors import Conflict, Refusal

_ACCOUNTS_PER_MAIL = 20


def link_for(*, actor: Account | None, account: Account) -> str:
    """Return the link's path."""
    require_admin(actor, "reset passwords")
    if account.is_agent:
        raise Refusal(f"{account.name} is an agent, and agents act with tokens only.")
    if account.is_suspended:
        raise Conflict(f"{account.name} is suspended. Lift that first.", code="suspended")
    return _path(account)


def mail_links(address: str) -> None:
    """The request's host plays no part in a link, since whoever asks can choose it."""
    people = Account.objects.filter(email__iexact=address, owner=None, is_suspended=False).exclude(email="")
    if found := list(people.order_by("id")[:_ACCOUNTS_PER_MAIL]):
        links = "\n".join(f"{each.name}: {settings.PUBLIC_URL}{_path(each)}" for each in found)
        body = (
            f"Someone asked to reset your password at {settings.PUBLIC_URL}. To choose a new one, open:\n\n{links}\n\n"
            "A link works once, within 24 hours. If you did not ask, ignore this mail: nothing has changed.\n"
        )
        mail.send(to=found[0].email, subject="Reset your Shoal password", body=body)


def _path(account: Account) -> str:
    return f"/reset/{urlsafe_base64_encode(str(account.id).encode())}/{default_token_generator.make_token(account)}/"
