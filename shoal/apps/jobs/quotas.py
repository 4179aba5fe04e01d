"""How many jobs a person or a team may have in a day on one benchmark, and each agent that has a share."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.challenges.models import Seat
from shoal.apps.jobs.models import Fault, Job
from shoal.database.prepared import Prepared

DAY = timedelta(days=1)

# An account's id, and a benchmark's.
Key = tuple[int, int]


@dataclass(frozen=True)
class Quota:
    limit: int
    # When each attempt of the last 24 hours stops counting, soonest first.
    expiries: list[datetime]

    @property
    def used(self) -> int:
        return len(self.expiries)

    @property
    def frees_at(self) -> datetime | None:
        return self.room_for(0)

    def room_for(self, ahead: int) -> datetime | None:
        """The earliest that a job can start with `ahead` others before it, or None if it need not wait."""
        if self.used + ahead < self.limit:
            return None
        # Each start frees one of the last `limit` places a day later.
        places = [*self.expiries, *[timezone.now() + DAY] * max(0, self.limit - self.used)][-self.limit :]
        days, place = divmod(ahead - max(0, self.limit - self.used), self.limit)
        return places[place] + days * DAY


def attempts(benchmark_id: int) -> QuerySet[Job]:
    """The jobs that count against their owners. One that the server lost does not."""
    started = Job.objects.filter(benchmark=benchmark_id, counted=True, started_at__isnull=False)
    return started.exclude(fault=Fault.SERVER)


@Prepared
def attempts_until(job: int, owner: int, benchmark: int) -> QuerySet[Job, int]:
    """Their number, as one row."""
    own = attempts(benchmark).filter(owner=owner, id__lte=job)
    return own.values("owner").annotate(count=Count("*")).values_list("count", flat=True)


def attempts_by_owner(benchmark_id: int, owners: Collection[int]) -> dict[int, int]:
    return dict(attempts(benchmark_id).filter(owner__in=owners).values_list("owner").annotate(count=Count("*")))


def as_agent(account: Account | None) -> int | None:
    return account.id if account and account.is_agent else None


def quota(owner_id: int, benchmark_id: int) -> Quota | None:
    return of_owners({(owner_id, benchmark_id)}).get((owner_id, benchmark_id))


def share(agent_id: int | None, benchmark_id: int) -> Quota | None:
    return of_agents({(agent_id, benchmark_id)}).get((agent_id, benchmark_id)) if agent_id else None


def used_up_until(owner_id: int, agent_id: int | None, benchmark_id: int) -> datetime | None:
    both = quota(owner_id, benchmark_id), share(agent_id, benchmark_id)
    return max((until for each in both if each and (until := each.frees_at)), default=None)


def of_owners(keys: set[Key]) -> dict[Key, Quota]:
    return _counted("owner", dict.fromkeys(keys, settings.DAILY_CHECKS)) if _apply() else {}


def of_agents(keys: set[Key]) -> dict[Key, Quota]:
    """Only for those that have a share. The smallest is one job."""
    if not (keys and _apply()):
        return {}
    shares = dict(_shares({agent for agent, _ in keys}))
    # A third of 99 must not be rounded down to 32.
    limits = {key: max(1, int(part * settings.DAILY_CHECKS + 1e-6)) for key in keys if (part := shares.get(key[0]))}
    return _counted("agent", limits)


def _apply() -> bool:
    return bool(settings.RATE_LIMITS and settings.DAILY_CHECKS)


def _counted(column: str, limits: dict[Key, int]) -> dict[Key, Quota]:
    """With one query for each benchmark, however many wait."""
    quotas = {key: Quota(limit, []) for key, limit in limits.items()}
    for benchmark_id in {benchmark for _, benchmark in limits}:
        asked = [account for account, benchmark in limits if benchmark == benchmark_id]
        sharing = _teammates(asked, benchmark_id) if column == "owner" else {each: {each} for each in asked}
        starts = _starts_of_owners if column == "owner" else _starts_of_agents
        for account, start in starts(sharing, benchmark_id, timezone.now() - DAY):
            for each in sharing[account]:
                quotas[each, benchmark_id].expiries.append(start + DAY)
    return quotas


def _teammates(people: list[int], benchmark_id: int) -> dict[int, set[int]]:
    """By person, those of `people` against whose quota their jobs count."""
    sharing = defaultdict(set, {each: {each} for each in people})
    for person, teammate in _seated_with(people, benchmark_id):
        sharing[person].add(teammate)
    return sharing


@Prepared
def _shares(agents: Collection[int]) -> QuerySet[Account, tuple[int, float | None]]:
    return Account.objects.filter(id__in=agents).values_list("id", "quota_share")


@Prepared
def _starts_of_owners(owners: Collection[int], benchmark: int, since: datetime) -> QuerySet[Job, Any]:
    recent = attempts(benchmark).filter(owner__in=owners, started_at__gt=since)
    return recent.order_by("started_at").values_list("owner", "started_at")


@Prepared
def _starts_of_agents(agents: Collection[int], benchmark: int, since: datetime) -> QuerySet[Job, Any]:
    recent = attempts(benchmark).filter(agent__in=agents, started_at__gt=since)
    return recent.order_by("started_at").values_list("agent", "started_at")


@Prepared
def _seated_with(people: Collection[int], benchmark: int) -> QuerySet[Seat, Any]:
    seats = Seat.objects.filter(benchmark=benchmark, person__isnull=False, team__seats__person__in=people)
    return seats.values_list("person", "team__seats__person")
