"""Requests to one server, and its refusals as exceptions."""

import os
import ssl
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception

MAX_TRIES = 6
# The longest that one request waits in all between its tries.
PATIENCE_SECONDS = 120
KEY = "Idempotency-Key"
_FIRST_PAUSE = 0.25
_AFTER_SENDING = (httpx.ReadError, httpx.ReadTimeout, httpx.WriteError, httpx.WriteTimeout, httpx.RemoteProtocolError)


class ShoalError(Exception):
    """`status` is None where the server gave no answer. `retry_after` is the seconds that a busy one asked for."""

    def __init__(self, detail: str, *, code: str = "error", status: int | None = None, retry_after: int = 0) -> None:
        super().__init__(detail)
        self.detail, self.code, self.status, self.retry_after = detail, code, status, retry_after

    @property
    def is_outage(self) -> bool:
        """The server is away or busy, so the same request may work later."""
        return self.code == "unreachable" or self.status in (429, 500, 502, 503, 504)


def is_outage(error: BaseException) -> bool:
    return isinstance(error, ShoalError) and error.is_outage


def as_asked(otherwise: Callable[[RetryCallState], float]) -> Callable[[RetryCallState], float]:
    """A pause between tries that is never shorter than a busy server asked for."""

    def pause(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        return max(otherwise(state), error.retry_after if isinstance(error, ShoalError) else 0)

    return pause


class Client:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.strip().rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ShoalError(f"The server's address must start with http:// or https://, and {url!r} does not.")
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise ShoalError("The token holds characters that no token has. Copy it again.")
        self.token = token or None
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"} if token else {},
            # After the last piece of an upload, the server reads the whole file before it answers.
            timeout=httpx.Timeout(900, connect=10),
            # The server closes an idle connection after 5 s, and a request sent just then would be lost.
            limits=httpx.Limits(keepalive_expiry=2),
            # Loading certificates takes longer than most requests. Plain HTTP gets a context that trusts none.
            verify=self.url.startswith("https://") or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
        )

    @classmethod
    def from_environment(cls) -> Self:
        if not os.environ.get("SHOAL_URL"):
            raise ShoalError("Set SHOAL_URL to the server's address, and SHOAL_TOKEN to your token.")
        return cls(os.environ["SHOAL_URL"], os.environ.get("SHOAL_TOKEN"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> Any:
        """`path` is relative to /api/v1/, or to the server if it starts with a slash. Returns the answer's JSON."""
        with self.stream(method, path, **options) as response:
            response.read()
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        try:
            document = response.json()
        except ValueError:
            raise self._stranger(response) from None
        is_own_retry = "Idempotent-Replayed" in response.headers and KEY not in httpx.Headers(options.get("headers"))
        if is_own_retry and document.get("token", "") is None:
            detail = "The token was made, but the answer that held it was lost. Revoke it, and make another."
            raise ShoalError(detail, code="token_lost", status=response.status_code)
        return document

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """A successful answer, with its body still to be read. Redirects are not followed: the token stays here."""
        try:
            url = self.url + (path if path.startswith("/") else f"/api/v1/{path}")
            request = self._http.build_request(method, url, **options)
            if method == "POST":
                request.headers.setdefault(KEY, str(uuid.uuid4()))
            with closing(self._send(request)) as response:
                yield response
        except httpx.HTTPStatusError as error:
            raise self._refusal(error.response) from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ShoalError(f"Could not reach {self.url}: {error}", code="unreachable") from error

    def _send(self, request: httpx.Request) -> httpx.Response:
        # A body that is read from a file as it goes cannot be sent a second time.
        tries = MAX_TRIES if isinstance(request.stream, httpx.ByteStream) else 1
        keyed, in_doubt = KEY in request.headers, False

        def send() -> httpx.Response:
            # An answer to a write is read at once, so that one which breaks off is asked for again.
            response = self._http.send(request, stream=not keyed)
            if not response.is_success:
                response.read()
            return response.raise_for_status()

        def is_worth_another(error: BaseException) -> bool:
            nonlocal in_doubt
            status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
            # The write may have been done. Under the same key, a second try gets its answer and does no more.
            is_lost = keyed and (status in (502, 503, 504) or isinstance(error, _AFTER_SENDING))
            in_doubt = in_doubt or is_lost
            return is_lost or status == 429 or (in_doubt and isinstance(error, httpx.TransportError))

        def has_waited_enough(state: RetryCallState) -> bool:
            # A try that got no answer may itself have taken minutes, so then the whole time counts.
            spent = state.idle_for if _answer(state) else state.seconds_since_start or 0
            return state.attempt_number >= tries or spent + state.upcoming_sleep > PATIENCE_SECONDS

        retry = retry_if_exception(is_worth_another)
        return Retrying(retry=retry, wait=_pause, stop=has_waited_enough, reraise=True)(send)

    def _refusal(self, response: httpx.Response) -> ShoalError:
        try:
            document = response.json()
            detail, code = document["detail"], document["code"]
        except (ValueError, KeyError, TypeError):
            return self._stranger(response)
        if code == "token_needed":
            detail = f"This takes a token. Run `shoal join`, or set SHOAL_URL={self.url} and SHOAL_TOKEN."
        asked = response.headers.get("Retry-After", "") if response.status_code == 429 else ""
        seconds = int(asked) if asked.isdecimal() else 0
        return ShoalError(detail, code=code, status=response.status_code, retry_after=seconds)

    def _stranger(self, response: httpx.Response) -> ShoalError:
        detail = f"{self.url} answered {response.status_code}, and not as Shoal does. Is that the server's address?"
        return ShoalError(detail, status=response.status_code)

    def get(self, path: str, **params: Any) -> Any:
        return self.request("GET", path, params=params)

    def post(self, path: str, **body: Any) -> Any:
        return self.request("POST", path, json=body)

    def each(self, path: str, **params: Any) -> Iterator[Any]:
        """Every item of a list, across its pages."""
        page = self.get(path, **params)
        yield from page["results"]
        while page["next"]:
            page = self.get(path, **httpx.URL(page["next"]).params)
            yield from page["results"]


def _answer(state: RetryCallState) -> httpx.Response | None:
    error = state.outcome.exception() if state.outcome else None
    return error.response if isinstance(error, httpx.HTTPStatusError) else None


def _pause(state: RetryCallState) -> float:
    if (answer := _answer(state)) and (asked := answer.headers.get("Retry-After", "")).isdecimal():
        return int(asked)
    return 1 if answer and answer.status_code == 429 else _FIRST_PAUSE * 2.0 ** (state.attempt_number - 1)
