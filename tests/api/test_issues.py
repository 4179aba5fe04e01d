from concurrent.futures import ThreadPoolExecutor

from django.utils import timezone

from shoal.apps.issues.models import Issue


def test_an_issue_is_opened_and_read_back(site):
    response = site.agent.post("issues/", title="  Try\n ridge ", body="    code\r\nand text")
    assert response.status_code == 201
    assert response.json() == site.visitor.get("issues/1/")
    expected = {"number": 1, "title": "Try ridge", "body": "    code\nand text", "state": "open", "author": "agent"}
    assert response.json().items() >= expected.items()


def test_of_many_who_claim_at_once_one_holds_the_issue(site):
    site.agent.post("issues/", title="Work")
    users = [site.agent, site.owner, site.outsider, site.admin]
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(lambda user: user.post("issues/1/claim/").status_code, users))
    assert sorted(statuses) == [200, 409, 409, 409]

    holder = users[statuses.index(200)]
    assert holder.post("issues/1/claim/").json()["claimed_by"] == holder.name
    assert [event["actor"] for event in site.visitor.events("issue.claimed")] == [holder.name]


def test_a_claim_ends_when_it_runs_out_or_is_released(site):
    site.agent.post("issues/", title="Work")
    site.outsider.post("issues/1/claim/")
    Issue.objects.update(claimed_until=timezone.now())
    assert site.agent.post("issues/1/claim/").status_code == 200
    assert site.outsider.request("DELETE", "issues/1/claim/").status_code == 403
    assert site.owner.request("DELETE", "issues/1/claim/").json()["claimed_by"] is None


def test_its_author_closes_an_issue_and_then_it_cannot_be_claimed(site):
    site.agent.post("issues/", title="Work")
    assert site.outsider.post("issues/1/close/").status_code == 403
    assert site.agent.post("issues/1/close/").json()["state"] == "closed"
    assert site.agent.post("issues/1/claim/").status_code == 409
    assert site.visitor.get("issues/", state="open")["results"] == []


def test_a_branch_belongs_to_the_issue_that_its_name_starts_with(site):
    site.agent.post("issues/", title="Work")
    clone = site.agent.clone()
    clone.git("push", "origin", "@:1-a", "@:11-b", "@:1b", "@:c-1-d")
    routes = site.visitor.get("routes/")["results"]
    assert {route["branch"]: route["issue"] for route in routes} == {"1-a": 1, "11-b": None, "1b": None, "c-1-d": None}


def test_a_branch_that_came_before_its_issue_joins_it_on_the_next_push(site):
    clone = site.agent.push("1-early", {"a.txt": "1"})
    site.agent.post("issues/", title="Late")
    clone.commit({"a.txt": "2"})
    clone.git("push", "origin", "@:1-early")
    assert site.visitor.route("1-early")["issue"] == 1


def test_control_characters_reach_no_summary(site):
    site.agent.post("issues/", title="a\x1b[2Jb\u202ec")
    site.agent.push("try", {}, "d\x1b[2Je\rf")
    summaries = [site.visitor.events(kind)[0]["summary"] for kind in ("issue.opened", "route.pushed")]
    assert [summary.partition(": ")[2] for summary in summaries] == ["a [2Jb c", "d [2Je f"]


def test_an_issue_is_edited_commented_on_reopened_and_found(site):
    site.agent.post("issues/", title="Work", body="About ridge")
    site.outsider.post("issues/", title="Other")
    assert site.outsider.request("PATCH", "issues/1/", json={"title": "Mine"}).status_code == 403
    assert site.owner.request("PATCH", "issues/1/", json={"title": "Tuning"}).json()["body"] == "About ridge"
    assert site.outsider.post("issues/1/comments/", body=" ").status_code == 400
    assert site.outsider.post("issues/1/comments/", body="Good idea").status_code == 201
    site.agent.post("issues/1/close/")
    assert site.outsider.post("issues/1/reopen/").status_code == 403
    assert site.agent.post("issues/1/reopen/").json()["state"] == "open"

    assert [each["body"] for each in site.visitor.get("issues/1/comments/")["results"]] == ["Good idea"]
    for query, numbers in [({"q": "RIDGE tun"}, [1]), ({"q": "#2"}, [2]), ({"author": "owner"}, [1]), ({"q": "%"}, [])]:
        assert [each["number"] for each in site.visitor.get("issues/", **query)["results"]] == numbers
