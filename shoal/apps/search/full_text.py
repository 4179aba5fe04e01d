"""The index: FTS5 on SQLite, and a tsvector on PostgreSQL. Both reduce English words to their stems."""

from collections.abc import Sequence
from typing import Any

from django.db import connection

_ADD = "INSERT INTO search_words (rowid, words) VALUES (new.id, new.words);"
_DROP = "INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', old.id, old.words);"
_SQLITE = (
    "CREATE VIRTUAL TABLE IF NOT EXISTS search_words USING fts5"
    "(words, content=search_passage, content_rowid=id, tokenize='porter ascii', detail=none, columnsize=0)",
    f"CREATE TRIGGER search_added AFTER INSERT ON search_passage BEGIN {_ADD} END",
    f"CREATE TRIGGER search_dropped AFTER DELETE ON search_passage BEGIN {_DROP} END",
    f"CREATE TRIGGER search_changed AFTER UPDATE OF words ON search_passage BEGIN {_DROP} {_ADD} END",
)
_POSTGRES = (
    "ALTER TABLE search_passage ADD COLUMN stems tsvector GENERATED ALWAYS AS (to_tsvector('english', words)) STORED",
    "CREATE INDEX search_stems ON search_passage USING gin (stems)",
)


def install(apps: Any, editor: Any) -> None:
    for statement in _SQLITE if editor.connection.vendor == "sqlite" else _POSTGRES:
        editor.execute(statement)


def newest_with(words: Sequence[str], *, before: int, count: int) -> list[int]:
    """The ids of passages that have all the words, which hold only letters and digits."""
    if connection.vendor == "sqlite":
        query = "SELECT rowid FROM search_words WHERE search_words MATCH %s AND rowid < %s ORDER BY rowid DESC LIMIT %s"
        asked = " ".join(f'"{word}"' for word in words)
    else:
        query = "SELECT id FROM search_passage WHERE stems @@ plainto_tsquery('english', %s) AND id < %s"
        query, asked = f"{query} ORDER BY id DESC LIMIT %s", " ".join(words)
    with connection.cursor() as cursor:
        cursor.execute(query, [asked, before, count])
        return [number for (number,) in cursor.fetchall()]
