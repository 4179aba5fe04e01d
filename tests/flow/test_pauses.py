"""A lease that ran out while the whole machine stood still says nothing about its worker."""

from types import SimpleNamespace

import pytest

from shoal.flow import upkeep


@pytest.mark.parametrize(
    ("looks", "waking"),
    [
        ([5, 10, 29, 34], []),
        ([5, 3600, 3605, 3610, 3615], [3600, 3605]),
        ([25, 50, 75, 100], [25, 75]),
        ([5, 60, -500, -495], [60]),
    ],
    ids=["steady", "asleep for an hour", "always slow", "clock set back"],
)
def test_workers_get_time_to_renew_after_a_pause_but_never_for_good(looks, waking, settings, monkeypatch):
    settings.LEASE_SECONDS = 30
    clock = iter([0, *looks])
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(time=lambda: 1e9 + next(clock)))
    pauses = upkeep.Pauses()
    assert [look for look in looks if pauses.is_waking()] == waking


def test_upkeep_takes_no_lease_just_after_its_start_or_a_pause(db, settings, monkeypatch):
    settings.LEASE_SECONDS = 30
    clock, ticks, spared = SimpleNamespace(at=0), iter([6, 18, 31, 37, 3600, 3606, 3612]), []

    def wait(_seconds):
        clock.at = next(ticks, None)
        return clock.at is None

    def now():
        return 1e9 + clock.at

    monkeypatch.setattr(upkeep, "time", SimpleNamespace(time=now, monotonic=now))
    monkeypatch.setattr(upkeep, "_trouble", upkeep._Trouble())
    monkeypatch.setattr(upkeep, "connection", SimpleNamespace(vendor="", close=lambda: None))
    monkeypatch.setattr(upkeep, "sweep", lambda leases: leases or spared.append(clock.at))
    upkeep.keep_up(SimpleNamespace(wait=wait))
    assert spared == [6, 18, 3600, 3606]
