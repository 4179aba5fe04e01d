"""What pages conclude, in the cases where a simpler rule would go wrong."""

import re

import numpy as np

from shoal.flow import work
from tests.board.plain import IS_OPEN, METHODS
from tests.support import race, sums
from tests.support.html import part, text

SEALED = "sealed = { share = 0.4 }"


def names(site, **query):
    return [row["name"] for row in site.visitor.get("leaderboard/", **query)["results"] if row["kind"] != "reference"]


def test_a_lead_is_real_only_against_every_rival(empty_site):
    site = race.publish_before_sealing(empty_site)
    # Far better for half of the drugs, and a little further behind for the others.
    uneven = np.where(np.arange(80) % 4 < 2, 0.1, -0.11)[:, None]
    site.checked("rival", race.route(0.9 * race.SIGNAL + uneven * race.NOISE))
    site.checked("good", race.route(0.9 * race.SIGNAL))
    site.checked("tweak", race.route(0.9 * race.SIGNAL + 0.001 * race.NOISE))
    rows = site.visitor.get("leaderboard/")["results"]
    assert [(row["name"], row["tied"]) for row in rows if row["route"]] == [
        ("tweak", None),
        ("good", False),
        ("rival", True),
    ]
    assert "Is the lead real? Not yet: tweak is ahead of rival by" in part(site.visitor.page(""), "scores")
    shown = re.findall(r'class="score"><data[^>]*>(.*?)<', site.visitor.page("leaderboard/"))
    assert len({shown[place] for place, row in enumerate(rows) if row["route"]}) == 3


def test_a_gate_keeps_the_order_of_the_first_passes(site):
    sums.edit(site.benchmark, "benchmark.toml", 'score = "closeness"\n', "")
    site.publish()
    first = site.checked("first", {"a.txt": "60\n"})
    site.checked("second", {"a.txt": "61\n"})
    site.checked("third", {"a.txt": "62\n"})
    site.checked("fails", {"a.txt": "0\n"})
    first.commit({"README.md": "Notes", "a.txt": "63\n"})
    first.git("push", "origin", "HEAD:refs/heads/first")
    site.work()
    assert site.admin.adopt("first").status_code == 201
    assert names(site) == ["first", "second", "third", "main"]
    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "71 x"}))
    assert "Nobody has passed" not in site.visitor.page("leaderboard/")
    site.work()
    assert names(site) == ["first", "second", "third", "main"]
    assert "Met, first by first with 89" in part(site.visitor.page(""), "progress")
    page = site.visitor.page("leaderboard/")
    assert ("<title>Who has passed" in page, "To pass: Close enough (closeness at least 50)." in text(page)) == (
        True,
        True,
    )
    assert ">fails (route 4)</option>" in site.visitor.page("compare/")


def test_the_caption_names_the_best_of_the_table(site):
    site.checked("stays", {"a.txt": "60"})
    site.checked("goes", {"a.txt": "70"}).git("push", "origin", ":goes")
    said = text(site.visitor.page("leaderboard/"))
    assert "The best on the board is 90.00, by stays. goes once had 100.00, which is no longer on the board." in said


def test_a_checks_page_says_why_its_result_does_not_count(site):
    moved = site.checked("moved", {"a.txt": "60"})
    site.checked("cheat", {"a.txt": "70"})
    deleted = site.checked("deleted", {"a.txt": "61"})
    checks = [site.visitor.route(name)["check"]["id"] for name in ("moved", "cheat", "deleted")]
    assert [site.visitor.get(f"checks/{check}/")["off_board"] for check in checks] == [None] * 3
    moved.commit({"a.txt": "55"})
    moved.git("push", "origin", "HEAD:refs/heads/moved")
    site.admin.post("routes/2/disqualification/", reason="It holds the key.")
    deleted.git("push", "origin", ":deleted")
    words = ["superseded", "disqualified", "withdrawn"]
    assert [site.visitor.get(f"checks/{check}/")["off_board"] for check in checks] == words
    assert "so this result counts nowhere. It holds the key." in text(site.visitor.page(f"checks/{checks[1]}/"))


def test_the_sealed_findings_wait_for_the_last_check_and_leave_out_what_came_after_the_reveal(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    clone = site.checked("early", race.route(METHODS["weak"]))
    site.agent.push("in-time", race.route(METHODS["good"]))
    site.admin.post("close/")
    assert (site.visitor.get("sealed/")["is_final"], "not final yet" in site.visitor.page("sealed/")) == (False, True)
    site.work()
    before = site.visitor.get("sealed/")
    assert before["summary"][0] == "in-time led on the open part, and leads on the sealed one too."

    site.admin.post("reopen/")
    assert "has been revealed" in site.visitor.page("agent.md")
    clone.commit(race.route(np.where(IS_OPEN[:, None], 0.9 * race.TRUTH, race.TRUTH)))
    clone.git("push", "origin", "HEAD:refs/heads/early")
    site.work()
    site.admin.post("close/")
    after = site.visitor.get("sealed/")
    assert (after["results"][:-1], after["records"], after["summary"][:-1]) == (
        before["results"],
        before["records"],
        before["summary"],
    )
    assert (after["results"][-1]["name"], after["results"][-1]["after_reveal"]) == ("early", True)
    assert "cannot fit this one" not in site.visitor.page("sealed/")
    assert "early Verified Made after the reveal" in text(site.visitor.page("leaderboard/"))

    site.publish(sums.write(site.folder / "race", {"evaluator/.keep": "Corrected."}))
    assert not site.visitor.get("sealed/")["is_final"]


def test_the_adoption_panel_compares_the_merge_and_forgets_old_refusals(empty_site):
    site = race.publish(empty_site)
    spoils = {"run.sh": 'cat "$(test -e flag && echo bad || echo mine).csv" > "$SHOAL_OUTPUT/prediction.csv"'}
    mine, bad = (race.route(values)["guess.csv"] for values in (race.SIGNAL, -race.SIGNAL))
    site.checked("idea", {**spoils, "mine.csv": mine, "bad.csv": bad})
    main = site.admin.clone()
    main.commit({"flag": ""})
    main.git("push", "origin", "main")
    site.work()
    assert "Better" not in part(site.admin.logged_in().page("routes/1/"), "adopt")
    assert site.admin.adopt("idea").status_code == 202
    site.work()
    panel = part(site.admin.page("routes/1/"), "adopt")
    assert ("was refused" in panel, "Worse The merge, which scores" in panel, "Better" in panel) == (True, True, False)
    main.commit({"flag": None, "other": ""})
    main.git("push", "origin", "main")
    assert "was refused" not in part(site.admin.page("routes/1/"), "adopt")


def test_the_json_and_the_csv_of_a_page_are_its_view(empty_site, monkeypatch):
    monkeypatch.setattr("shoal.web.views.leaderboard._PAGE", 3)
    site = race.publish(empty_site)
    for name in ("good", "best in B", "weak"):
        site.checked(name.replace(" ", "-"), race.route(METHODS[name]))
    page = site.visitor.page("leaderboard/?group=cell_type%3DB&sort=mean_rowwise_mae&first=higher&page=3")
    shown = re.findall(r'class="title"[^>]*>(.*?)<', page.partition("From other pages")[0])
    twin, table = (
        re.search(f'href="([^"]*{each}[^"]*)"', page)[1].replace("&amp;", "&")
        for each in ("api/v1.*?leaderboard/", r"\.csv")
    )
    assert [row["name"] for row in site.visitor.request("GET", twin).json()["results"]] == shown
    assert [line.split(",")[2] for line in site.visitor.page(table).splitlines()[1:]] == shown
    assert names(site, group="cell_type=B")[0] == "best-in-B"
    assert "has no group" in site.visitor.request("GET", "leaderboard/?group=B").json()["detail"]


def test_compare_opens_with_two_different_results(site):
    site.checked("second", {"b.txt": "40"})
    site.checked("best", {"a.txt": "70"})
    site.admin.adopt("best")
    assert [site.visitor.get("compare/")[side]["branch"] for side in "ab"] == ["best", "second"]


def test_the_recheck_notice_lasts_until_adopted_routes_are_back(site):
    site.checked("adopted", {"a.txt": "60"})
    site.admin.adopt("adopted")
    main = site.admin.clone()
    main.commit({"b.txt": " 1"})
    main.git("push", "origin", "main")
    site.work()
    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "71 x"}))
    while "adopted" not in names(site):
        assert "being checked again" in site.visitor.page("leaderboard/")
        assert work.run_next_scoring()
    site.work()
    assert "being checked again" not in site.visitor.page("leaderboard/")


def test_a_cancelled_second_try_leaves_the_head_saved_and_not_failed(site):
    site.checked("needs", {"shoal.toml": 'assets = ["weights"]'})
    job = site.agent.post("routes/1/run/").json()["id"]
    assert site.agent.post(f"jobs/{job}/cancel/").is_success
    assert site.agent.route("needs")["job"] is None
    assert "This commit is saved, and has no job. Run it" in part(site.owner.logged_in().page("routes/1/"), "result")


def test_nothing_that_a_route_does_after_the_reveal_changes_the_sealed_findings(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("deleted", race.route(METHODS["fitted"]))
    site.checked("adopted", race.route(METHODS["rival"]))
    clones = {name: site.checked(name, race.route(METHODS["good"])) for name in ("set-back", "saved")}
    for (name, clone), options in zip(clones.items(), ((), ("-o", "no-job")), strict=True):
        clone.commit({**race.route(METHODS["weak"]), "notes": name})
        clone.git("push", *options, "origin", f"HEAD:refs/heads/{name}")
    site.work()
    site.admin.post("close/")
    before = site.visitor.get("sealed/")
    assert "deleted, which led on the open part, is in place 3 of 3" in before["summary"][0]

    site.admin.post("reopen/")
    for name, clone in clones.items():
        clone.git("push", "--force", "origin", f"HEAD~:refs/heads/{name}")
    clone.git("push", "origin", ":deleted", "HEAD~:refs/heads/new-name")
    assert site.admin.adopt("adopted").status_code == 201
    site.work()
    site.admin.post("close/")
    assert site.visitor.get("sealed/") == before


def test_a_leader_is_not_ahead_of_a_better_result_that_has_no_place(site):
    clone = site.checked("first", {"a.txt": "70"})
    site.checked("repeat", {"a.txt": "70", "notes": "Mine."}, by=site.outsider)
    clone.commit({"a.txt": "60"})
    clone.git("push", "origin", "HEAD:refs/heads/first")
    site.work()
    lead = site.visitor.get("now/")["lead"]
    assert (lead["verdict"], lead["leader"], lead["rival"], lead["gain"]) == ("behind", 1, 2, -10)
    assert "No: repeat has a better score than first, but no place" in part(site.visitor.page(""), "scores")


def test_a_disqualified_result_does_not_lead_through_main(site):
    def leaders():
        rows = site.visitor.get("leaderboard/")["results"]
        marked = ["A disqualified route’s result" in site.visitor.page(page) for page in ("", "leaderboard/", "main/")]
        assert marked == [any(row["disqualified"] for row in rows)] * 3
        best = site.visitor.get("/api/v1/overview/")["results"][0]["best"]
        return [row["name"] for row in rows if row["leads"]], best, marked[0]

    site.checked("honest", {"a.txt": "60"})
    site.checked("cheat", {"a.txt": "70"})
    site.admin.adopt("cheat")
    main = site.admin.clone()
    main.commit({"notes": "The same outputs."})
    main.git("push", "origin", "main")
    site.work()
    site.admin.post("routes/2/disqualification/", reason="It holds the key.")
    assert leaders() == (["honest"], 90, True)
    assert site.visitor.get("now/")["lead"]["sentence"] == "honest has no rival yet."
    assert site.visitor.get(f"checks/{site.visitor.get('main/')['check']['id']}/")["off_board"] == "disqualified"
    site.admin.request("DELETE", "routes/2/disqualification/")
    assert leaders() == (["main", "cheat"], 100, False)


def test_a_sealed_winner_is_not_named_without_those_inside_its_interval(empty_site):
    site = race.publish(empty_site, verifier=SEALED)
    site.checked("far-behind", race.route(-race.SIGNAL))
    site.checked("good", race.route(0.9 * race.SIGNAL))
    site.checked("tweak", race.route(0.9 * race.SIGNAL + 0.001 * race.NOISE))
    site.admin.post("close/")
    assert "holds the sealed score of 1 other route, so its place may be chance." in text(site.visitor.page("sealed/"))
