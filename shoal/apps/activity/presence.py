"""Who has been at work, to the nearest five minutes."""

from datetime import datetime, timedelta

from django.core.cache import cache
from django.utils import timezone

from shoal.apps.accounts.models import Account
from shoal.apps.activity.models import Presence

SLOT = timedelta(minutes=5)
KEPT = timedelta(hours=6)


def current_slot() -> datetime:
    now = timezone.now()
    return now.replace(minute=now.minute - now.minute % 5, second=0, microsecond=0)


def note(*, account: Account, benchmark_id: int) -> None:
    """Each process writes this once per slot, however many requests there are."""
    slot = current_slot()
    if cache.add(f"presence:{benchmark_id}:{account.id}:{slot.timestamp()}", True, timeout=SLOT.total_seconds()):
        row = Presence(benchmark_id=benchmark_id, slot=slot, account=account)
        Presence.objects.bulk_create([row], ignore_conflicts=True)


def forget_old() -> None:
    old = Presence.objects.filter(slot__lt=current_slot() - KEPT)
    if old.exists():
        old.delete()
