"""Keeping workers and further web processes alive for as long as their parent runs."""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Sequence

from django.conf import settings

from shoal.core.threads import Chore

logger = logging.getLogger(__name__)

_STOP_SECONDS = 15


def supervised(module: str, argument: str, *, descriptors: Sequence[int] = ()) -> Chore:
    """Run a module of this package as a process, and start it again whenever it dies."""

    def supervise(stop: threading.Event) -> None:
        while not stop.is_set():
            child = subprocess.Popen(
                # -P, so that a folder named `shoal` or `verifiers` in the working directory is not imported.
                [sys.executable, "-P", "-m", f"shoal.server.{module}", argument],
                env={**os.environ, "SHOAL_HOME": str(settings.HOME)},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,  # Celery's banners. Its log goes to standard error.
                pass_fds=descriptors,
                # Ctrl-C goes to the parent alone, which then stops its children in good order.
                start_new_session=True,
            )
            while child.poll() is None and not stop.wait(0.5):
                pass
            try:
                child.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
            if not stop.is_set():
                logger.error("The %s %s ended with status %s; starting another.", module, argument, child.returncode)
                stop.wait(1)

    return supervise
