"""Refuse the system calls that reach past the namespaces or hold memory where the watchdog cannot see it."""

import ctypes
import errno
import os
import struct

from .libc import prctl

# The column of NUMBERS, and the kernel's audit code, for each processor.
PROCESSORS = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
NUMBERS = {
    "socket": (41, 198),
    "clone": (56, 220),
    "unshare": (272, 97),
    # A filter cannot read the flags of clone3. The C library falls back on clone.
    "clone3": (435, 435),
    # The server's keyring is inherited across namespaces.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Memory that belongs to no process and no folder.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    # Large parts of the kernel that computing has no use for. io_uring can also open sockets.
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}
# Unix, IPv4, IPv6 and netlink stay inside a network namespace. Others, such as vsock, do not.
SOCKET_FAMILIES = (1, 2, 10, 16)
# The host's network namespace holds its abstract sockets, such as the desktop's.
UNIX = 1
CLONE_NEWUSER = 0x10000000
FIRST_X32_CALL = 0x40000000

LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
CALL_NUMBER, PROCESSOR, FIRST_ARGUMENT = 0, 4, 16
PR_SET_SECCOMP, SECCOMP_MODE_FILTER = 22, 2

# An operation, how many instructions to skip if it is true and if it is false, and its operand.
Instruction = tuple[int, int, int, int]
ALLOW = (RETURN, 0, 0, 0x7FFF0000)


def install(but: tuple[str, ...], families: list[int]) -> None:
    machine = os.uname().machine
    if machine not in PROCESSORS:
        raise OSError(f"it runs on x86_64 and aarch64 processors, and this one is {machine}.")
    program = _program(*PROCESSORS[machine], but, families)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in program))
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, struct.pack("HP", len(program), ctypes.addressof(code)))


def _program(column: int, processor: int, but: tuple[str, ...], families: list[int]) -> list[Instruction]:
    absent = _refuse(errno.ENOSYS)
    # In a user namespace of its own, a command would have capabilities again.
    no_new_user = [(LOAD, 0, 0, FIRST_ARGUMENT), (IF_ANY_BIT, 0, 1, CLONE_NEWUSER), _refuse(errno.EPERM), ALLOW]
    local_only = [(LOAD, 0, 0, FIRST_ARGUMENT)]
    for family in families:
        local_only += [(IF_EQUAL, 0, 1, family), ALLOW]
    verdicts = {"clone": no_new_user, "unshare": no_new_user, "socket": [*local_only, _refuse(errno.EAFNOSUPPORT)]}

    # The 32-bit interfaces number their calls differently, so they are refused whole.
    program = [(LOAD, 0, 0, PROCESSOR), (IF_EQUAL, 1, 0, processor), absent]
    program += [(LOAD, 0, 0, CALL_NUMBER), (IF_AT_LEAST, 0, 1, FIRST_X32_CALL), absent]
    for name, numbers in NUMBERS.items():
        verdict = verdicts.get(name, [ALLOW if name in but else absent])
        program += [(IF_EQUAL, 0, len(verdict), numbers[column]), *verdict]
    return [*program, ALLOW]


def _refuse(number: int) -> Instruction:
    return RETURN, 0, 0, 0x00050000 | number
