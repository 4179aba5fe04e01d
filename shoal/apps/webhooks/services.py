"""What maintainers do with a benchmark's webhooks."""

from collections.abc import Iterable

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet

from shoal.apps.accounts.models import Account
from shoal.apps.activity import feed
from shoal.apps.activity.models import EventType
from shoal.apps.benchmarks.models import Benchmark
from shoal.apps.benchmarks.services import lock, require_maintainer
from shoal.apps.webhooks import sending, signing
from shoal.apps.webhooks.models import Delivery, Webhook
from shoal.core.errors import Conflict, Refusal
from verifiers.text import quoted, suggestion

PER_BENCHMARK = 10


def listed(*, actor: Account, benchmark: Benchmark) -> QuerySet[Webhook]:
    """An address may itself be a secret, as a chat's is."""
    require_maintainer(actor, benchmark, "see or change its webhooks")
    return benchmark.webhooks.select_related("added_by").order_by("id")


@transaction.atomic
def add(*, actor: Account, benchmark: Benchmark, url: str, types: Iterable[str] = ()) -> Webhook:
    """It gets the events from now on."""
    lock(benchmark.id)
    others = listed(actor=actor, benchmark=benchmark)
    settings.WEBHOOKS.require_url(url := url.strip())
    if others.filter(url=url).exists():
        raise Conflict(f"{benchmark.slug} already has a webhook to that address.", code="exists")
    if others.count() >= PER_BENCHMARK:
        raise Conflict(f"A benchmark has at most {PER_BENCHMARK} webhooks. Remove one first.", code="too_many")
    return benchmark.webhooks.create(
        url=url, types=_spelt_out(types), secret=signing.new_secret(), added_by=actor, cursor=feed.newest_id()
    )


@transaction.atomic
def remove(*, actor: Account, webhook: Webhook) -> None:
    # Locked first, so that no delivery is noted between the deletion of its deliveries and its own.
    _locked(actor, webhook).delete()


@transaction.atomic
def retry(*, actor: Account, webhook: Webhook) -> None:
    """Try the event that failed without waiting out the pause."""
    _require_failing(_locked(actor, webhook))
    Webhook.objects.filter(id=webhook.id).update(retry_at=None)


@transaction.atomic
def skip(*, actor: Account, webhook: Webhook, event: int) -> None:
    """Give up on an event that the receiver will not take. It is named, so that no later one is dropped unseen."""
    _require_failing(webhook := _locked(actor, webhook))
    if (stuck := sending.next_event(webhook)) is None or stuck["id"] != event:
        raise Conflict(f"Event {event} is not the one that this webhook is stuck at.", code="not_stuck")
    moved_on = {"cursor": event, "failures": 0, "retry_at": None, "leased_until": None}
    Webhook.objects.filter(id=webhook.id).update(turn=F("turn") + 1, **moved_on)
    sending.note(webhook, stuck, Delivery.Outcome.SKIPPED, problem=f"Skipped by {actor.name}.")


def _locked(actor: Account, webhook: Webhook) -> Webhook:
    require_maintainer(actor, webhook.benchmark, "see or change its webhooks")
    if (fresh := Webhook.objects.select_for_update().filter(id=webhook.id).first()) is None:
        raise Conflict("That webhook has just been removed.")
    return fresh


def _require_failing(webhook: Webhook) -> None:
    if not webhook.failures:
        raise Conflict("No delivery of this webhook is failing.", code="not_failing")


def _spelt_out(names: Iterable[str]) -> list[str]:
    """As in the feed, `job` stands for all `job.…`."""
    types: set[str] = set()
    for name in names:
        if not (matching := {kind for kind in EventType.values if name in (kind, kind.partition(".")[0])}):
            raise Refusal(f"No event is {quoted(name)}. {suggestion(name, EventType.values)}", code="unknown_type")
        types |= matching
    return sorted(types)
