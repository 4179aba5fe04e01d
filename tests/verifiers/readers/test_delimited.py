import gzip
import io

import anndata
import numpy as np
import pandas as pd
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
        f"```csv\n{CLEAN}```\n",
        '"id" "cell_type" "sm_name"\n"1" 0 "B cells" "Béta, 2"\n"2" 1 "NA" "Aspirin"\n',
        pytest.param(gzip.compress(CLEAN.encode()), id="gzip"),
        pytest.param(pd.read_csv(io.StringIO(CLEAN), na_filter=False).to_parquet(), id="parquet"),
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


def test_the_obs_of_an_h5ad_file_is_a_table(tmp_path):
    anndata.AnnData(obs=pd.DataFrame({"Drug": ["a", "b"], "dose": [0.5, 2]}, index=["x", "y"])).write_h5ad(
        tmp_path / "t"
    )
    table = read_table(tmp_path / "t", "t", required=["drug"], others=True)
    assert (table.columns["drug"], table.numbers("dose").tolist(), table.where(1)) == (["a", "b"], [0.5, 2], "row 2")


def numbers(tmp_path, cells):
    (tmp_path / "t").write_text("id;p\n" + "".join(f"{row};{cell}\n" for row, cell in enumerate(cells)))
    return read_table(tmp_path / "t", "t", required=[], others=True).numbers("p")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,5", "1,234", "1.234,5", "NA", "", "-1,5E-3"], [0.5, 1.234, 1234.5, np.nan, np.nan, -0.0015]),
        (["0.5", "1,234", "1 000.5", "−2", "０．５"], [0.5, 1234, 1000.5, -2, 0.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
    ],
)
def test_a_column_shows_its_own_decimal_mark(tmp_path, cells, expected):
    np.testing.assert_array_equal(numbers(tmp_path, cells), expected)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "line 3, column 'p': in a number like 1,234"),
        (["1.234"], "could mark decimals or thousands"),
        (["0.5", "0,5"], "mixes decimal points"),
        *((["0.5", cell], "line 3, column 'p': the value is not a number") for cell in ("(0.5)", "0.5-")),
        (["0.5", "high"], "line 3, column 'p': 'high' is not a number"),
    ],
)
def test_a_doubtful_number_is_refused_with_its_line(tmp_path, cells, message):
    with pytest.raises(Unreadable, match=message):
        numbers(tmp_path, cells)


def test_an_unquoted_decimal_comma_is_not_taken_for_row_names(tmp_path):
    (tmp_path / "t").write_text("id,p\n1,0,5\n2,0,7\n")
    with pytest.raises(Unreadable, match="3 values under 2 column names"):
        read_table(tmp_path / "t", "t", required=["id", "p"])
