"""Give up every privilege, for this process and all that descend from it."""

import errno
import os
import struct
import sys

from . import seccomp
from .libc import call, prctl

PR_SET_DUMPABLE = 4
PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
CAPABILITY_VERSION = 0x20080522


def confine(user: int | None, memory_files: bool, network: bool) -> None:
    # When the machine runs out of memory, the kernel should pick a command and not the server.
    with open("/proc/self/oom_score_adj", "wb") as score:  # noqa: PTH123
        score.write(b"1000")
    _empty_bounding_set()
    if user is not None:
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    call("capset", struct.pack("Ii", CAPABILITY_VERSION, 0), bytes(24))
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    # The command has the same user id. This keeps it from tracing this process or taking its descriptors.
    prctl(PR_SET_DUMPABLE, 0)
    families = [each for each in seccomp.SOCKET_FAMILIES if not (network and each == seccomp.UNIX)]
    seccomp.install(but=("memfd_create",) if memory_files else (), families=families)


def show_in_proc() -> None:
    """As starting a program would. Otherwise only root could tell which pages it shares, and which files it holds."""
    prctl(PR_SET_DUMPABLE, 1)


def adopt_orphans() -> None:
    """Without a namespace, keep daemons among this process's descendants, where the worker looks for them."""
    if sys.platform == "linux":
        prctl(PR_SET_CHILD_SUBREAPER, 1)


def _empty_bounding_set() -> None:
    try:
        for capability in range(64):
            prctl(PR_CAPBSET_DROP, capability)
    except OSError as error:
        # EINVAL is past the last capability. EPERM means that bubblewrap has dropped them already.
        if error.errno not in (errno.EINVAL, errno.EPERM):
            raise
