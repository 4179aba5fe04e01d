"""Downloading one file over HTTP, carrying on from whatever an earlier try or an earlier run left."""

import math
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import httpx

from shoal.core.retrying import while_advancing

# Seconds to wait before each further try that brings the file no further.
PAUSES = (0.0, 1.0, 4.0)


class Incomplete(Exception):
    """The file is not whole yet, for a reason that may pass."""


class Refused(Exception):
    """The server will not give the file."""


@dataclass(frozen=True)
class Download:
    # Asks for the file with these headers, and gives the answer with its body still to be read.
    get: Callable[[dict[str, str]], AbstractContextManager[httpx.Response]]
    target: Path
    # Told the bytes that the file has so far, and its full size where that is known.
    progress: Callable[[int, int | None], None]
    # Where it comes from. Bytes from another source are not carried on.
    source: str = ""
    # Its ETag, if the caller knows it. Otherwise the server's is noted in a hidden file beside the target.
    version: str = ""
    max_bytes: float = math.inf

    def run(self, may_pass: Callable[[BaseException], bool]) -> None:
        """Leave the whole file at the target. On an error, what has arrived stays there for the next run.

        `may_pass` says which errors of `get` are worth another try. Raises those, Incomplete or Refused.
        """
        while_advancing(
            reached=self._size, pauses=PAUSES, may_pass=lambda error: isinstance(error, Incomplete) or may_pass(error)
        )(self._try)

    def _try(self) -> None:
        version = self.version or self._noted_version()
        held = self._size() if version else 0
        with self.get({"Range": f"bytes={held}-", "If-Range": version} if held else {}) as response:
            if response.status_code == httpx.codes.OK:
                # Also the answer to a range, from a server that ignores ranges or whose file has changed.
                self._start_over(_version(response))
                length = response.headers.get("Content-Length", "")
                self._append(response, int(length) if length.isdecimal() and not _encoded(response) else None)
            elif held and response.status_code in (206, 416):
                self._carry_on(response, version)
            else:
                status = response.status_code
                refusal = Incomplete if response.is_server_error or status in (408, 429) else Refused
                raise refusal(f"the server answered {status} {httpx.codes.get_reason_phrase(status)}")

    def _carry_on(self, response: httpx.Response, version: str) -> None:
        held = self._size()
        span = re.fullmatch(r"bytes (?:\*|(\d+)-\d+)/(\d+)", response.headers.get("Content-Range", ""))
        # Some servers honour Range but not If-Range, and would send the tail of another file.
        if span and _version(response) in ("", version) and not _encoded(response):
            total = int(span[2])
            if response.status_code == 416 and total == held:
                return self.progress(held, total)
            if response.status_code == 206 and span[1] == str(held):
                return self._append(response, total)
        self.target.unlink()
        raise Incomplete("the server's answer does not fit the part already downloaded")

    def _append(self, response: httpx.Response, total: int | None) -> None:
        with self.target.open("ab") as file:
            self.progress(file.tell(), total)
            for chunk in response.iter_bytes():
                file.write(chunk)
                if file.tell() > self.max_bytes:
                    raise Refused(f"the server sends more than the {self.max_bytes:,} bytes expected")
                self.progress(file.tell(), total)
        if total is not None and self._size() != total:
            raise Incomplete(f"{self._size():,} of {total:,} bytes arrived")

    def _start_over(self, version: str) -> None:
        # In this order, so that an interruption never leaves old bytes under a new version.
        self.target.unlink(missing_ok=True)
        if not self.version:
            self._note.write_text(f"{self.source}\n{version}", encoding="utf-8")

    def _noted_version(self) -> str:
        """The version that the target's bytes belong to; empty unless they came from this source."""
        if not self._note.exists():
            return ""
        source, _, version = self._note.read_text(encoding="utf-8").rpartition("\n")
        return version if source == self.source else ""

    @property
    def _note(self) -> Path:
        return self.target.with_name(f".{self.target.name}.origin")

    def _size(self) -> int:
        return self.target.stat().st_size if self.target.exists() else 0


def _version(response: httpx.Response) -> str:
    """What If-Range can name this version of the file by; empty where it cannot be resumed."""
    if _encoded(response):
        return ""
    tag: str = response.headers.get("ETag", "")
    version: str = tag if tag and not tag.startswith("W/") else response.headers.get("Last-Modified", "")
    return version if version.isascii() else ""


def _encoded(response: httpx.Response) -> bool:
    return bool(response.headers.get("Content-Encoding", "identity") != "identity")
