"""A job's log, while it runs and afterwards."""

import time
from collections.abc import Iterable

from django.db import Error, connection

from shoal.apps.accounts import leaks
from shoal.apps.jobs.models import Job, LogChunk
from shoal.files import store

_FLUSH_SECONDS = 0.5
_SEARCHED_BYTES = 16 << 20


class LiveLog:
    """Gathers a running job's output, and writes it to the database at most twice a second."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._whole, self._unwritten = b"", bytearray()
        self._written_at = time.monotonic()
        # The end of what was written, in which a token may have begun.
        self._tail = b""
        self._revoked = ""

    def begin(self, title: str) -> None:
        self.add(line := f"── {title} ──\n".encode())
        self._whole += line

    def keep(self, ended: bytes) -> None:
        """A run's log as it is in the end, which may lack the middle of what `add` was given."""
        self._whole += ended

    def add(self, content: bytes) -> None:
        self._unwritten += content

    def flush_if_due(self) -> None:
        if self._unwritten and time.monotonic() - self._written_at > _FLUSH_SECONDS:
            try:
                self._revoked += leaks.revoke_in(recent := self._tail + self._unwritten)
                LogChunk.objects.create(job=self._job, attempt=self._job.attempt, content=bytes(self._unwritten))
                self._tail = recent[-leaks.OVERLAP :]
                self._unwritten.clear()
            except Error:  # The job goes on without its database, and the text is kept for later.
                connection.close()
            self._written_at = time.monotonic()

    def finish(self, outputs: Iterable[store.Blob]) -> str:
        """Return the digest of the finished log, which also tells of tokens in the job's small outputs."""
        self._revoked += leaks.revoke_in(self._whole)
        for blob in (each for each in outputs if each.size <= _SEARCHED_BYTES):
            self._revoked += leaks.revoke_in(store.read(blob.digest))
        return store.put_bytes(self._whole + self._revoked.encode()).digest


def read_log(job: Job) -> str:
    if job.log:
        content = store.read(job.log)
    else:
        chunks = job.log_chunks.filter(attempt=job.attempt).order_by("id")
        content = b"".join(chunks.values_list("content", flat=True))
    return content.decode(errors="replace")
