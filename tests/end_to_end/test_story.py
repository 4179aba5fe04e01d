"""From publishing to adoption, with a real server process, real git and the real sandbox."""

import json
import signal
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from shoal.core.paths import BUNDLE
from tests.authoring.preparing.stand_ins import unprepared
from tests.reference import official, reference

RIDGE = (BUNDLE / "benchmarks/perturbation-practice/examples/ridge.py").read_text()


def follow(reader):
    """Long-poll the feed from its start until an issue is closed."""
    events, cursor, silences = [], 0, 0
    while not any(event["type"] == "issue.closed" for event in events):
        page = reader.feed(after=cursor, wait=60)
        silences += not page["events"]
        assert silences < 3
        events += page["events"]
        cursor = page["cursor"]
    return events


def tell_the_story(shoal, folder, slug, method):
    shoal.start(migrates=True)
    admin, owner = shoal.add_user("admin", slug, "--admin"), shoal.add_user("owner", slug)
    agent = shoal.user("agent", owner.post("/api/v1/agents/", name="agent").json()["token"], slug)
    assert f"Published {slug} with verifier v1" in shoal.publish(folder, admin).stdout
    with ThreadPoolExecutor() as pool:
        reader = pool.submit(follow, shoal.user("visitor", None, slug))

        assert agent.post("issues/", title="Try ridge regression", body="").json()["number"] == 1
        clone = agent.clone()
        head = clone.commit({"run.py": method})
        assert f"remote: Route 1 (1-ridge): {shoal.url}/b/{slug}/routes/1/" in clone.git("push", "origin", "@:1-ridge")

        route = agent.finished("1-ridge")
        assert (route["stage"], route["author"], route["issue"], route["head"]) == ("verified", "agent", 1, head)
        check = route["check"]
        assert (check["verdict"], check["commit"], check["sandboxed"]) == ("passed", head, True)
        assert agent.adopt("1-ridge").status_code == 403
        assert admin.adopt("1-ridge").status_code in (201, 202)  # 202 if main's own first check is still to come.
        events = reader.result(90)

    is_sealed = agent.get()["sealed"]
    assert agent.route("1-ridge")["confirmation"] == ("confirmed" if is_sealed else None)
    assert clone.remote("main") == head
    assert agent.get("issues/1/")["state"] == "closed"
    assert [(each["branch"], each["verified"]) for each in agent.get("adoptions/")["results"]] == [("1-ridge", True)]
    assert agent.get()["stages"] == {"routes": 1, "jobs": 4 if is_sealed else 2, "passing": 1, "adopted": 1}
    assert events == agent.events()
    own = (event for event in events if event["data"].get("route") != 0 and event["data"].get("origin") != "reseeded")
    assert [event["type"] for event in own if not event["type"].startswith("confirmation.")] == [
        "benchmark.opened",
        "verifier.published",
        "issue.opened",
        "route.opened",
        "route.pushed",
        "job.queued",
        "job.started",
        "job.finished",
        "check.finished",
        "pull_request.opened",
        "merge.requested",
        "route.adopted",
        "issue.closed",
    ]
    for url in {event["url"] for event in events}:
        assert agent.http.get(url, follow_redirects=True).status_code == 200

    output = shoal.folder / "downloaded"
    output.write_bytes(agent.request("GET", f"jobs/{check['job']}/outputs/prediction.h5ad").content)
    offline = json.loads(shoal.run("verify", folder, output, "--json").stdout)
    shown = {name: value if is_sealed else float(f"{value:.3g}") for name, value in offline["quantities"].items()}
    assert shown == pytest.approx(check["quantities"], abs=1e-12)
    assert offline["verifier"] == {"version": None, "digest": check["verifier"]["digest"]}

    board = agent.get("leaderboard/")["results"]
    assert shoal.stop(signal.SIGINT) == 0
    made = f"Making a new site, with its home in {shoal.home}.\n"
    assert shoal.printed == [made, f"Shoal is serving at {shoal.url}/\n"]
    assert stat.S_IMODE(shoal.home.stat().st_mode) == 0o700
    return offline, board


@pytest.mark.long
def test_the_whole_loop_on_the_practice_benchmark(shoal, tmp_path, needs_sandbox):
    folder = unprepared("perturbation-practice", tmp_path)
    shoal.run("benchmark", "prepare", folder)

    check, board = tell_the_story(shoal, folder, "perturbation-practice", RIDGE)

    assert 0.5 < check["score"] < 0.75
    assert [(row["kind"], row["name"]) for row in board[:4]] == [
        ("reference", "ground_truth"),
        ("main", "main"),
        ("route", "1-ridge"),
        ("reference", "linear"),
    ]


def test_the_whole_loop_on_real_blood_cells(shoal, needs_sandbox):
    folder = reference("benchmarks/op3-pbmc")
    expected = json.loads((folder / "cases/expected.json").read_text())

    # The expected values are for a fixed penalty.
    method = RIDGE.replace("np.logspace(-1, 5, 13)", "[10]")

    check, board = tell_the_story(shoal, folder, "op3-pbmc", method)

    ridge = expected["cases"]["ridge.h5ad"]
    assert official(check["quantities"]) == pytest.approx(ridge["quantities"], abs=1e-6)
    for group, quantities in ridge["groups"]["cell_type"].items():
        assert official(check["groups"]["cell_type"][group]) == pytest.approx(quantities, abs=1e-6)
    controls = {row["name"]: row["quantities"] for row in board if row["control"]}
    for name, quantities in expected["controls"].items():
        assert official(controls[name]) == pytest.approx(
            {k: float(f"{v:.3g}") for k, v in quantities.items()}, abs=1e-6
        )
