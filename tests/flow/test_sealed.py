import re
import shutil
from pathlib import Path

import numpy as np

from tests.support import race
from tests.support.html import text
from tests.support.race import ROWS, SIGNAL, TRUTH
from verifiers.benchmark.sealing import Sealed
from verifiers.metrics.table import rmse

SEALED = "sealed = { share = 0.4 }"
IS_OPEN = ROWS["sm_name"].isin(Sealed(share=0.4).graded(ROWS["sm_name"])).to_numpy()


def test_changing_only_the_sealed_part_of_the_key_changes_no_public_number(empty_site):
    def public():
        answers = [
            site.visitor.request("GET", path).text
            for path in ("leaderboard/", "routes/", "main/", "compare/?a=1", "briefing/")
        ]
        varying = r'"(id|check|version|cursor|digest|url|created_at)": ?("[^"]*"|\d+)'
        varying += r'|"(confirmation|confirmation_note|problem)": ?("[^"]*"|null)|"lead":{[^}]*}'
        return [re.sub(varying, "", answer) for answer in answers]

    site = race.publish(empty_site, verifier=SEALED)
    site.checked("good", race.route(SIGNAL))
    before = public()
    race.publish(site, verifier=SEALED, truth=np.where(IS_OPEN[:, None], TRUTH, -50 * TRUTH))
    assert site.visitor.route("good")["check"]["verifier"]["version"] == 2
    assert public() == before
    assert site.admin.request("GET", "sealed/").status_code == 409
    hidden = site.admin.get(f"checks/{site.admin.route('good')['check']['id']}/hidden/")
    assert set(hidden["units"]["perturbations"]) == set(ROWS["sm_name"][IS_OPEN])

    site.checked(
        "open-only",
        {
            "guess.csv": "".join(
                race.route(SIGNAL)["guess.csv"].splitlines(True)[n] for n in [0, *np.flatnonzero(IS_OPEN) + 1]
            )
        },
    )
    assert site.visitor.route("open-only")["check"]["verdict"] == "invalid"


def test_the_sealed_page_says_whose_outputs_were_uploaded(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    head = site.agent.push("elsewhere", {"run.sh": "false"}).head
    digest = site.agent.upload(race.route(SIGNAL)["guess.csv"].encode())
    assert site.agent.post(
        "routes/1/outputs/", head=head, files=[{"name": "prediction.csv", "digest": digest}]
    ).is_success
    site.work()
    site.admin.post("close/")
    final = site.visitor.get("sealed/")
    assert [row["name"] for row in final["results"] if row["uploaded"]] == ["elsewhere"]
    assert "The outputs of elsewhere were uploaded, not reproduced." in final["summary"]
    assert "elsewhere Uploaded, not reproduced" in text(site.visitor.page("sealed/"))


def test_a_benchmark_that_closes_without_its_data_has_nothing_to_reveal(empty_site):
    practice = Path(__file__).parents[2] / "benchmarks/perturbation-practice"
    empty_site.publish(shutil.copytree(practice, empty_site.folder / "bare", ignore=shutil.ignore_patterns("*.h5ad")))
    empty_site.admin.post("close/")
    assert "Nothing has a score on the sealed part." in empty_site.visitor.page("sealed/")


def test_greedy_tweaks_raise_the_open_score_alone_and_closing_shows_it(empty_site):
    generator, best, kept = np.random.default_rng(0), SIGNAL, []
    for _ in range(500):
        tweaked = best + generator.normal(scale=0.03, size=SIGNAL.shape[1])
        if rmse(TRUTH, tweaked)[IS_OPEN].mean() < rmse(TRUTH, best)[IS_OPEN].mean():
            kept.append(best := tweaked)
    site = race.publish(empty_site, verifier=SEALED, start=SIGNAL)
    for number, values in enumerate([kept[len(kept) // 8], kept[len(kept) // 3], best]):
        site.checked(f"tweak-{number}", race.route(values))
    assert "nobody sees them" in site.admin.logged_in().page("sealed/")

    site.admin.post("close/")
    final = site.visitor.get("sealed/")
    first, *_, last = final["records"]
    assert (first["name"], last["name"]) == ("main", "tweak-2")
    assert last["open_score"] < first["open_score"]
    assert first["sealed_score"] < last["sealed_score"]
    assert np.isclose(last["sealed_score"], rmse(TRUTH, best)[~IS_OPEN].mean())
    ranks = {row["name"]: (row["open_rank"], row["sealed_rank"]) for row in final["results"] if row["kind"] == "route"}
    assert (ranks["tweak-2"], ranks["tweak-0"]) == ((1, 3), (3, 1))
    assert "Most of that progress was fitted to the open part." in text(site.visitor.page("sealed/"))

    site.admin.post("reopen/")
    assert "its sealed scores were public" in site.visitor.page("sealed/")
    race.publish(site, verifier="sealed = { share = 0.3 }", start=SIGNAL)
    assert "its sealed scores were public" in site.visitor.page("sealed/")
