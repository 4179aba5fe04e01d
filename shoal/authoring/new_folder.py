"""Writing a new folder whole or not at all, from files of any size."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from verifiers.errors import BenchmarkError


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """A draft, which becomes `target` if the block succeeds. An empty folder may stand there, and nothing else."""
    if os.path.lexists(target) and not (target.is_dir() and not any(target.iterdir())):
        raise BenchmarkError(f"{target} exists, and is left as it is. Remove it, or name another folder with --to.")
    target = target.resolve()
    draft = target.with_name(f".draft-{secrets.token_hex(6)}")
    draft.mkdir(parents=True)
    try:
        yield draft
        if target.exists():  # It may be a shell's working directory, so it stays.
            for child in list(draft.iterdir()):
                shutil.move(child, target)
        else:
            draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def place(source: Path, target: Path, *, share: bool = False) -> None:
    """Copy a file. With `share`, a hard link does instead where the file system allows one."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if share:
        with suppress(OSError):
            target.hardlink_to(source.resolve())
            return
    shutil.copy(source, target)
