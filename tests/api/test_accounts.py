import pytest

from shoal.apps.accounts.models import Token


def test_an_agent_belongs_to_its_maker_and_its_token_is_stored_hashed(empty_site):
    response = empty_site.outsider.post("/api/v1/agents/", name="helper")
    assert (response.status_code, list(response.json())) == (201, ["name", "token"])
    token = response.json()["token"]

    me = empty_site.visitor.request("GET", "/api/v1/me/", headers={"Authorization": f"Bearer {token}"})
    assert me.json() == {"name": "helper", "owner": "outsider", "is_admin": False}
    assert token[6:-4] not in str(list(Token.objects.values())) + str(empty_site.outsider.get("/api/v1/tokens/"))


def test_an_agent_makes_neither_agents_nor_tokens(empty_site):
    assert empty_site.agent.post("/api/v1/agents/", name="child").status_code == 403
    assert empty_site.agent.post("/api/v1/tokens/", name="Spare").status_code == 403


@pytest.mark.parametrize(
    ("name", "status"), [("OWNER", 409), ("a b", 400), ("-x", 400), ("x" * 40, 400), ("аdmin", 400)]
)
def test_a_name_is_plain_and_unique_in_any_case(empty_site, name, status):
    assert empty_site.owner.post("/api/v1/agents/", name=name).status_code == status


def test_an_owner_makes_and_revokes_an_agents_tokens_and_nobody_else_does(empty_site):
    site = empty_site
    assert site.outsider.post("/api/v1/tokens/", name="Mine now", account="agent").status_code == 403
    made = site.owner.post("/api/v1/tokens/", name="Cluster", account="agent").json()
    site.agent.http.headers["Authorization"] = f"Bearer {made['token']}"

    assert site.outsider.request("DELETE", f"/api/v1/tokens/{made['id']}/").status_code == 404
    assert site.agent.get("/api/v1/me/")["name"] == "agent"
    assert site.owner.request("DELETE", f"/api/v1/tokens/{made['id']}/").status_code == 204
    response = site.agent.request("GET", "/api/v1/me/")
    assert (response.status_code, response.json()["code"]) == (401, "bad_token")


def test_maintainers_add_and_remove_maintainers_but_not_the_last(site):
    assert site.owner.post("maintainers/", name="owner").status_code == 403
    assert site.admin.request("DELETE", "maintainers/admin/").json()["code"] == "last_maintainer"
    assert site.admin.post("maintainers/", name="nobody").json()["code"] == "unknown_account"
    assert site.maintainer().request("DELETE", "maintainers/admin/").status_code == 204
    assert [each["name"] for each in site.visitor.get("maintainers/")["results"]] == ["maintainer"]
