"""Where a worker has no sandbox, whoever has an account can run code as its user."""

from shoal.apps.accounts.models import Account, Invitation
from shoal.apps.workers.services import alive
from shoal.core.errors import NotAllowed
from verifiers.text import some


def all_sandboxed() -> bool:
    return not alive().filter(sandboxed=False).exists()


def require_sandboxes() -> None:
    """For sign-up without an invitation. A web node's own settings say nothing of workers elsewhere."""
    if not all_sandboxed():
        raise NotAllowed("Sign-up is by invitation while this site runs code with no sandbox. Ask an admin for one.")


def strangers() -> list[str]:
    """Those whom no admin is known to have let in. Unlike `add-user`, signing up sets a password or an identity."""
    invited = Invitation.objects.exclude(used_by=None).values("used_by")
    people = Account.objects.filter(owner=None, is_admin=False, is_suspended=False).exclude(id__in=invited)
    linked = set(people.exclude(identities=None).values_list("id", flat=True))
    ordered = people.order_by("name")
    return [each.name for each in ordered if each.id in linked or (each.password and each.has_usable_password())]


def notice() -> str:
    names = strangers()
    also = f" That includes the code of {some(names)}, who may have signed up unasked." if names else ""
    return f"Pushed code runs with no sandbox, as your own user, and checks say so.{also}"
