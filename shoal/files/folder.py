"""File storage in a local folder."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage


class FolderStorage(FileSystemStorage):
    """A name stands for its content, so a file must appear whole or not at all, and saving it twice is harmless."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: IO[Any]) -> str:
        target = Path(self.path(name))
        Path(self.location).mkdir(mode=0o700, exist_ok=True)
        target.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.location, prefix=".draft-") as folder:
            draft = Path(folder) / "file"
            with draft.open("wb") as sink:
                shutil.copyfileobj(content, sink)
                sink.flush()
                os.fsync(sink.fileno())
            # The cache links to this very file, for a sandbox's unprivileged user to read, or run if it is a scorer.
            draft.chmod(0o555)
            draft.replace(target)
        return name
