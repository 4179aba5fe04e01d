import pytest

from shoal.apps.accounts.services import find_account
from shoal.flow import hiding
from tests.support.snapshots import scenario

pytestmark = pytest.mark.usefixtures("proposed")
THREADS = {"issues/1/comments/": "issue", "routes/1/pull-request/comments/": "pull_request"}
PROPOSAL = "routes/1/pull-request/"


def patch(user, path, **body):
    return user.request("PATCH", path, json=body)


def notes(site):
    return site.visitor.get("briefing/")["latest"][0]["notes"]


@scenario
def proposed(site):
    site.agent.post("issues/", title="Idea")
    site.agent.push("1-idea", {"a.txt": "60"})
    site.agent.post(PROPOSAL, title="Sixty", body="It works")


@pytest.mark.parametrize("thread", THREADS)
def test_a_comment_is_corrected_and_withdrawn_with_the_change_marked(site, thread):
    site.agent.post(thread, body="Earlier")
    first = site.agent.post(thread, body="Frist").json()
    path = f"{thread}{first['id']}/"
    assert patch(site.agent, path, body="Frist").json()["edited_at"] is None
    assert patch(site.agent, path, body=site.owner.token).json()["code"] == "holds_token"
    edited = patch(site.agent, path, body="Mended").json()
    assert (edited["body"], bool(edited["edited_at"]), "Mended" in notes(site)) == ("Mended", True, True)

    for _ in "12":
        gone = site.admin.request("DELETE", path).json()
    assert (gone["body"], gone["withdrawn_by"]) == ("", "admin")
    assert site.visitor.get(thread)["results"][-1] == gone
    assert patch(site.agent, path, body="Back").json()["code"] == "withdrawn"
    assert ("Mended" in notes(site), "Earlier" in notes(site)) == (False, True)
    kinds = [each["type"] for each in site.visitor.events()][-3:]
    assert kinds == [f"{THREADS[thread]}.{each}" for each in ("commented", "comment_edited", "comment_withdrawn")]


def test_an_edit_that_names_an_older_revision_is_refused(site):
    comments = [(f"{each}{(said := site.agent.post(each, body='A').json())['id']}/", said) for each in THREADS]
    for path, read in [*comments, *((each, site.agent.get(each)) for each in ("issues/1/", PROPOSAL))]:
        for _ in "12":
            assert patch(site.agent, path, body="Newer", revision=read["revision"]).status_code == 200
        stale = patch(site.agent, path, body="Older", revision=read["revision"])
        assert (stale.status_code, stale.json()["code"]) == (409, "stale")
        assert patch(site.agent, path, body="Regardless").json()["body"] == "Regardless"


def test_a_withdrawn_pull_request_keeps_its_comments_and_opens_again(site):
    site.admin.post(f"{PROPOSAL}comments/", body="Why?")
    assert site.agent.request("DELETE", PROPOSAL).json()["state"] == "withdrawn"
    assert site.visitor.get("routes/", proposed=True)["results"] == []
    assert ("It works" in notes(site), "withdrawn" in notes(site)) == (False, True)
    again = site.agent.post(PROPOSAL, title="Sixty", body="It really works").json()
    assert (again["state"], again["body"], bool(again["edited_at"])) == ("open", "It really works", True)
    assert len(site.visitor.get(f"{PROPOSAL}comments/")["results"]) == 1


def test_a_pull_request_is_not_withdrawn_from_under_its_adoption(site):
    site.checked("other", {"b.txt": "30\n"})
    site.admin.adopt("other")
    assert site.admin.adopt("1-idea").status_code == 202
    assert site.agent.request("DELETE", PROPOSAL).json()["code"] == "merging"


def test_hiding_covers_corrected_text_and_unhiding_restores_only_what_still_stands(site):
    spammer = site.maintainer("spammer")
    site.agent.request("DELETE", PROPOSAL)
    spammer.post(PROPOSAL, title="Fine")
    patch(spammer, PROPOSAL, title="Buy pills")
    paths = [f"{each}{spammer.post(each, body='Fine').json()['id']}/" for each in THREADS]
    for path in paths:
        patch(spammer, path, body="Buy pills")
    hiding.hide(actor=None, account=find_account("spammer"))
    read = [site.visitor.events(), *map(site.visitor.get, (*THREADS, PROPOSAL))]
    assert "pills" not in str(read) + site.visitor.page("issues/1/") + site.visitor.page("routes/1/")
    assert site.admin.request("DELETE", paths[0]).json()["code"] == "hidden"

    site.agent.request("DELETE", PROPOSAL)
    site.agent.post(PROPOSAL, title="Mine again")
    hiding.unhide(actor=None, account=find_account("spammer"))
    assert site.visitor.get(PROPOSAL)["title"] == "Mine again"
    assert site.visitor.get("issues/1/comments/")["results"][0]["body"] == "Buy pills"
