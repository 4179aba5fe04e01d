"""The owner and their agent are one team. Nobody else may find the marker that is in all their work."""

import hashlib
import re
import zlib

import httpx
import pytest
from django.test import Client

from shoal.apps.accounts.services import find_account
from shoal.apps.routes.models import Route
from tests.access.addresses import addresses
from tests.access.table import TABLE
from tests.challenges.conftest import configure

MARKER = "zq7marker"
RUN = f'echo {MARKER}; echo 10 4242424 -4242424 55 | tr " " "\\n" > "$SHOAL_OUTPUT/answer.txt"'


@pytest.fixture
def secret(site, settings):
    """The clone from which the agent pushed route 2."""
    settings.RATE_LIMITS = False
    configure(site, "private_routes = true\n")
    agent = site.agent
    agent.post("issues/", title="Public")
    agent.post(
        "assets/", name="weights", filename=MARKER, digest=agent.upload(MARKER.encode()), source=MARKER, licence="CC0"
    )
    # As `git push -u` does with a new branch, this one starts at main's commit, on which every team builds.
    clone = agent.clone()
    clone.git("push", "origin", f"HEAD:refs/heads/crash/{MARKER}")
    clone.commit({"run.sh": f"echo Error {MARKER}; exit 1"})
    clone.git("push", "origin", f"HEAD:refs/heads/crash/{MARKER}")
    site.work()
    method = {f"methods/{MARKER}/run.sh": RUN, f"methods/{MARKER}/shoal.toml": "", "notes.md": MARKER}
    clone = agent.push(f"1-{MARKER}", method, MARKER)
    site.work()
    agent.post("routes/2/pull-request/", title=MARKER, body=MARKER)
    site.admin.post("routes/2/pull-request/comments/", body=MARKER)
    for route in (2, None):
        agent.post("notes/", body=MARKER, route=route, outcome="failed")
    number = site.owner.post("rounds/", agent="agent", number=1, prompt=MARKER).json()["id"]
    site.owner.post(f"rounds/{number}/end/", ending="failed", remark=MARKER, model=MARKER, transcript=MARKER)
    site.owner.request("PATCH", f"rounds/{number}/", json={"published": True})
    return clone


def everything_seen(user, found):
    """By address, also when it is narrowed or searched. A page repeats a search, so that is in capitals."""
    browser, seen = Client(headers={"Accept": "text/html"}), {}
    if user.token:
        browser.force_login(find_account(user.name))
    for pattern, address in found.items():
        if "GET" in TABLE[pattern] and ".git/" not in address and not pattern.endswith(("schema/", "docs/")):
            varies = re.search(r"(leaderboard|compare|lineage|digest|search|jobs|checks|notes)(/|\.csv)$", pattern)
            for query in ("", "?a=2&b=1&route=2&owner=owner&by=method", "?q=ZQ7MARKER&limit=1") if varies else ("",):
                answer = browser.get(address + query)
                seen[address + query] = (user.http.get(address + query) if answer.streaming else answer).text
    return seen


def test_no_address_shows_another_teams_work_until_the_close(site, secret):
    # The same outputs, and the very same tree, bring the other team's routes into this one's pages.
    site.checked("same-outputs", {"a.txt": "10\n4242424\n-4242424\n55\n"}, by=site.outsider)
    site.outsider.post("issues/1/comments/", body="Hello")
    found, head = addresses(site), Route.objects.get(number=2).head
    own = site.outsider.route("same-outputs")
    assert own["same_outputs_as"] == 2
    found |= {"/b/<slug>/code/": "/b/sums/routes/3/", "/b/<slug>/join/": f"/b/sums/checks/{own['check']['id']}/"}
    assert [each["route"] for each in site.outsider.get("lineage/3/")["steps"]] == [0, 3]
    words = MARKER, head.sha[:7], head.tree[:7]
    for user in (site.outsider, site.visitor):
        seen = everything_seen(user, found)
        leaks = [
            at for at, shown in seen.items() for word in words if word in shown and word not in at.partition("?")[0]
        ]
        assert leaks == []
        assert not user.get("search/", q=MARKER, limit=1)["next"]
        best = user.get("leaderboard/")["results"][0]
        assert (best["name"], best["author"], best["score"]) == ("private route 2", "agent", 95)
    assert (
        site.outsider.request(
            "GET", f"jobs/{Route.objects.get(number=2).standing.job_id}/outputs/answer.txt"
        ).status_code
        == 404
    )
    assert "private" in site.outsider.request("GET", "leaderboard/").headers["Cache-Control"]
    assert (
        site.outsider.post("routes/3/explore/", command="cat notes.md", commit=head.sha).json()["code"]
        == "unknown_commit"
    )
    site.checked("borrows", {"shoal.toml": 'assets = ["weights"]'}, by=site.outsider)
    assert "no such asset" in site.outsider.route("borrows")["job"]["message"]
    site.agent.push("owns", {"shoal.toml": 'assets = ["weights"]'})
    assert site.agent.route("owns")["job"]["state"] == "queued"
    assert site.admin.adopt(f"1-{MARKER}").json()["code"] == "private"

    for user in (site.owner, site.admin):
        assert MARKER in str(user.events())
        assert {each["kind"] for each in user.get("search/", q=MARKER)["results"]} >= {
            "note",
            "commit",
            "failure",
            "comment",
        }
    site.admin.post("close/")
    assert sum(MARKER in shown for shown in everything_seen(site.visitor, found).values()) > 30


def test_git_gives_another_team_no_object_and_takes_no_push_that_rests_on_one(site, secret):
    commit, tree, blob = (secret.git("rev-parse", each) for each in ("HEAD", "HEAD^{tree}", "HEAD:notes.md"))
    assert httpx.get(f"{site.url}/b/sums.git/info/refs?service=git-upload-pack").status_code == 401
    clone = site.outsider.clone()
    assert MARKER not in clone.git("ls-remote", "origin")
    for version in (0, 2):
        for wanted in (commit, tree, blob, f"1-{MARKER}"):
            clone.refused("-c", f"protocol.version={version}", "fetch", "origin", wanted)

    def pushed(new, pack):
        line = f"{'0' * 40} {new} refs/heads/stolen\0report-status\n".encode()
        body = b"%04x%s0000%s" % (len(line) + 4, line, pack)
        return site.outsider.http.post("/b/sums.git/git-receive-pack", content=body).text

    def pack_of(*objects):
        content = b"PACK\0\0\0\2" + len(objects).to_bytes(4, "big") + b"".join(objects)
        return content + hashlib.sha1(content).digest()

    child = f"tree {tree}\nauthor a <a@b> 1 +0000\ncommitter a <a@b> 1 +0000\n\nMine\n".encode()
    packed = bytes([0x90 | len(child) & 15, len(child) >> 4]) + zlib.compress(child)
    child_id = hashlib.sha1(b"commit %d\0%s" % (len(child), child)).hexdigest()
    for answer in (pushed(commit, pack_of()), pushed(child_id, pack_of(packed))):
        assert "ng refs/heads/stolen" in answer
    assert not Route.objects.filter(branch="stolen").exists()
    assert "That name is taken" in clone.refused("push", "origin", f"HEAD:refs/heads/1-{MARKER}")
    for name in ("crash", f"1-{MARKER}/below"):
        assert "That name is taken" in clone.refused("push", "origin", f"HEAD:refs/heads/{name}")

    # Once they are one team, the same requests work, and its branches come and go as ever.
    site.owner.post("teams/", name="Both")
    link = site.owner.post("teams/links/").json()["link"].removeprefix(site.url)
    site.outsider.logged_in().submit(link, action="take")
    assert "ok refs/heads/stolen" in pushed(child_id, pack_of(packed))
    clone.git("pull", "origin", f"1-{MARKER}")
    clone.commit({"more.md": ""})
    clone.git("push", "origin", f"HEAD:1-{MARKER}", ":stolen")
    assert site.agent.route(f"1-{MARKER}")["head"] == clone.head == clone.remote(f"1-{MARKER}")
    assert clone.remote("stolen") is None

    seat = next(each for each in site.admin.get("roster/")["results"] if each["account"] == "outsider")
    site.admin.request("DELETE", f"roster/{seat['id']}/")
    assert MARKER not in clone.git("ls-remote", "origin")


def test_a_job_that_two_teams_share_shows_neither_the_others_name(site, settings):
    configure(site, "private_routes = true\n")
    site.agent.push(MARKER, {"b.txt": "30\n"}, MARKER)
    site.checked("mine", {"b.txt": "30\n"}, by=site.outsider)
    route = site.outsider.logged_in().route("mine")
    job, check = f"jobs/{route['job']['id']}/", f"checks/{route['check']['id']}/"
    again = f"jobs/{site.outsider.post(f'{check}reproductions/').json()['job']['id']}/"
    assert route["job"]["id"] == site.agent.route(MARKER)["job"]["id"]
    for path in (job, check, again, "jobs/", "routes/2/"):
        assert MARKER not in site.outsider.page(path) + str(site.outsider.get(path))

    # A maintainer's fix that equals a route by chance does not make that public.
    site.agent.push("fix", {"a.txt": "11\n"})
    site.admin.push("main", {"a.txt": "11\n"})
    assert site.visitor.get("routes/")["results"] == []
