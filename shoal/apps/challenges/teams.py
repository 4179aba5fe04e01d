"""Teams that entrants form themselves, and taking a seat in one or on a roster."""

import secrets
import unicodedata

from django.db import transaction
from django.db.models import Prefetch, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.accounts.services import digest_of
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_maintainer, require_open
from shoal.apps.challenges.models import Seat, Team
from shoal.core.errors import Conflict, NotAllowed, TooLarge
from shoal.core.limits import clean_title

SEATS_PER_TEAM = 50


def has_roster(benchmark: Benchmark) -> bool:
    return benchmark.has_teams and benchmark.seats.filter(on_roster=True).exists()


def is_entrant(account: Account, benchmark: Benchmark) -> bool:
    if not has_roster(benchmark) or benchmark.seats.filter(person=account.person_id).exists():
        return True
    return benchmark.is_maintained_by(account.owner or account)


def require_entrant(account: Account, benchmark: Benchmark) -> None:
    if not is_entrant(account, benchmark):
        advice = "Open the link that you were sent, or ask a maintainer."
        raise NotAllowed(f"Only those on the roster of {benchmark.slug} take part. {advice}", code="not_on_the_roster")


def listed(benchmark: Benchmark) -> QuerySet[Team]:
    """Each has its taken seats as `taken`."""
    taken = Seat.objects.filter(person__is_hidden=False).select_related("person").order_by("id")
    teams = benchmark.teams.filter(id__in=taken.values("team"))
    return teams.prefetch_related(Prefetch("seats", taken, to_attr="taken"))


def team_of(account: Account, benchmark: Benchmark) -> Team | None:
    return listed(benchmark).filter(seats__person=account.person_id).first()


def plain(name: str) -> str:
    """The same in any case, and however its accents are encoded. SQLite ignores the case of ASCII letters alone."""
    return unicodedata.normalize("NFKC", name).casefold()


def by_plain_name(benchmark: Benchmark) -> dict[str, Team]:
    return {plain(team.name): team for team in benchmark.teams.order_by("-id")}


def mark_teams(benchmark: Benchmark) -> None:
    benchmark.has_teams = True
    benchmark.save(update_fields=["has_teams"])


def with_link(seat: Seat) -> str:
    """Save the seat, and return its link's secret. That is stored hashed, and cannot be shown again."""
    seat.digest = digest_of(secret := secrets.token_hex(32))
    seat.save()
    return secret


def path_of(secret: str) -> str:
    return f"/seat/{secret}/"


@transaction.atomic
def form(*, actor: Account, benchmark: Benchmark, name: str) -> Team:
    benchmark, name = _for_a_person(actor, benchmark), clean_title(name, "team's name")
    _require_no_roster(benchmark)
    _require_unseated(actor, benchmark)
    if not benchmark.is_challenge:
        raise Conflict("Teams are for a benchmark with closes_at or private_routes.", code="no_challenge")
    if plain(name) in by_plain_name(benchmark):
        raise Conflict("A team has that name. To join it, ask one of its people for a link.", code="name_taken")
    benchmark.seats.create(team=(team := benchmark.teams.create(name=name)), person=actor)
    mark_teams(benchmark)
    return team


@transaction.atomic
def invite(*, actor: Account, benchmark: Benchmark) -> str:
    """Return the path of a link that brings one person into the actor's team."""
    benchmark = _for_a_person(actor, benchmark)
    _require_no_roster(benchmark)
    if (team := team_of(actor, benchmark)) is None:
        raise Conflict("You are in no team. Form one first.", code="no_team")
    if team.seats.count() >= SEATS_PER_TEAM:
        raise TooLarge(f"A team has at most {SEATS_PER_TEAM} people and unused links.")
    return path_of(with_link(Seat(benchmark=benchmark, team=team)))


def free_seat(secret: str) -> Seat:
    if seat := Seat.objects.filter(digest=digest_of(secret), person=None).select_related("benchmark", "team").first():
        return seat
    raise NotAllowed("This link was used or replaced. Ask whoever sent it for another.")


@transaction.atomic
def take_seat(*, actor: Account, secret: str) -> Benchmark:
    benchmark = _for_a_person(actor, free_seat(secret).benchmark)
    seat = free_seat(secret)
    _require_unseated(actor, benchmark)
    seat.person, seat.digest = actor, ""
    seat.save()
    return benchmark


@transaction.atomic
def remove(*, actor: Account, benchmark: Benchmark, seat: Seat) -> None:
    """Nobody leaves a team by themselves, or they could carry its work to the next. Their routes go with them."""
    require_maintainer(actor, lock(benchmark.id), "take people off the roster or out of teams")
    seat.delete()


def _for_a_person(actor: Account, benchmark: Benchmark) -> Benchmark:
    if actor.is_agent:
        raise NotAllowed("Teams are of people. An agent is in its owner's.")
    require_open(locked := lock(benchmark.id))
    return locked


def _require_no_roster(benchmark: Benchmark) -> None:
    if has_roster(benchmark):
        raise Conflict("The roster settles the teams here. Ask a maintainer.", code="roster")


def _require_unseated(actor: Account, benchmark: Benchmark) -> None:
    if benchmark.seats.filter(person=actor).exists():
        raise Conflict(f"You have a place in {benchmark.slug} already. Only a maintainer can change it.", code="seated")
