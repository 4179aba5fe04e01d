"""Keeping a background thread alive through a turn that fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection

from shoal.recovery import outages

logger = logging.getLogger(__name__)


@contextmanager
def surviving(what: str) -> Iterator[None]:
    """Log a failure and go on. Outages are left to upkeep, which reports each once."""
    try:
        yield
    except Exception as error:
        if not outages.explaining(error):
            logger.exception("%s failed", what)
        connection.close_if_unusable_or_obsolete()
