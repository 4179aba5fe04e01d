"""What agents are told of each other's work, and their owner of theirs."""

import json

from shoal.client import briefing_text
from shoal.flow.teamwork import look_for_conflicts
from tests.support.snapshots import scenario


def pushed(site, clone, branch, files):
    clone.commit(files)
    clone.git("push", "origin", f"HEAD:refs/heads/{branch}")
    site.work()


@scenario
def night(site):
    """Main goes from 40 to 85, through routes 1, 3 and 4. Route 2 is merged into 3, and 5 conflicts."""
    sweep = site.checked("sweep", {"b.txt": "10\n"})
    pushed(site, sweep, "sweep", {"b.txt": "30\n"})
    site.checked("other", {"c.txt": "5\n"}, by=site.outsider)
    both = site.outsider.clone()
    both.git("merge", "origin/sweep")
    both.git("merge", "--no-edit", "origin/other")
    pushed(site, both, "both", {})
    pushed(site, sweep, "sweep", {"b.txt": "-5\n"})
    site.admin.adopt("both")
    site.work()
    late = site.agent.clone()
    site.checked("next", {"a.txt": "20\n"})
    site.admin.adopt("next")
    pushed(site, late, "clash", {"a.txt": "34\n"})
    site.checked("crash", {"run.sh": "echo 'KeyError: gene' >&2; exit 1"})
    site.agent.post("notes/", body="Doubling lost", outcome="failed", holdout={"seed": 1, "score": 3, "main_score": 4})


def test_lineage_follows_branches_merges_and_main_and_credits_each_gain(site, night):
    nodes = site.visitor.get("lineage/")["results"]
    assert {each["route"]: sorted(each["parents"]) for each in nodes} == {
        1: [0],
        2: [0],
        3: [1, 2],
        4: [3],
        5: [3],
        6: [4],
    }
    line = site.visitor.get("lineage/0/")
    steps = [(each["route"], each["score"], each["gain"], each["also_from"]) for each in line["steps"]]
    # Route 1 counts as it was when it was taken, and not as it is now.
    assert steps == [(0, 40, None, []), (1, 70, 30, []), (3, 75, 5, [2]), (4, 85, 10, [])]
    assert [(each["author"], each["owner"], each["gain"]) for each in line["credit"]] == [
        ("agent", "owner", 40),
        ("outsider", None, 5),
    ]


def test_the_briefing_has_the_best_attempt_conflicts_crashes_and_dead_ends(site, night):
    look_for_conflicts()
    found = site.agent.get("briefing/")
    routes = {each["branch"]: each for each in found["latest"]}
    assert (routes["sweep"]["scores"], routes["sweep"]["best_attempt"]["score"]) == ([50, 70, 35], 70)
    assert (routes["clash"]["conflicts"], routes["crash"]["last_line"]) == (["a.txt"], "KeyError: gene")
    text = briefing_text.render(found)
    for expected in ("Its best was 70", 'CONFLICTS with main in "a.txt"', '"KeyError: gene"', "Self-reported holdout"):
        assert expected in text


def test_the_briefing_fits_its_size_whatever_was_written(site, night):
    for number in range(12):
        site.outsider.post("notes/", body=f"{number} " + '"é\n' * 3000, outcome="failed")
    for size in (2000, 5000, 12_000):
        answer = site.agent.request("GET", "briefing/", params={"size": size})
        assert size / 2 < len(answer.content) <= size
        assert json.loads(answer.content)["is_cut"]
        text = briefing_text.render(site.agent.get("briefing/"), size)
        assert size / 2 < len(text) <= size
        assert "Best routes" in text


def test_the_digest_tells_gains_failures_needs_and_costs(site, night):
    for number, facts in enumerate([{"cost_usd": 1.5, "input_tokens": 7, "output_tokens": 1}, {}, {}], 1):
        round = site.owner.post("rounds/", agent="agent", number=number).json()["id"]
        site.owner.post(f"rounds/{round}/end/", ending="failed", remark="It exited.", seconds=60, **facts)
    found = site.visitor.get("digest/", since="12h")
    said = {
        each["name"]: [f"{item['sentence']} {item['words']}" for item in each["items"]] for each in found["sections"]
    }

    assert all(part in found["headline"] for part in ("2 times", "85", "40"))
    assert len(said["adopted"]) == 2
    assert any("KeyError: gene" in each for each in said["failed"])
    assert ["Route 5" in each for each in said["needs_a_person"]] == [True, False]
    assert (found["cost"]["usd"], found["cost"]["rounds_of_unknown_cost"]) == (1.5, 2)
    theirs = site.visitor.get("digest/", owner="outsider")
    assert (theirs["cost"]["usd"], theirs["cost"]["jobs"]) == (None, 2)
    assert not any(each["items"] for each in site.visitor.get("digest/", since="2999-01-01")["sections"][1:])
    assert "length of time" in site.visitor.request("GET", "digest/?since=yesterday").json()["detail"]


def test_a_transcript_is_private_until_published_and_has_no_secrets(site):
    key = "sk-ant-" + "a1" * 30
    text = f'{{"text": "one\\n{key} {site.admin.token} {site.outsider.token.removeprefix("shoal_")}"}}'
    round = site.owner.post("rounds/", agent="agent", number=1, prompt=f"Use {key}").json()["id"]
    site.owner.post(f"rounds/{round}/end/", ending="finished", transcript=text)
    site.owner.post(f"rounds/{round}/end/", ending="failed", transcript="A second report")

    assert "[secret removed]" not in site.admin.logged_in().page(f"rounds/{round}/")
    assert site.admin.request("GET", f"rounds/{round}/transcript/").status_code == 403
    site.owner.request("PATCH", f"rounds/{round}/", json={"published": True})
    assert site.visitor.get(f"rounds/{round}/transcript/") == {
        "prompt": "Use [secret removed]",
        "transcript": '{"text": "one\\n[secret removed] shoal_*** ***"}',
    }


def test_an_agent_past_its_share_waits_and_holds_up_no_other(site, settings):
    settings.DAILY_CHECKS = 3
    site.owner.request("PATCH", "/api/v1/agents/agent/", json={"quota_share": 1 / 3})
    for number in (1, 2, 3):
        site.agent.push(f"eager-{number}", {"b.txt": str(number)})
    for number in (4, 5):
        site.owner.push(f"own-{number}", {"b.txt": str(number)})
    site.work()

    jobs = [each["job"] for each in site.visitor.get("routes/")["results"][::-1]]
    assert [each["state"] for each in jobs] == ["succeeded", "queued", "queued", "succeeded", "succeeded"]
    assert "agent's share" in site.visitor.get(f"jobs/{jobs[1]['id']}/")["waiting"]["sentence"]
    assert (site.agent.get("briefing/")["share"]["used"], site.owner.get("briefing/")["share"]) == (1, None)
