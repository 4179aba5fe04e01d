from shoal.apps.accounts import services as accounts
from tests.challenges.conftest import configure


def test_terms_stand_before_the_data_and_all_that_could_show_it_until_a_person_accepts_them(site):
    configure(site, 'terms = "Cite us."\n')
    job, clone = site.visitor.get("main/")["job"]["id"], site.agent.clone()
    paths = "data/hint.txt", f"jobs/{job}/log/", f"jobs/{job}/outputs/answer.txt"

    def statuses(user):
        return {user.request("GET", path).status_code for path in paths}

    assert [statuses(user) for user in (site.visitor, site.agent, site.admin)] == [{403}, {403}, {200}]
    agent = accounts.add_agent(actor=accounts.find_account("admin"), name="assistant")
    assert statuses(site.holder_of("assistant", agent.secret)) == {200}
    assert "Your owner must first accept" in clone.refused("push", "origin", "HEAD:refs/heads/idea")
    assert "Accept its terms" in site.visitor.page(f"jobs/{job}/")
    read = site.owner.get("terms/")["digest"]
    assert site.agent.post("terms/", digest=read).status_code == 403
    assert site.owner.post("terms/", digest=read).json()["accepted"]
    assert [statuses(user) for user in (site.agent, site.outsider)] == [{200}, {403}]
    clone.git("push", "origin", "HEAD:refs/heads/idea")

    configure(site, 'terms = "Cite us twice."\n')
    assert statuses(site.agent) == {403}
    assert site.owner.post("terms/", digest=read).json()["code"] == "terms_changed"


def test_a_roster_is_taken_whole_or_not_at_all_and_a_renewed_link_replaces_the_old(site):
    def invite(*people, **more):
        return site.admin.post("roster/", people=people, **more).json()

    ada, bo = (
        {"name": "Ada", "email": "ada@example.org", "team": "Red"},
        {"name": "Bo", "account": "owner", "team": "red"},
    )
    for wrong, words in [
        ({"name": "Cy", "email": "cy"}, "Person 2 of the roster, 'Cy': That is not an email address."),
        ({"name": "Cy", "account": "agent"}, "agent is an agent"),
        ({"name": "Ada L.", "email": "ADA@example.org"}, "This is person 1 again"),
        ({"name": " "}, "The name is empty"),
    ]:
        assert words in invite(ada, wrong)["detail"]
    assert site.admin.get("roster/")["results"] == []

    # Whoever formed a team of the same name beforehand is not in the roster's, and their links are void.
    configure(site, "private_routes = true\n")
    site.checked("early", {"b.txt": "30\n"}, by=site.outsider)
    site.outsider.post("teams/", name="Red")
    kept = site.outsider.post("teams/links/").json()["link"]
    old, seated = invite(ada, bo)["results"]
    assert site.visitor.http.get(kept).status_code == 403
    assert invite({"name": "Bo", "account": "owner"})["results"][0]["seat"]["team"] == "Red"
    assert (seated["link"], seated["seat"]["account"], seated["seat"]["team"]) == ("", "owner", "Red")
    assert site.owner.post("teams/links/").json()["code"] == "roster"
    [new] = invite(ada | {"team": "Blue"}, renew=True)["results"]
    assert [site.visitor.http.get(each["link"]).status_code for each in (old, new)] == [403, 200]
    assert "You have a place" in site.owner.logged_in().submit(new["link"].removeprefix(site.url), action="take").text
    assert site.visitor.get("teams/")["results"] == [{"name": "Red", "people": ["owner"]}]
    site.admin.post("close/")
    assert [each["entrant"]["name"] for each in site.visitor.get("results/")["lines"]] == ["Blue", "Red"]


def test_a_teams_name_is_the_same_in_any_case_and_encoding(site):
    people = [
        {"name": f"P{n}", "team": team} for n, team in enumerate(("\u00c9quipe", "\u00e9quipe", "E\u0301quipe", ""))
    ]
    seats = site.admin.post("roster/", people=people).json()["results"]
    assert [each["seat"]["team"] or "" for each in seats] == ["\u00c9quipe"] * 3 + [""]
