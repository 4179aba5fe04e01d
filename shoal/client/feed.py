"""Reading a feed, across the server's restarts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential

from shoal.client.connection import Client, ShoalError, as_asked, is_outage
from shoal.client.shapes import Event, Events

_WAIT_SECONDS = 30
_PAUSES = as_asked(wait_exponential(0.2, max=5))


@dataclass(frozen=True)
class Feed:
    """By default, the whole site's."""

    client: Client
    path: str = "/activity.json"
    types: str = ""
    actor: str = ""

    def read(self, *, after: int | None = None, wait: float = 0, limit: int = 100) -> Events:
        """What follows the cursor `after`, or else the newest events."""
        asked = {"after": after, "wait": wait, "limit": limit, "type": self.types, "actor": self.actor}
        params = {name: value for name, value in asked.items() if value not in (None, "")}
        # A connection that died silently must not hold a reader for long.
        return cast(Events, self.client.request("GET", self.path, params=params, timeout=wait + 30))

    def follow(self, after: int, tell: Callable[[str], None] = lambda sentence: None) -> Iterator[Event]:
        """Each event past the cursor, once and in order, for ever. `tell` hears of each outage.

        Raises ShoalError, with the code `cursor_ahead`, if the site goes back to before an event that was read.
        """

        def tell_once(state: RetryCallState) -> None:
            if state.attempt_number == 1 and state.outcome:
                tell(f"{state.outcome.exception()} Trying again until it answers.")

        last = None
        while True:
            for attempt in Retrying(retry=retry_if_exception(is_outage), wait=_PAUSES, before_sleep=tell_once):
                with attempt:
                    if last is None:
                        last = self._time_of(after)
                    elif attempt.retry_state.attempt_number > 1:
                        self._require_same_event(after, last)
                    page = self.read(after=after, wait=_WAIT_SECONDS)
            yield from page["events"]
            after, last = page["cursor"], page["events"][-1]["at"] if page["events"] else last

    def _require_same_event(self, number: int, at: str) -> None:
        if self._time_of(number) != at:
            detail = f"Event {number} is not the one that was read before: the site has gone back to a backup."
            raise ShoalError(f"{detail} Start again from an earlier cursor.", code="cursor_ahead")

    def _time_of(self, number: int) -> str:
        """When that event of the site happened, if there is one. After a restore, its id goes to another."""
        events = Feed(self.client).read(after=number - 1, limit=1)["events"] if number else []
        return next((event["at"] for event in events if event["id"] == number), "")
