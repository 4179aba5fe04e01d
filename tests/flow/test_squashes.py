"""A maintainer merges a route with plain git, and leaves its commits out of main."""

import pytest

from tests.support.snapshots import scenario

LINES = "".join(f"line {number}\n" for number in range(20))


@scenario
def main(site):
    """The maintainer's clone. The route `1-idea` has two commits, and main has moved since it began."""
    clone = site.admin.clone()
    clone.commit({"notes": LINES})
    clone.git("push", "origin", "main")
    site.agent.post("issues/", title="Idea")
    route = site.agent.push("part", {"b.txt": "30\n"})
    route.commit({"notes": LINES.replace("line 1\n", "mine\n"), "a.txt": None})
    route.git("push", "origin", "@:refs/heads/1-idea")
    site.outsider.push("copy", {"b.txt": "30\n", "notes": LINES.replace("line 1\n", "mine\n"), "a.txt": None})
    site.outsider.push("rival", {"b.txt": "31\n"})
    site.outsider.push("idle", {})
    clone.commit({"other": "Main moves on."})
    clone.git("push", "origin", "main")
    clone.git("fetch")
    return clone


def adopted(site):
    return [(each["branch"], each["author"]) for each in site.visitor.get("routes/", state="adopted")["results"]]


@pytest.mark.parametrize("blended", [False, True])
@pytest.mark.parametrize("way", ["squash", "rebase"])
def test_its_author_gets_the_credit_and_its_issue_closes(site, main, way, blended):
    if blended:
        main.commit({"notes": LINES.replace("line 18", "main's")})
        main.git("push", "origin", "main")
    if way == "squash":
        main.git("merge", "--squash", "origin/1-idea")
        main.git("commit", "--message", "Take the idea")
    else:
        main.git("cherry-pick", "main..origin/1-idea")
    main.git("push", "origin", "main")
    assert adopted(site) == [("1-idea", "agent")]
    assert site.visitor.get("issues/1/")["state"] == "closed"


def test_a_squash_that_was_edited_is_known_by_its_message(site, main):
    main.git("merge", "--squash", "origin/1-idea")
    (main.folder / "b.txt").write_text("32\n")
    main.git("commit", "--all", "--no-edit")
    main.git("push", "origin", "main")
    assert adopted(site) == [("1-idea", "agent")]


def test_other_work_on_the_same_files_adopts_nobody(site, main):
    main.commit({"b.txt": "33\n", "notes": LINES.replace("line 1\n", "mine\n"), "a.txt": None})
    main.git("push", "origin", "main")
    assert adopted(site) == []


def test_a_routes_own_message_adopts_no_other_route(site, main):
    clone = site.agent.clone()
    clone.commit({"c.txt": "1\n"}, f"Mine\n\ncommit {site.visitor.route('rival')['head']}")
    clone.git("push", "origin", "@:refs/heads/mine")
    main.git("pull", "--no-rebase", "--no-ff", "--no-edit", "origin", "mine")
    main.git("push", "origin", "main")
    assert adopted(site) == [("mine", "agent")]


def test_a_disqualified_route_gets_no_credit_when_main_makes_the_same_change(site, main):
    site.admin.post(f"routes/{site.admin.route('rival')['number']}/disqualification/", reason="It read the key.")
    main.commit({"b.txt": "31\n"})
    main.git("push", "origin", "main")
    assert adopted(site) == []
