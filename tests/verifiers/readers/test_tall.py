import pytest

from verifiers.errors import Unreadable
from verifiers.readers import delimited, text_grid


def test_a_table_with_too_many_rows_is_refused_before_they_are_split(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 100)
    path = tmp_path / "calls.csv"
    path.write_text("id,call\n" + "gene,1\n\n" * 100)
    assert len(delimited.read_table(path, path.name, required=["id", "call"]).lines) == 100
    path.write_text("id,call\n" + "gene,1\n" * 101)
    monkeypatch.delattr(text_grid.TextGrid, "_rows")
    with pytest.raises(Unreadable, match="more than 100 rows"):
        delimited.read_table(path, path.name, required=["id", "call"])
