"""A prediction in another format than the benchmark names."""

import pandas as pd
import pytest

from tests.support.html import text
from tests.verifiers.tiny import GENES, GUESS, rowwise_benchmark

pytestmark = pytest.mark.verifier_process

CSV = pd.DataFrame(GUESS, columns=GENES).to_csv(index_label="id")


def test_a_csv_stands_for_the_named_h5ad_whether_a_job_or_an_upload_brings_it(empty_site, tmp_path):
    site, tiny = empty_site, rowwise_benchmark(tmp_path / "tiny")
    (tiny.folder / "starter").mkdir()
    (tiny.folder / "starter/run.py").write_text("import os; os.system('cp prediction.* $SHOAL_OUTPUT')")
    site.publish(tiny.folder)
    site.agent.push("both", {"prediction.csv": CSV, "prediction.tsv": CSV})
    site.checked("table", {"prediction.csv": CSV})

    check = site.agent.route("table")["check"]
    assert (list(check["outputs"]), check["score"]) == (["prediction.csv"], pytest.approx(tiny.check().score))
    assert site.agent.route("both")["check"]["problems"] == [
        "prediction.csv and prediction.tsv could each stand for prediction.h5ad. Leave one."
    ]
    assert "The answer key itself" in text(site.visitor.page("leaderboard/"))

    site.agent.push("elsewhere", {"notes.md": "Computed elsewhere."})
    route, digest = site.agent.route("elsewhere"), site.agent.upload(CSV.encode())
    for name, status in {"other.csv": 400, "prediction.csv": 201}.items():
        files = [{"name": name, "digest": digest}]
        assert (
            site.agent.post(f"routes/{route['number']}/outputs/", head=route["head"], files=files).status_code == status
        )
    site.work()
    assert site.agent.route("elsewhere")["check"]["score"] == check["score"]
