"""Making an unpacked image safe to keep on the host, and to share between jobs."""

import os
import stat
from pathlib import Path

from shoal.sandbox import remove_tree
from shoal.sandbox.layout import ETC_FILES, OWN_ETC
from shoal.sandbox.trees import walk

# Each name at the top is a mount of its own.
MAX_AT_THE_TOP = 200
MAX_DEPTH, MAX_PATH_BYTES = 100, 2000


def tame(unpacked: Path) -> str:
    """Change `unpacked/root` in place, following none of its links. Return what is wrong with it, or ""."""
    _plain_files_only(unpacked)
    if (root := unpacked / "root").is_symlink() or not root.is_dir():
        return "has no files."
    if len(list(root.iterdir())) > MAX_AT_THE_TOP:
        return f"has more than {MAX_AT_THE_TOP} files and folders directly under /."
    if _is_too_deep(root):
        return f"has a path of more than {MAX_DEPTH} folders or {MAX_PATH_BYTES:,} bytes."
    if not os.path.lexists(etc := root / "etc"):
        etc.mkdir()
        etc.chmod(0o755)
    if etc.is_symlink() or not etc.is_dir():
        return "has an /etc that is not a folder."
    for name in ETC_FILES:
        remove_tree(etc / name)
        (etc / name).symlink_to(f"{OWN_ETC}/{name}")
    return ""


def _plain_files_only(top: Path) -> None:
    """Anyone may read what is left, and nothing is setuid. Through a named pipe, two jobs could talk."""
    owner = os.geteuid(), os.getegid()
    os.chown(top, *owner)
    for entry in walk(top):
        mode = entry.status.st_mode
        if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode)):
            os.unlink(entry.name, dir_fd=entry.folder)
            continue
        if not stat.S_ISLNK(mode):
            os.chmod(entry.name, 0o755 if stat.S_ISDIR(mode) or mode & 0o111 else 0o644, dir_fd=entry.folder)
        os.chown(entry.name, *owner, dir_fd=entry.folder, follow_symlinks=False)


def _is_too_deep(root: Path) -> bool:
    for parent, folders, files in os.walk(root):
        inner = os.fsencode(parent.removeprefix(str(root)))
        longest = max((len(os.fsencode(name)) for name in (*folders, *files)), default=0)
        if inner.count(b"/") > MAX_DEPTH or len(inner) + longest > MAX_PATH_BYTES:
            return True
    return False
