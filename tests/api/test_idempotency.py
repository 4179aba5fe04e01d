from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.core import serializers
from django.db import connection
from django.db.models import F

from shoal.api import idempotency
from shoal.api.views import adoptions
from shoal.apps.accounts.models import KeptAnswer


def post(user, path, key="one", **body):
    return user.request("POST", path, json=body, headers={"Idempotency-Key": key})


def titles(site):
    return [issue["title"] for issue in site.visitor.get("issues/")["results"]]


def test_a_request_sent_again_gets_its_first_answer_and_creates_nothing(site):
    site.agent.push("idea", {"b.txt": "30\n"})
    for path, body in [
        ("issues/", {"title": "Größe", "body": "Why"}),
        ("issues/1/comments/", {"body": "Because"}),
        ("routes/1/pull-request/", {"title": "Take it", "body": "Please"}),
        ("routes/1/pull-request/comments/", {"body": "Soon"}),
    ]:
        first = post(site.agent, path, key=path, **body)
        events = site.visitor.events()
        again = post(site.agent, path, key=path, **dict(reversed(body.items())))
        assert (first.status_code, again.status_code, again.content) == (201, 201, first.content)
        assert [each.headers.get("Idempotent-Replayed") for each in (first, again)] == [None, "true"]
        assert site.visitor.events() == events


@pytest.mark.parametrize("one_process", [True, False])
def test_requests_that_arrive_at_once_create_once(site, monkeypatch, one_process):
    if not one_process:
        monkeypatch.setattr(idempotency, "_turn", lambda account, key: nullcontext())
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: post(site.agent, "issues/", title="Once"), range(8)))
    assert {(each.status_code, each.json()["number"]) for each in answers} == {(201, 1)}
    assert titles(site) == ["Once"]


def test_a_failure_before_the_answer_is_kept_undoes_the_work(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(KeptAnswer, "save", lambda *arguments, **options: 1 / 0)
        assert post(site.agent, "issues/", title="Once").status_code == 500
    assert (titles(site), site.visitor.events("issue.opened")) == ([], [])
    assert post(site.agent, "issues/", title="Once").json()["number"] == 1


def test_a_key_serves_one_request_of_one_account(site):
    post(site.agent, "issues/", title="First")
    for refused in post(site.agent, "issues/", title="Other"), post(site.agent, "issues/1/comments/", title="First"):
        assert (refused.status_code, refused.json()["code"]) == (422, "key_reused")
    assert post(site.owner, "issues/", title="Second").status_code == 201
    assert titles(site) == ["Second", "First"]


def test_a_refused_request_leaves_its_key_free(site):
    assert post(site.agent, "issues/", title="").status_code == 400
    assert post(site.agent, "issues/", title="Mended").status_code == 201


def test_a_key_is_forgotten_after_a_day(site):
    post(site.owner, "issues/", key="unrelated", title="Other")
    post(site.agent, "issues/", title="Daily")
    for age, number in [(timedelta(hours=23, minutes=50), 2), (timedelta(minutes=11), 3)]:
        KeptAnswer.objects.update(created_at=F("created_at") - age)
        assert post(site.agent, "issues/", title="Daily").json()["number"] == number
    assert KeptAnswer.objects.count() == 1


def test_a_key_is_short_and_plain(site):
    for key in "", "k" * 256, "clé".encode():
        refused = post(site.agent, "issues/", key=key, title="No")
        assert (refused.status_code, refused.json()["code"]) == (400, "bad_key")
    assert post(site.agent, "issues/", key="k" * 255, title="Yes").status_code == 201


def test_a_new_token_is_neither_stored_nor_shown_again(site):
    for path in "/api/v1/agents/", "/api/v1/tokens/":
        first = post(site.owner, path, key=path, name="new").json()
        assert first["token"].startswith("shoal_")
        assert post(site.owner, path, key=path, name="new").json() == {**first, "token": None}
        assert first["token"] not in serializers.serialize("json", KeptAnswer.objects.all())


def test_an_adoption_is_replayed_and_runs_in_no_transaction(site, monkeypatch):
    head, adopt, seen = site.checked("idea", {"b.txt": "30\n"}).head, adoptions.adopt, []
    monkeypatch.setattr(adoptions, "adopt", lambda **asked: seen.append(connection.in_atomic_block) or adopt(**asked))
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda _: post(site.admin, "routes/1/adopt/", head=head), range(3)))
    assert {(each.status_code, each.json()["state"]) for each in answers} == {(201, "merged")}
    assert seen == [False]
