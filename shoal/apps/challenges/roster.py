"""Inviting a list of people. Sent again, a list corrects the seats that it names, and leaves the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from shoal.apps.accounts import invitations, mail
from shoal.apps.accounts.models import Account, Invitation
from shoal.apps.accounts.services import clean_email, find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_maintainer
from shoal.apps.challenges import teams
from shoal.apps.challenges.models import Seat, Team
from shoal.core.errors import Refusal, TooLarge
from shoal.core.limits import clean_title

MOST_PEOPLE = 2000


@dataclass(frozen=True)
class Person:
    name: str
    email: str = ""
    # One that exists. It gets its seat at once, and no link.
    account: str = ""
    # Empty for someone who works alone. None leaves them where they are.
    team: str | None = None


@dataclass(frozen=True)
class Invited:
    seat: Seat
    # Only of a link that was made just now.
    link: str
    mailed: bool


def seats(*, actor: Account, benchmark: Benchmark) -> QuerySet[Seat]:
    require_maintainer(actor, benchmark, "read the roster")
    return benchmark.seats.select_related("team", "person").order_by("id")


@transaction.atomic
def invite(
    *, actor: Account, benchmark: Benchmark, people: Sequence[Person], renew: bool, address: Callable[[str], str]
) -> list[Invited]:
    """All or none. With `renew`, seats that are still free get new links. `address` makes a path a whole link."""
    require_maintainer(actor, benchmark := lock(benchmark.id), "invite a roster")
    # Else whoever had formed a team of the right name, or kept a link to it, would be in the roster's.
    benchmark.seats.filter(on_roster=False).delete()
    known, found, places = list(benchmark.seats.all()), [], dict[int, int]()
    named = teams.by_plain_name(benchmark)
    if not people or len(people) > MOST_PEOPLE:
        raise (TooLarge if people else Refusal)(f"A roster has 1 to {MOST_PEOPLE:,} people.")
    for number, person in enumerate(people, 1):
        try:
            seat = _seat_for(benchmark, person, known, named)
            if (first := places.setdefault(id(seat), number)) != number:
                raise Refusal(f"This is person {first} again. Give each an email address or an account of their own.")
        except Refusal as refusal:
            raise Refusal(f"Person {number} of the roster, {person.name[:60]!r}: {refusal.detail}") from None
        link = ""
        if seat.person is None and (renew or not seat.digest):
            link = address(_new_link(actor, seat))
        seat.save()
        found.append(Invited(seat, link, bool(link and seat.email and settings.SENDS_MAIL)))
    for each in (each for each in found if each.mailed):
        body = f"{actor.name} invites you to {benchmark.title}.\n\nThis link is yours alone:\n{each.link}\n"
        mail.send(to=each.seat.email, subject=f"Your place in {benchmark.title}", body=body)
    teams.mark_teams(benchmark)
    return found


def _seat_for(benchmark: Benchmark, person: Person, known: list[Seat], named: dict[str, Team]) -> Seat:
    """The one that they have, or a new one, which joins the `known`. A new team joins the `named`."""
    name, email = clean_title(person.name, "name"), clean_email(person.email)
    account = find_account(person.account) if person.account.strip() else None
    if account and account.is_agent:
        raise Refusal(f"{account.name} is an agent. Name its owner.")

    def is_theirs(seat: Seat) -> bool:
        if account and seat.person_id == account.id:
            return True
        if email and seat.email:
            return email.casefold() == seat.email.casefold()
        return seat.name == name and not (account and seat.person_id)

    match [seat for seat in known if is_theirs(seat)]:
        case []:
            known.append(seat := Seat(benchmark=benchmark))
        case [seat] if not account or seat.person_id in (None, account.id):
            pass
        case _:
            raise Refusal("Their name, address and account belong to different seats. Remove the wrong one first.")
    seat.name, seat.email, seat.on_roster = name, email or seat.email, True
    if account:
        seat.person, seat.digest = account, ""
    if person.team is not None:
        title = person.team.strip() and clean_title(person.team, "team's name")
        if title and teams.plain(title) not in named:
            named[teams.plain(title)] = benchmark.teams.create(name=title)
        seat.team = named.get(teams.plain(title))
    return seat


def _new_link(actor: Account, seat: Seat) -> str:
    """An admin's also makes an account, where sign-up is by invitation."""
    invitations.pending().filter(digest=seat.digest).update(expires_at=timezone.now())
    secret = teams.with_link(seat)
    if actor.is_admin and settings.SIGNUP == "invitation":
        ends = timezone.now() + timedelta(days=invitations.MAX_DAYS)
        Invitation.objects.create(digest=seat.digest, note=seat.name, made_by=actor, expires_at=ends)
    return teams.path_of(secret)
