"""Sending a file in pieces. The server keeps count, so an upload goes on where any earlier one broke off."""

import gc
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from shoal.client.connection import Client, ShoalError
from shoal.client.data import Progress, no_progress
from shoal.core.retrying import while_advancing

PIECE_BYTES = 8 * 1024 * 1024
# The pauses between tries that bring the file no further.
PAUSES_SECONDS = (0, 1, 2, 4, 8, 15, 30, 60)


def upload(client: Client, path: Path, progress: Progress = no_progress, *, digest: str = "") -> str:
    """Returns the file's digest, which the caller may give if it knows it."""
    if not path.is_file():
        raise ShoalError(f"{path} is not a file." if path.exists() else f"{path} does not exist.", code="no_file")
    with path.open("rb") as file, naming(str(path)):
        digest = digest or f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
        size, reached = file.seek(0, 2), 0

        def show(received: int) -> None:
            nonlocal reached
            reached = received
            progress(path.name, received, size)

        retrying = while_advancing(reached=lambda: reached, pauses=PAUSES_SECONDS, may_pass=_may_pass)
        try:
            retrying(_send_rest, client, file, f"uploads/{digest}/", size, show)
        except ShoalError as error:
            if not _may_pass(error):
                raise
            advice = f"The same command goes on with {path.name} where it stopped."
            raise ShoalError(f"{error.detail}\n{advice}", code=error.code, status=error.status) from error
    return digest


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, ShoalError) and (error.is_outage or error.code == "wrong_offset")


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
