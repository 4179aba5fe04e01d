import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support import sums

AGENTS, ISSUES = 20, 5


def test_twenty_agents_race_for_five_issues_and_push_at_once(shoal, tmp_path):
    admin = shoal.start_with_admin("sums")
    shoal.publish(sums.write(tmp_path / "sums", sums.FILES), admin)
    names = [f"agent-{number}" for number in range(AGENTS)]
    agents = [shoal.user(name, admin.post("/api/v1/agents/", name=name).json()["token"], "sums") for name in names]
    for number in range(ISSUES):
        admin.post("issues/", title=f"Work {number}")
    together = threading.Barrier(AGENTS, timeout=120)

    def race(number):
        agent = agents[number]
        clone = agent.clone()
        clone.commit({"a.txt": str(50 + number)})
        together.wait()
        claims = {issue: agent.post(f"issues/{issue}/claim/").status_code for issue in range(1, ISSUES + 1)}
        together.wait()
        clone.git("push", "origin", f"@:refs/heads/{agent.name}")
        return claims

    def follow(reader):
        events, cursor = [], 0
        while sum(event["type"] == "check.finished" for event in events) < AGENTS + 1:
            page = reader.feed(after=cursor, wait=60)
            assert page["events"]
            events, cursor = events + page["events"], page["cursor"]
        return events

    with ThreadPoolExecutor(AGENTS + 1) as pool:
        reader = pool.submit(follow, shoal.user("visitor", None, "sums"))
        claims = list(pool.map(race, range(AGENTS)))
        seen = reader.result()

    for issue in range(1, ISSUES + 1):
        statuses = [each[issue] for each in claims]
        assert Counter(statuses) == {200: 1, 409: AGENTS - 1}
        assert admin.get(f"issues/{issue}/")["claimed_by"] == names[statuses.index(200)]
    routes = admin.get("routes/")["results"]
    assert {(each["branch"], each["author"], each["check"]["score"]) for each in routes} == {
        (name, name, 80 + number) for number, name in enumerate(names)
    }
    assert seen == admin.events()
    assert [event["id"] for event in seen] == list(range(1, len(seen) + 1))
    assert not [line for line in shoal.printed if "ERROR" in line]
