"""`shoal admin`'s commands for letting people in, and for stopping them."""

from typing import Annotated

import typer

from shoal.cli.operator.site import on_the_site
from shoal.cli.terminal import say


def invite(
    note: Annotated[str, typer.Argument(help="Whom it is for. Only admins see this.")] = "Made by the operator",
    days: Annotated[int, typer.Option(help="How long it lasts.")] = 7,
) -> None:
    """Make an invitation for one account. The last line printed is its link."""
    with on_the_site():
        from shoal.apps.accounts import invitations

        _print_link(invitations.invite(actor=None, note=note, days=days))


def reset_link(name: str) -> None:
    """Make a link that sets a person's password, once and within 24 hours. It is the last line printed."""
    with on_the_site():
        from shoal.apps.accounts import resets, services

        _print_link(resets.link_for(actor=None, account=services.find_account(name)))


def suspend(name: str, undo: Annotated[bool, typer.Option("--undo", help="Let it take part again.")] = False) -> None:
    """Stop an account's logins, tokens, agents, claims and jobs."""
    with on_the_site():
        from shoal.apps.accounts.services import find_account
        from shoal.flow import suspending

        (suspending.unsuspend if undo else suspending.suspend)(actor=None, account=find_account(name))
    say(f"{name} may take part again." if undo else f"{name} is suspended.")


def hide(name: str, undo: Annotated[bool, typer.Option("--undo", help="Bring it all back.")] = False) -> None:
    """Suspend an account, and hide what it and its agents wrote."""
    with on_the_site():
        from shoal.apps.accounts.services import find_account
        from shoal.flow import hiding
        from shoal.operations.site import require_repositories

        require_repositories()
        (hiding.unhide if undo else hiding.hide)(actor=None, account=find_account(name))
    say(f"What {name} wrote is {'back' if undo else 'hidden'}. The account is suspended.")


def _print_link(path: str) -> None:
    from django.conf import settings

    advice = "" if settings.PUBLIC_URL else " SHOAL_PUBLIC_URL is not set, so put the site's address before it."
    say(f"This link is shown only once.{advice}\n{settings.PUBLIC_URL}{path}")
