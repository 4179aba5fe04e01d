"""The labels of a new benchmark are those of the experiment."""

import numpy as np
import pytest

from shoal.authoring.making.choices import Undecided
from tests.authoring.making.lab import built, everything, logs, names
from verifiers.errors import BenchmarkError

GENES = ["KLF1", "GATA1", "SPI1", "CEBPA", "TAL1", "MYB", "HLA-A", "NKX2-1", "ETS2", "FOXA1"]
PAIRS = list(zip(GENES, [*GENES[1:], GENES[0]], strict=True))


def assert_unseen(made, members):
    """Each hidden label has a member that no public one has."""
    public = {one for label in names(made.train) for one in members[label]}
    assert [label for label in names(made.truth) if public.issuperset(members[label])] == []
    assert names(made.train) | names(made.truth) == set(members)


@pytest.mark.parametrize("with_singles", [True, False])
@pytest.mark.parametrize("mark", ["+", "_", "__", "|", ",", ", ", ";", "&", "/", ":", ".", "-", " ", " and ", "_x_"])
def test_a_hidden_gene_is_in_no_public_combination_whatever_joins_it(tmp_path, mark, with_singles):
    members = {mark.join(pair): pair for pair in PAIRS} | {gene: (gene,) for gene in GENES if with_singles}
    made = built(logs(["control", *members]), tmp_path)
    assert made.separator.strip() == mark.strip()
    assert_unseen(made, members)


@pytest.mark.parametrize("choices", [{}, {"combinations": ""}])
def test_two_separators_in_one_file_leak_no_gene(tmp_path, choices):
    members = {"+_x"[place % 3].join(pair): pair for place, pair in enumerate(PAIRS)} | {g: (g,) for g in GENES}
    for seed in range(4):
        assert_unseen(built(logs(["control", *members]), tmp_path, seed=seed, **choices), members)


def test_guides_are_no_parts_where_one_mark_sets_off_both(tmp_path):
    members = {f"{gene}_g{n}": (gene,) for gene in GENES for n in (1, 2)} | {"_".join(pair): pair for pair in PAIRS}
    for seed in range(4):
        assert_unseen(built(logs(["control", *members]), tmp_path, seed=seed), members)


def test_combinations_with_another_separator_can_be_the_task(tmp_path):
    made = built(logs(["control", *GENES, *map("_".join, PAIRS), "GATA1_KLF1"]), tmp_path, split="combinations")
    assert (names(made.train) > set(GENES), len(made.rows)) == (True, 3)
    assert everything(made)["condition"].value_counts()["GATA1_KLF1"] == 20


def test_a_mark_that_only_could_join_parts_is_asked_about(tmp_path):
    data = logs(["control", *(f"{a}_{b}" for a in GENES[:3] for b in GENES[3:6])])
    with pytest.raises(Undecided, match="--combinations '_', or --combinations ''"):
        built(data, tmp_path)


@pytest.mark.parametrize(
    "form",
    [
        "{}_g{}",
        "{}-sg{}",
        "{}g{}",
        "sg{}_{}",
        "{}_{}",
        "{}.{}",
        "{} {} uM",
        "{}_{}h",
        "{}_g{}+ctrl",
        "{}_+_1299700{}.23-P1P2",
        "{0}_p{0}{1}",
    ],
)
def test_the_guides_and_doses_of_one_perturbation_are_kept_apart_and_hidden_together(tmp_path, form):
    members = {form.format(gene, number): (gene,) for gene in GENES for number in (1, 2)}
    made = built(logs(["control", *members]), tmp_path)
    assert (made.separator, len(made.rows)) == ("+", 6)
    assert_unseen(made, {label.removesuffix("+ctrl"): own for label, own in members.items()})


@pytest.mark.parametrize("form", ["{1}uM_{0}", "{1} nM {0}", "{0}_{1}h_A549", "[('{0}', {1}.5, 'uM')]", "{0}_{1}_uM"])
def test_the_doses_of_one_drug_are_hidden_together_wherever_the_label_has_them(tmp_path, form):
    members = {form.format(drug, dose): (drug,) for drug in GENES for dose in (1, 5)}
    for seed in range(3):
        assert_unseen(built(logs(["control", *members]), tmp_path, seed=seed, combinations="+"), members)


@pytest.mark.parametrize(
    "labels",
    [
        ["Dl", "dl", "na", "eve", "Ubx", "w"],
        ["NAD+ booster", "Na+/K+ pump blocker", "(+)-JQ1", "NAD+", "Ca2+ionophore", "Z+A", "NAD+ booster+Z"],
        [f"drug_{number}" for number in range(8)],
        ["IL-2", "IL-4", "IFN-beta", "TNF-alpha", "5-FU", "1,25-dihydroxyvitamin D3", "BMS-345541"],
        ["1", "2", "3", "007", "1.5", "TRUE"],
    ],
)
def test_real_names_stay_as_they_are(tmp_path, labels):
    made = built(logs(["control", *labels]), tmp_path)
    assert made.separator == "+"
    assert everything(made)["condition"].value_counts().to_dict() == dict.fromkeys(["control", *labels], 10)


def test_a_screen_of_one_genes_variants_is_told_why_it_cannot_be_split(tmp_path):
    data = logs(["control", "TP53_R175H", "TP53_R248Q", "TP53_R273H", "TP53_G245S"], ["TP53", *"abcdefgh"])
    with pytest.raises(BenchmarkError, match=r"variants of one gene .* pass --split-column"):
        built(data, tmp_path)


def test_case_is_merged_only_when_asked_and_never_leaks(tmp_path):
    data = logs(["control", "Dl", "dl", *"ABCD"])
    assert all(len({"Dl", "dl"} & names(built(data, tmp_path, seed=seed).truth)) != 1 for seed in range(6))
    assert everything(built(data, tmp_path, merge_case=True))["condition"].value_counts()["Dl"] == 20
    data.obs["side"] = np.where(data.obs["condition"].isin(["dl", "A"]), "test", "train")
    with pytest.raises(Undecided, match=r"'Dl' and 'dl'. Pass --merge-case or --keep-case"):
        built(data, tmp_path, split_column="side")
    data.var_names = ["Dl", "dl", *data.var_names[2:]]
    assert names(built(data, tmp_path, split_column="side").truth) == {"dl", "A"}


@pytest.mark.parametrize("word", ["nan", "NA", "None"])
def test_a_word_that_could_mean_missing_is_asked_about_unless_it_is_a_gene(tmp_path, word):
    data = logs(["control", word, *"ABCD"])
    with pytest.raises(Undecided, match=f"--drop {word}, --real {word} or --control {word}"):
        built(data, tmp_path)
    assert word in set(everything(built(data, tmp_path, real=[word]))["condition"])
    assert word not in set(everything(built(data, tmp_path, drop=[word]))["condition"])
    data.var_names = [word, *data.var_names[1:]]
    made = built(data, tmp_path)
    assert (word in set(everything(made)["condition"]), word in made.train.var_names) == (True, True)


def test_a_group_called_na_is_asked_about(tmp_path):
    data = logs(["control", *"ABCD"], cells=20, cell_type=["NA", "DA"])
    with pytest.raises(Undecided, match="'NA' in 'cell_type'"):
        built(data, tmp_path)
    assert set(built(data, tmp_path, real=["NA"]).rows["cell_type"]) == {"NA", "DA"}


@pytest.mark.parametrize(
    "other",
    ["DMSO", "safe-targeting", "AAVS1", "sgNT_1", "sgNeg1", "PBS", "empty vector", "NegCtrl0", "pos_ctrl", "DMSO_24h"],
)
def test_a_second_kind_of_control_is_asked_about(tmp_path, other):
    data = logs(["control", other, *"ABCD"])
    with pytest.raises(Undecided, match="Several labels could be controls") as asked:
        built(data, tmp_path)
    assert set(asked.value.candidates) == {"control", other}
    assert f"sound like controls: {other!r}" in " ".join(built(data, tmp_path, controls=["control"]).notes)


def test_a_control_that_another_column_marks_is_asked_about(tmp_path):
    data = logs(
        ["DMSO", "bortezomib", *"ABCD"], pert_type=np.repeat(["ctl_vehicle", "trt_poscon", *["trt_cp"] * 4], 10)
    )
    with pytest.raises(Undecided, match="'bortezomib'"):
        built(data, tmp_path)


@pytest.mark.parametrize("form", ["non-targeting_{}", "NonTargeting{}", "safe_targeting-{}", "NTg{}", "ctrl_g{}"])
def test_a_controls_last_g_is_told_from_that_of_a_guide(tmp_path, form):
    made = built(logs([form.format(1), form.format(2), *"ABCD"]), tmp_path)
    assert everything(made)["condition"].value_counts()[made.control] == 20


def test_the_numbered_guides_of_one_control_are_one_and_the_gene_ctrl_is_none(tmp_path):
    made = built(logs(["NTC_1", "NTC_2", "ntc", *"ABCD"]), tmp_path)
    assert everything(made)["condition"].value_counts()[made.control] == 30
    data = logs(["ctrl", "CTRL", *"ABCD"], ["CTRL", *"abcdefgh"])
    with pytest.raises(Undecided, match="Several labels"):
        built(data, tmp_path)
    assert "CTRL" in set(everything(built(data, tmp_path, controls=["ctrl"]))["condition"])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        *((name, [6.0, 24.0]) for name in ("dose", "pert_dose", "pert_time", "dose_value", "Timepoint", "hours")),
        *((name, [1, 10]) for name in ("Metadata_mmoles_per_liter", "Image_Metadata_Concentration", "conc (uM)")),
        ("pert_itime", ["6 h", "24 h"]),
        ("drugDose", ["low", "high"]),
        ("arm", ["10 nM", "1 uM"]),
    ],
)
@pytest.mark.parametrize("of_controls", ["alike", "none"])
def test_doses_and_times_are_kept_apart(tmp_path, column, values, of_controls):
    data = logs(["control", *"ABCDEF"], cells=20, **{column: values})
    if of_controls == "none":
        data.obs[column] = data.obs[column].mask(data.obs["condition"] == "control")
    made = built(data, tmp_path)
    assert made.covariates == [column] * (of_controls == "alike")
    sizes = everything(made).query("condition != 'control'").value_counts([*made.covariates, "condition"])
    assert list(sizes) == [10] * 12
    assert (len(made.rows), made.rows[column].nunique()) == (4, 2)
    assert {name[0] for name in names(made.train)}.isdisjoint(name[0] for name in names(made.truth))


def test_a_transfer_hides_every_time_of_a_cell_type_unless_it_is_between_times(tmp_path):
    data = logs(["control", *"ABCDEF"], cells=40, time=[6, 24], cell_type=list("xxyy"))
    for seed in range(3):
        assert built(data, tmp_path, split="transfer", seed=seed).rows.nunique().tolist() == [1, 2, 2]
    assert built(data, tmp_path, test_in=["24"]).rows.nunique().tolist() == [2, 1, 2]


@pytest.mark.parametrize("mark", "+_")
def test_a_control_in_both_slots_shows_the_singles(tmp_path, mark):
    slots = [("NT", "NT"), *((gene, "NT") for gene in GENES), *PAIRS]
    made = built(logs([mark.join(pair) for pair in slots]), tmp_path, split="combinations")
    assert (made.control, names(made.train) > set(GENES)) == (f"NT{mark}NT", True)


def test_a_dose_named_as_a_covariate_loses_no_cell_for_want_of_controls(tmp_path):
    data = logs(["control", *"ABCDEF"], cells=20, dose=[0] * 20 + [1, 10] * 60)
    assert len(everything(built(data, tmp_path, covariates=["dose"]))) == 140
    pooled = built(data, tmp_path, pool=["dose"])
    assert (len(pooled.rows), "Rows that differ only in 'dose' are pooled." in pooled.notes) == (2, True)


def test_each_part_of_a_combination_has_its_own_dose(tmp_path):
    labels, doses = ["control", "A", "A+ctrl", "B", "C", "D", "A+B", "B+A", "B+A"], "0 1 1+1 1 1 1 1+10 10+1 1+10"
    made = built(logs(labels, dose_val=np.repeat(doses.split(), 10)), tmp_path)
    sizes = everything(made)["condition"].value_counts()
    assert sizes[["A[dose_val=1]", "B[dose_val=10]+A[dose_val=1]", "B[dose_val=1]+A[dose_val=10]"]].tolist() == [
        20,
        20,
        10,
    ]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("perturbation_2", ["IFN", "co-culture"]),
        ("given", [0] * 20 + [1, 5] * 40),
        ("given", [-666] * 20 + [-1, 1] * 40),
        ("level", ["none"] * 20 + ["low", "high"] * 40),
        ("unit", ["nM", "uM"]),
        ("dilution", [1, 10]),
        ("dose", np.arange(100) / 7),
    ],
)
def test_a_column_that_could_be_a_treatment_is_asked_about(tmp_path, column, values):
    with pytest.raises(Undecided, match=f"--apart {column} or --pool {column}"):
        built(logs(["control", *"ABCD"], cells=20, **{column: values}), tmp_path)


def test_batches_are_pooled_by_name_and_measurements_of_cells_are_no_doses(tmp_path):
    columns = {
        "batch": [1, 2],
        "latent_time": np.arange(50) / 50,
        "nperts": [0] * 10 + [1, 2] * 20,
        "well": ["1D", "2H", "3A", "4B", "5C"],
    }
    made = built(logs(["control", *"ABCD"], **columns), tmp_path)
    assert "Rows that differ only in 'batch', 'nperts' and 'well' are pooled." in made.notes
