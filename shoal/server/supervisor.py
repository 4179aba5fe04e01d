"""Keeping the worker processes alive for as long as the server runs."""

import logging
import os
import subprocess
import sys
import threading

from django.conf import settings

logger = logging.getLogger(__name__)

_STOP_SECONDS = 15


def supervise(queue: str, stop: threading.Event) -> None:
    """Run the queue's worker until `stop` is set, and start it again whenever it dies."""
    while not stop.is_set():
        worker = subprocess.Popen(
            # -P, so that a folder named `shoal` or `verifiers` in the working directory is not imported.
            [sys.executable, "-P", "-m", "shoal.server.worker", queue],
            env={**os.environ, "SHOAL_HOME": str(settings.HOME)},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # Celery's banners. Its log goes to standard error.
            # Ctrl-C goes to the server alone, which then stops its workers in good order.
            start_new_session=True,
        )
        while worker.poll() is None and not stop.wait(0.5):
            pass
        try:
            worker.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            worker.kill()
            worker.wait()
        if not stop.is_set():
            logger.error("The %s worker ended with status %s; starting another.", queue, worker.returncode)
            stop.wait(1)
