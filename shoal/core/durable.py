"""Writes that outlast a power cut. A name is part of its folder, so it lasts only once that has been synced too."""

import os
from pathlib import Path


def sync(path: Path) -> None:
    """A file's content, or a folder's names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(top: Path) -> None:
    for folder, _, names in os.walk(top):
        for path in (*(Path(folder, name) for name in names), Path(folder)):
            if not path.is_symlink():
                sync(path)


def rename(draft: Path, target: Path) -> None:
    """Put a file or a folder in place, so that it is there whole or not at all."""
    (sync_tree if draft.is_dir() else sync)(draft)
    draft.replace(target)
    sync(target.parent)


def make_folder(folder: Path, mode: int = 0o777) -> Path:
    """With its missing parents, which get the usual mode."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=mode, exist_ok=True)
        sync(folder.parent)
    return folder
