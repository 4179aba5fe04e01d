"""What correcting and withdrawing have in common, for issues, pull requests and the comments on either."""

from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import require_author
from shoal.apps.issues.models import Comment
from shoal.core.errors import Conflict, NotAllowed
from shoal.core.limits import clean_comment


class Stale(Conflict):
    code = "stale"


def require_revision(current: str, read: str | None, what: str) -> None:
    """`read` is the revision that the edit began from. Without one, the edit replaces whatever is there."""
    if read and read != current:
        raise Stale(f"This {what} was changed after you began to edit it, so your version was not saved.")


def require_own_words(actor: Account, author: Account, what: str) -> None:
    """Not even a maintainer puts words under another's name."""
    if not actor.speaks_for(author):
        writers = " and ".join(each.name for each in (author, author.owner) if each)
        raise NotAllowed(f"Only {writers} may edit this {what}.")
    require_not_hidden(author, what)


def require_not_hidden(author: Account, what: str) -> None:
    if author.is_hidden:
        raise Conflict(f"An admin has hidden this {what}.", code="hidden")


def require_correctable(actor: Account, comment: Comment) -> None:
    require_own_words(actor, comment.author, "comment")
    if comment.withdrawn_at:
        raise Conflict("This comment was withdrawn. Write a new one.", code="withdrawn")


def require_withdrawable(actor: Account, comment: Comment, benchmark: Benchmark) -> None:
    require_author(actor, comment.author, benchmark, "withdraw this comment")
    require_not_hidden(comment.author, "comment")


def correct(*, actor: Account, comment: Comment, body: str, revision: str | None) -> bool:
    """Call with the benchmark locked. Return whether anything changed."""
    comment.refresh_from_db()
    require_correctable(actor, comment)
    if (body := clean_comment(body)) == comment.body:
        return False
    require_revision(comment.revision, revision, "comment")
    comment.body, comment.edited_at = body, timezone.now()
    comment.save()
    return True


def withdraw(*, actor: Account, comment: Comment, benchmark: Benchmark) -> bool:
    """Call with the benchmark locked. The text is erased, so that no page, search or export can still give it."""
    comment.refresh_from_db()
    require_withdrawable(actor, comment, benchmark)
    if comment.withdrawn_at:
        return False
    comment.body, comment.withdrawn_at, comment.withdrawn_by = "", timezone.now(), actor
    comment.save()
    return True
