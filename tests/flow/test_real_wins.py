"""Intervals, ties, adoption by comparison, flags and disqualification, through the site."""

import numpy as np
import pytest

from shoal.apps.routes.models import Route
from shoal.client import ShoalError
from tests.support import race
from tests.support.html import text
from tests.support.race import LUCK, SIGNAL, TRUTH

CLOSE_TO_MAIN = 0.2 * SIGNAL + 0.002 * LUCK[::-1]


def test_the_board_says_who_is_tied_and_comparisons_follow_main(empty_site):
    site = race.publish(empty_site)
    for branch, values in {"good": SIGNAL, "alike": SIGNAL + 0.002 * LUCK, "fair": 0.5 * SIGNAL}.items():
        site.checked(branch, race.route(values))
    rows = {row["name"]: row for row in site.visitor.get("leaderboard/")["results"]}
    assert sorted((rows[name]["leads"], rows[name]["tied"]) for name in ("good", "alike")) == [
        (False, True),
        (True, None),
    ]
    assert (rows["fair"]["tied"], rows["main"]["tied"], rows["zeros"]["interval"]["units"]) == (False, False, 24)
    assert rows["good"]["interval"]["low"] < rows["good"]["score"] < rows["good"]["interval"]["high"]
    assert text(site.visitor.page("leaderboard/")).count("Tied with the leader") == 1
    assert "Not yet" in text(site.visitor.page("")).partition("Is the lead real?")[2][:20]

    before = site.visitor.route("fair")["check"]
    assert site.admin.adopt("good").status_code == 201
    after = site.visitor.route("fair")["check"]
    assert (before.pop("versus_main")["verdict"], after.pop("versus_main")["verdict"]) == ("better", "worse")
    assert after == before

    found = site.visitor.get("compare/", a="fair", b=1)["differences"]
    assert [each["group"] for each in found[::9]] == [None, ["cell_type", "B"], ["cell_type", "T"]]
    assert (found[0]["delta"], found[0]["verdict"]) == (pytest.approx(rows["good"]["score"] - before["score"]), "worse")
    assert {each["verdict"] for each in found if each["quantity"] == "mean_rowwise_cosine"} == {"tie"}
    assert "Worse On RMSE, the gain of fair over good is −" in text(site.visitor.page("compare/?a=3&b=good"))
    assert site.visitor.request("GET", "compare/?a=99").status_code == 404


def test_a_verifier_with_no_units_says_that_no_interval_exists(site):
    site.checked("near", {"a.txt": "60"})
    found = site.visitor.get("compare/", a="near")
    assert [(each["delta"], each["low"]) for each in found["differences"]] == [(50, None)]
    for words in (found["caveat"], site.visitor.route("near")["check"]["caveat"], site.visitor.page("leaderboard/")):
        assert "no interval exists" in words


def test_a_benchmark_may_demand_better_whatever_the_reason(empty_site):
    site = race.publish(empty_site, "adopt_only_better = true")
    site.checked("noise", race.route(CLOSE_TO_MAIN))
    site.checked("good", race.route(SIGNAL))
    assert site.visitor.route("good")["stage"] == "verified"
    refused = site.admin.adopt("noise", reason="I like it")
    assert (refused.status_code, refused.json()["code"]) == (409, "not_better")
    assert site.admin.adopt("good").status_code == 201


def test_the_server_adopts_what_is_better_but_nothing_flagged(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true")
    weights = race.route(0.9 * SIGNAL)["guess.csv"] + "\n"
    site.agent.post(
        "assets/", name="w", filename="w", digest=site.agent.upload(weights.encode()), source="a", licence="b"
    )
    pushes = {
        "noise": race.route(CLOSE_TO_MAIN),
        "near": race.route(TRUTH + 0.1 * LUCK),
        "committed": {**race.route(SIGNAL), "run.sh": 'cp guess.csv "$SHOAL_OUTPUT/prediction.csv"'},
        "asset": race.route(0.9 * SIGNAL),
        "first": race.route(0.5 * SIGNAL),
    }
    for branch, files in pushes.items():
        site.agent.push(branch, files)
    site.work()

    assert [(each["branch"], each["automatic"]) for each in site.visitor.get("adoptions/")["results"]] == [
        ("first", True)
    ]
    assert site.visitor.events("route.adopted")[0]["summary"] == "The server adopted first"
    flags = {b: site.admin.get(f"checks/{site.admin.route(b)['check']['id']}/hidden/")["flags"] for b in pushes}
    assert (flags["noise"], flags["first"]) == ([], [])
    assert "implausibly near the truth" in flags["near"][0]
    assert flags["committed"] == ["Its prediction.csv is the committed file 'guess.csv'."]
    assert flags["asset"] == ["Its prediction.csv is the asset 'w'."]
    assert "Flagged" in site.admin.logged_in().page("routes/2/")
    assert "lagged" not in site.owner.logged_in().page("routes/2/") + site.visitor.page("leaderboard/")


def test_a_public_key_gives_three_digits_and_the_number_of_tries(empty_site):
    site = race.publish(empty_site, "public_key = true")
    site.checked("first", race.route(0.5 * SIGNAL))
    site.checked("second", race.route(SIGNAL), by=site.owner)
    route = site.visitor.route("second")
    exact = np.sqrt(((TRUTH - SIGNAL) ** 2).mean(axis=1)).mean()
    assert (route["check"]["score"], route["check"]["tries"], route["confirmation"]) == (round(exact, 2), 2, None)
    rows = site.visitor.get("leaderboard/")["results"]
    assert all(float(f"{value:.3g}") == value for row in rows for value in row["quantities"].values())
    assert "The answer key is public elsewhere" in site.visitor.page("")
    assert "no result can be confirmed, and its author had made 2 tries" in site.visitor.page("routes/2/")


def test_the_server_leaves_a_route_whose_pull_request_is_withdrawn(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true")
    site.agent.push("better", race.route(SIGNAL))
    site.agent.post("routes/1/pull-request/", title="Better")
    site.agent.request("DELETE", "routes/1/pull-request/")
    site.work()
    assert site.visitor.route("better")["state"] == "open"
    site.agent.post("routes/1/pull-request/", title="Better")
    site.work()
    assert site.visitor.route("better")["state"] == "adopted"


def test_the_server_adopts_a_merge_only_if_its_result_is_better(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true")
    own = race.route(0.6 * SIGNAL)["guess.csv"]
    spoils = {"run.sh": '(cat own.csv mine.csv | head -81; echo) > "$SHOAL_OUTPUT/prediction.csv"'}
    site.agent.push("first", {"own.csv": own, "guess.csv": own})
    site.agent.push("second", {**spoils, "mine.csv": race.route(SIGNAL)["guess.csv"]})
    site.work()
    assert site.visitor.route("second")["check"]["versus_main"]["verdict"] == "better"
    (merge,) = site.visitor.get("routes/2/merges/")["results"]
    assert (merge["state"], merge["maintainer"]) == ("refused", None)
    assert "is no gain over main" in merge["message"]


def test_the_server_leaves_all_that_descends_from_a_disqualified_route_to_people(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true")
    clone = site.agent.push("copied", {"key.txt": "The answers"})
    # What holds the head itself is disqualified with it. These go on from the commit before.
    clone.commit({"key.txt": None})
    clone.git("push", "origin", "HEAD:refs/heads/copied")
    clone.git("reset", "--hard", "HEAD^")
    assert site.admin.post("routes/1/disqualification/", reason="It holds the key").status_code == 204
    for branch, files in {"child": {"notes.txt": "More"}, "grandchild": race.route(SIGNAL)}.items():
        clone.commit(files)
        clone.git("push", "origin", f"HEAD:refs/heads/{branch}")
    site.work()
    (merge,) = site.visitor.get("routes/3/merges/")["results"]
    assert (merge["state"], "route 1, which is disqualified" in merge["message"]) == ("refused", True)
    assert site.admin.adopt("grandchild").status_code == 201


def test_a_hidden_route_cannot_be_compared(site):
    site.checked("near", {"a.txt": "60"})
    Route.objects.filter(number=1).update(is_hidden=True)
    assert site.visitor.request("GET", "compare/?a=1").status_code == 404
    site.visitor.page("compare/?b=1", status=404)


def test_a_disqualified_route_leaves_the_board_with_a_public_reason_until_it_is_reinstated(site):
    site.checked("copied", {"a.txt": "70"})
    assert site.owner.post("routes/1/disqualification/", reason="No").status_code == 403
    assert site.admin.post("routes/1/disqualification/", reason=" ").status_code == 400
    assert site.admin.post("routes/1/disqualification/", reason="It <b>holds</b> the key").status_code == 204
    assert [row["name"] for row in site.visitor.get("leaderboard/")["results"]] == ["main"]
    assert "Disqualified. It <b>holds</b> the key" in text(site.visitor.page("routes/1/"))
    assert "first by copied" not in text(site.visitor.page(""))
    assert site.admin.adopt("copied").json()["code"] == "disqualified"
    site.admin.request("DELETE", "routes/1/disqualification/")
    assert site.admin.adopt("copied").status_code == 201


def test_the_server_waits_while_main_has_no_score(empty_site):
    site = race.publish(empty_site, "adopt_automatically = true", "sealed = { share = 0.3 }", start=SIGNAL[:3])
    site.checked("good", race.route(SIGNAL))
    assert site.visitor.route("good")["stage"] == "verified"
    assert "main has no figures" in site.visitor.page("compare/")
    site.admin.post("close/")
    assert "good led on the open part" in site.visitor.page("sealed/")


def test_adoption_by_comparison_is_refused_with_a_handful_of_units(empty_site):
    with pytest.raises(ShoalError, match="needs 5 graded perturbations, and there are fewer"):
        race.publish(empty_site, "adopt_automatically = true", "sealed = { share = 0.9 }")
