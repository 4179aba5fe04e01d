"""Who may push what, and the record of who asked, which is written before git acts."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_author, require_maintainer, require_open
from shoal.apps.challenges import teams, terms
from shoal.apps.routes.models import Push, Route
from shoal.core import limits
from shoal.core.errors import Conflict, NotAllowed, Refusal, TooLarge
from shoal.git.packets import RefUpdate
from shoal.git.repository import HEADS, MAIN
from verifiers.text import quoted

# Names that git, or a file system that ignores case, would take for something else.
_MISLEADING = re.compile(r"(?i)head|main|main/.*|refs/.*|-.*|@|[0-9a-f]{40}")

NO_JOB = "no-job"
# Until then git may still be unpacking, even if the process that started it is gone.
MAY_LAST = timedelta(minutes=10)


class PushRefused(Exception):
    def __init__(self, reasons: dict[str, str]) -> None:
        self.reasons = reasons


@transaction.atomic
def begin_push(
    *,
    actor: Account,
    benchmark: Benchmark,
    updates: Sequence[RefUpdate],
    options: Sequence[str] = (),
    at: datetime | None = None,
) -> Push:
    """Allow all of a push or none of it, and write down who asked. `at` is when the server had all of it."""
    benchmark = lock(benchmark.id)
    reasons, room = {}, None
    named = benchmark.routes.filter(
        branch__in=[u.branch for u in updates[: limits.PUSH_REFS] if u.branch.isprintable()]
    )
    routes = {route.branch: route for route in named.filter(has_branch=True)}
    for update in updates:
        try:
            if len(updates) > limits.PUSH_REFS:
                raise TooLarge(f"One push may change at most {limits.PUSH_REFS} branches.")
            if unknown := [option for option in options if option != NO_JOB]:
                raise Refusal(f"The only push option is {NO_JOB}, not {quoted(unknown[0])}.")
            require_open(benchmark, at)
            teams.require_entrant(actor, benchmark)
            terms.require_accepted(actor, benchmark)
            _allow(actor, benchmark, update, routes.get(update.branch))
            if not update.deletes and update.branch not in routes:
                room = (_room_for_branches(actor, benchmark) if room is None else room) - 1
                if room < 0:
                    have = f"You and your agents have {limits.BRANCHES_PER_PERSON:,} branches here, which is the limit."
                    raise TooLarge(f"{have} Delete some; their routes stay readable.")
        except Refusal as refusal:
            reasons[update.ref] = refusal.detail
    if reasons:
        others = "Nothing was changed, since another ref of this push was refused."
        raise PushRefused({update.ref: reasons.get(update.ref, others) for update in updates})
    wanted = {update.branch: None if update.deletes else update.new for update in updates}
    return Push.objects.create(benchmark=benchmark, account=actor, wanted=wanted, wants_jobs=NO_JOB not in options)


def _room_for_branches(actor: Account, benchmark: Benchmark) -> float:
    if not settings.RATE_LIMITS:
        return math.inf
    accounts = Account.objects.filter(Q(id=actor.person_id) | Q(owner=actor.person_id))
    return limits.BRANCHES_PER_PERSON - benchmark.routes.filter(author__in=accounts, has_branch=True).count()


def _allow(actor: Account, benchmark: Benchmark, update: RefUpdate, route: Route | None) -> None:
    branch = update.branch
    if not update.ref.startswith(HEADS):
        raise Refusal("Only branches can be pushed here, not tags or other refs.")
    if branch == MAIN:
        require_maintainer(actor, benchmark, "move main; push a branch of your own instead")
        if update.deletes:
            raise NotAllowed("Main cannot be deleted.")
        return
    if len(branch) > limits.BRANCH_CHARACTERS or not branch.isprintable():
        raise Refusal(f"A branch's name is at most {limits.BRANCH_CHARACTERS} printable characters of UTF-8.")
    if _MISLEADING.fullmatch(branch) or not branch:
        raise Refusal("That name could be taken for main, a commit or an option; choose another.")
    if not all(each.is_visible for each in ([route] if route else _in_the_way(benchmark, branch))):
        raise Conflict("That name is taken; choose another, such as one that starts with your own.")
    if route:
        author = actor if route.author_id == actor.id else route.author
        require_author(actor, author, benchmark, f"{'delete' if update.deletes else 'move'} this branch")
    # The branch may already be in git while its route is yet to be written.
    elif any(branch in wanted for wanted in _wanted_by_others(actor, benchmark)):
        raise Conflict("Another account is pushing a branch of this name; choose another.")


def _in_the_way(benchmark: Benchmark, branch: str) -> Iterable[Route]:
    """git cannot hold both `a` and `a/b`, and its refusal would name a private one."""
    if not benchmark.routes_are_private:
        return ()
    above = [branch[:at] for at, character in enumerate(branch) if character == "/"]
    below = f"^{re.escape(branch)}/"
    return benchmark.routes.filter(Q(branch__in=above) | Q(branch__regex=below), has_branch=True)


def _wanted_by_others(actor: Account, benchmark: Benchmark) -> Iterable[dict[str, str | None]]:
    return benchmark.pushes.filter(settled=False).exclude(account=actor).values_list("wanted", flat=True)


def push_behind(benchmark: Benchmark, branch: str, sha: str | None) -> Push | None:
    """The push that asked for `branch` to be where it now is."""
    # Narrowed in the database, since this runs under the lock that all the other unsettled pushes are waiting for.
    likely = benchmark.pushes.filter(settled=False, wanted__icontains=sha or "null").select_related("account")
    return next((push for push in likely.order_by("id") if (branch, sha) in push.wanted.items()), None)


def end_push(push: Push) -> None:
    Push.objects.filter(id=push.id).update(settled=True)
