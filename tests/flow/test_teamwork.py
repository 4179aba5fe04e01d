from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from shoal.apps.activity.models import Event, Presence
from shoal.apps.issues.models import Issue
from shoal.flow.teamwork import look_for_conflicts, tend_claims


def test_activity_or_a_live_job_renews_a_claim_and_silence_ends_it(site):
    for number, user in enumerate((site.agent, site.owner, site.outsider), 1):
        user.post("issues/", title="Work")
        user.post(f"issues/{number}/claim/")
    site.agent.push("queued", {"a.txt": "60"})
    Presence.objects.exclude(account__name="owner").update(slot=F("slot") - timedelta(hours=1))
    QuerySet(Event).update(at=F("at") - timedelta(hours=1))
    Issue.objects.update(claimed_until=timezone.now() + timedelta(minutes=1))

    tend_claims()
    Issue.objects.update(claimed_until=F("claimed_until") - timedelta(hours=1))
    tend_claims()

    assert [site.visitor.get(f"issues/{number}/")["claimed_by"] for number in (1, 2, 3)] == ["agent", "owner", None]
    assert [(event["actor"], event["data"]["issue"]) for event in site.visitor.events("issue.released")] == [(None, 3)]


def test_a_route_that_comes_into_conflict_gets_one_event_until_it_is_resolved(site):
    site.checked("first", {"a.txt": "60"})
    clone = site.agent.push("rival", {"a.txt": "70"})
    site.agent.push("apart", {"notes.md": ""})
    look_for_conflicts()
    site.admin.adopt("first")
    look_for_conflicts()
    clone.commit({"a.txt": "71"})
    clone.git("push", "origin", "@:rival")
    look_for_conflicts()

    (event,) = site.visitor.events("route.conflicted")
    assert event["summary"] == "rival now conflicts with main in a.txt"
    assert [site.visitor.route(branch)["conflicts"] for branch in ("rival", "apart")] == [["a.txt"], []]

    clone.git("pull", "--no-rebase", "--no-edit", "-X", "ours", "origin", "main")
    clone.git("push", "origin", "@:rival")
    look_for_conflicts()
    assert site.visitor.route("rival")["conflicts"] == []


def test_a_route_that_starts_from_another_credits_it(site):
    site.agent.push("base", {"a.txt": "50"})
    clone = site.outsider.clone()
    clone.git("checkout", "base")
    for answer, branch in (("60", "middle"), ("70", "top")):
        clone.commit({"a.txt": answer})
        clone.git("push", "origin", f"@:refs/heads/{branch}")
    site.work()
    assert [site.visitor.route(branch)["started_from"] for branch in ("base", "middle", "top")] == [None, 1, 2]

    site.admin.adopt("middle")
    assert site.visitor.events("route.adopted")[0]["summary"] == "admin adopted middle, which builds on base by agent"
    site.agent.push("from-main", {"a.txt": "61"})
    assert site.visitor.route("from-main")["started_from"] is None


def test_the_briefing_tells_what_is_free_and_what_was_tried_failures_and_notes_included(site):
    for title in ("Taken", "Free"):
        site.agent.post("issues/", title=title)
    site.agent.post("issues/1/claim/")
    site.agent.push("1-low", {"a.txt": "5"}, "Try a small number")
    site.agent.post("issues/1/comments/", body="Small is wrong.")
    site.outsider.post("issues/1/comments/", body="Not the author's note.")
    site.agent.push("crashes", {"run.sh": "exit 7"})
    site.checked("good", {"a.txt": "60"})
    site.agent.post("routes/3/pull-request/", title="Good", body="Sixty works.")

    briefing = site.visitor.get("briefing/")

    assert (briefing["main"]["score"], briefing["free_issues"]) == (40, [{"number": 2, "title": "Free"}])
    assert [(each["branch"], each["score"]) for each in briefing["best"]] == [("good", 90), ("1-low", 35)]
    assert [(each["problem"], each["notes"]) for each in briefing["latest"]] == [
        ("", "Try something\n\nSixty works."),
        ("`sh run.sh` exited with status 7.", "Try something"),
        ("Not met: Close enough.", "Try a small number\n\nSmall is wrong."),
    ]
    assert briefing["cursor"] == site.visitor.feed()["cursor"]
