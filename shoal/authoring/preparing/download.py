"""Downloading a benchmark's file from anywhere on the web, with advice for its author if that fails."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx

from shoal.core.downloading import Download, Incomplete, Refused
from verifiers.errors import BenchmarkError

Progress = Callable[[str, int, int | None], None]
"""Told a file's name, the bytes that it has so far, and its full size where that is known."""

TIMEOUT_S = 30
_BAD_ADDRESS = (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects, UnicodeError)


def download(url: str, target: Path, progress: Progress) -> None:
    """Leave the whole of `url` at `target`. On an error, what has arrived stays there for the next call."""
    # Ranges count the bytes as sent, so a compressed answer could not be resumed.
    with httpx.Client(follow_redirects=True, timeout=TIMEOUT_S, headers={"Accept-Encoding": "identity"}) as client:
        file = Download(
            lambda headers: client.stream("GET", url, headers=headers), target, partial(progress, target.name), url
        )
        try:
            file.run(lambda error: isinstance(error, httpx.RequestError) and not isinstance(error, _BAD_ADDRESS))
        except (*_BAD_ADDRESS, httpx.RequestError, Incomplete, Refused) as error:
            reason = str(error).strip().rstrip(".") or type(error).__name__
            raise BenchmarkError(f"Cannot download {url}: {reason}. {_advice(error)}") from error


def _advice(error: Exception) -> str:
    if isinstance(error, _BAD_ADDRESS):
        return "Check the address."
    if isinstance(error, Refused):
        return "If the files have moved, pass --from with their folder or address."
    return "Run the command again to carry on where it stopped, or get the files another way and pass --from FOLDER."
