"""`shoal vcc`, on simulated counts."""

import io
import json
import tarfile
from pathlib import Path

import anndata as ad
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from verifiers.readers import h5ad_values
from verifiers.readers.vcc import zstd

GENES = ["KLF1", "GATA1", "CD4", "LYZ"]
LABELS = [(line, name) for line in "AB" for name in ("ctrl", "KLF1", "GATA1") for _ in range(2)]


def cells():
    obs = pd.DataFrame(LABELS, columns=["cell_line", "condition"]).rename(index=str)
    counts = np.random.default_rng(0).poisson(2, (len(obs), 4)).astype(float)
    return ad.AnnData(counts, obs=obs, var=pd.DataFrame(index=GENES))


@pytest.fixture
def pack(cli):
    Path("bundle").mkdir()
    Path("bundle/gene_names.csv").write_text("\n".join(["gene_name", *reversed(GENES), ""]))
    Path("bundle/pert_counts.csv").write_text("target_gene,n_cells\nKLF1,2\nGATA1,2\n")
    Path("bundle/manifest.json").write_text('{"contexts": ["A", "B"], "panel_id": "p1"}')

    def pack(data, *options, status=0):
        if data is not None:
            data.copy().write_h5ad("p")
        return cli.json("vcc", "p", "--bundle", "bundle", *options, status=status)

    return pack


def opened():
    with tarfile.open("prediction.vcc") as archive:
        assert archive.getnames() == ["meta.json", "pred.h5ad.zst"]
        meta, content = (archive.extractfile(name).read() for name in archive.getnames())
    with h5py.File(io.BytesIO(zstd.decompress(content))) as file:
        return json.loads(meta), ad.io.read_elem(file)


@pytest.mark.parametrize("form", ["dense", "csr", "csc", "csv"])
def test_a_prediction_gets_the_challenges_columns_and_order_of_genes(pack, form, monkeypatch):
    monkeypatch.setattr(h5ad_values, "BLOCK_VALUES", 3)
    monkeypatch.setattr(h5ad_values, "DENSE_VALUES", 3)
    data = cells()
    if form == "csv":
        data.obs.join(data.to_df()).to_csv("p", index=False)
    elif form != "dense":
        data.X = sparse.csr_matrix(data.X).asformat(form)
    notes = pack(None if form == "csv" else data)["notes"]

    (meta, packed), wanted = opened(), cells()[cells().obs["condition"] != "ctrl", ::-1]
    assert (packed.X.toarray() == wanted.X).all()
    assert list(packed.var_names) == GENES[::-1]
    assert packed.obs[["context", "target_gene"]].to_numpy().tolist() == wanted.obs.to_numpy().tolist()
    stored = np.count_nonzero(wanted.X)
    assert meta == {"schema": 1, "nnz": stored, "n_obs": 8, "n_vars": 4, "contexts": ["A", "B"], "panel_id": "p1"}
    assert notes[-1] == "Left out 4 control cells ('ctrl'), since the Challenge uses its own."


def with_value(value, rows=slice(2, 3)):
    data = cells()
    data.X[rows] = value
    return data


@pytest.mark.parametrize(
    ("cause", "data"),
    [
        ("has a fraction (0.5, in a cell of 'KLF1')", lambda: with_value(0.5)),
        ("has a negative value (-1,", lambda: with_value(-1)),
        ("has a missing or infinite value", lambda: with_value(np.nan)),
        ("a cell of 'KLF1' with 1,000,004 counts", lambda: with_value(250_001)),
        ("only zeros for 'KLF1'", lambda: with_value(0, [2, 3, 8, 9])),
        ("lacks 1 of the 4 genes. Missing: 'LYZ'", lambda: cells()[:, :3]),
        ("wants the contexts 'A' and 'B' in one file, and the prediction has 'A'", lambda: cells()[:6]),
        ("lacks 1 condition: 'GATA1' in 'B'", lambda: cells()[:10]),
        ("'GATA1' in 'B' has 1, not 2", lambda: cells()[:11]),
    ],
)
def test_what_the_challenge_would_refuse_is_not_written(pack, cause, data):
    assert cause in pack(data(), status=3)["problems"][0]
    assert sorted(path.name for path in Path().iterdir()) == ["bundle", "p"]


def test_columns_and_controls_that_are_not_plain_must_be_named(pack):
    data = cells()
    data.obs["guide"] = data.obs["condition"].replace("ctrl", "safe")
    assert "Pass --perturbation. Candidates: 'condition' and 'guide'." in pack(data, status=3)["problems"][0]
    assert "does not list 2 conditions: 'safe'" in pack(None, "--perturbation", "guide", status=3)["problems"][0]
    assert pack(None, "--perturbation", "guide", "--control", "safe")["cells"] == 8
    assert pack(None, status=4)["code"] == "exists"


def test_a_routes_outputs_are_fetched_and_packed(site, cli):
    site.checked("counts", {"a.txt": "target_gene,CD4,LYZ\nKLF1,1,0\nGATA1,2,3\n"})
    number = site.agent.route("counts")["number"]
    cli("vcc", "--route", number, "--benchmark", f"{site.url}/b/sums/", "--no-bundle")
    assert opened()[1].X.toarray().tolist() == [[1, 0], [2, 3]]
    assert [path.name for path in Path().iterdir()] == ["prediction.vcc"]
