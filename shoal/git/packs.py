"""What a pushed pack comes to once it is unpacked. git would find out by holding each object in memory."""

import zlib
from dataclasses import dataclass
from typing import IO

_OFFSET_DELTA, _REF_DELTA = 6, 7
_CHUNK = 1 << 14
_MB = 1 << 20
_DAMAGED = "The pack of this push is damaged or cut short. Push again."


class TooBig(Exception):
    """The message is for whoever pushed."""


@dataclass(frozen=True)
class Room:
    objects: int
    each_bytes: int
    all_bytes: int


def require_room(stream: IO[bytes], room: Room) -> None:
    """Read the pack that starts here, if one does. Sizes are believed first, and then held to."""
    header = stream.read(12)
    if not header:
        return
    # Were git to find a pack anywhere but here, it would take one that was never measured.
    if not header.startswith(b"PACK"):
        raise TooBig(_DAMAGED)
    if (count := int.from_bytes(header[8:])) > room.objects:
        raise TooBig(f"This push has {count:,} objects; the limit is {room.objects:,}. Push it in parts.")
    total = 0
    for _ in range(count):
        size = _next_size(stream, room.each_bytes)
        if (total := total + size) > room.all_bytes:
            raise TooBig(
                f"This push unpacks to more than {room.all_bytes // _MB:,} MB; keep data and weights out of git."
            )


def _next_size(stream: IO[bytes], limit: int) -> int:
    start, head = stream.tell(), stream.read(64)
    try:
        first, at = _number(head, 0)
        kind, size = first >> 4 & 7, first & 15 | first >> 7 << 4
        at = _number(head, at)[1] if kind == _OFFSET_DELTA else at + 20 * (kind == _REF_DELTA)
        _require_small(size, limit)
        stream.seek(start + at)
        opening = _skip(stream, size)
        if kind in (_OFFSET_DELTA, _REF_DELTA):
            # A delta opens with the sizes of its base and of its result, and a few bytes can copy a base many times.
            size = max(size, _number(opening, _number(opening, 0)[1])[0])
    except (IndexError, zlib.error):
        raise TooBig(_DAMAGED) from None
    _require_small(size, limit)
    return size


def _require_small(size: int, limit: int) -> None:
    if size > limit:
        raise TooBig(
            f"This push holds a file of {size // _MB:,} MB; the limit is {limit // _MB:,} MB. Make it an asset."
        )


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Seven bits from each byte, the lowest first, and the place after them."""
    number = shift = 0
    while True:
        number |= (data[at] & 127) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 128:
            return number, at


def _skip(stream: IO[bytes], size: int) -> bytes:
    """Go past one compressed object of the declared `size`. Return its first bytes."""
    inflater, opening, seen = zlib.decompressobj(), b"", 0
    while not inflater.eof:
        packed = inflater.unconsumed_tail or stream.read(_CHUNK)
        plain = inflater.decompress(packed, _MB)
        opening, seen = (opening + plain[:32])[:32], seen + len(plain)
        if seen > size or not (packed or plain):
            raise zlib.error
    stream.seek(-len(inflater.unused_data), 1)
    return opening
