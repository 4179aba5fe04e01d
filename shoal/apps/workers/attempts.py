"""The log's account of each attempt at a job or a check."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from shoal.recovery.leases import Leased

logger = logging.getLogger(__name__)


@contextmanager
def logged(work: Leased) -> Iterator[None]:
    kind, job = ("check", work.job_id) if hasattr(work, "job_id") else ("job", work.pk)
    subject = f"The check of job {job}" if kind == "check" else f"Job {job}"
    facts, started = {"job": job, "attempt": work.attempt}, time.monotonic()
    logger.info("%s started", subject, extra={"facts": {"event": f"{kind}.started", **facts}})
    try:
        yield
    finally:
        state = "abandoned" if work.is_live else str(work.state)
        facts |= {"state": state, "seconds": round(time.monotonic() - started, 3)}
        logger.info("%s ended: %s", subject, state, extra={"facts": {"event": f"{kind}.ended", **facts}})
