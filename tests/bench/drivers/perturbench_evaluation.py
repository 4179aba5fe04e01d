"""Times a PerturBench checkout's Evaluation, in the peer's own Python. Arguments: the checkout, and the cells."""

import json
import sys
import time

import anndata
import numpy as np

sys.path.insert(0, f"{sys.argv[1]}/src")
from perturbench.analysis.benchmarks.evaluation import Evaluation

saved = np.load(sys.argv[2])
truth, prediction = (anndata.AnnData(saved[name], {"condition": saved["labels"]}) for name in ("truth", "prediction"))
for cells in (truth, prediction):
    cells.obs["cell_type"] = "simulated"
    cells.strings_to_categoricals()

wall, cpu, values = time.perf_counter(), time.process_time(), {}
evaluation = Evaluation({"model": prediction}, truth, "condition", ctrl="control", cov_cols=["cell_type"])
for metric, aggregation in (("rmse", "average"), ("cosine", "logfc")):
    evaluation.aggregate(aggregation)
    evaluation.evaluate(aggregation, metric)
    evaluation.evaluate_pairwise(aggregation, metric)
    evaluation.evaluate_rank(aggregation, metric)
    values[f"{metric}_{aggregation}"] = float(evaluation.evals[aggregation][metric]["metric"].mean())
    values[f"{metric}_rank_{aggregation}"] = float(evaluation.rank_evals[aggregation][metric]["rank"].mean())
print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "values": values}))
