"""Walk, hand over and remove folders that a command controls: any depth, any modes, no link followed."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


@dataclass(frozen=True)
class Entry:
    """A name in an open folder. The descriptor is valid until the walk moves on."""

    folder: int
    name: str
    status: os.stat_result


@dataclass(frozen=True)
class _Level:
    name: str
    status: os.stat_result
    unvisited: list[str]


def walk(root: Path) -> Iterator[Entry]:
    """Yield everything beneath `root`, a folder after its contents. What vanishes meanwhile is skipped."""
    # os.fwalk recurses and holds a descriptor for each level, and a command can nest deeper than either allows.
    here = _enter(str(root), None)
    try:
        levels = [_Level(str(root), os.fstat(here), os.listdir(here))]  # noqa: PTH208
        while len(levels) > 1 or levels[0].unvisited:
            if not levels[-1].unvisited:
                done = levels.pop()
                here = _move(here, _climb(here, levels))
                yield Entry(here, done.name, done.status)
                continue
            name = levels[-1].unvisited.pop()
            with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
                status = os.stat(name, dir_fd=here, follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    here = _move(here, _enter(name, here))
                    levels.append(_Level(name, os.fstat(here), []))
                    levels[-1].unvisited.extend(os.listdir(here))  # noqa: PTH208
                else:
                    yield Entry(here, name, status)
    finally:
        os.close(here)


def remove_tree(path: Path) -> None:
    """Remove a folder that a command wrote. What is already gone is no error, so several may do this at once."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    with suppress(FileNotFoundError):
        for entry in walk(path):
            with suppress(FileNotFoundError):
                _remove(entry)
        path.rmdir()


def _remove(entry: Entry) -> None:
    remove = os.rmdir if stat.S_ISDIR(entry.status.st_mode) else os.unlink
    try:
        remove(entry.name, dir_fd=entry.folder)
    except PermissionError:
        os.fchmod(entry.folder, stat.S_IRWXU)
        remove(entry.name, dir_fd=entry.folder)


def hand_over(root: Path, user: int) -> None:
    """Make `user` the owner of a folder and its contents."""
    os.chown(root, user, user)
    for entry in walk(root):
        # A hard-linked file also lives somewhere else, where the command must not be able to change it.
        if stat.S_ISDIR(entry.status.st_mode) or entry.status.st_nlink == 1:
            os.chown(entry.name, user, user, dir_fd=entry.folder, follow_symlinks=False)


def _move(old: int, new: int) -> int:
    os.close(old)
    return new


def _enter(name: str, parent: int | None) -> int:
    """Open a folder, first giving its owner back the right to look inside."""
    mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
    if stat.S_ISDIR(mode) and mode & 0o500 != 0o500 and os.geteuid() != 0:
        _unlock(name, parent, stat.S_IMODE(mode) | 0o500)
    return os.open(name, FOLDER, dir_fd=parent)


def _unlock(name: str, parent: int | None, mode: int) -> None:
    if sys.platform == "linux":
        # Linux's chmod follows links, and a running command could swap the folder for one.
        pinned = os.open(name, FOLDER | os.O_PATH, dir_fd=parent)
        try:
            Path(f"/proc/self/fd/{pinned}").chmod(mode)
        finally:
            os.close(pinned)
    else:
        os.chmod(name, mode, dir_fd=parent, follow_symlinks=False)


def _climb(here: int, levels: list[_Level]) -> int:
    """Open the last of `levels`, which is the parent of `here` unless the command has moved that folder."""
    with suppress(OSError):
        parent = os.open("..", FOLDER, dir_fd=here)
        if os.path.samestat(os.fstat(parent), levels[-1].status):
            return parent
        os.close(parent)
    folder = _enter(levels[0].name, None)
    for depth, level in enumerate(levels[1:], start=1):
        try:
            folder = _move(folder, _enter(level.name, folder))
        except OSError:
            del levels[depth:]
            break
    return folder
