"""Where this server's own workers run jobs."""

import logging
import threading

from django.conf import settings

from shoal.apps.workers import isolation
from shoal.runner.backends.local import Local
from shoal.runner.packages.environments import Environments
from shoal.runner.packages.uv import Uv

logger = logging.getLogger(__name__)

_PRUNE_SECONDS = 600


def backend() -> Local:
    return Local(isolation.sandbox(), environments(), isolation.hidden_paths())


def environments() -> Environments:
    uv = Uv.without_settings(settings.PACKAGE_INDEX, settings.ENVIRONMENTS / "wheels")
    return Environments(settings.ENVIRONMENTS, settings.ENVIRONMENTS_BYTES, uv)


def keep_pruned(stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            environments().prune()
        except OSError as error:
            logger.warning("Could not prune environments: %r", error)
        stop.wait(_PRUNE_SECONDS)
