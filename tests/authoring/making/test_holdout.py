import anndata as ad
import pandas as pd
import pytest

from shoal.authoring.making import holdout
from shoal.authoring.making.choices import Choices, Task
from shoal.authoring.making.writing import make
from tests.authoring.making.lab import saved, screen
from tests.reference import reference
from verifiers import scoring
from verifiers.benchmark import spec
from verifiers.output_format import Layout


def held_out(public, folder):
    layout = Layout.of(spec.load(public))
    return holdout.build(holdout.settings_of(layout), layout.outputs, public, folder, seed=0)


@pytest.mark.parametrize("task", Task)
def test_a_holdout_poses_the_task_of_its_benchmark(tmp_path, task):
    make(saved(screen(), tmp_path), tmp_path / "real", Choices(split=task, normalise=True))
    (tmp_path / "real/evaluator/test.h5ad").unlink()
    made = held_out(tmp_path / "real", tmp_path / "small")
    assert made.task is task
    real, train, truth = (
        ad.read_h5ad(tmp_path / path).obs
        for path in ("real/data/train.h5ad", "small/data/train.h5ad", "small/evaluator/holdout.h5ad")
    )
    assert sorted([*train.index, *truth.index]) == sorted(real.index)
    assert set(train.itertuples(index=False)).isdisjoint(made.conditions)
    assert "no_change" in scoring.measure_controls(made.spec, tmp_path / "small").results


def test_a_holdout_of_op3_hides_compounds_in_the_tested_cell_types(tmp_path):
    made = held_out(reference("benchmarks/op3-pbmc"), tmp_path)
    rows, train = pd.read_csv(tmp_path / "data/id_map.csv"), ad.read_h5ad(tmp_path / "data/de_train.h5ad").obs
    assert list(rows) == ["id", "sm_name", "cell_type"]
    assert set(rows["cell_type"]) == {"B cells", "Myeloid cells"}
    assert set(train[train["sm_name"].isin(rows["sm_name"])]["cell_type"]) == {"NK cells", "T cells"}
    assert (tmp_path / "data/compounds.csv").is_file()
    assert scoring.measure_controls(made.spec, tmp_path).results["ground_truth"].score == pytest.approx(1)
