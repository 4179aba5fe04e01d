"""Requests to the site. A site that is away is waited for, as it may only be restarting."""

import logging
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from shoal.runner.protocol import HOLD_SECONDS, RELEASE, RELEASE_HEADER
from shoal.sandbox import Interrupted

logger = logging.getLogger(__name__)
T = TypeVar("T")

# An error of the site's own code will hardly pass, so it is tried only this often.
_MOST_ERRORS = 5
_PAUSE_SECONDS, _ASKED_SECONDS = 5, 60


class Away(Exception):
    """The site could not be reached, or cannot answer now."""


class Busy(Away):
    def __init__(self, detail: str, seconds: int) -> None:
        super().__init__(detail)
        self.seconds = seconds


class SiteError(Away):
    """The site's own code failed."""


class Refused(Exception):
    def __init__(self, detail: str, code: str) -> None:
        super().__init__(detail)
        self.code = code


class LeaseEnded(Interrupted):
    """The job was cancelled, or has passed to another machine."""


class Site:
    """One for all of a runner's threads."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._http = httpx.Client(
            base_url=f"{self.url}/runner/",
            headers={RELEASE_HEADER: RELEASE},
            timeout=httpx.Timeout(HOLD_SECONDS + 20, connect=10),
            # The site closes an idle connection after 5 s, and a request sent just then would be lost.
            limits=httpx.Limits(keepalive_expiry=2, max_connections=None),
            verify=url.startswith("https://") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    @contextmanager
    def stream(
        self, method: str, path: str, token: str, headers: dict[str, str] | None = None, **options: Any
    ) -> Iterator[httpx.Response]:
        """Raises Away, Refused or LeaseEnded."""
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/octet-stream", **(headers or {})}
        try:
            with self._http.stream(method, path, headers=headers, **options) as response:
                if not response.is_success and response.status_code != httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                    raise _failure(response)
                yield response
        except httpx.TransportError as error:
            raise Away(str(error) or type(error).__name__) from error

    def request(self, method: str, path: str, token: str, **options: Any) -> bytes:
        with self.stream(method, path, token, **options) as response:
            return response.read()


def _failure(response: httpx.Response) -> Exception:
    detail, code = f"{response.url.host} answered {response.status_code} {response.reason_phrase}.", ""
    with suppress(ValueError, LookupError, TypeError):
        response.read()
        detail, code = str(response.json()["detail"]), str(response.json()["code"])
    if code == "lease_ended":
        return LeaseEnded()
    if response.status_code == httpx.codes.INTERNAL_SERVER_ERROR:
        return SiteError(detail)
    if response.status_code == 429 and (asked := response.headers.get("Retry-After", "")).isdecimal():
        return Busy(detail, int(asked))
    if response.is_server_error or response.status_code in (408, 429):
        return Away(detail)
    if response.is_redirect:
        detail += f" Use the address that it names: {response.headers['Location'].partition('/runner/')[0]}"
    return Refused(detail, code)


def patiently(act: Callable[[], T], should_stop: Callable[[], bool], *, longest_pause: float = _ASKED_SECONDS) -> T:
    """Try `act` until the site answers. Raises Interrupted once it should stop, or SiteError.

    A busy site is left alone for as long as it asks, up to `longest_pause`, which a lease must outlast.
    """
    errors = 0

    def has_failed_enough(state: RetryCallState) -> bool:
        nonlocal errors
        error = state.outcome and state.outcome.exception()
        if state.attempt_number == 1:
            logger.warning("Waiting for the site: %s", error)
        errors += isinstance(error, SiteError)
        return errors >= _MOST_ERRORS

    def sleep(seconds: float) -> None:
        until = time.monotonic() + seconds
        while not should_stop():
            if (left := until - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 0.1))
        raise Interrupted

    def pause(state: RetryCallState) -> float:
        if isinstance(error := state.outcome and state.outcome.exception(), Busy):
            return min(error.seconds, longest_pause)
        return wait_random_exponential(0.1, min(longest_pause, _PAUSE_SECONDS))(state)

    return Retrying(sleep=sleep, retry=retry_if_exception_type(Away), wait=pause, stop=has_failed_enough, reraise=True)(
        act
    )
