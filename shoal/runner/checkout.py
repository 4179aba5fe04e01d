"""A tree's files in a folder, and what git names there without holding it."""

import errno
import os
from pathlib import Path
from typing import IO

from shoal.git import archive
from shoal.methods.layout import FOLDER, Layout
from verifiers.text import quoted, some

_LFS_POINTER, _LFS_POINTER_BYTES = b"version https://git-lfs.github.com/spec/", 1024


def unpack(file: IO[bytes], folder: Path, layout: Layout, method: str) -> None:
    """What a job of the method sees. Raises BadTree."""

    def is_wanted(path: str) -> bool:
        # The methods' folder is made with the first thing in it.
        return layout.shows(path, method) and not (layout.folders and path == FOLDER)

    try:
        archive.unpack(file, folder, is_wanted)
    except OSError as error:
        if error.errno not in (errno.ENAMETOOLONG, errno.EEXIST):
            raise
        raise archive.BadTree(f"The commit's files cannot be checked out: {error.strerror}.") from None


def absent_content(folder: Path) -> str:
    """Sentences on the submodules and Git LFS files of a fresh checkout, whose content lives on other servers."""
    submodules, pointers = [], []
    for parent, folders, files in os.walk(folder):
        # A submodule is the only empty folder that git can name.
        if not (folders or files) and Path(parent) != folder:
            submodules.append(str(Path(parent).relative_to(folder)))
        pointers += [str(path.relative_to(folder)) for name in files if _is_pointer(path := Path(parent, name))]
    causes = {
        "Submodules are not fetched, so the job found nothing in {}. Commit their files instead.": submodules,
        "Git LFS is not served, so the job found only a pointer in {}. Commit the file, or make it an asset.": pointers,
    }
    return " ".join(
        sentence.format(some([quoted(path) for path in sorted(paths)])) for sentence, paths in causes.items() if paths
    )


def _is_pointer(path: Path) -> bool:
    small = not path.is_symlink() and path.stat().st_size < _LFS_POINTER_BYTES
    return small and path.read_bytes().startswith(_LFS_POINTER)
