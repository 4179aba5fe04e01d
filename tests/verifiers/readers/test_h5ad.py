import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from tests.verifiers.tiny import GENES, write_h5ad
from verifiers.errors import Unreadable
from verifiers.readers.matrices import read_matrix
from verifiers.readers.matrix import Wanted

VALUES = np.array([[0, 1, 0, 1, 1], [1, 0, 0, 0, 1], [0, 0, 0, 0, 0]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.h5ad"


def read(path, **options):
    return read_matrix(path, path.name, Wanted(["prediction", "X"], ["drug", "absent"], **options))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "uint64", "bool"])
def test_any_layout_and_type_gives_the_same_numbers(path, layout, dtype):
    matrix = read(write_h5ad(path, layout(VALUES.astype(dtype)), layer="X", compression="gzip"))
    assert (matrix.values.dtype, matrix.values.tolist()) == (np.float64, VALUES.tolist())
    assert (matrix.genes, matrix.index, matrix.columns) == (GENES, ["0", "1", "2"], {})


def test_a_sparse_matrix_may_hold_nothing(path):
    assert read(write_h5ad(path, sparse.csr_matrix((3, 5)))).values.tolist() == [[0] * 5] * 3


def test_repeated_sparse_entries_add_up(path):
    values = sparse.csr_matrix(([1.0, 2.0, 5.0], [4, 4, 0], [0, 3]), shape=(1, 5))
    assert read(write_h5ad(path, values)).values.tolist() == [[5, 0, 0, 0, 3]]


def test_the_layer_outranks_x(path):
    anndata.AnnData(X=np.zeros((3, 5)), layers={"prediction": VALUES}).write_h5ad(path)
    assert read(path).values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["a", "é", "c"], ["a", "é", "c"]),
        (pd.Categorical(["b", None, "a"]), ["b", "", "a"]),
        (pd.Categorical([10, 2, 10]), ["10", "2", "10"]),
        (pd.array(["a", None, "c"], dtype="string"), ["a", "", "c"]),
        (pd.array([1, None, 3], dtype="Int64"), ["1", "", "3"]),
        (np.array([1, -(2**31), 3], dtype="int32"), ["1", "", "3"]),
        (np.array([0.1, np.nan, 30], dtype="float32"), ["0.1", "", "30"]),
    ],
)
def test_every_encoding_of_a_column_reads_as_text(path, column, expected):
    with anndata.settings.override(allow_write_nullable_strings=True):
        write_h5ad(path, VALUES, obs={"drug": column}, convert_strings_to_categoricals=False)
    assert read(path).columns == {"drug": expected}


def test_a_named_index_is_also_a_column(path):
    anndata.AnnData(VALUES, obs=pd.DataFrame(index=pd.Index(list("abc"), name="drug"))).write_h5ad(path)
    assert (read(path).index, read(path).columns) == (list("abc"), {"drug": list("abc")})


def number_members(group, kind, version, array, prefix, names):
    """Rewrite a group as anndata does with compat="0.14"."""
    for place, name in enumerate(names):
        group.move(name or "_index", f"{prefix}_{place}")
    group[array] = np.array(names, dtype=h5py.string_dtype())
    group.attrs.clear()
    group.attrs.update({"encoding-type": kind, "encoding-version": version})


def test_the_numbered_columns_and_layers_of_anndata_0_14_are_read(path):
    obs, var = pd.DataFrame({"drug": list("aab")}, index=list("xyz")), pd.DataFrame(index=GENES)
    anndata.AnnData(0 * VALUES, obs=obs, var=var, layers={"other": 2 * VALUES, "prediction": VALUES}).write_h5ad(path)
    with h5py.File(path, "r+") as file:
        number_members(file["layers"], "dict", "0.2.0", "keys", "item", ["other", "prediction"])
        for table, names in {"obs": ["drug", ""], "var": [""]}.items():
            number_members(file[table], "dataframe", "0.3.0", "columns", "column", names)
            file[table].attrs["df:index"] = names.index("")
    matrix = read(path)
    assert (matrix.index, matrix.genes, matrix.columns) == (list("xyz"), GENES, {"drug": list("aab")})
    assert matrix.values.tolist() == VALUES.tolist()


def test_a_slash_in_a_columns_name_is_part_of_it(path):
    with h5py.File(write_h5ad(path, VALUES), "r+") as file:
        file["obs/dose (mg/kg)"], file["obs"].attrs["column-order"] = [1, 5, 10], ["dose (mg/kg)"]
    matrix = read_matrix(path, path.name, Wanted(["prediction"], ["Dose (mg/kg)"]))
    assert matrix.columns == {"Dose (mg/kg)": ["1", "5", "10"]}


def test_x_outranks_a_layer_of_that_name(path):
    anndata.AnnData(X=VALUES, layers={"X": 0 * VALUES}).write_h5ad(path)
    assert read(path).values.tolist() == VALUES.tolist()
    with h5py.File(path, "r+") as file:
        del file["X"]
    assert not read(path).values.any()


def test_a_single_label_may_be_a_scalar_as_anndatar_writes_it(path):
    with h5py.File(write_h5ad(path, VALUES[:1]), "r+") as file:
        del file["obs/_index"]
        file["obs/_index"], file["obs/drug"] = "x", 7
    assert (read(path).index, read(path).columns) == (["x"], {"drug": ["7"]})


def test_the_categories_of_anndata_0_7_are_read(path):
    with h5py.File(write_h5ad(path, VALUES), "r+") as file:
        file["obs/__categories/drug"], file["obs/drug"] = [b"a", b"b"], [1, 0, -1]
    assert read(path).columns == {"drug": ["b", "a", ""]}


def test_the_records_of_anndata_0_6_are_read(path):
    stored = sparse.csc_matrix(VALUES)
    with h5py.File(path, "w") as file:
        file["obs"] = np.array([(b"x", 1), (b"y", 0), (b"z", 1)], dtype=[("index", "S1"), ("drug", "i1")])
        file["var"] = np.array([(gene,) for gene in GENES], dtype=[("index", "S5")])
        file["uns/drug_categories"] = np.array([b"a", b"b"])
        file["X/data"], file["X/indices"], file["X/indptr"] = stored.data, stored.indices, stored.indptr
        file["X"].attrs.update(h5sparse_format="csc", h5sparse_shape=(3, 5))
    matrix = read(path)
    assert (matrix.index, matrix.genes, matrix.columns) == (list("xyz"), GENES, {"drug": list("bab")})
    assert matrix.values.tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    ("place", "replacement", "message"),
    [
        ("X/indices", [1, 3, 5, 0, 4], "an index lies outside 0 to 4"),
        ("X/indices", [1, 3, -1, 0, 4], "an index lies outside 0 to 4"),
        ("X/indices", [1.5, 3, 4, 0, 4], "must be whole numbers"),
        ("X/indptr", [0, 4, 3, 5], "indptr must rise"),
        ("X/indptr", [0, 5], "have 4 entries"),
        ("X/indptr", [0, 3, 5, 10**15], "disagree on the number of values"),
        ("X", VALUES.astype("S1"), "holds text or objects"),
        ("X", VALUES.astype(complex), "holds complex numbers"),
        ("X", VALUES.T, "declares 5 × 3 for X, but names 3 rows and 5 genes"),
        ("X", h5py.Empty("f4"), "has no layer 'prediction' and no X"),
        ("obs/drug/codes", [0, 1, 2], "codes in the obs column 'drug' that name no category"),
        ("obs/drug/codes", [0], "has 1 labels"),
        ("var", 1, "is HDF5 but not AnnData"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(path, place, replacement, message):
    write_h5ad(path, sparse.csr_matrix(VALUES), layer="X", obs={"drug": list("aab")})
    with h5py.File(path, "r+") as file:
        del file[place]
        file[place] = replacement
    with pytest.raises(Unreadable, match=message):
        read(path)


def test_a_sparse_matrix_is_limited_by_its_dense_size(path):
    with pytest.raises(Unreadable, match="declares 3 × 5 values; the limit is 14"):
        read(write_h5ad(path, sparse.csr_matrix((3, 5))), max_values=14)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_the_integer_na_of_r_is_missing(path, layout):
    values = read(write_h5ad(path, layout(np.array([[1, -(2**31), 0, 0, 2]], dtype="int32")))).values
    np.testing.assert_array_equal(values, [[1, np.nan, 0, 0, 2]])


@pytest.mark.parametrize("form", ["h5ad", "csv"])
def test_a_transposed_screen_may_name_its_rows_after_genes(path, form):
    names = [*GENES[:2], "control"]
    table = pd.DataFrame(VALUES, index=names, columns=GENES)
    if form == "h5ad":
        anndata.AnnData(table.T, var=pd.DataFrame({"line": list("xyz"), "drug": names}, index=names)).write_h5ad(path)
    else:
        table.set_axis(pd.MultiIndex.from_arrays([list("xyz"), names], names=["line", "drug"])).T.to_csv(path)
    matrix = read_matrix(path, path.name, Wanted(["X"], ["line", "drug"], GENES))
    assert (matrix.values.tolist(), matrix.columns) == (VALUES.tolist(), {"line": list("xyz"), "drug": names})
