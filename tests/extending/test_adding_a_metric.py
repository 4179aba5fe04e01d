import re

import numpy as np
import pytest

from tests.extending.following import Reader
from tests.verifiers.tiny import GUESS, TRUTH, rowwise_benchmark

LOOK_UP = """
from verifiers.benchmark.registry import KINDS
from verifiers.metrics.quantities import label

cells = KINDS["cells"](kind="cells", truth="evaluator/a", perturbation="p", control="c", quantities=["medae_logfc"])
print(label("mean_rowwise_medae"), label("medae_logfc"), cells.direction("medae_logfc"), sep=", ")
"""


def test_the_manuals_metric_changes_one_file_and_is_scored_and_labelled(tmp_path):
    before = rowwise_benchmark(tmp_path).check()
    reader = Reader("adding-a-metric.md", tmp_path)
    reader.make_the_edits()
    assert list(reader.changed_source()) == ["verifiers/metrics/table.py"]

    checked, verified = reader.run_the_commands()
    assert "Ready: " in checked
    expected = {"overall": before.score, "mean_rowwise_medae": np.median(np.abs(TRUTH - GUESS), axis=1).mean()}
    shown = {name: float(re.search(rf"{name} +([\d.]+)", verified)[1]) for name in expected}
    assert shown == pytest.approx(expected, abs=1e-3)
    assert reader.python(LOOK_UP) == "Median error, Median error (log FC), lower\n"
