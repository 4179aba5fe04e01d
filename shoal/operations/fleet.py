"""The runners as of now: who is online, what each is doing, and why jobs wait."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from django.db.models import Q, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.jobs import queue
from shoal.apps.jobs.models import Job
from shoal.apps.runners import services as runners
from shoal.apps.runners.models import Runner
from shoal.operations.status import Queued
from shoal.recovery.leases import State
from shoal.runner.protocol import Offer

Condition = Literal["online", "offline", "paused", "revoked", "untrustworthy"]

_EXPLAINED = 10


@dataclass(frozen=True)
class Seen:
    runner: Runner
    state: Condition
    # Each kind of machine that is online, and how many of it.
    machines: list[tuple[Offer, int]]
    jobs: list[Job]
    may_manage: bool


@dataclass(frozen=True)
class Fleet:
    runners: list[Seen]
    queued: int
    longest_queued: list[Queued]


def visible_to(account: Account | None) -> QuerySet[Runner]:
    """A participant's own runner is listed for them and for admins."""
    rows = Runner.objects.select_related("token", "benchmark", "owner", "added_by")
    return (
        rows
        if account and account.is_admin
        else rows.filter(Q(owner=None) | Q(owner=account.person_id if account else None))
    )


def seen(rows: QuerySet[Runner], account: Account | None) -> list[Seen]:
    offers: dict[int, list[Offer]] = defaultdict(list)
    for machine in runners.online():
        offers[machine.runner_id].append(machine.offer)
    jobs: dict[int | None, list[Job]] = defaultdict(list)
    for job in (
        Job.objects.filter(state=State.RUNNING, runner__isnull=False)
        .select_related("benchmark", "route")
        .order_by("id")
    ):
        jobs[job.runner_id].append(job)
    return [
        Seen(
            each,
            _state(each, bool(offers[each.id])),
            _counted(offers[each.id]),
            jobs[each.id],
            bool(account and runners.may_manage(account, each)),
        )
        for each in rows
    ]


def _state(runner: Runner, is_online: bool) -> Condition:
    if runner.is_revoked:
        return "untrustworthy" if runner.distrusted_at else "revoked"
    return "paused" if runner.is_paused else "online" if is_online else "offline"


def _counted(offers: list[Offer]) -> list[tuple[Offer, int]]:
    alike: dict[str, list[Offer]] = defaultdict(list)
    for offer in offers:
        alike[offer.model_dump_json()].append(offer)
    return [(same[0], len(same)) for same in alike.values()]


def fleet(account: Account | None) -> Fleet:
    found = sorted(
        seen(visible_to(account), account), key=lambda each: (each.runner.is_revoked, each.runner.name.lower())
    )
    queued = Job.objects.filter(state=State.QUEUED)
    oldest = queued.select_related("benchmark__current").order_by("id")[:_EXPLAINED]
    return Fleet(found, queued.count(), [Queued(job, wait.sentence) for job in oldest if (wait := queue.waiting(job))])
