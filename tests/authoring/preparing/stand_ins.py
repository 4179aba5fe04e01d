"""Copies of the shipped benchmarks, and generated files that stand in for the official download."""

import re
import shutil
from pathlib import Path

import anndata as ad
import numpy as np

from shoal.authoring.preparing.perturbation import LAYER, generate

SHIPPED = Path(__file__).parents[3] / "benchmarks"
FILES = ["data/de_train.h5ad", "data/id_map.csv", "evaluator/de_test.h5ad"]


def unprepared(slug, parent):
    """A copy of a shipped benchmark as a fresh clone has it."""
    prepared = shutil.ignore_patterns("data", "evaluator", ".preparing", "calibration.json")
    folder = Path(shutil.copytree(SHIPPED / slug, parent / slug, ignore=prepared))
    if (arms := SHIPPED / slug / "evaluator/arms").exists():
        shutil.copytree(arms, folder / "evaluator/arms")
    return folder


def stand_ins(folder, seed=0):
    """A flat folder of the three files."""
    folder.mkdir(exist_ok=True)
    generate(seed, train=folder / "de_train.h5ad", id_map=folder / "id_map.csv", truth=folder / "de_test.h5ad")
    return folder


def zeros_figures(source):
    """The RMSE and MAE of predicting nothing, computed without the verifier."""
    truth = ad.read_h5ad(source / "de_test.h5ad").layers[LAYER].astype(float)
    return float(np.sqrt((truth**2).mean(axis=1)).mean()), float(np.abs(truth).mean())


def official_expecting(source, parent, url):
    """The official benchmark, changed to download from `url` and to expect the figures of the files in `source`."""
    folder = unprepared("perturbation-prediction", parent)
    rmse, mae = zeros_figures(source)
    set_key(folder, "url", f'"{url}"')
    set_key(folder, "expect", f"{{ zeros = {{ mean_rowwise_rmse = {rmse:.4f}, mean_rowwise_mae = {mae:.4f} }} }}")
    return folder


def set_key(folder, key, value):
    """Change the first `key` of benchmark.toml."""
    path = folder / "benchmark.toml"
    text, changed = re.subn(rf"^{key} = .*", f"{key} = {value}", path.read_text("utf-8"), count=1, flags=re.MULTILINE)
    assert changed
    path.write_text(text, "utf-8")


def contents(folder):
    """Everything under `folder`: a file's bytes, or None for a folder."""
    return {str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
