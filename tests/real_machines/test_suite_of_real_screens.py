"""Three real screens become a suite by the documented commands."""

import json

from tests.reference import reference
from tests.support.users import until

SCREENS = {
    "drugs": ("benchmarks/op3-pbmc/data/de_train.h5ad", "--layer", "centered_log1p_mean", "--split", "transfer"),
    "norman": ("data/norman2019/norman2019.h5ad", "--split", "combinations"),
    "crispr": ("data/cells-devel/cells.h5ad", "--pseudobulk", "--split", "perturbations"),
}
BLEND = """
import numpy as np
from methods.files import load
from methods.perturbations import parts
from methods.task import WANTED

task = load()
mean, names = task.means_by(lambda label: label[:-1]), {label: set(parts(label[-1], "+")) for label in task.effects}


def predicted(label):
    related = [each for each in task.effects if names[each] & set(parts(label[-1], "+"))]
    return np.mean([task.effects[each] for each in related], axis=0) if related else mean(label)


task.write(np.array([predicted(label) for label in WANTED]))
"""


def test_a_method_that_is_pushed_once_stands_beside_the_baselines_on_three_screens(shoal):
    admin = shoal.start().add_user("admin", "norman", "--admin")
    site = {"SHOAL_URL": shoal.url, "SHOAL_TOKEN": admin.token}
    for slug, (file, *options) in SCREENS.items():
        shoal.run("benchmark", "new", reference(file), shoal.folder / slug, *options)
        shoal.publish(shoal.folder / slug, admin)
    shoal.run("suite", "new", "screens", "norman", "drugs", "crispr", **site)
    admin.push("blend", {"methods/blend/run.py": BLEND, "methods/blend/shoal.toml": ""})

    def is_quiet():
        jobs = [job for slug in SCREENS for job in admin.get(f"/api/v1/benchmarks/{slug}/jobs/")["results"]]
        return not any(job["state"] in ("queued", "running") for job in jobs)

    def complete():
        rows = admin.get("/api/v1/suites/screens/")["rows"]
        return {row["name"] for row in rows if row["mean_rescaled"] is not None}

    until(lambda: {"blend", "zeros", "linear", "additive", "mean_outcome"} <= complete() and is_quiet(), 900)
    print(shoal.run("suite", "show", "screens", **site).stdout)
    rows = {
        row["name"]: row for row in json.loads(shoal.run("suite", "show", "screens", "--json", **site).stdout)["rows"]
    }
    assert rows["blend"]["mean_rank"] < rows["zeros"]["mean_rank"]
    assert all(row["low"] <= row["mean_rank"] <= row["high"] for row in rows.values())
