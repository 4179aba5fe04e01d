"""Working through the feed for each webhook. Its cursor passes an event only once the receiver has taken it."""

import hashlib
import json
import threading
import time
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from shoal.apps.activity import feed
from shoal.apps.activity.models import Event
from shoal.apps.webhooks import posting, signing
from shoal.apps.webhooks.models import Delivery, Webhook
from shoal.database.connections import spare_connection
from shoal.recovery.chores import surviving

KEPT_DELIVERIES = 200
_TICK_SECONDS = 0.5
_FIRST_PAUSE, _LONGEST_PAUSE = 5, 3600
_LEASE = timedelta(seconds=3 * posting.SECONDS)


def keep_sending_webhooks(stop: threading.Event) -> None:
    """Run until `stop` is set. Each webhook with work has a thread, so a receiver that hangs delays only itself."""
    threads: dict[int, threading.Thread] = {}

    def work_through(number: int) -> None:
        with surviving("Sending a webhook"):
            while not stop.is_set() and send_next(number):
                pass
        connection.close()

    while settings.WEBHOOKS and not stop.wait(_TICK_SECONDS):
        threads = {number: thread for number, thread in threads.items() if thread.is_alive()}
        with surviving("Looking for webhooks"):
            for number in set(due().values_list("id", flat=True)) - set(threads):
                threads[number] = threading.Thread(target=work_through, args=(number,), daemon=True)
                threads[number].start()
        spare_connection()
    # One that takes longer is cut off with the process, and is sent again once its lease has run out.
    deadline = time.monotonic() + 2
    for thread in threads.values():
        thread.join(max(0, deadline - time.monotonic()))
    connection.close()


def due() -> QuerySet[Webhook]:
    now, news = timezone.now(), Event.objects.filter(benchmark_id=OuterRef("benchmark_id"), id__gt=OuterRef("cursor"))
    waiting = Q(retry_at__gt=now) | Q(leased_until__gt=now) | Q(added_by__is_suspended=True)
    return Webhook.objects.filter(Exists(news)).exclude(waiting)


def send_next(number: int) -> bool:
    """Try the webhook's next event, if it is due. Return whether it was delivered."""
    if (webhook := due().filter(id=number).first()) is None:
        return False
    newest, unchanged = feed.newest_id(), Webhook.objects.filter(id=number, turn=webhook.turn)
    if (event := next_event(webhook)) is None:
        unchanged.update(turn=F("turn") + 1, cursor=newest, failures=0, retry_at=None)
        return False
    if not unchanged.update(turn=F("turn") + 1, leased_until=timezone.now() + _LEASE):
        return False
    spare_connection()
    began, answer = time.monotonic(), _post(webhook, event)
    seconds, attempt = time.monotonic() - began, webhook.failures + 1
    result: dict[str, object] = {"cursor": event["id"], "failures": 0, "retry_at": None}
    if answer.problem:
        result = {"failures": attempt, "retry_at": timezone.now() + pause_after(attempt)}
    with transaction.atomic():
        # The turn moves on again, for a sender that read the row while this one held it.
        still_ours = Webhook.objects.filter(id=number, turn=webhook.turn + 1)
        if not still_ours.update(turn=F("turn") + 1, leased_until=None, **result):
            return False
        outcome = Delivery.Outcome.FAILED if answer.problem else Delivery.Outcome.DELIVERED
        note(webhook, event, outcome, status=answer.status, problem=answer.problem, seconds=round(seconds, 3))
    return not answer.problem


def next_event(webhook: Webhook) -> dict[str, Any] | None:
    """Just what the feed gives an anonymous reader, now."""
    query = feed.Query(
        benchmark_id=webhook.benchmark_id,
        after=webhook.cursor,
        site_url=settings.PUBLIC_URL,
        limit=1,
        types=tuple(webhook.types),
    )
    return next(iter(json.loads(feed.read(query).body)["events"]), None)


def pause_after(failures: int) -> timedelta:
    return timedelta(seconds=min(_FIRST_PAUSE * 3 ** min(failures - 1, 10), _LONGEST_PAUSE))


def note(webhook: Webhook, event: dict[str, Any], outcome: Delivery.Outcome, **details: Any) -> None:
    rows = webhook.deliveries
    rows.create(event=event["id"], type=event["type"], attempt=webhook.failures + 1, outcome=outcome, **details)
    rows.filter(id__lte=rows.order_by("-id").values("id")[KEPT_DELIVERIES : KEPT_DELIVERIES + 1]).delete()


def _post(webhook: Webhook, event: dict[str, Any]) -> posting.Answer:
    body = json.dumps(event).encode()
    # With the time, since a site that is restored from a backup hands out its last ids again.
    identity = hashlib.sha256(f"{webhook.id} {event['id']} {event['at']}".encode()).hexdigest()[:32]
    headers = {"Content-Type": "application/json", "User-Agent": "Shoal"}
    headers |= signing.headers(webhook.secret, f"msg_{identity}", body)
    return posting.post(webhook.url, body, headers, settings.WEBHOOKS)
