"""The pkt-line framing of git's protocol, as far as a push needs it: its commands, and the answer."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import IO

from shoal.git.repository import HEADS

FLUSH = b"0000"
ZERO = "0" * 40

_COMMAND = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) ([^\x00\n]+)(?:\x00([^\x00\n]*))?\n?")
_SHALLOW = re.compile(rb"shallow [0-9a-f]{40}\n?")
_MAX_LINES = 10_000
_MAX_OPTIONS = 100
_BAND_BYTES = 65_515


class ProtocolError(Exception):
    pass


@dataclass(frozen=True)
class RefUpdate:
    old: str
    new: str
    ref: str

    @property
    def branch(self) -> str:
        return self.ref.removeprefix(HEADS)

    @property
    def deletes(self) -> bool:
        return self.new == ZERO


@dataclass(frozen=True)
class PushRequest:
    updates: tuple[RefUpdate, ...]
    capabilities: frozenset[str]
    options: tuple[str, ...] = ()

    @property
    def has_sideband(self) -> bool:
        return "side-band-64k" in self.capabilities


def packet(payload: bytes) -> bytes:
    return b"%04x" % (len(payload) + 4) + payload


def read_push(stream: IO[bytes]) -> PushRequest:
    """Read the commands at the head of a push. Any other line is refused, so git sees none that we have not."""
    updates: list[RefUpdate] = []
    capabilities: set[str] = set()
    for _ in range(_MAX_LINES):
        line = _read_packet(stream)
        if line is None:
            options = _read_options(stream) if "push-options" in capabilities else ()
            return PushRequest(tuple(updates), frozenset(capabilities), options)
        if command := _COMMAND.fullmatch(line):
            old, new, ref, offered = (part.decode(errors="surrogateescape") for part in command.groups(b""))
            updates.append(RefUpdate(old, new, ref))
            # To git, `name=anything` asks for `name` too.
            capabilities.update(word.partition("=")[0] for word in offered.split())
        elif not _SHALLOW.fullmatch(line):
            raise ProtocolError("This is not a list of ref updates. Signed pushes are not accepted.")
    raise ProtocolError(f"A push may name at most {_MAX_LINES:,} refs.")


def _read_options(stream: IO[bytes]) -> tuple[str, ...]:
    options: list[str] = []
    while (line := _read_packet(stream)) is not None:
        options.append(line.decode(errors="replace").rstrip("\n"))
        if len(options) > _MAX_OPTIONS:
            raise ProtocolError(f"A push may have at most {_MAX_OPTIONS} options.")
    return tuple(options)


def _read_packet(stream: IO[bytes]) -> bytes | None:
    length = stream.read(4)
    if length == FLUSH:
        return None
    if not re.fullmatch(rb"[0-9a-f]{4}", length) or int(length, 16) < 4:
        raise ProtocolError("The request is not in git's pkt-line format.")
    payload = stream.read(int(length, 16) - 4)
    if len(payload) != int(length, 16) - 4:
        raise ProtocolError("The request ends in the middle of a line.")
    return payload


def refusal(push: PushRequest, reasons: Mapping[str, str]) -> bytes:
    """The report that makes git print each ref's reason."""
    lines = ["unpack ok", *(f"ng {ref} {reason}" for ref, reason in reasons.items())]
    report = b"".join(packet(line.encode(errors="surrogateescape")[:_BAND_BYTES] + b"\n") for line in lines) + FLUSH
    return _band(1, report) + FLUSH if push.has_sideband else report


def with_messages(push: PushRequest, report: bytes, lines: Iterable[str]) -> bytes:
    """Add lines for git to print as `remote: …` to receive-pack's report."""
    if not (push.has_sideband and report.endswith(FLUSH)):
        return report
    return report.removesuffix(FLUSH) + _band(2, "".join(f"{line}\n" for line in lines).encode()) + FLUSH


def _band(number: int, content: bytes) -> bytes:
    starts = range(0, len(content), _BAND_BYTES)
    return b"".join(packet(bytes([number]) + content[start : start + _BAND_BYTES]) for start in starts)
