"""A prediction in another format than the benchmark names."""

import pandas as pd
import pytest

from tests.support.html import text
from tests.verifiers.readers import test_vcc
from tests.verifiers.tiny import GENES, GUESS, rowwise_benchmark, with_a_zeroed_heap, write_h5ad

pytestmark = pytest.mark.verifier_process

CSV = pd.DataFrame(GUESS, columns=GENES).to_csv(index_label="id")


@pytest.fixture
def tiny(empty_site, tmp_path):
    tiny = rowwise_benchmark(tmp_path / "tiny")
    (tiny.folder / "starter").mkdir()
    (tiny.folder / "starter/run.py").write_text("import os; os.system('cp prediction.* $SHOAL_OUTPUT')")
    empty_site.publish(tiny.folder)
    return tiny


def test_a_csv_stands_for_the_named_h5ad_whether_a_job_or_an_upload_brings_it(empty_site, tiny):
    site = empty_site
    site.agent.push("both", {"prediction.csv": CSV, "prediction.tsv": CSV})
    site.checked("table", {"prediction.csv": CSV})

    check = site.agent.route("table")["check"]
    assert (list(check["outputs"]), check["score"]) == (["prediction.csv"], round(tiny.check().score, 3))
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


def test_a_vcc_file_is_unpacked_in_the_verifiers_sandbox(empty_site, tiny):
    site, content = empty_site, test_vcc.usual(write_h5ad(tiny.prediction, GUESS).read_bytes())
    site.checked("packed", {"prediction.vcc": content})
    check = site.agent.route("packed")["check"]
    assert (list(check["outputs"]), check["score"]) == (["prediction.vcc"], round(tiny.check().score, 3))


def test_a_prediction_that_hangs_its_reader_is_the_routes_fault(empty_site, tiny):
    site = empty_site
    site.checked("damaged", {"prediction.h5ad": with_a_zeroed_heap(write_h5ad(tiny.prediction, GUESS)).read_bytes()})
    check = site.agent.route("damaged")["check"]
    assert (check["verdict"], check["fault"]) == ("invalid", "route")
    assert "prediction.h5ad is damaged" in check["problems"][0]
