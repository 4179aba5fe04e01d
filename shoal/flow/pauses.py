"""Noticing that the machine slept or stood still, as a laptop or a virtual one does, and its workers with it."""

import threading
import time

from django.conf import settings


class Pauses:
    def __init__(self) -> None:
        self._looked_at, self._woke_at, self._lock = time.time(), 0.0, threading.Lock()

    def is_waking(self) -> bool:
        """True for long enough to renew a lease, after each gap between two looks at the clock."""
        span: float = settings.LEASE_SECONDS / 3
        with self._lock:
            now = time.time()  # The monotonic clock stops in sleep, and leases do not.
            if now - self._looked_at > span:
                self._woke_at = now
            self._looked_at = now
            return 0 <= now - self._woke_at < span

    def watch(self, stop: threading.Event) -> None:
        """Keep looking until `stop` is set, so that a caller who is merely slow does not seem to have slept."""
        while not stop.wait(settings.LEASE_SECONDS / 30):
            self.is_waking()
