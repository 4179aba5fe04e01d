"""A round's output: on disk as it comes, and with its secrets removed once the round has ended."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from shoal.client.secrets import without_secrets
from shoal.core import limits

_MOST_BYTES = 256 * limits.MB
_LINE_BYTES = 8 * limits.MB
_GAP = "\n[... the middle is left out ...]\n"


class Recorder:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.heard_at = file, time.monotonic()

    @property
    def is_full(self) -> bool:
        return self._file.tell() > _MOST_BYTES

    def add(self, content: bytes) -> None:
        self.heard_at = time.monotonic()
        if not self.is_full:
            self._file.write(content)
            self._file.flush()


def lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for line in iter(partial(file.readline, _LINE_BYTES), b""):
            yield line.decode(errors="replace").replace("\0", "")


def clean(path: Path, secrets: Iterable[str]) -> None:
    secrets, draft = list(secrets), path.with_suffix(".draft")
    with draft.open("w", newline="") as file:
        held: list[str] = []
        size = 0
        for line in lines(path):
            held.append(line)
            size += len(line)
            # A private key takes many lines, which must stay together.
            if size > limits.MB and ("PRIVATE KEY" not in "".join(held[-100:]) or size > _LINE_BYTES):
                file.write(without_secrets("".join(held), secrets))
                held, size = [], 0
        file.write(without_secrets("".join(held), secrets))
    draft.replace(path)


def for_the_server(path: Path) -> str:
    """Its start and its end, if it is too long."""
    with path.open("rb") as file:
        if path.stat().st_size <= limits.TRANSCRIPT_CHARACTERS:
            return file.read().decode(errors="replace")
        start = file.read(half := (limits.TRANSCRIPT_CHARACTERS - len(_GAP)) // 2)
        file.seek(-half, 2)
        return start.decode(errors="replace") + _GAP + file.read().decode(errors="replace")
