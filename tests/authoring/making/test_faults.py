import anndata as ad
import numpy as np
import pandas as pd
import pytest

from shoal.authoring.checking import folder_problems, folder_warnings
from tests.authoring.making.lab import logs, made_folder
from verifiers import scoring
from verifiers.benchmark import spec
from verifiers.benchmark.folder import scan
from verifiers.errors import BenchmarkError

LABELS = ["control", *(f"gene{number}" for number in range(17))]


def warnings_of(folder):
    loaded = spec.load(folder)
    controls = scoring.measure_controls(loaded, folder)
    folder_problems.refuse(loaded, folder, scan(folder), controls)
    return folder_warnings.of_scoring(loaded, folder, controls)


def change(path, convert):
    data = ad.read_h5ad(path)
    values = data.layers.get("effect", data.X)
    values[:] = convert(values)
    data.write_h5ad(path)


@pytest.mark.parametrize("path", ["evaluator/test.h5ad", "data/train.h5ad"])
@pytest.mark.parametrize(
    ("convert", "problem"),
    [
        (lambda x: np.expm1(x).round(), "like raw counts"),
        (lambda x: 5 * np.expm1(x), "too large to be logarithms"),
        (lambda x: np.r_[np.expm1(x[:3]).round(), x[3:]], "in some cells only"),
    ],
)
def test_cells_with_no_logarithm_are_not_ready(tmp_path, path, convert, problem):
    folder = made_folder(logs(LABELS), tmp_path)
    assert warnings_of(folder) == []
    change(folder / path, convert)
    with pytest.raises(BenchmarkError, match=f"{path} .*{problem}"):
        warnings_of(folder)


def test_expression_in_a_rowwise_key_is_not_ready(tmp_path):
    data = logs(LABELS, cells=1)
    folder = made_folder(data, tmp_path, kind="rowwise")
    assert warnings_of(folder) == []
    change(folder / "evaluator/test.h5ad", lambda effects: effects + data.X[0])
    with pytest.raises(BenchmarkError, match="look like expression"):
        warnings_of(folder)


@pytest.mark.parametrize("kind", ["cells", "rowwise"])
def test_two_of_many_perturbations_are_too_few(tmp_path, kind):
    with pytest.raises(BenchmarkError, match="grades only 2 perturbations"):
        warnings_of(made_folder(logs(LABELS), tmp_path, kind=kind, fraction=0.1))


def test_an_experiment_with_one_stimulus_is_ready_with_no_interval(tmp_path):
    data = logs(["control", "stim"] * 4, cell_type=np.repeat(list("abcd"), 20))
    (warning,) = warnings_of(made_folder(data, tmp_path, test_in=["a", "b"]))
    assert "scores have no interval" in warning


def test_a_public_example_of_the_format_is_no_leak_and_public_measurements_are(tmp_path):
    data = logs(LABELS)
    folder = made_folder(data, tmp_path)
    example = pd.read_csv(folder / "data/rows.csv").assign(**dict(zip(data.var_names, data.X[0], strict=True)))
    example.to_csv(folder / "data/example.csv", index=False)
    assert warnings_of(folder) == []
    ad.AnnData(obs=data.obs, var=data.var, layers={"old": data.X}).write_h5ad(folder / "starter/all.h5ad")
    with pytest.raises(BenchmarkError, match=r"starter/all\.h5ad is public, and has values for 5 hidden conditions"):
        warnings_of(folder)


def test_a_folder_that_scores_as_perturbench_does_is_told_what_that_allows(tmp_path):
    toml = made_folder(logs(LABELS), tmp_path) / "benchmark.toml"
    toml.write_text(toml.read_text().replace("\norigin", "\n# origin").replace("\ntargets", "\n# targets"))
    assert ["Set verifier.targets" in each for each in warnings_of(toml.parent)] == [True, False]
