"""The linear and additive baselines and the replicate ceiling, as the controls of whole benchmarks."""

import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

from shoal.authoring.checking import folder_problems
from tests.verifiers.kinds import test_cells
from tests.verifiers.tiny import GENES, NOISE, ROWWISE, TRAIN, TRUTH, Benchmark, criterion, labels, write_h5ad
from verifiers import kinds, scoring
from verifiers.benchmark.folder import check_entries, scan
from verifiers.benchmark.spec import load
from verifiers.errors import BenchmarkError
from verifiers.kinds.profiles import linear

FIRST, SECOND = TRUTH + NOISE / 4, TRUTH - NOISE / 4
WITH_REPLICATES = ROWWISE + 'replicates = "evaluator/replicates.h5ad"\n'


def repeated(tiny, first=FIRST, second=SECOND, order=range(6), genes=slice(None), path="evaluator/replicates.h5ad"):
    layers = {"first": first, "second": second}
    anndata.AnnData(
        layers={name: values[list(order)][:, genes] for name, values in layers.items() if values is not None},
        obs=pd.DataFrame(labels(order)).rename(index=str),
        var=pd.DataFrame(index=GENES[genes]),
    ).write_h5ad(tiny.folder / path)
    return tiny.configure(WITH_REPLICATES)


def test_the_ceiling_scores_one_layer_against_the_other_and_is_no_rival(tiny):
    before = tiny.controls()
    controls = repeated(tiny, order=range(5, -1, -1), genes=slice(None, None, -1)).controls()
    ceiling = controls.results.pop("replicate")
    assert controls == before
    assert ceiling.rival is False
    assert ceiling.groups["cell_type"]["B cells"]["mean_rowwise_mae"] == pytest.approx(np.abs(NOISE[::2]).mean() / 2)


def test_the_audit_takes_a_metrics_dynamic_range_from_the_replicates(tiny):
    controls = repeated(tiny).controls()
    contrast = kinds.of(controls.in_force(load(tiny.folder)), tiny.folder).try_entries(controls).contrast
    means = [TRAIN[3], TRAIN.mean(axis=0)] * 3
    for found, values in zip(contrast, (SECOND, means), strict=True):
        assert found["mean_rowwise_mae"] == pytest.approx(np.abs(FIRST - values).mean(axis=1))


def test_the_open_ceiling_does_not_depend_on_the_sealed_rows(tiny):
    def ceilings(second):
        controls = repeated(tiny, second=second).configure(WITH_REPLICATES + "sealed = { share = 0.3 }").controls()
        return controls.results["replicate"], controls.sealed.results["replicate"]

    shown, sealed = ceilings(SECOND)
    graded = load(tiny.folder).verifier.graded(labels()["sm_name"])
    is_open = np.isin(labels()["sm_name"], list(graded))[:, None]
    after = ceilings(np.where(is_open, SECOND, -SECOND))
    assert (after[0] == shown, after[1] == sealed) == (True, False)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"second": FIRST}, "are the same"),
        ({"second": None}, "second"),
        ({"second": np.where(np.eye(6, 5), np.nan, SECOND)}, "5 missing or infinite values"),
        ({"order": range(5)}, "Caffeine"),
        ({"genes": slice(4)}, "MS4A1"),
    ],
)
def test_faulty_replicates_are_refused_with_the_cause(tiny, options, problem):
    with pytest.raises(BenchmarkError, match=problem) as raised:
        repeated(tiny, **options).controls()
    assert "replicates.h5ad" in str(raised.value)


def test_replicates_must_be_hidden_and_no_copy_may_be_public(tiny):
    with pytest.raises(BenchmarkError, match="evaluator/"):
        load(tiny.configure(WITH_REPLICATES.replace("evaluator/rep", "data/rep")).folder)
    spec = load(repeated(tiny).folder)
    shutil.copy(tiny.folder / "evaluator/replicates.h5ad", tiny.folder / "data/extra.h5ad")
    with pytest.raises(BenchmarkError, match=r"is a copy of the answer key evaluator/replicates\.h5ad"):
        check_entries(spec, scan(tiny.folder))
    repeated(tiny, order=range(5, -1, -1), path="data/extra.h5ad")
    with pytest.raises(BenchmarkError, match=r"extra\.h5ad is public, and has values for 6 hidden conditions"):
        folder_problems.refuse(spec, tiny.folder, scan(tiny.folder), tiny.controls())


@pytest.mark.parametrize(("bound", "names"), [("0.5", set()), ('"controls"', {"linear"})])
def test_for_verdicts_the_linear_baseline_is_fitted_only_if_it_is_a_bound(tiny, bound, names):
    repeated(tiny).configure(WITH_REPLICATES + criterion(f"above = {bound}"))
    controls = scoring.measure_controls(load(tiny.folder), tiny.folder, for_verdicts=True)
    assert {"linear", "replicate"}.intersection(controls.results) == names


NAMES = [f"g{number}" for number in range(30)]
EFFECTS = np.random.default_rng(0).uniform(0, 1, size=(16, 30))
TRAINED, HIDDEN = NAMES[:14], NAMES[14:16]
SCORED = [place for place, name in enumerate(NAMES) if name not in HIDDEN]


def screen(benchmark, kind, trained, hidden, train, truth, extra=""):
    """One row for each condition. For cells, a control row of zeros follows."""
    pd.DataFrame({"guide": hidden}).to_csv(benchmark.folder / "data/rows.csv", index=False)
    for path, names, values in (("data/train.h5ad", trained, train), ("evaluator/truth.h5ad", hidden, truth)):
        if kind == "cells":
            names, values = [*names, "NT"], np.vstack([values, np.zeros(30)]) + 5
        write_h5ad(benchmark.folder / path, values, layer="X", obs={"guide": names}, genes=NAMES)
    own = {
        "rowwise": 'layer = "X"\nscore = "mean_rowwise_rmse"',
        "cells": 'control = "NT"\nscore = "rmse_average"\nquantities = ["rmse_average"]',
    }
    head = test_cells.CELLS.partition("kind =")[0]
    return benchmark.configure(
        f'{head}kind = "{kind}"\n{own[kind]}\nbetter = "lower"\nperturbation = "guide"\ncombinations = "+"\n'
        f'truth = "evaluator/truth.h5ad"\ntrain = "data/train.h5ad"\nrows = "data/rows.csv"\n{extra}'
    ).controls()


@pytest.mark.parametrize("kind", ["rowwise", "cells"])
def test_the_linear_baseline_describes_perturbations_by_targets_that_are_not_scored(tmp_path, kind):
    benchmark, guides = Benchmark(tmp_path), [f"sg-{name}" for name in NAMES[:16]]
    pd.DataFrame({"perturbation": guides, "gene": NAMES[:16]}).to_csv(benchmark.folder / "data/aims.csv", index=False)
    controls = screen(
        benchmark, kind, guides[:14], guides[14:], EFFECTS[:14], EFFECTS[14:], 'targets = "data/aims.csv"'
    )
    effects = {(name,): effect for name, effect in zip(TRAINED, EFFECTS, strict=False)}
    errors = (linear.predict(effects, NAMES, [(name,) for name in HIDDEN]).effects - EFFECTS[14:])[:, SCORED]
    result = controls.results["linear"]
    assert (result.score, result.rival) == (pytest.approx(np.sqrt((errors**2).mean(axis=1)).mean()), True)
    assert result.note.endswith("using the target genes.")


@pytest.mark.parametrize("kind", ["rowwise", "cells"])
def test_the_additive_baseline_is_a_rival_for_combinations(tmp_path, kind):
    truth = EFFECTS[[0, 1]] + EFFECTS[[2, 3]] + 0.25
    result = screen(Benchmark(tmp_path), kind, list("abcd"), ["c+a", "b+d"], EFFECTS[:4], truth).results["additive"]
    assert (result.score, result.rival) == (pytest.approx(0.25), True)
