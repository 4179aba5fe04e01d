"""A job's log, while it runs and afterwards."""

import time

from django.db import Error, connection

from shoal.files import store
from shoal.jobs.models import Job, LogChunk

_FLUSH_SECONDS = 0.5


class LiveLog:
    """Gathers a running job's output, and writes it to the database at most twice a second."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._unwritten = bytearray()
        self._written_at = time.monotonic()

    def add(self, content: bytes) -> None:
        self._unwritten += content

    def flush_if_due(self) -> None:
        if self._unwritten and time.monotonic() - self._written_at > _FLUSH_SECONDS:
            try:
                LogChunk.objects.create(job=self._job, attempt=self._job.attempt, content=bytes(self._unwritten))
                self._unwritten.clear()
            except Error:  # The job goes on without its database, and the text is kept for later.
                connection.close()
            self._written_at = time.monotonic()


def read_log(job: Job) -> str:
    if job.log:
        content = store.read(job.log)
    else:
        chunks = job.log_chunks.filter(attempt=job.attempt).order_by("id")
        content = b"".join(chunks.values_list("content", flat=True))
    return content.decode(errors="replace")
