"""What a maintainer needs to find a route and to decide on it."""

from shoal.flow import teamwork
from tests.support import race, sums
from tests.support.html import part, text


def test_open_pull_requests_are_marked_and_listed(site):
    for number, branch in enumerate(("taken", "waiting"), 1):
        site.checked(branch, {"a.txt": f"6{number}"})
        site.agent.post(f"routes/{number}/pull-request/", title=branch)
    site.checked("unasked", {"a.txt": "50"})
    site.admin.adopt("taken")
    assert site.visitor.page("routes/").count(">Pull request<") == 1
    listed = site.visitor.page("routes/?proposed=1")
    assert listed.count('class="title"') == 1
    assert "Pull request route 2 ·" in text(listed)
    for asked, branches in (("1", ["waiting"]), ("false", ["unasked", "taken"])):
        assert [each["branch"] for each in site.visitor.get("routes/", proposed=asked)["results"]] == branches


def test_the_board_marks_a_verified_route_that_conflicts(site):
    site.checked("first", {"a.txt": "60"})
    site.checked("second", {"a.txt": "70"})
    assert "Conflicts" not in part(site.visitor.page("board/"), "column-verified")
    site.admin.adopt("first")
    teamwork.look_for_conflicts()
    assert "Conflicts" in part(site.visitor.page("board/"), "column-verified")


def test_a_merge_that_may_need_a_reason_says_so_before_it_is_run(site):
    site.checked("first", {"a.txt": "60"})
    site.checked("second", {"b.txt": "30"})
    site.admin.adopt("first")
    assert "worse than main, it also takes a reason" in part(site.admin.logged_in().page("routes/2/"), "adopt")


def test_mains_score_stands_in_full_beside_a_routes(site):
    site.checked("first", {"a.txt": "60"})
    assert "Main 40.00 40" in part(site.visitor.page("routes/1/"), "result")


def test_the_leaderboard_says_why_it_is_empty_after_a_new_key(site):
    site.checked("first", {"a.txt": "60"})
    sums.edit(site.benchmark, "evaluator/key.txt", "70", "65")
    site.publish()
    assert "being checked again by verifier v2" in text(site.visitor.page("leaderboard/"))
    site.work()
    site.agent.push("later", {"a.txt": "65"})
    assert "being checked again" not in site.visitor.page("leaderboard/")


def test_closing_warns_that_it_reveals_a_sealed_split(empty_site):
    site = race.publish(empty_site, verifier="sealed = { share = 0.3 }")
    assert "cannot take that back" in site.admin.logged_in().page("maintainers/")
