"""Publishing a folder: send the files that the server lacks, then the list of them all."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx

from shoal.client import secrets, uploading
from shoal.client.connection import Client
from verifiers.benchmark import folder, spec

Progress = Callable[[int, int], None]


def publish(client: Client, directory: Path, progress: Progress = lambda sent, total: None) -> dict[str, Any]:
    """Raises BenchmarkError for what can be seen to be wrong before anything is sent."""
    parsed, entries = spec.load(directory), folder.scan(directory)
    folder.check_entries(parsed, entries)
    public = (each.path for each in entries if not each.path.startswith(("evaluator/", "CARD.md")))
    secrets.require_none_in_files(directory, public)
    by_digest = {entry.digest: entry for entry in entries}
    missing = [by_digest[digest] for digest in client.post("uploads/missing/", digests=list(by_digest))["digests"]]
    sent, total = 0, sum(entry.size for entry in missing)

    def chunks(entry: folder.Entry) -> Iterator[bytes]:
        nonlocal sent
        with (directory / entry.path).open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
                sent += len(chunk)
                progress(sent, total)

    def show_pieces(name: str, received: int, size: int) -> None:
        progress(sent + received, total)

    for entry in missing:
        if entry.size > uploading.PIECE_BYTES:
            uploading.upload(client, directory / entry.path, show_pieces, digest=entry.digest)
            sent += entry.size
        else:
            with uploading.naming(entry.path):
                client.request("PUT", f"uploads/{entry.digest}/", content=chunks(entry))
    # The server measures the controls and audits the folder before it answers, each within the verifier's time limit.
    files, patience = [entry.model_dump() for entry in entries], httpx.Timeout(900, connect=10, read=None)
    publication: dict[str, Any] = client.request("POST", "benchmarks/", json={"files": files}, timeout=patience)
    return publication
