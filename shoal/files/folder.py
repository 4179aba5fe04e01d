"""File storage in a local folder."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage

from shoal.core import durable


class FolderStorage(FileSystemStorage):
    """A name stands for its content, so a file must appear whole or not at all, and saving it twice is harmless."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: IO[Any]) -> str:
        target = self._with_parent(name)
        with tempfile.TemporaryDirectory(dir=self.location, prefix=".draft-") as folder:
            draft = Path(folder) / "file"
            with draft.open("wb") as sink:
                shutil.copyfileobj(content, sink)
            # The cache links to this very file, for a sandbox's unprivileged user to read, or run if it is a scorer.
            draft.chmod(0o555)
            durable.rename(draft, target)
        return name

    def walk(self) -> Iterator[tuple[str, int, float]]:
        for folder, _, names in os.walk(self.location):
            for path in (Path(folder, name) for name in names):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    yield str(path.relative_to(self.location)), status.st_size, status.st_mtime

    def written_at(self, name: str) -> float | None:
        with suppress(FileNotFoundError):
            return Path(self.path(name)).stat().st_mtime
        return None

    def touch(self, name: str) -> None:
        self._with_parent(name).touch()

    def move(self, name: str, to: str) -> None:
        durable.rename(Path(self.path(name)), self._with_parent(to))

    def _with_parent(self, name: str) -> Path:
        # Not its parents: their absence may be a volume that is not mounted.
        if not (top := Path(self.location)).is_dir():
            top.mkdir(mode=0o700, exist_ok=True)
            durable.sync(top.parent)
        durable.make_folder((path := Path(self.path(name))).parent)
        return path
