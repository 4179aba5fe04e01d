"""Whatever becomes of a form, what was typed into it is on the page that follows."""

import pytest
from django.contrib.sessions.models import Session

from tests.support.html import form, text
from tests.support.users import PASSWORD

THOUGHT = 'Half a <thought>,\r\nand "more"'


def send(user, path, fields, origin=None):
    headers = {"Origin": origin or user.url, "Accept": "text/html"}
    return user.http.post(user.page_path(path), data=fields, headers=headers, follow_redirects=True)


@pytest.fixture
def owner(site):
    site.owner.post("issues/", title="Idea", body="First")
    return site.owner.logged_in()


def test_a_comment_stays_in_its_field_when_another_button_is_pressed(site, owner):
    site.checked("good", {"a.txt": "60"})
    site.agent.post("routes/1/pull-request/", title="Good", body="It *is*")
    admin = site.admin.logged_in()
    for path, action in (("issues/1/", "claim"), ("routes/1/", "retract"), ("routes/1/", "adopt")):
        page = send(admin, path, form(admin.page(path), action) | {"body": THOUGHT}).text
        assert (form(page, "comment")["body"], "was not saved" in page) == (THOUGHT, False)
        assert form(admin.page(path), "comment")["body"] == ""
    page = send(owner, "issues/1/", form(owner.page("issues/1/"), "close") | {"body": THOUGHT}).text
    assert form(page, "comment")["body"] == ""


@pytest.mark.parametrize(("lost", "private"), [("sessionid", False), ("sessionid", True), (None, False)])
def test_text_goes_through_the_login_page_and_back_into_its_form(owner, settings, lost, private):
    fields = form(owner.page("issues/1/"), "comment") | {"body": THOUGHT}
    del owner.http.headers["Authorization"]
    owner.http.cookies.delete(lost) if lost else owner.http.cookies.clear()
    settings.REQUIRE_LOGIN = private
    page = send(owner, "issues/1/", fields)
    assert (page.url.path, "Half a <thought>" in text(page.text)) == ("/login/", True)
    for password in ("mistyped", PASSWORD):
        page = send(owner, "/login/", form(page.text) | {"username": "owner", "password": password})
    assert (page.url.path, form(page.text, "comment")["body"]) == ("/b/sums/issues/1/", THOUGHT)
    assert owner.get("issues/1/comments/")["results"] == []


def test_an_expired_form_comes_back_filled_in_unless_another_site_sent_it(owner):
    fields = form(owner.page("issues/new/"), "save") | {"title": "Late", "body": f"{THOUGHT} {owner.token}"}
    owner.logged_in()
    foreign = send(owner, "issues/new/", fields, origin="http://elsewhere.invalid")
    assert (foreign.status_code, "Half a" in foreign.text + owner.page("issues/new/")) == (403, False)

    owner.http.post(owner.page_path("issues/new/"), data=fields, headers={"Origin": owner.url})
    assert owner.token not in str([each.get_decoded() for each in Session.objects.all()])
    page = owner.page("issues/new/")
    assert ("had expired" in page, form(page, "save")["body"]) == (True, f"{THOUGHT} [a token]")
    assert send(owner, "issues/new/", form(page, "save")).url.path == "/b/sums/issues/2/"


def test_text_whose_form_is_gone_is_shown_to_copy(site, owner):
    outsider = site.outsider.logged_in()
    site.admin.post("close/")
    for path, status in (("issues/new/", 409), ("issues/1/edit/", 403), ("issues/9/", 404)):
        page = outsider.submit(path, action="save", title="Late", body=THOUGHT)
        assert (page.status_code, "Late" in page.text, "Half a <thought>" in text(page.text)) == (status, True, True)


def test_a_stale_edit_is_stopped_and_kept_beside_the_newer_version(owner):
    one, other = (form(owner.page("issues/1/edit/"), "save") for _ in "12")
    send(owner, "issues/1/edit/", one | {"body": "Newer"})
    stopped = send(owner, "issues/1/edit/", other | {"title": "Mine"})
    assert (stopped.status_code, owner.get("issues/1/")["body"]) == (409, "Newer")
    assert ("Newer" in stopped.text, form(stopped.text, "save")["title"]) == (True, "Mine")
    send(owner, "issues/1/edit/", form(stopped.text, "save") | {"body": "Both"})
    assert [owner.get("issues/1/")[name] for name in ("title", "body")] == ["Mine", "Both"]
