"""One job's traffic with the site: its lease and log, the files that it is given, and those that it leaves."""

import gc
import io
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from shoal.core.downloading import Download, Incomplete
from shoal.files import scratch
from shoal.files.blobs import Blob, measure
from shoal.files.file_cache import make_readable_folder
from shoal.git.archive import BadTree
from shoal.runner.errors import BadImage, RegistryDown
from shoal.runner.protocol import PART_BYTES, ImageAnswer, Lease, Received, StoredImage
from shoal.runner.remote.home import Home
from shoal.runner.remote.site import Away, LeaseEnded, Refused, Site, patiently
from shoal.sandbox import Interrupted, open_output

T = TypeVar("T")

_LOG_SECONDS = 0.5
# After the last part, the site stores the whole file before it answers.
_STORING_SECONDS = 900


class FromTheSite:
    def __init__(self, site: Site, lease: Lease, home: Home, stopping: threading.Event) -> None:
        self._site, self._lease, self._home, self._stopping = site, lease, home, stopping
        self._log, self._gone = bytearray(), threading.Event()

    def should_stop(self) -> bool:
        return self._gone.is_set() or self._stopping.is_set()

    def keep_renewing(self, done: threading.Event) -> None:
        """Until `done`. The job goes on while the site is away, since that may still want it afterwards."""
        sent, renewed_at, every = 0, time.monotonic(), self._lease.seconds / 6
        while not done.wait(min(every, _LOG_SECONDS)):
            if (news := bytes(self._log[sent : sent + PART_BYTES])) or time.monotonic() - renewed_at >= every:
                try:
                    with suppress(Away):
                        self._site.request(
                            "POST",
                            "job/renew/",
                            self._lease.token,
                            params={"offset": sent},
                            content=news,
                            timeout=max(2 * every, 5),
                        )
                        sent, renewed_at = sent + len(news), time.monotonic()
                except (LeaseEnded, Refused):
                    self._gone.set()
                    return

    def request(self, method: str, path: str, **options: Any) -> bytes:
        return self._patiently(partial(self._site.request, method, f"job/{path}", self._lease.token, **options))

    def _patiently(self, act: Callable[[], T]) -> T:
        return patiently(act, self.should_stop, longest_pause=min(5, self._lease.seconds / 6))

    def scratch(self) -> AbstractContextManager[Path]:
        return scratch.temporary(self._home.files.scratch, "job")

    @contextmanager
    def tree(self) -> Iterator[IO[bytes]]:
        with scratch.temporary(self._home.files.scratch, "tree") as folder:
            try:
                self._home.files.place(
                    f"tree-{self._lease.order.tree}", folder / "tar", partial(self._download, "tree/", "")
                )
            except Refused as refusal:
                if refusal.code == "bad_tree":
                    raise BadTree(str(refusal)) from None
                raise
            with (folder / "tar").open("rb") as file:
                yield file

    def lay_out(self, files: dict[str, Blob], folder: Path) -> None:
        fetched = False
        for name, blob in files.items():
            make_readable_folder((folder / name).parent)
            fetched |= self._home.files.place(
                blob.digest.removeprefix("sha256:"), folder / name, partial(self._fetch, blob)
            )
        if fetched:
            self._home.files.trim()

    def image(self, architecture: str) -> StoredImage:
        while not self.should_stop():
            answer = ImageAnswer.model_validate_json(
                self.request("GET", "image/", params={"architecture": architecture})
            )
            if answer.image:
                return answer.image
            if answer.problem:
                raise BadImage(answer.problem)
            if answer.unavailable:
                raise RegistryDown
        raise Interrupted

    def _fetch(self, blob: Blob, target: Path) -> None:
        self._download(f"files/{blob.digest}/", f'"{blob.digest}"', target)
        with target.open("rb") as file:
            if measure(file) != blob:
                raise OSError(f"The site's file {blob.digest} arrived damaged.")

    def _download(self, path: str, version: str, target: Path) -> None:
        def heed(*_: object) -> None:
            if self.should_stop():
                raise Interrupted

        def once() -> None:
            try:
                get = partial(self._site.stream, "GET", f"job/{path}", self._lease.token)
                Download(get, target, heed, version=version).run(may_pass=lambda error: False)
            except Incomplete as error:
                raise Away(str(error)) from error

        self._patiently(once)

    def show(self, content: bytes) -> None:
        self._log += content

    def keep(self, folder: Path, name: str) -> Blob:
        with open_output(folder, name) as file:
            return self._deliver(file)

    def keep_log(self, content: bytes, left: Iterable[Blob]) -> str:
        return self._deliver(io.BytesIO(content)).digest

    def _deliver(self, file: IO[bytes]) -> Blob:
        blob, received = measure(file), Received(size=0, complete=False)
        while not received.complete:
            if self.should_stop():
                raise Interrupted
            place = {"size": blob.size, "offset": file.seek(received.size)}
            waits = {"timeout": _STORING_SECONDS} if received.size + PART_BYTES >= blob.size else {}
            answer = self.request(
                "PUT", f"outputs/{blob.digest}/", params=place, content=file.read(PART_BYTES), **waits
            )
            received = Received.model_validate_json(answer)
            if not received.complete:
                gc.collect(1)  # httpx keeps a sent part in a reference cycle.
        return blob

    def disk_is_full(self) -> bool:
        return self._home.is_full()

    def found_no_room(self, log: bytes) -> bool:
        return self._home.found_no_room(log)
