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
