"""The environment variables and the user that a command gets."""

import os
import platform
import re
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path

from . import machine
from .command import Command

USER_NAME = "sandbox"
OWN_FOLDER = "/run/sandbox"
DRIVER_LIBRARIES = f"{OWN_FOLDER}/lib"
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
NOBODY = 65534
# Above the ids that distributions give to people and containers, and below 2**31, which some tools misread.
SPARE_USERS = range(0x7000_0000, 0x7800_0000)
MAX_THREADS = 4
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass(frozen=True)
class User:
    """Who a command runs as. `counted_alone` says that the kernel counts its processes apart from all others."""

    uid: int
    gid: int
    counted_alone: bool


def pick_user() -> User:
    """Under root, a user id for this command alone; otherwise the server's own, in a new user namespace."""
    if os.geteuid() != 0:
        version = tuple(int(number) for number in re.findall(r"\d+", platform.release())[:2])
        return User(os.geteuid(), os.getegid(), counted_alone=version >= (5, 14))
    spare = secrets.choice(SPARE_USERS)
    # The root of a container may have only 65,536 ids to give out.
    ranges = [line.split() for line in Path("/proc/self/uid_map").read_text().splitlines()]
    if any(int(first) <= spare < int(first) + int(count) for first, _, count in ranges):
        return User(spare, spare, counted_alone=True)
    return User(NOBODY, NOBODY, counted_alone=False)


def variables(command: Command, *, isolated: bool) -> dict[str, str]:
    """Everything in a command's environment."""
    path = [f"{OWN_FOLDER}/bin", str(Path(sys.executable).parent), "/usr/local/bin", "/usr/bin", "/bin"]
    if root := command.root:
        path = [root.variables.get("PATH") or USUAL_PATH, *[f"{OWN_FOLDER}/bin"] * bool(command.devices)]
    found = {
        "LANG": "C.UTF-8",
        "PYTHONUNBUFFERED": "1",
        # Left alone, each library starts a thread for every core of a machine that the command shares.
        **dict.fromkeys(THREAD_VARIABLES, str(min(machine.cores(), MAX_THREADS))),
        **{name: os.environ[name] for name in ("OPENBLAS_CORETYPE",) if name in os.environ},
        **(root.variables if root else {}),
        "PATH": ":".join(dict.fromkeys(path)),
        "HOME": "/tmp",
        **command.env,
    }
    if command.devices and isolated:
        # First, as an image may have libraries of the same names that are stubs, or are for another driver.
        found["LD_LIBRARY_PATH"] = ":".join(filter(None, [DRIVER_LIBRARIES, found.get("LD_LIBRARY_PATH")]))
    return found
