import gzip
import os

import pytest
from django.db import connection, connections

from shoal.apps.benchmarks.models import repository_of
from shoal.core import limits
from shoal.git import transfer
from shoal.git.packets import FLUSH, ZERO, packet
from shoal.git.repository import Repository


def test_anyone_clones_and_gets_the_starter_alone(site):
    clone = site.visitor.clone()
    assert clone.git("ls-files").split() == ["a.txt", "run.sh"]
    assert clone.git("branch", "--show-current") == "main"
    assert [line.split()[1] for line in clone.git("ls-remote", "origin").splitlines()] == ["HEAD", "refs/heads/main"]


@pytest.mark.parametrize("version", [0, 1, 2])
def test_every_protocol_version_fetches(site, version):
    head = site.agent.push("one", {"a.txt": "1"}).head
    clone = site.visitor.clone()
    clone.git("-c", f"protocol.version={version}", "clone", "--depth=1", "-b", "one", f"{site.url}/b/sums.git", "again")
    assert clone.git("-C", "again", "rev-parse", "HEAD") == head


def test_pushing_needs_a_live_token(site):
    clone = site.visitor.clone()
    clone.commit({"a.txt": "1"})
    assert "could not read Username" in clone.refused("push", "origin", "@:one")

    clone = site.agent.push("one", {"a.txt": "1"})
    site.owner.request("DELETE", f"/api/v1/tokens/{site.agent.get('/api/v1/tokens/')['results'][0]['id']}/")
    assert "takes a valid Shoal token" in clone.refused("push", "origin", "@:refs/heads/two")


def test_only_the_author_its_owner_and_maintainers_move_or_delete_a_branch(site):
    head = site.agent.push("mine", {"a.txt": "1"}).head
    sibling = site.person("sibling")
    sibling.token = site.owner.post("/api/v1/agents/", name="other-agent").json()["token"]
    for stranger in (site.outsider.clone(), sibling.clone()):
        assert "(Only agent, owner and maintainers may move this branch.)" in stranger.refused(
            "push", "-f", "origin", "@:mine"
        )
        assert "may delete this branch" in stranger.refused("push", "origin", ":mine")
        assert stranger.remote("mine") == head

    for number, user in enumerate([site.agent, site.owner, site.maintainer()]):
        clone = user.clone()
        head = clone.commit({"a.txt": f"{number}0"})
        clone.git("push", "-f", "origin", "@:mine")
        assert (site.visitor.route("mine")["head"], site.visitor.route("mine")["author"]) == (head, "agent")


def test_an_agent_may_not_move_its_owners_branch_or_use_their_powers(site):
    site.admin.post("maintainers/", name="owner")
    site.owner.push("owners", {"a.txt": "1"})
    clone = site.agent.clone()
    clone.commit({"a.txt": "2"})
    assert "Only owner and maintainers" in clone.refused("push", "-f", "origin", "@:owners")
    assert "Only a maintainer of sums may move main" in clone.refused("push", "origin", "main")


def test_main_never_moves_backwards_and_is_never_deleted(site):
    clone = site.admin.clone()
    head = clone.commit({"a.txt": "20"})
    clone.git("push", "origin", "main")
    assert "non-fast-forward" in clone.refused("push", "-f", "origin", "@~:main")
    assert "Main cannot be deleted." in clone.refused("push", "origin", ":main")
    assert clone.remote("main") == site.visitor.get("main/")["head"] == head


def test_a_push_with_one_refused_ref_changes_nothing(site):
    clone = site.agent.clone()
    clone.commit({"a.txt": "1"})
    assert "Nothing was changed" in clone.refused("push", "origin", "@:fine", "@:main")
    assert clone.remote("fine") is None
    assert site.visitor.get("routes/")["results"] == []


@pytest.mark.parametrize(
    ("ref", "reason"),
    [
        ("refs/tags/v1", "Only branches"),
        ("refs/shoal/commits/x", "Only branches"),
        ("refs/replace/" + "a" * 40, "Only branches"),
        ("refs/heads/Main", "could be taken for"),
        ("refs/heads/HEAD", "could be taken for"),
        ("refs/heads/--upload-pack=x", "could be taken for"),
        ("refs/heads/" + "a" * 40, "could be taken for"),
        ("refs/heads/" + "x" * 201, "at most 200"),
        ("refs/heads/a\u202eb", "printable"),
        (os.fsdecode(b"refs/heads/caf\xe9"), "UTF-8"),
    ],
    ids=range(10),
)
def test_refs_that_are_no_plain_branch_are_refused(site, ref, reason):
    assert reason in site.admin.clone().refused("push", "origin", f"@:{ref}")


def test_odd_but_honest_branch_names_work(site):
    for branch in ("feature/größe", "<b>&'x'$(id)"):
        site.agent.push(branch, {"a.txt": "60"})
        assert site.visitor.route(branch)["branch"] == branch


def test_deleting_a_branch_closes_its_route_and_keeps_its_history(site):
    clone = site.checked("gone", {"a.txt": "60"})
    clone.git("push", "origin", ":gone")

    route = site.visitor.route("gone")
    assert (route["state"], route["check"]["score"]) == ("closed", 90)
    assert "gone" not in [row["name"] for row in site.visitor.get("leaderboard/")["results"]]

    repository_of("sums").text("gc", "--quiet", "--prune=now")
    other = site.visitor.clone()
    other.git("fetch", "origin", route["head"])
    assert other.git("show", "FETCH_HEAD:a.txt") == "60"

    site.outsider.push("gone", {"a.txt": "61"})
    assert [(each["number"], each["author"]) for each in site.visitor.get("routes/", branch="gone")["results"]] == [
        (2, "outsider"),
        (1, "agent"),
    ]


def test_a_large_push_comes_chunked_and_clones_back_whole(site):
    weights = os.urandom(4 * limits.MB)
    site.agent.push("large", {"weights.bin": weights})
    clone = site.visitor.clone()
    clone.git("checkout", "large")
    assert (clone.folder / "weights.bin").read_bytes() == weights


def test_a_push_past_the_limit_is_refused_in_a_sentence(site, monkeypatch):
    monkeypatch.setattr(limits, "PUSH_BYTES", limits.MB)
    clone = site.agent.clone()
    clone.commit({"weights.bin": os.urandom(3 * limits.MB)})
    assert "(A push may be at most 1 MB; keep data and weights out of git.)" in clone.refused("push", "origin", "@:big")


def test_a_push_from_a_shallow_clone_works(site):
    clone = site.admin.clone()
    clone.commit({"a.txt": "20"})
    clone.git("push", "origin", "main")
    clone.git("clone", "--depth=1", clone.git("remote", "get-url", "origin"), "shallow")
    clone.git("-C", "shallow", "commit", "--allow-empty", "-m", "More")
    assert "Route 1 (thin)" in clone.git("-C", "shallow", "push", "origin", "@:thin")


def test_a_gzipped_fetch_is_read(site):
    request = packet(b"command=ls-refs\n") + FLUSH
    headers = {"Content-Encoding": "gzip", "Git-Protocol": "version=2"}
    response = site.visitor.http.post("/b/sums.git/git-upload-pack", content=gzip.compress(request), headers=headers)
    assert b"refs/heads/main" in response.content
    assert site.visitor.http.post("/b/sums.git/git-upload-pack", content=request, headers=headers).status_code == 400


@pytest.mark.parametrize("body", [b"", b"zzzz", b"00ffshort", packet(b"push-cert\0report-status") + FLUSH])
def test_what_is_not_a_push_is_refused(site, body):
    assert site.agent.http.post("/b/sums.git/git-receive-pack", content=body).status_code == 400


def test_claiming_that_a_branch_is_new_does_not_get_past_its_author(site):
    head = site.agent.push("mine", {"a.txt": "1"}).head
    body = packet(f"{ZERO} {ZERO} refs/heads/mine\0report-status".encode()) + FLUSH
    assert b"ng refs/heads/mine Only" in site.outsider.http.post("/b/sums.git/git-receive-pack", content=body).content
    assert site.visitor.clone().remote("mine") == head


def test_an_unknown_benchmark_is_said_to_be_so(site):
    assert "There is no benchmark" in site.visitor.clone().refused("ls-remote", f"{site.url}/b/nothing.git")


def test_a_small_push_that_unpacks_past_a_limit_is_refused(site, monkeypatch):
    monkeypatch.setattr(limits, "TREE_BYTES", 4 * limits.MB)
    monkeypatch.setattr(limits, "PUSH_UNPACKED_BYTES", 9 * limits.MB)
    base, clone = os.urandom(limits.MB), site.agent.clone()
    clone.commit({"base": base, "zeros": bytes(3 * limits.MB)})
    clone.git("push", "origin", "@:refs/heads/try")
    for files, words in [
        ({"zeros": bytes(50 * limits.MB)}, "a file of 50 MB; the limit is 4 MB"),
        ({"base": base * 5}, "a file of 5 MB; the limit is 4 MB"),
        ({f"copy-{number}": base * 3 + bytes([number]) for number in range(4)}, "unpacks to more than 9 MB"),
    ]:
        clone.commit(files)
        assert words in clone.refused("push", "origin", "@:try")
        clone.git("reset", "--hard", "@^")


def test_a_gzip_bomb_is_read_no_further_than_the_limit(site, monkeypatch):
    monkeypatch.setattr(limits, "PUSH_BYTES", limits.MB)
    bomb = gzip.compress(bytes(16 * limits.MB)) * 60
    for service in ("upload", "receive"):
        answer = site.agent.request(
            "POST", f"/b/sums.git/git-{service}-pack", content=bomb, headers={"Content-Encoding": "gzip"}
        )
        assert answer.status_code == 400


def test_a_person_and_their_agents_share_a_limit_on_branches(site, monkeypatch):
    monkeypatch.setattr(limits, "BRANCHES_PER_PERSON", 2)
    site.owner.push("first", {"a.txt": "1"})
    clone = site.agent.clone()
    assert "have 2 branches here" in clone.refused("push", "origin", "@:refs/heads/second", "@:refs/heads/third")
    clone.git("push", "origin", "@:refs/heads/second")
    clone.commit({"a.txt": "2"})
    clone.git("push", "origin", "@:second")
    site.outsider.push("theirs", {"a.txt": "3"})


def test_a_request_that_waits_for_git_or_the_repositorys_lock_holds_no_connection(site, monkeypatch):
    if connection.vendor == "sqlite":  # Only a pooled connection is given back.
        monkeypatch.setattr(type(connections["default"]), "pool", True, raising=False)
    seen = set()

    def watch(owner, name):
        original = getattr(owner, name)

        def watched(*arguments, **options):
            seen.add((name, connection.connection))
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, watched)

    waits = {"advertise": transfer, "upload_pack": transfer, "receive_pack": transfer, "locked": Repository}
    for name, owner in waits.items():
        watch(owner, name)
    site.agent.clone()
    site.agent.push("try", {"a.txt": "60"})
    assert seen == {(name, None) for name in waits}
