"""However a prediction was saved, it gets the clean file's score or a refusal that names the cause."""

import csv
import gzip
import io
import pickle

import anndata
import h5py
import hdf5plugin
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.verifiers.tiny import (
    GENES,
    GUESS,
    TRAIN,
    TRAIN_CELLS,
    TRAIN_DRUGS,
    TRUTH,
    labels,
    rowwise_benchmark,
    write_h5ad,
)
from verifiers import scoring
from verifiers.benchmark.spec import load
from verifiers.errors import Unreadable
from verifiers.matching import match_genes
from verifiers.readers import dialect, h5ad_values, layout, parquet_grid, text_grid
from verifiers.readers.matrices import open_matrix, read_matrix
from verifiers.readers.matrix import MAX_COLUMNS, Wanted

SHUFFLE = [3, 0, 5, 1, 4, 2]
BY_ID = pd.DataFrame(GUESS, columns=GENES).rename_axis("id").iloc[SHUFFLE].reset_index()
BY_LABEL = pd.DataFrame(GUESS, columns=GENES).assign(**labels()).iloc[SHUFFLE][[*labels(), *GENES]]
CLEAN = BY_ID.to_csv(index=False)


def text(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def as_r(frame, **options):
    return text(frame.set_axis(range(1, len(frame) + 1)), index=True, quoting=csv.QUOTE_NONNUMERIC, **options)


FORMS = {
    "csv": text,
    "tsv": lambda frame: text(frame, sep="\t"),
    "gzip": lambda frame: gzip.compress(text(frame).encode()),
    **{name: lambda frame, name=name: text(frame).encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "crlf": lambda frame: text(frame, lineterminator="\r\n"),
    "decimal commas": lambda frame: text(frame, sep=";", decimal=","),
    "quoted decimal commas": lambda frame: text(frame, decimal=","),
    "title": lambda frame: "My model, second try\n\n" + text(frame),
    "fenced": lambda frame: f"```csv\n{text(frame)}```\n",
    "blank rows": lambda frame: text(frame, lineterminator=",\n,,,\n\n"),
    "pandas index": lambda frame: text(frame.reset_index(drop=True), index=True),
    "pandas index twice": lambda frame: text(pd.read_csv(io.StringIO(text(frame, index=True))), index=True),
    "write.csv": as_r,
    "write.table": lambda frame: as_r(frame, sep=" ", index_label=False),
    "padded": lambda frame: text(frame.rename(columns=" {} ".format)),
    "case": lambda frame: text(frame.rename(columns=str.swapcase)),
    "shuffled columns": lambda frame: text(frame.iloc[:, ::-1]),
    "notes": lambda frame: text(frame.assign(note="ok", XIST=0.5)),
    "transposed": lambda frame: text(frame.T, index=True),
    "transposed under labels": lambda frame: text(frame.T, index=True, header=False, sep="\t"),
    "transposed, with a title": lambda frame: "Genes, by row\n" + text(frame.T, index=True, header=False),
    "parquet": lambda frame: frame.to_parquet(),
    "parquet, labels as index": lambda frame: frame.set_index(list(frame.columns[:-5])).to_parquet(),
    "parquet, transposed": lambda frame: frame.T.astype(str).rename(columns=str).to_parquet(),
    "parquet, gzipped": lambda frame: gzip.compress(frame.to_parquet(row_group_size=4)),
}


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def checked(tiny, content):
    save(tiny.prediction, content)
    return tiny.score().check


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    tiny = rowwise_benchmark(tmp_path_factory.mktemp("forms"))
    return tiny, load(tiny.folder), tiny.controls()


def assert_clean(check):
    assert check.problems == []
    assert check.quantities["mean_rowwise_mae"] == pytest.approx(np.abs(TRUTH - GUESS).mean(), rel=1e-12)


@pytest.mark.parametrize("frame", [BY_ID, BY_LABEL], ids=["by id", "by label"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gets_the_clean_score(shared, form, frame):
    tiny, spec, controls = shared
    save(tiny.prediction, FORMS[form](frame))
    assert_clean(scoring.score(spec, tiny.folder, tiny.outputs, tiny.scratch, controls).check)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_many_cells_is_read_in_blocks(tmp_path, monkeypatch, form):
    for module in (parquet_grid, text_grid):
        monkeypatch.setattr(module, "BLOCK_VALUES", 128)
    cells = pd.concat([BY_LABEL] * 3, ignore_index=True)
    matrix = read_matrix(save(tmp_path / "p", FORMS[form](cells)), "p", Wanted(["X"], list(labels()), GENES))
    assert matrix.columns == cells[list(labels())].to_dict("list")
    np.testing.assert_allclose(matrix.values[:, match_genes(matrix, GENES).positions], cells[GENES], rtol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_blocks_tile_an_h5ad_file_each_time(tmp_path, monkeypatch, store):
    monkeypatch.setattr(h5ad_values, "BLOCK_VALUES", 7)
    monkeypatch.setattr(h5ad_values, "DENSE_VALUES", 7)
    with open_matrix(write_h5ad(tmp_path / "p", store(GUESS), layer="X"), "p", Wanted(["X"])) as source:
        total = np.zeros_like(GUESS)
        for block in [*source.blocks(), *source.blocks()]:
            assert block.values.size <= 7
            total[block.rows, block.genes] += sparse.csr_array(block.values).toarray()
    assert total.tolist() == (2 * GUESS).tolist()


@pytest.mark.parametrize("form", ["csv", "decimal commas", "write.csv", "transposed", "parquet", "gzip"])
def test_the_benchmarks_own_files_may_be_tables(tiny, form):
    expected = tiny.check()
    train = pd.DataFrame(TRAIN, columns=GENES).assign(cell_type=TRAIN_CELLS, sm_name=TRAIN_DRUGS)
    save(tiny.key, FORMS[form](pd.DataFrame(TRUTH, columns=GENES).assign(**labels())))
    save(tiny.folder / "data/train.h5ad", FORMS[form](train))
    assert tiny.check().quantities == pytest.approx(expected.quantities)


@pytest.mark.parametrize(
    "content",
    [text(BY_ID.sort_values("id")[GENES]), as_r(BY_ID.sort_values("id")[GENES])],
    ids=["no labels", "R's row numbers"],
)
def test_unlabelled_rows_are_taken_in_order_with_advice_for_a_table(tiny, content):
    assert_clean(check := checked(tiny, content))
    assert "in its columns to be sure" in check.warnings[0]


def test_an_index_that_pandas_kept_as_a_note_is_read(tiny):
    assert_clean(checked(tiny, pd.DataFrame(GUESS, columns=GENES).iloc[::-1].rename_axis("id").to_parquet()))


@pytest.mark.parametrize("missing", ["", "NA", "NaN", "#N/A"])
def test_a_missing_value_counts_as_zero(tiny, missing):
    check = checked(tiny, text(BY_ID.assign(CD4=np.nan), na_rep=missing))
    assert "6 missing values" in check.warnings[0]
    assert check.quantities == checked(tiny, text(BY_ID.assign(CD4=0))).quantities


def test_a_file_that_may_be_cut_within_its_last_number_earns_a_warning(tiny):
    assert "does not end with a line break" in checked(tiny, CLEAN[:-3]).warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("I could not finish.".replace(" ", "\n"), "not a table"),
        (CLEAN[:-40], "line 7: there are 4 values under 6 column names. The file is truncated"),
        (gzip.compress(CLEAN.encode())[:-20], "is truncated"),
        (BY_ID.to_parquet()[:-20], "is truncated"),
        (b"PAR1\x15" + bytes(50) + b"\x10\0\0\0PAR1", "is damaged"),
        (b"PK\x03\x04\x14\0", "a zip archive, such as an Excel workbook"),
        (pickle.dumps([1]), "is a pickle"),
        (b"\x93NUMPY\x01\0", "is a NumPy array"),
        (gzip.compress(b"X\n\0\0\0\x03"), "is an R data file"),
        (text(BY_ID.assign(**dict.fromkeys(GENES, "1,234"))), "line 2, column 'CD4': in a number like 1,234"),
        (text(BY_ID.assign(LYZ="0,5")), "mixes decimal points"),
        (text(BY_ID.assign(LYZ="#DIV/0!")), "line 2, column 'LYZ': the value is not a number"),
        (text(BY_ID.assign(LYZ="1_0")), "is not a number"),
        (text(BY_ID, header=False), "names none of the 5 genes"),
        (text(BY_ID.drop(columns="LYZ")), "Missing: 'LYZ'"),
        (text(BY_ID[["id", *GENES, "LYZ"]]), "repeats 1 gene: 'LYZ'"),
        (text(BY_LABEL.assign(sm_name=[1, 0, 2, 0, 2, 1])), "gives each sm_name as a bare integer, such as '1'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_an_unusable_file_is_invalid_with_the_cause(tiny, content, message):
    assert message in checked(tiny, content).problems[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(bytes(17 << 20), 1), "unpacks to more than the limit of 16 MiB"),
        (BY_ID.to_parquet(), "6 × 5 values; the limit is 29"),
        (CLEAN, "6 × 5 values; the limit is 29"),
    ],
    ids=["gzip", "parquet", "csv"],
)
def test_a_file_past_the_limit_is_refused(tmp_path, content, message):
    with pytest.raises(Unreadable, match=message):
        read_matrix(save(tmp_path / "p", content), "p", Wanted(["X"], ["id"], GENES, max_values=29))


def test_the_genes_are_found_in_a_wide_table_without_a_look_at_each_column(tiny, monkeypatch):
    width, looks = 70_000, []
    monkeypatch.setattr(layout, "is_number", lambda cell: looks.append(cell) or True)
    header, *rows = CLEAN.splitlines()
    lines = ["".join(f"g{n}," for n in range(width)) + header, *("0.5," * width + row for row in rows)]
    assert_clean(check := checked(tiny, "\n".join(lines) + "\n"))
    assert "Ignored 70,000 extra genes" in check.warnings[0]
    assert len(looks) < width / 10


@pytest.mark.parametrize("delimiter", ",; ")
def test_a_table_of_too_many_columns_is_refused_before_it_is_split(tiny, monkeypatch, delimiter):
    monkeypatch.setattr(dialect, "_outlines", None)
    save(tiny.prediction, delimiter.join("g" * (MAX_COLUMNS + 1)) + "\n")
    with pytest.raises(Unreadable, match="more than 1,048,576 columns"):
        read_matrix(tiny.prediction, "p", Wanted(["X"], ["id"], GENES))


def test_an_h5ad_file_may_be_gzipped_transposed_or_compressed_by_a_plugin(tiny):
    assert_clean(checked(tiny, gzip.compress(write_h5ad(tiny.prediction, GUESS).read_bytes())))
    write_h5ad(tiny.prediction, GUESS, compression=hdf5plugin.FILTERS["zstd"])
    assert_clean(tiny.score().check)
    write_h5ad(tiny.prediction, sparse.csr_matrix(GUESS[SHUFFLE]), obs=labels(SHUFFLE))
    anndata.read_h5ad(tiny.prediction).T.write_h5ad(tiny.prediction)
    assert_clean(tiny.score().check)


def test_the_habits_of_writers_in_r_are_read(tiny):
    stored = sparse.csc_matrix(GUESS[SHUFFLE])
    with h5py.File(tiny.prediction, "w") as file:
        file["obs/_index"], file["var/_index"] = np.array(list("uvwxyz"), "S"), np.array(GENES, "S")
        file["obs"].attrs["_index"] = np.array([b"_index"])
        file["obs/id/codes"], file["obs/id/categories"] = np.array(SHUFFLE, float), np.arange(6.0)
        file["X/data"], file["X/indices"], file["X/indptr"] = stored.data, stored.indices * 1.0, stored.indptr * 1.0
        file["X"].attrs.update({"encoding-type": np.array([b"csc_matrix"]), "shape": [6.0, 5.0]})
    assert_clean(tiny.score().check)


def test_genes_in_a_column_of_var_are_matched_unless_two_columns_disagree(tiny):
    data = anndata.AnnData(GUESS, var=pd.DataFrame({"symbol": GENES}, index=[f"ENSG{n}" for n in range(5)]))
    data.write_h5ad(tiny.prediction)
    assert_clean(check := tiny.score().check)
    assert "matched by the column 'symbol' of var" in check.warnings[0]
    data.var["neighbour"] = GENES[::-1]
    data.write_h5ad(tiny.prediction)
    assert "names its genes differently in" in tiny.score().check.problems[0]


def test_genes_only_in_raw_are_invalid(tiny):
    data = anndata.AnnData(GUESS, var=pd.DataFrame(index=GENES))
    data.raw = data
    data[:, :3].copy().write_h5ad(tiny.prediction)
    assert "only in raw" in tiny.score().check.problems[0]


def test_a_column_of_accountants_negatives_is_refused_and_not_taken_for_labels(tmp_path):
    with pytest.raises(Unreadable, match="line 2, column 'LYZ': the value is not a number"):
        read_matrix(save(tmp_path / "p", "id,CD4,LYZ\n0,0.5,(0.5)\n1,0.2,(1.5)\n"), "p", Wanted(["X"], ["id"]))
