from typing import Annotated

import typer

from shoal.cli.serve import open_state
from shoal.cli.terminal import fail, say
from shoal.errors import Refusal


def add_user(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="May create benchmarks, and maintains them all.")] = False,
    password: Annotated[bool, typer.Option("--password", help="Ask for a password, to log in on the site.")] = False,
) -> None:
    """Add a person. The last line printed is their token."""
    chosen = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True) if password else None
    open_state()
    from shoal.accounts.services import add_person

    try:
        add_person(name=name, password=chosen, is_admin=admin)
    except Refusal as refusal:
        fail(refusal)
    say(f"Added {'the admin ' if admin else ''}{name}.")
    _print_token(name)


def add_token(name: str) -> None:
    """Make another token for a person or an agent. The last line printed is the token."""
    open_state()
    _print_token(name)


def _print_token(name: str) -> None:
    from shoal.accounts.services import find_account, make_token

    try:
        account = find_account(name)
    except Refusal as refusal:
        fail(refusal)
    new = make_token(actor=account.owner or account, account=account, name="Made by the operator")
    say(f"This token is shown only once:\n{new.secret}")
