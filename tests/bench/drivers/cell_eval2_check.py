"""Run by cell-eval2's own Python: one check with the key's side cached, timed after imports and compilation."""

import dataclasses
import json
import sys
import time

import cell_eval2
from cell_eval2.config import EvalConfig

key, prediction, cache = sys.argv[1:]
config = dataclasses.replace(EvalConfig.from_preset("vcc2026"), pert_col="target_gene", cache_real=cache)
cell_eval2.compute_metrics(prediction, key, config=config)
wall, cpu = time.perf_counter(), time.process_time()
cell_eval2.compute_metrics(prediction, key, config=config)
print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))
