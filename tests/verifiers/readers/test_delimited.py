import pytest

from verifiers.errors import Unreadable
from verifiers.readers.delimited import read_table

CLEAN = 'id,cell_type,sm_name\n0,B cells,"Béta, 2"\n1,NA,Aspirin\n'


def read(tmp_path, raw):
    (tmp_path / "rows.csv").write_bytes(raw if isinstance(raw, bytes) else raw.encode())
    return read_table(tmp_path / "rows.csv", "rows.csv", required=["cell_type", "sm_name"], optional=["id"])


@pytest.mark.parametrize(
    "raw",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,\n\n"),
        CLEAN.replace("é", "e\u0301"),
        "Test rows, 2024\n\n" + CLEAN + "# The end\n",
        "sep=;\nid;cell_type;sm_name\n0;B cells;Béta, 2\n1;NA;Aspirin",
        "sm_name\tid\tcell_type\nBéta, 2\t0\tB cells\nAspirin\t1\tNA\n",
        ', ID , Cell Type ,sm_name\n7, 0 , B\xa0cells , "Béta, 2"\n8,1,NA,Aspirin\xa0\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, raw):
    expected = {"cell_type": ["B cells", "NA"], "sm_name": ["Béta, 2", "Aspirin"], "id": ["0", "1"]}
    assert read(tmp_path, raw).columns == expected


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ("", "is empty"),
        ("id,cell,drug\n", "no header row with the columns 'cell_type' and 'sm_name'. It starts with 'id,cell,drug'"),
        (CLEAN.replace('"', ""), "line 2: there are 4 values under 3 column names"),
        (CLEAN.replace("id", "sm_name"), "2 columns called 'sm_name'"),
        (b"PK\x03\x04\0\0", "is a zip archive"),
        (b"abc\0\0", "not a text file"),
        (CLEAN[:-9], "line 3: there are 2 values under 3 column names. The file is truncated"),
        (CLEAN.replace('2"', "2"), "line 2: a quote is not closed"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(tmp_path, raw, message):
    with pytest.raises(Unreadable, match=message):
        read(tmp_path, raw)
