"""A busy server, as git reports it. git hides `Retry-After`, so the seconds are read from the server's sentence."""

import re
from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, stop_before_delay, wait_none

from shoal.client.connection import MAX_TRIES, PATIENCE_SECONDS, ShoalError, as_asked

T = TypeVar("T")

# Only the server's own words are matched, since git translates what it puts around them.
_REFUSAL = re.compile(r"((?:The server is busy|One address may make)[^.\n]*\. Try again in (\d{1,4}) s\.)")


def refusal_in(complaint: str) -> ShoalError | None:
    if found := _REFUSAL.search(complaint):
        return ShoalError(found[1], code="overloaded", status=429, retry_after=int(found[2]))
    return None


def when_served(command: Callable[[], T]) -> T:
    """A refused command changed nothing, so it is simply run again."""
    return Retrying(
        retry=retry_if_exception(lambda error: isinstance(error, ShoalError) and error.code == "overloaded"),
        wait=as_asked(wait_none()),
        stop=stop_after_attempt(MAX_TRIES) | stop_before_delay(3 * PATIENCE_SECONDS),
        reraise=True,
    )(command)
