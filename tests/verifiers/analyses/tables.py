"""Small made-up tables in the format of Open Problems."""

import json

from verifiers.kinds.rowwise.settings import RESCALED

ERRORS = ("mean_rowwise_rmse", "mean_rowwise_mae")


def row(method, fit, error, dataset="one"):
    return {"dataset_id": dataset, "method_id": method, "metric_values": {"fit": fit, "error": error}}


def rowwise_row(method, fit, error, dataset="one"):
    values = {metric: error if metric in ERRORS else fit for metric in RESCALED}
    return row(method, fit, error, dataset) | {"metric_values": values}


RESULTS = [row("best", 1, 0), row("worst", 0, 2), row("model", 0.5, 0.5)]
ROWWISE_RESULTS = [rowwise_row("best", 1, 0), rowwise_row("worst", 0, 2), rowwise_row("model", 0.5, 0.5)]


def write_table(folder, results=RESULTS, **model):
    metrics = [{"metric_id": name, "maximize": name not in (*ERRORS, "error")} for name in results[0]["metric_values"]]
    methods = [{"method_id": name, "is_baseline": name != "other"} for name in ("best", "worst", "other")]
    methods.append({"method_id": "model", "is_baseline": False, "method_name": "A model", **model})
    folder.mkdir(exist_ok=True)
    for name, entries in (("results", results), ("metric_info", metrics), ("method_info", methods)):
        (folder / f"{name}.json").write_text(json.dumps(entries))
    return folder
