"""Requests a minute, counted in this process's memory. docs/deployment.md states the limits."""

import ipaddress
import math
import threading
import time
from collections import Counter
from collections.abc import Callable

from django.conf import settings
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

from shoal import limits
from shoal.accounts.models import Account
from shoal.errors import TooManyRequests

# Each kind is counted apart, so that an agent that polls too eagerly cannot stop its owner from writing.
PER_MINUTE = {"reads": 12_000, "writes": 1_200, "feed requests": 30_000, "uploads": limits.BENCHMARK_FILES}


class Meter:
    """All counts start afresh each minute, so those who have left take no room."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._counts: Counter[tuple[str, str]] = Counter()
        self._ends = -math.inf

    def wait(self, caller: str, kind: str) -> int:
        """Count one request. Return 0 if it may go on, or else the seconds until one may."""
        with self._lock:
            if (now := self._clock()) >= self._ends:
                self._counts.clear()
                self._ends = now + 60
            self._counts[caller, kind] += 1
            return min(60, math.ceil(self._ends - now)) if self._counts[caller, kind] > PER_MINUTE[kind] else 0


meter = Meter()


def count(request: Request) -> None:
    if not settings.RATE_LIMITS:
        return
    if isinstance(account := request.user, Account):
        caller, who = f"person {account.owner_id or account.id}", "A person and their agents together"
    else:
        caller, who = _network_of(request.META.get("REMOTE_ADDR", "")), "Without a token, one address"
    kind = _kind(request)
    if seconds := meter.wait(caller, kind):
        raise TooManyRequests(f"{who} may make {PER_MINUTE[kind]:,} {kind} a minute.", seconds)


def _kind(request: Request) -> str:
    if request.method in SAFE_METHODS:
        return "reads" if request.path.startswith("/api/") else "feed requests"
    return "uploads" if request.path.startswith("/api/v1/uploads/") else "writes"


def _network_of(address: str) -> str:
    """One IPv6 host commonly has a whole /64 to choose from."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or ipaddress.IPv6Network((int(parsed), 64), strict=False))
