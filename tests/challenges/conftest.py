from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support import sums


class Clock:
    """The server's."""

    def __init__(self, monkeypatch):
        real = timezone.now
        self.deadline = (real() + timedelta(hours=1)).replace(microsecond=0)
        self.toml = f"closes_at = {self.deadline.isoformat()}\n"
        monkeypatch.setattr(timezone, "now", lambda: self.held or real())
        self.held = None

    def hold_at(self, seconds):
        """So many seconds from the deadline."""
        self.held = self.deadline + timedelta(seconds=seconds)


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def configure(site, top):
    site.publish(sums.write(site.benchmark, {"benchmark.toml": top + sums.FILES["benchmark.toml"]}))
