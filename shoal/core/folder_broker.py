"""kombu's filesystem transport, made safe for a writer and a reader at the same moment."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps, loads


class Channel(filesystem.Channel):  # type: ignore[misc]
    # Fan-out needs a table on disk, which is briefly empty while it is made. Shoal names its queues directly.
    supports_fanout = False

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:
        # kombu writes under the final name and reads without a lock, so a worker can crash on an empty message.
        draft = Path(self.data_folder_out) / f"{time.time_ns()}_{uuid.uuid4().hex}.draft"
        draft.write_text(dumps(payload))
        draft.rename(draft.with_suffix(f".{queue}.msg"))

    def _get(self, queue: str) -> Any:
        # kombu moves each message through the temporary folder, which may be full, and a bad one ends the worker.
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            with suppress(FileNotFoundError, ValueError):
                text = path.read_bytes()
                path.unlink()  # Of two workers, only one can.
                return loads(text)
        raise Empty


class Transport(filesystem.Transport):  # type: ignore[misc]
    Channel = Channel
