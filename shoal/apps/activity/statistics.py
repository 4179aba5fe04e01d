"""SQLite's statistics. Without them it may read a whole table to find one row; PostgreSQL keeps its own."""

from django.db import connection

from shoal.apps.activity import feed

_SLACK = 1000


def refresh() -> None:
    """Whenever the site has doubled in size, by its number of events."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM sqlite_schema WHERE name = 'sqlite_stat1'")
        known = (
            cursor.fetchone()
            and cursor.execute("SELECT stat FROM sqlite_stat1 WHERE tbl = 'activity_event'").fetchone()
        )
        if feed.newest_id() > 2 * int(known[0].split()[0] if known else 0) + _SLACK:
            cursor.execute("ANALYZE")
