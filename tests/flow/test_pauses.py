"""A lease that ran out while the whole machine stood still says nothing about its worker."""

from types import SimpleNamespace

import pytest

from shoal.core.threads import in_background
from shoal.flow import pauses, upkeep
from tests.support.users import until


@pytest.mark.parametrize(
    ("looks", "waking"),
    [
        ([5, 10, 19, 24], []),
        ([5, 3600, 3605, 3610, 3615], [3600, 3605]),
        ([5, 3600, 3605, 7200, 9000, 9005, 9010], [3600, 3605, 7200, 9000, 9005]),
        ([5, 60, -500, -495], [60]),
    ],
    ids=["steady", "asleep for an hour", "asleep again at once", "clock set back"],
)
def test_workers_get_time_to_renew_after_every_pause(looks, waking, settings, monkeypatch):
    settings.LEASE_SECONDS = 30
    clock = iter([0, *looks])
    monkeypatch.setattr(pauses, "time", SimpleNamespace(time=lambda: 1e9 + next(clock)))
    noticed = pauses.Pauses()
    assert [look for look in looks if noticed.is_waking()] == waking


def test_a_caller_who_is_merely_slow_has_not_slept(settings, monkeypatch):
    settings.LEASE_SECONDS = 0.3
    looks = []

    def now():
        looks.append(1e9 + 0.01 * len(looks))
        return looks[-1]

    monkeypatch.setattr(pauses, "time", SimpleNamespace(time=now))
    noticed = pauses.Pauses()
    with in_background([noticed.watch]):
        until(lambda: looks[-1] - looks[0] > settings.LEASE_SECONDS)
        assert not noticed.is_waking()


def test_upkeep_takes_no_lease_just_after_its_start_or_a_pause(db, settings, monkeypatch):
    settings.LEASE_SECONDS = 30
    clock, ticks, spared = SimpleNamespace(at=0), iter([6, 15, 24, 31, 37, 3600, 3606, 3612]), []

    def wait(_seconds):
        before, clock.at = clock.at, next(ticks, clock.at)
        return clock.at == before

    def now():
        return 1e9 + clock.at

    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=now))
    monkeypatch.setattr(pauses, "time", SimpleNamespace(time=now))
    monkeypatch.setattr(upkeep, "_trouble", upkeep._Trouble())
    monkeypatch.setattr(upkeep, "connection", SimpleNamespace(vendor="", close=lambda: None))
    monkeypatch.setattr(upkeep, "sweep", lambda leases: leases or spared.append(clock.at))
    upkeep.keep_up(SimpleNamespace(wait=wait))
    assert spared == [6, 15, 24, 3600, 3606]
