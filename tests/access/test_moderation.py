import json

import pytest

from shoal.apps.accounts.models import Withheld
from shoal.apps.accounts.services import find_account
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.jobs.models import Job
from shoal.core.errors import Conflict
from shoal.flow import hiding, suspending
from shoal.flow.refs import record_branches
from shoal.git.repository import Repository
from tests.access.addresses import addresses
from tests.access.table import ANYONE, TABLE
from tests.support import busy

SPAM = "xyzzyspam"


def admin_does(site, action, name):
    response = site.admin.submit("/admin/", action=action, name=name)
    assert response.status_code == 200, response.text


def test_suspension_stops_logins_tokens_agents_claims_and_jobs_until_it_is_lifted(site):
    site.admin.logged_in()
    site.owner.logged_in()
    site.agent.post("issues/", title="Work")
    site.agent.post("issues/1/claim/")
    clone = site.agent.push("own", {"a.txt": "1"})
    site.agent.push("shared", {"a.txt": "2"})
    site.outsider.push("same-tree", {"a.txt": "2"})
    site.agent.post("routes/1/explore/", command="true")
    admin_does(site, "suspend", "owner")
    assert [user.request("GET", "/api/v1/me/").status_code for user in (site.owner, site.agent)] == [401, 401]
    assert "Authentication failed" in clone.refused("push", "origin", "HEAD:refs/heads/more")
    site.owner.page("/settings/", status=302)
    assert "is suspended" in site.owner.submit("/login/", username="owner", password="correct horse battery").text
    assert site.outsider.post("issues/1/claim/").status_code == 200
    assert list(Job.objects.order_by("id").values_list("state", flat=True))[1:] == ["cancelled", "queued", "cancelled"]
    with pytest.raises(Conflict, match="belongs to owner"):
        suspending.unsuspend(actor=None, account=find_account("agent"))
    admin_does(site, "unsuspend", "owner")
    assert site.agent.route("own")["job"]["state"] == "queued"
    assert site.admin.submit("/admin/", action="suspend", name="admin").status_code == 409


def test_hiding_leaves_no_word_anywhere_and_can_be_undone(site):
    site.admin.logged_in()
    busy.fill(site)
    site.outsider.post("issues/", title="Honest")
    site.outsider.push("honest", {"a.txt": "3"})
    site.agent.request("PATCH", "issues/1/", json={"title": SPAM, "body": SPAM})
    site.agent.post("issues/2/comments/", body=SPAM)
    site.outsider.post("routes/3/pull-request/", title="Honest")
    site.owner.post("routes/3/pull-request/comments/", body=SPAM)
    site.agent.post("assets/", name=SPAM, filename="f", digest=site.agent.upload(b"2"), source=SPAM, licence="L")
    site.agent.push(SPAM, {"b.txt": "40\n", "notes.md": SPAM}, SPAM)
    site.agent.push(f"{SPAM}-fails", {"run.sh": f"echo {SPAM}; exit 1"}, SPAM)
    site.work()
    site.agent.post("routes/4/pull-request/", title=SPAM, body=SPAM)
    site.agent.post("routes/4/explore/", command=f"echo {SPAM}")
    spam, failed = site.agent.route(SPAM), site.agent.route(f"{SPAM}-fails")
    urls = {address for pattern, address in addresses(site).items() if TABLE[pattern].get("GET") == ANYONE}
    ours = site.agent.route("1-plain")
    swaps = [("routes/2", "routes/3"), ("routes/2", "routes/4"), ("route-2", "route-4"), ("route-2", "main")]
    swaps += [("issues/1", "issues/2"), ("issues/", "issues/?state=closed"), (ours["head"], spam["head"])]
    swaps += [(f"jobs/{ours['job']['id']}", f"jobs/{failed['job']['id']}"), ("compare/", "compare/?a=4")]
    swaps += [(f"checks/{ours['check']['id']}", f"checks/{spam['check']['id']}")]
    urls |= {url.replace(*swap) for url in urls for swap in swaps}

    def showing(urls):
        answers = {url: site.visitor.request("GET", url) for url in urls}
        assert [url for url, answer in answers.items() if answer.status_code >= 500] == []
        return {url for url, answer in answers.items() if SPAM in answer.text}

    before, events, board = showing(urls), site.visitor.events(), site.visitor.get("leaderboard/")
    assert len(before) > 30
    for _ in range(2):
        admin_does(site, "hide", "owner")
    assert showing(urls) == set()
    assert SPAM not in site.visitor.clone().git("cat-file", "--batch-all-objects", "--batch")
    hidden = site.visitor.events()
    assert [event["id"] for event in hidden] == list(range(1, len(hidden) + 1))
    assert "outsider opened issue #2: Honest" in [event["summary"] for event in hidden]
    assert [row["name"] for row in site.visitor.get("leaderboard/")["results"] if row["kind"] == "route"] == ["honest"]
    assert [route["branch"] for route in site.visitor.get("routes/")["results"]] == ["honest"]
    assert site.admin.submit("/admin/", action="unsuspend", name="owner").status_code == 409

    admin_does(site, "unhide", "owner")
    assert showing(before) == before
    assert site.visitor.events()[: len(events)] == events
    assert site.visitor.get("leaderboard/") == board
    assert site.visitor.clone().remote(SPAM) == spam["head"]
    assert not Withheld.objects.exists()


@pytest.mark.parametrize(("name", "taken"), [("idea", "idea"), ("idea", "idea/new"), ("idea/old", "idea")])
def test_a_route_whose_name_was_taken_while_it_was_hidden_comes_back_closed(site, name, taken):
    site.agent.push(name, {"a.txt": "1"})
    hiding.hide(actor=None, account=find_account("agent"))
    assert site.owner.get("/api/v1/me/")["name"] == "owner"
    theirs = site.outsider.push(taken, {"a.txt": "2"})
    hiding.unhide(actor=None, account=find_account("agent"))
    assert [site.visitor.get(f"routes/{number}/")["state"] for number in (1, 2)] == ["closed", "open"]
    assert theirs.remote(taken) == theirs.head


def test_hiding_that_is_cut_short_is_finished_by_doing_it_again(site, monkeypatch):
    clone, agent = site.agent.push("idea", {"a.txt": "1"}), find_account("agent")
    with monkeypatch.context() as patch:
        patch.setattr(hiding, "advance_alike", lambda route: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            hiding.hide(actor=None, account=agent)
    hiding.hide(actor=None, account=agent)
    assert site.visitor.get("routes/")["results"] == []
    hiding.unhide(actor=None, account=agent)
    assert (site.visitor.route("idea")["state"], site.visitor.clone().remote("idea")) == ("open", clone.head)


def cut_unhiding_short(site, monkeypatch, owner, name):
    clone = site.agent.push("idea", {"a.txt": "1"})
    hiding.hide(actor=None, account=find_account("agent"))
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            hiding.unhide(actor=None, account=find_account("agent"))
    record_branches(Benchmark.objects.get())  # As a server does when it starts.
    return clone


BEFORE_AND_AFTER_GIT = pytest.mark.parametrize("cut", [(Repository, "move"), (hiding, "_put_back")])


@BEFORE_AND_AFTER_GIT
def test_unhiding_that_is_cut_short_is_finished_by_doing_it_again(site, monkeypatch, cut):
    clone = cut_unhiding_short(site, monkeypatch, *cut)
    hiding.unhide(actor=None, account=find_account("agent"))
    routes = site.visitor.get("routes/")["results"]
    assert [(route["number"], route["state"], route["author"]) for route in routes] == [(1, "open", "agent")]
    assert site.visitor.clone().remote("idea") == clone.head


@BEFORE_AND_AFTER_GIT
def test_unhiding_that_is_cut_short_is_undone_by_hiding(site, monkeypatch, cut):
    cut_unhiding_short(site, monkeypatch, *cut)
    hiding.hide(actor=None, account=find_account("agent"))
    assert "idea" not in site.visitor.clone().git("ls-remote", "origin")
    assert "idea" not in json.dumps([site.visitor.events(), site.visitor.get("routes/"), site.visitor.get("jobs/")])


def test_an_account_that_is_not_hidden_cannot_be_unhidden(site):
    with pytest.raises(Conflict, match="agent is not hidden"):
        hiding.unhide(actor=None, account=find_account("agent"))
