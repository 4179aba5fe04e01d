from types import SimpleNamespace

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from shoal.composition import services
from shoal.composition.lineup import Entrant
from shoal.composition.models import Composition
from shoal.composition.report import sentence
from tests.support import race
from tests.support.html import text
from tests.support.race import ROWS, SIGNAL, TRUTH
from tests.support.sums import write
from verifiers.benchmark.sealing import Sealed

REGIMES = 'regimes = [{ column = "cell_type" }, { derive = "effect_size" }]\n'
IS_B = (ROWS["cell_type"] == "B").to_numpy()[:, None]
HOSTILE = '"><script>alert(1)</script>'


def test_curves_follow_main_and_the_leaders_and_a_lost_regime_is_warned_of(empty_site, client):
    def queries():
        with CaptureQueriesContext(connection) as made:
            assert client.get("/b/tiny/composition/").status_code == 200
        return len(made)

    # Main is off by 0.5 everywhere, and the route by 0.1 in B cells and 0.6 in T cells.
    site = race.publish(empty_site, verifier=REGIMES, start=TRUTH + 0.5)
    assert "A worker is computing" in site.visitor.page("composition/")
    assert site.compose()
    assert not site.compose()
    few = queries()
    site.checked(HOSTILE, race.route(TRUTH + np.where(IS_B, 0.1, 0.6)))
    assert site.visitor.get("composition/")["state"] == "updating"
    site.compose()
    assert queries() == few

    found = site.visitor.get("composition/")
    score = found["regimes"][0]["quantities"][0]
    assert score["sentence"] == f"main leads until 20 % of conditions are B; beyond that, {HOSTILE} does."
    assert score["regret"]["values"][::50] == pytest.approx([0, 0.15, 0.4], abs=1e-5)
    assert "relative_l2" in [each["quantity"] for each in found["regimes"][0]["quantities"]]
    assert "ground_truth" not in [each["name"] for each in found["entrants"]]
    page = site.visitor.page("composition/?mix=100&whole=1&regime=none&quantity=none")
    assert "At 100 %, main is 0.400 behind" in text(page).replace(" %", " %")
    assert "<script>" not in page
    assert "drug" not in page + str(found)

    lost = site.visitor.get("routes/1/")["lost_regimes"]
    assert [(each["arm"], round(each["delta"], 4)) for each in lost] == [("T", -0.1)]
    assert "a loss larger than the noise" in text(site.visitor.page("routes/1/"))
    assert site.admin.adopt(HOSTILE).status_code == 201
    site.work()
    site.compose()
    assert [each["kind"] for each in site.visitor.get("composition/")["entrants"][:2]] == ["main", "baseline"]
    assert site.visitor.get("routes/1/")["lost_regimes"] == []


def test_curves_are_of_the_current_verifier_and_never_of_the_sealed_part(empty_site):
    verifier = REGIMES + "sealed = { share = 0.4 }"
    site = race.publish(empty_site, verifier=verifier)
    site.compose()
    before = site.visitor.get("composition/")["regimes"]
    is_open = ROWS["sm_name"].isin(Sealed(share=0.4).graded(ROWS["sm_name"])).to_numpy()[:, None]
    race.publish(site, verifier=verifier, truth=np.where(is_open, TRUTH, 50 * SIGNAL))
    assert site.visitor.get("composition/") == {"state": "computing", "entrants": [], "regimes": []}
    site.compose()
    assert site.visitor.get("composition/")["regimes"] == before
    assert [arm["conditions"] for arm in before[1]["arms"]] == [24, 24]


def test_a_failure_is_tried_again_later_and_a_small_arm_is_explained(empty_site, monkeypatch):
    site = race.publish(empty_site, verifier='regimes = [{ column = "sm_name", arms = ["drug00", "drug01"] }]')
    with monkeypatch.context() as patch:
        patch.setattr(services, "draw_up", lambda *arguments: 1 / 0)
        assert site.compose()
    assert not site.compose()
    Composition.objects.update(claimed_at=Composition.objects.get().claimed_at - services._PATIENCE)
    assert site.compose()
    (regime,) = site.visitor.get("composition/")["regimes"]
    assert (regime["arms"], regime["quantities"]) == ([], [])
    assert "fewer than 5 perturbations" in site.visitor.page("composition/")


def test_a_route_far_down_the_board_leads_where_it_is_the_best(empty_site):
    site = race.publish(empty_site, verifier=REGIMES, start=TRUTH + 0.3)
    for variant in range(5):
        site.checked(f"variant-{variant}", race.route(TRUTH + 0.31 + variant / 100))
    site.checked("specialist", race.route(TRUTH + np.where(IS_B, 0.1, 0.9)))
    site.compose()
    found = site.visitor.get("composition/", regime="cell_type", quantity="mean_rowwise_rmse", mix=100)
    ((score,),) = (regime["quantities"] for regime in found["regimes"])
    assert (found["entrants"][score["best"]]["name"], score["regret"]["values"][100]) == (
        "specialist",
        pytest.approx(0.2),
    )
    assert score["sentence"] == "main leads until 75 % of conditions are B; beyond that, specialist does."
    assert "specialist 0.100 0.100 to 0.100 leads" in text(site.visitor.page("composition/?mix=100"))


def test_at_the_benchmarks_own_mix_the_band_is_the_leaderboards_interval(empty_site):
    # Most of the first side's compounds are in the second too.
    arms = ROWS.assign(arm=np.where(IS_B[:, 0] & (np.arange(80) < 58), "a", "b"))
    write(empty_site.folder / "race", {"evaluator/arms.csv": arms.to_csv(index=False)})
    site = race.publish_before_sealing(
        empty_site, verifier='regimes = [{ table = "evaluator/arms.csv", column = "arm" }]'
    )
    site.compose()
    (regime,) = site.visitor.get("composition/")["regimes"]
    band, check = regime["quantities"][0]["curves"][0], site.visitor.get("main/")["check"]
    own = round(100 * 29 / 80)
    expected = [check["score"], check["interval"]["low"], check["interval"]["high"]]
    assert [band[each][own] for each in ("values", "low", "high")] == pytest.approx(expected, rel=1e-12)


def test_the_headline_says_when_the_best_route_has_failed():
    best = SimpleNamespace(leads=[SimpleNamespace(curve=0)])
    entrants = [Entrant(kind="route", name="fast", failed=True)]
    assert sentence(best, entrants, ("A", "B")).startswith("fast (failed) leads at every mix")
