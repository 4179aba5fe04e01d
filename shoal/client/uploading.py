"""Sending a file in pieces. The server keeps count, so an upload goes on where any earlier one broke off."""

import gc
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from shoal.client.connection import Client, ShoalError
from shoal.client.data import Progress, no_progress

PIECE_BYTES = 8 * 1024 * 1024
# The pauses between tries that bring the file no further.
PAUSES_SECONDS = (0, 1, 2, 4, 8, 15, 30, 60)


def upload(client: Client, path: Path, progress: Progress = no_progress, *, digest: str = "") -> str:
    """Returns the file's digest, which the caller may give if it knows it."""
    if not path.is_file():
        raise ShoalError(f"{path} is not a file." if path.exists() else f"{path} does not exist.", code="no_file")
    with path.open("rb") as file, naming(str(path)):
        digest = digest or f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        size, furthest, pauses = file.seek(0, 2), 0, iter(PAUSES_SECONDS)

        def show(received: int) -> None:
            nonlocal furthest, pauses
            if received > furthest:
                furthest, pauses = received, iter(PAUSES_SECONDS)
            progress(path.name, received, size)

        while True:
            try:
                _send_rest(client, file, f"uploads/{digest}/", size, show)
                return digest
            except ShoalError as error:
                if not (error.is_outage or error.code == "wrong_offset"):
                    raise
                if (pause := next(pauses, None)) is None:
                    advice = f"The same command goes on with {path.name} where it stopped."
                    raise ShoalError(f"{error.detail}\n{advice}", code=error.code, status=error.status) from error
                time.sleep(pause)


@contextmanager
def naming(name: str) -> Iterator[None]:
    """The server knows a file only by its digest."""
    try:
        yield
    except ShoalError as error:
        if error.code != "holds_token":
            raise
        raise ShoalError(f"{name}: {error.detail}", code=error.code, status=error.status) from error


def _send_rest(client: Client, file: IO[bytes], address: str, size: int, show: Callable[[int], None]) -> None:
    state = client.request("GET", address, timeout=60)
    show(state["received"])
    while not state["complete"]:
        offset = file.seek(state["received"])
        piece = file.read(wanted := max(0, min(PIECE_BYTES, size - offset)))
        if len(piece) < wanted:
            raise ShoalError(f"{file.name} shrank while it was being uploaded.", code="bad_digest")
        state = client.request(
            "PATCH",
            address,
            params={"offset": offset, "size": size},
            content=piece,
            headers={"Content-Type": "application/octet-stream"},
            # After the last piece, the server reads the whole file before it answers.
            timeout=900 if offset + wanted >= size else 60,
        )
        # httpx keeps a sent piece in a reference cycle, and dozens would pile up before Python looked for one.
        gc.collect(1)
        show(state["received"])
