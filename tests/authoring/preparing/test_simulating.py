from concurrent.futures import ThreadPoolExecutor

import anndata as ad
import numpy as np
import pandas as pd
import pytest

from shoal.authoring.preparing import prepare
from tests.authoring.preparing.stand_ins import FILES, contents, unprepared
from verifiers.errors import BenchmarkError

SEED = "evaluator/seed.txt"


@pytest.fixture
def folder(tmp_path):
    return unprepared("perturbation-practice", tmp_path)


def test_each_copy_has_its_own_seed_and_key(folder, tmp_path):
    other = unprepared("perturbation-practice", tmp_path / "other")
    assert prepare(folder) == prepare(other) == [SEED, *FILES]
    for name in (SEED, "evaluator/de_test.h5ad"):
        assert (folder / name).read_bytes() != (other / name).read_bytes()


def test_the_seed_is_too_long_to_guess_and_is_in_no_other_file(folder):
    prepare(folder)
    seed = int((folder / SEED).read_text())
    assert 80 < seed.bit_length() <= 128
    forms = [str(seed).encode(), f"{seed:x}".encode(), seed.to_bytes(16, "little"), seed.to_bytes(16, "big")]
    assert [name for name, raw in contents(folder).items() if raw and any(form in raw for form in forms)] == [SEED]


def test_preparing_again_changes_no_byte(folder):
    prepare(folder)
    before = contents(folder)
    assert prepare(folder) == []
    assert contents(folder) == before


@pytest.mark.parametrize("name", FILES)
def test_a_lost_file_is_made_again_from_the_seed(folder, name):
    prepare(folder)
    before = contents(folder)
    (folder / name).unlink()
    assert prepare(folder) == [name]
    assert contents(folder) == before


def test_deleting_the_seed_renews_every_file(folder):
    prepare(folder)
    (folder / SEED).unlink()
    assert prepare(folder) == [SEED, *FILES]


def test_two_at_once_prepare_it_once(folder):
    with ThreadPoolExecutor(2) as pool:
        assert sorted(pool.map(prepare, [folder, folder])) == [[], [SEED, *FILES]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_seed_saved_on_windows_gives_the_same_data(folder, encoding):
    prepare(folder)
    key = (folder / "evaluator/de_test.h5ad").read_bytes()
    (folder / SEED).write_text((folder / SEED).read_text(), encoding=encoding, newline="\r\n")
    (folder / "evaluator/de_test.h5ad").unlink()
    assert prepare(folder) == ["evaluator/de_test.h5ad"]
    assert (folder / "evaluator/de_test.h5ad").read_bytes() == key


@pytest.mark.parametrize("raw", [b"", b"-1", b"12 34", b"\xff\x00\xfe"])
def test_a_damaged_seed_is_reported_and_kept(folder, raw):
    (folder / "evaluator").mkdir()
    (folder / SEED).write_bytes(raw)
    before = contents(folder)
    with pytest.raises(BenchmarkError, match=r"seed\.txt must hold one whole number"):
        prepare(folder)
    assert contents(folder) == before


def test_a_file_in_the_way_is_named(folder):
    (folder / "data").write_text("")
    with pytest.raises(BenchmarkError, match=r"Cannot prepare .*File exists.*data"):
        prepare(folder)


def test_the_files_have_the_official_layout_and_hold_out_whole_compounds(folder):
    prepare(folder)
    train, truth = ad.read_h5ad(folder / "data/de_train.h5ad"), ad.read_h5ad(folder / "evaluator/de_test.h5ad")
    rows = pd.read_csv(folder / "data/id_map.csv")

    assert (train.shape, truth.shape) == ((360, 500), (120, 500))
    assert list(train.obs) == ["cell_type", "sm_name", "sm_lincs_id", "SMILES", "split", "control"]
    assert list(rows) == ["id", "sm_name", "cell_type"]
    assert rows[["sm_name", "cell_type"]].to_numpy().tolist() == truth.obs[["sm_name", "cell_type"]].to_numpy().tolist()
    assert set(rows["cell_type"]) == {"B cells", "Myeloid cells"}
    assert set(train.obs.loc[train.obs["sm_name"].isin(rows["sm_name"]), "cell_type"]) == {"NK cells", "T cells"}
    assert np.abs(train.layers["clipped_sign_log10_pval"]).max() == 4
    assert all(name.startswith("sim-") for name in [*train.var_names, *train.obs["sm_name"]])
