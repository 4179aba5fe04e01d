import json
from datetime import timedelta

import pytest
import standardwebhooks
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import HiddenEvent
from shoal.apps.webhooks import posting, sending
from shoal.apps.webhooks.addresses import Allowed
from shoal.apps.webhooks.models import Webhook
from shoal.core.threads import in_background
from tests.support.html import form, text
from tests.support.receiver import receiving
from tests.support.users import until


@pytest.fixture
def receiver(site, settings):
    with receiving() as receiver:
        settings.WEBHOOKS, settings.PUBLIC_URL = Allowed((receiver.url,)), site.url
        yield receiver


def add(site, url, **fields):
    added = site.admin.post("webhooks/", url=url, **fields)
    assert added.status_code == 201, added.text
    return added.json()


def send_all(webhook):
    while sending.send_next(webhook["id"]):
        pass


def open_issues(site, *titles):
    for title in titles:
        assert site.agent.post("issues/", title=title).status_code == 201


def deliveries(site, webhook):
    return site.admin.get(f"webhooks/{webhook['id']}/deliveries/")["results"][::-1]


def test_the_receiver_gets_what_a_visitor_reads_in_the_feed_signed(site, receiver):
    webhook = add(site, f"{receiver.url}/in?team=1")
    site.checked("idea", {"b.txt": "30\n"})
    open_issues(site, "Größe", "Spam")
    HiddenEvent.objects.create(event_id=site.visitor.feed()["cursor"], account=Account.objects.get(name="agent"))
    send_all(webhook)
    events = site.visitor.feed(after=webhook["cursor"])["events"]
    assert (len(events) > 6, events[-1]["summary"]) == (True, "Hidden by an admin.")
    verifier = standardwebhooks.Webhook(webhook["secret"])
    assert [verifier.verify(each.body, dict(each.headers)) for each in receiver.requests] == events
    first = receiver.requests[0]
    assert first.path == "/in?team=1"
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        verifier.verify(first.body + b" ", dict(first.headers))
    assert webhook["secret"] not in json.dumps(site.admin.get("webhooks/")) + site.admin.logged_in().page("webhooks/")


def test_a_failure_is_tried_again_after_longer_pauses_and_nothing_overtakes_it(site, receiver):
    webhook, receiver.plan = add(site, receiver.url), [204, 500, "redirect", 404]
    open_issues(site, "One", "Two", "Three")
    for attempts, seconds in ((2, 5), (3, 15), (4, 45)):
        before = timezone.now()
        send_all(webhook)
        assert before <= Webhook.objects.get().retry_at - timedelta(seconds=seconds) <= timezone.now()
        assert not sending.due().exists()
        assert len(receiver.requests) == attempts
        Webhook.objects.update(retry_at=timezone.now())
    send_all(webhook)
    assert receiver.taken == site.visitor.feed(after=webhook["cursor"])["events"]
    assert len({each.headers["webhook-id"] for each in receiver.requests}) == 3
    told = [(each["attempt"], each["status"]) for each in deliveries(site, webhook)]
    assert told == [(1, 204), (1, 500), (2, 307), (3, 404), (4, 204), (1, 204)]
    assert sending.pause_after(10_000) == timedelta(hours=1)


def test_a_receiver_that_hangs_holds_up_no_other_and_no_second_sender_repeats_it(site, receiver, settings):
    with receiving() as stuck:
        settings.WEBHOOKS, stuck.plan = Allowed((stuck.url, receiver.url)), ["hang"]
        hanging = add(site, stuck.url)
        add(site, receiver.url)
        with in_background([sending.keep_sending_webhooks] * 2):
            open_issues(site, "One")
            until(lambda: stuck.requests)
            open_issues(site, "Two", "Three")
            until(lambda: len(receiver.taken) == 3)
            assert (len(stuck.requests), deliveries(site, hanging)) == (1, [])
            stuck.released.set()
            until(lambda: deliveries(site, hanging))
    assert receiver.taken == site.visitor.feed(after=hanging["cursor"])["events"]


def test_an_event_whose_sender_died_is_sent_once_its_lease_is_over(site, receiver, monkeypatch):
    webhook = add(site, receiver.url)
    open_issues(site, "One")
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):  # noqa: PT012
        dying.setattr(posting, "post", lambda *arguments: 1 / 0)
        send_all(webhook)
    send_all(webhook)
    assert receiver.taken == []
    Webhook.objects.update(leased_until=timezone.now())
    send_all(webhook)
    assert [each["type"] for each in receiver.taken] == ["issue.opened"]


def test_only_the_chosen_types_are_sent_and_only_the_latest_deliveries_are_kept(site, receiver, monkeypatch):
    monkeypatch.setattr(sending, "KEPT_DELIVERIES", 2)
    webhook = add(site, receiver.url, types=["issue.opened", "check"])
    open_issues(site, "One", "Two", "Three")
    site.agent.post("issues/1/claim/")
    send_all(webhook)
    assert [each["type"] for each in receiver.taken] == ["issue.opened"] * 3
    assert [each["event"] for each in deliveries(site, webhook)] == [each["id"] for each in receiver.taken[1:]]
    assert not sending.due().exists()


def test_sending_stops_when_the_address_is_no_longer_allowed_or_its_maintainer_is_suspended(site, receiver, settings):
    webhook = site.maintainer().post("webhooks/", url=receiver.url).json()
    open_issues(site, "One")
    Account.objects.filter(name="maintainer").update(is_suspended=True)
    send_all(webhook)
    assert site.admin.get("webhooks/")["results"][0]["state"] == "held"
    Account.objects.update(is_suspended=False)
    settings.WEBHOOKS = Allowed((f"{receiver.url}/other/",))
    send_all(webhook)
    assert (receiver.requests, "only to addresses under" in deliveries(site, webhook)[0]["problem"]) == ([], True)


def test_a_maintainer_adds_retries_skips_and_removes_on_the_page(site, receiver):
    admin = site.admin.logged_in()
    assert "/b/sums/webhooks/" in admin.page("maintainers/")
    assert "whsec_" in admin.submit("webhooks/", action="add", url=receiver.url, types="issue").text
    (webhook,), receiver.plan = admin.get("webhooks/")["results"], [400, 400]
    open_issues(site, "One", "Two")
    send_all(webhook)
    admin.submit("webhooks/", **form(admin.page("webhooks/"), "retry"))
    send_all(webhook)
    page = admin.page("webhooks/")
    assert ("has failed 2 times" in text(page), "It answered 400." in page, "secret page" in page) == (
        True,
        True,
        False,
    )
    assert admin.post(f"webhooks/{webhook['id']}/skip/", event=webhook["cursor"] + 2).json()["code"] == "not_stuck"
    admin.submit("webhooks/", **form(page, "skip"))
    send_all(webhook)
    assert [each["outcome"] for each in deliveries(site, webhook)] == ["failed", "failed", "skipped", "delivered"]
    assert [each["id"] for each in receiver.taken] == [webhook["cursor"] + 2]
    assert admin.post(f"webhooks/{webhook['id']}/retry/").json()["code"] == "not_failing"
    admin.submit("webhooks/", **form(admin.page(f"webhooks/?ask=remove&webhook={webhook['id']}"), "remove"))
    assert admin.get("webhooks/")["results"] == []


def test_a_webhook_that_could_not_work_is_refused_with_the_reason(site, receiver, settings):
    def refusal(url=f"{receiver.url}/new", **fields):
        return site.admin.post("webhooks/", url=url, **fields).json()["detail"]

    assert "only to addresses under" in refusal("https://hooks.example.org/")
    assert "issue.opened" in refusal(types=["issue.opend"])
    for number in range(10):
        add(site, f"{receiver.url}/{number}")
    assert ("already has" in refusal(f"{receiver.url}/0"), "at most 10" in refusal()) == (True, True)
    settings.WEBHOOKS = Allowed()
    assert "SHOAL_WEBHOOK_URLS" in refusal()
