"""Peak memory and time of a fresh process that scores big sparse files, as the cells grow."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from tests.bench import cells, peers

PERTURBATIONS, SIZES, DENSITY = 2000, (50_000, 100_000, 200_000), 0.1
_AT_ONCE = 10_000


def write(path, size, seed):
    import anndata
    import numpy as np
    from scipy import sparse

    generator, effects = np.random.default_rng(seed), cells.effects(PERTURBATIONS).astype(np.float32)
    slots, blocks = generator.permutation(size) % (PERTURBATIONS + 1), []
    for start in range(0, size, _AT_ONCE):
        limits = DENSITY * effects[slots[start : start + _AT_ONCE]]
        block = sparse.csr_matrix(generator.random(limits.shape, dtype=np.float32) < limits, dtype=np.float32)
        block.data += generator.random(block.nnz, dtype=np.float32)
        blocks.append(block)
    data = anndata.AnnData(sparse.vstack(blocks))
    data.obs["condition"], data.obs["cell_type"] = cells.conditions(PERTURBATIONS)[slots], "simulated"
    data.var_names = [f"G{number}" for number in range(cells.GENES)]
    path.parent.mkdir(exist_ok=True)
    data.write_h5ad(path)


def peak_bytes():
    # On Linux, ru_maxrss starts from the peak of the parent, which has just held the cells.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure(folder):
    from verifiers.benchmark.spec import load
    from verifiers.kinds.cells.kind import Kind
    from verifiers.results.check import Controls

    spec, wall, cpu = load(folder), time.perf_counter(), time.process_time()
    check = Kind(spec, folder).score(folder / "outputs", folder, Controls()).check
    figures = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "peak": peak_bytes()}
    assert list(check.quantities) == cells.QUANTITIES
    assert check.quantities["rmse_rank_average"] < 0.5
    assert "replicate" in Kind(spec, folder).measure_controls().results
    return figures | {"with_baselines": peak_bytes()}


def main():
    print(f"A check from disk, {PERTURBATIONS:,} perturbations × {cells.GENES:,} genes, {DENSITY:.0%} of values stored")
    runs = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as scratch:
            (Path(scratch) / "benchmark.toml").write_text(cells.BENCHMARK)
            for seed, name in enumerate(("evaluator/truth.h5ad", "outputs/prediction.h5ad"), 1):
                write(Path(scratch) / name, size, seed)
            runs.append(run := peers.printed_by(sys.executable, "-m", __name__, scratch))
        print(
            f"  {size:>7,} cells in each file {run['wall']:6.2f} s wall {run['cpu']:6.2f} s CPU, "
            f"peak {run['peak'] / 1e6:.0f} MB ({run['with_baselines'] / 1e6:.0f} MB with baselines)",
            flush=True,
        )
    growth, limit = runs[-1]["cpu"] / runs[0]["cpu"], SIZES[-1] // SIZES[0]
    print(f"  {limit}× the cells take {growth:.1f}× the CPU time  (targets: at most {limit}×, and under 1,000 MB)")


if __name__ == "__main__":
    print(json.dumps(measure(Path(sys.argv[1]))))
