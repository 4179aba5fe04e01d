"""A job's log, while it runs and afterwards."""

import re
import time
from collections.abc import Iterable

from django.db import Error, connection
from django.db.models import QuerySet

from shoal.apps.accounts import leaks
from shoal.apps.jobs.models import Job, LogChunk
from shoal.core import limits
from shoal.database.prepared import Prepared
from shoal.files import store
from verifiers.text import clipped

_FLUSH_SECONDS = 0.5
_SEARCHED_BYTES = 16 << 20
_TAIL_BYTES, _LINE_CHARACTERS = 16 * limits.KB, 300
_STYLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_TELLING = re.compile(r"(?i)(error|exception|fatal)\b")
_OURS = re.compile("This job has shown ")


class LiveLog:
    """Gathers a running job's output, and writes it to the database at most twice a second."""

    def __init__(self, job: Job) -> None:
        self._job, self._unwritten, self._written_at = job, bytearray(), time.monotonic()

    def add(self, content: bytes) -> None:
        self._unwritten += content
        if self._unwritten and time.monotonic() - self._written_at > _FLUSH_SECONDS:
            try:
                append(self._job, bytes(self._unwritten))
                self._unwritten.clear()
            except Error:  # The job goes on without its database, and the text is kept for later.
                connection.close()
            self._written_at = time.monotonic()


def _chunks(job: Job) -> QuerySet[LogChunk]:
    return job.log_chunks.filter(attempt=job.attempt).order_by("id")


def most_bytes(job: Job) -> int:
    """Each run has a log of its own, under a title."""
    return (len(job.seeds) or 1) * (limits.LOG_BYTES + limits.KB)


def append(job: Job, content: bytes) -> None:
    # A token may have begun in what was written last.
    last = _chunks(job).last()
    tail = bytes(last.content)[-leaks.OVERLAP :] if last else b""
    end = (last.end if last else 0) + len(content)
    LogChunk.objects.create(
        job=job, attempt=job.attempt, content=content, end=end, revoked=leaks.revoke_in(tail + content)
    )


def append_at(job: Job, offset: int, content: bytes) -> None:
    """For a runner, which may send a part twice. What goes past the limit is dropped."""
    written = _chunks(job).values_list("end", flat=True).last() or 0
    if offset <= written and (new := content[written - offset : max(0, most_bytes(job) - offset)]):
        append(job, new)


def finish(job: Job, content: bytes, outputs: Iterable[store.Blob]) -> str:
    """Return the digest of the finished log, which also tells of tokens in the job's small outputs."""
    revoked = "".join(_revoked(job.id, job.attempt)) + leaks.revoke_in(content)
    for blob in (each for each in outputs if each.size <= _SEARCHED_BYTES):
        revoked += leaks.revoke_in(store.read(blob.digest))
    return store.put_bytes(content + revoked.encode()).digest


@Prepared
def _revoked(job: int, attempt: int) -> QuerySet[LogChunk, str]:
    chunks = LogChunk.objects.filter(job=job, attempt=attempt).order_by("id")
    return chunks.exclude(revoked="").values_list("revoked", flat=True)


def read_log(job: Job) -> str:
    content = store.read(job.log) if job.log else b"".join(_chunks(job).values_list("content", flat=True))
    return content.decode(errors="replace")


def last_line(digest: str) -> str:
    """Of a finished log. R and some tools add a line or two after the error itself."""
    text = _STYLE.sub("", store.read(digest)[-_TAIL_BYTES:].decode(errors="replace")) if digest else ""
    lines = [line for line in map(limits.one_line, re.split(r"[\r\n]", text)) if line and not _OURS.match(line)]
    telling = [line for line in lines[-4:] if _TELLING.search(line)] or lines
    return clipped(telling[-1], _LINE_CHARACTERS) if telling else ""
