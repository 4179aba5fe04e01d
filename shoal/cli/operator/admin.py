from typing import Annotated

import typer

from shoal.cli.operator.site import on_the_site, open_state
from shoal.cli.terminal import note, say


def add_user(
    name: str,
    admin: Annotated[bool, typer.Option("--admin", help="May create benchmarks, and maintains them all.")] = False,
    password: Annotated[bool, typer.Option("--password", help="Ask for a password, to log in on the site.")] = False,
) -> None:
    """Add a person. The last line printed is their token."""
    chosen = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True) if password else None
    open_state()
    with on_the_site():
        from shoal.apps.accounts.services import add_person

        add_person(name=name, password=chosen, is_admin=admin)
    say(f"Added {'the admin ' if admin else ''}{name}.")
    add_token(name)


def add_token(name: str) -> None:
    """Make another token for a person or an agent. The last line printed is the token."""
    with on_the_site():
        from shoal.apps.accounts.services import find_account, make_token

        account = find_account(name)
        new = make_token(actor=account.owner or account, account=account, name="Made by the operator")
    if account.is_suspended:
        note(f"{account.name} is suspended, so this token works only once that is lifted.")
    say(f"This token is shown only once:\n{new.secret}")
