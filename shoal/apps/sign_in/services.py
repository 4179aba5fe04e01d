"""Which account an identity opens. Names and mail addresses play no part: anyone can claim those at a provider."""

from dataclasses import dataclass

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from shoal.apps.accounts import invitations
from shoal.apps.accounts.models import Account
from shoal.apps.sign_in.models import Identity
from shoal.apps.workers import trust
from shoal.core.errors import Conflict, NotAllowed
from shoal.core.limits import TITLE_CHARACTERS


@dataclass(frozen=True)
class Proof:
    """Whom a provider has just vouched for."""

    issuer: str
    subject: str
    # Their user name there, if the provider gave one.
    name: str

    @property
    def label(self) -> str:
        return (self.name or self.subject)[:TITLE_CHARACTERS]


def account_of(proof: Proof) -> Account | None:
    account = Account.objects.filter(identities__issuer=proof.issuer, identities__subject=proof.subject).first()
    if account:
        _require_a_person_in_good_standing(account)
    return account


def require_welcome(invitation: str | None) -> None:
    """The same rules as for signing up with a password."""
    invitations.require_welcome(invitation)
    if invitation is None:
        trust.require_sandboxes()


@transaction.atomic
def sign_up(*, proof: Proof, name: str, invitation: str | None) -> Account:
    require_welcome(invitation)
    account = invitations.sign_up(name=name, password=None, secret=invitation)
    link(account=account, proof=proof)
    return account


def link(*, account: Account, proof: Proof) -> None:
    _require_a_person_in_good_standing(account)
    try:
        identity, _ = Identity.objects.get_or_create(
            issuer=proof.issuer, subject=proof.subject, defaults={"account": account, "label": proof.label}
        )
    except IntegrityError:
        raise Conflict("Your account is linked to another user of that provider. Unlink that one first.") from None
    if identity.account_id != account.id:
        raise Conflict(f"{proof.label} is linked to another account of this site. Unlink it there first.")


@transaction.atomic
def unlink(*, account: Account, number: int) -> None:
    # Two at once must not each count on the other.
    account = Account.objects.select_for_update().get(id=account.id)
    if not account.identities.filter(id=number).delete()[0]:
        raise Conflict("That is not linked to your account, or is no longer.")
    if not (has_password(account) or usable(account).exists()):
        raise Conflict("That is your only way to log in. Set a password or link another provider first.")


def usable(account: Account) -> QuerySet[Identity]:
    """Those of providers that are still set up."""
    return account.identities.filter(issuer__in=[each.issuer for each in settings.SIGN_IN.values()])


def has_password(account: Account) -> bool:
    return bool(account.password) and account.has_usable_password()


def _require_a_person_in_good_standing(account: Account) -> None:
    if account.is_agent:
        raise NotAllowed(f"{account.name} is an agent, and agents act with tokens only.")
    if account.is_suspended:
        raise NotAllowed(f"The account {account.name} is suspended.")
