"""How often one may ask. docs/operate/deployment.md states the limits."""

from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from shoal.api import rate_counters
from shoal.apps.accounts.models import Account
from shoal.core import limits
from shoal.core.errors import TooManyRequests
from shoal.http.addresses import network_of

# Each kind is counted apart, so that an agent that polls too eagerly cannot stop its owner from writing.
PER_MINUTE = {
    "reads": 12_000,
    "writes": 1_200,
    "feed requests": 30_000,
    "uploads": limits.BENCHMARK_FILES,
    "page requests": 30_000,
    "git requests": 12_000,
    "failed logins": 120,
    "sign-ins through a provider": 300,
    "wrong passwords for one name": 10,
    "wrong passwords from new browsers": 50,
}
PER_HOUR = {
    "sign-up attempts": 300,
    "reset requests": 100,
    "reset requests for one mailbox": 5,
    "address confirmations": 5,
}

by_minute, hourly = rate_counters.of_site(60), rate_counters.of_site(3600)


def spend(caller: str, kind: str, who: str) -> None:
    """Count one, and refuse it if it is one too many. `who` begins the refusal's sentence."""
    if not settings.RATE_LIMITS:
        return
    counter, allowed, span = (hourly, PER_HOUR, "an hour") if kind in PER_HOUR else (by_minute, PER_MINUTE, "a minute")
    used, seconds = counter.add(f"{kind}: {caller}")
    if used > allowed[kind]:
        raise TooManyRequests(f"{who} {allowed[kind]:,} {kind} {span}.", seconds)


def count(request: Request) -> None:
    if isinstance(account := request.user, Account):
        spend(f"person {account.person_id}", _kind(request), "A person and their agents together may make")
    else:
        spend(_network_of(request), _kind(request), "Without a token, one address may make")


def count_address(request: HttpRequest, kind: str) -> None:
    spend(_network_of(request), kind, "One address may make")


def count_guess(request: HttpRequest, name: str, *, browser: str = "") -> Callable[[], None]:
    """Count a password before it is tried, so that guesses sent together count. Return what takes a right one back.

    `browser` names one that has logged in as `name` before. It has its own allowance, which no stranger can use up.
    """
    address, name = _network_of(request), name.casefold()[:100]
    allowances = [(f"{name} in {browser}", "wrong passwords for one name", "One browser may try")]
    if not browser:
        # In this order, so that one address alone never uses up the last.
        allowances = [
            (address, "failed logins", "One address may make"),
            (f"{name} at {address}", "wrong passwords for one name", "One address may try"),
            (name, "wrong passwords from new browsers", "One account takes"),
        ]
    for allowance in allowances:
        spend(*allowance)

    def take_back() -> None:
        for caller, kind, _ in allowances if settings.RATE_LIMITS else ():
            by_minute.add(f"{kind}: {caller}", -1)

    return take_back


def _kind(request: Request) -> str:
    if request.method in SAFE_METHODS:
        return "reads" if request.path.startswith("/api/") else "feed requests"
    return "uploads" if request.path.startswith("/api/v1/uploads/") else "writes"


def _network_of(request: HttpRequest) -> str:
    return network_of(request.META.get("REMOTE_ADDR", ""))
