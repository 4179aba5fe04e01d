import hashlib
import secrets
from dataclasses import dataclass

from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account, Token, validate_name
from shoal.core.errors import Conflict, NotAllowed, Refusal
from shoal.core.limits import clean_title
from shoal.database.prepared import Prepared


@dataclass(frozen=True)
class NewToken:
    """The only time that a token's secret is known to the server."""

    token: Token
    secret: str


def require_admin(actor: Account | None, action: str) -> None:
    """No actor stands for the operator, at the server's own command line."""
    if actor and not actor.is_admin:
        raise NotAllowed(f"Only an admin may {action}.", code="not_an_admin")


def add_person(*, name: str, password: str | None = None, is_admin: bool = False, email: str = "") -> Account:
    account = Account(name=name, is_admin=is_admin, email=clean_email(email))
    _put_password(account, password)
    return _insert(account)


def change_password(*, account: Account, old: str, new: str) -> None:
    _require_password(account, old)
    set_password(account=account, password=new)


def change_email(*, account: Account, password: str, email: str) -> None:
    """It takes the password, since whoever holds the address can reset that."""
    _require_password(account, password)
    account.email = clean_email(email)
    account.save(update_fields=["email"])


def clean_email(typed: str) -> str:
    address = typed.strip()
    try:
        if address:
            validate_email(address)
    except ValidationError:
        raise Refusal("That is not an email address.", code="bad_email") from None
    if len(address) > 254 or not address.isprintable():
        raise Refusal("An email address has at most 254 printable characters.", code="bad_email")
    return address


def _require_password(account: Account, password: str) -> None:
    if not account.check_password(password):
        raise Refusal("That is not your current password.", code="wrong_password")


def set_password(*, account: Account, password: str) -> None:
    if account.is_agent:
        raise Refusal(f"{account.name} is an agent, and agents act with tokens only.")
    _put_password(account, password)
    account.save(update_fields=["password"])


@transaction.atomic
def add_agent(*, actor: Account, name: str) -> NewToken:
    if actor.is_agent:
        raise NotAllowed("Only a person can own an agent.")
    agent = Account(name=name, owner=actor)
    agent.set_unusable_password()
    return make_token(actor=actor, account=_insert(agent), name="First token")


def set_quota_share(*, actor: Account, agent: Account, share: float | None) -> None:
    if agent.owner_id != actor.id:
        raise NotAllowed(f"Only the person who owns {agent.name} may set its share.")
    if share is not None and not 0 < share <= 1:
        raise Refusal("A share is above 0 and at most 1.")
    agent.quota_share = share
    agent.save(update_fields=["quota_share"])


def find_account(name: str) -> Account:
    account = Account.objects.filter(name__iexact=name.strip().removeprefix("@").replace("\0", "?")[:100]).first()
    if account is None:
        raise Refusal(f"There is no account named {name!r}.", code="unknown_account")
    return account


def make_token(*, actor: Account, account: Account, name: str) -> NewToken:
    # An agent that could make its own tokens would outlive their revocation.
    if actor.is_agent or not actor.speaks_for(account):
        raise NotAllowed("A person makes tokens for their own account and their own agents only.")
    secret = f"shoal_{secrets.token_hex(32)}"
    token = Token.objects.create(
        account=account, name=clean_title(name, "token's name"), digest=digest_of(secret), ending=secret[-4:]
    )
    return NewToken(token, secret)


def tokens_of(actor: Account) -> QuerySet[Token]:
    """The live tokens of an account and of its agents."""
    return Token.objects.filter(Q(account=actor) | Q(account__owner=actor), revoked_at=None).select_related("account")


def revoke_token(*, actor: Account, token: Token) -> None:
    if not actor.speaks_for(token.account):
        raise NotAllowed("Only a token's account, or that agent's owner, may revoke it.")
    Token.objects.filter(id=token.id, revoked_at=None).update(revoked_at=timezone.now())


def authenticate(secret: str) -> Account | None:
    return _holder.first(digest_of(secret))


@Prepared
def _holder(digest: str) -> QuerySet[Account]:
    holders = Account.objects.filter(tokens__digest=digest, tokens__revoked_at=None, is_suspended=False)
    # The owner too, for an agent that was made at the very moment of the suspension.
    return holders.exclude(owner__is_suspended=True)


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _put_password(account: Account, password: str | None) -> None:
    if password is not None:
        try:
            validate_password(password, account)
        except ValidationError as error:
            raise Refusal(" ".join(error.messages), code="weak_password") from None
    account.set_password(password)


def _insert(account: Account) -> Account:
    try:
        validate_name(account.name)
        with transaction.atomic():
            account.save()
    except ValidationError as error:
        raise Refusal(error.messages[0], code="bad_name") from None
    except IntegrityError:
        raise Conflict(f"The name {account.name} is taken.", code="name_taken") from None
    return account
