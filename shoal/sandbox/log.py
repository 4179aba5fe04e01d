"""A log of bounded size that keeps its start and its end."""

MARKER = b"\n[... %d bytes of log left out ...]\n"
MARKER_ROOM = len(MARKER % 10**15)


class Log:
    """Collects output. The last quarter of the limit is kept for the end, where a traceback would be."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._head_size = max(0, limit - limit // 4 - MARKER_ROOM)
        self._head = bytearray()
        self._tail = bytearray()
        self._total = 0

    @property
    def overflowed(self) -> bool:
        return self._total > self._limit

    def add(self, chunk: bytes) -> bytes:
        """Take a chunk, and return the part of it that is sure to stay."""
        self._total += len(chunk)
        staying = chunk[: self._head_size - len(self._head)]
        self._head += staying
        self._tail += chunk[len(staying) :]
        del self._tail[: -(self._limit - self._head_size)]
        return staying

    def content(self) -> bytes:
        if not self.overflowed:
            return bytes(self._head + self._tail)
        tail = self._tail[MARKER_ROOM:]
        marker = MARKER % (self._total - len(self._head) - len(tail))
        return bytes(self._head + marker + tail)[: self._limit]
