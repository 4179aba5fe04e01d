"""A runner's life: ask for a job, carry it out in a thread of its own, and say how it ended."""

import errno
import logging
import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from shoal.core.threads import in_background
from shoal.runner.backends.base import Backend, NoAllocation, OutOfTime, Preempted
from shoal.runner.carrying_out import carry_out
from shoal.runner.errors import RegistryDown
from shoal.runner.protocol import PROBLEM_CHARACTERS, Asking, GivingBack, Lease, Offer, Result, Welcome
from shoal.runner.remote.home import Home
from shoal.runner.remote.site import Away, LeaseEnded, Refused, Site, SiteError, patiently
from shoal.runner.remote.supplies import FromTheSite
from shoal.sandbox import Interrupted, Killed
from verifiers.text import clipped

logger = logging.getLogger(__name__)

_TIDY_SECONDS = 600
# How long it waits for room, or for a site that fails, before it looks again.
_REST_SECONDS = 5
_FAREWELL_SECONDS = 5
_RESULT = TypeAdapter(Result)


class Serving:
    def __init__(self, site: Site, token: str, offer: Offer, home: Home, backend: Backend) -> None:
        self._site, self._token, self._home, self._backend = site, token, home, backend
        self._asking = Asking(machine=secrets.token_hex(16), offer=offer)
        # The site may give a job again while its earlier attempt is still ending here.
        self._working: dict[threading.Thread, int] = {}
        self._refusal: Exception | None = None
        self.stopping = threading.Event()

    def greet(self) -> Welcome:
        """Raises Refused, or Interrupted."""
        try:
            welcome = Welcome.model_validate_json(self._request("GET", ""))
        except ValidationError:
            raise Refused(f"{self._site.url} does not answer as a Shoal site does.", "") from None
        if (ours := self._asking.offer.architecture) != welcome.architecture:
            words = 'This machine is %s, and the site is %s. So it takes only jobs that ask for labels = ["%s"].'
            logger.warning(words, ours, welcome.architecture, ours)
        return welcome

    def serve(self) -> None:
        """Until `stopping` is set. Jobs in hand then go back to the queue. Raises Refused if it is turned away."""
        # Nothing can cut a held request short, so this thread is left behind.
        threading.Thread(target=self._keep_asking, daemon=True).start()
        while not self.stopping.is_set():
            try:
                self._home.tidy()
            except OSError as error:
                logger.warning("Could not tidy %s: %s", self._home.folder, error)
            self.stopping.wait(_TIDY_SECONDS)
        for thread in list(self._working):
            thread.join()
        with suppress(Away, Refused):
            self._site.request(
                "POST", "leave/", self._token, content=self._asking.model_dump_json(), timeout=_FAREWELL_SECONDS
            )
        if self._refusal:
            raise self._refusal

    def _request(self, method: str, path: str, **options: Any) -> bytes:
        return patiently(partial(self._site.request, method, path, self._token, **options), self.stopping.is_set)

    def _keep_asking(self) -> None:
        try:
            while not self.stopping.is_set():
                with suppress(Interrupted):
                    self._ask()
        except Exception as error:
            self._refusal = error
            self.stopping.set()

    def _ask(self) -> None:
        if not self._has_room():
            return
        asking = self._asking.model_copy(update={"holding": list(self._working.values())})
        try:
            answer = self._request("POST", "take/", content=asking.model_dump_json())
        except SiteError:
            self.stopping.wait(_REST_SECONDS)
            return
        if answer and not self.stopping.is_set():
            lease = Lease.model_validate_json(answer)
            self._working[thread := threading.Thread(target=self._work_on, args=(lease,))] = lease.order.job
            thread.start()

    def _has_room(self) -> bool:
        """A job that is sure to fail here is left to another machine."""
        if not self._home.has_room():
            logger.warning("The disk of %s is nearly full, so no job is taken.", self._home.folder)
            while not self._home.has_room() and not self.stopping.is_set():
                with suppress(OSError):
                    self._home.tidy()
                self.stopping.wait(_REST_SECONDS)
        return not self.stopping.is_set()

    def _work_on(self, lease: Lease) -> None:
        order, began = lease.order, time.monotonic()
        supplies = FromTheSite(self._site, lease, self._home, self.stopping)
        logger.info("Job %d of %s started.", order.job, order.benchmark)
        try:
            with in_background([supplies.keep_renewing]):
                ending = self._attempt(lease, supplies)
        finally:
            del self._working[threading.current_thread()]
        logger.info("Job %d %s after %.1f s.", order.job, ending, time.monotonic() - began)

    def _attempt(self, lease: Lease, supplies: FromTheSite) -> str:
        """Return how it ended, in words."""
        try:
            result = carry_out(lease.order, supplies, self._backend, supplies.should_stop)
            result = replace(result, problem=clipped(result.problem, PROBLEM_CHARACTERS - 1))
            supplies.request("POST", "finish/", content=_RESULT.dump_json(result))
            return "failed" if result.problem else "succeeded"
        except LeaseEnded:
            return "was dropped, as it is no longer this runner's,"
        except Exception as error:
            why = _why(error)
        with suppress(Interrupted, Away, Refused):
            supplies.request("POST", "give-back/", content=why.model_dump_json(), timeout=_FAREWELL_SECONDS)
        return f"was given up ({why.cause.replace('_', ' ')})"


def _why(error: Exception) -> GivingBack:
    if isinstance(error, Preempted):
        return GivingBack(cause="preempted")
    if isinstance(error, NoAllocation | OutOfTime):
        logger.warning("%s", error)
        return GivingBack(cause="no_time" if isinstance(error, OutOfTime) else "no_allocation")
    if isinstance(error, Interrupted):
        return GivingBack(cause="stopped")
    if isinstance(error, RegistryDown):
        return GivingBack(cause="no_image")
    if isinstance(error, Killed):
        return GivingBack(cause="no_memory" if error.for_memory else "killed")
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return GivingBack(cause="no_room")
    logger.error("This runner failed at a job.", exc_info=error)
    return GivingBack(cause="failed")
