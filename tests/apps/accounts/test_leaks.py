"""No live token reaches anything that others can read."""

import random

import pytest

from shoal.apps.accounts import leaks
from shoal.apps.jobs import logs
from shoal.apps.jobs.models import Job
from tests.support.html import text

DEAD = "shoal_" + "0123456789abcdef" * 4


def is_valid(user):
    return user.request("GET", "/api/v1/me/").status_code == 200


def test_a_push_with_a_live_token_anywhere_is_refused_and_leaves_nothing(site):
    clone, token = site.agent.clone(), site.owner.token
    main = clone.head
    ways = {
        "a file": lambda: clone.commit({".env": f"SHOAL_TOKEN={token}\n"}),
        "UTF-16": lambda: clone.commit({"run.ps1": f"$token = '{token}'".encode("utf-16")}),
        "a message": lambda: clone.commit({}, f"Use {token}"),
        "a file's name": lambda: clone.commit({token: ""}),
        "an earlier commit": lambda: (clone.commit({"notes": token}), clone.commit({"notes": None})),
    }
    for way, commit in ways.items():
        clone.git("reset", "--hard", main)
        commit()
        assert f"holds owner's token that ends in {token[-4:]}" in clone.refused("push", "origin", "@:refs/heads/x"), (
            way
        )
        assert site.visitor.clone().refused("fetch", "origin", clone.head)
    assert "holds owner's token" in clone.refused("push", "origin", f"{main}:refs/heads/{token}")
    assert site.visitor.get("routes/")["results"] == []
    assert is_valid(site.owner)


def test_a_token_that_a_delta_spells_in_pieces_is_found_and_a_dead_one_is_let_through(site):
    filler = random.Random(0).randbytes(20_000).hex()
    clone = site.agent.push("idea", {"settings": f"{filler}\nTOKEN={DEAD}\n{filler[::-1]}"})
    assert site.visitor.route("idea")["head"] == clone.head
    clone.commit({"settings": f"{filler}\nTOKEN={site.agent.token}\n{filler[::-1]}"})
    assert "holds agent's token" in clone.refused("push", "origin", "@:refs/heads/idea")


def test_text_with_a_live_token_is_refused_and_a_form_keeps_it(site):
    token = site.agent.token
    assert site.agent.post("issues/", title="Help", body=f"Not {DEAD}").status_code == 201
    site.agent.push("idea", {"a.txt": "60"})
    for path, body in {
        "issues/": {"title": token},
        "issues/1/comments/": {"body": f"curl -H 'Authorization: Bearer {token}'"},
        "routes/1/pull-request/": {"title": "Mine", "body": f"https://agent:{token}@example.org/"},
        "routes/1/explore/": {"command": f"echo {token}"},
    }.items():
        assert site.agent.post(path, **body).json()["code"] == "holds_token", path
    for written in (token.replace("_", "\\_"), token.removeprefix("shoal_")):
        assert site.agent.post("issues/1/comments/", body=written).json()["code"] == "holds_token"
    assert site.agent.request("PATCH", "issues/1/", json={"title": "Help", "body": token}).status_code == 400
    page = site.owner.logged_in().submit("issues/1/", action="comment", body=f"It says {token}")
    assert (page.status_code, f"It says {token}" in page.text) == (400, True)
    assert "holds agent's token" in text(page.text)
    assert token not in site.visitor.page("issues/1/") + str(site.visitor.events())


@pytest.mark.parametrize("before", [0, (1 << 20) - 30])
def test_an_uploaded_file_with_a_live_token_is_refused(site, before):
    content = b"." * before + site.agent.token.encode()
    address = f"/api/v1/uploads/sha256:{'0' * 64}/"
    sent = site.agent.request("PATCH", f"{address}?offset=0&size={len(content)}", content=content)
    assert sent.json()["code"] == "holds_token"
    assert site.agent.get(address)["received"] == 0


def test_a_token_that_a_job_prints_is_revoked(site):
    token = site.outsider.token
    site.checked("loud", {"run.sh": f"printf {token[:30]}; echo {token[30:]}"})
    assert not is_valid(site.outsider)
    log = site.visitor.request("GET", f"jobs/{site.visitor.route('loud')['job']['id']}/log/").text
    assert log.count(f"outsider's token that ends in {token[-4:]}, so Shoal has revoked it") == 1
    assert is_valid(site.agent)


def test_a_token_that_a_job_leaves_in_an_output_is_revoked(site):
    token = site.outsider.token
    site.checked("quiet", {"a.txt": token[:30], "b.txt": token[30:]})
    assert not is_valid(site.outsider)


def test_it_is_revoked_before_a_running_jobs_log_shows_its_end(site, monkeypatch):
    monkeypatch.setattr(logs, "_FLUSH_SECONDS", -1)
    log, token = logs.LiveLog(Job.objects.first()), site.outsider.token.encode()
    for piece, live in ((token[:50], 1), (token[50:], 0)):
        log.add(piece)
        assert len(leaks.live_in(token)) == live
