import numpy as np
import pandas as pd
import pytest

from tests.verifiers.tiny import CELLS, DRUGS, GENES, GUESS, TRUTH, labels
from verifiers.errors import Unreadable
from verifiers.matching import Rows, label_cells, match_rows, respell
from verifiers.readers.matrix import Labelled

SHUFFLE = [3, 0, 5, 1, 4, 2]
RMSE = np.sqrt(((TRUTH - GUESS) ** 2).mean(axis=1)).mean()


def is_right(check):
    return check.problems == [] and check.quantities["mean_rowwise_rmse"] == pytest.approx(RMSE)


@pytest.mark.parametrize(
    "carried",
    [
        {"obs": labels(SHUFFLE)},
        {"obs": labels(SHUFFLE) | {"id": range(6)}},
        {"obs": {"Cell Type": labels(SHUFFLE)["cell_type"], "SM_NAME": [f" {DRUGS[row]} " for row in SHUFFLE]}},
        {"obs": {"cell_type": labels(SHUFFLE)["cell_type"]}, "index": labels(SHUFFLE)["sm_name"]},
        {"obs": {"id": SHUFFLE}},
        {"obs": {"id": np.array(SHUFFLE, dtype=np.float32)}},
        {"obs": {"id": [f"{row:03}" for row in SHUFFLE]}},
        {"index": SHUFFLE},
        {"index": [float(row) for row in SHUFFLE]},
        {"index": [f"{CELLS[row]}, {DRUGS[row]}" for row in SHUFFLE]},
        {"index": [f"{DRUGS[row]}_{CELLS[row]}" for row in SHUFFLE]},
    ],
)
def test_shuffled_rows_are_matched_by_what_they_carry(tiny, carried):
    check = tiny.check(GUESS[SHUFFLE], **carried)
    assert is_right(check)
    assert check.warnings == []


@pytest.mark.parametrize("ids", [range(1, 7), range(100, 106), "abcdef", [0, 2, 4, 6, 8, 10], SHUFFLE])
def test_rows_that_are_only_counted_are_invalid_where_the_benchmark_has_other_ids(tiny, ids):
    tiny.list_rows(ids)
    assert "does not say which row is which" in tiny.check().problems[0]
    assert is_right(tiny.check(GUESS[SHUFFLE], obs={"id": [ids[row] for row in SHUFFLE]}))
    pd.DataFrame(GUESS, columns=GENES).to_csv(tiny.prediction, index=False)
    assert "Put cell_type and sm_name, or id, in its columns" in tiny.score().check.problems[0]


def test_names_that_the_benchmark_lacks_are_not_taken_in_order_unless_they_only_count(tiny):
    assert "have names that id_map.csv lacks, such as 'u', 'v' and 'w'" in tiny.check(index="uvwxyz").problems[0]
    assert tiny.check(GUESS[SHUFFLE], index=[f"row_{row}" for row in SHUFFLE]).verdict == "invalid"
    for word in ("row_", "id_", "test-", "prediction_", "r"):
        assert is_right(tiny.check(index=[f"{word}{row}" for row in range(6)])), word


def test_ids_that_differ_only_in_padding_stay_apart(tiny):
    ids = ["1", "01", "001", "2", "02", "002"]
    tiny.list_rows(ids)
    assert is_right(tiny.check(GUESS[SHUFFLE], index=[ids[row] for row in SHUFFLE]))


@pytest.mark.parametrize(
    ("rows", "carried", "message"),
    [
        (5, {"index": [0, 1, 2, 4, 5]}, "has 5 rows; id_map.csv lists 6. Rows were matched by id. Missing: id 3."),
        (6, {"index": [0, 1, 2, 4, 4, 5]}, "Missing: id 3. Repeated: id 4."),
        (6, {"index": range(1, 7)}, "Missing: id 0. Not listed: id 6."),
        (7, {}, "has 7 rows; id_map.csv lists 6."),
        (0, {}, "has 0 rows; id_map.csv lists 6."),
        (5, {"index": "vwxyz"}, "has 5 rows; id_map.csv lists 6."),
        (6, {"obs": {"id": list("uvwxyz")}}, "Not listed: id 'u'"),
        (5, {"obs": labels(range(5))}, "Missing: ('Myeloid cells', 'Caffeine')."),
        (7, {"obs": labels([*range(6), 0])}, "Repeated: ('B cells', 'Aspirin')."),
        (6, {"obs": {"sm_name": DRUGS[::-1]}}, "Row 1 of prediction.h5ad has the sm_name 'Caffeine'"),
        (6, {"index": DRUGS[::-1]}, "Row 1 of prediction.h5ad has the sm_name 'Caffeine'"),
    ],
)
def test_wrong_rows_are_invalid(tiny, rows, carried, message):
    check = tiny.check(np.ones((rows, 5)), **carried)
    assert (check.verdict, check.score) == ("invalid", None)
    assert message in check.problems[0]


def test_extra_labelled_rows_are_ignored_with_a_warning(tiny):
    check = tiny.check(np.vstack([np.ones(5), GUESS]), obs={"cell_type": ["T", *CELLS], "sm_name": ["X", *DRUGS]})
    assert is_right(check)
    assert check.warnings == ["Ignored 1 extra row of prediction.h5ad: ('T', 'X')."]


def test_genes_match_by_name_and_extra_ones_are_ignored(tiny):
    check = tiny.check(np.hstack([GUESS, np.full((6, 1), np.inf)])[:, ::-1], genes=[*GENES, "XIST"][::-1])
    assert is_right(check)
    assert check.warnings == ["Ignored 1 extra gene of prediction.h5ad: 'XIST'."]


@pytest.mark.parametrize(
    ("values", "carried", "message"),
    [
        (GUESS[:, 1:], {"genes": GENES[1:]}, "lacks 1 of the 5 genes. Missing: 'CD4'."),
        (np.ones((6, 6)), {"genes": [*GENES, "LYZ"]}, "repeats 1 gene: 'LYZ'"),
        (GUESS, {"genes": list("vwxyz")}, "Genes match by var_names"),
        (GUESS, {"genes": list("01234")}, "gives each gene as a bare integer"),
    ],
)
def test_wrong_genes_are_invalid(tiny, values, carried, message):
    assert message in tiny.check(values, **carried).problems[0]


@pytest.mark.parametrize(
    ("found", "meant"),
    [
        ("HLA.A", "HLA-A"),
        ("X7SK", "7SK"),
        ("A.B", "A+B"),
        ("cd4", "CD4"),
        ("Y-RNA", "Y_RNA"),
        ("HLA_A", "HLA-A"),
        ("TBCE-1", "TBCE.1"),
        ("ENSG00000000011.7", "ENSG00000000011"),
        ("ENSMUSG00000000011", "ENSMUSG00000000011.12"),
        ("ENSG00000000011.7-PAR-Y", "ENSG00000000011.6_PAR_Y"),
        ("", "None"),
        ("nan", "NA"),
        ("0,50", "0.5"),
        *((date, "MARCH1") for date in ("1-Mar", "Mar-01", "2026-03-01", "X1.Mar", "46082")),
        *((date, "SEPT2") for date in ("02-Sep", "2002-09-01 00:00:00", "9/2/2026")),
    ],
)
def test_a_changed_name_is_traced_back_with_a_warning(found, meant):
    spelling = respell([found, "LYZ", "MARC1"], [meant, "LYZ"], what="gene", name="p")
    assert spelling.names == {found: meant, "LYZ": "LYZ"}
    assert f"{found!r} as {meant!r}" in spelling.warnings[0]


@pytest.mark.parametrize(
    ("found", "other"),
    [
        ("CD4-", "CD4+"),
        ("A-B", "A+B"),
        ("(-)-JQ1", "(+)-JQ1"),
        ("AC1234.2", "AC1234.1"),
        ("ENSG00000000012", "ENSG00000000011"),
    ],
)
def test_a_sign_or_a_number_makes_another_name(found, other):
    assert respell([found], [other], what="gene", name="p").names == {}


def test_a_label_may_be_spelled_in_two_ways_but_a_gene_may_not():
    assert respell(["Ab", "AB"], ["Ab"], what="drug", name="p").names == {"Ab": "Ab", "AB": "Ab"}
    assert respell(["Ab", "AB"], ["Ab"], what="gene", name="p", unique=True).names == {"Ab": "Ab"}
    with pytest.raises(Unreadable, match="has both 'ab' and 'AB'"):
        respell(["ab", "AB"], ["Ab"], what="gene", name="p", unique=True)


def test_a_name_with_two_meanings_is_refused():
    with pytest.raises(Unreadable, match="'1-Mar', which could be 'MARC1' or 'MARCH1'"):
        respell(["1-Mar"], ["MARCH1", "MARC1"], what="gene", name="p")


@pytest.mark.parametrize("in_index", [False, True])
def test_a_combination_matches_in_any_order(in_index):
    names = ["A+ctrl", "B+A"]
    found = Labelled("p", [], names if in_index else ["0", "1"], {} if in_index else {"guide": names}, ())
    assert match_rows(found, Rows("r", ["0", "1"], {"guide": ["A+B", "A"]}, "+")).positions.tolist() == [1, 0]


@pytest.mark.parametrize("form", ["{} - {}", "{} / {}", "('{}', '{}')"])
def test_labels_may_be_joined_in_other_ways(tiny, form):
    assert is_right(tiny.check(GUESS[SHUFFLE], index=[form.format(CELLS[row], DRUGS[row]) for row in SHUFFLE]))


@pytest.mark.parametrize(("column", "values"), [("row_id", range(6)), ("compound", DRUGS)])
@pytest.mark.parametrize("form", ["h5ad", "to_csv", "to_parquet"])
def test_a_column_of_another_name_that_shows_a_shuffle_is_not_passed_over(tiny, column, values, form):
    def check(order):
        carried = {column: [values[row] for row in order]}
        if form == "h5ad":
            return tiny.check(GUESS[order], obs=carried)
        getattr(pd.DataFrame(GUESS[order], columns=GENES).assign(**carried), form)(tiny.prediction)
        return tiny.score().check

    assert f"The column '{column}' of prediction.h5ad looks like" in check(SHUFFLE).problems[0]
    assert is_right(check(list(range(6))))


@pytest.mark.parametrize("form", ["to_csv", "to_parquet"])
def test_an_index_that_was_reset_still_holds_the_ids(tiny, form):
    getattr(pd.DataFrame(GUESS, columns=GENES).iloc[SHUFFLE].reset_index(), form)(tiny.prediction)
    assert is_right(tiny.score().check)


def joined(order, form="{}_{}"):
    return [form.format(CELLS[row], DRUGS[row]) for row in order]


def saved(tiny, form, carried):
    if form == "h5ad":
        return tiny.check(GUESS[SHUFFLE], obs=carried)
    table = pd.DataFrame(GUESS[SHUFFLE], columns=GENES).assign(**carried)
    (table.T if form == "transposed" else table).to_csv(tiny.prediction)
    return tiny.score().check


@pytest.mark.parametrize("form", ["h5ad", "csv", "transposed"])
@pytest.mark.parametrize(
    "carried",
    [
        {"cov_drug": joined(SHUFFLE)},
        {"cov_drug": joined(SHUFFLE, "{}{}")},
        {"cov_drug": [name.upper().replace("B C", "B.C") for name in joined(SHUFFLE)]},
        {"cov_drug": joined(SHUFFLE), "id": range(6)},
        {"celltype": labels(SHUFFLE)["cell_type"], "compound": labels(SHUFFLE)["sm_name"]},
        {**{f"note{n}": "ok" for n in range(12)}, "condition": joined(SHUFFLE, "{1} | {0}")},
        {**labels(SHUFFLE), "nearest": ["Aspirin", "Caffeine"] * 3, "rank": range(5, -1, -1)},
    ],
)
def test_labels_under_any_name_outrank_an_index_that_counts(tiny, form, carried):
    assert is_right(saved(tiny, form, carried))


@pytest.mark.parametrize("form", ["h5ad", "csv"])
@pytest.mark.parametrize(
    ("carried", "message"),
    [
        ({**labels(SHUFFLE), "cov_drug": joined(range(6))}, "by the column 'cov_drug'"),
        ({**labels(SHUFFLE), "id": range(5, -1, -1)}, "by the column 'id'"),
        ({"one": joined(SHUFFLE), "two": joined(range(6))}, "by the column 'two'"),
        ({"cov_drug": joined(SHUFFLE), "cell_type": CELLS}, "has the cell_type"),
        ({"cov_drug": [*joined(SHUFFLE)[:5], "B cells_Beta"]}, "Missing: ('B cells', 'Béta, 2')"),
        ({"cov_drug": joined([3, 0, 5, 1, 4, 4])}, "by its place, but 'Myeloid cells', 'Béta, 2' by the column"),
        ({"sample": joined(SHUFFLE, "{} ~ {} at 24 h")}, "The column 'sample' of prediction.h5ad looks like"),
    ],
)
def test_two_accounts_of_the_rows_that_differ_are_invalid(tiny, form, carried, message):
    assert message in saved(tiny, form, carried).problems[0]


def test_ids_of_the_benchmarks_own_are_found_under_any_name_and_must_agree_with_labels(tiny):
    tiny.list_rows("abcdef")
    assert is_right(tiny.check(GUESS[SHUFFLE], obs={"sample": ["abcdef"[row] for row in SHUFFLE]}))
    assert "by the index" in tiny.check(GUESS[SHUFFLE], obs=labels(SHUFFLE), index="abcdef").problems[0]


def test_a_shuffled_index_of_positions_gives_way_to_labels(tiny):
    assert is_right(tiny.check(GUESS[SHUFFLE], obs=labels(SHUFFLE), index=range(5, -1, -1)))


def test_perturbations_that_are_numbers_may_be_the_index():
    rows = Rows("r", ["0", "1", "2"], {"entrez": ["920", "4069", "7157"]})
    assert match_rows(Labelled("p", [], ["7157", "920", "4069"], {}, ()), rows).positions.tolist() == [1, 2, 0]


def test_labels_that_pandas_emptied_are_made_up_for_by_ids():
    rows = Rows("r", ["0", "1", "2"], {"drug": ["None", "NA", "c"]})
    found = Labelled("p", [], ["0", "1", "2"], {"drug": ["c", "", ""], "id": ["2", "1", "0"]}, ())
    assert match_rows(found, rows).positions.tolist() == [2, 1, 0]
    with pytest.raises(Unreadable, match="stands for id 0"):
        match_rows(Labelled("p", [], ["0", "1", "2"], {"drug": ["c", "", ""]}, ()), rows)


def cells(columns, others, wanted=(("B", "Dl"), ("B", "wg")), index="012"):
    found = Labelled("p", [], list(index), columns, (), others=others)
    return label_cells(found, ["line", "gene"], wanted, "+", str).labels


@pytest.mark.parametrize(
    ("columns", "others"),
    [
        ({}, {"cov_gene": ["B_wg", "NK_Dl", "B_Dl"]}),
        ({"gene": ["wg", "Dl", "Dl"]}, {"celltype": ["B", "NK", "B"]}),
        ({"gene": ["wg", "Dl", "Dl"]}, {"cov_gene": ["B_wg", "NK_Dl", "B_Dl"]}),
    ],
)
def test_cells_of_another_covariate_are_not_pooled_whatever_names_it(columns, others):
    first, other, last = cells(columns, others)
    assert (first, other[0] != "B", last) == (("B", "wg"), True, ("B", "Dl"))


@pytest.mark.parametrize(
    ("columns", "others", "message"),
    [
        ({"line": "BBB", "gene": ["wg", "Dl", "Dl"]}, {"both": ["B_Dl", "B_wg", "B_wg"]}, "by the column 'both'"),
        ({"gene": ["wg", "Dl", "Dl"]}, {"both": ["B_Dl", "B_wg", "B_wg"]}, "by the column 'both'"),
        ({}, {"one": ["wg", "Dl", "Dl"], "two": ["wg", "wg", "Dl"]}, "by the column 'two'"),
        ({"line": "BBB", "gene": ["wg", "Dl", "dl"]}, {}, "has both 'Dl' and 'dl'"),
    ],
)
def test_two_accounts_of_the_cells_that_differ_are_refused(columns, others, message):
    with pytest.raises(Unreadable, match=message):
        cells(columns, others)


def test_what_is_left_from_the_cells_that_a_prediction_began_with_is_no_account_of_them():
    columns = {"line": "BBB", "gene": ["wg", "Dl", "Dl"]}
    assert cells(columns, {"guide": ["ctrl", "wg", "ctrl"]}) == [("B", "wg"), ("B", "Dl"), ("B", "Dl")]
