"""What an event calls for is done on the next tick, without waiting for a sweep."""

from contextlib import contextmanager

from shoal.apps.activity import feed
from shoal.composition import services as composition
from shoal.flow import publishing, upkeep, work
from tests.support import race, sums


@contextmanager
def followed_up():
    """Upkeep gets one tick, which sees only the events of the block."""
    cursor = feed.newest_id()
    yield
    upkeep._follow_up(cursor)


def test_a_push_to_main_or_to_a_route_has_conflicts_looked_for(site):
    late = site.agent.clone()
    late.commit({"a.txt": "50"})
    site.agent.push("early", {"a.txt": "60"})
    with followed_up():
        site.admin.push("main", {"a.txt": "70"})
    assert site.visitor.route("early")["conflicts"] == ["a.txt"]
    with followed_up():
        late.git("push", "origin", "@:late")
    assert site.visitor.route("late")["conflicts"] == ["a.txt"]


def test_a_merge_ends_as_soon_as_its_job_fails_or_its_check_passes(site):
    site.checked("first", {"b.txt": "30\n"})
    site.checked("clashes", {"run.sh": "test ! -e b.txt && echo 60 > $SHOAL_OUTPUT/answer.txt"})
    site.checked("fits", {"c.txt": "20\n"})
    assert [site.admin.adopt(branch).json()["state"] for branch in ("first", "clashes", "fits")] == [
        "merged",
        "pending",
        "pending",
    ]
    with followed_up():
        work.run_next_job()
    assert site.visitor.get("routes/2/merges/")["results"][0]["state"] == "refused"
    work.run_next_job()
    with followed_up():
        work.run_next_scoring()
    assert site.visitor.route("fits")["state"] == "adopted"


def test_a_new_verifier_has_the_routes_that_publishing_left_checked_again(site, monkeypatch):
    site.checked("try", {"a.txt": "60"})
    monkeypatch.setattr(publishing, "advance_outdated", lambda: None)
    with followed_up():
        site.publish(sums.write(site.benchmark, {"evaluator/key.txt": "60 x"}))
    site.work()
    assert site.visitor.route("try")["check"]["score"] == 100


def test_whatever_changes_the_leaders_has_their_curves_drawn_again(empty_site):
    regimes = 'regimes = [{ column = "cell_type" }]'
    site = race.publish(empty_site, verifier=regimes)
    site.compose()
    site.agent.push("good", race.route(race.SIGNAL))
    work.run_next_job()
    with followed_up():
        work.run_next_scoring()
    assert composition.run_next()
    with followed_up():
        site.admin.post("routes/1/disqualification/", reason="It holds the key")
    assert composition.run_next()
    with followed_up():
        site.publish(sums.write(site.folder / "race", {"evaluator/notes.md": "A new version."}))
    assert composition.run_next()


def test_talk_costs_upkeep_one_query(site, django_assert_num_queries):
    site.agent.push("try", {"a.txt": "60"})
    cursor = feed.newest_id()
    site.agent.post("issues/", title="Work")
    site.agent.post("routes/1/pull-request/", title="Work")
    with django_assert_num_queries(1):
        upkeep._follow_up(cursor)
