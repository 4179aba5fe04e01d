"""`shoal admin`'s commands for letting people in, and for stopping them."""

from collections.abc import Callable
from typing import Annotated

import typer

from shoal.cli.serve import open_state
from shoal.cli.terminal import fail, say
from shoal.errors import Refusal


def invite(
    note: Annotated[str, typer.Argument(help="Whom it is for. Only admins see this.")] = "Made by the operator",
    days: Annotated[int, typer.Option(help="How long it lasts.")] = 7,
) -> None:
    """Make an invitation for one account. The last line printed is its link."""
    open_state()
    from shoal.accounts import invitations

    try:
        _print_link(invitations.invite(actor=None, note=note, days=days))
    except Refusal as refusal:
        fail(refusal)


def reset_link(name: str) -> None:
    """Make a link that sets a person's password, once and within 24 hours. It is the last line printed."""
    open_state()
    from shoal.accounts import resets, services

    try:
        _print_link(resets.link_for(actor=None, account=services.find_account(name)))
    except Refusal as refusal:
        fail(refusal)


def suspend(name: str, undo: Annotated[bool, typer.Option("--undo", help="Let it take part again.")] = False) -> None:
    """Stop an account's logins, tokens, agents, claims and jobs."""
    open_state()
    from shoal.flow import suspending

    _change(suspending.unsuspend if undo else suspending.suspend, name)
    say(f"{name} may take part again." if undo else f"{name} is suspended.")


def hide(name: str, undo: Annotated[bool, typer.Option("--undo", help="Bring it all back.")] = False) -> None:
    """Suspend an account, and hide what it and its agents wrote."""
    open_state()
    from shoal.flow import hiding

    _change(hiding.unhide if undo else hiding.hide, name)
    say(f"What {name} wrote is {'back' if undo else 'hidden'}. The account is suspended.")


def _change(change: Callable[..., None], name: str) -> None:
    from shoal.accounts.services import find_account

    try:
        change(actor=None, account=find_account(name))
    except Refusal as refusal:
        fail(refusal)


def _print_link(path: str) -> None:
    from django.conf import settings

    advice = "" if settings.PUBLIC_URL else " SHOAL_PUBLIC_URL is not set, so put the site's address before it."
    say(f"This link is shown only once.{advice}\n{settings.PUBLIC_URL}{path}")
