"""A simulated rowwise benchmark of six rows and five genes, and a script benchmark, small enough to reason about."""

import json
import pickle
import warnings
from dataclasses import dataclass
from pathlib import Path

import anndata
import numpy as np
import pandas as pd

from verifiers import scoring
from verifiers.benchmark.spec import load, parse

GENES = ["CD4", "CD8A", "IL7R", "LYZ", "MS4A1"]
CELLS = ["B cells", "Myeloid cells"] * 3
DRUGS = ["Aspirin", "Aspirin", "Béta, 2", "Béta, 2", "Caffeine", "Caffeine"]
TRAIN_CELLS = ["T cells", "T cells", "NK cells", "B cells"]
TRAIN_DRUGS = ["Aspirin", "Béta, 2", "Aspirin", "Digoxin"]
TRUTH, NOISE, TRAIN = (
    np.random.RandomState(seed).normal(size=(rows, 5)) for seed, rows in enumerate([6, 6, 4], start=1)
)
GUESS = TRUTH + 0.3 * NOISE
_SMALL = 2000
_written = {}

HEAD = 'slug = "tiny"\ntitle = "Tiny"\nsummary = "Simulated."\n'
ROWWISE = f"""{HEAD}
[job]
run = "python run.py"
outputs = ["prediction.h5ad"]

[verifier]
kind = "rowwise"
truth = "evaluator/truth.h5ad"
train = "data/train.h5ad"
rows = "data/id_map.csv"
layer = "effect"
context = "cell_type"
perturbation = "sm_name"
"""


def criterion(keys, name="Good", quantity="overall"):
    return f'\n[[criteria]]\nname = "{name}"\nquantity = "{quantity}"\n{keys}\n'


def spec_of(extra=""):
    return parse((ROWWISE + extra).encode())


def write_h5ad(path, values, **options):
    """anndata takes longer to write a small file than most tests take to use it, so each is written only once."""
    if values.size > _SMALL:
        return _write_h5ad(path, values, **options)
    if (key := pickle.dumps((values, options))) in _written:
        path.write_bytes(_written[key])
    else:
        _written[key] = _write_h5ad(path, values, **options).read_bytes()
    return path


def _write_h5ad(path, values, *, layer="prediction", obs=None, index=None, genes=GENES, **options):
    index = [str(name) for name in (range(values.shape[0]) if index is None else index)]
    matrix = {"X": values} if layer == "X" else {"layers": {layer: values}}
    with warnings.catch_warnings(action="ignore"):
        data = anndata.AnnData(obs=pd.DataFrame(obs, index=index), var=pd.DataFrame(index=genes), **matrix)
        data.write_h5ad(path, **options)
    return path


def with_a_zeroed_heap(path):
    """HDF5 goes through a heap's objects by their sizes, and so never gets past one of size 0."""
    content = bytearray(path.read_bytes())
    start = content.index(b"GCOL") + 16
    content[start : start + 16] = bytes(16)
    path.write_bytes(content)
    return path


def labels(order=range(6)):
    return {"cell_type": [CELLS[row] for row in order], "sm_name": [DRUGS[row] for row in order]}


@dataclass
class Benchmark:
    root: Path

    def __post_init__(self):
        self.folder, self.outputs, self.scratch = (self.root / name for name in ("benchmark", "outputs", "scratch"))
        self.prediction, self.key = self.outputs / "prediction.h5ad", self.folder / "evaluator/truth.h5ad"
        for path in (self.folder / "data", self.folder / "evaluator", self.outputs):
            path.mkdir(parents=True)
        (self.folder / "README.md").write_text("Simulated.\n")

    def configure(self, toml):
        (self.folder / "benchmark.toml").write_text(toml)
        return self

    def list_rows(self, ids=range(6), order=range(6)):
        pd.DataFrame({"id": list(ids), **labels(order)}).to_csv(self.folder / "data/id_map.csv", index=False)

    def train_on(self, values=TRAIN, **options):
        options = {"obs": {"cell_type": TRAIN_CELLS, "sm_name": TRAIN_DRUGS}} | options
        write_h5ad(self.folder / "data/train.h5ad", values, layer="effect", **options)

    def controls(self):
        return scoring.measure_controls(load(self.folder), self.folder)

    def score(self):
        return scoring.score(load(self.folder), self.folder, self.outputs, self.scratch, self.controls())

    def check(self, values=GUESS, **options):
        write_h5ad(self.prediction, values, **options)
        return self.score().check


def rowwise_benchmark(root, extra=""):
    benchmark = Benchmark(root).configure(ROWWISE + extra)
    benchmark.list_rows()
    benchmark.train_on()
    write_h5ad(benchmark.key, TRUTH, layer="effect", obs=labels())
    return benchmark


def script_benchmark(root, command, extra=""):
    job = '[job]\nrun = "true"\noutputs = ["answer.txt"]\n'
    benchmark = Benchmark(root)
    (benchmark.outputs / "answer.txt").write_text("42\n")
    return benchmark.configure(f'{HEAD}{job}[verifier]\nkind = "script"\ncommand = {json.dumps(command)}\n{extra}')
