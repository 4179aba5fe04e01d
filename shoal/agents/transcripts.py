"""A round's output, on disk as it comes.

What the agent was given is removed at once, as the next launcher may not know it. Keys that are known only by
their shape are removed when the round has ended and its usage has been read.
"""

import json
import os
import time
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

from shoal.client.secrets import REMOVED, without_secrets
from shoal.core import limits

_MOST_BYTES = 256 * limits.MB
_LINE_BYTES = 8 * limits.MB
_GAP = "\n[... the middle is left out ...]\n"


class Recorder:
    def __init__(self, file: BinaryIO, secrets: Iterable[str]) -> None:
        self._file, self.heard_at, self._held = file, time.monotonic(), b""
        forms = {form.encode(errors="surrogateescape") for each in secrets for form in _forms(each)}
        self._secrets = sorted(forms, key=len, reverse=True)

    @property
    def is_full(self) -> bool:
        return self._file.tell() > _MOST_BYTES

    def add(self, content: bytes) -> None:
        self.heard_at = time.monotonic()
        if not self.is_full:
            text = self._held + content
            for secret in self._secrets:
                text = text.replace(secret, REMOVED.encode())
            # The rest of a secret may come with the next piece.
            cut = len(text) - max((_overlap(text, secret) for secret in self._secrets), default=0)
            self._held = text[cut:]
            self._file.write(text[:cut])
            self._file.flush()

    def close(self) -> None:
        self._file.write(self._held)


def _forms(secret: str) -> set[str]:
    """As it is, in a program's JSON, and in an address."""
    return {
        secret,
        json.dumps(secret)[1:-1],
        json.dumps(secret, ensure_ascii=False)[1:-1],
        quote(os.fsencode(secret), ""),
    }


def _overlap(text: bytes, secret: bytes) -> int:
    """How much of the secret's start the text ends with."""
    at = max(0, len(text) - len(secret)) - 1
    while (at := text.find(secret[:1], at + 1)) >= 0:
        if secret.startswith(text[at:]):
            return len(text) - at
    return 0


def lines(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        for line in iter(partial(file.readline, _LINE_BYTES), b""):
            yield line.decode(errors="replace").replace("\0", "")


def clean(path: Path, secrets: Iterable[str]) -> None:
    secrets, draft = list(secrets), path.with_suffix(".draft")
    with draft.open("w", encoding="utf-8", newline="") as file:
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


def for_the_server(path: Path, most: int) -> str:
    """Its start and its end, if it is too long."""
    with path.open("rb") as file:
        if path.stat().st_size <= most:
            return file.read().decode(errors="replace")
        start = file.read(half := (most - len(_GAP)) // 2)
        file.seek(-half, 2)
        return start.decode(errors="replace") + _GAP + file.read().decode(errors="replace")
