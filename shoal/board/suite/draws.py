"""Each check's score in every resampling. They are kept, so that a new row does not resample all the others."""

import threading
from collections.abc import Sequence
from datetime import datetime

from cachetools import LRUCache

from shoal.apps.checks.models import Check, units_of
from verifiers.benchmark.spec import Spec
from verifiers.readers.matrix import Floats
from verifiers.results import compare

# A full table of the largest suite, at 16 kB each. With its time, since an id is given out again after a restoring.
_known: LRUCache[tuple[int, datetime], Floats | None] = LRUCache(2000)
_lock = threading.Lock()


def draws_of(spec: Spec, checks: Sequence[Check]) -> dict[int, Floats | None]:
    """By check. None where the units are too few."""
    if not spec.has_units:
        return {check.id: None for check in checks}
    keys = {check.id: (check.id, check.created_at) for check in checks}
    with _lock:
        found = {number: _known[key] for number, key in keys.items() if key in _known}
    for number, units in units_of(keys.keys() - found.keys()).items():
        # One at a time, so that equal outputs get equal draws to the last bit, whenever each is worked out.
        scores = compare.resampled_scores(spec, [units])
        with _lock:
            found[number] = _known[keys[number]] = None if scores is None else scores[:, 0]
    return {number: found.get(number) for number in keys}
