"""System calls that `os` lacks."""

import ctypes
import os

_LIBC = ctypes.CDLL(None, use_errno=True)


def call(function: str, *arguments: object, about: str | None = None) -> None:
    """Call a function of the C library, and raise OSError if it fails."""
    # Full-width integers, because prctl and syscall take theirs as longs.
    converted = [
        ctypes.c_long(value) if isinstance(value, int) else os.fsencode(value) if isinstance(value, str) else value
        for value in arguments
    ]
    if getattr(_LIBC, function)(*converted) == -1:
        number = ctypes.get_errno()
        raise OSError(number, f"{function}: {os.strerror(number)}", about)


def prctl(option: int, first: int = 0, second: object = 0) -> None:
    call("prctl", option, first, second, 0, 0)
