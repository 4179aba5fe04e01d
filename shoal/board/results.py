"""Checks' results, read and parsed once by each process. A check never changes, so none goes stale."""

import threading
from collections.abc import Collection, Iterable
from datetime import datetime

from cachetools import LRUCache
from django.db.models import QuerySet

import verifiers.results.check
from shoal.apps.checks.models import Check
from shoal.board.models import Standing
from shoal.database.prepared import Prepared

# With its time, since an id alone is given out again after a rollback or a restoring.
_known: LRUCache[tuple[int, datetime], verifiers.results.check.Check] = LRUCache(1000)
_lock = threading.Lock()


def filled(standings: Iterable[Standing]) -> list[Standing]:
    """The standings, each with its check's `result`, in at most one more query."""
    standings = list(standings)
    checks = [each.head_check for each in standings if each.head_check]
    with _lock:
        results = {check.id: result for check in checks if (result := _known.get((check.id, check.created_at)))}
    if missing := {check.id for check in checks} - results.keys():
        results |= {check.id: check.result for check in _documents(missing)}
    with _lock:
        for check in checks:
            check.result = _known[check.id, check.created_at] = results[check.id]
    return standings


@Prepared
def _documents(checks: Collection[int]) -> QuerySet[Check]:
    return Check.objects.filter(id__in=checks).only("document")
