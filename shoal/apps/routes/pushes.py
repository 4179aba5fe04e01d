"""Who may push what, and the record of who asked, which is written before git acts."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast, StrIndex
from django.db.models.lookups import GreaterThan

from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_author, require_maintainer, require_open
from shoal.apps.challenges import teams, terms
from shoal.apps.routes.models import Push, Route, route_on
from shoal.core import limits
from shoal.core.errors import Conflict, NotAllowed, Refusal, TooLarge
from shoal.database.prepared import Prepared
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
    named = (update.branch for update in updates[: limits.PUSH_REFS] if update.branch.isprintable())
    routes = {branch: route for branch in named if (route := route_on(benchmark, branch))}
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
    return limits.BRANCHES_PER_PERSON - len(_branches_of(actor.person_id, benchmark.id))


@Prepared
def _branches_of(person: int, benchmark: int) -> QuerySet[Route, int]:
    accounts = Account.objects.filter(Q(id=person) | Q(owner=person))
    return Route.objects.filter(benchmark=benchmark, author__in=accounts, has_branch=True).values_list("id", flat=True)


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
    elif any(branch in wanted for wanted in _wanted_by_others(actor.id, benchmark.id)):
        raise Conflict("Another account is pushing a branch of this name; choose another.")


def _in_the_way(benchmark: Benchmark, branch: str) -> Iterable[Route]:
    """git cannot hold both `a` and `a/b`, and its refusal would name a private one."""
    if not benchmark.routes_are_private:
        return ()
    above = [branch[:at] for at, character in enumerate(branch) if character == "/"]
    below = f"^{re.escape(branch)}/"
    return benchmark.routes.filter(Q(branch__in=above) | Q(branch__regex=below), has_branch=True)


@Prepared
def _wanted_by_others(account: int, benchmark: int) -> QuerySet[Push, dict[str, str | None]]:
    unsettled = Push.objects.filter(benchmark=benchmark, settled=False)
    return unsettled.exclude(account=account).values_list("wanted", flat=True)


def push_behind(benchmark: Benchmark, branch: str, sha: str | None) -> Push | None:
    """The push that asked for `branch` to be where it now is."""
    return next(
        (push for push in _mentioning(benchmark.id, sha or "null") if (branch, sha) in push.wanted.items()), None
    )


@Prepared
def _mentioning(benchmark: int, word: str) -> QuerySet[Push]:
    """Narrowed in the database, since this runs under the lock that all the other unsettled pushes are waiting for."""
    unsettled = Push.objects.filter(benchmark=benchmark, settled=False).select_related("account").order_by("id")
    return unsettled.filter(GreaterThan(StrIndex(Cast("wanted", TextField()), word), 0))


def end_push(push: Push) -> None:
    Push.objects.filter(id=push.id).update(settled=True)
