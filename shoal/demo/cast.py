"""The demo's accounts. They are made directly, as an operator would; all else goes through the server."""

import secrets
from dataclasses import dataclass

from shoal.apps.accounts import services
from shoal.apps.accounts.models import Account

ADMIN = "demo"
_TOKEN_NAME = "Demo"


@dataclass(frozen=True)
class Login:
    name: str
    password: str
    token: str


def fresh_login() -> Login:
    """Secrets are stored hashed and cannot be shown again, so every start makes new ones."""
    admin = Account.objects.filter(name=ADMIN).first() or services.add_person(name=ADMIN, is_admin=True)
    password = secrets.token_urlsafe(9)
    services.set_password(account=admin, password=password)
    return Login(ADMIN, password, _replace_token(admin, admin))


def agent_token(name: str) -> str:
    admin = services.find_account(ADMIN)
    agent = admin.agents.filter(name=name).first()
    return _replace_token(admin, agent) if agent else services.add_agent(actor=admin, name=name).secret


def _replace_token(admin: Account, account: Account) -> str:
    for token in services.tokens_of(account).filter(account=account, name=_TOKEN_NAME):
        services.revoke_token(actor=admin, token=token)
    return services.make_token(actor=admin, account=account, name=_TOKEN_NAME).secret
