"""The sealed part's answers, through the site."""

import shutil

import anndata
import numpy as np
import pandas as pd
import pytest

from shoal.apps.confirmations.budgets import budget_of
from shoal.apps.confirmations.models import Claim, Confirmation
from shoal.apps.jobs.models import Job
from shoal.apps.routes.models import Route
from shoal.core.paths import BUNDLE
from shoal.flow import work
from tests.reference import reference
from tests.support import race
from tests.support.html import text
from tests.support.race import LUCK, ROWS, SIGNAL, TRUTH
from verifiers.benchmark.sealing import Sealed
from verifiers.confirmation.budget import FRESH

SEALED = "sealed = { share = 0.5 }"
IS_OPEN = ROWS["sm_name"].isin(Sealed(share=0.5).graded(ROWS["sm_name"])).to_numpy()[:, None]
START = 0.2 * SIGNAL
# It adds its seed to the first gene, at a size that changes the outputs and hardly the score.
SEEDED = """awk -F, -v OFS=, 'NR > 1 { $2 += ENVIRON["SHOAL_SEED"] % 99991 / 1e6 } 1' guess.csv \\
    > "$SHOAL_OUTPUT/prediction.csv"
"""


def fitted(base=START, share=0.3):
    return base + share * (TRUTH - base) * IS_OPEN


def answers(site):
    return {each["branch"]: each["confirmation"] for each in site.visitor.get("routes/")["results"]}


def adopted(site):
    return sorted(each["branch"] for each in site.visitor.get("adoptions/")["results"])


def reseeded(branch):
    return [len(job.seeds) for job in Job.objects.filter(origin="reseeded", route__branch=branch).order_by("id")]


def test_only_a_gain_that_holds_on_the_sealed_part_is_adopted_by_the_server(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true", SEALED)
    for branch, values in {"fitted": fitted(), "worse": 0 * SIGNAL, "real": 0.5 * SIGNAL}.items():
        site.checked(branch, race.route(values))
    assert answers(site) == {"fitted": "not_confirmed", "worse": None, "real": "confirmed"}
    assert adopted(site) == ["real"]
    assert site.visitor.route("fitted")["check"]["score"] < site.visitor.route("real")["check"]["score"]
    said = [event["data"]["confirmation"] for event in site.visitor.events("confirmation.finished")]
    assert said == ["not_confirmed", "confirmed"]
    assert (reseeded("real"), reseeded("worse"), reseeded("main")) == ([1], [], [1])


def test_nothing_is_adopted_by_the_server_where_nothing_is_sealed(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true", "sealed = false")
    site.checked("real", race.route(SIGNAL))
    assert (answers(site), adopted(site)) == ({"real": None}, [])
    assert site.admin.adopt("real").status_code == 201


def test_the_lead_is_held_against_the_best_confirmed_route(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    routes = {"good": 0.5 * SIGNAL, "fitted": fitted(0.5 * SIGNAL, 0.1), "fair": 0.4 * SIGNAL, "best": SIGNAL}
    for branch, values in routes.items():
        site.checked(branch, race.route(values))
    assert answers(site) == {"good": "confirmed", "fitted": "not_confirmed", "fair": None, "best": "confirmed"}
    # It beat "good", which beat main.
    assert site.admin.adopt("best").status_code == 201
    assert Confirmation.objects.count() == 3


def test_a_maintainer_needs_a_reason_for_what_is_not_confirmed(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("fitted", race.route(fitted()))
    site.checked("same", {"notes.txt": "No change"})
    for branch in ("fitted", "same"):
        assert site.admin.adopt(branch).json()["code"] == "reason_needed"
    assert site.admin.adopt("same", reason="It only adds notes").status_code == 201
    assert site.visitor.get("adoptions/")["results"][0]["reason"] == "It only adds notes"


def test_an_adoption_asks_about_a_route_that_does_not_lead(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("best", race.route(SIGNAL))
    site.checked("fair", race.route(0.5 * SIGNAL))
    assert (site.admin.adopt("fair").status_code, answers(site)["fair"]) == (202, "pending")
    site.work()
    assert (adopted(site), answers(site)["fair"]) == (["fair"], "confirmed")


def test_the_same_outputs_get_the_same_answer_for_nothing_also_under_a_new_version(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("fitted", race.route(fitted()))
    site.checked("again", {**race.route(fitted()), "notes.txt": "Once more"})
    site.checked("copied", {**race.route(fitted()), "notes.txt": "Mine"}, by=site.outsider)
    assert (set(answers(site).values()), Confirmation.objects.count()) == ({"not_confirmed"}, 1)
    race.publish(site, verifier=f"{SEALED}\ntimeout_s = 200")
    first, second = Confirmation.objects.order_by("id")
    assert (second.answer, second.level, second.verifier.version) == ("not_confirmed", first.level, 2)
    assert list(budget_of(second.verifier, Claim.GAIN).refusals.values()) == [{first.account_id: 1}]


def test_refusals_tighten_their_own_account_most(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    for number, by in enumerate([site.agent, site.agent, site.agent, site.owner, site.outsider]):
        site.checked(f"try-{number}", race.route(fitted(share=0.3 + number / 100)), by=by)
    first, second, third, owners, outsiders = Confirmation.objects.order_by("id").values_list("level", flat=True)
    assert first == pytest.approx(FRESH.level)
    assert third < second == pytest.approx(owners) == pytest.approx(outsiders)


def test_a_route_whose_outputs_follow_the_seed_is_judged_on_five_fresh_runs(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("seeded", {**race.route(SIGNAL), "run.sh": SEEDED})
    assert (answers(site), reseeded("seeded")) == ({"seeded": "confirmed"}, [1, 4])
    assert len(site.visitor.get("checks/")["results"]) == 2
    assert site.agent.get("briefing/")["quota"]["used"] == 1


@pytest.mark.parametrize(("otherwise", "obstacle"), [("cat poor.csv", ""), ("exit 3", "exited with status 3")])
def test_a_lucky_seed_is_not_confirmed(empty_site, otherwise, obstacle):
    site = race.publish(empty_site, "adopt_automatically = true", SEALED)
    script = f'if [ "$SHOAL_SEED" = 7 ]; then cat guess.csv; else {otherwise}; fi; echo'
    files = {
        "poor.csv": race.route(START + 0.01 * LUCK)["guess.csv"],
        "run.sh": f'({script}) > "$SHOAL_OUTPUT/prediction.csv"',
    }
    site.agent.push("lucky", race.route(SIGNAL) | files)
    Job.objects.filter(state="queued").update(seeds=[7])
    site.work()
    assert site.visitor.route("lucky")["check"]["versus_main"]["verdict"] == "better"
    assert (answers(site), adopted(site)) == ({"lucky": "not_confirmed"}, [])
    question = Confirmation.objects.get()
    assert (obstacle in question.obstacle, question.is_charged) == (True, not obstacle)


def test_the_question_is_pending_in_the_same_step_as_the_check(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.agent.push("real", race.route(SIGNAL))
    assert work.run_next_job()
    assert work.run_next_scoring()
    assert answers(site) == {"real": "pending"}
    fresh = Job.objects.get(origin="reseeded", route__branch="real")
    assert site.agent.post(f"jobs/{fresh.id}/cancel/").status_code == 403


def test_nothing_is_confirmed_that_was_made_after_the_reveal(empty_site):
    bound = '[[criteria]]\nname = "Close"\nquantity = "mean_rowwise_rmse"\nbelow = 1.08'
    site = race.publish(empty_site, "adopt_automatically = true", f"{SEALED}\n{bound}")
    site.admin.post("close/")
    site.admin.post("reopen/")
    site.checked("late", race.route(SIGNAL))
    assert (answers(site), adopted(site)) == ({"late": None}, [])
    assert site.visitor.route("late")["check"]["pass_confirmed"] is None
    assert site.admin.adopt("late").status_code == 409


def test_a_pass_must_hold_on_the_sealed_part(empty_site):
    bound = '[[criteria]]\nname = "Close"\nquantity = "mean_rowwise_rmse"\nbelow = 1.08'
    site = race.publish(empty_site, verifier=f"{SEALED}\n{bound}")
    site.checked("fitted", race.route(fitted()))
    site.checked("real", race.route(SIGNAL))
    refused, passed = (site.visitor.route(branch)["check"] for branch in ("fitted", "real"))
    assert [(each["name"], each["met"]) for each in refused["criteria"]] == [
        ("Close", True),
        ("Holds on the sealed part", False),
    ]
    assert (refused["verdict"], passed["verdict"], passed["pass_confirmed"]) == ("failed", "passed", True)
    assert answers(site) == {"fitted": "not_confirmed", "real": "confirmed"}

    # A confirmed pass could be edged along the bar, to read the sealed part. So later passes ask it nothing.
    site.checked("probe", race.route(SIGNAL * IS_OPEN))
    probe = site.visitor.route("probe")
    assert (probe["check"]["verdict"], probe["check"]["pass_confirmed"], probe["confirmation"]) == (
        "passed",
        None,
        None,
    )
    assert Confirmation.objects.filter(claim=Claim.PASS).count() == 2


def test_a_gain_is_confirmed_only_with_the_required_criteria(empty_site):
    bound = (
        '[[criteria]]\nname = "Close in T"\nquantity = "mean_rowwise_rmse"\nbelow = 1.15\nwhere = { cell_type = "T" }'
    )
    site = race.publish(empty_site, verifier=f"{SEALED}\n{bound}", start=SIGNAL)
    is_b = (ROWS["cell_type"] == "B").to_numpy()[:, None]
    site.checked("lopsided", race.route(np.where(is_b, 0.2 * SIGNAL + 0.8 * TRUTH, SIGNAL * IS_OPEN)))
    assert (site.visitor.route("lopsided")["check"]["verdict"], answers(site)) == (
        "passed",
        {"lopsided": "not_confirmed"},
    )


@pytest.mark.long
def test_on_real_data_ridge_and_a_small_gain_are_adopted_and_a_fitted_route_is_not(empty_site, tmp_path):
    folder, site = shutil.copytree(reference("benchmarks/op3-pbmc"), tmp_path / "op3"), empty_site
    toml = folder / "benchmark.toml"
    toml.chmod(0o644)
    toml.write_text(toml.read_text().replace("public_key = true", "adopt_automatically = true"))
    site.publish(folder)
    site.checked("ridge", {"run.py": (BUNDLE / "benchmarks/perturbation-practice/examples/ridge.py").read_text()})
    assert adopted(site) == ["ridge"]

    check = site.visitor.route("ridge")["check"]
    (tmp_path / "ridge.h5ad").write_bytes(
        site.visitor.request("GET", f"jobs/{check['job']}/outputs/prediction.h5ad").content
    )
    ridge = anndata.read_h5ad(tmp_path / "ridge.h5ad").to_df("prediction")
    key = anndata.read_h5ad(folder / "evaluator/de_test.h5ad").to_df("centered_log1p_mean")[ridge.columns].to_numpy()
    graded = site.admin.get(f"checks/{check['id']}/hidden/")["units"]["perturbations"]
    is_open = pd.read_csv(folder / "data/id_map.csv")["sm_name"].isin(graded).to_numpy()[:, None]
    script = "import os, pandas\npandas.read_parquet('guess').to_csv(os.environ['SHOAL_OUTPUT'] + '/prediction.csv')"
    for branch, towards in {"fitted": 0.1 * is_open, "small": np.float64(0.02)}.items():
        site.checked(branch, {"run.py": script, "guess": (ridge + towards * (key - ridge)).to_parquet()})
    assert answers(site) == {"ridge": "confirmed", "fitted": "not_confirmed", "small": "confirmed"}
    assert adopted(site) == ["ridge", "small"]


def test_pages_the_briefing_and_the_guide_say_what_was_confirmed(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("real", race.route(0.5 * SIGNAL))
    assert site.visitor.get("now/")["lead"]["verdict"] == "real"
    site.checked("fitted", race.route(fitted(0.5 * SIGNAL)))
    briefing = site.agent.get("briefing/")
    assert (briefing["lead"]["verdict"], briefing["best"][0]["confirmation"]) == ("unconfirmed", "not_confirmed")
    assert "push fewer, larger ideas" in briefing["best"][0]["problem"]
    assert "The best confirmed result is that of real." in briefing["lead"]["sentence"]
    assert "50 % of the key is sealed" in briefing["sealing"]
    assert "Confirmed Its gain over main, as that was then, held" in text(site.visitor.page("routes/1/"))
    page = text(site.admin.logged_in().page("routes/2/"))
    assert "Not confirmed Its gain over route 1 did not hold" in page
    assert "did not confirm, so adopting it takes a reason" in page
    assert site.visitor.page("leaderboard/").count('<circle class="confirmed"') == 2  # One is the legend's.
    assert "push fewer, larger ideas" in site.visitor.page("agent.md")
    (budget,) = site.visitor.get("budget/")["budgets"]
    assert (budget["refusals"], budget["left"]) == (1, pytest.approx(1 - 0.85**3))
    assert "39 % is left, after 1 refusal" in text(site.admin.logged_in().page("maintainers/"))


def test_a_version_from_before_sealing_stays_open_until_a_maintainer_seals_it(empty_site):
    site = race.publish_before_sealing(empty_site)
    site.checked("real", race.route(SIGNAL))
    route = site.visitor.route("real")
    assert (route["check"]["interval"]["units"], route["confirmation"]) == (40, None)
    assert route["check"]["score"] != round(route["check"]["score"], 4)
    assert site.owner.logged_in().submit("maintainers/", action="seal").status_code == 403
    site.admin.logged_in().submit("maintainers/", action="seal")
    site.work()
    route = site.visitor.route("real")
    assert (route["check"]["interval"]["units"], route["confirmation"]) == (24, "confirmed")
    assert not site.publish(site.folder / "race")["new_version"]


def test_a_control_with_a_fitted_open_part_does_not_beat_the_controls(empty_site):
    bound = '[[criteria]]\nname = "Beats them"\nquantity = "mean_rowwise_rmse"\nbelow = "controls"'
    site = race.publish(empty_site, verifier=f"{SEALED}\n{bound}", start=0 * SIGNAL)
    # Zero is the best control. One of two opposite bets on the sealed part beats it there.
    for branch, bet in {"heads": 0.01 * LUCK[::-1], "tails": -0.01 * LUCK[::-1]}.items():
        site.checked(branch, race.route(fitted(0 * SIGNAL) + bet * ~IS_OPEN))
    site.checked("slight", race.route(0.02 * SIGNAL))
    verdicts = [site.visitor.route(branch)["check"]["verdict"] for branch in ("heads", "tails", "slight")]
    assert verdicts == ["failed", "failed", "passed"]


def test_a_route_that_shares_a_hidden_accounts_job_is_asked_about_once(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.outsider.push("hidden", race.route(fitted()))
    site.agent.push("shared", race.route(fitted()))
    Route.objects.filter(branch="hidden").update(is_hidden=True)
    site.work()
    assert (site.visitor.route("shared")["confirmation"], Confirmation.objects.count()) == ("not_confirmed", 1)
