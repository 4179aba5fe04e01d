"""Every form, without JavaScript."""

import re

from shoal.web.views import jobs
from tests.support import sums
from tests.support.html import part, text
from tests.support.users import PASSWORD


def test_signing_up_names_what_is_wrong_and_goes_on_only_within_the_site(empty_site):
    visitor, good = empty_site.visitor, {"name": "ada", "password": PASSWORD, "repeated": PASSWORD}
    for change, words in [
        ({"name": "Owner"}, "is taken"),
        ({"name": "a b"}, "letters, digits"),
        ({"repeated": "other"}, "passwords differ"),
        ({"password": "password", "repeated": "password"}, "too common"),
    ]:
        response = visitor.submit("/signup/", **good | change)
        assert (response.is_client_error, words in response.text) == (True, True)
    assert visitor.submit("/signup/", **good, next="//elsewhere.invalid/").url.path == "/settings/"
    assert visitor.get("/api/v1/me/") == {"name": "ada", "owner": None, "is_admin": False}
    assert "Log in" in visitor.submit("/logout/").text
    assert "do not match" in visitor.submit("/login/", username="agent", password=PASSWORD).text


def test_tokens_and_agents_are_made_shown_once_and_revoked(empty_site):
    ada, program = empty_site.outsider.logged_in(), empty_site.visitor
    made = ada.submit("/settings/", action="agent", name="helper")
    assert "no-store" in made.headers["Cache-Control"]
    token = re.search(r"shoal_\w{64}", ada.submit("/settings/", action="token", label="Lab", account="helper").text)[0]
    program.http.headers["Authorization"] = f"Bearer {token}"
    assert program.get("/api/v1/me/")["owner"] == "outsider"
    assert token not in ada.page("/settings/")
    assert ada.submit("/settings/", action="token", label="Lab", account="helper").status_code == 409
    assert ada.submit("/settings/", action="token", label="Stolen", account="admin").status_code == 403

    number = re.search(r'name="token" value="(\d+)"', ada.page("/settings/"))[1]
    assert empty_site.owner.logged_in().submit("/settings/", action="revoke", token=number).status_code == 404
    assert "“Lab” is revoked" in ada.submit("/settings/", action="revoke", token=number).text
    assert program.request("GET", "/api/v1/me/").status_code == 401


def test_changing_a_password_takes_the_old_one_and_ends_other_logins(empty_site):
    here, there, new = empty_site.owner.logged_in(), empty_site.visitor, "another long one"
    there.submit("/login/", username="OWNER", password=PASSWORD)
    fields = {"action": "password", "password": new, "repeated": new}
    assert "not your current password" in here.submit("/settings/", old="wrong", **fields).text
    there.page("/settings/")
    assert "password is changed" in here.submit("/settings/", old=PASSWORD, **fields).text
    there.page("/settings/", 302)
    assert there.submit("/login/", username="owner", password=new).url.path == "/"


def test_an_issue_is_opened_edited_claimed_commented_on_closed_and_reopened(site):
    owner, outsider = site.owner.logged_in(), site.outsider.logged_in()
    assert site.visitor.submit("issues/new/", action="save", title="Hello").url.path == "/login/"
    refused = owner.submit("issues/new/", action="save", title="x" * 201, body="A long thought")
    assert "the limit is 200" in refused.text
    assert "A long thought</textarea>" in refused.text
    assert owner.submit("issues/new/", action="save", title="Frist", body="").url.path == "/b/sums/issues/1/"
    assert outsider.submit("issues/1/edit/", action="save", title="Mine", body="").status_code == 403
    assert "<math" in owner.submit("issues/1/edit/", action="save", title="First", body="$x^2$").text

    assert "outsider holds this issue" in text(outsider.submit("issues/1/", action="claim").text)
    assert owner.submit("issues/1/", action="claim").status_code == 409
    assert "Nobody holds" in outsider.submit("issues/1/", action="release").text

    head = site.visitor.get("main/")["head"]
    page = outsider.submit("issues/1/", action="comment", body=f"See #1 and {head}").text
    assert f'href="/b/sums/commit/{head}/"' in page
    assert outsider.submit("issues/1/", action="close").status_code == 403
    assert "Not needed" in owner.submit("issues/1/", action="close", body="Not needed").text
    assert ("First" in owner.page("issues/"), "First" in owner.page("issues/?state=closed&q=first")) == (False, True)
    owner.submit("issues/1/", action="reopen")
    assert site.visitor.get("issues/1/")["state"] == "open"


def why_off(user, number, **options):
    page = user.page(f"routes/{number}/", **options)
    return text(re.search(r'<p id="why">.*?</p>', page)[0]) if re.search(r"disabled[^>]*>Adopt<", page) else None


def test_the_adopt_button_says_exactly_why_it_is_off(site):
    admin = site.admin.logged_in()
    site.checked("low", {"a.txt": "1"})
    site.checked("crashes", {"run.sh": "exit 1"})
    site.checked("good", {"a.txt": "60"})
    site.checked("rival", {"a.txt": "70"})
    site.agent.push("queued", {"a.txt": "61"})

    assert 'It does not meet "Close enough"' in why_off(admin, 1)
    assert "exited with status 1" in why_off(admin, 2)
    assert "has no check by verifier v1 yet" in why_off(admin, 5)
    assert "only a maintainer can adopt it. Log in" in why_off(site.visitor, 3)
    assert "only a maintainer can adopt it. Ask" in why_off(site.owner.logged_in(), 3)
    assert "has moved since you opened" in why_off(admin, 3, headers={"Shoal-Reviewed": "0" * 40})
    assert why_off(admin, 3) is None

    assert admin.submit("routes/3/", action="adopt", head="0" * 40).status_code == 409
    page = admin.submit("routes/3/", action="adopt", head=site.visitor.route("good")["head"]).text
    assert "admin merged this into main" in part(page, "adopt")
    assert "a.txt" in part(page, "changes")
    assert "conflicts with main in a.txt" in why_off(admin, 4)


def test_the_adopt_button_knows_what_an_earlier_merge_gave(site):
    admin = site.admin.logged_in()
    for branch, number in (("first", 55), ("worse", 20), ("fails", 90)):
        site.checked(branch, {f"{branch}.txt": f"{number}\n"})
    for branch in ("first", "worse", "fails"):
        admin.adopt(branch)
    site.work()
    assert "so adopting it takes a reason" in part(admin.page("routes/2/"), "adopt")
    assert "The result of merging did not pass" in why_off(admin, 3)
    assert "worse merged with main: 85" in admin.page("leaderboard/")
    admin.submit("routes/2/", action="adopt", head=site.visitor.route("worse")["head"], reason="Simpler")
    assert "This is main’s own value" in admin.page("main/")


def test_a_pull_request_is_opened_and_discussed(site):
    site.agent.push("try", {"a.txt": "60"})
    assert site.outsider.logged_in().submit("routes/1/", action="propose", title="Mine").status_code == 403
    site.owner.logged_in().submit("routes/1/", action="propose", title="Go higher", body="Because.")
    page = site.outsider.submit("routes/1/", action="comment", body="Why *sixty*?").text
    assert "Go higher Because." in part(page, "pull-request")
    assert part(page, "timeline").endswith("Go higher just now outsidercommented just now Edit Withdraw Why sixty?")


def test_a_failed_job_says_whose_fault_it_was_cuts_a_long_log_and_runs_again(site, monkeypatch):
    monkeypatch.setattr(jobs, "_LOG_CHARACTERS", 30)
    site.checked("try", {"run.sh": r"echo first; seq 100; printf '10%%\r99%%\r\033[31mred\033[0m\r\n'; exit 3"})
    path = f"jobs/{site.visitor.route('try')['job']['id']}/"
    page = site.visitor.page(path)
    assert "The route’s fault. sh run.sh exited with status 3." in text(page)
    assert part(page, "log-title").endswith("98 99 100 red")
    assert ("Read the rest" in page, "Run again" in page, "first" in part(page, "log-title")) == (True, False, False)
    assert "Queued" in site.owner.logged_in().submit(path, action="again").text


def test_maintainers_manage_members_see_versions_and_close_the_benchmark(site):
    admin = site.admin.logged_in()
    site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "60 x"}))
    assert "v2 Changed: answer key or scorer Current" in part(site.visitor.page("maintainers/"), "versions")
    assert "no account named" in admin.submit("maintainers/", action="add", name="nobody").text
    assert "owner" in part(admin.submit("maintainers/", action="add", name="owner").text, "members")
    assert "owner" not in part(admin.submit("maintainers/", action="remove", name="owner").text, "members")

    assert "This benchmark is closed" in admin.submit("maintainers/", action="close").text
    clone = site.agent.clone()
    assert "is closed, and takes no new work" in clone.refused("push", "origin", "@:late")
    assert site.agent.post("issues/", title="Late").json()["code"] == "benchmark_closed"
    admin.submit("maintainers/", action="reopen")
    assert "Route 1" in clone.git("push", "origin", "@:late")
