import numpy as np
import pandas as pd
import pytest

from tests.verifiers.tiny import CELLS, DRUGS, GENES, GUESS, TRUTH, labels
from verifiers.errors import Unreadable
from verifiers.matching import Rows, match_rows, respell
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


@pytest.mark.parametrize("ids", [range(1, 7), range(100, 106), "abcdef", [0, 2, 4, 6, 8, 10]])
def test_a_default_index_is_not_mistaken_for_other_ids(tiny, ids):
    tiny.list_rows(ids)
    check = tiny.check()
    assert is_right(check)
    assert "taken in the order of id_map.csv" in check.warnings[0]


def test_a_default_index_that_could_be_ids_or_positions_is_read_as_ids_with_a_warning(tiny):
    tiny.list_rows(SHUFFLE, SHUFFLE)
    check = tiny.check()
    assert is_right(check)
    assert "was read as ids, which id_map.csv lists in another order" in check.warnings[0]
    assert tiny.check(obs={"id": range(6)}).warnings == []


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
