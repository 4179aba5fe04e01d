# ruff: noqa: PTH103, PTH110, PTH112, PTH123, PTH211
"""Build the command's file system and move into it: for `unshare`, what bubblewrap does by itself."""

import _socket
import os
import struct
import sys

from .libc import call

# The new root is built over this folder, in a mount namespace that nobody else sees.
STAGE = "/tmp"
MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_BIND, MS_REC = 2, 4, 8, 0x1000, 0x4000
MNT_DETACH = 2
MOUNT_SETATTR, AT_FDCWD, AT_RECURSIVE = 442, -100, 0x8000
READ_ONLY, NO_SETUID, NO_DEVICES = 1, 2, 4
BINDS = {"read": READ_ONLY | NO_SETUID | NO_DEVICES, "write": NO_SETUID | NO_DEVICES, "device": NO_SETUID}
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def enter(steps: list[tuple[str, str, str]], hostname: str, network: bool) -> None:
    assert sys.platform == "linux"
    # Opened first, because the stage may cover them.
    sources = {source: os.open(source, os.O_PATH) for action, _, source in steps if action in BINDS}
    _mount_tmpfs(STAGE, "mode=755")
    for action, path, argument in steps:
        if action in BINDS:
            _bind(f"/proc/self/fd/{sources[argument]}", STAGE + path, BINDS[action])
        else:
            _make(action, STAGE + path, argument)
    for source in sources.values():
        os.close(source)
    move_into(STAGE)
    _socket.sethostname(hostname)
    if not network:
        _raise_loopback()


def move_into(root: str) -> None:
    # With "." for both, the old root ends up on top of the new one, from where it can be detached.
    os.chdir(root)
    call("pivot_root", ".", ".")
    call("umount2", ".", MNT_DETACH)
    os.chdir("/")


def _make(action: str, path: str, argument: str) -> None:
    if action == "file":
        with open(path, "xb") as file:
            file.write(argument.encode())
    elif action == "link":
        os.symlink(argument, path)
    elif action == "seal":
        _restrict(path, READ_ONLY, 0)
    else:
        os.makedirs(path, exist_ok=True)
        if action == "proc":
            call("mount", "proc", path, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, None, about=path)
        elif action == "scratch":
            _mount_tmpfs(path, f"mode=1777,size={argument}")
        elif action == "mask":
            _mount_tmpfs(path, "mode=755")


def _bind(source: str, path: str, restrictions: int) -> None:
    if os.path.isdir(source):
        os.makedirs(path, exist_ok=True)
    elif not os.path.exists(path):
        _make("file", path, "")
    call("mount", source, path, None, MS_BIND | MS_REC, None, about=path)
    _restrict(path, restrictions, AT_RECURSIVE)


def _mount_tmpfs(path: str, options: str) -> None:
    call("mount", "tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, options, about=path)


def _restrict(path: str, restrictions: int, flags: int) -> None:
    attributes = struct.pack("4Q", restrictions, 0, 0, 0)
    call("syscall", MOUNT_SETATTR, AT_FDCWD, path, flags, attributes, len(attributes), about=path)


def _raise_loopback() -> None:
    """Let the command's processes talk to each other over a loopback of their own."""
    handle = _socket.socket()
    call("ioctl", handle.fileno(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    handle.close()
