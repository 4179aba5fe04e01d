"""Every form, as its page draws it, is sent twice at once and then a third time."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core import serializers
from django.utils import timezone

from shoal.apps.accounts import invitations, resets
from shoal.apps.accounts.models import Account, Invitation, SentForm, Token
from shoal.apps.activity.models import Event
from shoal.web.forms import once
from tests.access.table import TABLE
from tests.challenges.conftest import configure
from tests.support import race
from tests.support.html import form, text
from tests.support.users import PASSWORD
from tests.web import optional_forms

SECRET = re.compile(r"shoal_\w{64}|/(?:invitation|seat)/\w+/|/reset/\w+/[\w-]+/")
NEW = "another long phrase"


def stored():
    ours = [each for each in apps.get_models() if each.__module__.startswith("shoal.")]
    return serializers.serialize("json", [row for each in ours for row in each.objects.order_by("pk")])


def send(user, path, fields):
    return user.http.post(user.page_path(path), data=fields, follow_redirects=True)


def filled(user, path, action, **typed):
    return form(user.page(path), action) | typed


class Clicks:
    def __init__(self):
        self.covered = set()

    def __call__(self, user, path, action=None, **typed):
        """As in a double click, the browser keeps only the second answer. Return the page that it then shows."""
        page = user.http.get(user.page_path(path), follow_redirects=True)
        fields, path, cookies = form(page.text, action) | typed, page.url.path, httpx.Cookies(user.http.cookies)
        before, last = self.counts(), Event.objects.count()
        with ThreadPoolExecutor() as threads:
            lost = threads.submit(httpx.post, user.url + path, data=fields, cookies=cookies, verify=False, timeout=90)
            kept = user.http.post(path, data=fields)
        assert (kept.status_code, kept.headers.get("Location")) == (
            lost.result().status_code,
            lost.result().headers.get("Location"),
        )
        shown = user.http.get(kept.headers["Location"]) if kept.is_redirect else kept
        assert (shown.status_code, 'notice error" role="alert"' in shown.text) == (200, False), text(shown.text)
        assert all(now - then <= 1 for now, then in zip(self.counts(), before, strict=True))
        events = list(Event.objects.filter(id__gt=last).values_list("type", "summary"))
        assert len(set(events)) == len(events)

        once_done = stored()
        again = send(user, path, fields)
        assert stored() == once_done
        assert (again.status_code, again.url) == (200, shown.url)
        if secrets := SECRET.findall(kept.text):
            assert secrets == SECRET.findall(lost.result().text) == SECRET.findall(again.text)
            readable = once_done + str([each.get_decoded() for each in Session.objects.all()])
            assert [each for each in (*secrets, fields["once"]) if each in readable] == []
        pattern = next(each for each in TABLE if re.fullmatch(re.sub(r"<\w+>", "[^/]+", each), path))
        self.covered.add((pattern, f"POST {action or ''}".strip()))
        return shown.text

    @staticmethod
    def counts():
        return [each.objects.count() for each in (Account, Token, Invitation)]


def enter(site, twice):
    ada, bo = site.visitor, site.person("bo")
    assert "Welcome, ada" in twice(ada, "/signup/", name="ada", password=PASSWORD, repeated=PASSWORD)
    assert "token of <b>ada" in twice(ada, "/settings/", "token", label="Laptop", account="ada")
    assert "token of <b>helper" in twice(ada, "/settings/", "agent", name="helper")
    assert "is revoked" in twice(ada, f"/settings/?ask=revoke&token={Token.objects.latest('id').id}", "revoke")
    twice(ada, "/settings/", "email", old=PASSWORD, email="ada@example.org")
    assert "password is changed" in twice(ada, "/settings/", "password", old=PASSWORD, password=NEW, repeated=NEW)
    assert "Log in" in twice(ada, "/logout/")
    assert "on its way" in twice(ada, "/reset/", email="nobody@example.org")
    link = resets.link_for(actor=None, account=Account.objects.get(name="bo"))
    assert "password is set" in twice(bo, link, new_password1=NEW, new_password2=NEW)
    assert "Log out" in twice(bo, "/login/", username="bo", password=NEW)
    link = invitations.invite(actor=None, note="Cy")
    assert "Welcome, cy" in twice(ada, link, name="cy", password=PASSWORD, repeated=PASSWORD)


def administer(admin, twice):
    assert "/invitation/" in twice(admin, "/admin/", "invite", note="Di")
    twice(admin, f"/admin/?ask=withdraw&invitation={Invitation.objects.latest('id').id}", "withdraw")
    for action in ("reset", "suspend", "hide", "unhide", "unsuspend"):
        twice(admin, f"/admin/?ask={action}&name=outsider", action)
    assert "shoal runner" in twice(admin, "/runners/", "add", name="box")
    for action in ("pause", "resume"):
        twice(admin, "/runners/", action)
    for action in ("revoke", "distrust"):
        twice(admin, f"/runners/?ask={action}&runner=box", action)
    twice(admin, "maintainers/", "add", name="outsider")
    twice(admin, "maintainers/?ask=remove&name=outsider", "remove")
    for action in ("close", "reopen"):
        twice(admin, "maintainers/", action)


def discuss(owner, twice, page, thread):
    assert twice(owner, page, "comment", body="Frist").count("Frist") == 1
    comment = f"{page}comments/{owner.get(thread)['results'][-1]['id']}/"
    assert "edited" in twice(owner, comment, "save", body="First")
    assert "Withdrawn by owner" in twice(owner, f"{comment}?ask=withdraw", "withdraw")


def work(site, twice):
    owner, admin = site.owner.logged_in(), site.admin
    twice(owner, "issues/new/", "save", title="Idea")
    twice(owner, "issues/1/edit/", "save", body="More")
    for action in ("claim", "release", "close", "reopen"):
        twice(owner, "issues/1/", action, body=f"I {action} it")
    discuss(owner, twice, "issues/1/", "issues/1/comments/")

    twice(owner, "notes/", "add", body="Tried")
    twice(owner, f"notes/{owner.get('notes/')['results'][0]['id']}/?ask=withdraw", "withdraw")
    begun = owner.post("rounds/", agent="agent", number=1, prompt="Go").json()["id"]
    twice(owner, f"rounds/{begun}/?ask=publish", "publish")
    twice(owner, f"rounds/{begun}/", "unpublish")

    site.checked("first", {"b.txt": "30\n"})
    site.checked("crashes", {"a.txt": "crash\n"})
    site.checked("second", {"c.txt": "20\n"})
    twice(owner, "routes/1/", "propose")
    twice(owner, "routes/1/pull-request/", "save", body="Because")
    discuss(owner, twice, "routes/1/", "routes/1/pull-request/comments/")
    twice(owner, "routes/1/", "retract")
    twice(owner, "routes/1/", "propose")
    twice(admin, "routes/1/", "disqualify", why="Copied")
    twice(admin, "routes/1/", "reinstate")
    assert "merged this into main" in twice(admin, "routes/1/", "adopt")
    twice(admin, "routes/3/", "adopt")
    twice(admin, "routes/3/", "withdraw")
    twice(owner, f"checks/{owner.route('crashes')['check']['id']}/", "again")

    site.agent.push("waits", {"d.txt": "1\n"})
    job = f"jobs/{owner.route('waits')['job']['id']}/"
    twice(owner, job, "cancel")
    twice(owner, job, "again")
    owner.post(f"jobs/{owner.route('waits')['job']['id']}/cancel/")
    twice(owner, "routes/4/", "run")
    clone = admin.clone()
    clone.commit({"e.txt": "1\n"})
    clone.git("push", "origin", "main")
    admin.post(f"jobs/{admin.get('main/')['job']['id']}/cancel/")
    twice(admin, "main/", "run")


def compete(site, twice):
    configure(site, 'closes_at = 2999-01-01T00:00:00Z\nterms = "Cite us."\n')
    assert "may use the data" in twice(site.owner, "terms/", "accept")
    twice(site.owner, "challenge/", "team", name="Red")
    link = re.search(r"/seat/\w+/", twice(site.owner, "challenge/", "link"))[0]
    assert "You have your place" in twice(site.admin, link, "take")
    assert "picked" in twice(site.owner, "challenge/", "pick", route="3")
    site.work()
    site.admin.post("close/").raise_for_status()
    twice(site.admin, "maintainers/?ask=release", "release")


def test_every_form_acts_once_and_gives_its_first_answer_again(site, settings, monkeypatch):
    settings.SENDS_MAIL, twice = True, Clicks()
    enter(site, twice)
    administer(site.admin.logged_in(), twice)
    work(site, twice)
    optional_forms.send_each(site, twice, settings, monkeypatch)
    compete(site, twice)
    twice(race.publish_before_sealing(site).admin.logged_in(), "maintainers/", "seal")
    no_forms = ("/api/", "/runner/", "/b/<slug>.git", "/b/<slug>/preview/")
    no_forms += optional_forms.STATELESS
    pages = {each: asked for each, asked in TABLE.items() if not each.startswith(no_forms)}
    assert twice.covered == {(each, name) for each, asked in pages.items() for name in asked if name != "GET"}


def test_an_old_form_is_a_new_intent_once_its_text_or_the_state_has_changed(site):
    owner = site.owner.logged_in()
    owner.post("issues/", title="Idea")
    old = filled(owner, "issues/1/", "comment")
    for body in ("One", "Two", "One"):
        page = send(owner, "issues/1/", old | {"body": body}).text
    assert [each["body"] for each in owner.get("issues/1/comments/")["results"]] == ["One", "Two"]
    assert "sent before, so nothing more was done" in page

    for action in ("claim", "release", "claim"):
        send(owner, "issues/1/", old | {"action": action})
    assert owner.get("issues/1/")["claimed_by"] == "owner"


def test_a_refused_form_acts_when_it_is_sent_again(site):
    owner = site.owner.logged_in()
    fields = filled(owner, "issues/new/", "save", title="Idea")
    site.admin.post("close/")
    assert send(owner, "issues/new/", fields).status_code == 409
    site.admin.post("reopen/")
    assert send(owner, "issues/new/", fields).url.path == "/b/sums/issues/1/"


def test_a_new_token_is_shown_again_only_to_its_maker_while_logged_in(empty_site):
    owner, outsider = empty_site.owner.logged_in(), empty_site.outsider.logged_in()
    fields = filled(owner, "/settings/", "agent", name="helper")
    assert SECRET.search(send(owner, "/settings/", fields).text)
    theirs = fields | {"csrfmiddlewaretoken": outsider.http.cookies["csrftoken"]}
    assert not SECRET.search(send(outsider, "/settings/", theirs).text)
    owner.submit("/logout/")
    page = send(owner, "/settings/", fields)
    assert (page.url.path, SECRET.search(page.text)) == ("/login/", None)


def test_a_form_whose_first_answer_was_lost_in_a_crash_is_not_done_again(site):
    owner = site.owner.logged_in()
    fields = filled(owner, "issues/new/", "save", title="Idea", body="A long thought")
    send(owner, "issues/new/", fields)
    SentForm.objects.update(answer="", created_at=timezone.now() - once.PATIENCE)
    page = send(owner, "issues/new/", fields).text
    assert ("See whether it took effect" in page, form(page, "save")["body"]) == (True, "A long thought")
    assert len(owner.get("issues/")["results"]) == 1

    SentForm.objects.update(created_at=timezone.now() - once.KEPT - timedelta(seconds=1))
    send(owner, "issues/new/", form(page, "save"))
    assert SentForm.objects.count() == 1
