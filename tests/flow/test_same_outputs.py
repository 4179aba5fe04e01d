"""Outputs that equal another person's earlier ones, and disqualified work under a new name."""

import csv

import numpy as np
import pandas as pd

from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.checks.models import Scoring
from shoal.board.history import history
from shoal.flow import work
from tests.board.plain import IS_OPEN
from tests.support import race, sums
from tests.support.html import text

GOOD = {"a.txt": "65\n"}


def board(site):
    rows = csv.DictReader(site.visitor.page("leaderboard.csv").removeprefix("\ufeff").splitlines())
    return [(row["name"], row["rank"], row["same_outputs_as"]) for row in rows if row["kind"] == "route"]


def push_again(user, source, branch, files=None):
    clone = user.clone()
    clone.git("checkout", "--detach", f"origin/{source}")
    if files is not None:
        clone.commit(files)
    clone.git("push", "--force", "origin", f"HEAD:refs/heads/{branch}")
    return clone


def test_the_place_and_the_credit_stay_with_the_first(site):
    # The older route is the copier's, and on a tie that one would come first.
    site.checked("uploads", {"run.sh": "exit 1"}, by=site.outsider)
    site.checked("first", GOOD)
    site.checked("second", {"a.txt": "60\n"})
    site.checked("own-again", {**GOOD, "notes": "The same person."}, by=site.owner)
    push_again(site.outsider, "first", "same-commit")
    site.checked("same-answer", {"a.txt": None, "z.txt": "65\n"}, by=site.outsider)
    taken = site.outsider.request("GET", f"jobs/{site.visitor.route('first')['job']['id']}/outputs/answer.txt").content
    files = [{"name": "answer.txt", "digest": site.outsider.upload(taken.replace(b"\n", b"\r\n\r\n"))}]
    site.outsider.post("routes/1/outputs/", head=site.visitor.route("uploads")["head"], files=files)
    site.work()

    copies = [(name, "", "2") for name in ("same-commit", "same-answer", "uploads")]
    assert board(site) == [("first", "1", ""), ("own-again", "1", ""), *copies, ("second", "3", "")]
    rows = site.visitor.get("leaderboard/")["results"]
    assert [row["name"] for row in rows if row["leads"]] == ["first", "own-again"]
    assert [row["same_outputs_as"] for row in rows[:5]] == [None, None, 2, 2, 2]
    for name, _, _ in copies:
        route = site.visitor.route(name)
        assert (route["same_outputs_as"], route["check"]["same_outputs_as"]) == (2, 2)
        assert "same as the earlier ones of first by agent" in text(site.visitor.page(f"routes/{route['number']}/"))
    assert site.visitor.get(f"checks/{route['check']['id']}/")["same_outputs_as"] == 2
    assert site.visitor.events("check.finished")[-1]["data"]["same_outputs_as"] == 2
    assert site.visitor.get("briefing/")["best"][2]["same_outputs_as"] == 2
    for page in ("leaderboard/", "routes/", "board/", "compare/?a=6", "/u/outsider/"):
        assert "Same outputs as route 2" in site.visitor.page(page), page


def test_whoever_asked_first_is_first_though_checked_later_or_run_again_on_new_data(site):
    site.agent.push("first", GOOD)
    push_again(site.outsider, "first", "quicker", {"notes": "Mine."})
    while work.run_next_job():
        pass
    Scoring.objects.filter(job__route__branch="first").update(priority=2)
    work.run_next_scoring()
    assert board(site) == [("quicker", "1", "")]
    site.work()
    assert board(site) == [("first", "1", ""), ("quicker", "", "1")]
    site.publish(sums.write(site.benchmark, {"data/hint.txt": "New."}))
    site.work()
    assert board(site) == [("first", "1", ""), ("quicker", "", "1")]


def test_the_same_values_saved_in_another_way_are_the_same_outputs(empty_site):
    site = race.publish(empty_site, verifier="sealed = { share = 0.4 }")
    site.checked("first", race.route(race.SIGNAL))
    table = pd.DataFrame(race.SIGNAL.round(6), columns=race.GENES).astype("float32")
    site.checked("resaved", {"guess.csv": table.iloc[::-1, ::-1].to_csv(sep=";", index_label="id")}, by=site.outsider)
    site.checked("sealed-differs", race.route(np.where(IS_OPEN[:, None], race.SIGNAL, 0)), by=site.outsider)
    assert board(site) == [("first", "1", ""), ("sealed-differs", "1", ""), ("resaved", "", "1")]


def test_the_starters_outputs_are_nobodys(site):
    site.checked("mine", {"notes": "a"})
    site.checked("yours", {"notes": "b"}, by=site.outsider)
    assert board(site) == [("mine", "1", ""), ("yours", "1", "")]


def disqualify(site, branch):
    answer = site.admin.post(
        f"routes/{site.admin.route(branch)['number']}/disqualification/", reason="It read the key."
    )
    assert answer.status_code == 204


def test_a_disqualification_follows_the_work_and_ends_with_it(site):
    site.checked("cheat", GOOD)
    push_again(site.agent, "cheat", "before", {"b.txt": "1\n"})
    site.checked("honest", {"a.txt": "55\n"})
    disqualify(site, "cheat")
    push_again(site.agent, "cheat", "same")
    push_again(site.agent, "main", "cheat", {"notes": "Nothing to see."})
    push_again(site.outsider, "same", "tweaked", {"b.txt": "2\n"})
    site.checked("rewritten", {"a.txt": None, "z.txt": "65\n"}, by=site.outsider)
    site.checked("tweak-rewritten", {"a.txt": "65\n2\n"}, by=site.outsider)
    followers = {"before", "same", "tweaked", "rewritten", "tweak-rewritten"}

    assert board(site) == [("honest", "1", "")]
    for name in followers:
        assert site.visitor.route(name)["disqualified"] == "It repeats the work of route 1, which is disqualified."
        assert site.admin.adopt(name).json()["code"] == "disqualified"
    push_again(site.agent, "main", "same", {"a.txt": "56\n"})
    site.admin.request("DELETE", f"routes/{site.admin.route('tweaked')['number']}/disqualification/")
    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "71 x"}))
    site.work()
    assert {name for name, _, _ in board(site)} == {"honest", "same", "tweaked"}
    site.admin.request("DELETE", "routes/1/disqualification/")
    assert {name for name, _, _ in board(site)} == {"cheat", "honest", *followers}


def test_it_spares_the_route_that_was_copied_and_mains_own_work(site):
    site.checked("original", GOOD)
    site.checked("plain", {"notes": "Main's outputs."}, by=site.outsider)
    push_again(site.outsider, "original", "stolen")
    push_again(site.outsider, "main", "spam")
    disqualify(site, "stolen")
    disqualify(site, "spam")
    push_again(site.outsider, "original", "stolen-again")
    push_again(site.agent, "original", "goes-on", {"b.txt": "1\n"})
    site.work()
    assert [name for name, _, _ in board(site)] == ["goes-on", "original", "plain"]


def test_a_duplicate_is_disqualified_alone_and_the_other_name_keeps_the_result_everywhere(site):
    site.checked("one", GOOD)
    push_again(site.agent, "one", "two")
    since = site.visitor.get("leaderboard/")["results"][0]["since"]
    disqualify(site, "one")
    assert site.visitor.route("one")["stands_as"] == 2
    assert "The same work still stands as two" in text(site.visitor.page("routes/1/"))
    push_again(site.agent, "two", "two", {"notes": "It goes on."})
    push_again(site.agent, "one", "three")
    site.work()
    assert board(site) == [("two", "1", "")]
    assert site.visitor.get("leaderboard/")["results"][0]["since"] == since
    assert [point.name for point in history(Benchmark.objects.get()).checks] == ["main", "two", "two"]
    assert [each["route"] for each in site.visitor.get("now/")["progress"]] == [2, 2]

    disqualify(site, "two")
    site.checked("four", {"a.txt": None, "z.txt": "65\n"}, by=site.outsider)
    assert board(site) == []
