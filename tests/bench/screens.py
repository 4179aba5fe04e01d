"""Simulated screens of raw counts, of any size, written a condition at a time."""

import h5py
import numpy as np
import pandas as pd
from anndata.io import write_elem
from scipy import sparse

from tests.verifiers.kinds.counts.screen import COUNTS, PINNED

CONTROL = "non-targeting"


def write_screen(path, *, perturbations, cells, genes, controls, strength=1.0, seed=0, depth=20_000):
    """Each knock-down lowers its gene and moves a twentieth of the others. `strength` scales those effects."""
    world, noise = np.random.default_rng(0), np.random.default_rng(seed)
    names = [f"G{number}" for number in range(genes)]
    # As in a deep screen of 18,533 genes, of which a cell shows about a third.
    means = world.lognormal(0, 2.2, genes)
    means *= depth * genes / 18_533 / means.sum()
    targets = np.argsort(-means)[50 : 50 + perturbations]
    shared = world.normal(0, 0.05, genes)
    conditions = [(CONTROL, min(400, controls - start), means) for start in range(0, controls, 400)]
    for target in targets:
        effect = shared + world.normal(0, 0.5, genes) * (world.random(genes) < 0.05)
        effect[target] = -2
        conditions.append((names[target], cells, means * np.exp(strength * effect)))
    with h5py.File(path, "w") as file:
        matrix, pointers = file.create_group("X"), [np.zeros(1, dtype=np.int64)]
        arrays = {
            name: matrix.create_dataset(name, (0,), dtype, maxshape=(None,), chunks=(1 << 18,))
            for name, dtype in (("data", np.float32), ("indices", np.int32))
        }
        for _, count, own in conditions:
            drawn = sparse.csr_array(noise.poisson(noise.lognormal(0, 0.3, (count, 1)) * own))
            for name, array in arrays.items():
                array.resize(len(array) + drawn.nnz, axis=0)
                array[-drawn.nnz :] = getattr(drawn, name).astype(array.dtype)
            pointers.append(pointers[-1][-1] + drawn.indptr[1:])
        matrix["indptr"] = np.concatenate(pointers)
        labels = pd.Categorical([label for label, count, _ in conditions for _ in range(count)])
        matrix.attrs.update({"encoding-type": "csr_matrix", "encoding-version": "0.1.0", "shape": (len(labels), genes)})
        file.attrs.update({"encoding-type": "anndata", "encoding-version": "0.1.0"})
        write_elem(file, "obs", pd.DataFrame({"target_gene": labels}).rename(index=str))
        write_elem(file, "var", pd.DataFrame(index=names))


def write_benchmark(folder, *, controls, **size):
    """With pinned bounds, and a prediction in outputs/ that has most of each effect."""
    for name in ("evaluator", "outputs"):
        (folder / name).mkdir(parents=True)
    write_screen(folder / "evaluator/truth.h5ad", controls=controls, **size)
    write_screen(folder / "outputs/prediction.h5ad", controls=size["cells"], strength=0.7, seed=1, **size)
    table = COUNTS.replace('covariates = ["line"]', "sealed = false").replace('"guide"', '"target_gene"')
    (folder / "benchmark.toml").write_text(table.replace('"NT"', f'"{CONTROL}"') + PINNED)
    (folder / "README.md").write_text("Simulated.\n")
