import runpy

import pytest

from shoal.core import paths
from shoal.database.config import database_from_url, make_room_for_slots


@pytest.fixture
def read(monkeypatch):
    def settings_with(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(paths.PACKAGE / "settings.py"))

    return settings_with


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SHOAL_RATE_LIMITS", "enabled"),
        ("SHOAL_JOB_SLOTS", "two"),
        ("SHOAL_JOB_SLOTS", "0"),
        ("SHOAL_DAILY_CHECKS", "-1"),
        ("SHOAL_LEASE_SECONDS", "0"),
        ("SHOAL_LEASE_SECONDS", "5m"),
        ("SHOAL_CACHE_GB", "2TB"),
        ("SHOAL_CACHE_GB", "nan"),
        ("SHOAL_PUBLIC_URL", "shoal.example.org"),
        ("SHOAL_PUBLIC_URL", "https://example.org/shoal"),
        ("SHOAL_BROKER_URL", "localhost:6379"),
        ("DATABASE_URL", "mysql://ada:hush@localhost/shoal"),
        ("DATABASE_URL", "postgresql://ada:hush/hush@localhost/shoal"),
    ],
)
def test_a_mistyped_setting_is_refused_by_name_and_without_its_password(read, name, value):
    with pytest.raises(ValueError, match=name) as raised:
        read(**{name: value})
    assert "hush" not in str(raised.value)


def test_an_empty_setting_is_unset_and_numbers_mean_what_they_say(read):
    found = read(SHOAL_RATE_LIMITS="", SHOAL_JOB_SLOTS="", SHOAL_CACHE_GB="1e3", SHOAL_DAILY_CHECKS="0")
    assert [found[name] for name in ("RATE_LIMITS", "JOB_SLOTS", "DAILY_CHECKS")] == [True, 2, 0]
    assert found["CACHE_BYTES"] == 1000 * 2**30


def test_a_database_may_have_several_hosts(read):
    found = read(DATABASE_URL="postgresql://ada:hush@one:5432,two:5433/shoal")
    assert found["DATABASES"]["default"]["HOST"] == "one,two"


def test_a_worker_with_many_slots_has_connections_left_for_their_leases(tmp_path):
    config = database_from_url("postgresql://localhost/shoal", tmp_path, connections=20)
    make_room_for_slots(config, 32)
    assert config["OPTIONS"]["pool"]["max_size"] == 65
