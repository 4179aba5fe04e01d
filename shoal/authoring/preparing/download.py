"""Download one file over HTTP, carrying on from whatever an earlier try or an earlier run left."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from verifiers.errors import BenchmarkError

Progress = Callable[[str, int, int | None], None]
"""Told a file's name, the bytes that it has so far, and its full size where that is known."""

# Seconds to wait before each further try. A try that gets further than any before it starts the list again.
PAUSES = (0.0, 1.0, 4.0)
TIMEOUT_S = 30


class _TryAgain(Exception):
    """The file is not whole yet, for a reason that may pass."""


def download(url: str, target: Path, progress: Progress) -> None:
    """Leave the whole of `url` at `target`. On an error, what has arrived stays there for the next call."""
    pauses, furthest = iter(PAUSES), _size(target)
    # Ranges count the bytes as sent, so a compressed answer could not be resumed.
    with httpx.Client(follow_redirects=True, timeout=TIMEOUT_S, headers={"Accept-Encoding": "identity"}) as client:
        while True:
            try:
                return _try(client, url, target, progress)
            except (httpx.InvalidURL, httpx.UnsupportedProtocol, httpx.TooManyRedirects, UnicodeError) as error:
                raise BenchmarkError(f"Cannot download {url}: {_reason(error)}. Check the address.") from error
            except (httpx.RequestError, _TryAgain) as error:
                if _size(target) > furthest:
                    pauses, furthest = iter(PAUSES), _size(target)
                if (pause := next(pauses, None)) is None:
                    raise BenchmarkError(
                        f"Cannot download {url}: {_reason(error)}. Run the command again to carry on from where it "
                        "stopped, or get the files another way and pass --from FOLDER."
                    ) from error
                time.sleep(pause)


def _try(client: httpx.Client, url: str, target: Path, progress: Progress) -> None:
    version = _held_version(url, target)
    held = _size(target) if version else 0
    headers = {"Range": f"bytes={held}-", "If-Range": version} if held else {}
    with client.stream("GET", url, headers=headers) as response:
        if response.status_code == httpx.codes.OK:
            # Also the answer to a range, from a server that ignores ranges or whose file has changed.
            _start_over(url, target, _version(response))
            length = response.headers.get("Content-Length", "")
            _append(response, target, int(length) if length.isdecimal() and not _encoded(response) else None, progress)
        elif held and response.status_code in (206, 416):
            _carry_on(response, target, version, progress)
        else:
            raise _refusal(url, response)


def _carry_on(response: httpx.Response, target: Path, version: str, progress: Progress) -> None:
    held = _size(target)
    span = re.fullmatch(r"bytes (?:\*|(\d+)-\d+)/(\d+)", response.headers.get("Content-Range", ""))
    # Some servers honour Range but not If-Range, and would send the tail of another file.
    if span and _version(response) in ("", version) and not _encoded(response):
        total = int(span[2])
        if response.status_code == 416 and total == held:
            return progress(target.name, held, total)
        if response.status_code == 206 and span[1] == str(held):
            return _append(response, target, total, progress)
    target.unlink()
    raise _TryAgain("the server's answer does not fit the part already downloaded")


def _append(response: httpx.Response, target: Path, total: int | None, progress: Progress) -> None:
    with target.open("ab") as file:
        progress(target.name, file.tell(), total)
        for chunk in response.iter_bytes():
            file.write(chunk)
            progress(target.name, file.tell(), total)
    if total is not None and _size(target) != total:
        raise _TryAgain(f"{_size(target):,} of {total:,} bytes arrived")


def _refusal(url: str, response: httpx.Response) -> Exception:
    answer = f"the server answered {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
    if response.is_server_error or response.status_code in (408, 429):
        return _TryAgain(answer)
    return BenchmarkError(
        f"Cannot download {url}: {answer.strip()}. If the files have moved, pass --from with their folder or address."
    )


def _version(response: httpx.Response) -> str:
    """What If-Range can name this version of the file by; empty where it cannot be resumed."""
    if _encoded(response):
        return ""
    tag: str = response.headers.get("ETag", "")
    version: str = tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified", "")
    return version if version.isascii() else ""


def _encoded(response: httpx.Response) -> bool:
    return bool(response.headers.get("Content-Encoding", "identity") != "identity")


def _held_version(url: str, target: Path) -> str:
    """The version that the bytes at `target` belong to; empty unless they came from `url`."""
    if not _origin(target).exists():
        return ""
    source, _, version = _origin(target).read_text(encoding="utf-8").rpartition("\n")
    return version if source == url else ""


def _start_over(url: str, target: Path, version: str) -> None:
    # In this order, so that an interruption never leaves old bytes under a new version.
    target.unlink(missing_ok=True)
    _origin(target).write_text(f"{url}\n{version}", encoding="utf-8")


def _origin(target: Path) -> Path:
    return target.with_name(f".{target.name}.origin")


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _reason(error: Exception) -> str:
    return str(error).strip().rstrip(".") or type(error).__name__
