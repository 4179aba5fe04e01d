import sqlite3
from contextlib import closing

import pytest

from shoal.database.config import SQLITE_LOG_BYTES, database_from_url
from shoal.server import checkpoints


@pytest.mark.parametrize(
    ("release", "affected"),
    [("3.40.1", 1), ("3.44.5", 1), ("3.44.6", 0), ("3.45.9", 1), ("3.50.7", 0), ("3.51.2", 1), ("3.51.3", 0)],
)
def test_only_a_release_with_the_reset_bug_has_its_own_checkpoints_turned_off(monkeypatch, tmp_path, release, affected):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", tuple(map(int, release.split("."))))
    assert (
        "wal_autocheckpoint=0" in database_from_url("", tmp_path, connections=4)["OPTIONS"]["init_command"]
    ) == affected


def test_the_log_is_moved_while_nobody_can_write_and_then_shrinks(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 40, 1))
    config, connect, refused = database_from_url("", tmp_path, connections=4), sqlite3.connect, []

    def write_meanwhile(statement):
        if "checkpoint" in statement:
            try:
                writer.execute("INSERT INTO notes VALUES (0)")
            except sqlite3.OperationalError as error:
                refused.append(str(error))

    def traced(path):
        (connection := connect(path)).set_trace_callback(write_meanwhile)
        return connection

    with closing(connect(config["NAME"], timeout=0, isolation_level=None)) as writer:
        writer.executescript(f"{config['OPTIONS']['init_command']}; CREATE TABLE notes AS SELECT zeroblob(6000000)")
        assert config["NAME"].stat().st_size < 100_000
        monkeypatch.setattr(sqlite3, "connect", traced)
        checkpoints.checkpoint_if_due(config["NAME"])
        writer.execute("INSERT INTO notes VALUES (1)")
        assert (refused, config["NAME"].stat().st_size > 6_000_000) == (["database is locked"], True)
        assert (tmp_path / "shoal.sqlite3-wal").stat().st_size <= SQLITE_LOG_BYTES
