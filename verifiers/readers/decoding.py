"""The one place where the bytes of a person's file become text. chardet names the encoding."""

import io
import re
from collections.abc import Iterator
from typing import BinaryIO

from verifiers.errors import Unreadable

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_WINDOWS = "cp1252"
_BLOCK_BYTES = 1 << 16
# Accents, Greek letters and punctuation in UTF-8. Windows-1252 would take each for two or three other characters.
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3\xce\xcf][\x80-\xbf]|\xe2[\x80-\xbf]{2}")


def decode(raw: bytes, name: str, *, unicode_only: bool = False) -> str:
    """`raw` as text with plain newlines. `name` is the file's, for messages. Raises Unreadable.

    Any other one-byte encoding passes for Windows-1252. So ask for `unicode_only` where the text is to be written
    back or published, and a wrong letter would last.
    """
    return "".join(decode_lines(io.BytesIO(raw), name, unicode_only=unicode_only))


def decode_lines(content: BinaryIO, name: str, *, unicode_only: bool = False, longest: int = -1) -> Iterator[str]:
    """As `decode`, in steady memory. A line of `longest` characters is refused."""
    kind = "Unicode text" if unicode_only else "a text file in UTF-8, UTF-16 or Windows-1252"
    if (encoding := encoding_of(content, unicode_only=unicode_only)) is None:
        raise Unreadable(f"{name} is not {kind}. Save it as UTF-8.")
    content.seek(0)
    number = 1
    with io.TextIOWrapper(content, encoding) as text:
        try:
            while line := text.readline(longest):
                if len(line) == longest:
                    raise Unreadable(f"{name} has a line longer than the limit of {longest:,} characters.")
                if encoding == _WINDOWS and not line.isascii() and _UTF8_CHARACTER.search(line.encode(_WINDOWS)):
                    raise Unreadable(f"{name} mixes UTF-8 (line {number}) with another encoding. Save it as UTF-8.")
                # Joining files leaves their byte-order marks inside, and Windows' `copy` adds Ctrl-Z at the end.
                if line := line.lstrip("\ufeff").removesuffix("\x1a"):
                    yield line
                number += 1
        except UnicodeDecodeError as error:
            number += error.object.count(b"\n", 0, error.start)
            raise Unreadable(f"{name} is not {kind} (line {number}), or is truncated. Save it as UTF-8.") from error


def encoding_of(content: BinaryIO, *, unicode_only: bool = False) -> str | None:
    """The name of Python's codec for it, or None if it is not text."""
    # Plain ASCII reads alike in UTF-8 and Windows-1252, so only what follows it can tell them apart. Most files have
    # nothing else, and are spared the 0.1 s that chardet takes to load.
    while (sample := content.read(_BLOCK_BYTES)).isascii() and b"\0" not in sample:
        if not sample:
            return "utf-8"
    import chardet

    sample = (sample + content.read(_BLOCK_BYTES)).removesuffix(b"\x1a")
    return chardet.detect(
        # It knows UTF-16 without a mark only from five characters on, so shorter lines are shown to it thrice.
        sample * 3 if len(sample) < 10 and b"\n" in sample else sample,
        include_encodings=_UNICODE if unicode_only else (*_UNICODE, _WINDOWS),
        no_match_encoding="utf-8" if unicode_only else _WINDOWS,
        compat_names=False,
    )["encoding"]
