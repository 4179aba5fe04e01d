"""One push, from its pack to its routes: allow it, hand it to git, and record what git made of it."""

import logging
from dataclasses import dataclass
from typing import IO

from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts import leaks
from shoal.apps.accounts.models import Account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.challenges import privacy
from shoal.apps.routes.commits import stored_commit
from shoal.apps.routes.models import Push, Route
from shoal.apps.routes.pushes import PushRefused, begin_push, end_push
from shoal.core import limits
from shoal.core.errors import Refusal, TooLarge
from shoal.database.connections import spare_connection
from shoal.database.prepared import Prepared
from shoal.flow import team_repositories
from shoal.flow.refs import record_alone, record_branches, turn_at
from shoal.git import packs, transfer
from shoal.git.packets import PushRequest, packet
from shoal.git.repository import HEADS, MAIN, Repository
from shoal.recovery import outages

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Received:
    # git's own answer, which tells the client of each ref.
    report: bytes
    routes: list[Route]
    # Why the routes are not known yet, if they are not.
    delay: str = ""


def receive(*, actor: Account, benchmark: Benchmark, asked: PushRequest, body: IO[bytes]) -> Received:
    """`body` is the whole request, read as far as its pack. Raises PushRefused while nothing has changed."""
    at = timezone.now()
    try:
        packs.require_room(body, packs.Room(limits.PUSH_OBJECTS, limits.TREE_BYTES, limits.PUSH_UNPACKED_BYTES))
        leaks.require_none_in_texts(update.ref for update in asked.updates)
    except (packs.TooBig, leaks.HoldsToken) as error:
        raise _refusal(asked, error) from None
    push = begin_push(actor=actor, benchmark=benchmark, updates=asked.updates, options=asked.options, at=at)
    try:
        report = _refusal_of_its_team(push, body) or _hand_to_git(push, body, benchmark.repository)
    except Refusal as error:
        end_push(push)
        raise _refusal(asked, error) from None
    try:
        return Received(report, settle(push, report))
    except Exception as error:
        # The refs have moved, so an error would be a lie. Upkeep settles the push, however long that takes.
        outage = outages.explaining(error)
        logger.error("Push %s is left to upkeep: %r", push.id, error, exc_info=not outage)
        return Received(report, [], outage.sentence if outage else "The server could not record this push yet.")


def _refusal(asked: PushRequest, error: Exception) -> PushRefused:
    return PushRefused({update.ref: str(error) for update in asked.updates})


def _refusal_of_its_team(push: Push, body: IO[bytes]) -> bytes | None:
    """A private push is first tried on its team's repository, where it can name no object of another team's."""
    if (circle := privacy.circle_for(push.benchmark, push.account)) is None:
        return None
    with team_repositories.held(push.benchmark, circle) as copy:
        before = copy.branches(push.wanted)
        report = _hand_to_git(push, body, copy)
        after = copy.branches(push.wanted)
    if all(after.get(branch) == sha for branch, sha in push.wanted.items()):
        return None
    if after != before:
        raise Refusal("Nothing was changed, since git refused a part of this push. Push one branch at a time.")
    return report


def _hand_to_git(push: Push, body: IO[bytes], repository: Repository) -> bytes:
    """git's hook cannot ask the database. So it stops at all that looks like a token, and is then told to go on."""

    def apply(sought: str = "") -> bytes:
        body.seek(0)
        spare_connection()
        return transfer.receive_pack(
            repository,
            body,
            forward_only=MAIN in push.wanted,
            tree_files=limits.TREE_FILES,
            sought=sought,
        )

    try:
        return apply(leaks.PATTERN)
    except transfer.Found as found:
        if len(found.matches) == transfer.MOST_MATCHES:
            raise TooLarge(f"This push holds {len(found.matches):,} or more words that look like tokens.") from None
        advice = "Take it out of every commit that has it, with git commit --amend or git rebase, and push again."
        leaks.require_none(b" ".join(found.matches), "This push", advice)
    return apply()


def settle(push: Push, report: bytes) -> list[Route]:
    """Record what git made of a push. Return the routes that are now where it asked."""
    benchmark = push.benchmark
    # Most of the work needs no lock, and others' pushes must not queue behind a large tree.
    for branch, sha in push.wanted.items():
        if sha and packet(f"ok {HEADS}{branch}\n".encode()) in report:
            stored_commit(benchmark, sha)
    if not record_alone(push):
        with turn_at(benchmark.repository):
            record_branches(benchmark, push.wanted)
    end_push(push)
    held = [route for branch in push.wanted for route in _with_job(benchmark.id, branch)]
    for route in held:
        route.benchmark = benchmark
    return [route for route in held if route.head.sha == push.wanted[route.branch]]


@Prepared
def _with_job(benchmark: int, branch: str) -> QuerySet[Route]:
    routes = Route.objects.filter(benchmark=benchmark, branch=branch, has_branch=True)
    return routes.select_related("head", "standing__job")
