"""A class of 30 in ten teams, from the roster to the final CSV."""

import csv
import io
import re

from django.test import Client
from typer.testing import CliRunner

from shoal.apps.accounts import services as accounts
from shoal.cli.commands import app
from shoal.flow import upkeep
from tests.support import race
from tests.support.html import text

# Each team's share of the true signal. Teams 0 and 1 hand in the same, and team 9 nothing.
SKILLS = [1.0, 1.0, 0.995, 0.6, 0.55, 0.5, 0.4, 0.2, 0.1]


def shoal(site, user, *arguments, status=0):
    done = CliRunner().invoke(app, list(map(str, arguments)), env={"SHOAL_URL": site.url, "SHOAL_TOKEN": user.token})
    assert done.exit_code == status, done.output
    return done.stdout


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.removeprefix("\ufeff"))))


def test_a_class_goes_from_its_roster_to_its_final_results(empty_site, clock, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings.DAILY_CHECKS, settings.SIGNUP = 3, "invitation"
    site = race.publish(empty_site, top=f"{clock.toml}private_routes = true", verifier="sealed = { share = 0.5 }")
    slug = site.admin.slug
    # As Excel saves it in much of Europe.
    lines = ["Name;E-mail address;Team", *(f"Zoë Müller {n};s{n}@example.org;=Team {n // 3}" for n in range(30)), ";;"]
    (tmp_path / "class.csv").write_bytes("\r\n".join(lines).encode("cp1252"))
    invited = rows_of(shoal(site, site.admin, "benchmark", "roster", slug, "class.csv"))
    assert [(each["name"], each["team"]) for each in invited[:1]] == [("Zoë Müller 0", "'=Team 0")]
    again = rows_of(shoal(site, site.admin, "benchmark", "roster", slug, "class.csv"))
    assert (len(again), {each["link"] for each in again}) == (30, {""})

    students = []
    for number, each in enumerate(invited):
        browser, link = Client(), each["link"].removeprefix(site.url)
        way_in = re.search(r'href="(/invitation/[^"]+)"', browser.get(link).text)[1]
        account = {"name": f"s{number}", "password": "a long phrase", "repeated": "a long phrase"}
        assert browser.post(way_in, account)["Location"] == link
        assert browser.post(link, {"action": "take"})["Location"] == f"/b/{slug}/"
        person = accounts.find_account(f"s{number}")
        students.append(site.holder_of(person.name, accounts.make_token(actor=person, account=person, name="T").secret))
    assert Client().get(link).status_code == 403
    clone = site.outsider.clone()
    assert "Only those on the roster" in clone.refused("push", "origin", "HEAD:refs/heads/gatecrasher")

    for team, skill in enumerate(SKILLS):
        site.checked(f"team-{team}", race.route(skill * race.SIGNAL) | {"team": str(team)}, by=students[3 * team])
    # A teammate goes on with the branch, and it gets worse. The earlier head is still the best open result.
    clone = students[10].clone()
    clone.git("switch", "team-3")
    clone.commit(race.route(0.05 * race.SIGNAL))
    clone.git("push")
    # Team 4 trusts its weaker route, and its third job uses up the quota of all three.
    site.checked("careful", race.route(0.3 * race.SIGNAL), by=students[13])
    site.checked("third", race.route(0.25 * race.SIGNAL), by=students[14])
    assert "picked" in shoal(site, students[12], "entry", students[12].route("careful")["number"], "--benchmark", slug)
    assert students[0].post("entry/", route=students[12].route("careful")["number"]).status_code == 404
    students[12].push("fourth", race.route(0.26 * race.SIGNAL))
    waiting = students[12].get(f"jobs/{(job := students[12].route('fourth')['job']['id'])}/")["waiting"]
    assert waiting["reason"] == "quota"
    students[13].post(f"jobs/{job}/cancel/")
    site.work()

    clock.hold_at(-1)
    students[24].push("last-second", race.route(0.7 * race.SIGNAL))
    clock.hold_at(1)
    clone = students[27].clone()
    clone.commit(race.route(race.TRUTH))
    assert "closed at" in clone.refused("push", "origin", "HEAD:refs/heads/late")
    assert students[12].request("DELETE", "entry/").json()["code"] == "benchmark_closed"
    clock.hold_at(5)
    upkeep.sweep(leases=False)
    assert site.visitor.request("GET", f"/b/{slug}/results.csv").status_code == 409
    site.work()

    rows = rows_of(shoal(site, site.admin, "benchmark", "results", slug))
    assert [(each["rank"], each["entrant"][-1], each["branch"], each["basis"]) for each in rows[3:]] == [
        ("4", "8", "last-second", "best open"),
        ("5", "3", "team-3", "best open"),
        ("6", "5", "team-5", "best open"),
        ("7", "6", "team-6", "best open"),
        ("8", "4", "careful", "picked"),
        ("9", "7", "team-7", "best open"),
        ("", "9", "", "no result"),
    ]
    by_team = {each["entrant"][-1]: each for each in rows}
    assert by_team["0"]["rank"] == by_team["1"]["rank"]
    assert [each["tied_with_first"] for each in (rows[0], rows[1], rows[2], rows[8])] == ["", "True", "True", "False"]
    sealed = {each["name"]: each["sealed_score"] for each in site.visitor.get("sealed/")["results"]}
    assert (float(by_team["4"]["score"]), by_team["4"]["part"]) == (sealed["careful"], "sealed")
    assert (by_team["0"]["accounts"], by_team["0"]["emails"][:15]) == ("s0 s1 s2", "s0@example.org;")
    assert "example.org" not in site.visitor.page("results.csv")
    assert "Tied with the first" in text(site.visitor.page("challenge/"))
